"""What all the sources of one process know of each host, whichever thread they run on."""

import asyncio
import threading
import time
import uuid
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager

from stocktake.fetch.pace import LocalPace
from stocktake.fetch.robots import why_unreachable
from stocktake.model.http import Response
from stocktake.model.times import DAY

_POLL = 0.02


class SharedHosts:
    def __init__(self) -> None:
        self.name = uuid.uuid4().hex  # of its pace on a cluster
        self.pace = LocalPace()
        self._robots: dict[Hashable, Response] = {}
        self._reading: dict[Hashable, threading.Lock] = {}

    async def robots(self, request: Hashable, fetch: Callable[[], Awaitable[Response]]) -> Response:
        """One reply serves all who would send the same request. A failure is not passed on."""
        lock = self._reading.setdefault(request, threading.Lock())
        while not lock.acquire(blocking=False):
            await asyncio.sleep(_POLL)
        try:
            reply = self._robots.get(request)
            if not reply or time.time() - reply.fetched_at >= DAY:
                reply = await fetch()
            if not why_unreachable(reply):
                self._robots[request] = reply
            return reply
        finally:
            lock.release()


_holders: list[SharedHosts] = []
_holding = threading.Lock()


@contextmanager
def shared_hosts() -> Iterator[SharedHosts]:
    """Every fetcher holds it. It is forgotten when nobody does."""
    with _holding:
        _holders.append(shared := _holders[0] if _holders else SharedHosts())
    try:
        yield shared
    finally:
        with _holding:
            _holders.pop()
            if not _holders:
                shared.pace.close()
