"""What a trial of a source file shows."""

from typing import Any

from msgspec import Struct, field

from stocktake.model.freshness import Cost
from stocktake.model.observation import Unknown
from stocktake.model.routes import RouteOutcome


class PreviewItem(Struct):
    key: str
    address: str | None = None
    values: dict[str, Any] = field(default_factory=dict)
    unknown: dict[str, Unknown] = field(default_factory=dict)
    failure: Unknown | None = None  # of its whole page


class PreviewRoute(Struct):
    outcome: RouteOutcome
    stopped_early: bool  # by the preview, so the outcome is of its first requests only
    failure: Unknown | None = None  # why it listed nothing


class Preview(Struct, kw_only=True):
    source: str
    fields: list[str]
    required: list[str]
    requests: int
    items: list[PreviewItem]
    routes: dict[str, PreviewRoute]
    notices: list[str]
    cost: Cost | None = None

    @property
    def unread(self) -> list[str]:
        """The required fields that no item showed."""
        return [name for name in self.required if all(name not in i.values for i in self.items)]

    @property
    def healthy(self) -> bool:
        return not self.unread and all(route.outcome.found for route in self.routes.values())
