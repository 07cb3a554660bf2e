"""One try at a run: its ledger, its staging, and the record that it was tried."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from msgspec import Struct

from stocktake.ledger import Ledger, open_ledger
from stocktake.ledger.staging import Staging
from stocktake.ledger.stores import check_store
from stocktake.model.errors import Interrupted, StocktakeError
from stocktake.notify.notifier import Notifier
from stocktake.source import Source


class Job(Struct, frozen=True):
    ledger: Ledger
    staging: Staging
    attempt: int
    clock: Callable[[], float]
    stop: threading.Event | None
    location: str  # of the ledger

    def check_stop(self) -> None:
        if self.stop and self.stop.is_set():
            raise Interrupted("Stopped before the commit. The next run resumes this one.")


@contextmanager
def open_job(
    source: Source,
    location: str,
    clock: Callable[[], float],
    stop: threading.Event | None = None,
    *,
    fingerprint: str = "",
    lone_route: bool = False,
) -> Iterator[Job]:
    """It holds the ledger. See `Staging` for the last two."""
    with open_ledger(source, location, write=True) as ledger:
        now = ledger.runs.forward(clock())
        attempt = ledger.runs.begin_attempt(now)
        try:
            with closing(Staging(ledger, fingerprint, now, lone_route)) as staging:
                yield Job(ledger, staging, attempt, clock, stop, location)
        except BaseException as error:
            _record_failure(ledger, attempt, error)
            raise


def _record_failure(ledger: Ledger, attempt: int, error: BaseException) -> None:
    """For `status`, and for whoever is to be told."""
    is_ours = isinstance(error, StocktakeError)  # another error's text might hold a secret
    with suppress(StocktakeError):
        ledger.runs.end_attempt(attempt, error=str(error) if is_ours else type(error).__name__)
        if is_ours and not isinstance(error, Interrupted):
            Notifier(ledger.source).tell(ledger, str(error))


@contextmanager
def starting(source: Source, location: str, clock: Callable[[], float]) -> Iterator[None]:
    """A job that fails in here counts as failed in `status`, if the source has a ledger yet."""
    try:
        Notifier(source)
        check_store(source)
        yield
    except StocktakeError as error:
        with suppress(StocktakeError):
            with open_ledger(source, location):
                pass
            with open_ledger(source, location, write=True) as ledger:
                _record_failure(ledger, ledger.runs.begin_attempt(clock()), error)
        raise
