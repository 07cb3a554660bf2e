"""Decides which listed addresses are fetched, has them fetched, and stages what came of each."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Coroutine
from typing import Any, TypeAlias

from stocktake.collect.executor import Executor
from stocktake.collect.pages import PageTask
from stocktake.collect.reader import Reader
from stocktake.decide.refresh import is_page_due, shortest_refresh
from stocktake.ledger import Ledger
from stocktake.ledger.staging import Staging
from stocktake.model.items import Item
from stocktake.model.staged import KnownPage, Visit

_TAKEN_AT_ONCE = 500
Address: TypeAlias = tuple[str, KnownPage | None]  # with what is known of its page


class PageQueue:
    def __init__(
        self, reader: Reader, ledger: Ledger, staging: Staging, executor: Executor
    ) -> None:
        self._reader, self._ledger, self._staging = reader, ledger, staging
        self._executor = executor
        self._refresh = shortest_refresh(reader.source, reader.extractor.page_fields)
        self._queue: deque[Address] = deque()
        self._changed = asyncio.Event()
        self._flying = self.read = self.failed = self.skipped = 0

    def announce(self) -> None:
        """Addresses have been added."""
        self._changed.set()

    async def drain(self, listing: Callable[[], Coroutine[Any, Any, None]] | None = None) -> None:
        """Until none is left and `listing`, which adds more, has ended. It can be called again."""
        async with asyncio.TaskGroup() as group:
            listed = group.create_task(listing() if listing else asyncio.sleep(0))
            listed.add_done_callback(lambda _: self.announce())
            while True:
                while self._flying < self._executor.width and (self._queue or self._refill()):
                    self._flying += 1
                    group.create_task(self._visit(*self._queue.popleft()))
                if listed.done() and not self._flying:
                    return
                self._changed.clear()
                await self._changed.wait()

    async def _visit(self, address: str, known: KnownPage | None) -> None:
        is_reread = known and known.salt != self._reader.packer.salt
        body = self._ledger.archive.get(known.hash) if known and is_reread else None
        visit = await self._executor.run(PageTask(address, known, body))
        self._staging.add_visit(visit)
        self._staging.flush_if_due()
        self.failed += visit.outcome == "failed"
        self.read += visit.outcome != "failed"
        self._flying -= 1
        self._changed.set()

    def _refill(self) -> bool:
        frontier = self._staging.frontier
        while not self._queue:
            if taken := frontier.take(_TAKEN_AT_ONCE):
                self._queue.extend(self._choose(taken))
            elif frontier.pending:
                self._staging.flush()
            else:
                return False
        return True

    def _choose(self, taken: list[Address]) -> list[Address]:
        """Without those that `refresh` spares. A hinted page that has come this far is due."""
        if not self._refresh:
            return taken
        reader, items = self._reader, defaultdict[str | None, list[Item]](list)
        for item in self._ledger.items.at(self._staging.frontier.listed(a for a, _ in taken)):
            items[item.address].append(item)
        oldest = self._staging.head.started_at - self._refresh
        due, hinted = [], self._staging.hints.among(address for address, _ in taken)
        for address, known in taken:
            rules = known and (known.salt, known.requester)
            is_fresh = (
                known and address not in hinted and rules == (reader.packer.salt, reader.requester)
            )
            is_fresh = known and is_fresh and known.read_at > oldest and not reader.reads_headers
            if is_fresh and not is_page_due(items[address], reader.extractor.page_fields, oldest):
                self._staging.add_visit(Visit(address, "not_due"))
                self.skipped += 1
            else:
                due.append((address, known))
        return due
