"""One job: its staging, and the record that it was tried, whether or not it commits."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from stocktake.ledger import Ledger
from stocktake.ledger.staging import Staging
from stocktake.model.errors import LedgerError, StocktakeError


@contextmanager
def attempt(ledger: Ledger, fingerprint: str, now: float) -> Iterator[tuple[int, Staging]]:
    now = ledger.runs.forward(now)
    number = ledger.runs.begin_attempt(now)
    try:
        with closing(Staging(ledger, fingerprint, now)) as staging:
            yield number, staging
    except BaseException as error:
        # Another error's text might hold a secret.
        said = str(error) if isinstance(error, StocktakeError) else type(error).__name__
        with suppress(LedgerError):
            ledger.runs.end_attempt(number, error=said)
        raise
