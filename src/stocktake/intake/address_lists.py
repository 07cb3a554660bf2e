"""A list of addresses as people keep one: a text file, or a spreadsheet with other columns."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple
from urllib.parse import urlsplit

from stocktake.intake.files import Options
from stocktake.intake.grids import grids
from stocktake.intake.names import fold
from stocktake.model.errors import UsageError

MAX_ROWS = 1_000_000
_ADDRESS = re.compile(r"(https?://\S.*)|((?:[\w-]+\.)+[a-z]{2,}(?::\d+)?/\S*)", re.IGNORECASE)
_WRAPPED = re.compile(r'<(.+)>|=HYPERLINK\("([^"]+)".*|\[.*\]\((.+)\)|[-*•] +(.+)', re.IGNORECASE)
_PICTURE = re.compile(r"[^?#]*\.(?:jpe?g|png|gif|webp|avif|svg|pdf)(?:[?#].*)?", re.IGNORECASE)
_Row = tuple[int, list[str]]


class Entry(NamedTuple):
    line: int
    address: str
    column: int
    cells: Sequence[str]  # as many as the header has


class AddressList(NamedTuple):
    header: list[str]  # "" for a column with no name
    entries: list[Entry]
    by_host: dict[str, list[Entry]]
    others: list[tuple[int, str]]  # the lines whose cell is no address, and what it says

    def place(self, column: str) -> int | None:
        """Of the column with this name, whatever its case and spaces."""
        places = [at for at, name in enumerate(self.header) if fold(name) == fold(column)]
        if len(places) > 1:
            raise UsageError(f"two of its columns are called {column!r}. Rename one.")
        return places[0] if places else None

    def named(self, places: Iterable[int]) -> list[str]:
        return [self.header[at] or str(at + 1) for at in sorted(set(places))]


def read_address_list(
    path: str | os.PathLike[str], options: Options, columns: Sequence[str] = ()
) -> AddressList:
    """Every address in the named `columns`, or else in any column. Pictures are left out."""
    sheets = {}
    is_text = os.fspath(path).lower().endswith(".txt")
    for title, grid in grids(path, options):
        rows = list(islice(grid, MAX_ROWS + 1))
        if len(rows) > MAX_ROWS:
            raise UsageError(f"{path} has over {MAX_ROWS:,} rows, the limit for a list.")
        if is_text and rows and _is_bare_list(rows):  # its commas are the addresses' own
            rows = [row for _, lines in grids(path, options, whole_lines=True) for row in lines]
        if any(address_in(cell) for _, cells in rows for cell in cells):
            sheets[title] = rows
    if not sheets:
        raise UsageError(
            f"{path} has no address. Write each in full, as in https://shop.example/p."
        )
    if len(sheets) > 1:
        titles = ", ".join(map(repr, sheets))
        raise UsageError(f"{path} has addresses on the sheets {titles}. Name one with `sheet`.")
    try:
        return _listed(sheets.popitem()[1], columns)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def address_in(cell: str) -> str | None:
    if wrapped := _WRAPPED.fullmatch(cell):
        cell = wrapped[wrapped.lastindex or 0]
    if not (found := _ADDRESS.fullmatch(cell.strip("\u200b"))):
        return None
    address = found[1] or f"https://{found[2]}"
    try:
        parts = urlsplit(address)
        is_whole = parts.hostname and parts.port != 0 and " " not in address
    except ValueError:
        return None
    return address if is_whole else None


def host_of(address: str) -> str:
    """With its port. A host and its `www.` twin are one."""
    authority = re.split("[/?#]", address.split("://", 1)[-1], maxsplit=1)[0]
    return authority.rpartition("@")[2].lower().removeprefix("www.")


def _is_bare_list(rows: list[_Row]) -> bool:
    return bool(address_in(rows[0][1][0])) or len(rows[0][1]) == 1


def _listed(rows: list[_Row], columns: Sequence[str]) -> AddressList:
    header, rows = _split_header(rows)
    width, is_table = max(len(cells) for _, cells in rows), sum(map(bool, header)) > 1
    listed = AddressList(header + [""] * (width - len(header)), [], {}, [])
    places = [_place(listed, name) for name in columns] or _places_of_pages(rows)
    for line, cells in rows:
        if is_table and any(cells[len(header) :]):
            raise UsageError(f"line {line} has more cells than the header. Put each in quotes.")
        whole = cells + [""] * (len(listed.header) - len(cells))
        for at in places:
            if address := address_in(whole[at]):
                listed.entries.append(entry := Entry(line, address, at, whole))
                listed.by_host.setdefault(host_of(address), []).append(entry)
            elif whole[at] and cells != header and not whole[at].startswith("#"):
                listed.others.append((line, whole[at]))
    return listed


def _split_header(rows: list[_Row]) -> tuple[list[str], list[_Row]]:
    """Above the addresses there may be a title too, which fills fewer cells."""
    first = next(at for at, (_, cells) in enumerate(rows) if any(map(address_in, cells)))
    at = max(reversed(range(first)), key=lambda at: sum(map(bool, rows[at][1])), default=-1)
    return rows[at][1] if at >= 0 else [], rows[at + 1 :]


def _places_of_pages(rows: list[_Row]) -> list[int]:
    places: set[int] = set()
    for _, cells in rows:
        for at, cell in enumerate(cells):
            if at not in places and address_in(cell) and not _PICTURE.fullmatch(cell):
                places.add(at)
    return sorted(places)


def _place(listed: AddressList, column: str) -> int:
    at = listed.place(column)
    if at is None and column.isdecimal() and 0 < int(column) <= len(listed.header):
        return int(column) - 1
    if at is None:
        names = ", ".join(map(repr, filter(None, listed.header))) or "no header"
        raise UsageError(f"it has no column {column!r}. It has {names}.")
    return at
