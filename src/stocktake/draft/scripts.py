"""Values in a page's scripts: JSON that a framework left there, and an analytics data layer."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

from turbohtml import Element

from stocktake.draft import naming, words
from stocktake.draft.clues import Clue, Way, just
from stocktake.draft.page import Page, squeezed
from stocktake.draft.trial import value_of
from stocktake.extract.jsonld import NOT_JSON, embedded_json
from stocktake.model.observation import Value

_KEYS = {
    "price": r"(?:product_?|current_?|sale_?|final_?|selling_?)?price(?:_?(?:value|amount))?",
    "sku": r"(?:product_?|item_?)?sku(?:_?(?:id|code))?"
    r"|(?:product|item|article)_?(?:code|number|reference|id)",
}
_ASSIGNED = r"""\s*["']?((?=[\w./-]{0,40}\d|(?-i:[A-Z]+-[A-Z]))\w[\w./-]*)"""
_OTHERS = words.RELATED_HINT, words.FORMER_HINT, words.OTHER_AMOUNT_HINT, words.QUALIFIED_HINT
_OWN = re.compile(r"\b(product|item|pdp|article|listing)\b")
_STATE = re.compile(r'\s*(window\.\w+)\s*=\s*\{\s*"', re.ASCII)
_PLAIN_KEY = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
MAX_LEAVES, _MAX_DEPTH = 50_000, 12


def leaves(data: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each scalar with its path. Of a list only the first entry is followed."""
    if isinstance(data, dict) and depth < _MAX_DEPTH:
        for key, value in data.items():
            if _PLAIN_KEY.fullmatch(key):
                yield from leaves(value, f"{path}.{key}" if path else key, depth + 1)
    elif isinstance(data, list) and data and depth < _MAX_DEPTH:
        yield from leaves(data[0], f"{path}[0]", depth + 1)
    elif isinstance(data, str | int | Decimal):
        yield path, data


def embedded(page: Page) -> Iterator[tuple[Way, str, Any]]:
    """The way to each value in the page's JSON blocks, with its path."""
    for selector, script in json_blocks(page):
        for path, value in islice(leaves(embedded_json(script.text)), MAX_LEAVES):
            if all(map(_is_lasting, re.findall(r"[\w-]{12,}", path))):
                yield Way(f"{selector} >> json:{path}"), path, value


def json_blocks(page: Page) -> Iterator[tuple[str, Element]]:
    for script in page.document.select("script[type='application/json']")[:50]:
        selector = next(iter(naming.steps(script)), None)
        if script.attr("id") in ("__NEXT_DATA__", "__NUXT_DATA__"):
            selector = f"script#{script.attr('id')}"
        if selector:
            yield selector, script
    for script in page.document.select("script:not([src], [type*='json' i])")[:200]:
        if state := _STATE.match(script.text):
            yield f"xpath://script[starts-with(normalize-space(), '{state[1]}')]", script


def _is_lasting(key: str) -> bool:
    """Stores are often keyed by an item's id, and such a path reads no other item."""
    return len(re.findall(r"\d", key)) < 2


def scripted(page: Page, field: str) -> Iterator[Clue]:
    keys = _KEYS[field]
    ending = re.compile(rf"(?:^|\.)(?:{keys})(?:\.(?:value|amount|current)){{0,2}}$", re.IGNORECASE)
    for way, path, stated in embedded(page):
        if ending.search(path) and not any(other.search(words.spaced(path)) for other in _OTHERS):
            weight = 1.4 + 1.1 * bool(_OWN.search(words.spaced(path))) - 0.4 * path.count("[")
            weight -= 0.8 * words.spaced(path).endswith(("product id", "item id"))
            if (value := value_of(field, str(stated))) is not None:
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
