"""Arrow and Parquet, with exact decimals, dates and lists."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from itertools import accumulate, chain, repeat
from operator import is_
from typing import IO, Any, BinaryIO

from stocktake.deliver.tables.table import Cells, Column, Table
from stocktake.deliver.tables.text import number_texts
from stocktake.model.errors import require
from stocktake.model.text import value_text

# decimal(38, 9) is what warehouses call NUMERIC. A fixed scale keeps the schema the same from one
# export to the next; it grows only for a value that would otherwise be rounded.
_PRECISION, _SCALE = 38, 9
_ROW_GROUP = 65_536
_NONE = type(None)
_HOLDS: dict[str, set[type]] = {
    "price": {int, Decimal},
    "number": {int, Decimal},
    "share": {int, Decimal},
    "integer": {int},
    "boolean": {bool},
    "date": {str},
}


def write_parquet(table: Table, file: BinaryIO) -> None:
    """A file has one schema. Where late rows need another, it is written a second time."""
    parquet, converter = require("pyarrow.parquet", "parquet"), _Converter(table)
    with tempfile.TemporaryFile() as draft:
        while not _write_once(parquet, converter, table, draft):
            draft.seek(0)
            draft.truncate()
        draft.seek(0)
        shutil.copyfileobj(draft, file)


def _write_once(parquet: Any, converter: "_Converter", table: Table, file: IO[bytes]) -> bool:
    batches = map(converter.batch, table.read())
    first = next(batches, None) or converter.batch([()] * len(table.columns))
    group: list[Any] = []
    written: Future[None] | None = None
    # Encoding a group needs no interpreter lock, so the next one is read meanwhile.
    with (
        parquet.ParquetWriter(file, first.schema, compression="zstd") as writer,
        ThreadPoolExecutor(1) as thread,
    ):
        for batch in chain([first], batches):
            if batch.schema != first.schema:
                for _ in batches:  # so that the next schema is the last
                    pass
                return False
            if sum(map(len, group)) >= _ROW_GROUP:
                if written:
                    written.result()
                whole, group = converter.arrow.Table.from_batches(group), []
                written = thread.submit(writer.write_table, whole)
            group.append(batch)
        if written:
            written.result()
        writer.write_table(converter.arrow.Table.from_batches(group))
    return True


def arrow_reader(table: Table) -> Any:
    """A `pyarrow.RecordBatchReader`. The rows are read once for their types, and again for it."""
    converter = _Converter(table)
    is_settled = all(column.type not in _HOLDS for column in table.columns)
    for cells in () if is_settled else table.read():
        converter.batch(cells)
    schema = converter.batch([()] * len(table.columns)).schema
    batches: Iterator[Any] = map(converter.batch, table.read())
    return converter.arrow.RecordBatchReader.from_batches(schema, batches)


class _Converter:
    def __init__(self, table: Table) -> None:
        self.arrow, self._names = require("pyarrow", "parquet"), table.names
        self._columns = [_Values(self.arrow, column) for column in table.columns]

    def batch(self, cells: Cells) -> Any:
        arrays = [one.array(values) for one, values in zip(self._columns, cells, strict=True)]
        return self.arrow.record_batch(arrays, names=self._names)


class _Values:
    """Gives a column the type that holds exactly all the values that it has been shown so far.

    Values accepted before the field's type was changed may not fit it. Then the column is text.
    """

    def __init__(self, arrow: Any, column: Column) -> None:
        self._arrow, self._type = arrow, column.type
        self._lists = column.many or column.type == "names"
        self._moment = arrow.timestamp("ms", "UTC")
        self._whole_digits = self._scale = 0
        self._dates: set[str] = set()

    def array(self, values: Sequence[Any]) -> Any:
        arrow = self._arrow
        if len(values) > 1 and values[0] is values[-1] and all(map(is_, values, repeat(values[0]))):
            return arrow.repeat(self.array(values[:1])[0], len(values))
        if self._type == "moments":
            return self._named_moments(values)
        if self._type == "text" and not self._lists:
            with suppress(arrow.ArrowTypeError):  # of a cell that is not text
                return arrow.array(values, arrow.string())
        kinds = set(map(type, values))
        self._lists |= list in kinds and self._type != "any"
        if not self._lists:
            return self._scalars(values, kinds)
        lists = values if kinds <= {list} else list(map(_listed, values))
        members = list(chain.from_iterable(lists))
        missing = arrow.array([value is None for value in values]) if _NONE in kinds else None
        flat = self._scalars(members, set(map(type, members)))
        return arrow.ListArray.from_arrays(_offsets(lists), flat, mask=missing)

    def _scalars(self, values: Sequence[Any], kinds: set[type]) -> Any:
        arrow, kinds = self._arrow, kinds - {_NONE}
        if self._type in _HOLDS and not kinds <= _HOLDS[self._type]:
            self._type = "text"
        if self._type == "moment":
            return self._moments(values)
        if self._type == "boolean":
            return arrow.array(values, arrow.bool_())
        if self._type == "date":
            return self._days_or_times(values)
        if self._type in _HOLDS:
            return self._numbers(values)
        if not kinds <= {str}:
            values = [value if value is None else value_text(value) for value in values]
        return arrow.array(values, arrow.string())

    def _moments(self, values: Sequence[Any]) -> Any:
        return self._arrow.array(values, self._arrow.string()).cast(self._moment)

    def _named_moments(self, values: Sequence[Any]) -> Any:
        arrow, entries = self._arrow, [named.items() if named else () for named in values]
        offsets, pairs = _offsets(entries), list(chain.from_iterable(entries))
        names = arrow.array([name for name, _ in pairs], arrow.string())
        return arrow.MapArray.from_arrays(offsets, names, self._moments([t for _, t in pairs]))

    def _numbers(self, values: Sequence[Any]) -> Any:
        arrow, compute = self._arrow, require("pyarrow.compute", "parquet")
        texts = arrow.array(number_texts(values, None), arrow.string())
        digits = compute.ascii_ltrim(texts, "-")
        length, point = compute.binary_length(digits), compute.find_substring(digits, ".")
        whole = compute.if_else(compute.less(point, 0), length, point)
        self._whole_digits = max(self._whole_digits, compute.max(whole).as_py() or 0)
        after = compute.max(compute.subtract(length, whole)).as_py() or 0  # with the point
        self._scale = max(self._scale, after - 1)
        if self._type == "integer" and self._whole_digits <= 18:
            return texts.cast(arrow.int64())
        room = _PRECISION - self._whole_digits
        scale = 0 if self._type == "integer" else max(self._scale, min(_SCALE, room))
        return texts.cast(arrow.decimal128(_PRECISION, scale)) if scale <= room else texts

    def _days_or_times(self, values: Sequence[Any]) -> Any:
        arrow, distinct = self._arrow, set(values) - {None}
        self._dates.update(map(_date_kind, distinct))
        if self._dates <= {"day"}:
            kind, parse = arrow.date32(), date.fromisoformat
        elif self._dates == {"instant"}:
            kind, parse = arrow.timestamp("us", "UTC"), datetime.fromisoformat
        elif self._dates <= {"day", "local"}:
            kind, parse = arrow.timestamp("us"), datetime.fromisoformat
        else:
            return arrow.array(values, arrow.string())
        parsed = {text: parse(text) for text in distinct}
        return arrow.array(map(parsed.get, values), kind)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _offsets(lists: Iterable[Any]) -> list[int]:
    return list(accumulate(map(len, lists), initial=0))


def _date_kind(text: str) -> str:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return "text"
    return "instant" if moment.tzinfo else "day" if len(text) <= len("2000-01-01") else "local"
