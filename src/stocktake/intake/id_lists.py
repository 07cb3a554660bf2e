"""Reads a list of ids as people save one: a text file, or a column of a spreadsheet."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from stocktake.intake.files import Options
from stocktake.intake.grids import grids
from stocktake.model.errors import UsageError

MAX_BYTES = 2_000_000_000
WHOLE_LINE = "line"
_EDGE = 10  # rows at either end that may be a title, a header or a footer
_SAMPLE = 200
_ID_WORDS = "id|sku|key|url|ean|upc|gtin|isbn|asin|mpn|code|link|loc|slug|handle|number|identifier"
_ID_HEADER = re.compile(
    rf"(?:(?:[a-z]+[ _.])*|item|product|article|post)(?:{_ID_WORDS})s?|item|product", re.IGNORECASE
)
_LABEL = re.compile(r"\D*|.*\s.*", re.DOTALL)
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d")


class IdList(NamedTuple):
    ids: list[str]
    skipped: list[str]  # titles, headers and footers


def read_ids(path: Path, column: str | None = None, encoding: str = "utf-8") -> IdList:
    """`column` is a header, a position from 1, or "line" for whole lines."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{path}: it is over the limit of {MAX_BYTES:,} bytes.")
    sheets = {}
    for title, grid in grids(path, Options(encoding=encoding), whole_lines=column == WHOLE_LINE):
        rows = map(itemgetter(1), grid)
        sheets[title] = _from_table(path, rows, column)
        if len(sheets) > 1:
            names = ", ".join(map(repr, sheets))
            raise UsageError(f"{path}: it has several sheets ({names}). Save the one with the ids.")
    found = next(iter(sheets.values()), IdList([], []))
    _check(path, found.ids)
    return found


def _from_table(path: Path, rows: Iterator[list[str]], column: str | None) -> IdList:
    head = list(islice(rows, _SAMPLE))
    if not head:
        return IdList([], [])
    place = _place(path, head, column)
    cells = [row[place] for row in chain(head, rows) if place < len(row) and row[place]]
    return _trimmed(cells, column)


def _place(path: Path, head: Sequence[Sequence[str]], column: str | None) -> int:
    filled = {place for row in head[len(head) // 2 :] for place, cell in enumerate(row) if cell}
    if len(filled) == 1:
        return filled.pop()
    for row in head[:_EDGE]:
        named = [at for at, cell in enumerate(row) if at in filled and _is_header(cell, column)]
        if len(named) == 1:
            return named[0]
        if named:
            break
    if column and column.isdecimal() and len(column) < 6 and int(column) - 1 in filled:
        return int(column) - 1
    raise _no_column(path, head, column)


def _no_column(path: Path, head: Sequence[Sequence[str]], column: str | None) -> UsageError:
    widest = max(head[:_EDGE], key=lambda row: sum(map(bool, row)))
    shown = ", ".join(repr(cell[:30]) for cell in widest[:_EDGE])
    problem = f"it has no column {column!r}" if column else "it has several columns"
    return UsageError(
        f"{path}: {problem} ({shown}). Name the one with the ids by its header or position, as in "
        f"--column 1, or pass --column {WHOLE_LINE} if each whole line is an id."
    )


def _is_header(cell: str, column: str | None) -> bool:
    if column and column != WHOLE_LINE and not column.isdecimal():
        return cell.casefold() == column.casefold()
    return not (column and column.isdecimal()) and bool(_ID_HEADER.fullmatch(cell))


def _trimmed(cells: list[str], column: str | None) -> IdList:
    """Drops what stands above and below the ids: a header, and labels among ids that are codes."""
    body = cells[_EDGE:-_EDGE] or cells[len(cells) // 3 : -1]
    codes = bool(body) and not any(map(_LABEL.fullmatch, body[:: max(1, len(body) // 5_000)]))
    start = 0
    for place, cell in enumerate(cells[:_EDGE]):
        header = _is_header(cell, column) or _is_header(cell, None)
        if header and all(" " in title for title in cells[start:place]):
            start = place + 1
            break
        if place == start and codes and _LABEL.fullmatch(cell):
            start += 1
    end = len(cells)
    while codes and end > max(start, len(cells) - _EDGE) and _is_footer(cells[end - 1]):
        end -= 1
    skipped = cells[:start] + cells[end:]
    del cells[end:], cells[:start]
    return IdList(cells, skipped)


def _is_footer(cell: str) -> bool:
    return " " in cell or cell.casefold().rstrip(":") in ("total", "sum", "count", "```")


def _check(path: Path, ids: Sequence[str]) -> None:
    if not ids:
        raise UsageError(f"{path}: it holds no ids.")
    if rounded := next(filter(_ROUNDED.fullmatch, ids[:: max(1, len(ids) // 50_000)]), None):
        raise UsageError(
            f"{path}: {rounded} is an id that a spreadsheet has rounded, so its last digits are "
            "lost. Import the column as text, and save it again."
        )
