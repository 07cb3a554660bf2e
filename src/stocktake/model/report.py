"""What a run says of itself."""

from operator import attrgetter
from typing import Literal, TypeAlias

from msgspec import Struct, field

from stocktake.model.alerts import Alert
from stocktake.model.coverage import Coverage
from stocktake.model.freshness import Freshness
from stocktake.model.notebook import html_table
from stocktake.model.routes import RouteOutcome

RunKind: TypeAlias = Literal["collect", "ingest", "retry", "review", "revert", "replay"]
FULL_RUNS = ("collect", "ingest")  # the kinds that speak of every item


class ItemCounts(Struct):
    seen: int = 0
    new: int = 0
    unseen: int = 0
    gone: int = 0  # in this run
    returned: int = 0
    changed: int = 0  # in any field; the new ones apart
    unknown: int = 0  # in any field that was due; with the `unread` addresses
    held: int = 0
    unread: int = 0  # listed addresses that have never given an item
    dead_links: int = 0
    not_items: int = 0
    skipped: int = 0  # listed, and not seen: their hints spared their pages


class FieldCounts(Struct):
    changed: int = 0
    unchanged: int = 0
    unknown: int = 0  # the held ones included
    held: int = 0
    coverage: float | None = None  # None when the field was due for no item
    reasons: dict[str, int] = field(default_factory=dict)
    skipped: int = 0  # on a hint. They count towards `coverage`, and `freshness` answers for them

    @property
    def known(self) -> int:
        """The items for which it was due or skipped, and is not unknown."""
        return self.changed + self.unchanged + self.skipped


class Trend(Struct):
    """Recent runs together. A job can succeed every day while its fields go unobserved."""

    jobs: int = 0
    job_success: float | None = None
    field_coverage: dict[str, float] = field(default_factory=dict)


class Report(Struct, kw_only=True):
    run: int
    source: str
    kind: RunKind = "collect"
    started_at: str
    finished_at: str
    resumed: bool = False
    requests: int = 0
    scope_version: str = ""
    items: ItemCounts = field(default_factory=ItemCounts)
    fields: dict[str, FieldCounts] = field(default_factory=dict)
    routes: dict[str, RouteOutcome] = field(default_factory=dict)
    coverage: Coverage | None = None  # None for a run that lists nothing, such as a retry
    freshness: Freshness | None = None  # None unless the run collected by a route with a hint
    trend: Trend = field(default_factory=Trend)
    alerts: list[Alert] = field(default_factory=list)
    notices: list[Alert] = field(default_factory=list)

    @property
    def healthy(self) -> bool:
        return not self.alerts

    def _repr_html_(self) -> str:
        columns = "changed", "unchanged", "unknown", "held", "coverage", "reasons"
        rows = ((name, *attrgetter(*columns)(counts)) for name, counts in self.fields.items())
        items = self.items
        notes = [
            f"{self.source}, run {self.run}: {items.seen:,} items seen, {items.new:,} new, "
            f"{items.unseen:,} unseen, {items.gone:,} gone."
        ]
        if self.coverage:
            share = self.coverage.completeness
            low = f", at least {int(share.low * 1000) / 10:g}%" if share else ""
            notes.append(f"Completeness: {self.coverage.grade}{low}.")
        notes += [self.freshness.statement] if self.freshness else []
        notes += [f"Alert: {alert.message} {alert.next_step}" for alert in self.alerts]
        notes += [f"Notice: {notice.message}" for notice in self.notices]
        return html_table(("field", *columns), rows, *notes)


class Progress(Struct, frozen=True):
    stage: Literal["collecting", "rechecking", "deciding"]
    requests: int
    listed: int
    pages_read: int
    pages_failed: int
    pages_left: int = 0  # known once the routes have been walked
    seconds_left: float = 0.0  # for those, at the pace that `rate` and robots.txt allow
