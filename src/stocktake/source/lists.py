"""Spells a route with a `file` as the listing that it is read as: a row for each address."""

from typing import Any

from stocktake.source.routes import refuse_listing_keys
from stocktake.source.table import Mistake


def with_list_fields(fields: dict[str, Any], routes: dict[str, Any]) -> dict[str, Any]:
    """Beside a list, a field with no selector is one of its columns."""
    if not any(map(_is_list, routes.values())):
        return fields
    return {
        name: {"from": "row"} | spec if _is_bare(spec) and name != "url" else spec
        for name, spec in fields.items()
    }


def as_listing(name: str, route: Any, fields: dict[str, Any]) -> Any:
    for key in route if isinstance(route, dict) else ():
        if str(key).startswith("_"):
            raise Mistake(f"routes.{name}.{key}", "unknown key.")
    if not _is_list(route) or not isinstance(own := route.get("fields", {}), dict):
        return route
    refuse_listing_keys(route, "a list of addresses", f"routes.{name}.")
    in_rows = {n: s for n, s in fields.items() if isinstance(s, dict) and s.get("from") == "row"}
    specs, columns = {}, {}
    for field, spec in (in_rows | own).items():
        specs[field] = spec
        if isinstance(spec, dict) and isinstance(column := spec.get("select"), str):
            columns[field], specs[field] = column.removeprefix("json:"), spec | {"select": ()}
    listing = {"items": "json:rows", "link": "json:_address"}
    return route | listing | {"fields": specs, "_columns": columns}


def _is_list(route: Any) -> bool:
    return isinstance(route, dict) and "file" in route


def _is_bare(spec: Any) -> bool:
    return isinstance(spec, dict) and not spec.get("select")
