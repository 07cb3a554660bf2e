"""The envelope of a listing's reply: the failure that it reports, and the HTML that it holds."""

import re
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from stocktake.extract import paging_words as words
from stocktake.extract.page import Page
from stocktake.extract.refusals import shown
from stocktake.extract.selectors import Match, Selector
from stocktake.source.table import Mistake

_WHOLE = re.compile(rb"<(?:!doctype|html|head|body)\b", re.IGNORECASE)
_LAST_STEP = re.compile(r"[^,:\[]*[\s>]([\w-]*(?:[.#][\w-]+|\[[^\]]*\])*)")
_MESSAGE = re.compile(
    r"(?:error)?(?:message|msg)|(?:error|warning)s?|detail|reason|note|notice|information|fault"
    r"|exception"
)
_VERDICTS = ("success", "ok", "succeeded", "issuccess", "status", "result", "ack")
_CODES = ("status", "code", "statuscode", "errorcode")
_PARTIAL = ("timedout", "incompleteresults", "partial", "partialresults", "ispartial")
_FAILED = re.compile(r"(?:error|fail\w*|false|ko|nok|denied|timeout|partial\w*)", re.IGNORECASE)
_HTML = {"content-type": "text/html; charset=utf-8"}


def reported_failure(page: Page) -> str | None:
    """What a JSON reply says, if it says that it failed or is only a part of the answer."""
    if not page.is_json or not isinstance(reply := page.json, dict):
        return None
    said = message_of(reply)
    for written, value in reply.items():
        if not isinstance(value, list) and _is_failure(_folded(written), value):
            if words.NONE.search(said) and not words.TROUBLE.search(said):
                return None  # some fail with "no more products"
            return f"the reply reports a failure: {shown(said or f'{written} is {value}')}"
    return None


def _is_failure(name: str, value: Any) -> bool:
    if isinstance(value, dict):
        return name == "shards" and bool(value.get("failed"))
    if name in _PARTIAL:
        return value is True
    if name in _CODES and re.fullmatch(r"[45]\d\d", str(value)):
        return True
    return name in _VERDICTS and bool(_FAILED.fullmatch(str(value)))


def message_of(reply: dict[str, Any]) -> str:
    inner = [value for value in reply.values() if isinstance(value, dict)]
    for members in reply, *inner:
        for name, value in members.items():
            if value and _MESSAGE.fullmatch(_folded(name)):
                return str(value)[:400]
    return ""


def is_fragment(body: bytes) -> bool:
    """Whether it is a piece of HTML, or JSON, for a script to add to a page."""
    return _WHOLE.search(body, 0, 4_000) is None


def unwrapped(page: Page, items: Selector) -> Page:
    """The HTML inside a reply such as {"html": "<li>..."}, if rows are sought in HTML."""
    if not page.is_json or "json" in items.kinds or not isinstance(reply := page.json, dict):
        return page
    inner = [value for value in reply.values() if isinstance(value, dict)]
    texts = [
        value
        for members in (reply, *inner)
        for name, value in members.items()
        if isinstance(value, str) and (value.lstrip().startswith("<") or "html" in name.lower())
    ]
    if not texts:
        return page
    body = f"<body>{''.join(texts)}</body>".encode(errors="replace")
    return Page(replace(page.response, body=body, headers=page.response.headers | _HTML))


def rows_of(items: Selector, page: Page) -> list[Match]:
    """A fragment has the rows without the list that holds them in the whole page."""
    rows = items.rows(page)
    if rows or items.kinds != ["css"] or page.is_json or page.is_xml:
        return rows
    body = page.response.body
    inner = _last_step(items.text) if is_fragment(body.removeprefix(b"<body>")) else None
    return inner.rows(page) if inner else []


@lru_cache(maxsize=64)
def _last_step(css: str) -> Selector | None:
    step = _LAST_STEP.fullmatch(css)
    try:
        return Selector(f"body > {step[1]}") if step and step[1] else None
    except Mistake:
        return None


def _folded(name: str) -> str:
    return name.replace("_", "").lower()
