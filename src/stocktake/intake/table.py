"""Finds the table in a grid of cells, as people lay one out, and makes records of its rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from stocktake.intake.batch import BATCH_ROWS, BadRow, Record, Records
from stocktake.intake.marks import Marks
from stocktake.intake.names import Names
from stocktake.model.observation import Unknown

HEADER_ROWS = 100  # how far down the header may be
Cells = list[Any]
_TOTAL = re.compile(
    r"\s*(?:(?:grand |sub ?)?totals?|sum|summe|gesamt|gesamtsumme|totale|totaal|suma|summa|razem"
    r"|итого|всего|合計|合计|总计|합계)\s*:?\s*",
    re.IGNORECASE,
)
# What a spreadsheet saves in a cell's place: a long number cut to six digits, or an error.
_SPOILED = re.compile(
    r"(?P<rounded>\d(?:[.,]\d{1,5})?E\+(?:1[1-9]|[2-9]\d))|#{3,}|#N/[AB]|#NV|#[A-ZÄÖÜ¡¿/0]{3,10}[!?]"
)
# How databases, data frames and scripts write a missing value.
_NULLS: dict[str, Unknown | None] = dict.fromkeys(["NULL", "null", "(null)", "\\N", "<NA>", "NaT"])
_NULLS |= {
    word: Unknown("invalid", f"{word} is not a value") for word in ("NaN", "nan", "undefined")
}
_RULE = re.compile(r"\s*:?[-=]{3,}:?\s*")


def find_header(rows: Sequence[Cells | BadRow], names: Names) -> tuple[int, int]:
    """The score and the position of the first row that names the most columns."""
    scores = [0 if isinstance(cells, BadRow) else names.score(cells) for cells in rows]
    best = max(scores, default=0)
    return best, scores.index(best) if best else 0


def is_blank(cells: Cells) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)


class Table:
    def __init__(self, header: Cells, names: Names, unit: str) -> None:
        self._names, self._unit, self._key = names, unit, names.key
        self._spaced_keys: bool | None = None  # whether any key so far has had a space in it
        self.last_left_out = 0
        self.take_header(header)
        spellings = {names.key_spelling, header[self._key_at].strip("\ufeff ")}
        cases = {case(one) for one in spellings for case in (str, str.lower, str.upper, str.title)}
        self._key_headers = cases | {f"\ufeff{one}" for one in cases} | {header[self._key_at]}

    def take_header(self, header: Cells) -> None:
        self.header, self.positions = header, self._names.positions(header)
        self._key_at = self.positions[self._key]

    def fitted(self, cells: Cells) -> Cells | BadRow:
        return cells

    def batches(
        self, rows: Iterable[tuple[int, Cells | BadRow]], marks: Marks
    ) -> Iterator[Records]:
        """Empty rows are passed over. A further header, as in joined files, names what follows."""
        numbers: list[int] = []
        records: list[Record | BadRow] = []
        remarks: list[str] = []
        for number, cells in rows:
            header = cells if not isinstance(cells, BadRow) and self._is_header(cells) else None
            if len(numbers) + len(remarks) >= BATCH_ROWS or (header and not self._is_same(header)):
                yield self._batch(numbers, records, remarks, marks)
                numbers, records, remarks = [], [], []
            if header:
                if not self._is_same(header):
                    self.take_header(header)
            elif isinstance(row := self._row(cells), str):
                remarks.append(f"{self._unit} {number} is {row}, and was left out")
                self.last_left_out = number
            elif row is not None:
                numbers.append(number)
                records.append(row)
        if numbers or remarks:
            yield self._batch(numbers, records, remarks, marks)

    def _batch(
        self, numbers: list[int], records: list[Record | BadRow], said: list[str], marks: Marks
    ) -> Records:
        marks.settle(records)
        batch = Records.of(numbers, records, self._unit)
        batch.remarks, batch.dialect = said, str(list(self.positions))
        batch.spellings = lambda: [_spelling(record) for record in records]
        return batch

    def _row(self, cells: Cells | BadRow) -> Record | BadRow | str | None:
        """Text says what it is instead of an item."""
        if isinstance(cells, BadRow):
            return cells
        if is_blank(cells):
            return None
        fitted = self.fitted(cells)
        return fitted if isinstance(fitted, BadRow) else self._aside(fitted) or self._record(fitted)

    def _is_header(self, cells: Cells) -> bool:
        if self._key_headers.isdisjoint(cells):
            return False
        return self._names.score(cells) >= min(2, len(self.positions))

    def _is_same(self, header: Cells) -> bool:
        return self._names.positions(header) == self.positions and len(header) >= len(self.header)

    def _aside(self, cells: Cells) -> str | None:
        """What a row is, if it is not an item."""
        if self._is_total(cells):
            return "a row of totals"
        key = cells[self._key_at]
        if isinstance(key, str) and _RULE.fullmatch(key):
            return "a ruled line"
        is_spaced = isinstance(key, str) and " " in key.strip()
        is_unlike_keys = is_spaced and self._spaced_keys is False and len(self.positions) > 1
        if is_unlike_keys and is_blank(cells[: self._key_at] + cells[self._key_at + 1 :]):
            return "a note"
        self._spaced_keys = self._spaced_keys or is_spaced
        return None

    def _is_total(self, cells: Cells) -> bool:
        """An item may be called "Total", but then its row has other text too."""
        key = cells[self._key_at]
        if key and not (isinstance(key, str) and _TOTAL.fullmatch(key)):
            return False
        words = [cell for cell in cells if isinstance(cell, str) and re.search(r"[^\W\d]{2}", cell)]
        labels = [word for word in words if not re.search(r"\d", word)]
        return len(labels) == 1 and bool(_TOTAL.fullmatch(labels[0]))

    def _record(self, cells: Cells) -> Record | BadRow:
        record = {name: cells[at] for name, at in self.positions.items()}
        for name, cell in record.items():
            if type(cell) is not str:
                continue
            if cell in _NULLS:
                record[name] = _NULLS[cell]
            elif "#" in cell or "E+" in cell:
                record[name] = _unspoiled(cell)
        if isinstance(key := record[self._key], Unknown):
            return BadRow(f"its key is lost: {key.detail}")
        return record


def _spelling(record: Record | BadRow) -> bytes:
    return repr(record if isinstance(record, BadRow) else [*record.values()]).encode()


def _unspoiled(cell: str) -> str | Unknown:
    spoiled = _SPOILED.fullmatch(cell)
    if spoiled and spoiled["rounded"]:
        return Unknown("invalid", f"a spreadsheet rounded it to {cell}. Format the column as text")
    return Unknown("invalid", f"the cell holds the error {cell}") if spoiled else cell
