"""Runs one source or many, once or on a schedule."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Protocol, overload

from stocktake.api import collect
from stocktake.api.loop import run_stoppable
from stocktake.ledger.opening import Location
from stocktake.model.errors import StocktakeError
from stocktake.model.report import Report
from stocktake.operate.many import Reports, run_many
from stocktake.operate.schedule import on_schedule
from stocktake.source import SourceLike
from stocktake.source.folders import Sources, is_one

_P = ParamSpec("_P")


class _Run(Protocol[_P]):
    @overload
    def __call__(self, source: SourceLike, *_: _P.args, **options: _P.kwargs) -> Report: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, source: Iterable[SourceLike], *_: _P.args, **o: _P.kwargs) -> Reports: ...


def _or_many(one: Callable[Concatenate[SourceLike, _P], Report]) -> _Run[_P]:
    @wraps(one)
    def run(source: Any, **options: Any) -> Any:
        call: Callable[..., Any] = one if is_one(source) else partial(run_many, one)
        return call(source, **options)

    return run  # type: ignore[return-value]


run = _or_many(collect.run)


async def run_async(source: Sources, **options: Any) -> Any:
    """`run`, without blocking the event loop. A cancelled run is resumed by the next."""
    return await run_stoppable(lambda stop: run(source, stop=stop, **options))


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
    stop = stop or threading.Event()
    once = partial(run, db=db, stop=stop, clock=clock, **options)
    yield from on_schedule(once, source, every, db, stop, clock)
