"""The count that a site claims, and how far it can be taken at its word."""

import re
from decimal import Decimal
from typing import Any, Literal

from turbohtml import Element

from stocktake.extract.elements import text_of
from stocktake.extract.normalise import tidy
from stocktake.extract.numbers import MULTIPLIER, plain_digits
from stocktake.extract.patterns import Pattern
from stocktake.extract.refusals import Unreadable
from stocktake.model.pages import Total

_MAX_COUNT = 10**15
_COUNT = re.compile(r"\d{1,3}(?:[,.' ]\d{3})+(?!\d)|\d+")
_QUERY = re.compile(r'"[^"]*"|“[^”]*”|„[^“]*“|«[^»]*»|‘[^’]*’')
_HEDGE = r"(?:about|approx\w*\.?|around|over|more than|at least|ca\.|etwa|über|environ|plus de)"
_OF = re.compile(
    rf"(?:/|\b(?:of|von|sur|de|di|van|av|af|z|ze|из|din))\s*(?:{_HEDGE}|insgesamt)?\s*\Z", re.I
)
_PAGES = re.compile(r"\b(?:pages?|seiten?|p[aá]gina|strona|страница)\b", re.I)
_AT_LEAST = re.compile(
    r"(?:[>≥+]|\b(?:over|more than|at least|über|mehr als|plus de|más de|oltre|более))\s*\Z", re.I
)
_OR_MORE = re.compile(r"\s*(?:\+|or more|以上)", re.I)
_ABOUT = re.compile(
    r"(?:[~≈約约]|\b(?:about|approx\w*|around|roughly|ca|circa|etwa|ungefähr|environ|около)\.?)\s*\Z",
    re.I,
)


def read_total(found: Any, pattern: Pattern | None = None) -> Total | None:
    """From a number, an element, or a text such as "Showing 1–25 of 10,000+". None if unclear."""
    if isinstance(found, dict) and "value" in found:  # Elasticsearch
        total = read_total(found["value"]) if isinstance(found["value"], int) else None
        is_bound = found.get("relation") == "gte"
        return Total(total.count, "at_least") if total and is_bound else total
    if isinstance(found, int | Decimal) and not isinstance(found, bool):
        return Total(int(found)) if 0 <= found < _MAX_COUNT and found == int(found) else None
    if isinstance(found, Element):
        found = text_of(found, ".")
    try:
        return _from_text(tidy(found), pattern) if isinstance(found, str) else None
    except Unreadable:
        return None


def _from_text(text: str, pattern: Pattern | None) -> Total | None:
    lead = trail = ""
    if pattern:
        parts = pattern.find(text)
        if not parts or not parts[0]:
            return None
        lead, text, trail = text.rpartition(parts[0])
    text = _QUERY.sub("", plain_digits(text))
    counts = list(_COUNT.finditer(text))
    if len(counts) > 1:
        counts = [
            count
            for count in counts
            if _OF.search(text, 0, count.start())
            and not _PAGES.search(text[max(count.start() - 18, 0) : count.start()])
        ]
    if len(counts) != 1:
        return None
    before, after = lead[-20:] + text[: counts[0].start()], text[counts[0].end() :] + trail[:20]
    count = int(re.sub(r"\D", "", counts[0][0]))
    is_other = MULTIPLIER.match(after) or (not pattern and _PAGES.match(after.lstrip()))
    if is_other or count >= _MAX_COUNT or before == "-":
        return None
    return Total(count, _kind(before, after))


def _kind(before: str, after: str) -> Literal["exact", "at_least", "approximate"]:
    if _AT_LEAST.search(before) or _OR_MORE.match(after):
        return "at_least"
    return "approximate" if _ABOUT.search(before) else "exact"
