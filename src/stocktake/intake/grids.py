"""Any file that `ingest` reads, as rows of text, for callers that don't know its columns."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any, TypeAlias

import msgspec

from stocktake.intake.batch import BadRow, Unreadable
from stocktake.intake.files import Chunks, InputFile, Options, opened
from stocktake.intake.read_csv import rows_of, separator_of
from stocktake.intake.read_excel import visible_sheets
from stocktake.intake.table import HEADER_ROWS
from stocktake.intake.text import ENCODING_FIX, blocks, shown_text, undecoded_at
from stocktake.model.errors import require
from stocktake.model.text import value_text

Grid: TypeAlias = Iterator[tuple[int, list[str]]]  # each row with its line's number
_JSON = msgspec.json.Decoder(float_hook=str)


def grids(
    path: str | os.PathLike[str], options: Options, whole_lines: bool = False
) -> Iterator[tuple[str, Grid]]:
    """Each visible sheet with its title, or else the file's one table with the title "".

    Blank rows are left out. For JSON and Parquet, row 0 has the members' names.
    """
    with opened(path) as given, given.explaining():
        for title, grid in _grids(given, options, whole_lines):
            yield title, _filled(given, grid)


def _filled(given: InputFile, grid: Grid) -> Grid:
    with given.explaining():
        for row in grid:
            if any(row[1]):
                yield row


def _grids(given: InputFile, options: Options, whole_lines: bool) -> Iterator[tuple[str, Grid]]:
    format = given.format(options)
    if format == "xlsx":
        for title, rows in visible_sheets(given.file, options.sheet):
            yield title, enumerate((list(map(_cell_text, row)) for row in rows), 1)
    elif format == "parquet":
        yield "", _of_objects(_parquet(given.file))
    elif format == "csv" or whole_lines:
        yield "", _of_text(_lines(given.file, options.encoding), whole_lines)
    elif format == "xml":
        raise Unreadable("it is HTML or XML. Save it as CSV, or with one entry on each line.")
    else:
        yield "", _of_objects(_json("\n".join(_lines(given.file, options.encoding))))


def _lines(file: IO[bytes], encoding: str) -> Iterator[str]:
    chunks, count = Chunks(file), 0
    for block in blocks(chunks, encoding):
        at = block.index("\0") if "\0" in block else undecoded_at(block)
        if at is not None:
            line = count + block.count("\n", 0, at) + 1
            raise Unreadable(f"line {line} has bytes that are not text. {ENCODING_FIX}.")
        lines = block.replace("\ufeff", "").removesuffix("\n").split("\n")
        count += len(lines)
        yield from lines
    if chunks.cut:
        raise Unreadable("the compressed file is cut short.")


def _of_text(lines: Iterator[str], whole_lines: bool) -> Grid:
    head = list(islice(lines, 2 * HEADER_ROWS))
    if head and len(head[0]) == len("sep=,") and head[0].startswith("sep="):  # Excel's hint
        head[0] = ""
    separator = None if whole_lines else separator_of(head)
    if not separator:
        return enumerate(map(_lone_cell, chain(head, lines)), 1)
    return _of_table(chain(head, lines), separator)


def _of_table(lines: Iterable[str], separator: str) -> Grid:
    for number, cells in rows_of(lines, separator):
        if isinstance(cells, BadRow):
            raise Unreadable(f"line {number}: {cells.problem}.")
        yield number, [shown_text(cell.strip()).strip() for cell in cells]


def _lone_cell(line: str) -> list[str]:
    line = line.strip()
    if not line.startswith(('"', "'", "=")):
        return [line]
    if line.startswith('"') and line.endswith('"'):
        line = line[1:-1].replace('""', '"').strip()
    return [shown_text(line).strip()]


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        # A spreadsheet keeps 15 digits, so a longer number is shown as the rounding that it is.
        return f"{value:.14E}" if abs(value) >= 1e15 else str(value).removesuffix(".0")
    if isinstance(value, dict | list | bool):
        return value_text(value)
    return "" if value is None else str(value).strip()


def _json(text: str) -> list[Any]:
    try:
        values = _JSON.decode_lines(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Unreadable(f"it is cut short or is not valid JSON ({error}).") from None
    if len(values) != 1:
        return values
    # An array, or a reply that wraps one.
    inner = values[0].values() if isinstance(values[0], dict) else values
    lists = [one for one in inner if isinstance(one, list)]
    return lists[0] if len(lists) == 1 else values


def _parquet(file: IO[bytes]) -> list[Any]:
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    try:
        return list(parquet.ParquetFile(file).read(use_threads=False).to_pylist())
    except (arrow.ArrowException, OSError) as error:
        raise Unreadable(f"it is cut short or is not valid Parquet ({error}).") from None


def _of_objects(values: list[Any]) -> Grid:
    names = list({name: None for one in values if isinstance(one, dict) for name in one})
    yield 0, names
    for number, one in enumerate(values, 1):
        cells: Iterable[Any] = map(one.get, names) if isinstance(one, dict) else [one]
        yield number, list(map(_cell_text, cells))
