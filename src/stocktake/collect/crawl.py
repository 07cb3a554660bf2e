"""The network part of a run: walk the routes, read the pages, recheck what no route listed."""

import asyncio
import threading
from collections.abc import Callable
from functools import partial
from random import Random
from typing import Literal

from stocktake.collect.collected import Collected
from stocktake.collect.crew import Crew, LocalCrew
from stocktake.collect.hiding import hidden, revealed
from stocktake.collect.listings import Listings
from stocktake.collect.pages import Pages
from stocktake.collect.probe import Probing
from stocktake.collect.routes import route_findings
from stocktake.collect.second_core import SharedParser
from stocktake.collect.tools import Tools
from stocktake.decide.life import is_due_for_recheck
from stocktake.discover import Planner, scope_of
from stocktake.fetch import Fetcher
from stocktake.ledger import Ledger
from stocktake.ledger.staging import Staging
from stocktake.model.alerts import Alert
from stocktake.model.errors import Interrupted
from stocktake.model.report import Progress

_TICK = 0.1


class Collection:
    def __init__(
        self,
        tools: Tools,
        ledger: Ledger,
        staging: Staging,
        collected: Collected,
        progress: Callable[[Progress], None] | None,
        stop: threading.Event | None,
    ) -> None:
        self._tools, self._ledger, self._staging = tools, ledger, staging
        self._collected, self._progress, self._stop = collected, progress, stop
        self._source, self._parser = tools.source, SharedParser(tools.source, tools.extractor)
        self._planners: dict[str, Planner] = {}
        self._stage: Literal["collecting", "rechecking", "deciding"] = "collecting"

    async def run(self, cluster: str | None = None) -> None:
        """Fills in the `Collected` that it was given."""
        tools = self._tools
        if cluster is None:
            fetcher = Fetcher(tools.secrets.resolved)
            await self._run_with(fetcher, LocalCrew(tools, fetcher, self._parser))
            return
        from stocktake.collect.cluster.coordinator import cluster_crew

        async with cluster_crew(cluster, tools, self._staging) as crew:
            await self._run_with(Fetcher(tools.secrets.resolved, crew.pace), crew)

    async def _run_with(self, fetcher: Fetcher, crew: Crew) -> None:
        tools, self._fetcher, self._crew = self._tools, fetcher, crew
        salt, page_fields = tools.visitor.packer.salt, tools.extractor.page_fields
        self._pages = Pages(self._ledger, self._staging, crew, salt, page_fields)
        try:
            async with fetcher, asyncio.TaskGroup() as group:
                watching = group.create_task(self._watch())
                await (self._collect() if self._collected.full else self._retry())
                watching.cancel()
        except BaseExceptionGroup as errors:
            raise _first(errors) from None
        except asyncio.CancelledError:
            self._staging.flush()
            raise
        finally:
            self._parser.close()
        self._collected.requests = self._requests
        for said in dict.fromkeys([*map(tools.secrets.hide, fetcher.notices()), *crew.notices]):
            self._collected.notices.append(Alert(kind="not_sent", message=said))
        self._stage = "deciding"
        self._report_progress()

    @property
    def _requests(self) -> int:
        return self._fetcher.requests + self._crew.requests

    async def _watch(self) -> None:
        while not (self._stop and self._stop.is_set()):
            self._report_progress()
            self._staging.flush_if_due()
            await asyncio.sleep(_TICK)
        self._staging.flush()
        raise Interrupted("Stopped. What was fetched is kept, and the next run resumes from there.")

    def _report_progress(self) -> None:
        if self._progress:
            listed = max((planner.found for planner in self._planners.values()), default=0)
            pages = self._pages.read, self._pages.failed
            self._progress(Progress(self._stage, self._requests, listed, *pages))

    async def _collect(self) -> None:
        tools, collected = self._tools, self._collected
        plans = revealed(self._ledger.memory().plans, tools.secrets)
        planners = self._planners = tools.planners(plans, self._staging.head.started_at)
        listings = Listings(
            tools, self._ledger, self._staging, self._fetcher, self._parser, self._pages.announce
        )
        if self._crew.can_share:
            await self._pages.drain(listings.walk_all(planners))
        else:
            await listings.walk_all(planners)
            await self._pages.drain()
        hide = partial(hidden, secrets=tools.secrets)
        outcomes = {name: planner.outcome() for name, planner in planners.items()}
        collected.routes = {name: hide(outcome) for name, outcome in outcomes.items()}
        alerts, notices = route_findings(planners, outcomes)
        collected.alerts += map(hide, alerts)
        collected.notices += map(hide, notices)
        collected.plans = hide({name: p.memory() for name, p in planners.items()})
        collected.capped_families = listings.capped_families
        collected.scope_version = scope_of(self._source)
        probe = tools.secrets.resolved.probe
        if tools.fetches_pages or probe:
            await self._recheck()
        if probe:
            probing = Probing(probe, tools, self._ledger, self._staging, self._fetcher)
            collected.probe = await probing.run(Random())

    async def _recheck(self) -> None:
        """Not being listed is not being removed, so ask at the item's own address."""
        self._stage, staging = "rechecking", self._staging
        staging.flush()
        staging.index()
        for items in self._ledger.items.unsighted():
            due = (i for i in items if is_due_for_recheck(self._source, i, staging.head.started_at))
            staging.frontier.add(item.address for item in due if item.address)
            staging.flush_if_due()
        await self._pages.drain()
        self._collected.rechecked = True

    async def _retry(self) -> None:
        items, frontier = self._ledger.items, self._staging.frontier
        for strays in items.strays():
            for address, routes in strays:
                frontier.add([address], routes)
        for batch in items.irregular(["unknown"]) if self._tools.fetches_pages else ():
            listed_by = items.routes_of(item.key for item in batch)
            for item in batch:
                reasons = set(item.standing.unknown.values()) if item.standing else set()
                if item.address and reasons - {"held"}:
                    frontier.add([item.address], listed_by[item.key])
            self._staging.flush_if_due()
        await self._pages.drain()


def _first(errors: BaseException) -> BaseException:
    return _first(errors.exceptions[0]) if isinstance(errors, BaseExceptionGroup) else errors
