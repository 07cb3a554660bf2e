"""A source file in the making."""

from dataclasses import dataclass, field
from typing import Any

from stocktake.model.freshness import Cost
from stocktake.model.observation import Unknown, Value
from stocktake.source import load_source


@dataclass
class Outline:
    url: str
    scope: str = ""
    failure: Unknown | None = None  # why the address did not give the page asked for
    http: dict[str, Any] = field(default_factory=dict)
    preset: dict[str, str] = field(default_factory=dict)
    item: dict[str, Any] = field(default_factory=lambda: {"key": "url"})
    fields: dict[str, dict[str, Any]] = field(default_factory=dict)
    routes: dict[str, dict[str, Any]] = field(default_factory=dict)
    without: list[str] = field(default_factory=list)  # routes of the preset that the site lacks
    comments: dict[str, str] = field(default_factory=dict)  # by dotted key
    notes: list[str] = field(default_factory=list)  # what was not found, and what was assumed
    values: dict[str, Value] = field(default_factory=dict)
    next_url: str | None = None
    platform: str | None = None
    requests: int = 0
    cost: Cost | None = None

    def tables(self, name: str) -> dict[str, Any]:
        head = {"name": name, "scope": self.scope, "preset": self.preset, "http": self.http}
        routes = self.routes | dict.fromkeys(self.without, False)
        whole = head | {"item": self.item, "fields": self.fields, "routes": routes}
        return {key: table for key, table in whole.items() if table}

    @property
    def route_names(self) -> list[str]:
        return list(load_source(self.tables("trial")).routes if self.preset else self.routes)

    def drop_foreign_variables(self) -> None:
        """A site that got `${env.NAME}` into a route would be sent that variable by every run."""
        if "${" in repr(self.preset):
            self.preset, self.fields, self.routes = {}, {}, {}
        for name in [name for name, route in self.routes.items() if "${env" in repr(route)]:
            del self.routes[name]
            self.notes.append(
                f"The site's {name} asks for an environment variable. It is left out."
            )
