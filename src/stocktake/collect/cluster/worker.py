"""A worker's part: fetch, read and compress a batch of pages. It never touches the ledger."""

import asyncio
import time
from contextlib import AsyncExitStack
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec
from distributed import get_worker
from msgspec import Struct

import stocktake
from stocktake.collect.cluster.pace import SharedPace
from stocktake.collect.tools import Tools
from stocktake.collect.visiting import Errand
from stocktake.fetch import Fetcher
from stocktake.ledger.archive import Sibling
from stocktake.model.errors import UsageError
from stocktake.model.staged import Visit, digest_of
from stocktake.source import Source

_IDLE_SECONDS = 30  # after which a run's connections and browser are closed


class Order(Struct, frozen=True):
    """What is the same for every batch of a run. The source's secrets are not filled in."""

    run: str
    source: Source
    slots: int  # requests in flight for one batch
    clock_ahead: float


class Done(Struct):
    visits: list[Visit]
    requests: int
    notices: list[str]
    worker: str


@cache
def build() -> str:
    """Installs from two commits share a version number, so the code itself is counted in."""
    files = sorted(Path(stocktake.__file__).parent.rglob("*.py"), key=Path.as_posix)
    code = "".join(file.read_text(encoding="utf-8") for file in files)
    return f"{version('stocktake')} (code {digest_of(code.encode()) % 2**32:08x})"


def refusal(member: str, theirs: str, ours: str) -> UsageError:
    return UsageError(
        f"The {member} has {theirs}, and this machine has stocktake {ours}. "
        "Install the same on both, and restart it."
    )


class _Shift:
    """One run's state on this worker: its connections, robots.txt, session and browser."""

    def __init__(self, order: Order) -> None:
        self._tools = Tools(order.source, lambda: time.time() + order.clock_ahead)
        self._order, self._worker = order, get_worker()
        pace = SharedPace(self._worker.scheduler, order.run)
        self._fetcher = Fetcher(self._tools.secrets.resolved, pace)
        self._stack = AsyncExitStack()
        self._opened = asyncio.ensure_future(self._stack.enter_async_context(self._fetcher))
        self._closing = asyncio.ensure_future(self._close_when_idle())
        self._sibling: Sibling | None = None
        self._batches = self._requests_told = 0
        self._used_at = time.monotonic()

    async def work(self, errands: list[Errand], sibling: bytes | None) -> Done:
        self._batches += 1
        try:
            await asyncio.shield(self._opened)
            if sibling and not self._sibling:
                self._sibling = Sibling(sibling)
            visits, waiting = [], iter(errands)

            async def lane() -> None:
                for errand in waiting:
                    visits.append(await self._visit(errand))

            await asyncio.gather(*(lane() for _ in range(self._order.slots)))
        finally:
            self._batches, self._used_at = self._batches - 1, time.monotonic()
        sent, self._requests_told = (
            self._fetcher.requests - self._requests_told,
            self._fetcher.requests,
        )
        notices = list(map(self._tools.secrets.hide, self._fetcher.notices()))
        return Done(visits, sent, notices, self._worker.address)

    async def _visit(self, errand: Errand) -> Visit:
        visit = await self._tools.visitor.visit(self._fetcher, errand)
        if (capture := visit.capture) and capture.body and self._sibling:
            capture.body = self._sibling.compressor.compress(capture.body)
            capture.compressed = True
        return visit

    async def _close_when_idle(self) -> None:
        """The coordinator may have been killed, so nothing waits for it to say goodbye."""
        while self._batches or time.monotonic() - self._used_at < _IDLE_SECONDS:
            await asyncio.sleep(1)
        del _shifts[self._worker.address, self._order.run]
        await self._stack.aclose()


_shifts: dict[tuple[str, str], _Shift] = {}


async def visit_batch(wanted: str, order: bytes, errands: bytes, sibling: bytes | None) -> bytes:
    """`wanted` is the coordinator's build. All else is MessagePack, which Dask leaves alone."""
    address = get_worker().address
    if build() != wanted:  # it joined after the run began
        raise refusal(f"worker {address}", f"stocktake {build()}", wanted)
    given = msgspec.msgpack.decode(order, type=Order)
    try:
        shift = _shifts.get((address, given.run)) or _Shift(given)
        _shifts[address, given.run] = shift
        done = await shift.work(msgspec.msgpack.decode(errands, type=list[Errand]), sibling)
    except UsageError as error:
        raise UsageError(f"On the worker {address}: {error}") from None
    return msgspec.msgpack.encode(done)
