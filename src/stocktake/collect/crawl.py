"""The network part of a run: walk the routes, read the pages, recheck what no route listed."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from random import Random
from typing import Literal

from msgspec import Struct

from stocktake.collect.collected import Collected
from stocktake.collect.executor import Executor
from stocktake.collect.frontier import PageQueue
from stocktake.collect.listings import Listings
from stocktake.collect.loop import alongside
from stocktake.collect.probe import Probing
from stocktake.collect.reader import Reader
from stocktake.collect.redaction import hidden, revealed
from stocktake.collect.routes import route_findings
from stocktake.decide.life import is_due_for_recheck
from stocktake.discover import Planner, scope_of, with_verdicts
from stocktake.freshness.skipping import Skipping
from stocktake.ledger import Ledger
from stocktake.ledger.staging import Staging
from stocktake.model.alerts import Alert
from stocktake.model.errors import Interrupted
from stocktake.model.report import Progress

_TICK = 0.25


class CrawlOptions(Struct, kw_only=True):
    # Opens the executor's fetcher, and gives it the workers of this machine or of a cluster.
    workers: Callable[[Executor], AbstractAsyncContextManager[None]]
    retry: bool = False  # fetch only the pages of what is unknown
    full: bool = False  # ignore hints
    progress: Callable[[Progress], None] | None = None
    stop: threading.Event | None = None


class Crawl:
    def __init__(
        self, reader: Reader, ledger: Ledger, staging: Staging, options: CrawlOptions
    ) -> None:
        self._reader, self._ledger, self._staging, self._options = reader, ledger, staging, options
        self._executor = Executor(reader, staging.sibling_page, self._backlog)
        self._pages = PageQueue(reader, ledger, staging, self._executor)
        self._planners: dict[str, Planner] = {}
        self._stage: Literal["collecting", "rechecking", "deciding"] = "collecting"
        self._wanted: int | None = None  # pages, once the routes have been walked

    async def run(self) -> Collected:
        """Everything observed is staged. The result says what the routes made of it."""
        options, executor = self._options, self._executor
        kind: Literal["retry", "collect"] = "retry" if options.retry else "collect"
        collected = Collected(kind=kind, parsers=self._reader.parsers)
        try:
            async with alongside(self._watch()), options.workers(executor):
                await (self._retry() if options.retry else self._collect(collected))
        except asyncio.CancelledError:
            self._staging.flush()
            raise
        collected.requests = executor.requests
        collected.notices += [Alert(kind="not_sent", message=m) for m in executor.notices()]
        self._stage = "deciding"
        self._report_progress()
        return collected

    async def _watch(self) -> None:
        while not (self._options.stop and self._options.stop.is_set()):
            self._report_progress()
            self._staging.flush_if_due()
            await asyncio.sleep(_TICK)
        self._staging.flush()
        raise Interrupted("Stopped. What was fetched is kept, and the next run resumes from there.")

    def _listed(self) -> int:
        return max((planner.found for planner in self._planners.values()), default=0)

    def _backlog(self) -> int:
        asked = self._pages.read + self._pages.failed + self._pages.skipped
        wanted = self._listed() if self._wanted is None else self._wanted
        return max(0, wanted - asked) if asked else 0

    async def _drain(self) -> None:
        """Fetch what is waiting, once nothing else is being added."""
        pages = self._pages
        self._staging.flush()
        self._wanted = pages.read + pages.failed + pages.skipped + self._staging.frontier.waiting()
        await pages.drain()

    def _report_progress(self) -> None:
        if show := self._options.progress:
            pages = self._pages.read, self._pages.failed
            left = max(0, (self._wanted or 0) - sum(pages) - self._pages.skipped)
            seconds = round(left * self._executor.fetcher.client.interval, 1) if left else 0.0
            show(
                Progress(
                    self._stage, self._executor.requests, self._listed(), *pages, left, seconds
                )
            )

    async def _collect(self, collected: Collected) -> None:
        reader, ledger, staging = self._reader, self._ledger, self._staging
        memory = ledger.memory()
        plans = revealed(with_verdicts(memory.plans, memory.accepted_alerts), reader.secrets)
        planners = self._planners = reader.planners(plans, staging.head.started_at)
        listings = Listings(reader, ledger, staging, self._executor, self._pages.announce)
        # Under a tight rate, pages would only stretch the walks, and give the order time to move.
        # A cluster's workers have all the concurrency between them.
        http = reader.source.http
        if reader.source.has_hints:  # a page's hint is known once every route has had its say
            await listings.walk_all(planners)
            await self._fetch_by_hints(collected)
        elif http.rate >= 10 * http.concurrency and not self._executor.has_cluster:
            await self._pages.drain(partial(listings.walk_all, planners))
        else:
            await listings.walk_all(planners)
            await self._drain()
        hide = partial(hidden, secrets=reader.secrets)
        outcomes = {name: planner.outcome() for name, planner in planners.items()}
        collected.routes = {name: hide(outcome) for name, outcome in outcomes.items()}
        alerts, notices = route_findings(planners, outcomes)
        collected.alerts += map(hide, alerts)
        collected.notices += map(hide, notices)
        collected.plans = hide({name: p.memory() for name, p in planners.items()})
        collected.capped_families = listings.capped_families
        collected.scope_version = scope_of(reader.source)
        probe = reader.secrets.resolved.probe
        if reader.fetches_pages or probe:
            await self._recheck()
            collected.rechecked = True
        if probe:
            probing = Probing(probe, reader, ledger, staging, self._executor)
            collected.probe = await probing.run(Random())

    async def _fetch_by_hints(self, collected: Collected) -> None:
        skipping = Skipping(self._staging, self._reader.extractor.page_fields)
        skipping.spare(self._options.full)
        await self._drain()
        collected.freshness = await skipping.audit(self._drain)
        if not collected.freshness.trusted:
            found = skipping.finding(collected.freshness)
            (collected.notices if found.tell == "never" else collected.alerts).append(found)

    async def _recheck(self) -> None:
        """Not being listed is not being removed, so ask at the item's own address."""
        self._stage, staging = "rechecking", self._staging
        staging.flush()
        staging.index()
        for items in self._ledger.items.unsighted():
            due = (
                i
                for i in items
                if is_due_for_recheck(self._reader.source, i, staging.head.started_at)
            )
            staging.frontier.add(item.address for item in due if item.address)
            staging.flush_if_due()
        await self._drain()

    async def _retry(self) -> None:
        items, frontier = self._ledger.items, self._staging.frontier
        for unread in items.unread():
            for address, routes in unread:
                frontier.add([address], routes)
        for batch in items.irregular(["unknown"]) if self._reader.fetches_pages else ():
            for item in batch:
                reasons = set(item.flags.unknown.values()) if item.flags else set()
                if item.address and reasons - {"held"}:
                    frontier.add([item.address], item.routes)
            self._staging.flush_if_due()
        await self._drain()
