"""Workbooks: .xlsx, .xls and .ods."""

import math
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from itertools import islice
from typing import IO, Any

from stocktake.intake.batch import Records, Unreadable
from stocktake.intake.marks import Marks
from stocktake.intake.names import Names
from stocktake.intake.table import HEADER_ROWS, Cells, Table, find_header
from stocktake.model.errors import require
from stocktake.model.observation import Unknown

MAX_INFLATED = 2_000_000_000  # bytes
_EXACT = 10**15  # a cell keeps 15 digits
_ROUNDED = Unknown("invalid", "a spreadsheet keeps only 15 digits. Format the column as text")
_CONTINUED = re.compile(r"Items(?: \d+)?")  # how an export goes on past a sheet's last row


def read_excel(
    file: IO[bytes], names: Names, numeric: Mapping[str, str], sheet: str | None
) -> Iterator[Records]:
    with _sheets(file, sheet) as sheets:
        for title, grid, at in _chosen(sheets, names):
            rows = islice(enumerate(_rows(grid), 1), at, None)
            table = Table(next(rows)[1], names, f"sheet {title!r}, row")
            yield from table.batches(rows, Marks(numeric, commas_likely=False))


def visible_sheets(file: IO[bytes], sheet: str | None) -> Iterator[tuple[str, Iterator[Cells]]]:
    """Those that hold anything."""
    with _sheets(file, sheet) as sheets:
        yield from ((title, grid.iter_rows()) for title, grid in sheets if grid.height)


@contextmanager
def _sheets(file: IO[bytes], sheet: str | None) -> Iterator[Iterator[tuple[str, Any]]]:
    calamine = require("python_calamine", "excel")
    try:
        _check_size(file)
        book = calamine.CalamineWorkbook.from_filelike(file)
        visible = calamine.SheetVisibleEnum.Visible
        titles = [about.name for about in book.sheets_metadata if about.visible == visible]
        if sheet is not None and sheet not in book.sheet_names:
            raise Unreadable(f"it has no sheet {sheet!r}. Choose from: {', '.join(titles)}.")
        chosen = titles if sheet is None else [sheet]
        yield ((title, book.get_sheet_by_name(title, load_merged_cells=False)) for title in chosen)
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise Unreadable(f"it is cut short, locked or not a workbook ({error}).") from None


def _check_size(file: IO[bytes]) -> None:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as parts:
            if sum(part.file_size for part in parts.infolist()) > MAX_INFLATED:
                raise Unreadable(f"it unpacks to over {MAX_INFLATED:,} bytes. Save it as CSV.")
    file.seek(0)


def _chosen(sheets: Iterator[tuple[str, Any]], names: Names) -> list[tuple[str, Any, int]]:
    best = 1
    found: list[tuple[str, Any, int]] = []
    first_row: Cells = []
    for title, grid in sheets:
        head = list(islice(_rows(grid), HEADER_ROWS))
        first_row = first_row or [cell for row in head[:2] for cell in row if cell != ""]
        score, at = find_header(head, names)
        if score > best:
            best, found = score, []
        if score == best:
            found.append((title, grid, at))
    if not found:
        raise names.no_key(first_row)
    if len(found) > 1 and not all(_CONTINUED.fullmatch(title) for title, _, _ in found):
        listed = ", ".join(repr(title) for title, _, _ in found)
        raise Unreadable(f"the sheets {listed} all have the source's columns. Pass --sheet NAME.")
    return found


def _rows(grid: Any) -> Iterator[Cells]:
    if grid.start is not None:
        for cells in grid.iter_rows(preserve_errors=True):
            yield [cell if type(cell) is str else _value(cell) for cell in cells]


def _value(cell: Any) -> Any:
    if type(cell).__name__ == "CellError":
        return Unknown("invalid", f"the cell holds the error {cell.value}")
    if isinstance(cell, bool) or not isinstance(cell, int | float):
        return cell
    if not math.isfinite(cell) or abs(cell) >= _EXACT:
        return _ROUNDED
    # What the sheet shows, without the noise that a formula leaves in the last binary digits.
    return int(cell) if cell == int(cell) else Decimal(f"{cell:.15g}")
