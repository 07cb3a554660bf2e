"""The network part of a run: walk the routes, read the pages, recheck what no route listed."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial
from random import Random
from typing import Literal

from msgspec import Struct

from stocktake.collect.collected import Collected
from stocktake.collect.executor import Executor
from stocktake.collect.frontier import PageQueue
from stocktake.collect.listings import Listings
from stocktake.collect.pool import Demand, may_use_workers, run_workers
from stocktake.collect.probe import Probing
from stocktake.collect.reader import Reader
from stocktake.collect.redaction import hidden, revealed
from stocktake.collect.routes import route_findings
from stocktake.decide.life import is_due_for_recheck
from stocktake.discover import Planner, scope_of, with_verdicts
from stocktake.fetch import Fetcher
from stocktake.ledger import Ledger
from stocktake.ledger.staging import Staging
from stocktake.model.alerts import Alert
from stocktake.model.errors import Interrupted
from stocktake.model.report import Progress

_TICK = 0.1
_SLOW_RATE = 10  # requests a second, at which one process has time to spare


class CrawlOptions(Struct, kw_only=True):
    retry: bool = False  # fetch only the pages of what is unknown
    workers: int | None = None  # processes on this machine; None starts them if that pays
    cluster: str | None = None
    progress: Callable[[Progress], None] | None = None
    stop: threading.Event | None = None


class Crawl:
    def __init__(
        self, reader: Reader, ledger: Ledger, staging: Staging, options: CrawlOptions
    ) -> None:
        self._reader, self._ledger, self._staging, self._options = reader, ledger, staging, options
        self._fetcher = Fetcher(reader.secrets.resolved, transport=reader.transport)
        self._executor = Executor(reader, self._fetcher, staging.sibling_page)
        self._pages = PageQueue(reader, ledger, staging, self._executor)
        self._planners: dict[str, Planner] = {}
        self._stage: Literal["collecting", "rechecking", "deciding"] = "collecting"

    async def run(self) -> Collected:
        """Everything observed is staged. The result says what the routes made of it."""
        kind: Literal["retry", "collect"] = "retry" if self._options.retry else "collect"
        collected = Collected(kind=kind, parsers=self._reader.parsers)
        try:
            async with asyncio.TaskGroup() as group:
                watching = group.create_task(self._watch())
                await self._crawl(collected)
                watching.cancel()
        except BaseExceptionGroup as errors:
            raise _first(errors) from None
        except asyncio.CancelledError:
            self._staging.flush()
            raise
        collected.requests = self._executor.requests
        collected.notices += [Alert(kind="not_sent", message=m) for m in self._executor.notices()]
        self._stage = "deciding"
        self._report_progress()
        return collected

    async def _crawl(self, collected: Collected) -> None:
        executor, concurrency = self._executor, self._reader.source.http.concurrency
        async with AsyncExitStack() as stack:
            if address := self._options.cluster:
                from stocktake.collect.cluster.client import connect

                cluster = await stack.enter_async_context(connect(address))
                self._fetcher.pace = cluster.pace
            await stack.enter_async_context(self._fetcher)
            try:
                async with asyncio.TaskGroup() as group:
                    workers = cluster.employ(executor, concurrency) if address else None
                    working = group.create_task(workers or self._add_workers(concurrency))
                    while self._options.workers and not (working.done() or executor.has_workers):
                        await asyncio.sleep(_TICK / 10)
                    await (self._collect(collected) if collected.full else self._retry())
                    working.cancel()
            except BaseExceptionGroup as errors:
                raise _first(errors) from None

    async def _add_workers(self, concurrency: int) -> None:
        executor, pages, wanted = self._executor, self._pages, self._options.workers
        is_slow = wanted is None and self._reader.source.http.rate <= _SLOW_RATE
        if wanted == 0 or is_slow or not may_use_workers(self._reader):
            return
        demand, is_high = Demand(self._reader.source.http.rate), bool(wanted)
        while not is_high:
            await asyncio.sleep(_TICK / 2)
            asked = pages.read + pages.failed + pages.skipped
            backlog = max(0, self._listed() - asked) if asked else 0
            is_high = demand.is_high(executor.requests, executor.running_here, backlog)
        await run_workers(executor, concurrency, wanted)

    async def _watch(self) -> None:
        while not (self._options.stop and self._options.stop.is_set()):
            self._report_progress()
            self._staging.flush_if_due()
            await asyncio.sleep(_TICK * 2.5)
        self._staging.flush()
        raise Interrupted("Stopped. What was fetched is kept, and the next run resumes from there.")

    def _listed(self) -> int:
        return max((planner.found for planner in self._planners.values()), default=0)

    def _report_progress(self) -> None:
        if show := self._options.progress:
            pages = self._pages.read, self._pages.failed
            show(Progress(self._stage, self._executor.requests, self._listed(), *pages))

    async def _collect(self, collected: Collected) -> None:
        reader, ledger, staging, http = (
            self._reader,
            self._ledger,
            self._staging,
            self._reader.source.http,
        )
        memory = ledger.memory()
        plans = revealed(with_verdicts(memory.plans, memory.accepted_alerts), reader.secrets)
        planners = self._planners = reader.planners(plans, staging.head.started_at)
        listings = Listings(reader, ledger, staging, self._executor, self._pages.announce)
        # Under a tight rate, pages would only stretch the walks, and give the order time to move.
        # A cluster's workers have all the concurrency between them.
        if http.rate >= 10 * http.concurrency and not self._options.cluster:
            await self._pages.drain(partial(listings.walk_all, planners))
        else:
            await listings.walk_all(planners)
            await self._pages.drain()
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
        await self._pages.drain()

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
        await self._pages.drain()


def _first(errors: BaseException) -> BaseException:
    return _first(errors.exceptions[0]) if isinstance(errors, BaseExceptionGroup) else errors
