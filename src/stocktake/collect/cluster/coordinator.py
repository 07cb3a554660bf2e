"""Sends batches of item pages to a Dask cluster. Dask places them, and redoes a lost one."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import CancelledError
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import msgspec
from distributed import Client, KilledWorker, Security
from distributed.comm.addressing import get_address_host_port, parse_address

from stocktake.collect.cluster.pace import PaceKeeper, SharedPace
from stocktake.collect.cluster.worker import Done, Order, build, refusal, visit_batch
from stocktake.collect.tools import Tools
from stocktake.collect.visiting import Errand
from stocktake.ledger.staging import Staging
from stocktake.model.errors import StocktakeError, UsageError
from stocktake.model.staged import Visit
from stocktake.source.operations import Alerts, Archive

_CONNECT_SECONDS, _WORKERLESS_SECONDS = 10, 60
# A run that is stopped loses the batches under way, so each is about a second's work.
_BATCH_SECONDS, _BATCH_PAGES, _FIRST_PAGES_PER_SLOT = 1, 200, 4
_TLS_SETTINGS = "DASK_DISTRIBUTED__COMM__TLS__CA_FILE, __CLIENT__CERT and __CLIENT__KEY"
_decode_done = msgspec.msgpack.Decoder(Done).decode


class ClusterCrew:
    can_share = False  # so that the walks' requests and the workers' never exceed the concurrency

    def __init__(self, client: Any, tools: Tools, staging: Staging, threads: int) -> None:
        self._client, self._staging, http = client, staging, tools.source.http
        # A batch runs on each thread of the cluster, with its share of the concurrency.
        self.lanes = min(threads, http.concurrency)
        slots = http.concurrency // self.lanes
        allowed = http.rate * _BATCH_SECONDS / self.lanes
        self.batch = int(max(slots, min(slots * _FIRST_PAGES_PER_SLOT, allowed)))
        # Workers neither notify nor store, so they are not asked for those secrets.
        source = msgspec.structs.replace(tools.source, alerts=Alerts(), archive=Archive())
        order = Order(uuid.uuid4().hex, source, slots, tools.clock() - time.time())
        self._order = msgspec.msgpack.encode(order)
        self.pace = SharedPace(client.scheduler, order.run)
        self.requests = 0
        self.notices: list[str] = []
        self._notices_by_worker: dict[str, list[str]] = {}

    async def visit(self, errands: list[Errand]) -> list[Visit]:
        given = build(), self._order, msgspec.msgpack.encode(errands), self._staging.sibling_page()
        sent_at = time.perf_counter()
        future = self._client.submit(visit_batch, *given, pure=False)
        result = asyncio.ensure_future(future)  # a cancelled `gather` would print a traceback
        try:
            while not (await asyncio.wait([result], timeout=_CONNECT_SECONDS))[0]:
                await _threads(self._client)
            done = _decode_done(result.result())
        except (CancelledError, asyncio.CancelledError) as error:
            if not result.done():
                raise  # it is the run that was cancelled
            raise ConnectionError("the scheduler gave up a batch") from error
        finally:
            result.cancel()
            future.release()
        # It only grows: after one page that timed out, smaller batches would wait more often.
        fits = int(len(errands) * _BATCH_SECONDS / (time.perf_counter() - sent_at))
        self.batch = max(self.batch, min(fits, _BATCH_PAGES))
        self.requests += done.requests
        self._notices_by_worker[done.worker] = done.notices
        self.notices = [said for some in self._notices_by_worker.values() for said in some]
        return done.visits


@asynccontextmanager
async def cluster_crew(address: str, tools: Tools, staging: Staging) -> AsyncIterator[ClusterCrew]:
    _check_address(address)
    _check_encryption(address)
    with _explained(address):
        async with Client(  # type: ignore[no-untyped-call]
            address, asynchronous=True, set_as_default=False, timeout=_CONNECT_SECONDS
        ) as client:
            threads = await _threads(client)
            await _check_builds(client)
            await client.register_plugin(PaceKeeper())
            yield ClusterCrew(client, tools, staging, threads)


def _check_address(address: str) -> None:
    try:
        port = get_address_host_port(address)[1]
    except ValueError:
        port = 0
    if not 0 < port < 2**16:
        raise UsageError(
            f"{address!r} is not a Dask scheduler's address. Give tcp://HOST:PORT or "
            "tls://HOST:PORT, as the scheduler prints when it starts."
        )


def _check_encryption(address: str) -> None:
    try:
        settings = Security().get_connection_args("client")  # type: ignore[no-untyped-call]
    except OSError as error:
        said = f"The cluster's TLS files can't be used: {error.strerror}. Check {_TLS_SETTINGS}."
        raise UsageError(said) from None
    is_encrypted = parse_address(address)[0] in ("tls", "wss")
    if is_encrypted and not settings["ssl_context"]:
        raise UsageError(f"The cluster at {address} needs a certificate. Set {_TLS_SETTINGS}.")
    if settings["require_encryption"] and not is_encrypted:
        raise UsageError(f"Dask is set to require encryption, and {address} is not tls://.")


@contextmanager
def _explained(address: str) -> Iterator[None]:
    try:
        yield
    except (OSError, KilledWorker) as error:
        raise StocktakeError(
            f"The cluster at {address} failed: {error}. The next run resumes this one."
        ) from error


async def _threads(client: Any) -> int:
    try:
        await client.wait_for_workers(1, timeout=_WORKERLESS_SECONDS)
    except TimeoutError:
        raise ConnectionError(f"it has had no worker for {_WORKERLESS_SECONDS} s") from None
    return max(1, sum((await client.nthreads()).values()))


async def _check_builds(client: Any) -> None:
    def ask() -> str:  # sent whole, since the other side may have no stocktake to import it from
        try:
            from stocktake.collect.cluster.worker import build
        except ImportError:
            return "no stocktake that can work in a cluster"
        return f"stocktake {build()}"

    workers = await client.run(ask, on_error="ignore")
    builds = {f"worker {address}": theirs for address, theirs in workers.items()}
    builds["scheduler"] = await client.run_on_scheduler(ask)  # it keeps the pace
    for member, theirs in builds.items():
        if theirs != f"stocktake {build()}":
            raise refusal(member, theirs, build())
