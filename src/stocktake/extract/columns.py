"""Reads one field from many JSON rows at once. Only plainly clean cells take this way.

Any other cell is left to `FieldReader.read`, and for a clean one the two give the same value.
"""

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from itertools import repeat
from typing import Any, Final

from stocktake.extract.fields import FieldReader, Found
from stocktake.extract.normalise import CURRENCY_MEMBERS, MAX_VALUE, TEMPLATE_MARKS, currency_among
from stocktake.extract.numbers import EXACT
from stocktake.extract.page import Page
from stocktake.extract.refusals import Unreadable
from stocktake.extract.selectors import Match
from stocktake.model.observation import Unknown, decode_json, encode_json
from stocktake.source.fields import NUMERIC

_SKIP: Final = object()  # a cell that is not plainly clean
_ABSENT: Final = object()
_UNTIDY = ("  ", "| ", " |", "||", *TEMPLATE_MARKS)
# Three decimals after up to three digits could be thousands.
_PLAIN_NUMBER = re.compile(r"[0-9]{1,15}(?:\.(?:[0-9]{1,2}|[0-9]{4,20}))?").fullmatch
_LIMIT = 10**15  # a float is exact up to here
_REPEATABLE = (str, bool, int, type(None), object)


class Column:
    """A field's values, row by row, and the rows for which there is more to say than a value."""

    def __init__(self, reader: FieldReader, rows: list[dict[str, Any]], page: Page) -> None:
        self._reader, self._rows, self._page = reader, rows, page
        self.irregular: dict[int, Found | Unknown] = {}
        self.currencies: list[str | None] = []  # of the clean cells, if rows have such a member
        self.values: list[Any] = [_SKIP] * len(rows)
        spec, steps = reader.spec, reader.selectors[0].lone_path
        if steps is None or len(reader.selectors) > 1:
            self._read_rest(None)
            return
        owners, name = _owners(rows, steps[:-1]), steps[-1]
        cells = list(map(dict.get, owners, repeat(name), repeat(_ABSENT)))
        if spec.type == "price" and any(map(set().union(*owners).__contains__, CURRENCY_MEMBERS)):
            self.currencies = list(map(currency_among, owners))
        if not (spec.many or spec.pattern or spec.map):
            self.values = self._clean(cells)
        if self.values is not cells:
            is_alone = not (spec.absent_when or self.currencies) and all(owners)
            self._read_rest(cells if is_alone else None)

    def _clean(self, cells: list[Any]) -> list[Any]:
        spec, normaliser = self._reader.spec, self._reader.normaliser
        if spec.type == "text":
            return _texts(cells)
        if spec.type == "boolean" and set(map(type, cells)) == {bool}:
            return cells
        if spec.type not in NUMERIC:
            texts = _texts(cells)
            read = partial(normaliser.from_text, page=self._page)
            table = {text: _tried(read, text) for text in set(texts)}
            return [table[text] for text in texts]
        return self._clean_numbers(cells)

    def _clean_numbers(self, cells: list[Any]) -> list[Any]:
        spec, normaliser = self._reader.spec, self._reader.normaliser
        numbers = _numbers(cells, reads_text=normaliser.decimal_mark != ",")
        if spec.currency and self.currencies:
            allowed = (None, normaliser.currency)
            pairs = zip(numbers, self.currencies, strict=True)
            numbers = [number if code in allowed else _SKIP for number, code in pairs]
        if (spec.scale, spec.min, spec.max) != (None, None, None):
            return [_tried(normaliser.bounded, number) for number in numbers]
        if spec.type == "price":
            return [n if n is not _SKIP and n > 0 else _SKIP for n in numbers]
        if spec.type == "integer" and numbers is not cells:
            return [n if type(n) is int else _SKIP for n in numbers]
        return numbers

    def _read_rest(self, cells: list[Any] | None) -> None:
        """With `cells`, nothing else in a row has a say, so equal cells are read once."""
        values = self.values
        known: dict[tuple[type, Any], Found | Unknown] = {}
        for at in [at for at, value in enumerate(values) if value is _SKIP]:
            if cells is None or type(cell := cells[at]) not in _REPEATABLE:
                result = self._read(at)
            elif (repeated := known.get((type(cell), cell))) is not None:
                result = repeated
            else:
                result = known[type(cell), cell] = self._read(at)
            if self.currencies:
                self.currencies[at] = None
            if isinstance(result, Found):
                values[at] = result.value
                if not (result.currency or result.place or result.checks or result.wording):
                    continue
            self.irregular[at] = result

    def _read(self, at: int) -> Found | Unknown:
        return self._reader.read(self._page, Match(self._rows[at]))


def _owners(rows: list[Any], steps: tuple[str | int, ...]) -> list[Any]:
    for step in steps:
        rows = [_member(row, step) for row in rows]
    return [row if type(row) is dict else {} for row in rows] if steps else rows


def _member(value: Any, step: str | int) -> Any:
    if type(value) is dict:
        return value.get(step) if isinstance(step, str) else None
    is_there = type(value) is list and isinstance(step, int) and -len(value) <= step < len(value)
    return value[step] if is_there else None


def _texts(cells: list[Any]) -> list[Any]:
    """The very list, if all of it is clean."""
    if set(map(type, cells)) == {str} and _is_clean("|".join(cells)):
        return cells
    all_clean = _is_clean("|".join([cell for cell in cells if type(cell) is str and cell]))
    return [
        (cell if cell and (all_clean or _is_clean(cell)) else _SKIP)
        if type(cell) is str
        else (str(cell) if type(cell) is int and cell.bit_length() < 100 else _SKIP)
        for cell in cells
    ]


def _is_clean(text: str) -> bool:
    text = f"|{text}|"
    # The search for one character is many times faster than that for two.
    is_untidy = any(mark[0] in text and mark in text for mark in _UNTIDY)
    is_composed = unicodedata.is_normalized("NFC", text)
    return len(text) <= MAX_VALUE and text.isprintable() and is_composed and not is_untidy


def _numbers(cells: list[Any], *, reads_text: bool) -> list[Any]:
    """Each in its one spelling. The very list, if it has nothing but ints."""
    kinds = set(map(type, cells))
    if kinds == {int} and -_LIMIT < min(cells) <= max(cells) < _LIMIT:
        return cells
    if float in kinds:
        # JSON has a float's shortest spelling, and the codec is faster than repr.
        floats = encode_json([c if type(c) is float else None for c in cells])
        cells = [c if d is None else d for c, d in zip(cells, decode_json(floats), strict=True)]
    if str in kinds and reads_text:
        cells = [
            (Decimal(c) if "." in c else int(c)) if type(c) is str and _PLAIN_NUMBER(c) else c
            for c in cells
        ]
    return _in_one_spelling(cells)


def _in_one_spelling(cells: list[Any]) -> list[Any]:
    normalised = EXACT.normalize
    return [
        (whole if (whole := int(cell)) == cell else normalised(cell))
        if type(cell) is Decimal and cell.is_finite() and -15 < cell.adjusted() < 15
        else (cell if type(cell) is int and -_LIMIT < cell < _LIMIT else _SKIP)
        for cell in cells
    ]


def _tried(read: Callable[[Any], Any], cell: Any) -> Any:
    try:
        return cell if cell is _SKIP else read(cell)
    except Unreadable:
        return _SKIP
