"""Runs asynchronous work from plain code, and blocking work from asynchronous code."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

from stocktake.collect.loop import new_loop
from stocktake.model.systems import wait_awake

_T = TypeVar("_T")


def run_sync(coroutine: Coroutine[Any, Any, _T]) -> _T:
    """It has a thread and a loop of its own, so it works where a loop is running, as in Jupyter."""
    loop = new_loop()
    task = loop.create_task(coroutine)

    async def finish() -> _T:
        return await task

    def work() -> _T:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(finish())

    with ThreadPoolExecutor(1, "stocktake") as thread:
        result = thread.submit(work)
        try:
            wait_awake(lambda seconds: bool(wait([result], seconds).done))
            return result.result()
        finally:
            if not result.done():  # Ctrl-C
                loop.call_soon_threadsafe(task.cancel)


async def run_stoppable(work: Callable[[threading.Event], _T]) -> _T:
    """Cancelling sets the event that `work` was given, and waits for it to stop."""
    stop = threading.Event()
    running = asyncio.ensure_future(asyncio.to_thread(work, stop))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        stop.set()
        await asyncio.gather(running, return_exceptions=True)
        raise
