"""Runs one source, or many at the same time with one summary and one message."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, overload

from msgspec import Struct
from msgspec.structs import astuple, replace

from stocktake.api import collect
from stocktake.api.ledgers import Location, locate, reading, writing
from stocktake.api.loop import run_stoppable
from stocktake.api.several import check_shared, most_at_once
from stocktake.fetch import shared_hosts
from stocktake.model.errors import Interrupted, StocktakeError
from stocktake.model.report import Progress, Report
from stocktake.model.systems import wait_awake
from stocktake.notify.notifier import Notifier, Untold, job_failed, keep_told, send_each
from stocktake.run.job import starting
from stocktake.source import Source, SourceLike
from stocktake.source.folders import Failure, Sources, is_one, load_sources

_P = ParamSpec("_P")
_DECIDING = 3


class Reports(Struct):
    """What came of running several sources."""

    reports: list[Report]  # worst first
    failures: list[Failure]
    files: dict[str, str]  # by the source's name

    @property
    def healthy(self) -> bool:
        return not self.failures and all(report.healthy for report in self.reports)


class _Run(Protocol[_P]):
    @overload
    def __call__(self, source: SourceLike, *_: _P.args, **options: _P.kwargs) -> Report: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, source: Iterable[SourceLike], *_: _P.args, **o: _P.kwargs) -> Reports: ...


def _or_many(one: Callable[Concatenate[SourceLike, _P], Report]) -> _Run[_P]:
    @wraps(one)
    def run(source: Any, **options: Any) -> Any:
        return (one if is_one(source) else _run_many)(source, **options)  # type: ignore[call-arg]

    return run  # type: ignore[return-value]


run = _or_many(collect.run)


async def run_async(source: Sources, **options: Any) -> Any:
    """`run`, without blocking the event loop. A cancelled run is resumed by the next."""
    return await run_stoppable(lambda stop: run(source, stop=stop, **options))


def _run_many(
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
                return collect.run(silent, db=db, progress=note, stop=stop, clock=clock, **options)
        except StocktakeError as error:
            return Failure(source.name, source.file, error)

    with shared_hosts(), ThreadPoolExecutor(most_at_once(db), "source") as threads:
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
    _tell([(s, n) for s in loaded if (n := notifiers.get(s.name)) and n.targets], done, db)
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


def _tell(notifying: list[tuple[Source, Notifier]], done: Reports, db: Location) -> None:
    """A failure that has no ledger to speak for it is told by the first source that has one."""
    failed = {one.source: one for one in done.failures if not isinstance(one.error, Interrupted)}
    untold: dict[str, list[Untold]] = {}
    speaking = {report.source for report in done.reports} | {s.name for s, _ in notifying}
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
    sent, reports = send_each(untold.values()), {report.source: report for report in done.reports}
    for source, _ in notifying:
        with suppress(StocktakeError, KeyError), writing(source, db) as (_, ledger):
            notices = keep_told(ledger, untold[source.name], sent)
            reports[source.name].notices += notices
