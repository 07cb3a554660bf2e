"""Fills a route's placeholders to make a request."""

import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import Any, Literal, TypeAlias
from urllib.parse import parse_qsl, quote, unquote_plus, urlencode, urlsplit

from stocktake.model.http import Request
from stocktake.model.observation import encode_json
from stocktake.source.catalog import suggest
from stocktake.source.routes import Route
from stocktake.source.table import Mistake

Paging: TypeAlias = Literal["page", "offset", "cursor", "next", "single"]
_PLACEHOLDER = re.compile(r"\$\{(?!env\.)([^{}]*)\}")
_PAGING_NAMES = ("page", "offset", "offset_last", "cursor")
_LEFT_OUT: Any = object()
_FORM_HEADERS = (("content-type", "application/x-www-form-urlencoded"),)


class Template:
    def __init__(self, route: Route) -> None:
        self._route = route
        self._path, _, query = route.address.partition("#")[0].partition("?")
        self._query = [pair for pair in query.split("&") if pair]
        entries = [("url", text) for text in (self._path, *self._query)]
        entries += [*_texts(route.params, "params"), *_texts(route.json, "json")]
        entries += _texts(route.form, "form")
        self._listings = [axis.listing for axis in route.axes.values() if axis.listing]
        entries += [("axes", listing) for listing in self._listings]
        # The placeholders of each entry, which is sent only when all of them are set.
        self.entries = [set(_PLACEHOLDER.findall(text)) for _, text in entries]
        self.in_path = self.entries[0]
        self._names = set().union(*self.entries)
        self._check_names([key for key, _ in entries])
        self.paging = self._choose_paging()

    def request(self, values: Mapping[str, Any], address: str | None = None) -> Request:
        """`address` is a category's, and takes the place of the route's own."""
        if address:
            path, _, query = address.partition("?")
            pairs = [pair for pair in query.split("&") if pair]
            given = {_name_of(pair) for pair in pairs}
            ours = self._pairs(values)
            varying = {_name_of(pair) for pair in set(ours) - set(self._pairs({}))}
            pairs = [pair for pair in pairs if _name_of(pair) not in varying]
            pairs += [pair for pair in ours if _name_of(pair) not in given - varying]
        else:
            known = {"cursor": "", **values}
            paths = (_substitute(p, known, _in_address) for p in (*self._listings, self._path))
            path = next(path for path in paths if path is not _LEFT_OUT)
            pairs = self._pairs(values)
        return self._sent_to(f"{path}?{'&'.join(pairs)}" if pairs else path, values)

    def onward(self, link: str, values: Mapping[str, Any], first: Mapping[str, Any]) -> Request:
        """A next link, with those of the route's parameters that it lacks, paging aside."""
        given = {name for name, _ in parse_qsl(urlsplit(link).query, keep_blank_values=True)}
        missing = [pair for pair in self._pairs(values) if _name_of(pair) not in given]
        url = link + ("&" if "?" in link else "?") + "&".join(missing) if missing else link
        return self._sent_to(url, {**first, **values})

    def _pairs(self, values: Mapping[str, Any]) -> list[str]:
        params = self._route.params
        written = (pair for pair in self._query if _name_of(pair) not in params)
        filled = (_substitute(pair, values, _in_address) for pair in written)
        return [*(pair for pair in filled if pair is not _LEFT_OUT), *_encoded(params, values)]

    def _sent_to(self, url: str, values: Mapping[str, Any]) -> Request:
        if (form := self._route.form) is not None:
            return Request(url, "&".join(_encoded(form, values)).encode(), _FORM_HEADERS)
        if self._route.json is None:
            return Request(url)
        body = _fill(self._route.json, values)
        return Request(url, encode_json({} if body is _LEFT_OUT else body))

    def _check_names(self, keys: list[str]) -> None:
        valid = list(_PAGING_NAMES)
        for name, axis in self._route.axes.items():
            if name in _PAGING_NAMES:
                raise Mistake(f"axes.{name}", "that name is taken by paging. Choose another.")
            valid += [f"{name}.min", f"{name}.max"] if axis.is_range else [name]
        for key, names in zip(keys, self.entries, strict=True):
            for name in sorted(names - set(valid)):
                raise Mistake(key, f"${{{name}}} is not a placeholder here. {suggest(name, valid)}")
        for name in valid[len(_PAGING_NAMES) :]:
            if name not in self._names:
                axis_name = name if name in self._route.axes else name.rpartition(".")[0]
                fix = f"Put ${{{name}}} in `params`, `json`, `form` or `url`."
                raise Mistake(f"axes.{axis_name}", f"no request uses it. {fix}")
        if any(_PLACEHOLDER.search(urlsplit(p).netloc) for p in (self._path, *self._listings)):
            raise Mistake("url", "a placeholder belongs in the path or the query, not in the host.")

    def _choose_paging(self) -> Paging:
        route, names = self._route, self._names
        if "offset_last" in names and not route.page_size:
            raise Mistake("page_size", "is missing, and ${offset_last} is worked out from it.")
        if "cursor" in names and not route.cursor:
            raise Mistake("cursor", "is missing. Add the selector that reads the next ${cursor}.")
        if route.cursor and "cursor" not in names:
            raise Mistake("cursor", "no request uses it. Put ${cursor} in `params` or `json`.")
        if route.follow and self.in_path:
            fix = "Move the placeholders of `url` to `params`, or page by `next`."
            raise Mistake("follow", f"a category's address replaces the route's path. {fix}")
        if route.next or route.cursor:
            return "next" if route.next else "cursor"
        if "page" in names:
            return "page"
        return "offset" if names & {"offset", "offset_last"} else "single"


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Decimal):
        return format(value, "f")
    return encode_json(value).decode().strip('"')


def _encoded(table: Mapping[str, Any], values: Mapping[str, Any]) -> Iterator[str]:
    for name, template in table.items():
        if (value := _fill(template, values)) is not _LEFT_OUT:
            for one in value if isinstance(template, list | tuple) else [value]:
                yield urlencode({name: as_text(one)}, quote_via=quote)


def _name_of(pair: str) -> str:
    return unquote_plus(pair.partition("=")[0])


def _is_join(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"join", "parts"}


def _texts(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if _is_join(value) and not (
        isinstance(value["join"], str) and isinstance(value["parts"], list | tuple)
    ):
        raise Mistake(key, 'write it as { join = " AND ", parts = ["...", "..."] }.')
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _texts(inner, f"{key}.{name}")
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _texts(inner, key)


def _fill(template: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(template, str):
        if whole := _PLACEHOLDER.fullmatch(template):
            return values.get(whole[1], _LEFT_OUT)
        return _substitute(template, values, _in_text)
    if _is_join(template):
        parts = _fill(template["parts"], values)
        return parts if parts is _LEFT_OUT else template["join"].join(map(as_text, parts))
    return _fill_members(template, values) if template else template


def _fill_members(template: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(template, dict):
        filled = ((name, _fill(inner, values)) for name, inner in template.items())
        return {name: inner for name, inner in filled if inner is not _LEFT_OUT} or _LEFT_OUT
    if isinstance(template, list | tuple):
        each = (_fill(inner, values) for inner in template)
        return [inner for inner in each if inner is not _LEFT_OUT] or _LEFT_OUT
    return template


def _substitute(
    text: str, values: Mapping[str, Any], escape: Callable[[str, re.Match[str]], str]
) -> Any:
    if any(name not in values for name in _PLACEHOLDER.findall(text)):
        return _LEFT_OUT
    return _PLACEHOLDER.sub(lambda match: escape(as_text(values[match[1]]), match), text)


def _in_address(value: str, _: re.Match[str]) -> str:
    return quote(value, safe="")


def _in_text(value: str, match: re.Match[str]) -> str:
    """A site's value can't close the quotes that the source file put around it."""
    around = match.string[match.start() - 1 : match.start()] + match.string[match.end() :][:1]
    if around == '""':
        return encode_json(value).decode()[1:-1]
    return value.replace("'", "''") if around == "''" else value
