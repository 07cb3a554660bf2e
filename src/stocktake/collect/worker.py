"""A worker process's part in a run: it does the tasks that it is sent, and has no ledger."""

import asyncio
import pickle
import time
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from stocktake.collect.reader import Reader
from stocktake.fetch import Fetcher, Pace
from stocktake.ledger.archive import Sibling
from stocktake.model.http import Response

_Result_co = TypeVar("_Result_co", covariant=True)
_ANSWER_SECONDS = 0.15
_ABANDONED_SECONDS = 10  # the coordinator may have been killed, and then says no goodbye


class Task(Protocol[_Result_co]):
    async def run(self, reader: Reader, fetcher: Fetcher) -> _Result_co: ...


class TaskBatch(Struct):
    worker: str  # names its share of the run, with its own connections, login and browser
    setup: bytes  # the source with no secret filled in, its salt, the clock, and the transport
    slots: int  # its share of `concurrency`
    tasks: dict[int, Task[Any]]
    cookies: list[tuple[str, str]]
    robots: dict[str, Response]
    sibling: bytes | None


class Done(Struct):
    results: dict[int, Any]
    is_busy: bool  # if it is not, any task without a result was lost
    requests: int
    notices: list[str]


class _Worker:
    def __init__(self, batch: TaskBatch, pace: Pace) -> None:
        source, salt, ahead, transport = pickle.loads(batch.setup)
        self._reader = Reader(source, lambda: time.time() + ahead, transport)
        self._reader.packer.salt = salt  # a copy of the source may spell its defaults otherwise
        resolved = self._reader.secrets.resolved
        shared = replace(resolved, http=replace(resolved.http, concurrency=batch.slots))
        self._fetcher = Fetcher(shared, pace, self._reader.transport)
        self._running: dict[asyncio.Task[Any], int] = {}
        self._cookies: list[tuple[str, str]] = []
        self._requests_told, self._asked_at = 0, time.monotonic()
        self._opened = asyncio.ensure_future(self._fetcher.__aenter__())
        self.watching = asyncio.ensure_future(self._watch(batch.worker))

    async def work(self, batch: TaskBatch) -> Done:
        """Answers while it still has tasks, so that it never idles, nor waits for a slow page."""
        reader, fetcher, running = self._reader, await self._opened, self._running
        self._asked_at = time.monotonic()
        for url, line in batch.cookies:
            if (url, line) not in self._cookies:
                fetcher.client.cookies.keep(url, [line])
        self._cookies = batch.cookies
        for origin in batch.robots.keys() - fetcher.client.robots_replies.keys():
            fetcher.client.obey(origin, batch.robots[origin])
        if batch.sibling and not reader.sibling:
            reader.sibling = Sibling(batch.sibling)
        for number, task in batch.tasks.items():
            running[asyncio.create_task(task.run(reader, fetcher))] = number
        if older_half := list(running)[: (len(running) + 1) // 2]:
            await asyncio.wait(older_half, timeout=_ANSWER_SECONDS)
        results = {running.pop(task): task.result() for task in list(running) if task.done()}
        sent, self._requests_told = fetcher.requests - self._requests_told, fetcher.requests
        return Done(results, bool(running), sent, list(map(reader.secrets.hide, fetcher.notices())))

    async def _watch(self, name: str) -> None:
        try:
            await self._opened
            self._asked_at = time.monotonic()
            while (left := self._asked_at + _ABANDONED_SECONDS - time.monotonic()) > 0:
                await asyncio.sleep(left)
        finally:
            del _workers[name]
            for task in self._running:
                task.cancel()
            await self._opened
            await self._fetcher.__aexit__()


_workers: dict[str, _Worker] = {}


async def work(batch: TaskBatch, pace: Callable[[], Pace]) -> Done:
    if batch.worker not in _workers:
        _workers[batch.worker] = _Worker(batch, pace())
    return await _workers[batch.worker].work(batch)


async def dismiss(names: set[str]) -> None:
    for name in names & _workers.keys():
        _workers[name].watching.cancel()
