"""Finds the code by which a shop knows an item."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from turbohtml import Element

from stocktake.draft import anchors, naming, words
from stocktake.draft.clues import Clue, Way, just
from stocktake.draft.details import element_ways
from stocktake.draft.page import Line, Page, Part, hints
from stocktake.draft.trial import value_of

_CODE = r"[A-Za-zА-Я0-9][\w./+-]*[A-Za-zА-Я0-9]"
_IS_CODE = re.compile(rf"(?=.*\d|[A-Z_-]{{5}})(?=.{{3,40}}$){_CODE}")
# A code may have spaces, as "AC 1045" has, if it is all capitals and digits and ends its line.
# One that opens with whole words is a shortened name.
_SPACED = (
    r"(?-i:(?=[A-Z ]{0,5}\d)[A-Z\d][A-Z\d./-]*(?: (?!EAN|UPC|MPN|ISBN)[A-Z\d][A-Z\d./-]*){1,3})$"
)
_PLAIN_SKU = re.compile(r"[A-Za-z]+(?:[_-][A-Za-z]+)+|[1-9]\d")  # a code only if called a SKU
_GAP = r"[\s:：#№.(\[\u200e\u200f-]*"
_SKU, _WEAK_SKU, _GTIN = (
    re.compile(
        rf"(?<!\w)({label.pattern})(?![^\W\d]){_GAP}(?:({_SPACED}|{_CODE})|$)", re.IGNORECASE
    )
    for label in (words.SKU_LABEL, words.WEAK_SKU_LABEL, words.GTIN_LABEL)
)
_PENALTY = {Part.RELATED: 2.5, Part.CHROME: 1.5, Part.HIDDEN: 0.6}
_ADDRESSES = {
    "link[rel=canonical]": "href",
    "meta[property='og:url']": "content",
}
IN_ADDRESS = 1.4


def is_code(text: str) -> bool:
    return bool(_IS_CODE.fullmatch(text))


def shown_codes(page: Page) -> list[Clue]:
    return [*_labelled(page), *_classed(page), *_in_attributes(page)]


def _placed(page: Page, element: Element, weight: float) -> float:
    part = page.part(element)
    weight -= sum(penalty for kind, penalty in _PENALTY.items() if kind in part)
    return weight + 0.5 * page.nearness(element)


class _Labelled(NamedTuple):
    """A code after its label, in the same line or the next."""

    label: str
    code: str
    lead: str  # what comes before the label
    line: Line
    holder: Line


def _after(labels: re.Pattern[str], page: Page, line: Line) -> _Labelled | None:
    if len(line.text) > 200 or not (found := labels.search(line.text)):
        return None
    label, code, holder = found[1], found[2], line
    if code is None:
        later = page.lines[line.at + 1 : line.at + 3]
        holder = next((each for each in later if re.search(r"\w", each.text)), line)
        code = _code_opening(holder.text, after_label_alone=found.start() == 0)
    is_plain = label.lower() == "sku" and _PLAIN_SKU.fullmatch(code)
    if not (is_plain or is_code(code.replace(" ", "") if re.match(_SPACED, code) else code)):
        return None
    return _Labelled(label, code, line.text[: found.start()], line, holder)


def _labelled(page: Page) -> Iterator[Clue]:
    for line in page.lines:
        for labels, weight in (_SKU, 3.7), (_WEAK_SKU, 1.0):
            found = _after(labels, page, line)
            # "Promo code SAVE10" and "Tax ID 12345" end in a label too.
            if found is None or words.NOT_SKU_LEAD.search(found.lead):
                continue
            element, lead = found.holder.element, len(found.lead.split())
            weight -= (0.5 if " " in found.label else 1.6) * min(lead, 2)
            # Markup and attributes often repeat a database id, which no customer knows.
            if weight > 3 and not lead and not page.part(element):
                weight += 1.2
            # The code that is shown with the title is the one that customers quote.
            weight += 0.25 * weight * page.nearness(element)
            ways = partial(_labelled_ways, page, found)
            yield Clue(found.code, _placed(page, element, weight), "visible", ways)
            break


def shown_gtins(page: Page) -> Iterator[Clue]:
    for line in page.lines:
        if (found := _after(_GTIN, page, line)) and (gtin := value_of("gtin", found.code)):
            ways = partial(_labelled_ways, page, found)
            yield Clue(gtin, _placed(page, found.holder.element, 2.8), "visible", ways)


def _code_opening(text: str, *, after_label_alone: bool) -> str:
    """The code in the text after a label. Words may follow one that is too long to be a count."""
    text = re.sub(rf"^{_GAP}|[)\]]$", "", text)
    first = text.split(" ")[0].rstrip(",;")
    stands_out = after_label_alone and len(re.findall(r"\d", first)) > 4
    return first if stands_out and not re.match(_SPACED, text) else text


def _labelled_ways(page: Page, found: _Labelled) -> Iterator[Way]:
    label, code, _, line, holder = found
    named = naming.first_selectors(holder.element, words.CODE_HINT)
    shape = f"{_SPACED}|{_CODE}" if " " in code else _CODE
    after = rf"{re.escape(label)}\W*({shape})".replace("\\ ", r"\s+")
    if holder != line:
        yield from (
            Way(selector)
            for selector in named[:4]
            if words.CODE_HINT.search(words.spaced(selector))
        )
        ways = list(anchors.after_label(line.text, holder.element))
        ways += anchors.after_label(label, holder.element)
        yield from ways
        yield from (replace(way, hidden=True) for way in ways[:1])
        yield from map(Way, named)
        yield from (replace(way, pattern=f"({shape})") for way in ways)
    # Another item's code may have spaces, and must not be cut at the first.
    if line.text.endswith(code) and holder == line and ":" in line.text:
        yield from _inline_ways(label, line, named, after.partition(r"\W*(")[0] + r"\s*:\s*(.+)")
    # With its colon, the label is told from a longer one that starts alike.
    for pattern in after, after.replace(r"\W*(", r"\s*:\W*(", 1):
        yield from _inline_ways(label, line, named, pattern)


def _inline_ways(label: str, line: Line, named: list[str], after: str) -> Iterator[Way]:
    yield from (Way(selector, after) for selector in named[:8])
    if quoted := naming.xpath_text(label):
        tag = naming.tag_of(line.element)
        for path in (
            f"//{tag}[text()[contains(., {quoted})]]",
            f"//{tag}/text()[contains(., {quoted})]",
        ):
            yield Way(f"xpath:{path}", after)
            yield Way(f"xpath:({path})[1]", after, by_order=True)
        yield Way(f"xpath:(//*[*/text()[contains(., {quoted})]])[1]", after, by_order=True)


def _classed(page: Page) -> Iterator[Clue]:
    for line in page.lines:
        code = line.text.removeprefix("#").lstrip()
        if is_code(code) and (weight := _named_weight(hints(line.element))):
            pattern = None if code == line.text else f"({_CODE})"
            ways = partial(_element_ways, page, line.element, pattern)
            yield Clue(code, _placed(page, line.element, weight + 0.6), "visible", ways)


def _named_weight(name: str) -> float:
    if words.NOT_CODE_HINT.search(name):
        return 0
    return 2.0 if words.SKU_HINT.search(name) else 1.4 if words.ITEM_ID_HINT.search(name) else 0


def _element_ways(page: Page, element: Element, pattern: str | None) -> Iterator[Way]:
    return (replace(way, pattern=pattern) for way in element_ways(page, element, words.CODE_HINT))


def _in_attributes(page: Page) -> Iterator[Clue]:
    found: dict[str, dict[str, list[tuple[Element, str]]]] = {}
    for element in page.elements:
        for key in element.attrs:
            name = key.removeprefix("data-")
            if key in ("value", "content"):
                name = element.attr("name") or element.attr("id") or ""
            if _named_weight(words.spaced(name[:80])) and is_code(code := element.attr(key) or ""):
                found.setdefault(name, {}).setdefault(code, []).append((element, key))
    for name, codes in found.items():
        # A name with many values is on the cards of other items too.
        weight = _named_weight(words.spaced(name)) - 0.7 * (len(codes) > 1)
        for code, holders in list(codes.items())[:60]:
            for element, key in holders[:3]:
                ways = partial(attribute_ways, element, key)
                yield Clue(code, _placed(page, element, weight), "attribute", ways)


def attribute_ways(element: Element, key: str) -> Iterator[Way]:
    if not naming.is_identifier(key):
        return
    having = "" if key in ("value", "content") else f"[{key}]"
    named = naming.first_selectors(element)
    plain = [f"{naming.tag_of(element)}{having}"] if having else []
    yield from (Way(f"{selector}::attr({key})") for selector in (*named[:3], *plain, *named[3:]))
    if having:
        yield Way(f"xpath:(//{naming.tag_of(element)}/@{key})[1]", by_order=True)


def shown_plainly(page: Page, clues: list[Clue]) -> list[Clue]:
    """A code that the page also shows is the one for customers, whatever its label."""
    codes = {str(clue.value) for clue in clues if clue.kind != "visible"}
    found = []
    for line in page.lines:
        *label, code = re.split(r"[\s:：#]+", line.text.strip("()[]"))
        is_shown = len(label) <= 3 and len(code) > 3 and code in codes
        if is_shown and not page.part(line.element) and not line.element.closest("h1, a"):
            found.append(Clue(code, 1 + page.nearness(line.element), "visible", tuple))
    return found


def in_address(page: Page, clues: list[Clue]) -> list[Clue]:
    """A code that the address repeats is the page's own. A long number there is a code itself."""
    parts = urlsplit(page.url)
    address = unquote(f"{parts.path}?{parts.query}").lower()
    codes = {str(clue.value) for clue in clues}
    found = [
        Clue(code, IN_ADDRESS, "address", tuple)
        for code in codes
        if len(code) > 3 and re.search(rf"(?<!\d){re.escape(code.lower())}(?!\d)", address)
    ]
    for selector, key in _ADDRESSES.items():
        link = page.document.select_one(selector)
        pattern = r"(?<![\d%])(\d{6,})\D*$"
        if link and (number := re.search(pattern, link.attr(key) or "")):
            way = Way(f"{selector}::attr({key})", pattern, by_order=True)
            found.append(Clue(number[1], IN_ADDRESS + 0.3, "address", just(way)))
    return found
