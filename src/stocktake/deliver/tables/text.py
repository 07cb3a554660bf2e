"""JSON Lines, and CSV in which no text can be taken for a formula."""

import operator
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import repeat
from typing import Any, BinaryIO

import msgspec

from stocktake.deliver.tables.table import Cells, Table
from stocktake.model.cells import defuse, may_hold_formula
from stocktake.model.text import inert_json, value_text

_encode_lines = msgspec.json.Encoder(decimal_format="number").encode_lines
_NEEDS_QUOTES = re.compile(r'[",\r\n]')  # RFC 4180
_ESCAPES = re.compile(rb"\x1b|\xc2[\x90\x98\x9b-\x9f]")  # each begins or ends a terminal's command
_NONE = type(None)
_FLAGS = {True: "true", False: "false", None: ""}


def row_struct(names: Sequence[str]) -> Any:
    """The quickest way between JSON objects and cells, or None for names that msgspec refuses."""
    if any(mark in name for name in names for mark in '"\\'):
        return None
    rename = {f"f{at}": name for at, name in enumerate(names)}
    return msgspec.defstruct("Row", [(f, Any, None) for f in rename], rename=rename, gc=False)


def write_jsonl(table: Table, file: BinaryIO) -> None:
    names = table.names
    row = row_struct(names) or (lambda *cells: dict(zip(names, cells, strict=True)))
    for cells in table.read():
        file.write(inert_json(_encode_lines(map(row, *cells))))


def write_csv(table: Table, file: BinaryIO) -> None:
    file.write(_lines([[name] for name in table.names]))
    file.writelines(_lines(cells) for cells in table.read() if cells[0])


def _lines(cells: Cells) -> bytes:
    # Most columns need no quotes at all, and the csv module would look at each of their characters.
    rows = map(",".join, zip(*map(_spelled, cells), strict=True))
    lines = "\r\n".join([*rows, ""]).encode()
    # CSV has no way to escape these.
    return _ESCAPES.sub("\ufffd".encode(), lines) if b"\xc2" in lines or b"\x1b" in lines else lines


def _spelled(values: Sequence[Any]) -> Sequence[str]:
    first = values[0]
    if first is values[-1] and all(map(operator.is_, values, repeat(first))):
        return [_cell(first) if first or first == 0 else ""] * len(values)
    if type(first) is str:
        with suppress(TypeError):  # of a cell that is not text
            return _texts(values)
    kinds = set(map(type, values))
    if kinds <= {bool, _NONE}:
        return list(map(_FLAGS.__getitem__, values))
    if kinds <= {int, Decimal, _NONE}:
        return number_texts(values, "")
    if not kinds <= {str, _NONE}:
        return [_cell(value) if value or value == 0 else "" for value in values]
    return _texts([value or "" for value in values])


def _texts(texts: Sequence[str]) -> Sequence[str]:
    together = "\n".join(texts)
    is_plain = not ('"' in together or "," in together or "\r" in together)
    if is_plain and together.count("\n") < len(texts) and not may_hold_formula(together):
        return texts
    return list(map(_cell, texts))


def number_texts(numbers: Sequence[Any], missing: str | None) -> list[Any]:
    """Exact digits, with no exponent."""
    texts = list(map(str, numbers))
    together = "".join(texts)
    if "E" in together:
        return [missing if number is None else value_text(number) for number in numbers]
    return [missing if text == "None" else text for text in texts] if "N" in together else texts


def _cell(value: Any) -> str:
    text = defuse(value) if isinstance(value, str) else value_text(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
