"""A workbook laid out for reading, with the unconfirmed cells marked."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

from stocktake.deliver.tables.table import Column, Table
from stocktake.model.errors import StocktakeError, UsageError, require
from stocktake.model.text import value_text

# Excel's own limits.
SHEET_ROWS = 1_048_575  # below the header
_CELL_CHARACTERS = 32_767
_EXACT_DIGITS = 15
_FIRST_DAY = date(1900, 3, 1)

_MARK = {"bg_color": "#FFE9B3", "italic": True}
_HEADER = {"bold": True, "bg_color": "#1F3A4D", "font_color": "#FFFFFF"}
_NUMBER_FORMATS = {
    "text": "@",
    "price": "#,##0.00##########",
    "number": "General",
    "share": "+0.0%;-0.0%;0.0%",
    "whole": "0",
    "day": "yyyy-mm-dd",
    "moment": "yyyy-mm-dd hh:mm:ss",
}
_SHADED = "Shaded cell", "The latest run did not confirm this value. It is the last one known."


def write_sheet(table: Table, file: BinaryIO) -> None:
    write_workbook([table], file)


def write_workbook(tables: Sequence[Table], file: BinaryIO) -> None:
    """A sheet for each table, and a last one that explains them."""
    xlsxwriter = require("xlsxwriter", "excel")
    with tempfile.TemporaryDirectory() as scratch:
        # XlsxWriter can't close its zip after a failed write, so the destination gets a copy.
        whole = Path(scratch, "book.xlsx")
        book = xlsxwriter.Workbook(
            whole, {"constant_memory": True, "use_zip64": True, "tmpdir": scratch}
        )
        sheets = _Sheets(book)
        for table in tables:
            sheets.add_table(table)
        sheets.add_legend(tables)
        try:
            book.close()
        except xlsxwriter.exceptions.XlsxFileError as error:
            raise StocktakeError(f"The workbook can't be written ({error}).") from error
        with whole.open("rb") as written:
            shutil.copyfileobj(written, file)


class _Sheets:
    def __init__(self, book: Any) -> None:
        self.book, self.header = book, book.add_format(_HEADER)
        self.styles = [
            {kind: book.add_format({"num_format": f} | mark) for kind, f in _NUMBER_FORMATS.items()}
            for mark in ({}, _MARK)
        ]

    def add_table(self, table: Table) -> None:
        rest = table.rows()
        sample = list(islice(rest, 200))
        widths = [_width(column) for column in zip(table.names, *sample, strict=True)]
        rows = chain(sample, rest)
        self._add(table, table.title, islice(rows, SHEET_ROWS), widths)
        for number, first in enumerate(rows, 2):
            more = chain([first], islice(rows, SHEET_ROWS - 1))
            self._add(table, f"{table.title} {number}", more, widths)

    def add_legend(self, tables: Sequence[Table]) -> None:
        sheet = self.book.add_worksheet("About")
        sheet.set_column(0, 0, 16)
        sheet.set_column(1, 1, 80)
        has_marks = any(column.type == "names" for table in tables for column in table.columns)
        about = [*(line for table in tables for line in table.legend), *[_SHADED] * has_marks]
        for line, (term, meaning) in enumerate(about):
            _write_text(sheet, line, 0, term, self.styles[term == _SHADED[0]]["text"])
            _write_text(sheet, line, 1, meaning, None)

    def _add(
        self, table: Table, title: str, rows: Iterable[tuple[Any, ...]], widths: list[int]
    ) -> None:
        sheet = self.book.add_worksheet(title)
        sheet.freeze_panes(1, 1)
        sheet.repeat_rows(0)
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        for at, name in enumerate(table.names):
            sheet.set_column(at, at, widths[at])
            _write_text(sheet, 0, at, name, self.header)
        marks = next((at for at, one in enumerate(table.columns) if one.type == "names"), None)
        line = 0
        for line, row in enumerate(rows, 1):
            unconfirmed = () if marks is None else row[marks]
            for at, column in enumerate(table.columns):
                styles = self.styles[column.name in unconfirmed]
                if not _write_cell(sheet, line, at, row[at], column, styles):
                    raise UsageError(
                        f"`{column.name}` of {_text(row[0])[:80]!r} is longer than the "
                        f"{_CELL_CHARACTERS:,} characters of an Excel cell. Export another format."
                    )
        sheet.autofilter(0, 0, line, len(table.columns) - 1)


def _write_cell(
    sheet: Any, line: int, at: int, value: Any, column: Column, styles: dict[str, Any]
) -> bool:
    """False for a value that no cell can hold."""
    if column.type == "names":
        value = ", ".join(value)
    elif column.type == "moments":
        value = "; ".join(f"{name}: {moment or 'never'}" for name, moment in value.items())
    if isinstance(value, bool):
        sheet.write_boolean(line, at, value, styles["number"])
    elif isinstance(value, int | Decimal) and _fits_a_cell(value):
        kind = "whole" if isinstance(value, int) else "number"
        sheet.write_number(line, at, value, styles.get(column.type, styles[kind]))
    elif column.type in ("date", "moment") and (moment := _moment(value)):
        kind = "moment" if isinstance(moment, datetime) else "day"
        sheet.write_datetime(line, at, moment, styles[kind])
    elif len(text := _text(value)) <= _CELL_CHARACTERS:
        _write_text(sheet, line, at, text, styles["text"])
    else:
        return False
    return True


def _text(value: Any) -> str:
    return "" if value is None else value_text(value)


def _write_text(sheet: Any, line: int, at: int, text: str, style: Any) -> None:
    if not text:
        sheet.write_blank(line, at, None, style)
    elif text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter takes such a string for rich-text XML, and would write it unescaped.
        sheet.write_rich_string(line, at, text[0], text[1], text[2:], *filter(None, [style]))
    else:
        sheet.write_string(line, at, text, style)


def _fits_a_cell(number: int | Decimal) -> bool:
    exact = Decimal(number)
    return len(exact.as_tuple().digits) <= _EXACT_DIGITS and abs(exact.adjusted()) < 300


def _moment(value: Any) -> date | None:
    with suppress(TypeError, ValueError, OverflowError):
        moment = datetime.fromisoformat(value)
        if moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
        if moment.date() >= _FIRST_DAY:
            return moment if len(value) > len("2000-01-01") else moment.date()
    return None


def _width(column: tuple[Any, ...]) -> int:
    # The header also has to make room for its filter button.
    return min(60, max(10, len(column[0]) + 4, *(len(_text(value)) + 2 for value in column)))
