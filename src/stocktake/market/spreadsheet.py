"""My own prices, straight from a spreadsheet."""

import os
from itertools import islice

from stocktake.extract import Extractor
from stocktake.intake.batch import Record
from stocktake.intake.files import Options
from stocktake.intake.grids import grids
from stocktake.intake.marks import Marks
from stocktake.intake.names import fold
from stocktake.intake.table import HEADER_ROWS
from stocktake.market.offers import Offer
from stocktake.model.currencies import currency_code
from stocktake.model.errors import UsageError
from stocktake.source import load_source

NAME = "mine"
_FIELDS = {"code": {}, "title": {"required": False}, "price": {"type": "price"}}


def spreadsheet_offers(path: str | os.PathLike[str], on: str) -> list[Offer]:
    """An offer for each value in the column `on`, which is also its key."""
    records = _records(path, on)
    Marks({"price": "price"}, commas_likely=False).settle(records)
    source = load_source({"name": NAME, "item": {"key": "code"}, "fields": _FIELDS})
    offers: dict[str, Offer] = {}
    for reading in filter(None, Extractor(source).read_records(records)):
        title, price = reading.values.get("title"), reading.values.get("price")
        mark = (reading.currencies or {}).get("price")
        is_plain = price is not None and not (reading.layout and reading.layout.wordings)
        code = mark and (currency_code(mark) or mark)
        offer = Offer(NAME, reading.key, title, price, code, None, is_plain)
        first = offers.setdefault(reading.key, offer)
        if first.price is None:
            offers[reading.key] = offer
        elif price not in (None, first.price):
            raise UsageError(f"{path} gives {reading.key} two prices, {first.price} and {price}.")
    return list(offers.values())


def _records(path: str | os.PathLike[str], on: str) -> list[Record]:
    wanted = {
        "code": [on, on.removeprefix("my_"), f"my {on}"],
        "price": ["my price", "our price", "price"],
        "title": ["title", "product", "name", "product name", "item"],
    }
    for _, grid in grids(path, Options()):
        for _, header in islice(grid, HEADER_ROWS):
            folded = list(map(fold, header))
            places = {
                name: folded.index(found[0])
                for name, names in wanted.items()
                if (found := [one for one in map(fold, names) if one in folded])
            }
            if {"code", "price"} <= places.keys():
                rows = ([*cells, *[""] * len(header)] for _, cells in grid if cells != header)
                return [{name: cells[at] for name, at in places.items()} for cells in rows]
    raise UsageError(f'{path} needs the columns {on!r} and "My price" (or "Price"), in one row.')
