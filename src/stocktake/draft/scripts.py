"""Values in a page's scripts: the state that a framework left there, and a data layer."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import Any

from turbohtml import Element

from stocktake.draft import naming, words
from stocktake.draft.amounts import amounts
from stocktake.draft.clues import Clue, Way, just
from stocktake.draft.markup import declared
from stocktake.draft.page import Page, squeezed
from stocktake.draft.trial import value_of
from stocktake.extract.jsonld import NOT_JSON, embedded_json
from stocktake.model.observation import Value

_KEYS = {
    "price": r"(?:product_?|current_?|sale_?|final_?|selling_?)?price(?:_?(?:value|amount))?",
    "sku": r"(?:product_?|item_?)?sku(?:_?(?:id|code))?"
    r"|(?:product|item|article)_?(?:code|number|reference|id)",
}
# These are taken only from an object that bears the page's heading as its name.
_DETAILS = {
    "currency": r"(?:price\.?)?currency(?:_?code)?",
    "availability": r"availability|stock_?status|(?:is_?)?(?:in_?stock|available(?:_?for_?sale)?)",
    "brand": r"(?:brand|vendor|manufacturer)(?:[._]?name)?",
    "gtin": r"gtin\d*|ean|upc|barcode",
}
_ASSIGNED = r"""\s*["']?((?=[\w./-]{0,40}\d|(?-i:[A-Z]+-[A-Z]))\w[\w./-]*)"""
_OTHERS = words.RELATED_HINT, words.FORMER_HINT, words.OTHER_AMOUNT_HINT, words.QUALIFIED_HINT
_OWN = re.compile(r"\b(product|item|pdp|article|listing)\b")
_NAME = re.compile(r"(?:product_?|item_?|display_?)?(?:name|title)$", re.IGNORECASE)
_NUXT_FETCH = re.compile(r"(?<=^data\.)[\w-]+")  # named by the site, often after the item
_PLAIN_KEY = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
_DRAWN = 4.4  # the weight of a price that only a script draws: enough to make the page an item's
_IN_STOCK = {True: "InStock", False: "OutOfStock"}
MAX_LEAVES, _MAX_DEPTH = 50_000, 12


def leaves(data: Any, path: str = "", *, starred: bool = False) -> Iterator[tuple[str, Any]]:
    """Each scalar with its path. Of a list only the first entry is followed.

    With `starred`, `*` stands for each key that would be another on the next page.
    """
    if isinstance(data, str | int | Decimal):
        yield path, data
    elif path.count(".") + path.count("[") >= _MAX_DEPTH:
        return
    elif isinstance(data, dict):
        for key, value in data.items():
            if step := _step(key, value) if starred else _PLAIN_KEY.fullmatch(key) and key:
                yield from leaves(value, f"{path}.{step}" if path else step, starred=starred)
    elif isinstance(data, list) and data:
        yield from leaves(data[0], f"{path}[0]", starred=starred)


def _step(key: str, value: Any) -> str:
    """Stores are often keyed by an item's id or a request's hash."""
    if _PLAIN_KEY.fullmatch(key) and (len(key) < 12 or len(re.findall(r"\d", key)) < 2):
        return key
    is_own = isinstance(value, dict | list) and not words.RELATED_HINT.search(words.spaced(key))
    return "*" if is_own else ""


@lru_cache(maxsize=32)
def embedded(page: Page) -> list[tuple[Way, str, Any]]:
    """The way to each value in the page's scripts, with its path."""
    return [
        (Way(start + one), one, value)
        for start, data in blocks(page)
        for path, value in islice(leaves(data, starred=True), MAX_LEAVES)
        for one in dict.fromkeys([path, _NUXT_FETCH.sub("*", path) if "NUXT" in start else path])
    ]


def blocks(page: Page) -> Iterator[tuple[str, Any]]:
    """Each piece of data, with the start of a selector into it."""
    state = page.parsed.state
    for script in page.document.select("script[type='application/json']")[:50]:
        selector = next(iter(naming.steps(script)), None)
        if script.attr("id") in ("__NEXT_DATA__", "__NUXT_DATA__"):
            selector = f"script#{script.attr('id')}"
        if selector:
            yield f"{selector} >> json:", state.data_of(script)
    for props in state.props:
        if not props["@listed"]:
            yield "flight:[@listed=false].", props
        elif any(_is_heading(page, *leaf) for leaf in islice(leaves(props), 200)):
            yield "flight:", props  # a page that is drawn section by section
    yield from (("js:", variable) for variable in _variables(page))


def _variables(page: Page) -> Iterator[dict[str, Any]]:
    state = page.parsed.state
    own = (script for script, code in state.code.items() if "__next_f" not in code[:100])
    for script in islice(own, 200):
        for variable in state.variables_of(script):
            ((name, value),) = variable.items()
            # A minifier's names change with each build.
            if len(name) > 2 and isinstance(value, dict | list) and _step(name, None):
                yield variable


def _is_heading(page: Page, path: str, value: Any) -> bool:
    if page.heading is None or not isinstance(value, str) or not _NAME.match(_last(path)):
        return False
    return squeezed(value).lower() == squeezed(page.heading.text).lower()


def _last(path: str) -> str:
    return path.rpartition(".")[2]


@lru_cache(maxsize=32)
def _subjects(page: Page) -> set[str]:
    """The starts of the selectors into each object that is named as the page is headed."""
    named = (leaf for leaf in embedded(page) if _is_heading(page, *leaf[1:]))
    return {way.select.removesuffix(_last(path)) for way, path, _ in named}


def _stated(page: Page, field: str, keys: str) -> Iterator[tuple[Way, str, Value, bool]]:
    """Each value under such a key, and whether it is a member of the page's subject."""
    ending = re.compile(rf"(?<![^.])(?:{keys})(?:\.(?:value|amount|current)){{0,2}}$", re.I)
    for way, path, stated in embedded(page):
        key = ending.search(path)
        if not key or any(other.search(words.spaced(path)) for other in _OTHERS):
            continue
        text = _IN_STOCK[stated] if (field, type(stated)) == ("availability", bool) else str(stated)
        if (value := value_of(field, text)) is not None:
            yield way, path, value, way.select.removesuffix(key[0]) in _subjects(page)


def detailed(page: Page, field: str) -> Iterator[Clue]:
    for way, _, value, is_subject in _stated(page, field, _DETAILS[field]):
        if is_subject:
            yield Clue(value, 2.0, "script", just(way))


def _prices_outside(page: Page) -> set[Decimal]:
    """Those that the item's part of the page shows, and those that its markup declares."""
    shown = {one.value for one in amounts(page) if not page.part(one.element)}
    return shown | {Decimal(str(clue.value)) for clue in declared(page, "price")}


def scripted(page: Page, field: str) -> Iterator[Clue]:
    stated = list(_stated(page, field, _KEYS[field]))
    shown = _prices_outside(page) if stated and field == "price" else set()
    in_cents = {amount * 100 for amount in shown} - shown
    for way, path, value, is_subject in stated:
        weight = 1.4 + 1.1 * bool(_OWN.search(words.spaced(path))) - 0.4 * path.count("[")
        weight -= 0.8 * words.spaced(path).endswith(("product id", "item id"))
        weight += 0.6 * (is_subject and _last(path).lower() == "sku")
        # With no price to compare it to, a whole number may be in cents.
        if is_subject and field == "price" and not shown and "." in str(value):
            weight = _DRAWN
        if value not in in_cents:
            yield Clue(value, weight, "script", just(way))
    for operator in r"\W?\s*:", r"\s+=":
        yield from _in_code(page, field, operator + _ASSIGNED)


def _is_json_ld(script: Element) -> bool:
    return "ld+json" in (script.attr("type") or "").lower()


def _in_code(page: Page, field: str, assigned: str) -> Iterator[Clue]:
    """Code and broken JSON-LD can't be parsed, so a pattern takes each name's first value."""
    assignment = re.compile(rf"\b({_KEYS[field]}){assigned}", re.IGNORECASE)
    title = squeezed(page.heading.text)[:25] if page.heading else ""
    firsts: dict[str, re.Match[str]] = {}
    values: dict[str, set[Value | None]] = defaultdict(set)
    for script in page.document.select("script:not([src])"):
        if _is_json_ld(script) and embedded_json(script.text) is not NOT_JSON:
            continue
        for found in assignment.finditer(script.text):
            firsts.setdefault(found[1], found)
            values[found[1]].add(value_of(field, found[2]))
    for key, first in firsts.items():
        around = first.string[max(0, first.start() - 400) : first.end() + 400]
        is_titled = bool(title and title in around)
        weight = 0.6 + 0.7 * (len(values[key]) == 1) + 0.6 * is_titled
        # A whole number may be in cents, so it only vouches for a price found elsewhere.
        if field == "sku" or "." in first[2]:
            weight += 0.35 * is_titled
        weight += 0.5 * (key.lower() == "sku") + 1.0 * bool(re.search(r'"@type"', around))
        weight -= 0.9 * bool(re.search("id$", key, re.IGNORECASE) and "sku" not in key.lower())
        if (value := value_of(field, first[2])) is not None:
            opening = naming.xpath_text(first.string[first.start() : first.start(2)].rstrip())
            paths = ["//script[not(@src)]", f"(//script[contains(., {opening})])[1]"]
            pattern = rf"\b{key}{assigned}"
            ways = (
                Way(f"xpath:{path}", pattern, by_order=True) for path in paths[: 1 + bool(opening)]
            )
            yield Clue(value, weight, "script", just(*ways))
