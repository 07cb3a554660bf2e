"""Finds the list of a product's sizes or colours, each with its own code, price and stock."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeAlias

from turbohtml import Element

from stocktake.draft import listings, naming, scripts, words
from stocktake.draft.amounts import amounts
from stocktake.draft.page import Page, Part
from stocktake.draft.trial import read_field, type_of
from stocktake.extract import Match, Selector
from stocktake.model.observation import Value

_Select: TypeAlias = tuple[str, ...]  # selectors of which one at most matches
_Rows: TypeAlias = list[tuple[Page, Match]]

_IN_JSON_LD = (
    "jsonld:ProductGroup.hasVariant",
    "jsonld:Product.hasVariant",
    "jsonld:Product.offers",
    "jsonld:Product.offers.offers",
    "jsonld:Product.model",
)
_IN_SCRIPT = re.compile(r"([^\[]*\b\w*(?:variants|variations|skus))\[0\]", re.IGNORECASE)
_CODE_HOLDERS = ("[itemprop=sku]", "[data-sku]", "[class*=sku]")
# Where a variant keeps each field, the best place first.
_MEMBERS = {
    "sku": "sku offers.sku itemOffered.sku",
    "id": "variation_id variantId variant_id skuId id productID",
    "variant": "name title itemOffered.name size color",
    "price": "salePrice.amount display_price price offers.price priceSpecification.price "
    "offers.priceSpecification.price price.amount price.value price.current",
    "currency": "priceCurrency offers.priceCurrency currency currencyCode price.currencyCode",
    "availability": "availability offers.availability availableForSale available inStock in_stock",
    "gtin": "gtin gtin13 gtin12 gtin14 gtin8 offers.gtin13 itemOffered.gtin13 barcode ean upc",
}
_WOOCOMMERCE = {
    "variant": ("json:attributes.*",),
    "availability": ('json:@[availability_html=""].is_in_stock', "json:availability_html >> p"),
}
_NAMED = {
    "sku": words.SKU_HINT,
    "variant": re.compile(r"\b(name|title|label|size|colou?r|option)\b"),
    "price": words.PRICE_HINT,
    "availability": words.STOCK_HINT,
    "gtin": re.compile(r"\b(gtin\d*|ean|upc|barcode)\b"),
}
MAX_VARIANTS = 1_000


@dataclass(frozen=True)
class VariantList:
    select: str
    fields: dict[str, _Select]  # each is read inside one variant
    key: str  # "sku", or "id" where SKUs are missing or shared
    pages: list[Page]  # those that have the list
    in_cents: bool
    prices_differ: bool


def find_variants(pages: Sequence[Page]) -> Iterator[VariantList]:
    """The lists whose entries each have their own key and a price that fits the page."""
    for select in dict.fromkeys(select for page in pages for select in _lists(page)):
        rows = {page: Selector(select).rows(page.parsed) for page in pages}
        if found := _as_variants(select, rows):
            yield found


def _as_variants(select: str, rows: dict[Page, list[Match]]) -> VariantList | None:
    several = [(p, row) for p, own in rows.items() if 1 < len(own) < MAX_VARIANTS for row in own]
    fields = _fields(select, several) if several else {}
    key = next((k for k in ("sku", "id") if _tells_apart(fields.get(k), several)), None)
    if key is None or "price" not in fields:
        return None
    prices = _prices(several, fields["price"])
    divisor = _divisor(prices, is_declared=select.startswith("jsonld:"))
    if divisor is None:
        return None
    having = [p for p, own in rows.items() if any(_read(p, row, key, fields[key]) for row in own)]
    differ = max(map(len, prices.values())) > 1
    return VariantList(select, fields, key, having, divisor == 100, differ)


def _prices(rows: _Rows, select: _Select) -> dict[Page, set[Decimal]]:
    prices: dict[Page, set[Decimal]] = {}
    for page, row in rows:
        if isinstance(price := _read(page, row, "price", select), int | Decimal):
            prices.setdefault(page, set()).add(Decimal(price))
    return prices


def _divisor(prices: dict[Page, set[Decimal]], *, is_declared: bool) -> int | None:
    """1, or 100 for cents: that by which each page shows one of its variants' prices.

    JSON-LD is believed on a page that shows no price, as a script may draw it.
    """
    shown = {page: _shown(page) for page in prices}
    for divisor in 1, 100:
        if all(
            any(price / divisor in shown[page] for price in own)
            or (is_declared and not shown[page])
            for page, own in prices.items()
        ):
            return divisor
    return None


def _shown(page: Page) -> set[Decimal]:
    return {one.value for one in amounts(page) if not page.part(one.element)}


def _lists(page: Page) -> Iterator[str]:
    yield from _IN_JSON_LD
    for element in page.elements:
        for key in element.attrs:
            is_list = "varia" in key and (element.attr(key) or "").startswith("[{")
            if is_list and naming.is_identifier(key) and Part.RELATED not in page.part(element):
                yield f"{naming.tag_of(element)}[{key}]::attr({key}) >> json:@"
    for way, path, _ in scripts.embedded(page):
        found = _IN_SCRIPT.match(path)
        if found and not words.RELATED_HINT.search(words.spaced(found[1])):
            yield way.select.removesuffix(path) + found[1]
    for css in _CODE_HOLDERS:
        yield from _rows_around(page, css)


def _rows_around(page: Page, css: str) -> list[str]:
    """Like elements that each hold one code. Those that link elsewhere are other products."""
    holders = [e for e in page.document.select(css)[:MAX_VARIANTS] if not page.part(e)]
    if len(holders) < 2:
        return []
    chains = listings.nesting(holders)
    rows = [chain[-1] for chain in chains]
    if any(page.target(link) for row in rows for link in [row, *row.select("a[href]")]):
        return []
    own = [f"{naming.tag_of(rows[0])}{css}", *naming.first_selectors(rows[0])]
    return [one for one in own if page.document.select(one) == rows][:1]


def _fields(select: str, rows: _Rows) -> dict[str, _Select]:
    """For each field, the first place in which most variants have it."""
    fields = {}
    for name in _MEMBERS:
        for place in _places(select, name, rows[0][1]):
            read = sum(_read(page, row, name, place) is not None for page, row in rows[:60])
            if read > (0 if name == "gtin" else len(rows[:60]) / 2):
                fields[name] = place
                break
    return fields


def _places(select: str, name: str, row: Match) -> Iterator[_Select]:
    if not isinstance(row.value, Element):
        yield from ((f"json:{path}",) for path in _MEMBERS[name].split())
        yield from [_WOOCOMMERCE[name]] if name in _WOOCOMMERCE else ()
    elif name in _NAMED:
        # A page with no variants must not match, so each starts from the variant's own element.
        yield from ((f"{select} >> {inner}",) for inner in _inside(row.value, _NAMED[name]))


def _inside(row: Element, about: re.Pattern[str]) -> Iterator[str]:
    for element in [row, *row.select("*")[:60]]:
        named = [s for s in naming.steps(element, about)[:2] if about.search(words.spaced(s))]
        keys = [k for k in element.attrs if k.startswith("data-") and about.search(words.spaced(k))]
        for key in filter(naming.is_identifier, keys):
            yield f"[{key}]::attr({key})"
        for step in named if element != row else ():
            held = next((f"::attr({k})" for k in ("content", "href") if element.attr(k)), "")
            yield step + held


def table_for(name: str, select: _Select) -> dict[str, Any]:
    table: dict[str, Any] = {"select": select[0] if len(select) == 1 else list(select)}
    if type_of(name) != "text":
        table["type"] = type_of(name)
    return table | ({"many": True, "ordered": True} if select[0].endswith(".*") else {})


def _read(page: Page, row: Match, name: str, select: _Select) -> Value | None:
    return read_field(page, name, table_for(name, select), row)


def _tells_apart(select: _Select | None, rows: _Rows) -> bool:
    keys = {_read(page, row, "sku", select) for page, row in rows} if select else set()
    return len(keys - {None}) == len(rows) > 0
