"""Drafts a route and its fields from an API's JSON reply."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qs, urlsplit

from stocktake.draft import words
from stocktake.draft.outline import Outline
from stocktake.draft.scripts import leaves
from stocktake.draft.trial import type_of, value_of
from stocktake.model.errors import UsageError
from stocktake.model.http import Response

# By the last words of a path, the best name first.
_NAMES = {
    "sku": ("sku", "code", "asin", "product id", "object id", "id", "uid", "uuid", "key", "slug"),
    "title": ("title", "title rendered", "name", "product name", "label"),
    "price": (
        "price",
        "price value",
        "price amount",
        "current price",
        "final price",
        "prices price",
    ),
    "currency": ("currency", "currency code", "currency iso"),
    "availability": ("availability", "stock status", "in stock", "available"),
    "category": ("category", "category name", "categories 0 name", "categories 0", "product type"),
    "gtin": ("gtin", "gtin13", "ean", "upc", "barcode"),
    "brand": ("brand", "brand name", "vendor", "manufacturer"),
}
TOTAL = re.compile(
    r"(^| )(total( value)?|(total|nb|num) (count|hits|results|items|products)|count|found)$"
)
_NEXT = re.compile(r"(^| )next( page)?( url| link| href)?$")
_MAX_ROWS = 1_000


def row_lists(data: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(data, list) and data and all(isinstance(row, dict) for row in data):
        yield path or "$", data
    elif isinstance(data, dict) and depth < 5:
        for key, value in data.items():
            if re.fullmatch(r"[\w-]+", key) and not re.search("facet|aggreg|error|sort", key):
                yield from row_lists(value, f"{path}.{key}" if path else key, depth + 1)


def draft_reply(
    outline: Outline, response: Response, data: Any, examples: Mapping[str, str]
) -> dict[str, Any] | None:
    """Fills in the fields, and gives the route without its paging. None if it has no rows."""
    lists = list(row_lists(data))
    if not lists:
        return None
    path, rows = max(lists, key=lambda found: len(found[1]) * len(found[1][0]))
    route = draft_rows(outline, response.url, f"json:{path}", rows, examples)
    return route and route | _total_and_next(response, data, len(rows))


def draft_rows(
    outline: Outline, url: str, items: str, rows: list[Any], examples: Mapping[str, str]
) -> dict[str, Any] | None:
    if not _draft_columns(outline, [dict(leaves(row)) for row in rows[:_MAX_ROWS]], examples):
        return None
    return split_query(url) | {"items": items}


def split_query(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    query = parse_qs(parts.query, keep_blank_values=True)
    params = {key: each[0] if len(each) == 1 else each for key, each in query.items()}
    return {"url": parts._replace(query="").geturl(), "params": params}


def _total_and_next(response: Response, data: Any, rows: int) -> dict[str, str]:
    route = {}
    counts = [
        f"header:{name}" for name in ("x-total-count", "x-wp-total") if name in response.headers
    ]
    for where, value in leaves(data):
        name = words.spaced(where)
        if "[" not in where and type(value) is int and value >= rows and TOTAL.search(name):
            counts.insert(0 if value > rows else len(counts), f"json:{where}")
        elif "[" not in where and _NEXT.search(name) and re.match(r"https?://|[/?]", str(value)):
            route["next"] = f"json:{where}"
    if "next" not in route and re.search(r'rel="?next', response.headers.get("link", "")):
        route["next"] = "header:link"
    return route | ({"total": counts[0]} if counts else {})


def _draft_columns(
    outline: Outline, rows: list[dict[str, Any]], examples: Mapping[str, str]
) -> bool:
    present = dict.fromkeys(path for row in rows for path in row)
    paths = sorted(present, key=lambda path: path.count("."))
    distinct = [p for p in paths if len({row.get(p) for row in rows} - {None}) == len(rows)]
    chosen = {
        name: path
        for name, endings in _NAMES.items()
        if (path := _named(endings, distinct if name == "sku" else paths))
    }
    chosen |= {name: _showing(name, text, rows) for name, text in examples.items()}
    if "sku" not in chosen:
        outline.notes.append("No column tells the rows apart. Name one: --example sku=VALUE.")
        return False
    _add_columns(outline, chosen, rows)
    if unused := [path for path in paths if path not in chosen.values()][:20]:
        outline.comments["fields"] = f"The rows also have: {', '.join(unused)}."
    return True


def _add_columns(outline: Outline, chosen: dict[str, str], rows: list[dict[str, Any]]) -> None:
    for name, path in chosen.items():
        table: dict[str, Any] = {"select": f"json:{path}"}
        if type_of(name) != "text":
            table["type"] = type_of(name)
        if not all(path in row for row in rows):
            table["required"] = False
        outline.fields[name] = table
    outline.item["key"] = "sku"
    if "category" in chosen:
        outline.item["segment"] = "category"
    if "price" not in chosen:
        outline.notes.append("No price was found. If the rows have one: --example price=VALUE.")
    elif all(type(row.get(chosen["price"])) is int for row in rows):
        outline.notes.append("Every price is a whole number. If they are cents, add scale = 0.01.")


def _named(endings: tuple[str, ...], paths: list[str]) -> str | None:
    """Of the paths that end in a name, one of the row itself, not of something inside it."""
    wrappers = r"(?:(?:source|node|document|attributes|fields|product|variants 0) )?"
    for ending in endings:
        for path in paths:
            if re.fullmatch(wrappers + ending, words.spaced(path)):
                return path
    return None


def _showing(name: str, text: str, rows: list[dict[str, Any]]) -> str:
    wanted = value_of(name, text)
    for row in rows:
        for path, value in row.items():
            if wanted is not None and value_of(name, str(value)) == wanted:
                return path
    raise UsageError(f"--example {name}: no row of this reply has the value {text!r}.")


def prices_in(readings: list[Any]) -> list[Decimal]:
    return [Decimal(price) for reading in readings if (price := reading.values.get("price"))]
