"""Settles whether 1,250 is over a thousand or little over one, from a table's other numbers."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal

from stocktake.intake.batch import BadRow, Record
from stocktake.model.observation import Unknown

_EITHER = re.compile(r"(\D*?[1-9]\d{0,2})([.,])(\d{3})(\D*)")
_DECIMAL = re.compile(r"\D*(?:[\d\s.,']*\d([.,])(?:\d{1,2}|\d{4,})|0([.,])\d{3})\D*")
_EXPONENT = re.compile(r"\s*-?\d(?:[.,]\d+)?[eE][+-]?\d{1,2}\s*")


class Marks:
    def __init__(self, columns: Mapping[str, str], commas_likely: bool) -> None:
        """`columns` gives each one's type. `commas_likely` is for files with semicolons."""
        self._types, self._commas_likely = columns, commas_likely
        self._seen: dict[str, set[str]] = {name: set() for name in columns}
        # A bare number is a program's, and one with a sign or a unit was written for people.
        self._by_writer: dict[bool, set[str]] = {True: set(), False: set()}

    def settle(self, rows: Iterable[Record | BadRow]) -> None:
        records = [row for row in rows if not isinstance(row, BadRow)]
        doubtful = []
        for name, seen in self._seen.items():
            for record in records:
                if not isinstance(cell := record.get(name), str) or len(cell) > 60:
                    continue
                if either := _EITHER.fullmatch(cell):
                    doubtful.append((record, name, either))
                elif decimal := _DECIMAL.fullmatch(cell):
                    if (mark := decimal[1] or decimal[2]) not in seen:
                        seen.add(mark)
                        self._by_writer[_is_bare(cell)].add(mark)
                elif _EXPONENT.fullmatch(cell):
                    record[name] = Decimal(cell.replace(",", "."))
        for record, name, either in doubtful:
            record[name] = self._spelled_out(name, either)

    def _spelled_out(self, name: str, either: re.Match[str]) -> str | Unknown:
        before, mark, digits, after = either.groups()
        own = self._seen[name]
        marks = own or self._by_writer[_is_bare(either[0])]
        if len(marks) == 1 and mark not in marks:
            return before + digits + after
        # A price with three decimals is too rare to take on another column's word.
        if len(marks) == 1 and (own or self._types[name] != "price"):
            return f"{before}{mark}{digits}0{after}"
        if marks or self._commas_likely:
            return Unknown(
                "invalid", f"{either[0]!r} could be read in two ways. Give the field a `locale`"
            )
        return either[0]


def _is_bare(cell: str) -> bool:
    return not cell.strip(" -+.,'0123456789\xa0\u202f")
