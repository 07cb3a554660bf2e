"""What a page declares for machines: JSON-LD, microdata and Open Graph."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from turbohtml import Element

from stocktake.draft import anchors, naming, words
from stocktake.draft.clues import Clue, Way, just
from stocktake.draft.page import Page, Part, squeezed
from stocktake.draft.trial import read_all, value_of

_CODE = r"\b(?=[\w./-]{0,40}\d)\w[\w./-]*"
_GTINS = ("gtin", "gtin13", "gtin12", "gtin14", "gtin8", "isbn")
_PRODUCTS = ("Product", "ProductGroup", "IndividualProduct", "Vehicle", "Car", "Book")


@dataclass(frozen=True)
class _Vocabulary:
    """Where each format keeps one field, with how far each place can be trusted."""

    json_ld: dict[str, float]
    microdata: dict[str, float]
    open_graph: dict[str, float]


def _in_offers(name: str, weight: float) -> dict[str, float]:
    return {f"offers.{name}": weight, f"offers[0].{name}": weight - 0.6}


_VOCABULARIES = {
    "title": _Vocabulary({"name": 3}, {}, {"og:title": 1}),
    "price": _Vocabulary(
        _in_offers("price", 3.2)
        | _in_offers("priceSpecification.price", 2.6)
        | {"offers.offers.price": 3, "offers.offers[0].price": 2.4, "hasVariant.offers.price": 3}
        | {"hasVariant[0].offers.price": 2.4, "offers.priceSpecification[0].price": 2.4},
        {"price": 3.2},
        {"product:sale_price:amount": 3, "product:price:amount": 2.8, "og:price:amount": 2.8},
    ),
    "low_price": _Vocabulary({"offers.lowPrice": 3}, {"lowPrice": 3}, {}),
    "currency": _Vocabulary(
        _in_offers("priceCurrency", 3.2)
        | _in_offers("priceSpecification.priceCurrency", 3)
        | {"hasVariant.offers.priceCurrency": 3},
        {"priceCurrency": 3},
        {"product:price:currency": 2.8, "og:price:currency": 2.8},
    ),
    "sku": _Vocabulary(
        {"sku": 3, "productID": 2.2, "productGroupID": 2, "offers.sku": 2.2, "offers[0].sku": 1.2}
        | {"mpn": 0.8},
        {"sku": 3, "productID": 2.4, "mpn": 0.8},
        {"product:retailer_item_id": 2, "product:retailer_part_no": 2, "product:sku": 2.4},
    ),
    "availability": _Vocabulary(
        {"offers.availability": 3.2},
        {"availability": 3},
        {"product:availability": 2.6, "og:availability": 2.6},
    ),
    "category": _Vocabulary({"category": 3}, {"category": 2.6}, {"product:category": 2.6}),
    "brand": _Vocabulary(
        {"brand": 3, "manufacturer": 2.2},
        {"brand": 2.6, "manufacturer": 2.2},
        {"product:brand": 2.6, "og:brand": 2.6},
    ),
    "gtin": _Vocabulary(
        {f"{holder}{name}": 3 for holder in ("", "offers.") for name in _GTINS},
        dict.fromkeys(_GTINS, 3),
        dict.fromkeys(("product:gtin", "product:ean", "product:upc", "book:isbn", "og:upc"), 2.6),
    ),
}
FIELDS = tuple(_VOCABULARIES)


def declared(page: Page, field: str) -> list[Clue]:
    vocabulary = _VOCABULARIES[field]
    weights = _in_json_ld(page, field, vocabulary)
    if field == "price" and words.PRICE_LABEL.search(page.meta("twitter:label1")):
        weights[Way("meta[name='twitter:data1']::attr(content)")] = 2.3
    for name, weight in vocabulary.open_graph.items():
        for key in "property", "name":
            if page.document.select_one(selector := f"meta[{key}='{name}']"):
                weights[Way(f"{selector}::attr(content)")] = weight
    clues = [
        Clue(value, weights[way], "markup", just(way))
        for way, value in read_all(page, field, weights).items()
    ]
    return clues + list(_microdata(page, field, vocabulary.microdata))


def _in_json_ld(page: Page, field: str, vocabulary: _Vocabulary) -> dict[Way, float]:
    blocks = " ".join(script.text for script in page.document.select("script[type*='ld+json' i]"))
    weights = {
        Way(f"jsonld:{kind}.{path}"): weight
        for kind in _PRODUCTS
        if re.search(rf'{kind}"', blocks, re.IGNORECASE)
        for path, weight in vocabulary.json_ld.items()
    }
    if field in ("price", "sku") and _first_of_several_is_own(page):
        weights |= {
            Way(f"jsonld:Product[0].{path}", by_order=True): weight - 0.6
            for path, weight in vocabulary.json_ld.items()
        }
    if field in ("price", "currency", "availability") and 'Offer"' in blocks:
        weights[Way(f"jsonld:Offer.{next(iter(vocabulary.microdata))}")] = 2.4
    return weights


def _first_of_several_is_own(page: Page) -> bool:
    products = page.parsed.graph.of_type("Product")
    heading = squeezed(page.heading.text) if page.heading else None
    return len(products) > 1 and squeezed(str(products[0].get("name"))) == heading


def _microdata(page: Page, field: str, weights: dict[str, float]) -> Iterator[Clue]:
    for name, weight in weights.items():
        elements = page.document.select(f"[itemprop~={name} i], [typeof] [property={name}]")[:40]
        for at, element in enumerate(elements):
            if page.part(element) & (Part.RELATED | Part.CHROME):
                continue
            scope = element.closest("[itemtype]")
            if scope and re.search(r"ItemList|ListItem|Delivery", scope.attr("itemtype") or ""):
                continue
            if _in_another_product(page, element):
                continue
            text, pattern = (
                _code_in(_stated(element)) if field == "sku" else (_stated(element), None)
            )
            ways = partial(_microdata_ways, page, element, name, pattern)
            if (value := value_of(field, text)) is not None:
                alone = len(elements) == 1
                near = page.nearness(element) if not alone else 1
                yield Clue(value, weight - 1.4 * (1 - near) - 0.4 * (at > 0), "markup", ways)


def _in_another_product(page: Page, element: Element) -> bool:
    """The heading is in one product's scope, and the element in that of one with another name."""
    product = "[itemtype$='/Product' i]"
    own, its = page.heading.closest(product) if page.heading else None, element.closest(product)
    if own is None or its is None or own == its:
        return False
    name = its.select_one("[itemprop=name]")
    return bool(name and page.heading and squeezed(page.heading.text) not in _stated(name))


def _holder(element: Element) -> str | None:
    return next((key for key in ("content", "href", "value") if element.attr(key)), None)


def _stated(element: Element) -> str:
    key = _holder(element)
    return squeezed((element.attr(key) or "") if key else element.text)


def _code_in(text: str) -> tuple[str, str | None]:
    """The code in a text such as "sku:A-1" or "Ref. A-1", with the pattern that takes it out."""
    found = re.search(_CODE, text) if re.search(r"[\s:]", text) else None
    return (found[0], _CODE) if found and len(found[0]) > 3 else (text, None)


def _microdata_ways(page: Page, element: Element, name: str, pattern: str | None) -> Iterator[Way]:
    key = _holder(element)
    suffix = f"::attr({key})" if key else ""
    for selector in (
        f"[{'itemprop' if element.attr('itemprop') else 'property'}={name}]",
        *naming.first_selectors(element),
    ):
        yield Way(selector + suffix, pattern)
    for way in anchors.by_order(page, element, None):
        yield Way(way.select + (f"/@{key}" if key else ""), pattern, by_order=True)
