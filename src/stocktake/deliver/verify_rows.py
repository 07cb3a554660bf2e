"""Counts what a delivered data file holds, for comparison with its contract."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec

from stocktake.model.cells import restore
from stocktake.model.errors import require

_Row = tuple[Any, str, Sequence[str]]  # its key, status and unknown fields
_STATE = "_status", "_unknown"
_names = msgspec.json.Decoder(list[str]).decode


class Contents(msgspec.Struct):
    rows: int = 0
    keys: int = 0  # distinct
    live: int = 0
    unknown: Counter[str] = msgspec.field(default_factory=Counter)  # by field, on live items


def contents_of(path: Path, key: str | Sequence[str]) -> Contents:
    """Raises ValueError when the file is not laid out as a delivery is."""
    readers = {".jsonl": _jsonl, ".csv": _csv, ".parquet": _parquet, ".xlsx": _excel}
    contents, keys = Contents(), set()
    try:
        for value, status, unknown in readers[path.suffix](
            path, [key] if isinstance(key, str) else key
        ):
            contents.rows += 1
            keys.add(str(value))
            contents.live += status == "live"
            if unknown and status == "live":
                contents.unknown.update(unknown)
    except (LookupError, TypeError, RecursionError, csv.Error, msgspec.DecodeError) as error:
        raise ValueError(repr(error)) from None
    contents.keys = len(keys)
    return contents


def _jsonl(path: Path, key: Sequence[str]) -> Iterator[_Row]:
    decode = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
    with path.open("rb") as file:
        for row in map(decode, file):
            value = [bytes(row[name]) for name in key]
            yield value, msgspec.json.decode(row["_status"]), _names(row["_unknown"])


def _csv(path: Path, key: Sequence[str]) -> Iterator[_Row]:
    csv.field_size_limit(max(csv.field_size_limit(), min(path.stat().st_size, 2**31 - 1)))
    with path.open(encoding="utf-8-sig", newline="") as file:
        for *value, status, unknown in _columns(csv.reader(file), key):
            yield value, status, _names(unknown) if unknown else ()


def _parquet(path: Path, key: Sequence[str]) -> Iterator[_Row]:
    with require("pyarrow.parquet", "parquet").ParquetFile(path) as file:
        for batch in file.iter_batches(columns=[*key, *_STATE]):
            columns = (batch[name].to_pylist() for name in (*key, *_STATE))
            for *value, status, unknown in zip(*columns, strict=True):
                yield value, status, unknown


def _excel(path: Path, key: Sequence[str]) -> Iterator[_Row]:
    calamine = require("python_calamine", "excel")
    try:
        with calamine.CalamineWorkbook.from_path(path) as book:
            for title in book.sheet_names:
                if title.startswith("Items"):
                    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
                    for *value, status, unknown in _columns(sheet.iter_rows(), key):
                        yield value, status, str(unknown).split(", ") if unknown else ()
    except calamine.CalamineError as error:
        raise ValueError(str(error)) from None


def _columns(table: Iterable[Sequence[Any]], key: Sequence[str]) -> Iterator[Any]:
    rows = iter(table)
    header = [restore(str(name)) for name in next(rows, ())]
    return map(itemgetter(*map(header.index, (*key, *_STATE))), rows)
