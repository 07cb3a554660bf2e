"""JSON Lines, a JSON array, or objects one after another. A bad row spoils no other."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from typing import Any

import msgspec

from stocktake.intake.batch import BATCH_ROWS, BadRow, Record, Records, Unreadable
from stocktake.intake.members import Members
from stocktake.intake.names import Names
from stocktake.intake.text import ENCODING_FIX, MAX_ROW, undecoded_at
from stocktake.model.observation import Unknown, decode_json, encode_json

_BROKEN = (msgspec.MsgspecError, ValueError, ArithmeticError, RecursionError)
# Python's own json module writes NaN and Infinity, so scrapers' files have them.
_lenient = json.JSONDecoder(
    parse_float=Decimal, parse_constant=lambda word: Unknown("invalid", f"{word} is not a value")
)
_skim = json.JSONDecoder(parse_float=len, parse_int=len).raw_decode
_REMARK = r"(?://|```)[^\n]*"
_NOT_A_ROW = re.compile(rf"\s*(?:{_REMARK})?")
_BETWEEN = re.compile(rf"(?:[\s,\ufeff]+|{_REMARK})*+")
_WRAPPER_DEPTH = 3
_CACHED_ROWS = 500  # so few stay in the processor's cache, from parsing to staging
_BY_COLUMN = 'it is laid out by column. Write an object for each item: to_json(orient="records").'
_Row = tuple[int, str | BadRow]


def looks_like_json(start: str) -> bool:
    return start.startswith(("{", "["), _skip(start, 0))


def read_json(blocks: Iterator[str], names: Names) -> Iterator[Records]:
    first = next(blocks, "")
    blocks = chain([first], blocks)
    lines = first[_skip(first, 0) :].split("\n", 5)[:5]
    heads = [_parse(line) for line in lines if line.startswith("{")]
    if heads and _is_by_column(heads[0], names):
        raise Unreadable(_BY_COLUMN)
    if not lines[0].startswith("[") and any(_is_item(head, names) for head in heads):
        yield from _lines(blocks, names)
        return
    rows, members = _unwrapped(_Document(blocks).rows(), names), Members(names)
    while some := list(islice(rows, BATCH_ROWS)):
        numbers, texts = zip(*some, strict=True)
        yield _batch(numbers, texts, members)


def _lines(blocks: Iterable[str], names: Names) -> Iterator[Records]:
    start, members = 1, Members(names)
    for block in blocks:
        lines = block.removesuffix("\n").split("\n")
        numbers: Sequence[int] = range(start, start + len(lines))
        start += len(lines)
        if not (min(lines).startswith("{") and max(lines).startswith("{")):
            numbers = [n for n in numbers if not _NOT_A_ROW.fullmatch(lines[n - numbers[0]])]
            lines = [line for line in lines if not _NOT_A_ROW.fullmatch(line)]
        for at in range(0, len(lines), _CACHED_ROWS):
            some = slice(at, at + _CACHED_ROWS)
            yield _batch(numbers[some], lines[some], members)


def _batch(numbers: Sequence[int], rows: Sequence[Any], members: Members) -> Records:
    names = members.names

    def parse(positions: Sequence[int]) -> list[Record | BadRow]:
        chosen = [rows[at] for at in positions]
        try:
            return names.respell(list(map(decode_json, chosen)))
        except (*_BROKEN, TypeError):
            return names.respell(list(map(_parse, chosen)))

    return Records(numbers, parse, partial(members.spellings, rows), "json")


def _parse(text: str | BadRow) -> Any:
    if isinstance(text, BadRow):
        return text
    if undecoded_at(text) is not None:
        return BadRow(f"it has bytes that are not text. {ENCODING_FIX}")
    try:
        value = _lenient.decode(text.strip(" \t,\ufeff"))
        encode_json(value)  # refuses half of a surrogate pair
    except _BROKEN as error:
        return _not_json(error)
    return value


def _not_json(error: Exception) -> BadRow:
    if isinstance(error, RecursionError):
        return BadRow("it is nested too deeply")
    said = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else error
    return BadRow(f"it is cut short or is not valid JSON ({str(said)[:80]})")


def _is_item(value: Any, names: Names) -> bool:
    return isinstance(value, dict) and names.score(value) > 0


def _is_by_column(value: Any, names: Names) -> bool:
    """As pandas saves a frame by default: {"sku": {"0": "A1", "1": "B2"}}."""
    keys = value.get(names.key_spelling) if isinstance(value, dict) else None
    return isinstance(keys, dict) and "0" in keys


def _unwrapped(rows: Iterator[_Row], names: Names) -> Iterator[_Row]:
    """Gives the items of a reply that was saved whole, such as {"products": [...]}."""
    for number, text in rows:
        value = _parse(text)
        if _is_by_column(value, names):
            raise Unreadable(_BY_COLUMN)
        if _is_item(value, names):
            yield number, text
            yield from rows
        elif len(lists := _item_lists(value, names, _WRAPPER_DEPTH)) == 1:
            yield from ((number, encode_json(item).decode()) for item in lists[0])
        elif lists:
            raise Unreadable(f"line {number} has several lists of items. Save one of them.")
        else:
            yield number, text


def _item_lists(value: Any, names: Names, depth: int) -> list[list[Any]]:
    if isinstance(value, list):
        return [value] if any(_is_item(item, names) for item in value) else []
    if not isinstance(value, dict) or not depth:
        return []
    return [found for inner in value.values() for found in _item_lists(inner, names, depth - 1)]


def _skip(text: str, at: int) -> int:
    between = _BETWEEN.match(text, at)
    return between.end() if between else at


class _Document:
    """Finds each row of a document without holding all of it."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self.blocks = blocks
        self.text, self.at, self.line = "", 0, 1

    def rows(self) -> Iterator[_Row]:
        in_array = False
        while self._reach_a_value():
            if self.text[self.at] == "[]"[in_array]:
                in_array = not in_array
                self.at += 1
                continue
            line = self.line
            try:
                end = self._end_of_value()
            except _BROKEN as error:
                yield line, _not_json(error)
                if not self._reach_a_sibling():
                    return
            else:
                yield line, self.text[self.at : end]
                self._move_to(end)
        if in_array:
            yield self.line, BadRow("the file ends before its list is closed, so it was cut short")

    def _move_to(self, at: int) -> None:
        self.line += self.text.count("\n", self.at, at)
        self.at = at

    def _read_more(self) -> bool:
        """Doubles what is held, so that a long value is scanned only a few times."""
        held = self.text[self.at :]
        if len(held) > MAX_ROW:
            raise Unreadable(
                f"the value on line {self.line} has over {MAX_ROW:,} characters. "
                "Write a plain list of items, or one item on each line."
            )
        more, size = [], 0
        while size <= len(held) and (block := next(self.blocks, "")):
            more.append(block)
            size += len(block)
        if more:
            indent = self._indent()
            self.text, self.at = "".join([indent, held, *more]), len(indent)
        return bool(more)

    def _reach_a_value(self) -> bool:
        while True:
            self._move_to(_skip(self.text, self.at))
            if self.at < len(self.text):
                return True
            if not self._read_more():
                return False

    def _end_of_value(self) -> int:
        while True:
            try:
                return _skim(self.text, self.at)[1]
            except json.JSONDecodeError as error:
                ran_out = error.pos >= len(self.text) or error.msg.startswith("Unterminated")
                if not ran_out or not self._read_more():
                    raise

    def _indent(self) -> str:
        before = self.text[max(self.at - 80, 0) : self.at].rpartition("\n")[2]
        return before if before.isspace() else ""

    def _reach_a_sibling(self) -> bool:
        """After a bad row, the next is the first object that starts a line as deep as it did."""
        start = f"\n{self._indent()}{{"
        while (found := self.text.find(start, self.at)) < 0:
            self._move_to(max(self.at, len(self.text) - 1))
            if not self._read_more():
                return False
        self._move_to(found + 1)
        return True
