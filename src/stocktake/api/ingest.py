"""Another scraper's output, as one run."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, TypeAlias

from msgspec.structs import replace

from stocktake.api.loop import run_stoppable
from stocktake.collect.collected import Collected
from stocktake.collect.files import InputRows
from stocktake.collect.outside import Outside, RowRules
from stocktake.intake.files import Options
from stocktake.intake.inputs import opened_input
from stocktake.ledger.opening import Location, locate
from stocktake.model.errors import UsageError
from stocktake.model.report import Report
from stocktake.run.job import Job, open_job, starting
from stocktake.run.pipeline import run_pipeline
from stocktake.source import SourceLike, load_source
from stocktake.source.catalog import suggest

# Anything that speaks Arrow, such as a pandas or Polars frame, is taken too.
Given: TypeAlias = str | os.PathLike[str] | IO[bytes] | Iterable[Mapping[str, Any]]
DEFAULT_ROUTE = "ingest"


def ingest(
    source: SourceLike,
    *inputs: Given,
    route: str | Sequence[str] | None = None,
    parser_version: str | None = None,
    complete: bool | Collection[str] = False,
    total: int | None = None,
    columns: Mapping[str, str] | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    db: Location = None,
    stop: threading.Event | None = None,
    clock: Callable[[], float] = time.time,
) -> Report:
    """Take files, dicts or frames as one run. A null, an empty cell or an absent column is unknown.

    `route` is one name for all of the inputs, or a name for each. `complete` says that every
    route, or each one named, lists the whole catalog; without it nothing is retired for being
    absent. `total` is the site's own count. `columns` maps a field to the input's name for it.
    """
    loaded = load_source(source)
    options = Options(format and format.lower(), encoding, sheet)
    routes = _routes(inputs, route)
    whole = _complete_routes(complete, routes)
    if total is not None and total < 0:
        raise UsageError(f"A total can't be {total}.")

    def collect(job: Job) -> Collected:
        outside, notices = Outside(rules, job.staging, clock), []
        for name, rows in zip(routes, opened, strict=True):
            listed = outside.route(name)
            listed.complete, listed.total = name in whole, total
            notices += rows.stage(outside, listed, stop)
        return replace(outside.collected(), notices=notices)

    location, is_lone = locate(loaded, db), len(set(routes)) == 1
    with ExitStack() as stack:
        with starting(loaded, location, clock):
            rules = RowRules(loaded, parser_version, columns)
            opened = [
                InputRows(rules, stack.enter_context(opened_input(i)), options) for i in inputs
            ]
        with open_job(loaded, location, clock, stop, lone_route=is_lone) as job:
            return run_pipeline(job, collect)


async def ingest_async(source: SourceLike, *inputs: Given, **options: Any) -> Report:
    """`ingest`, without blocking the event loop. Cancelling it writes nothing."""
    return await run_stoppable(lambda stop: ingest(source, *inputs, stop=stop, **options))


def _routes(inputs: Sequence[Given], route: str | Sequence[str] | None) -> list[str]:
    names = [route] if isinstance(route, str) else list(route or ())
    if not inputs:
        raise UsageError("There is nothing to ingest. Name a file.")
    if len(names) == 1 or (not names and len(inputs) == 1):
        return (names or [DEFAULT_ROUTE]) * len(inputs)
    names = names or _named_after(inputs)
    if len(names) != len(inputs):
        raise UsageError(
            f"There are {len(names)} routes for {len(inputs)} inputs. "
            "Name one route for all of them, or one for each."
        )
    return names


def _named_after(inputs: Sequence[Given]) -> list[str]:
    names = [
        Path(given).name.partition(".")[0] if isinstance(given, str | os.PathLike) else ""
        for given in inputs
    ]
    if all(names) and len(set(names)) == len(names):
        return names
    return [f"{name or DEFAULT_ROUTE}-{at}" for at, name in enumerate(names, 1)]


def _complete_routes(complete: bool | Collection[str], routes: list[str]) -> set[str]:
    if isinstance(complete, bool):
        return set(routes if complete else ())
    named = {complete} if isinstance(complete, str) else set(complete)
    for name in named - set(routes):
        raise UsageError(f"There is no route `{name}`. {suggest(name, routes)}")
    return named
