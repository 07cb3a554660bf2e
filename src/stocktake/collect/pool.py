"""Worker processes on this machine, started once a crawl is waiting for its own core."""

import asyncio
import gc
import os
import pickle
import signal
import sys
import threading
import time
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from stocktake.collect.executor import Executor, WorkerLost
from stocktake.collect.loop import new_loop
from stocktake.collect.reader import Reader
from stocktake.collect.worker import Done, TaskBatch, work
from stocktake.fetch import LocalPace, shared_hosts

_MOST_WORKERS = 3  # one coordinator can't stage what more of them read
_WORTH_SECONDS = 0.7  # of CPU, spent or foreseen; a process takes about half of that to start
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


def is_python() -> bool:
    """A program that embeds Python would start itself in place of a worker."""
    return Path(sys.executable or "").name.lower().startswith("python")


def may_use_workers(reader: Reader) -> bool:
    """A second login could end the first one's session, and the user's code stays where it is."""
    source = reader.source
    return is_python() and not any(
        [source.login, source.http.browser, source.parser, reader.transport]
    )


async def run_workers(executor: Executor, concurrency: int, wanted: int | None) -> None:
    """Until cancelled. This process keeps a share of the work, and of the concurrency."""
    import loky  # unlike multiprocessing, it neither forks nor runs the user's script again

    count = min(loky.cpu_count() - 1, _MOST_WORKERS) if wanted is None else wanted
    count = min(count, concurrency - 1)
    with shared_hosts() as shared:
        async with asyncio.TaskGroup() as group:
            for _ in range(count):
                group.create_task(_run_worker(executor, concurrency // (count + 1), shared.pace))


async def _run_worker(executor: Executor, slots: int, pace: LocalPace) -> None:
    from multiprocessing import Pipe

    import loky

    async def send(batch: TaskBatch) -> Done:
        try:
            answer = await asyncio.wrap_future(process.submit(_work, batch, pace.share()))
            done: Done = pickle.loads(answer.read_bytes())
            answer.unlink()
        except (BrokenExecutor, OSError):
            raise WorkerLost from None
        return done

    def stop() -> None:
        process.shutdown()
        ours.close()  # only now: the worker takes that for the coordinator's death

    theirs, ours = Pipe(duplex=False)
    with suppress(OSError, BrokenExecutor):  # the crawl only goes on without it
        process = loky.ProcessPoolExecutor(1, initializer=start_worker, initargs=(theirs,))
        try:
            await asyncio.wrap_future(process.submit(os.getpid))
            pace.share()
            await executor.fetcher.client.lend(slots)
            await executor.employ(send, slots)
            executor.fetcher.client.take_back(slots)
        finally:
            threading.Thread(target=stop).start()


# The rest runs in the worker.


@cache
def _state(pace_file: Path) -> tuple[asyncio.AbstractEventLoop, LocalPace]:
    """The loop has a thread of its own, and so goes on fetching between batches."""
    loop, pace = new_loop(), LocalPace()
    pace.join(pace_file)
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop, pace


def start_worker(coordinator: Any) -> None:
    def end_with_coordinator() -> None:
        with suppress(EOFError, OSError):
            coordinator.recv()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the coordinator's to handle
    gc.set_threshold(10_000)  # the default walks every request in flight again and again
    threading.Thread(target=end_with_coordinator, daemon=True).start()


def _work(batch: TaskBatch, pace_file: Path) -> Path:
    """Answers in a private file. A busy coordinator would read a pipe at 64 KB a thread switch."""
    loop, pace = _state(pace_file)
    done = asyncio.run_coroutine_threadsafe(work(batch, lambda: pace), loop).result()
    answer = pace_file.with_name(batch.worker)
    answer.write_bytes(pickle.dumps(done, pickle.HIGHEST_PROTOCOL))
    return answer
