"""The addresses that a listing points to."""

import re

from turbohtml import Element

from stocktake.extract.elements import text_of
from stocktake.extract.page import Page
from stocktake.extract.selectors import Match, Selector, spread

# RFC 8288, section 3
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_REL = re.compile(r"""\brel\s*=\s*(?:"([^"]*)"|([^\s;,]*))""", re.IGNORECASE)


def targets(selector: Selector, page: Page, scope: Match | None = None) -> list[str]:
    """The links that a selector finds, as they are written. An element stands for its href."""
    found = []
    for match in spread(selector.find(page, scope)):
        value = match.value
        if isinstance(value, Element):
            value = value.attr("href") or (text_of(value) if page.is_xml else None)
        if isinstance(value, str) and selector.headers == {"link"}:
            value = next_in(value)
        if isinstance(value, str) and (link := value.strip()) and not link.startswith("#"):
            found.append(link)
    return found


def next_in(header: str) -> str | None:
    for link in _LINK.finditer(header):
        rel = _REL.search(link[2])
        if rel and "next" in (rel[1] or rel[2] or "").lower().split():
            return link[1]
    return None
