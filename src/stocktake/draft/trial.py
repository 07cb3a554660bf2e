"""Tries selectors on a page with the very code that a run will use."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import msgspec

from stocktake.draft import words
from stocktake.draft.amounts import amount_of
from stocktake.draft.clues import Way
from stocktake.draft.outline import Outline
from stocktake.draft.page import Page, squeezed
from stocktake.extract import Extractor, FieldReader, Match, availability_of
from stocktake.extract.gtin import read_gtin
from stocktake.model.http import Response
from stocktake.model.observation import Unknown, Value
from stocktake.model.pages import Listing
from stocktake.source import load_source
from stocktake.source.fields import Field

_NO_CODES = ("0", "n/a", "na", "null", "none", "undefined", "-", "sku", "false")
_TYPES = {"currency": "currency", "availability": "availability", "gtin": "gtin"}


def type_of(field: str) -> str:
    return "price" if field.endswith("price") else _TYPES.get(field, "text")


def value_of(field: str, text: str) -> Value | None:
    """What a piece of markup or script probably means. `read_all` has the last word."""
    text = squeezed(text)
    if type_of(field) == "price":
        if re.fullmatch(r"\d{1,12}(\.\d{1,9})?", text):
            return Decimal(text) or None
        found = re.findall(words.AMOUNT, text[:60])
        return amount_of(found[0], text) or None if len(found) == 1 else None
    if field == "availability":
        return availability_of(text)
    if field == "gtin":
        return _gtin(text)
    if field == "currency":
        return text.upper() if re.fullmatch("[A-Za-z]{3}", text) else None
    if field == "sku":
        return text if 0 < len(text) <= 60 and text.lower() not in _NO_CODES else None
    return text or None


def _gtin(text: str) -> str | None:
    try:
        return read_gtin(text)
    except ValueError:
        return None


def definition(field: str, *ways: Way) -> dict[str, Any]:
    """A field's table in the source file."""
    selectors = [way.select for way in ways]
    table = {
        "select": selectors[0] if len(selectors) == 1 else selectors,
        "type": None if type_of(field) == "text" else type_of(field),
        "pattern": ways[0].pattern,
        "locale": next((way.locale for way in ways if way.locale), None),
        "hidden": ways[0].hidden or None,
    }
    return {key: value for key, value in table.items() if value is not None}


def read_field(
    page: Page, name: str, table: dict[str, Any], row: Match | None = None
) -> Value | None:
    try:
        reader = FieldReader(name, msgspec.convert(table, Field))
    except ValueError:  # a name from the page made a selector that doesn't compile
        return None
    found = reader.read(page.parsed, row)
    # A wording in brackets is markup's own word for a list price, a member's or a rate.
    return None if isinstance(found, Unknown) or found.wording.startswith("(") else found.value


def read_all(page: Page, field: str, ways: Iterable[Way]) -> dict[Way, Value]:
    values = {way: read_field(page, field, definition(field, way)) for way in ways}
    return {way: value for way, value in values.items() if value is not None}


def read_items(response: Response, outline: Outline) -> list[dict[str, Value]]:
    """What the drafted `[item]` and `[fields]` read from a page, as a run would."""
    source = load_source({"name": "trial", "item": outline.item, "fields": outline.fields})
    return [
        {name: value for name in outline.fields if (value := one.values.get(name)) is not None}
        for one in Extractor(source).read_page(response).readings
    ]


def read_route(response: Response, route: dict[str, Any], rows: Outline | None = None) -> Listing:
    """What a route reads from one of its pages. `rows` has the fields, if its rows carry them."""
    item, fields = (rows.item, rows.fields) if rows else ({"key": "url"}, {"title": "h1"})
    tables = {"name": "trial", "item": item, "fields": fields}
    reader = Extractor(load_source(tables | {"routes": {"trial": route}}))
    read = reader.read_sitemap if "sitemap" in route else reader.read_listing
    return read("trial", response)
