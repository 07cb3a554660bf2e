"""The accepted values of one source or of several, as a table."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import compress
from typing import Any, TypeAlias

import msgspec
from msgspec.structs import astuple

from stocktake.deliver.spool import Spool
from stocktake.deliver.tables import Cells, Column, Output, Table, choose_format, write_table
from stocktake.deliver.tables.text import row_struct
from stocktake.model.currencies import currency_shown
from stocktake.model.observation import decode_json
from stocktake.model.results import ExportRow
from stocktake.model.times import iso
from stocktake.source import Source
from stocktake.source.fields import Field

Part: TypeAlias = tuple[Source, Iterable[list[ExportRow]]]

_STATE = (
    Column("_status"),
    Column("_unknown", "names"),
    Column("_confirmed_at", "moments"),
    Column("_last_seen_at", "moment"),
)
_LEGEND = (
    ("_status", "live, unseen (not listed and not read), gone or out_of_scope."),
    ("_unknown", "The fields that the latest run did not confirm."),
    ("_confirmed_at", "When each of those last was confirmed, in UTC."),
    ("_last_seen_at", "When the item was last seen, in UTC."),
)


def write_export(
    source: Source, batches: Iterable[list[ExportRow]], output: Output, format: str | None = None
) -> None:
    is_read_twice = choose_format(format, output) == "parquet" and isinstance(batches, Iterator)
    parts = [(source, Spool(batches) if is_read_twice else batches)]
    write_table(export_table(parts), output, format)


def export_table(parts: Sequence[Part], named: bool = False) -> Table:
    """Every source's fields, each item's state, and the currency of each price.

    With `named`, a first column says which source a row is from.
    """
    fields: dict[str, Column] = {}
    for source, _ in parts:
        for name in source.columns:
            spec = source.fields.get(name, Field())
            fields.setdefault(name, Column(name, spec.type, spec.many))
    prices = [name for name in fields if any(_is_price(source, name) for source, _ in parts)]
    columns = [*fields.values(), *_STATE, *(Column(f"_{name}_currency") for name in prices)]

    def read() -> Iterator[Cells]:
        for source, batches in parts:
            reader = ValueReader(source, list(fields))
            for batch in filter(None, batches):
                cells = [*reader.cells(batch), *_states(source, batch)]
                cells += (currencies(source, name, batch) for name in prices)
                yield [[source.name] * len(batch), *cells] if named else cells

    about = [line for s, _ in parts for line in (("Source", s.name), ("Scope", s.scope))]
    return Table("Items", [Column("_source")] * named + columns, read, [*about, *_LEGEND])


class ValueReader:
    """Some of the stored values of a source, column by column."""

    def __init__(self, source: Source, names: Sequence[str]) -> None:
        self._source, self._names = source, names
        row = row_struct(names)
        self._decoder = row and msgspec.json.Decoder(row, float_hook=Decimal)

    def cells(self, batch: list[ExportRow]) -> list[Sequence[Any]]:
        stored = [row.values for row in batch]
        if self._decoder:
            rows = map(astuple, self._decoder.decode_lines(b"\n".join(stored)))
        else:
            rows = (tuple(map(decode_json(one).get, self._names)) for one in stored)  # type: ignore[assignment]
        columns = dict(zip(self._names, zip(*rows, strict=True), strict=True))
        # A field that was taken out of the file keeps its values, and no longer shows them.
        columns |= dict.fromkeys(columns.keys() - self._source.columns, (None,) * len(batch))
        if None in columns.get(key := self._source.item.key, ()):
            pairs = zip(columns[key], batch, strict=True)
            columns[key] = tuple(row.key if value is None else value for value, row in pairs)
        return list(columns.values())


def currencies(source: Source, name: str, batch: list[ExportRow]) -> list[str | None]:
    """What each item's page gave for a price, or else what the source file declares."""
    declared = source.fields[name].currency if _is_price(source, name) else None
    marks = [row.currencies.get(name) if row.currencies else None for row in batch]
    codes = {mark: currency_shown(mark, declared) for mark in set(marks)}
    return list(map(codes.get, marks))


def _states(source: Source, batch: list[ExportRow]) -> list[Sequence[Any]]:
    names: list[Any] = [[]] * len(batch)
    confirmed: list[Any] = [{}] * len(batch)
    unknown = [row.unknown for row in batch]
    for at, times in compress(enumerate(unknown), unknown):
        confirmed[at] = {name: _moment(times[name]) for name in source.columns if name in times}
        names[at] = list(confirmed[at])
    seen = [row.last_seen_at for row in batch]
    moments = {seconds: _moment(seconds) for seconds in set(seen)}
    return [[row.status for row in batch], names, confirmed, list(map(moments.get, seen))]


def _is_price(source: Source, name: str) -> bool:
    return name in source.fields and source.fields[name].type == "price"


def _moment(seconds: float | None) -> str | None:
    return None if seconds is None else iso(seconds)
