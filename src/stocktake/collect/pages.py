"""Works through the frontier: fetches each item page that is due, and stages what came of it."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Collection

from stocktake.collect.crew import Crew
from stocktake.collect.visiting import Errand
from stocktake.decide.refresh import is_page_due, shortest_refresh
from stocktake.ledger import Ledger
from stocktake.ledger.staging import Staging
from stocktake.model.items import Item
from stocktake.model.staged import KnownPage, Visit

_TAKEN_AT_ONCE = 500


class Pages:
    def __init__(
        self,
        ledger: Ledger,
        staging: Staging,
        crew: Crew,
        salt: int,
        page_fields: Collection[str],
    ) -> None:
        self._ledger, self._staging, self._crew, self._salt = ledger, staging, crew, salt
        self._page_fields = page_fields
        self._refresh = shortest_refresh(ledger.source, page_fields)
        self._queue: deque[tuple[str, KnownPage | None]] = deque()
        self._more = asyncio.Event()
        self._listing = False
        self.read = self.failed = 0

    def announce(self) -> None:
        """Addresses have been added."""
        self._more.set()

    async def drain(self, listing: Awaitable[None] | None = None) -> None:
        """Until none is left and `listing`, which adds more, has ended."""
        self._listing = listing is not None
        async with asyncio.TaskGroup() as group:
            for _ in range(self._crew.lanes):
                group.create_task(self._work())
            if listing is not None:
                await listing
                self._listing = False
                self.announce()

    async def _work(self) -> None:
        while True:
            if self._refill():
                share = min(self._crew.batch, -(-len(self._queue) // self._crew.lanes))
                errands = [self._errand(*self._queue.popleft()) for _ in range(share)]
                for visit in await self._crew.visit(errands):
                    self._stage(visit)
            elif self._listing:
                self._more.clear()
                await self._more.wait()
            else:
                return

    def _errand(self, address: str, known: KnownPage | None) -> Errand:
        is_stale = known and known.salt != self._salt
        body = self._ledger.archive.get(known.hash) if known and is_stale else None
        return Errand(address, known, body)

    def _stage(self, visit: Visit) -> None:
        self._staging.add_visit(visit)
        self.failed += visit.outcome == "failed"
        self.read += visit.outcome != "failed"
        self._staging.flush_if_due()

    def _refill(self) -> bool:
        frontier = self._staging.frontier
        while len(self._queue) < self._crew.lanes * self._crew.batch:
            taken = frontier.take(_TAKEN_AT_ONCE)
            if not taken and (self._queue or not frontier.pending):
                return bool(self._queue)
            if not taken:
                self._staging.flush()
            self._queue.extend(self._due(taken) if self._refresh else taken)
        return True

    def _due(self, taken: list[tuple[str, KnownPage | None]]) -> list[tuple[str, KnownPage | None]]:
        listed = self._staging.frontier.listed([address for address, _ in taken])
        items: defaultdict[str | None, list[Item]] = defaultdict(list)
        for item in self._ledger.items.at(listed):
            items[item.address].append(item)
        oldest = self._staging.head.started_at - (self._refresh or 0)
        due = []
        for address, known in taken:
            is_fresh = known and known.salt == self._salt and known.read_at > oldest
            if not is_fresh or is_page_due(items[address], self._page_fields, oldest):
                due.append((address, known))
            else:
                self._staging.add_visit(Visit(address, "not_due"))
        return due
