"""How a source is doing, across its runs, and what looking after its ledger gave."""

from typing import Literal, TypeAlias

from msgspec import Struct, field

from stocktake.model.alerts import Alert
from stocktake.model.coverage import Grade, Interval

# From worst to best.
Health: TypeAlias = Literal["unreadable", "overdue", "failing", "alerts", "never_run", "healthy"]


class SourceStatus(Struct, kw_only=True):
    source: str
    file: str
    health: Health
    problem: str | None = None  # why it is unreadable, or why the latest job failed
    run: int | None = None  # the latest that spoke of every item
    finished_at: str | None = None
    due_at: str | None = None  # after which it is overdue
    overdue: bool = False
    items: int = 0
    jobs: int = 0
    job_success: float | None = None  # of the latest jobs, the share that committed a run
    field_coverage: dict[str, float] = field(default_factory=dict)  # across the latest runs
    latest_field_coverage: dict[str, float] = field(default_factory=dict)
    grade: Grade = "unmeasured"
    completeness: Interval | None = None
    expires_at: str | None = None  # of that figure
    alerts: list[Alert] = field(default_factory=list)
    notices: list[Alert] = field(default_factory=list)  # told or accepted, and still so


class Reverted(Struct, kw_only=True):
    reverted: int
    run: int | None = None  # the run that records it; None if there was nothing to take back
    values: int = 0
    statuses: int = 0  # items that the run added, retired or brought back
    verdicts: int = 0  # on held changes
    superseded: int = 0  # changes that a later run changed again, which stay
    recovered: int = 0  # values that a replay had entered in history


class Pruned(Struct, kw_only=True):
    pages_dropped: int
    pages_kept: int


class Backup(Struct, kw_only=True):
    path: str
    run: int  # the latest that it holds
    bytes: int


class Checked(Struct, kw_only=True):
    runs: int
    items: int
    pages: int
    problems: list[str]
