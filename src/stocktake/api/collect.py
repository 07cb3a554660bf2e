"""Collecting a catalog, and trying a source file first."""

import threading
import time
from collections.abc import Callable

import msgspec

from stocktake.api.ledgers import Location, locate, reading
from stocktake.api.loop import run_sync
from stocktake.api.notifying import notified, starting
from stocktake.collect.collected import Collected
from stocktake.collect.crawl import Collection
from stocktake.collect.preview import preview_source
from stocktake.collect.tools import Tools
from stocktake.ledger import open_ledger
from stocktake.ledger.staging import has_resumable_run
from stocktake.ledger.stores import check_store
from stocktake.model.errors import require
from stocktake.model.preview import Preview
from stocktake.model.report import Progress, Report, RunKind
from stocktake.model.staged import digest_of
from stocktake.notify.notifier import Notifier
from stocktake.run.attempt import attempt
from stocktake.run.commit import commit_run
from stocktake.source import SourceLike, load_source


def run(
    source: SourceLike,
    *,
    db: Location = None,
    retry: bool = False,
    cluster: str | None = None,
    progress: Callable[[Progress], None] | None = None,
    stop: threading.Event | None = None,
    clock: Callable[[], float] = time.time,
) -> Report:
    """Collect once, or resume an interrupted run.

    With `retry`, fetch only the pages of what is unknown. `cluster` is a Dask scheduler's address.
    Setting `stop` raises `Interrupted`. A list of sources, or a folder, is run side by side.
    """
    loaded = load_source(source)
    with starting(loaded, db, clock):
        tools, notifier = Tools(loaded, clock), Notifier(loaded)
        check_store(loaded)
        if cluster:
            require("distributed", "cluster")
    if retry:
        with reading(loaded, db) as (_, ledger):
            retry = not has_resumable_run(ledger)  # resuming that run does all that a retry would
    # Only what changes the requests or the readings keeps a run from being resumed.
    shape = loaded.routes, loaded.item, loaded.probe, tools.visitor.packer.salt
    fingerprint = "" if retry else str(digest_of(msgspec.json.encode(shape)))
    kind: RunKind = "retry" if retry else "collect"

    def job() -> Report:
        with attempt(ledger, fingerprint, clock()) as (number, staging):
            collected = Collected(kind=kind, attempt=number, parsers=tools.parsers)
            run_sync(Collection(tools, ledger, staging, collected, progress, stop).run(cluster))
            return commit_run(ledger, staging, collected, clock, stop)

    with open_ledger(loaded, locate(loaded, db), write=True) as ledger:
        return notified(notifier, ledger, job)


def preview(source: SourceLike, *, items: int = 5, requests: int = 4) -> Preview:
    """Send up to `requests` down each route, and read a few items. Nothing is written."""
    return run_sync(preview_async(source, items=items, requests=requests))


async def preview_async(source: SourceLike, *, items: int = 5, requests: int = 4) -> Preview:
    return await preview_source(Tools(load_source(source)), items, requests)
