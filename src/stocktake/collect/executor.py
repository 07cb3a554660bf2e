"""Runs each task wherever the fewest are waiting: in this process, or on a worker."""

import asyncio
import pickle
import time
import uuid
from collections.abc import Awaitable, Callable, Coroutine
from itertools import count
from typing import Any, TypeAlias, TypeVar

from msgspec.structs import replace

from stocktake.collect.reader import Reader
from stocktake.collect.worker import Done, Task, TaskBatch
from stocktake.fetch import Fetcher
from stocktake.source.operations import Alerts, Archive

_Result = TypeVar("_Result")
# Takes a batch to one worker: a process of the pool, or of a cluster.
Send: TypeAlias = Callable[[TaskBatch], Awaitable[Done]]

_TASKS_PER_SLOT, _FEWEST_TASKS = 3, 32  # some wait out a retry, or another host
_QUEUED_SECONDS, _MOST_TASKS = 0.15, 512


class WorkerLost(Exception):
    """Its tasks are done elsewhere."""


class _Queue:
    """The tasks of one worker."""

    def __init__(self) -> None:
        self.waiting: dict[int, tuple[Task[Any], asyncio.Future[Any]]] = {}
        self.added = asyncio.Event()
        self.depth = 0  # enough to keep it busy while a batch travels
        self.notices: list[str] = []


class Executor:
    def __init__(
        self, reader: Reader, sibling: Callable[[], bytes | None], backlog: Callable[[], int]
    ) -> None:
        """`backlog` gives the number of tasks that are known to be still to come."""
        self.reader, self._sibling, self.backlog = reader, sibling, backlog
        self.fetcher = Fetcher(reader.secrets.resolved, transport=reader.transport)
        self._queues: list[_Queue] = []
        self._numbers = count()
        self._narrowest = max(_TASKS_PER_SLOT * reader.source.http.concurrency, _FEWEST_TASKS)
        self.width = self._narrowest  # how many tasks to keep going
        self.running_here = self._requests = 0
        self.has_cluster = False  # which then does every task that it may

    @property
    def requests(self) -> int:
        return self.fetcher.requests + self._requests

    @property
    def has_workers(self) -> bool:
        return bool(self._queues)

    def notices(self) -> list[str]:
        own = map(self.reader.secrets.hide, self.fetcher.notices())
        return list(dict.fromkeys([*own, *(said for q in self._queues for said in q.notices)]))

    async def run(self, task: Task[_Result], has_secrets: bool = False) -> _Result:
        while self._queues and not (has_secrets and self.has_cluster):
            queue = min(self._queues, key=lambda queue: len(queue.waiting))
            # A worker needs the longer queue, since its tasks also spend time travelling.
            if len(queue.waiting) >= 2 * self.running_here and not self.has_cluster:
                break
            result: asyncio.Future[_Result | None] = asyncio.Future()
            queue.waiting[next(self._numbers)] = task, result
            queue.added.set()
            if (done := await result) is not None:
                return done
        self.running_here += 1
        try:
            return await task.run(self.reader, self.fetcher)
        finally:
            self.running_here -= 1

    def employ(
        self, send: Send, slots: int, pack: Callable[[Any], bytes] = pickle.dumps
    ) -> Coroutine[Any, Any, None]:
        """Add a worker with this share of `concurrency`. It works while the result is run."""
        reader = self.reader
        # Workers neither notify nor store, so they are not asked for those secrets.
        source = replace(reader.source, alerts=Alerts(), archive=Archive())
        setup = pack((source, reader.packer.salt, reader.clock() - time.time(), reader.transport))
        self._queues.append(queue := _Queue())
        return self._feed(queue, send, TaskBatch(uuid.uuid4().hex, setup, slots, {}, [], {}, None))

    async def _feed(self, queue: _Queue, send: Send, blank: TaskBatch) -> None:
        client, sent, sibling = self.fetcher.client, set[int](), None
        while True:
            if not queue.waiting:
                queue.added.clear()
                await queue.added.wait()
            tasks = {n: task for n, (task, _) in queue.waiting.items() if n not in sent}
            batch = replace(blank, tasks=tasks, robots={} if sent else client.robots_replies)
            if not (sent and sibling):
                batch.sibling = sibling = self._sibling()
            if not self.reader.source.login:  # with one, each worker has a session of its own
                batch.cookies = list(client.cookies.received.values())
            sent.update(tasks)
            sent_at = time.perf_counter()
            try:
                done = await send(batch)
            except WorkerLost:
                return self._dismiss(queue)
            self._receive(queue, done, time.perf_counter() - sent_at)
            sent = sent - done.results.keys() if done.is_busy else set()
            await asyncio.sleep(0)  # those who have their results bring more tasks

    def _receive(self, queue: _Queue, done: Done, seconds: float) -> None:
        for number, result in done.results.items():
            _, awaited = queue.waiting.pop(number)
            if not awaited.cancelled():
                awaited.set_result(result)
        self._requests += done.requests
        queue.notices = done.notices or queue.notices
        fits = min(int(len(done.results) * _QUEUED_SECONDS / seconds), _MOST_TASKS)
        queue.depth = (3 * queue.depth + fits) // 4
        places = len(self._queues) + (not self.has_cluster)
        self.width = max(self._narrowest, places * max(queue.depth, _FEWEST_TASKS))

    def _dismiss(self, queue: _Queue) -> None:
        self._queues.remove(queue)
        for _, awaited in queue.waiting.values():
            if not awaited.cancelled():
                awaited.set_result(None)
