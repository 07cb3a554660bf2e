"""The envelope of a listing's reply: the failure that it reports, and the HTML that it holds."""

import re
from collections.abc import Iterator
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
# A flag of such a name tells of a loss, unless it echoes an option, as `allow_partial` does.
_LOSS = re.compile(
    r"partial|incomplete|fail(?:ed|ure)|timedout|timeout|terminated|degraded|throttled"
    r"|cutoff|capped"
)
_OPTION = re.compile(r"allow|enable|accept|ignore|include|support|match|^(?:no|can|use)")
_FAULTS = re.compile(r"\w*(?:exceptions|failures|errors)|faults|unreachable")
_LOST_PARTS = re.compile(
    r"(?=.*(?:fail|missing|skipped|unavailable|timedout)).*(?:shard|segment|partition|server|node)"
)
_ENVELOPE = re.compile(
    r"\w*(?:meta(?:data)?|header|info|status|stats|shards|clusters)|response|results?|data"
)
_FAILED = re.compile(r"(?:error|fail\w*|false|ko|nok|denied|timeout|partial\w*)", re.IGNORECASE)
_HTML = {"content-type": "text/html; charset=utf-8"}


def reported_failure(page: Page, rows_path: str = "") -> str | None:
    """What a JSON reply says, if it says that it failed or is only a part of the answer."""
    if not page.is_json or not isinstance(reply := page.json, dict):
        return None
    failures = [(name, value) for name, value in reply.items() if _is_failure(_folded(name), value)]
    failures += [
        (name, value)
        for name, value in envelope(reply)
        if _is_loss(_folded(name), value) and name not in rows_path
    ]
    if not failures:
        return None
    said = message_of(reply)
    if words.NONE.search(said) and not words.TROUBLE.search(said):
        return None  # some fail with "no more products"
    name, value = failures[0]
    return f"the reply reports a failure: {shown(said or f'{name} is {value}')}"


def envelope(reply: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Its members, and those of the objects in which a reply speaks of itself."""
    for name, value in reply.items():
        if not isinstance(value, dict):
            yield name, value
        elif _ENVELOPE.fullmatch(_folded(name)):
            yield from ((f"{name}.{inner}", said) for inner, said in value.items())


def _is_failure(name: str, value: Any) -> bool:
    if name in _CODES and re.fullmatch(r"[45]\d\d", str(value)):
        return True
    return name in _VERDICTS and bool(_FAILED.fullmatch(str(value)))


def _is_loss(path: str, value: Any) -> bool:
    name = path.rpartition(".")[2]
    if value is True:
        return bool(_LOSS.search(name)) and not _OPTION.search(name)
    if isinstance(value, str):
        return bool(_MESSAGE.fullmatch(name) and words.INCOMPLETE.search(value[:400]))
    if isinstance(value, list):
        return bool(value and (_FAULTS.fullmatch(name) or _LOST_PARTS.match(path)))
    return isinstance(value, int) and value > 0 and bool(_LOST_PARTS.match(path))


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
