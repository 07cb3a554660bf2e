"""Makes a route's list of addresses into the one page of a listing."""

import os
import threading
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from stocktake.extract.patterns import Pattern
from stocktake.extract.refusals import Unreadable
from stocktake.intake.address_lists import AddressList, Entry, host_of, read_address_list
from stocktake.intake.batch import Record
from stocktake.intake.files import Options, opened
from stocktake.intake.marks import Marks
from stocktake.model.errors import SourceError, UsageError
from stocktake.model.observation import Unknown, encode_json
from stocktake.source import Source
from stocktake.source.fields import NUMERIC
from stocktake.source.routes import Route

_reading = threading.Lock()


def with_lists(source: Source) -> Source:
    """Reads the lists into the source, so that a worker needs no file."""
    routes = dict(source.routes)
    for name, route in source.routes.items():
        if route.file is None or route.rows:
            continue
        try:
            listed = _read(route.file, route)
            entries = _own_entries(listed, route)
            origins = tuple(sorted({_origin(entry.address) for entry in entries}))
            body = {"rows": _rows(listed, entries, route), "others": listed.others}
        except UsageError as error:
            raise SourceError(source.file, f"routes.{name}.file", str(error)) from None
        if len(origins) > 1 and has_credentials(source):
            origins = ()
            if not source.http.hosts:
                problem = "the list has several hosts, and this source sends credentials. Name"
                raise SourceError(source.file, "http.hosts", f"{problem} those that may have them.")
        routes[name] = replace(route, origins=origins, rows=encode_json(body))
    return replace(source, routes=routes)


def _read(file: str, route: Route) -> AddressList:
    """Hundreds of sources may share one list, which is parsed once while it stays the same."""
    options = Options(encoding=route.encoding or "utf-8", sheet=route.sheet)
    with _reading, opened(file) as given:
        return _parsed(os.path.realpath(file), given.content_hash, options, route.address_columns)


@lru_cache(1)
def _parsed(file: str, _: str, options: Options, columns: tuple[str, ...]) -> AddressList:
    return read_address_list(file, options, columns)


def _own_entries(listed: AddressList, route: Route) -> list[Entry]:
    entries = listed.by_host.get(host_of(route.host), []) if route.host else listed.entries
    if route.match is not None:
        pattern = Pattern(route.match)
        entries = [entry for entry in entries if _is_found(pattern, entry.address)]
    if not entries:
        raise UsageError(f"{route.file} has no address for this route. Check `host` and `match`.")
    columns = listed.named(entry.column for entry in entries)
    if len(columns) > 1 and not route.column:
        raise UsageError(
            f"{route.file} has addresses in the columns {', '.join(map(repr, columns))}. "
            "Name those to fetch with `column`."
        )
    return entries


def _is_found(pattern: Pattern, address: str) -> bool:
    with suppress(Unreadable):
        return bool(pattern.find(address))
    return False


def _rows(listed: AddressList, entries: list[Entry], route: Route) -> list[Record]:
    places = {}
    for name, spec in route.fields.items():
        column = route.columns.get(name, name)
        if (at := listed.place(column)) is not None:
            places[name] = at
        elif spec.required:
            names = ", ".join(map(repr, filter(None, listed.header))) or "no header"
            raise UsageError(f"{route.file} has no column {column!r}. It has {names}.")
    rows: list[Record] = [{n: entry.cells[at] for n, at in places.items()} for entry in entries]
    numeric = {n: s.type for n, s in route.fields.items() if s.type in NUMERIC and not s.locale}
    Marks(numeric, commas_likely=False).settle(rows)
    return [
        {n: cell for n, cell in row.items() if cell != "" and not isinstance(cell, Unknown)}
        | {"_address": entry.address}
        for row, entry in zip(rows, entries, strict=True)
    ]


def _origin(address: str) -> str:
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"


def has_credentials(source: Source) -> bool:
    headers = msgspec.json.encode(source.http.headers).lower()
    return bool(source.login) or any(m in headers for m in (b"${env.", b"authorization", b"cookie"))
