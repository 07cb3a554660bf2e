"""Gives the executor the workers of a Dask cluster, and replaces one that is lost."""

import asyncio
import pickle
import random
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import CancelledError
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker, Security, get_worker
from distributed.comm.addressing import get_address_host_port, parse_address

import stocktake
from stocktake.cluster.pace import PaceKeeper, SharedPace
from stocktake.collect.executor import Executor
from stocktake.collect.loop import alongside
from stocktake.collect.worker import Done, TaskBatch, dismiss, work
from stocktake.fetch import shared_hosts
from stocktake.model.errors import StocktakeError, UsageError
from stocktake.model.staged import digest_of

_CONNECT_SECONDS, _WORKERLESS_SECONDS = 10, 60
_MOST_LOSSES = 5  # in a row; perhaps a page is what kills them
_TLS_SETTINGS = "DASK_DISTRIBUTED__COMM__TLS__CA_FILE, __CLIENT__CERT and __CLIENT__KEY"


class _Places:
    """Which worker has each share of the run."""

    def __init__(self, client: Any, workers: list[str], pace: str) -> None:
        self._client, self._workers, self._pace_name = client, workers, pace
        self._losses = [0] * len(workers)
        self.names: set[str] = set()  # of the shares of this run that workers have

    async def send(self, place: int, batch: TaskBatch) -> Done:
        worker, given = self._workers[place], (build(), self._pace_name, pickle.dumps(batch))
        self.names.add(batch.worker)
        future = self._client.submit(_work, *given, pure=False, workers=[worker])
        result = asyncio.ensure_future(future)  # a cancelled `gather` would print a traceback
        try:
            while not (await asyncio.wait([result], timeout=1))[0]:
                if worker not in (alive := await _workers(self._client)):
                    return self._replace(place, alive)
            done: Done = result.result()
        except (CancelledError, asyncio.CancelledError) as error:
            if not result.done():
                raise  # it is the run that was cancelled
            raise ConnectionError("the scheduler gave up a batch") from error
        finally:
            result.cancel()
            future.release()
        self._losses[place] *= done.is_busy
        return done

    def _replace(self, place: int, alive: list[str]) -> Done:
        self._losses[place] += 1
        if self._losses[place] > _MOST_LOSSES:
            raise ConnectionError("one worker after another has died")
        self._workers[place] = min(alive, key=self._workers.count)
        return Done({}, False, 0, [])


def _pickled(setup: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(setup))
    except (TypeError, pickle.PicklingError) as error:
        raise UsageError(f"The transport or parser can't be sent to a cluster: {error}.") from None


@asynccontextmanager
async def cluster_workers(address: str, executor: Executor) -> AsyncIterator[None]:
    _check_address(address)
    _check_encryption(address)
    concurrency = executor.reader.source.http.concurrency
    with _explained(address), shared_hosts() as shared:
        async with Client(  # type: ignore[no-untyped-call]
            address, asynchronous=True, set_as_default=False, timeout=_CONNECT_SECONDS
        ) as client:
            workers = (await _workers(client))[:concurrency]
            await _check_builds(client)
            await client.register_plugin(PaceKeeper())
            places, slots = _Places(client, workers, shared.name), concurrency // len(workers)
            executor.has_cluster = True
            executor.fetcher.pace = SharedPace(client.scheduler, shared.name)
            sends = [partial(places.send, place) for place in range(len(workers))]
            try:
                async with (
                    executor.fetcher,
                    alongside(*(executor.employ(send, slots, _pickled) for send in sends)),
                ):
                    yield
            finally:
                with suppress(OSError):  # they also stop by themselves, a little later
                    await asyncio.wait_for(client.run(dismiss, places.names, on_error="ignore"), 2)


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


async def _workers(client: Any) -> list[str]:
    """In no order, so that runs with a low concurrency don't all take the same ones."""
    try:
        async with asyncio.timeout(_WORKERLESS_SECONDS):
            while not (workers := list(await client.nthreads())):
                await asyncio.sleep(0.1)
    except TimeoutError:
        raise ConnectionError(f"it has had no worker for {_WORKERLESS_SECONDS} s") from None
    return random.sample(workers, len(workers))


async def _check_builds(client: Any) -> None:
    def ask() -> str:  # sent whole, since the other side may have no stocktake to import it from
        try:
            from stocktake.cluster.client import build
        except ImportError:
            return "no stocktake that can work in a cluster"
        return f"stocktake {build()}"

    workers = await client.run(ask, on_error="ignore")
    builds = {f"worker {address}": theirs for address, theirs in workers.items()}
    builds["scheduler"] = await client.run_on_scheduler(ask)  # it keeps the pace
    for member, theirs in builds.items():
        if theirs != f"stocktake {build()}":
            raise _refusal(member, theirs, build())


@cache
def build() -> str:
    """Installs from two commits share a version number, so the code itself is counted in."""
    files = sorted(Path(stocktake.__file__).parent.rglob("*.py"), key=Path.as_posix)
    code = "".join(file.read_text(encoding="utf-8") for file in files)
    return f"{version('stocktake')} (code {digest_of(code.encode()) % 2**32:08x})"


def _refusal(member: str, theirs: str, ours: str) -> UsageError:
    return UsageError(
        f"The {member} has {theirs}, and this machine has stocktake {ours}. "
        "Install the same on both, and restart it."
    )


async def _work(wanted: str, pace: str, batch: bytes) -> Done:
    """Runs on a worker. `wanted` is the coordinator's build."""
    worker = get_worker()
    if build() != wanted:  # it joined after the run began
        raise _refusal(f"worker {worker.address}", f"stocktake {build()}", wanted)
    try:
        return await work(pickle.loads(batch), partial(SharedPace, worker.scheduler, pace))
    except UsageError as error:
        raise UsageError(f"On the worker {worker.address}: {error}") from None
