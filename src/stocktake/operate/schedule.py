"""Runs on a schedule of its own, for a container that has no cron."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from stocktake.ledger.opening import Location, reading
from stocktake.model.errors import Interrupted, StocktakeError, UsageError
from stocktake.model.report import Report
from stocktake.model.systems import wait_awake
from stocktake.model.times import duration
from stocktake.operate.many import Reports
from stocktake.source import SourceLike
from stocktake.source.folders import Sources, is_one, listed

_FIRST_RETRY, _LOOK_AT_THE_CLOCK = 60.0, 30.0  # seconds
_EARLY = 0.02  # of the span


def on_schedule(
    run: Callable[[Any], Report | Reports],
    source: Sources,
    every: str,
    db: Location,
    stop: threading.Event,
    clock: Callable[[], float],
) -> Iterator[Report | Reports | StocktakeError]:
    turns, has_run = _Turns(_span(every), db), False
    while not stop.is_set():
        began = clock()
        if not (due := turns.due(listed(source), began)):
            wait_awake(stop.wait, min(turns.next_at() - began, _LOOK_AT_THE_CLOCK))
            continue
        outcome: Report | Reports | StocktakeError
        try:
            outcome = run(source if is_one(source) else due)
        except StocktakeError as error:
            if isinstance(error, UsageError) and not has_run:
                raise
            outcome = error
        if isinstance(outcome, Interrupted) or (stop.is_set() and isinstance(outcome, Reports)):
            return
        has_run |= not isinstance(outcome, StocktakeError)
        turns.note(due, outcome, began, clock())
        yield outcome


class _Turns:
    """When each source is to run next, and how long it would wait after a failure."""

    def __init__(self, span: float, db: Location) -> None:
        self._span, self._db = span, db
        self._at: dict[str, float] = {}
        self._pauses: dict[str, float] = {}

    def due(self, sources: list[SourceLike], now: float) -> list[SourceLike]:
        self._at = {_name(one): self._at.get(_name(one)) or self._first(one) for one in sources}
        # Sources that began together stay together, and so go on sharing one message.
        soon = now + self._span * _EARLY
        return [one for one in sources if self.next_at() <= now and self._at[_name(one)] <= soon]

    def next_at(self) -> float:
        return min(self._at.values())

    def note(self, ran: list[SourceLike], outcome: object, began: float, now: float) -> None:
        failed = {one.file for one in outcome.failures} if isinstance(outcome, Reports) else ()
        for name in map(_name, ran):
            pause = self._pauses.pop(name, _FIRST_RETRY)
            self._at[name] = began + self._span
            if isinstance(outcome, StocktakeError) or name in failed:
                self._at[name], self._pauses[name] = now + min(pause, self._span), pause * 2

    def _first(self, source: SourceLike) -> float:
        """Whatever keeps the ledger from being read is told by the run."""
        head = None
        with suppress(StocktakeError), reading(source, self._db) as (_, ledger):
            head = ledger.runs.latest_full()
        return head.started_at + self._span if head else float("-inf")


def _span(every: str) -> float:
    try:
        span = duration(every)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if span < 1:
        raise UsageError("Runs must be at least a second apart.")
    return span


def _name(source: SourceLike) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else str(id(source))
