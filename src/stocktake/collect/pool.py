"""Worker processes on this machine, started once a crawl is waiting for its own core."""

import asyncio
import pickle
import threading
import time
from collections.abc import AsyncIterator
from concurrent.futures import BrokenExecutor
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path

from stocktake.collect.executor import Executor, WorkerLost
from stocktake.collect.loop import alongside, new_loop
from stocktake.collect.reader import Reader
from stocktake.collect.worker import Done, TaskBatch, work
from stocktake.fetch import LocalPace, shared_hosts
from stocktake.model.processes import can_start_processes, cores, process_pool

_MOST_WORKERS = 3  # one coordinator can't stage what more of them read
_WORTH_SECONDS = 0.7  # of CPU, spent or foreseen; a process takes about half of that to start
_SLOW_RATE = 10  # requests a second, at which one process has time to spare
_TICK = 0.05
_BUSY_SHARE, _PACED_SHARE = 0.6, 0.8


class Demand:
    """Tells when more processes would make a crawl quicker. Call it on the crawl's thread."""

    def __init__(self, rate: float) -> None:
        self._rate, self._busy, self._sent = rate, 0.0, 0
        self._last = time.monotonic(), time.thread_time(), 0

    def is_high(self, requests: int, running: int, backlog: int) -> bool:
        before, self._last = self._last, (time.monotonic(), time.thread_time(), requests)
        wall, cpu, sent = (now - then for now, then in zip(self._last, before, strict=True))
        is_busy = cpu > _BUSY_SHARE * wall and 0 < sent < _PACED_SHARE * self._rate * wall
        if not (is_busy and running > 1):
            return False
        self._busy, self._sent = self._busy + cpu, self._sent + int(sent)
        return self._busy * (1 + backlog / self._sent) >= _WORTH_SECONDS


@asynccontextmanager
async def local_workers(wanted: int | None, executor: Executor) -> AsyncIterator[None]:
    """With no number `wanted`, they start only if that pays."""
    started = asyncio.Event()
    async with executor.fetcher, alongside(_run_workers(executor, wanted, started)):
        if wanted:
            await started.wait()
        yield


def _may_have_workers(reader: Reader) -> bool:
    """A second login could end the first one's session, and the user's code stays where it is."""
    source = reader.source
    own = source.login, source.http.browser, source.parser, reader.transport
    return can_start_processes() and not any(own)


async def _run_workers(executor: Executor, wanted: int | None, started: asyncio.Event) -> None:
    """This process keeps a share of the work, and of the concurrency."""
    http, demand = executor.reader.source.http, Demand(executor.reader.source.http.rate)
    may_pay = wanted is None and http.rate > _SLOW_RATE
    if (wanted or may_pay) and _may_have_workers(executor.reader):
        is_due = bool(wanted)
        while not is_due:
            await asyncio.sleep(_TICK)
            is_due = demand.is_high(executor.requests, executor.running_here, executor.backlog())
        count = min(wanted or min(cores() - 1, _MOST_WORKERS), http.concurrency - 1)
        async with asyncio.TaskGroup() as group:
            for _ in range(count):
                group.create_task(_run_worker(executor, http.concurrency // (count + 1), started))
    started.set()


async def _run_worker(executor: Executor, slots: int, started: asyncio.Event) -> None:
    async def send(batch: TaskBatch) -> Done:
        try:
            answer = await asyncio.wrap_future(process.submit(_work, batch, pace_file))
            done: Done = pickle.loads(answer.read_bytes())
            answer.unlink()
        except (BrokenExecutor, OSError):
            raise WorkerLost from None
        return done

    # The crawl only goes on without one that can't start.
    cannot_start = suppress(OSError, BrokenExecutor, NotImplementedError)
    with cannot_start, shared_hosts() as shared, process_pool(1) as process:
        pace_file = shared.pace.share()
        await asyncio.wrap_future(process.submit(_load))
        await executor.fetcher.client.lend(slots)
        started.set()
        await executor.employ(send, slots)
        executor.fetcher.client.take_back(slots)


# The rest runs in the worker.


@cache
def _state(pace_file: Path) -> tuple[asyncio.AbstractEventLoop, LocalPace]:
    """The loop has a thread of its own, and so goes on fetching between batches."""
    loop, pace = new_loop(), LocalPace()
    pace.join(pace_file)
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop, pace


def _load() -> None:
    """To call it, a worker must import all that it will need."""


def _work(batch: TaskBatch, pace_file: Path) -> Path:
    """Answers in a private file. A busy coordinator would read a pipe at 64 KB a thread switch."""
    loop, pace = _state(pace_file)
    done = asyncio.run_coroutine_threadsafe(work(batch, lambda: pace), loop).result()
    answer = pace_file.with_name(batch.worker)
    answer.write_bytes(pickle.dumps(done, pickle.HIGHEST_PROTOCOL))
    return answer
