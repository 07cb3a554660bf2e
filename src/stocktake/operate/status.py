"""How a source stands: its jobs, its coverage, its alerts, and whether a run is overdue."""

from stocktake.ledger import Ledger
from stocktake.ledger.ledger import NoLedger
from stocktake.ledger.opening import Location, reading
from stocktake.model.status import SourceStatus
from stocktake.model.times import duration, iso
from stocktake.source import Source

_GRACE = 1.1  # runs differ in length


def status_of(source: Source, db: Location, now: float) -> SourceStatus:
    found = SourceStatus(source=source.name, file=source.file, health="never_run")
    try:
        with reading(source, db) as (_, ledger):
            _fill(found, ledger, now)
    except NoLedger:
        pass
    found.overdue |= found.run is None and source.alerts.every is not None
    if found.overdue:
        found.health = "overdue"
    elif found.problem:
        found.health = "failing"
    elif found.run is not None:
        found.health = "alerts" if found.alerts else "healthy"
    return found


def _fill(found: SourceStatus, ledger: Ledger, now: float) -> None:
    source, trend = ledger.source, ledger.runs.trend()
    found.jobs, found.job_success = trend.jobs, trend.job_success
    found.field_coverage = {n: s for n, s in trend.field_coverage.items() if n in source.columns}
    found.problem, found.alerts = ledger.runs.latest_error(), ledger.memory().alerts
    found.notices = ledger.memory().notices
    head = ledger.runs.latest_full()
    if head is None:
        return
    report, max_age = ledger.runs.report(head.run), duration(source.contract.max_age)
    every = source.alerts.every
    due_at = head.finished_at + (duration(every) * _GRACE if every else max_age)
    found.run, found.finished_at = head.run, report.finished_at
    found.due_at, found.overdue = iso(due_at), now > due_at
    found.items = report.items.seen + report.items.skipped
    fields = report.fields.items()
    found.latest_field_coverage = {n: c.coverage for n, c in fields if c.coverage is not None}
    if report.coverage:
        found.grade, found.completeness = report.coverage.grade, report.coverage.completeness
        found.expires_at = iso(head.finished_at + max_age) if found.completeness else None
