"""Runs many sources at the same time, with one summary and one message."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from stocktake.fetch import shared_hosts
from stocktake.ledger.opening import Location, check_shared, locate
from stocktake.model.errors import Interrupted, StocktakeError
from stocktake.model.report import Progress, Report
from stocktake.model.systems import wait_awake
from stocktake.notify.notifier import Notifier
from stocktake.notify.together import tell_together
from stocktake.run.job import starting
from stocktake.source import Source
from stocktake.source.folders import Failure, Sources, load_sources

_DECIDING = 3
_AT_ONCE, _FILES_EACH = 256, 40
_ON_POSTGRESQL = 25  # of the 100 connections that a server allows by default


class Reports(Struct):
    """What came of running several sources."""

    reports: list[Report]  # worst first
    failures: list[Failure]
    files: dict[str, str]  # by the source's name

    @property
    def healthy(self) -> bool:
        return not self.failures and all(report.healthy for report in self.reports)


def run_many(
    run: Callable[..., Report],
    sources: Sources,
    *,
    db: Location = None,
    progress: Callable[[Progress], None] | None = None,
    stop: threading.Event | None = None,
    clock: Callable[[], float] = time.time,
    **options: Any,
) -> Reports:
    """A source that fails stops no other. One with no route is fed by `ingest`, and is skipped."""
    loaded, failures = load_sources(sources)
    check_shared(db, len(loaded))
    loaded = [source for source in loaded if source.routes] or loaded
    stop, notifiers, watch = stop or threading.Event(), {}, _Watch(progress)

    def run_one(source: Source) -> Report | Failure:
        try:
            if stop.is_set():
                raise Interrupted("Stopped before it began.")
            with starting(source, locate(source, db), clock):
                notifiers[source.name] = Notifier(source)
            silent = replace(source, alerts=replace(source.alerts, notify=()))
            with watch.of(source.name) as note:
                return run(silent, db=db, progress=note, stop=stop, clock=clock, **options)
        except StocktakeError as error:
            return Failure(source.name, source.file, error)

    with shared_hosts(), ThreadPoolExecutor(_most_at_once(db), "source") as threads:
        running = [threads.submit(run_one, source) for source in loaded]
        try:
            wait_awake(lambda seconds: not wait(running, seconds).not_done)
        except KeyboardInterrupt:
            stop.set()
            raise
    done = Reports([], failures, {source.name: source.file for source in loaded})
    for outcome in (one.result() for one in running):
        if isinstance(outcome, Report):
            done.reports.append(outcome)
        else:
            done.failures.append(outcome)
    done.reports.sort(key=_worst_first)
    notifying = [(s, n) for s in loaded if (n := notifiers.get(s.name)) and n.targets]
    tell_together(notifying, done.reports, done.failures, db)
    return done


class _Watch:
    """Adds up the sources' progress, and lets only a few decide at once, which takes memory."""

    def __init__(self, show: Callable[[Progress], None] | None) -> None:
        self._show, self._shown_at, self._lock = show, 0.0, threading.Lock()
        self._latest: dict[str, Progress] = {}
        self._deciding = threading.Semaphore(_DECIDING)

    @contextmanager
    def of(self, name: str) -> Iterator[Callable[[Progress], None]]:
        def note(now: Progress) -> None:
            if now.stage == "deciding":
                turn.enter_context(self._deciding)
            with self._lock:
                self._latest[name] = now
                if self._show and time.monotonic() - self._shown_at > 0.1:
                    self._shown_at = time.monotonic()
                    _, *counts, seconds = zip(*map(astuple, self._latest.values()), strict=True)
                    whole = Progress("collecting", *map(sum, counts))
                    self._show(replace(whole, seconds_left=max(seconds)))

        with ExitStack() as turn:
            yield note


def _worst_first(report: Report) -> tuple[int, float, str]:
    observed = (counts.coverage for counts in report.fields.values())
    least = min((share for share in observed if share is not None), default=1.0)
    return -len(report.alerts), least, report.source


def _most_at_once(db: Location) -> int:
    """How many sources may run at a time. Each keeps a few dozen files and sockets open."""
    most = _ON_POSTGRESQL if db else _AT_ONCE
    if sys.platform == "win32":
        return most
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = most * _FILES_EACH if hard == resource.RLIM_INFINITY else min(most * _FILES_EACH, hard)
    if 0 < soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return max(1, wanted // _FILES_EACH)
