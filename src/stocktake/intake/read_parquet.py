"""Parquet, and Arrow tables in memory."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import IO, Any
from uuid import UUID

from stocktake.intake.batch import BadRow, Record, Records, Unreadable
from stocktake.intake.names import Names
from stocktake.model.errors import require
from stocktake.model.observation import Unknown

_ROWS = 16_384
_NOT_A_NUMBER = Unknown("invalid", "it is not a finite number")


def read_parquet(file: IO[bytes], names: Names) -> Iterator[Records]:
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    try:
        table = parquet.ParquetFile(file, pre_buffer=False)
        columns = table.schema_arrow.names
        if not names.score(columns):
            raise names.no_key(columns)
        wanted = [columns[at] for at in names.positions(columns).values()]
        yield from read_arrow(table.iter_batches(_ROWS, columns=wanted, use_threads=False), names)
    except (arrow.ArrowException, OSError) as error:
        raise Unreadable(f"it is cut short or is not valid Parquet ({error}).") from None


def read_arrow(record_batches: Iterable[Any], names: Names) -> Iterator[Records]:
    start = 1
    for whole in record_batches:
        if not names.score(whole.schema.names):
            raise names.no_key(whole.schema.names)
        positions = names.positions(whole.schema.names)
        whole = whole.select(list(positions.values())).rename_columns(list(positions))
        for offset in range(0, len(whole), _ROWS):
            rows = _Rows(whole.slice(offset, _ROWS), names.key)
            numbers = range(start, start + len(rows.batch))
            start = numbers.stop
            dialect = str([(field.name, str(field.type)) for field in whole.schema])
            yield Records(
                numbers, rows.parse, rows.spellings if rows.flat else None, dialect, "row"
            )


class _Rows:
    def __init__(self, batch: Any, key: str) -> None:
        self.arrow = require("pyarrow", "parquet")
        self.compute = require("pyarrow.compute", "parquet")
        self.key = key
        self.batch = self.arrow.record_batch(
            list(map(self._plain, batch.columns)), batch.schema.names
        )
        self.flat = all(map(self._is_simple, self.batch.schema.types))

    def _is_simple(self, kind: Any) -> bool:
        types = self.arrow.types
        simple = types.is_primitive, types.is_string, types.is_large_string, types.is_decimal
        return any(test(kind) for test in simple)

    def _plain(self, column: Any) -> Any:
        """Polars and pandas use layouts that Arrow can't compute on."""
        types = self.arrow.types
        if types.is_dictionary(column.type):
            values = self._plain(column.dictionary)
            return values.take(column.indices)
        if types.is_string_view(column.type) or types.is_null(column.type):
            return column.cast(self.arrow.large_string())
        return column

    def parse(self, positions: Sequence[int]) -> list[Record | BadRow]:
        batch = self.batch
        if len(positions) == 1:
            batch = batch.slice(positions[0], 1)
        elif len(positions) < len(batch):
            batch = batch.take(self.arrow.array(positions, self.arrow.int32()))
        names = batch.schema.names
        columns = [self._values(batch[name], name == self.key) for name in names]
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

    def spellings(self) -> list[bytes]:
        """Each row's cells, joined by bytes that UTF-8 text never has."""
        binary = self.arrow.binary()
        cells = [self._spelling(column) for column in self.batch.columns]
        options = self.compute.JoinOptions("replace", b"\xfe null \xfe\xfe")
        joined = self.compute.binary_join_element_wise(
            *cells, self.arrow.scalar(b"\xff", binary), options=options
        )
        return list(joined.to_pylist())

    def _spelling(self, column: Any) -> Any:
        types = self.arrow.types
        if types.is_primitive(column.type) and not types.is_boolean(column.type):
            column = column.view(self.arrow.binary(column.type.byte_width))
        else:
            column = column.cast(self.arrow.string())
        return column.cast(self.arrow.binary())

    def _values(self, column: Any, is_key: bool) -> list[Any]:
        types = self.arrow.types
        if types.is_floating(column.type):
            # Arrow prints the shortest text that gives the same float: 19.99, even in 32 bits.
            exact = 2 ** (53 if types.is_float64(column.type) else 24) if is_key else None
            return [_number(text, exact) for text in column.cast(self.arrow.string()).to_pylist()]
        if types.is_timestamp(column.type):
            column = column.cast(self.arrow.timestamp("us", column.type.tz), safe=False)
        if self._is_simple(column.type) or types.is_nested(column.type):
            with suppress(ValueError, OverflowError):
                return list(column.to_pylist())
        return [_cell(scalar) for scalar in column]


def _number(text: str | None, exact_below: int | None) -> Decimal | int | Unknown | None:
    if text is None:
        return None
    number = Decimal(text)
    if not number.is_finite():
        return _NOT_A_NUMBER
    if exact_below and abs(number) >= exact_below:
        return Unknown("invalid", "it was stored as a float, which has lost its last digits")
    return int(number) if exact_below and number == int(number) else number


def _cell(scalar: Any) -> Any:
    try:
        value = scalar.as_py()
        return (
            value.decode()
            if isinstance(value, bytes)
            else str(value)
            if isinstance(value, UUID)
            else value
        )
    except (ValueError, OverflowError) as error:
        return Unknown("invalid", str(error)[:100])
