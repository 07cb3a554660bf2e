"""Turns a source file, or the same thing as a dict, into a checked `Source`."""

import os
import re
import tomllib
import typing
from collections.abc import Mapping
from functools import cache, reduce
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import msgspec

from stocktake.model.errors import SourceError
from stocktake.source.advice import file_advice, toml_advice
from stocktake.source.catalog import Source, suggest
from stocktake.source.lists import as_listing, with_list_fields
from stocktake.source.parser import PageParser, own_parser
from stocktake.source.presets import overlay, preset_tables
from stocktake.source.table import Mistake, Table

SourceLike: TypeAlias = Source | Mapping[str, Any] | str | os.PathLike[str]
MAX_BYTES = 5_000_000
_T = TypeVar("_T", bound=Table)
_fields_of = cache(msgspec.structs.fields)  # slow, and a folder may have hundreds of sources
_TOML_WORDS = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "decimal": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


def load_source(source: SourceLike, *, parser: PageParser | None = None) -> Source:
    """With `parser`, that code reads the fields that have no selector from each item's page."""
    if parser is not None:
        return msgspec.structs.replace(load_source(source), parser=own_parser(parser))
    if isinstance(source, Source):
        return source
    if not isinstance(source, Mapping | str | os.PathLike):
        raise SourceError("", "", f"A source is a path or a dict, not a {type(source).__name__}.")
    file = "" if isinstance(source, Mapping) else os.fspath(source)
    return load_document(dict(source) if isinstance(source, Mapping) else None, file)


def load_document(document: dict[str, Any] | None, file: str) -> Source:
    """The source that `file` is, or would be if it held `document`."""
    try:
        own = read_document(file) if document is None else document
        loaded = _build(Source, _expand(_with_supplements(_layered(own, file))), "")
    except Mistake as mistake:
        raise SourceError(file, mistake.key, mistake.problem) from None
    except RecursionError:
        raise SourceError(file, "", "its tables or lists are nested too deeply.") from None
    return msgspec.structs.replace(loaded, file=file)


def _layered(own: dict[str, Any], file: str) -> dict[str, Any]:
    """The file over those that it extends, and all of them over the preset."""
    layers, seen = [_located(own, file)], {os.path.realpath(file)}
    while (named := layers[0].pop("extends", None)) is not None:
        if not isinstance(named, str):
            raise Mistake("extends", 'name one file, as in "../common.toml".')
        file = os.path.join(os.path.dirname(file), named)
        if os.path.realpath(file) in seen:
            raise Mistake("extends", f"{named} leads back to a file that extends it.")
        seen.add(os.path.realpath(file))
        try:
            layers.insert(0, _located(read_document(file), file))
        except Mistake as mistake:
            raise Mistake("extends", f"{named} {mistake.problem}") from None
    if presets := [layer.pop("preset") for layer in layers if "preset" in layer]:
        layers.insert(0, preset_tables(reduce(overlay, presets)))
    merged: dict[str, Any] = reduce(overlay, layers)
    return merged


def _with_supplements(document: dict[str, Any]) -> dict[str, Any]:
    """A route that `supplements` another takes from it the keys that it leaves unsaid."""
    if not isinstance(routes := document.get("routes"), dict):
        return document
    tables = {name: route for name, route in routes.items() if isinstance(route, dict)}
    filled = dict(routes)
    for name, route in tables.items():
        if (other := route.get("supplements")) is not None:
            base = tables.get(str(other))
            if base is None or "supplements" in base:
                raise Mistake(
                    f"routes.{name}.supplements",
                    f"name a route that supplements no other, or remove this one: {name} = false.",
                )
            filled[name] = overlay(base, route)
    return document | {"routes": filled}


def _located(document: dict[str, Any], file: str) -> dict[str, Any]:
    """A list of addresses is looked for beside the file that names it."""
    routes = document.get("routes")
    beside = {
        name: {"file": os.path.join(os.path.dirname(file), route["file"])}
        for name, route in (routes.items() if isinstance(routes, dict) else ())
        if isinstance(route, dict) and isinstance(route.get("file"), str)
    }
    located: dict[str, Any] = overlay(document, {"routes": beside} if beside else {})
    return located


def read_document(file: str) -> dict[str, Any]:
    path = Path(file)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Mistake(
                "", f"over {MAX_BYTES:,} bytes, so it is not a source file.{file_advice(file)}"
            )
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Mistake("", f"can't be read ({error.strerror}).{file_advice(file)}") from None
    except UnicodeDecodeError:
        advice = file_advice(file) or " Save it as UTF-8."
        raise Mistake("", f"is not UTF-8, which TOML requires.{advice}") from None
    if not text.strip():
        raise Mistake("", "is empty. `stocktake init URL` drafts a source file.")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        advice = file_advice(file) or toml_advice(text, str(error))
        raise Mistake("", f"is not valid TOML: {error}.{advice}") from None


def _expand(document: dict[str, Any]) -> dict[str, Any]:
    """Spell out the short forms, and fill each route's own fields from the shared ones."""
    shared = _long_fields(document.get("fields"))
    if not isinstance(shared, dict):
        return document
    expanded = document | {"fields": shared}
    if isinstance(document.get("routes"), dict):
        expanded["fields"] = shared = with_list_fields(shared, document["routes"])
        expanded["routes"] = {
            name: as_listing(name, _with_inherited(route, shared), shared)
            for name, route in document["routes"].items()
        }
    return expanded


def _long_fields(fields: Any) -> Any:
    if not isinstance(fields, dict):
        return fields
    return {
        name: {"select": spec} if isinstance(spec, str | list | tuple) else spec
        for name, spec in fields.items()
    }


def _with_inherited(route: Any, shared: dict[str, Any]) -> Any:
    if not isinstance(route, dict) or not isinstance(route.get("fields"), dict):
        return route
    own = _long_fields(route["fields"])
    for name, spec in own.items():
        if isinstance(spec, dict) and isinstance(shared.get(name), dict):
            # These speak of the item's page, which the route's rows need not resemble.
            about_page = ("absent_when", "pattern", "from", "refresh")
            own[name] = {k: v for k, v in shared[name].items() if k not in about_page} | spec
    return route | {"fields": own}


def _build(kind: type[_T], table: Any, where: str) -> _T:
    """Convert key by key, so that a mistake can be named by its whole path."""
    if isinstance(table, kind):
        return table
    if not isinstance(table, dict):
        raise Mistake(where.rstrip("."), f"expected a table, got {table!r}.")
    specs = {spec.encode_name: spec for spec in _fields_of(kind)}
    if kind is Source:
        del specs["file"], specs["parser"]
    for key in table:
        if key not in specs:
            raise Mistake(
                f"{where}{key}",
                f"unknown key. {suggest(str(key), (k for k in specs if k[0] != '_'))}",
            )
    for key, spec in specs.items():
        if spec.required and key not in table:
            raise Mistake(f"{where}{key}", "is missing. Add it.")
    values = {specs[k].name: _convert(v, specs[k].type, f"{where}{k}") for k, v in table.items()}
    try:
        return kind(**values)
    except Mistake as mistake:
        raise Mistake(f"{where}{mistake.key}".rstrip("."), mistake.problem) from None


def _convert(value: Any, kind: Any, where: str) -> Any:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    inner = next((p for p in (kind, *parts) if isinstance(p, type) and issubclass(p, Table)), None)
    if inner and origin is dict and isinstance(value, dict):
        return {name: _build(inner, entry, f"{where}.{name}.") for name, entry in value.items()}
    if inner and origin is tuple and isinstance(value, list):
        return tuple(_build(inner, entry, f"{where}[{at}].") for at, entry in enumerate(value))
    if inner and isinstance(value, dict | inner):
        return _build(inner, value, f"{where}.")
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise Mistake(where, _explain(error, value, kind)) from None


def _explain(error: Exception, value: Any, kind: Any) -> str:
    for option in kind, *typing.get_args(kind):
        if typing.get_origin(option) is typing.Literal:
            return f"{value!r} is not allowed. {suggest(str(value), typing.get_args(option))}"

    def in_toml_words(match: re.Match[str]) -> str:
        names = [name for name in match[1].split(" | ") if name != "null"]
        return " or ".join(_TOML_WORDS.get(name, name) for name in names)

    said = re.sub(r"`([a-z |]+)`", in_toml_words, str(error).partition(" - at ")[0])
    return f"{said[0].lower()}{said[1:]}."
