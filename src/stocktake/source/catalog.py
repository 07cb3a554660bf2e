"""A source: everything that one file says of one catalog."""

import difflib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import field

from stocktake.model.errors import UsageError
from stocktake.source.contract import Contract, Probe
from stocktake.source.fields import Field, Item
from stocktake.source.http import Http, Login
from stocktake.source.operations import Alerts, Archive
from stocktake.source.routes import Route
from stocktake.source.table import Mistake, Table

MAX_ROUTES = 30  # a route is one bit of an integer in the ledger
MAX_FIELDS = 1_000


class Source(Table, frozen=True, kw_only=True):
    name: str
    scope: str = ""
    item: Item
    fields: dict[str, Field]
    routes: dict[str, Route] = field(default_factory=dict)
    http: Http = field(default_factory=Http)
    login: Login | None = None
    probe: Probe | None = None
    contract: Contract = field(default_factory=Contract)
    alerts: Alerts = field(default_factory=Alerts)
    archive: Archive = field(default_factory=Archive)
    file: str = ""  # where it was read from; set by the loader, and not a key of the file
    parser: Any = None  # an OwnParser; the same

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w .-]{0,99}", self.name):
            raise Mistake(
                "name", "it names the ledger's file, so use letters, digits, spaces, - . and _."
            )
        if len(self.routes) > MAX_ROUTES:
            raise Mistake("routes", f"at most {MAX_ROUTES}. Use an axis for many similar ones.")
        if len(self.fields) > MAX_FIELDS:
            raise Mistake("fields", f"at most {MAX_FIELDS:,}.")
        for name in self.fields:
            if name.startswith("_") or not name.strip() or not name.isprintable():
                raise Mistake(f"fields.{name}", "a name must be visible, and not start with _.")
        for key, target in self._mentions():
            if target is not None and target not in self.fields:
                hint = suggest(target, self.fields)
                raise Mistake(key, f"there is no field `{target}` in [fields]. {hint}")

    def _mentions(self) -> Iterator[tuple[str, str | None]]:
        """Each key that names a field, with that name."""
        yield "item.segment", self.item.segment
        if self.item.key_fields != ("url",):
            yield from (("item.key", name) for name in self.item.key_fields)
        if self.probe:
            yield from ((f"probe.where.{name}", name) for name in self.probe.where)
        for at, watch in enumerate(self.alerts.watch):
            yield f"alerts.watch[{at}].field", watch.field
            yield f"alerts.watch[{at}].than", watch.than
        for route_name, route in self.routes.items():
            yield from ((f"routes.{route_name}.fields.{name}", name) for name in route.fields)

    @property
    def columns(self) -> list[str]:
        """An export's fields. With `key = "url"` and no such field, the address comes first."""
        implied = [] if self.item.key in self.fields else [self.item.key]
        return [*implied, *self.fields]

    @property
    def has_hints(self) -> bool:
        return any(route.hint for route in self.routes.values())


def check_field(source: Source, name: str | None) -> None:
    if name is not None and name not in source.columns:
        raise UsageError(f"{source.name} has no field `{name}`. {suggest(name, source.columns)}")


def suggest(wrong: str, valid: Iterable[str]) -> str:
    names = list(valid)
    nearest = difflib.get_close_matches(wrong.lower(), names, n=1)
    return f"Did you mean `{nearest[0]}`?" if nearest else f"Choose from: {', '.join(names)}."
