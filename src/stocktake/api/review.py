"""Held changes and standing alerts, and a person's verdict on them."""

import time
from collections.abc import Callable
from typing import Literal

from stocktake.decide.selection import Selection
from stocktake.ledger import Ledger, tallies
from stocktake.ledger.opening import Location, reading, writing
from stocktake.model.errors import UsageError
from stocktake.model.results import Review
from stocktake.run.review import Reviewing
from stocktake.source import SourceLike
from stocktake.source.catalog import suggest


def review(
    source: SourceLike,
    *,
    verdict: Literal["accept", "reject"] | None = None,
    field: str | None = None,
    segment: str | None = None,
    alert: str | None = None,
    cause: str | None = None,
    key: str | int | None = None,
    rejected: bool = False,
    seen_run: int | None = None,
    examples: int = 20,
    db: Location = None,
    clock: Callable[[], float] = time.time,
) -> Review:
    """What waits for a verdict, with `examples` of each group. With a verdict, settle it.

    `field`, `segment`, `alert` (an id), `cause` and `key` narrow both what is shown and what is
    settled. `rejected` turns to the values that were rejected, to accept them after all.
    `seen_run` is the latest run when the changes were looked at: after a newer one, which may
    hold others, a verdict is refused.
    """
    selection = Selection(field, segment, alert, cause, None if key is None else str(key), rejected)
    if verdict is None:
        with reading(source, db) as (_, ledger):
            _check_segment(ledger, segment)
            return Reviewing(ledger, selection).pending(examples)
    if verdict not in ("accept", "reject"):
        raise UsageError(f'A verdict is "accept" or "reject", not {verdict!r}.')
    with writing(source, db) as (_, ledger), ledger.db.transaction():
        if seen_run not in (None, latest := ledger.runs.latest()):
            raise UsageError(
                f"Run {latest} finished after these changes were shown, so nothing was settled. "
                "Look at them again."
            )
        _check_segment(ledger, segment)
        return Reviewing(ledger, selection).settle(verdict, examples, clock())


def _check_segment(ledger: Ledger, segment: str | None) -> None:
    """A mistyped one would look like a segment in which nothing is held."""
    if not segment:
        return
    names = tallies.segments(ledger)
    names |= {part.segment or "" for alert in ledger.memory().alerts for part in alert.each}
    if segment not in names:
        some = sorted(filter(None, names))
        advice = suggest(segment, some) if some else "The source's [item] names no `segment`."
        raise UsageError(f"There is no segment `{segment}`. {advice}")
