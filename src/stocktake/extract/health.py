"""Whether a 200 is the page that was asked for."""

import re
from itertools import takewhile
from typing import Any, cast

from turbohtml import Document

from stocktake.extract import walls
from stocktake.extract.elements import is_hidden, text_of
from stocktake.extract.endings import CUT
from stocktake.extract.normalise import tidy
from stocktake.extract.page import Page
from stocktake.extract.paths import follow
from stocktake.extract.refusals import shown
from stocktake.extract.selectors import Match
from stocktake.model.http import Response
from stocktake.model.observation import Reason, Unknown

_HEADLINE = 200  # characters
_SPARSE = 600  # characters of visible text, in a page that has next to nothing to say
_SPARSE_LINKS = 50
_NO_ERROR = ("false", "0", "ok", "none", "null", "success")
_PASSWORD = "input[type=password i]"
_LOGIN_FORM = Unknown("auth_wall", "the page is a login form")


def page_health(response: Response) -> Unknown | None:
    """Why a response is not the page that was asked for, judged with no selectors."""
    page = Page(response)
    return damage(page) or cut_short(page) or declared_wall(page) or suspected_wall(page)


def damage(page: Page) -> Unknown | None:
    """What keeps a response from being read at all."""
    body = page.response.body
    if page.response.failure:
        return page.response.failure
    if not body or body.isspace():
        return Unknown("partial", "the body is empty")
    if page.is_broken:
        return Unknown("partial", f"the {'JSON' if page.is_json else 'XML'} is cut or malformed")
    return None


def cut_short(page: Page) -> Unknown | None:
    return (declared_wall(page, by_title=True) or CUT) if page.is_cut else None


def reported_errors(page: Page, *, beside_data: bool = False) -> str | None:
    """What a JSON reply says went wrong. Beside data, a lone `error` may be one of its fields."""
    if not page.is_json or not isinstance(page.json, dict):
        return None
    for name in ("errors",) if beside_data else ("errors", "error"):
        said = page.json.get(name)
        if isinstance(said, list) and said:
            said = said[0]
        elif beside_data or not said or (isinstance(said, str) and said.lower() in _NO_ERROR):
            continue
        message = said.get("message", said) if isinstance(said, dict) else said
        return f"the reply reports an error: {shown(message)}"
    return None


def rows_in_error(page: Page, rows: list[Match]) -> list[Match] | None:
    """The rows that a GraphQL reply's errors name by `path`. None if one is about more than a row.

    An error makes null the nearest value that may be null, which can be the row itself.
    """
    errors = page.json.get("errors") if page.is_json and isinstance(page.json, dict) else None
    if not isinstance(errors, list) or not errors:
        return None
    by_identity: dict[int | None, Match] = {id(row.value): row for row in rows}
    named = [by_identity.get(_entry_named(page, error)) for error in errors]
    return None if None in named else [row for row in named if row is not None]


def _entry_named(page: Page, error: Any) -> int | None:
    """The identity of the first list entry on an error's path."""
    path = error.get("path") if isinstance(error, dict) else None
    steps = path if isinstance(path, list) else []
    names = list(takewhile(lambda step: isinstance(step, str), steps))
    if len(names) == len(steps) or type(index := steps[len(names)]) is not int:
        return None
    hits = follow(page.json, ("data", *names, index))
    return id(hits[0][0]) if len(hits) == 1 else None


def declared_wall(page: Page, *, by_title: bool = False) -> Unknown | None:
    """A page whose title or main heading says that it is something else."""
    if page.is_json or page.is_xml:
        return None
    document = page.document
    title = document.select_one("title:not(svg *)")
    headings = [] if by_title else [h for h in document.select("h1")[:4] if not is_hidden(h)]
    headings = [heading for heading in headings if heading.text.strip()]
    for at, text in enumerate([title.text if title else "", *map(text_of, headings[:2])]):
        headline = _folded(text[:2_000])[:_HEADLINE]
        reason = _reason_in(headline, document)
        # Among several headings, "Sign in" is that of a login box.
        is_box = reason == "auth_wall" and at > 0 and len(headings) > 1
        if reason and not is_box and not _is_product_named(headline, page):
            return Unknown(reason, f"the page is headed {shown(headline)}")
    return None


def suspected_wall(page: Page) -> Unknown | None:
    """Weaker signs, which count only on a page that lacks what was sought in it."""
    if errors := reported_errors(page):
        return Unknown("http_error", errors)
    body = None if page.is_json or page.is_xml else page.document.select_one("body")
    if body is None or page.graph.of_type("Product"):
        return None
    headings = [text for heading in body.select("h1")[:4] if (text := _folded(heading.text))]
    if headings and walls.LOGIN.search(headings[0]) and body.select_one(_PASSWORD):
        return _LOGIN_FORM
    if len(body.select("a")) > _SPARSE_LINKS or len(text := _folded(text_of(body))) > _SPARSE:
        return None
    return _sparse_wall(page.document, text, is_headed=bool(headings))


def _sparse_wall(document: Document, text: str, *, is_headed: bool) -> Unknown | None:
    """What a page that has next to nothing to say stands for."""
    for reason, sentence in walls.SENTENCES.items():
        if said := re.search(sentence, text):
            return Unknown(reason, f"the page says {shown(said[0])}")
    if not is_headed and document.select_one(_PASSWORD):
        return _LOGIN_FORM
    if not is_headed and document.select_one(walls.CHALLENGE_MARKUP):
        return Unknown("blocked", "the page is a challenge")
    if not text and not document.select_one("img,a[href]"):
        return Unknown("partial", "the page shows nothing; it may need [http] browser = true")
    return None


def _reason_in(headline: str, document: Document) -> Reason | None:
    parts = [part.strip(" ,()[]") for part in walls.PARTS.split(headline)]
    reasons = [said.lastgroup for said in map(walls.HEADLINE.fullmatch, parts) if said]
    if reasons:
        # "Error: page not found" is a page not found.
        return cast("Reason", min(reasons, key=lambda reason: reason == "http_error"))
    is_login = walls.LOGIN.search(headline) and (
        document.select_one(_PASSWORD) or any(map(walls.LOGIN_ALONE.fullmatch, parts))
    )
    return "auth_wall" if is_login else None


def _is_product_named(headline: str, page: Page) -> bool:
    """A book may well be called "Access Denied"."""
    names = (product.get("name") for product in page.graph.of_type("Product"))
    return any(isinstance(name, str) and name and _folded(name) in headline for name in names)


def _folded(text: str) -> str:
    return tidy(text).lower().replace("’", "'")
