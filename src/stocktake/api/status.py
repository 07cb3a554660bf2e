"""Which sources need someone, worst first."""

import time
from collections.abc import Callable
from typing import get_args

from stocktake.ledger.opening import Location
from stocktake.model.errors import StocktakeError
from stocktake.model.status import Health, SourceStatus
from stocktake.operate.status import status_of
from stocktake.source.folders import Failure, Sources, is_one, load_sources


def status(
    sources: Sources,
    *,
    db: Location = None,
    clock: Callable[[], float] = time.time,
) -> list[SourceStatus]:
    """Job success, field coverage, completeness and standing alerts.

    A run is overdue a tenth later than `[alerts] every`, or without that, after `max_age`.
    Among several sources, one whose file or ledger can't be read is reported, and hides no other.
    """
    loaded, failures = load_sources(sources, twins=True)
    found = []
    for source in loaded:
        try:
            found.append(status_of(source, db, clock()))
        except StocktakeError as error:
            if is_one(sources):
                raise
            failures.append(Failure(source.name, source.file, error))
    found += (
        SourceStatus(source=one.source, file=one.file, health="unreadable", problem=str(one.error))
        for one in failures
    )
    return sorted(found, key=lambda one: (get_args(Health).index(one.health), -len(one.alerts)))
