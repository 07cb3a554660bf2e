"""Tells what came of a run, as a summary, as JSON or in a log."""

import sys
from collections.abc import Iterable

from stocktake.cli import show_error
from stocktake.cli.logs import JsonLog
from stocktake.cli.options import ALERTS, print_json
from stocktake.model.errors import StocktakeError
from stocktake.model.report import Report
from stocktake.source.folders import Failure


def finish(report: Report, source: str, as_json: bool) -> None:
    """Show a run's report, and exit with 3 if it has alerts."""
    tell(report, source, as_json, None)
    sys.exit(ALERTS if report.alerts else 0)


def tell(outcome: Report | StocktakeError, source: str, as_json: bool, log: JsonLog | None) -> None:
    if isinstance(outcome, StocktakeError):
        (log.error if log else show_error)(outcome)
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
