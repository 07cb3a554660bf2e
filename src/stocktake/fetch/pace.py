"""When each host may be sent its next request."""

import ctypes
import mmap
import sys
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Protocol, TypeAlias

from xxhash import xxh3_64_intdigest

Signal: TypeAlias = Literal["well", "failing", "limited", "pause"]

_FIRST_GAP = 0.01  # seconds; where backing off starts when the rate is unlimited
_MOST_SLOWDOWN = 4  # under 5xx, which may be one page's trouble and not the host's
_MOST_GAP_FAILING, _MOST_GAP_LIMITED = 0.1, 10.0
# Timers wake late. This much of it is made up, or high rates would fall short.
_JITTER = 0.016 if sys.platform == "win32" else 0.002
_HOSTS = 1 << 14


class Pace(Protocol):
    """Processes that crawl one host together share one of these."""

    async def claim(self, host: str, interval: float, delay: float) -> float:
        """Take the host's next turn and give 0, or give the seconds until it is worth asking.

        `interval` is the quiet that the caller's rate wants after its turn, and `delay` the
        Crawl-delay that it knows of, which then holds for every caller.
        """

    async def report(self, host: str, signal: Signal, pause: float) -> None:
        """Tell how a request went, and how long the host wants no more."""

    def is_slowed(self, host: str) -> bool:
        """Only then is "well" worth reporting."""


class _Host(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_uint64),  # a hash
        ("interval", ctypes.c_double),
        ("delay", ctypes.c_double),
        ("last_turn", ctypes.c_double),
        ("paused_until", ctypes.c_double),
        ("gap", ctypes.c_double),  # the interval after backing off, or 0
        ("slowed_at", ctypes.c_double),
        ("was_limited", ctypes.c_bool),  # so it recovers slowly
    )


_Table = _Host * _HOSTS


class LocalPace:
    """For any number of threads and, through a mapped file, this machine's worker processes."""

    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        self._clock, self._threads = clock, threading.Lock()
        self._processes: AbstractContextManager[object] = nullcontext()
        self._table = _Table.from_buffer(mmap.mmap(-1, ctypes.sizeof(_Table)))
        self._places: dict[str, int] = {}
        self._folder: TemporaryDirectory[str] | None = None

    def share(self) -> Path:
        """Move to a file, which other processes can `join`."""
        with self._threads:
            if not self._folder:
                folder = TemporaryDirectory(prefix="stocktake-", ignore_cleanup_errors=True)
                Path(folder.name, "pace").write_bytes(bytes(self._table))
                self.join(Path(folder.name, "pace"))
                self._folder = folder
            return Path(self._folder.name, "pace")

    def join(self, path: Path) -> None:
        from filelock import FileLock

        with path.open("r+b") as file:
            self._table = _Table.from_buffer(mmap.mmap(file.fileno(), 0))
        self._processes = FileLock(path.with_suffix(".lock"), poll_interval=0.0005)

    def close(self) -> None:
        del self._table  # Windows can't delete a file that is mapped
        if self._folder:
            self._folder.cleanup()

    async def claim(self, host: str, interval: float, delay: float = 0.0) -> float:
        place = self._place(host)
        state = self._table[place]
        if not (interval or delay or state.interval or state.delay or state.gap):
            return float(max(0.0, state.paused_until - self._clock()))  # there are no turns
        with self._threads, self._processes:
            state, now = self._table[place], self._clock()
            if delay > state.delay:  # the request for robots.txt has just been answered
                state.delay, state.last_turn = delay, now
            quiet = max(state.interval, state.delay, state.gap)
            due: float = max(state.paused_until, state.last_turn + quiet)
            if now < due:
                return due - now
            state.last_turn, state.interval = max(due, now - _JITTER), interval
            return 0.0

    async def report(self, host: str, signal: Signal, pause: float) -> None:
        place = self._place(host)
        with self._threads, self._processes:
            state, now = self._table[place], self._clock()
            interval = max(state.interval, state.delay)
            state.paused_until = max(state.paused_until, now + pause)
            if signal == "well":
                state.gap *= 0.95 if state.was_limited else 0.5
                if state.gap < max(interval, _FIRST_GAP / 10):
                    state.gap, state.was_limited = 0.0, False
            # Requests that were in flight together fail together, and count once.
            elif signal != "pause" and (not state.gap or state.last_turn >= state.slowed_at):
                most = _MOST_GAP_LIMITED if signal == "limited" else _MOST_GAP_FAILING
                most = max(most, interval * _MOST_SLOWDOWN, state.gap)
                if not (state.gap or interval):
                    state.last_turn = now - _JITTER
                state.gap = min(most, 2 * max(state.gap, interval, _FIRST_GAP))
                state.slowed_at = now
                state.was_limited |= signal == "limited"

    def is_slowed(self, host: str) -> bool:
        return bool(self._table[self._place(host)].gap)

    def _place(self, host: str) -> int:
        if host not in self._places:
            name = xxh3_64_intdigest(host.encode()) or 1
            with self._threads, self._processes:
                places = ((name + step) % _HOSTS for step in range(_HOSTS))
                free = (at for at in places if self._table[at].name in (0, name))
                self._places[host] = place = next(free, name % _HOSTS)
                if not self._table[place].name:
                    self._table[place] = _Host(name, last_turn=float("-inf"))
        return self._places[host]
