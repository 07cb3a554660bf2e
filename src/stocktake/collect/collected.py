"""What a collector says of a run, beside the observations that it staged."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct, field

from stocktake.model.alerts import Alert
from stocktake.model.coverage import ProbeCounts
from stocktake.model.memory import Parser
from stocktake.model.report import RunKind
from stocktake.model.routes import RouteOutcome


class Collected(Struct, kw_only=True):
    kind: RunKind
    attempt: int
    # By field. One without a definition can't be replayed, and is judged by how much it changes.
    parsers: dict[str, Parser]
    routes: dict[str, RouteOutcome] = field(default_factory=dict)  # in the order of their bits
    scope_version: str = ""
    requests: int = 0
    rechecked: bool = False  # unlisted items were looked up at their own addresses
    capped_families: set[bytes] = field(default_factory=set)  # see `decide.life.family`
    capped: int = 0  # pages and rows whose list of variants may be cut short; set by the commit
    plans: dict[str, dict[str, Any]] | None = None
    # Confirms unchanged items without staging them. It gets the run's number, within the commit.
    set_aside: Callable[[int], None] | None = None
    probe: ProbeCounts | None = None
    alerts: list[Alert] = field(default_factory=list)
    notices: list[Alert] = field(default_factory=list)

    @property
    def full(self) -> bool:
        return self.kind != "retry"
