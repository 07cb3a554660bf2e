"""What a way in says of its run, beside the batches that it staged."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, field

from stocktake.intake.listing import Listed
from stocktake.model.alerts import Alert
from stocktake.model.coverage import ProbeCounts
from stocktake.model.freshness import Freshness
from stocktake.model.memory import Parser
from stocktake.model.report import FULL_RUNS, RunKind
from stocktake.model.routes import RouteOutcome


class Collected(Struct, kw_only=True):
    kind: RunKind
    # By field. One without a definition can't be run again, and is judged by how much it changes.
    parsers: dict[str, Parser]
    routes: dict[str, RouteOutcome] = field(default_factory=dict)  # in the order of their bits
    claimed: Sequence[Listed] = ()  # in their place: what a caller says of its own routes
    scope_version: str = ""
    requests: int = 0
    rechecked: bool = False  # unlisted items were looked up at their own addresses
    capped_families: set[bytes] = field(default_factory=set)  # see `decide.life.family`
    plans: dict[str, dict[str, Any]] | None = None
    probe: ProbeCounts | None = None
    freshness: Freshness | None = None
    alerts: list[Alert] = field(default_factory=list)
    notices: list[Alert] = field(default_factory=list)

    @property
    def full(self) -> bool:
        return self.kind in FULL_RUNS
