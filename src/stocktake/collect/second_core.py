"""Shares the parsing of replies with a second process, once parsing is what a run waits for.

The parser holds the interpreter's lock, so a thread would not help. Nor would `multiprocessing`:
it either forks the ledger's lock or runs the user's script again.
"""

import asyncio
import os
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, TypeAlias, TypeVar

from stocktake.extract import Extractor
from stocktake.model.http import Response
from stocktake.source import Source

# Starting the process costs about as much as these seconds of parsing.
_WORTH_SECONDS, _WORTH_SHARE = 0.12, 0.25
_MOST_PAGES, _MOST_BYTES = 64, 9_000_000  # handed over and not yet back
_BATCH_BYTES = 500_000  # half the pipe: one batch travels while another is parsed
_Read = TypeVar("_Read")
Reader: TypeAlias = Callable[[Extractor, Response], _Read]  # one that pickle can carry


class SharedParser:
    """Whatever the other process has no room for, or fails at, is parsed here."""

    def __init__(self, source: Source, extractor: Extractor) -> None:
        self._source, self._extractor = source, extractor
        self._helper: _Helper | None = None
        self._since, self._spent = time.monotonic(), 0.0
        self._pages = self._bytes = 0

    async def read(self, reader: Reader[_Read], reply: Response) -> _Read:
        helper, size = self._helper, len(reply.body)
        if helper and helper.ready and self._pages < _MOST_PAGES and self._bytes < _MOST_BYTES:
            self._pages, self._bytes = self._pages + 1, self._bytes + size
            try:
                if read := await helper.submit(reader, reply):
                    return read
            finally:
                self._pages, self._bytes = self._pages - 1, self._bytes - size
        started = time.monotonic()
        read = reader(self._extractor, reply)
        if not self._helper:
            self._count(started, time.monotonic())
        return read

    def _count(self, started: float, now: float) -> None:
        self._spent += now - started
        if self._spent >= _WORTH_SECONDS:
            if self._spent >= _WORTH_SHARE * (now - self._since) and _has_second_core():
                with suppress(OSError):
                    self._helper = _Helper(self._source)
            self._since, self._spent = now, 0.0

    def close(self) -> None:
        if self._helper:
            self._helper.close()


def _has_second_core() -> bool:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # A program that embeds Python would start itself.
    return cores > 1 and os.path.basename(sys.executable or "").lower().startswith("python")


class _Helper:
    """The process, with a thread for each pipe, so that it always has its next pages at hand."""

    def __init__(self, source: Source) -> None:
        self.ready = False
        self._loop = asyncio.get_running_loop()
        self._unsent: SimpleQueue[tuple[Reader[Any], Response] | None] = SimpleQueue()
        self._awaited: deque[asyncio.Future[Any]] = deque()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,  # it ends when this does
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a page that it fails at fails here too, and is told
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is the run's to handle
            pipesize=2**20,
        )
        self._threads = (
            threading.Thread(target=self._send, args=[self._process.stdin, source], daemon=True),
            threading.Thread(target=self._receive, args=[self._process.stdout], daemon=True),
        )
        for thread in self._threads:
            thread.start()

    def submit(self, reader: Reader[_Read], reply: Response) -> "asyncio.Future[_Read | None]":
        self._awaited.append(future := self._loop.create_future())
        self._unsent.put((reader, reply))
        return future

    def _send(self, pipe: IO[bytes], source: Source) -> None:
        with suppress(OSError):
            _write(pipe, source)
            while first := self._unsent.get():
                more = min(self._unsent.qsize(), _BATCH_BYTES // (len(first[1].body) + 1))
                jobs = [first, *(self._unsent.get() for _ in range(more))]
                if jobs[-1] is None:
                    return
                _write(pipe, jobs)

    def _receive(self, pipe: IO[bytes]) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            self.ready = pickle.load(pipe)
            while True:
                self._loop.call_soon_threadsafe(self._resolve, pickle.load(pipe))
        self._loop.call_soon_threadsafe(self._give_up)

    def _resolve(self, results: Sequence[object]) -> None:
        for result in results:
            if not (future := self._awaited.popleft()).cancelled():
                future.set_result(result)

    def _give_up(self) -> None:
        self.ready = False
        self._resolve([None] * len(self._awaited))

    def close(self) -> None:
        self._unsent.put(None)
        with suppress(OSError), self._process:
            self._process.kill()
            for thread in self._threads:
                thread.join()


def _write(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _serve() -> None:
    questions, answers = sys.stdin.buffer, sys.stdout.buffer
    extractor = Extractor(pickle.load(questions))
    _write(answers, True)
    while True:
        _write(answers, [reader(extractor, reply) for reader, reply in pickle.load(questions)])


if __name__ == "__main__":
    with suppress(EOFError):
        _serve()
