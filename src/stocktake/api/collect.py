"""Collecting a catalog, and trying a source file first."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from stocktake.api.loop import run_sync
from stocktake.collect.crawl import Crawl, CrawlOptions
from stocktake.collect.pool import local_workers
from stocktake.collect.preview import preview_source
from stocktake.collect.reader import Reader
from stocktake.ledger import Ledger
from stocktake.ledger.opening import Location, locate, reading
from stocktake.ledger.staging import has_resumable_run
from stocktake.model.errors import require
from stocktake.model.http import Transport
from stocktake.model.preview import Preview
from stocktake.model.report import Progress, Report
from stocktake.run.job import open_job, starting
from stocktake.run.pipeline import run_pipeline
from stocktake.source import SourceLike, load_source


def run(
    source: SourceLike,
    *,
    db: Location = None,
    retry: bool = False,
    full: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    transport: Transport | None = None,
    progress: Callable[[Progress], None] | None = None,
    stop: threading.Event | None = None,
    clock: Callable[[], float] = time.time,
) -> Report:
    """Collect once, or resume an interrupted run.

    With `retry`, fetch only the pages of what is unknown. With `full`, ignore hints.
    `cluster` is a Dask scheduler's address.
    `workers` is how many processes to start here; by default they start if that pays.
    Setting `stop` raises `Interrupted`. A list of sources, or a folder, is run side by side.
    """
    loaded = load_source(source)
    location = locate(loaded, db)
    with starting(loaded, location, clock):
        reader = Reader(loaded, clock, transport)
        if cluster:
            require("distributed", "cluster")
            from stocktake.cluster.client import cluster_workers
    if retry:
        with reading(loaded, db) as (_, ledger):
            retry = not has_resumable_run(ledger)  # resuming that run does all that a retry would
    employ = partial(cluster_workers, cluster) if cluster else partial(local_workers, workers)
    options = CrawlOptions(workers=employ, retry=retry, full=full, progress=progress, stop=stop)
    mark = "" if retry else reader.fingerprint
    is_lone = len(loaded.routes) == 1 and not (reader.fetches_pages or loaded.probe)
    with open_job(loaded, location, clock, stop, fingerprint=mark, lone_route=is_lone) as job:
        crawl = Crawl(reader, job.ledger, job.staging, options)
        return run_pipeline(job, lambda _: run_sync(crawl.run()), _announce_repair)


def _announce_repair(ledger: Ledger, report: Report) -> None:
    from stocktake.repair.advice import announce_repair  # slow to import, and seldom needed

    with suppress(Exception):  # the run has committed, and no odd page may cost it its alerts
        announce_repair(ledger, report)


def preview(
    source: SourceLike, *, items: int = 5, requests: int = 4, transport: Transport | None = None
) -> Preview:
    """Send up to `requests` down each route, and read a few items. Nothing is written."""
    return run_sync(preview_async(source, items=items, requests=requests, transport=transport))


async def preview_async(
    source: SourceLike, *, items: int = 5, requests: int = 4, transport: Transport | None = None
) -> Preview:
    return await preview_source(Reader(load_source(source), transport=transport), items, requests)
