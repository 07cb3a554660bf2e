"""Runs on a schedule of its own, for a container that has no cron."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from stocktake.api.ledgers import Location, reading
from stocktake.api.runs import Reports, run
from stocktake.model.errors import Interrupted, StocktakeError, UsageError
from stocktake.model.report import Report
from stocktake.model.systems import wait_awake
from stocktake.model.times import duration
from stocktake.source import SourceLike
from stocktake.source.folders import Sources, is_one, listed

_FIRST_RETRY, _LOOK_AT_THE_CLOCK = 60.0, 30.0  # seconds
_EARLY = 0.02  # of the span


class _Turn(NamedTuple):
    due: float
    pause: float = _FIRST_RETRY  # after its next failure


def run_every(
    source: Sources,
    every: str,
    *,
    db: Location = None,
    stop: threading.Event | None = None,
    clock: Callable[[], float] = time.time,
    **options: Any,
) -> Iterator[Report | Reports | StocktakeError]:
    """Give each run's report, or the error that ended it, until `stop` is set.

    The first run waits until one is due, so a restart adds none. Files are read anew each time.
    A failed run is tried again after a minute, then two, and so on. `options` are those of `run`.
    """
    try:
        span = duration(every)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if span < 1:
        raise UsageError("Runs must be at least a second apart.")
    stop, several, has_run = stop or threading.Event(), not is_one(source), False
    turns: dict[str, _Turn] = {}
    while not stop.is_set():
        began, named = clock(), {_name(one): one for one in listed(source)}
        turns = {name: turns.get(name) or _first_turn(named[name], db, span) for name in named}
        if (wait := min(turn.due for turn in turns.values()) - began) > 0:
            wait_awake(stop.wait, min(wait, _LOOK_AT_THE_CLOCK))
            continue
        # Sources that began together stay together, and so go on sharing one message.
        due = [name for name, turn in turns.items() if turn.due <= began + span * _EARLY]
        outcome: Report | Reports | StocktakeError
        try:
            given: Any = [named[name] for name in due] if several else source
            outcome = run(given, db=db, stop=stop, clock=clock, **options)
        except StocktakeError as error:
            if isinstance(error, UsageError) and not has_run:
                raise
            outcome = error
        if isinstance(outcome, Interrupted) or (stop.is_set() and isinstance(outcome, Reports)):
            return
        failed = {one.file for one in outcome.failures} if isinstance(outcome, Reports) else set()
        for name in due:
            if isinstance(outcome, StocktakeError) or name in failed:
                turns[name] = _Turn(clock() + min(turns[name].pause, span), turns[name].pause * 2)
            else:
                turns[name], has_run = _Turn(began + span), True
        yield outcome


def _name(source: SourceLike) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else str(id(source))


def _first_turn(source: SourceLike, db: Location, span: float) -> _Turn:
    """Whatever keeps the ledger from being read is told by the run."""
    head = None
    with suppress(StocktakeError), reading(source, db) as (_, ledger):
        head = ledger.runs.latest_full()
    return _Turn(head.started_at + span if head else float("-inf"))
