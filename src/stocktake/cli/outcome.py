"""Tells what came of a run, as a summary, as JSON or in a log."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from stocktake.cli import show_error
from stocktake.cli.logs import JsonLog
from stocktake.cli.options import ALERTS, print_json
from stocktake.model.errors import StocktakeError
from stocktake.model.report import Report
from stocktake.source.folders import Failure

if TYPE_CHECKING:
    from stocktake.operate.many import Reports


def finish(report: Report, source: str, as_json: bool) -> None:
    """Show a run's report, and exit with 3 if it has alerts."""
    tell(report, source, as_json, None)
    sys.exit(status_of(report))


def status_of(outcome: Report | Reports) -> int:
    if isinstance(outcome, Report):
        return ALERTS if outcome.alerts else 0
    failed = (failure.error.exit_status for failure in outcome.failures)
    return worst([*failed, *map(status_of, outcome.reports)])


def tell(
    outcome: Report | Reports | StocktakeError, source: str, as_json: bool, log: JsonLog | None
) -> None:
    if isinstance(outcome, StocktakeError):
        (log.error if log else show_error)(outcome)
        return
    if not isinstance(outcome, Report):
        _tell_several(outcome, as_json, log)
        return
    if log:
        log.report(outcome)
    if as_json:
        print_json(outcome)
    elif not log:
        from stocktake.cli.show_report import show_report
        from stocktake.cli.text import console

        show_report(console(), outcome, source)
        sys.stdout.flush()


def _tell_several(done: Reports, as_json: bool, log: JsonLog | None) -> None:
    for failure in done.failures if log else ():
        JsonLog(failure.file).error(failure.error)
    for report in done.reports if log else ():
        JsonLog(done.files[report.source]).report(report)
    if as_json:
        print_json({"reports": done.reports, "failures": list(map(failure_json, done.failures))})
    elif not log:
        from stocktake.cli.show_reports import show_reports
        from stocktake.cli.text import console

        show_reports(console(), done)
        sys.stdout.flush()


def failure_json(failure: Failure) -> dict[str, str]:
    return {"source": failure.source, "file": failure.file, "error": str(failure.error)}


def exit_on(failures: Iterable[Failure], *statuses: int) -> None:
    """Name each source that failed, and exit with the worst status."""
    for failure in failures:
        said = str(failure.error)
        show_error(StocktakeError(said if failure.source in said else f"{failure.source}: {said}"))
        statuses += (failure.error.exit_status,)
    sys.exit(worst(statuses))


def worst(statuses: Iterable[int]) -> int:
    """Not finishing is worse than a bad file, and that is worse than an alert."""
    return min(filter(None, statuses), default=0)
