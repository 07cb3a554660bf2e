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
    """A failure that has no ledger to speak for it is told by the first source that has one."""
    failed = {one.source: one for one in failures if not isinstance(one.error, Interrupted)}
    untold: dict[str, list[Untold]] = {}
    speaking = {report.source for report in reports} | {s.name for s, _ in notifying}
    orphans = [
        job_failed(str(f.error), f"job-{name}")
        for name, f in failed.items()
        if name not in speaking
    ]
    for source, notifier in sorted(notifying, key=lambda pair: pair[0].name not in failed):
        failure = failed.get(source.name)
        own = [job_failed(str(failure.error))] if failure else []
        try:
            with reading(source, db) as (_, ledger):
                untold[source.name] = notifier.untold(ledger, own + orphans * (not failure))
            orphans = orphans * bool(failure)
        except StocktakeError as error:
            why = f"{source.name}: {failure.error if failure else error}"
            orphans.append(job_failed(why, f"job-{source.name}"))
    sent, by_source = send_each(untold.values()), {report.source: report for report in reports}
    for source in (source for source, _ in notifying if source.name in untold):
        with suppress(StocktakeError), writing(source, db) as (_, ledger):
            notices = keep_told(ledger, untold[source.name], sent)
            if source.name in by_source:
                by_source[source.name].notices += notices
