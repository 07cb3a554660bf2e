"""An item's title, stock and category, as its page shows them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from turbohtml import Element

from stocktake.draft import anchors, naming, words
from stocktake.draft.clues import Clue, Way, just
from stocktake.draft.page import Line, Page, Part, hints, lineage, squeezed
from stocktake.draft.trial import read_all
from stocktake.extract import availability_of, canonical_url, text_of
from stocktake.extract.normalise import tidy

_BRAND = re.compile(rf"({words.BRAND_LABEL.pattern})(?: ?[:：] ?(.+)?)?", re.IGNORECASE)
_CATEGORY_HINT = re.compile(r"categor|\bcat links\b|posted in|department")


def element_ways(page: Page, element: Element, about: re.Pattern[str] | None) -> Iterator[Way]:
    yield from map(Way, naming.first_selectors(element, about))
    yield from anchors.by_order(page, element, about)


def _shown(element: Element) -> str:
    return tidy(text_of(element))


def titles(page: Page) -> Iterator[Clue]:
    if page.heading is not None:
        ways = partial(element_ways, page, page.heading, None)
        yield Clue(_shown(page.heading), 2.8, "visible", ways)
    if title := page.document.select_one("head > title"):
        yield Clue(_shown(title), 0.9, "address", just(Way("head > title")))


def stock(page: Page) -> Iterator[Clue]:
    for line in page.lines:
        if len(line.text) > 60 or page.part(line.element) or line.element.closest("option, label"):
            continue
        if (value := availability_of(line.text)) is not None:
            named = words.STOCK_HINT.search(" ".join(map(hints, lineage(line.element, 2))))
            near = max(page.nearness(line.element), page.nearness_to_buy(line.element))
            ways = partial(element_ways, page, line.element, words.STOCK_HINT)
            label, colon, _ = line.text.partition(":")
            if colon and not named and availability_of(label) is None:  # "Availability: In stock"
                named = words.STOCK_HINT.search(label)
                ways = partial(anchors.saying, label, line.element) if named else ways
            yield Clue(value, 1.6 * bool(named) + 2 * near, "visible", ways)


def brands(page: Page) -> Iterator[Clue]:
    for line in page.lines:
        if len(line.text) > 60 or page.part(line.element) & ~Part.HIDDEN:
            continue
        if labelled := _BRAND.fullmatch(line.text):
            yield from _labelled_brand(page, line, labelled[1], labelled[2])
        elif words.BRAND_HINT.search(hints(line.element)) and page.nearness(line.element) > 0.7:
            ways = partial(element_ways, page, line.element, words.BRAND_HINT)
            yield Clue(_shown(line.element), 1.4 + page.nearness(line.element), "visible", ways)


def _labelled_brand(page: Page, line: Line, label: str, name: str | None) -> Iterator[Clue]:
    if name:
        pattern = r"[:：]\s*(.+)"
        ways = [replace(way, pattern=pattern) for way in anchors.saying(label, line.element)]
        yield Clue(name, 2.6, "visible", just(*ways))
    # With no colon and no table, it may be a filter's heading.
    elif line.text != label or line.element.closest("tr, dl"):
        for after in page.lines[line.at + 1 : line.at + 2]:
            ways = list(anchors.after_label(line.text, after.element))
            if len(after.text) <= 40 and ":" not in after.text:
                yield Clue(after.text, 2.6, "visible", just(*ways))


def categories(page: Page) -> Iterator[Clue]:
    for line in page.lines:
        element = line.element
        if len(line.text) > 60 or line.text.endswith(":") or page.part(element):
            continue
        named = f"{hints(element)} {element.attr('rel')}"
        if element.tag == "a" and isinstance(element.parent, Element):
            named += "" if len(element.parent.select("a")) > 1 else f" {hints(element.parent)}"
        if _CATEGORY_HINT.search(named) and squeezed(element.text) == line.text:
            ways = partial(element_ways, page, element, _CATEGORY_HINT)
            yield Clue(line.text, 1.6 + 1.2 * page.nearness(element), "visible", ways)
    yield from _trail(page)


def _trail(page: Page) -> Iterator[Clue]:
    """A step of the breadcrumbs. The first is the home page; broad ones are the best segments."""
    # Where an item has several addresses, its trail shows the way taken, and would change with it.
    if page.parsed.address != canonical_url(page.url):
        return
    weights = {}
    paths = [
        f"//{naming.tag_of(trail)}[contains(@{key}, '{name[0]}')]"
        for key in ("class", "id", "aria-label")
        for trail in page.document.select(f"[{key}*=crumb i]:has(a)")[:1]
        if (name := re.search(r"[A-Za-z]*crumb", trail.attr(key) or "", re.ASCII | re.IGNORECASE))
    ]
    for depth in 1, 2, 3:
        weight = 2.6 - 0.1 * depth
        for holder in "name", "item.name":
            weights[Way(f"jsonld:BreadcrumbList.itemListElement[{depth}].{holder}")] = weight
        for path in paths[:1]:
            weights[Way(f"xpath:({path}//a)[{depth + 1}]")] = weight
    title = squeezed(page.heading.text) if page.heading else ""
    for way, value in read_all(page, "category", weights).items():
        if value != title and str(value).lower() != "home":
            yield Clue(value, weights[way], "attribute", just(way))
