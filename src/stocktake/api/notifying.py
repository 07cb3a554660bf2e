"""Makes a job's end known, whether it commits, fails or can't start. This never costs a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from stocktake.api.ledgers import Location, writing
from stocktake.ledger import Ledger
from stocktake.model.errors import Interrupted, LedgerError, StocktakeError
from stocktake.model.report import Report
from stocktake.notify.notifier import Notifier
from stocktake.source import Source


def notified(notifier: Notifier, ledger: Ledger, job: Callable[[], Report]) -> Report:
    try:
        report = job()
    except StocktakeError as error:
        if not isinstance(error, Interrupted):
            with suppress(LedgerError):
                notifier.tell(ledger, str(error))
        raise
    with suppress(LedgerError):
        report.notices += notifier.tell(ledger)
    return report


@contextmanager
def starting(source: Source, db: Location, clock: Callable[[], float]) -> Iterator[None]:
    """A job that fails in here counts as failed in `status`, if the source has a ledger yet."""
    try:
        yield
    except StocktakeError as error:
        with suppress(StocktakeError), writing(source, db) as (_, ledger):
            ledger.runs.end_attempt(ledger.runs.begin_attempt(clock()), error=str(error))
            Notifier(source).tell(ledger, str(error))
        raise
