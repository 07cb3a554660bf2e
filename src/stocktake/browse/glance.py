"""A source in one line: its state, the reason, and its three figures."""

from collections.abc import Callable, Mapping
from typing import Literal, get_args

from msgspec import Struct, field

from stocktake.api.status import status
from stocktake.browse.items import unknown_now
from stocktake.browse.runs import Job, latest_jobs, recent_fields
from stocktake.ledger import Ledger
from stocktake.ledger.opening import Location, reading
from stocktake.ledger.runs import TREND_JOBS
from stocktake.model.report import FieldCounts, Report, RunKind
from stocktake.model.status import Health, SourceStatus
from stocktake.model.text import some
from stocktake.source import Source

_STATES = {
    "unreadable": "Unreadable",
    "overdue": "Overdue",
    "failing": "Job failed",
    "never_run": "Not run yet",
    "healthy": "Healthy",
}


class Weakest(Struct):
    """The required field with the lowest coverage."""

    field: str
    share: float
    unknown: int


class Glance(Struct):
    status: SourceStatus
    source: Source | None = None  # None if its file or its ledger can't be read
    jobs: list[Job] = field(default_factory=list)
    report: Report | None = None  # the latest that spoke of every item
    recent: list[Weakest | None] = field(default_factory=list)  # by run, oldest first
    since: tuple[int, RunKind] | None = None  # a later retry, verdict or replay
    mended: Weakest | None = None  # as that left the catalog, if it could be counted

    @property
    def tone(self) -> Literal["bad", "idle", "good"]:
        health = self.status.health
        return "good" if health == "healthy" else "idle" if health == "never_run" else "bad"

    @property
    def state(self) -> str:
        return _STATES.get(self.status.health) or some(len(self.status.alerts), "alert")

    @property
    def weakest(self) -> Weakest | None:
        return self.mended or (self.recent[-1] if self.recent else None)

    @property
    def rank(self) -> tuple[int, int, float, str]:
        """Among the healthy, the one nearest to an alert comes first."""
        told, coverage = self.status, self.weakest.share if self.weakest else 1
        return get_args(Health).index(told.health), -len(told.alerts), coverage, told.source


def glance_at(source: Source, db: Location, clock: Callable[[], float]) -> Glance:
    (told,) = status([source], db=db, clock=clock)
    if told.health == "unreadable":
        return Glance(told)
    if not (told.jobs or told.run):
        return Glance(told, source)
    with reading(source, db) as (_, ledger):
        return _filled(Glance(told, source), ledger)


def _filled(glance: Glance, ledger: Ledger) -> Glance:
    source, run, latest = ledger.source, glance.status.run, ledger.runs.latest()
    glance.jobs = latest_jobs(ledger)
    if run is None:
        return glance
    glance.report = report = ledger.runs.report(run)
    glance.recent = [_weakest(source, fields) for fields in recent_fields(ledger, TREND_JOBS)]
    if latest > run and any(counts.unknown for counts in report.fields.values()):
        glance.since = latest, ledger.runs.head(latest).kind
        if (left := unknown_now(ledger)) is not None:
            glance.mended = _weakest(source, report.fields, left)
    return glance


def _weakest(
    source: Source, fields: Mapping[str, FieldCounts], left: Mapping[str, int] | None = None
) -> Weakest | None:
    """Of the required fields, since only they have a floor. `left` is what is unknown by now."""
    due = []
    for name, counts in fields.items():
        if counts.coverage is not None and is_required(source, name):
            unknown = counts.unknown if left is None else left[name]
            total = max(
                counts.changed + counts.unchanged + counts.skipped + counts.unknown, unknown
            )
            due.append(
                Weakest(name, counts.coverage if left is None else 1 - unknown / total, unknown)
            )
    return min(due, key=lambda one: (one.share, one.field == source.item.key), default=None)


def is_required(source: Source, name: str) -> bool:
    return name not in source.fields or source.fields[name].required
