"""What a source covers, apart from how it is paged and read."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from stocktake.source import Source
from stocktake.source.routes import Route

_VARIES = re.compile(r"\$\{(?!env\.)")
_PAGING_TABLES = ("variables", "requests", "page", "paging", "pagination")
_SIZE_NAME = re.compile(
    r"_?(limit|size|rows|first|take|top|\$top|(page|max)[-_]?(size|results|limit)"
    r"|((hits|items|results|posts|products)[-_]?)?per[-_]?page|page\[(size|limit)\])",
    re.IGNORECASE,
)


def scope_of(source: Source) -> str:
    """The scope's version. Selectors, page sizes and slicing don't change it."""
    routes = sorted(
        json.dumps(_coverage_of(route), default=str) for route in source.routes.values()
    )
    text = json.dumps([" ".join(source.scope.split()), source.item.named_by, routes])
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def mechanism_of(route: Route) -> str:
    """Routes with one mechanism share their blind spots, and count as one list."""
    parts = urlsplit(route.address)
    host = parts.netloc.rpartition("@")[2].lower().removeprefix("www.")
    return route.mechanism or host + parts.path.rstrip("/") or "a list"


def fixed_filters(route: Route) -> dict[str, str]:
    """What every request of the route says. Give it a route whose secrets are not filled in."""
    filters: dict[str, list[str]] = {}
    for path, value in _entries(route):
        text = value if isinstance(value, str) else json.dumps(value, default=str)
        if not _VARIES.search(text) and _size(path, value) is None:
            filters.setdefault(".".join(path), []).append(text)
    patterns = {"match": route.match, "files": route.files}
    filters |= {key: [pattern] for key, pattern in patterns.items() if pattern}
    for name, axis in route.axes.items():
        if axis.always and axis.is_range:
            filters[name] = [f"{axis.min} to {axis.max}"]
        elif axis.values and (axis.always or f"${{{name}}}" in urlsplit(route.address).path):
            filters[name] = sorted(map(str, axis.values))
    return {name: ", ".join(values) for name, values in sorted(filters.items())}


def asked_size(route: Route) -> int | None:
    """The page size that the route asks for, which the server may not grant."""
    sizes = (_size(path, value) for path, value in _entries(route))
    return route.page_size or next(filter(None, sizes), None)


def _coverage_of(route: Route) -> list[Any]:
    parts = urlsplit(route.address)
    # One text may hold a filter beside a placeholder, as in "lang:go created:${created.min}..".
    optional = [name for name, axis in route.axes.items() if not axis.always]
    mixed = sorted(
        rest
        for _, value in _entries(route, with_parts=False)
        if isinstance(value, str) and _VARIES.search(value)
        if not any(f"${{{name}}}" in value or f"${{{name}." in value for name in optional)
        if (rest := re.sub(r"\$\{[^}]*\}|\W", "", value))
    )
    return [parts.netloc.rpartition("@")[2].lower(), parts.path, fixed_filters(route), mixed]


def _size(path: tuple[str, ...], value: Any) -> int | None:
    """A `size` of 42 deep in a query is a shoe's, so only the outer levels hold page sizes."""
    outer = len(path) == 1 or (len(path) == 2 and path[0] in _PAGING_TABLES)
    if outer and _SIZE_NAME.fullmatch(path[-1]) and re.fullmatch(r"[0-9]{1,9}", str(value)):
        return int(value)
    return None


def _entries(route: Route, with_parts: bool = True) -> Iterator[tuple[tuple[str, ...], Any]]:
    def leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
        if isinstance(value, dict) and value.keys() == {"join", "parts"}:
            if with_parts:
                yield from leaves(value["parts"], path)
        elif isinstance(value, dict):
            for key, inner in value.items():
                yield from leaves(inner, (*path, key))
        elif isinstance(value, list | tuple):
            for inner in value:
                yield from leaves(inner, path)
        else:
            yield path, value

    for key, value in parse_qsl(urlsplit(route.address).query, keep_blank_values=True):
        yield (key,), value
    yield from leaves(route.params, ())
    yield from leaves(route.json or route.form or {}, ())
