"""One message to each address for several sources, those that failed among them."""

from contextlib import suppress

from stocktake.ledger.opening import Location, reading, writing
from stocktake.model.errors import Interrupted, StocktakeError
from stocktake.model.report import Report
from stocktake.notify.notifier import Notifier, Untold, job_failed, keep_told, send_each
from stocktake.source import Source
from stocktake.source.folders import Failure


def tell_together(
    notifying: list[tuple[Source, Notifier]],
    reports: list[Report],
    failures: list[Failure],
    db: Location,
) -> None:
    """A message that fails becomes a notice in its source's report."""
    by_source = {report.source: report for report in reports}
    failed = {f.source: f.error for f in failures if not isinstance(f.error, Interrupted)}
    untold = _untold(notifying, failed, set(by_source), db)
    sent = send_each(parts for _, parts in untold)
    for source, parts in untold:
        with suppress(StocktakeError), writing(source, db) as (_, ledger):
            notices = keep_told(ledger, parts, sent)
            if source.name in by_source:
                by_source[source.name].notices += notices


def _untold(
    notifying: list[tuple[Source, Notifier]],
    failed: dict[str, StocktakeError],
    ran: set[str],
    db: Location,
) -> list[tuple[Source, list[Untold]]]:
    """A failure that has no ledger to speak for it is told by the first source that ran."""
    speaking, untold = ran | {source.name for source, _ in notifying}, []
    orphans = [
        job_failed(str(e), f"job-{name}") for name, e in failed.items() if name not in speaking
    ]
    for source, notifier in sorted(notifying, key=lambda pair: pair[0].name not in failed):
        failure = failed.get(source.name)
        try:
            with reading(source, db) as (_, ledger):
                also = [job_failed(str(failure))] if failure else orphans
                untold.append((source, notifier.untold(ledger, also)))
            if not failure:
                orphans = []
        except StocktakeError as error:
            orphans.append(job_failed(f"{source.name}: {failure or error}", f"job-{source.name}"))
    return untold
