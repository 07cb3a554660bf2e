"""Finds a value that the user can see on the page."""

import re
from collections.abc import Iterator
from functools import partial

from stocktake.draft import anchors, naming, prices, scripts
from stocktake.draft.amounts import amounts
from stocktake.draft.clues import Clue, Way, just
from stocktake.draft.identifiers import attribute_ways
from stocktake.draft.page import Line, Page, Part, lineage, squeezed
from stocktake.draft.trial import type_of, value_of
from stocktake.model.observation import Value

_SURE = 5.0


def sightings(page: Page, field: str, wanted: Value) -> Iterator[Clue]:
    """Every place where the value stands, the item's own part of the page first."""
    if type_of(field) == "price":
        for amount in amounts(page):
            if amount.value == wanted:
                weight = _SURE + page.nearness(amount.element) - bool(page.part(amount.element))
                yield Clue(wanted, weight, "visible", partial(prices.ways_to, page, amount))
    for line in page.lines:
        if _shows(field, line.text, wanted) or _spans(line, wanted):
            weight = _SURE + page.nearness(line.element) - bool(page.part(line.element)) - 0.5
            yield Clue(wanted, weight, "visible", partial(_line_ways, page, line, str(wanted)))
    yield from _in_attributes(page, field, wanted)
    for way, _, stated in scripts.embedded(page):
        if value_of(field, str(stated)) == wanted:
            yield Clue(wanted, _SURE - 2, "script", just(way))


def _in_attributes(page: Page, field: str, wanted: Value) -> Iterator[Clue]:
    for element in page.elements:
        if Part.RELATED in page.part(element):
            continue
        for key in element.attrs:
            text = element.attr(key) or ""
            if (
                len(text) < 300
                and value_of(field, text) == wanted
                and key not in ("class", "style")
            ):
                yield Clue(wanted, _SURE - 1, "attribute", partial(attribute_ways, element, key))


def _shows(field: str, text: str, wanted: Value) -> bool:
    if type_of(field) != "text":
        return value_of(field, text) == wanted
    return bool(re.search(rf"(?<!\w){re.escape(str(wanted))}(?!\w)", text))


def _spans(line: Line, wanted: Value) -> bool:
    """The value starts in this line and goes on in markup of its own."""
    return str(wanted).startswith(line.text) and squeezed(line.element.text) == wanted


def _line_ways(page: Page, line: Line, text: str) -> Iterator[Way]:
    named = naming.first_selectors(line.element)
    own = naming.steps(line.element)
    yield from (Way(selector) for selector in named if own)
    label = page.lines[line.at - 1] if line.at else None
    if (
        label
        and len(label.text) <= 40
        and label.element != page.heading
        and not re.search(r"\d", label.text)
    ):
        yield from anchors.after_label(label.text, line.element)
    yield from map(Way, named)
    for outer in lineage(line.element, 1)[1:]:
        yield from map(Way, naming.first_selectors(outer)[:6])
    if text != line.text:
        yield from _within_text(line, text, named)
    yield from anchors.by_order(page, line.element, None)


def _within_text(line: Line, text: str, named: list[str]) -> Iterator[Way]:
    """By the words on either side of the value."""
    before, _, after = line.text.partition(text)
    lead, tail = before.split()[-2:], after.split()[:1]
    pattern = r"\s*".join([*map(re.escape, lead), r"(\S.*?)", *map(re.escape, tail)])
    pattern = ("" if lead else r"^\s*") + pattern + ("" if tail else r"\s*$")
    yield from (Way(selector, pattern) for selector in named[:8])
    if quoted := naming.xpath_text(" ".join(lead or tail)):
        yield Way(f"xpath://{naming.tag_of(line.element)}/text()[contains(., {quoted})]", pattern)
