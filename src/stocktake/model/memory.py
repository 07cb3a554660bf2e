"""What a source remembers from run to run, beside its items.

This is stored as JSON, so every field has a default and none may change its meaning.
"""

import re
from typing import Any

from msgspec import Struct, field

from stocktake.model.alerts import Alert
from stocktake.model.coverage import Watch


class Parser(Struct, frozen=True):
    """How a field was read, in enough detail to read a page that way again."""

    version: str
    normaliser: int = 0
    definition: dict[str, Any] = field(default_factory=dict)
    by_route: dict[str, dict[str, Any]] = field(default_factory=dict)
    variants: str | None = None
    code: str = ""  # the version of the user's own parser, if that reads the field

    def is_defined_as(self, other: "Parser") -> bool:
        """Whether at most an upgrade differs: a version ends in its normaliser's, as in ".2"."""
        return len({re.sub(r"\.\d+\Z", "", one.version) for one in (self, other)}) == 1


class ChangeRate(Struct):
    """How much a field usually changes."""

    shares: list[float] = field(default_factory=list)  # written, in recent runs
    # Only in a ledger of format 1. By segment: the last two runs whose drift was written.
    drifts: dict[str, list[int]] = field(default_factory=dict)

    def is_lifted(self, run: int) -> bool:
        """Drift that was usual goes on passing, until the gates have learnt it in their own way."""
        return any(len(runs) > 1 and run - runs[-2] <= 8 for runs in self.drifts.values())


class Told(Struct):
    """A surprise that has been told."""

    level: float = 0.0  # the worst
    levels: list[float] = field(default_factory=list)  # in the runs since


class Rules(Struct, frozen=True):
    """What the gates take as accepted."""

    parsers: dict[str, Parser]
    places: dict[str, list[str]]
    scope_version: str


class Settled(Struct):
    """What a verdict did to the memory, so that it can be taken back."""

    alerts: list[Alert] = field(default_factory=list)  # that it closed or accepted
    lessons: list[tuple[str, str, Any]] = field(default_factory=list)  # field, gate, lesson
    parsers: list[str] = field(default_factory=list)  # the fields, accepted or rejected


class Memory(Struct):
    parsers: dict[str, Parser] = field(default_factory=dict)
    held_parsers: dict[str, Parser] = field(default_factory=dict)
    rejected_parsers: dict[str, str] = field(default_factory=dict)  # field -> version
    places: dict[str, list[str]] = field(default_factory=dict)
    change_rates: dict[str, ChangeRate] = field(default_factory=dict, name="habits")
    gates: dict[str, dict[str, Any]] = field(default_factory=dict)  # by field and gate
    lessons: dict[str, dict[str, list[Any]]] = field(default_factory=dict)  # from reviews, likewise
    plans: dict[str, dict[str, Any]] = field(default_factory=dict)
    unreadable_rows: dict[str, int] = field(default_factory=dict)  # the fewest yet, by route
    scope_version: str = ""
    held_scope_version: str = ""
    alerts: list[Alert] = field(default_factory=list)  # standing
    notices: list[Alert] = field(default_factory=list)  # standing too, but told or accepted
    told: dict[str, Told] = field(default_factory=dict)  # by an alert's id
    accepted_alerts: dict[str, float] = field(default_factory=dict)  # id -> the level accepted
    watch: Watch = field(default_factory=Watch)

    @property
    def rules(self) -> Rules:
        return Rules(self.parsers, self.places, self.scope_version)
