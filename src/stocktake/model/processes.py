"""Worker processes that are safe to start from a library, and that end with their parent."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_spawning = threading.Lock()


def can_start_processes() -> bool:
    """A program that embeds Python would start itself, and a daemon may have no children."""
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    return is_python and not multiprocessing.current_process().daemon


def cores() -> int:
    import loky

    return int(loky.cpu_count())  # it knows of affinity and of a container's quota


@contextmanager
def process_pool(count: int) -> Iterator[Executor]:
    """Leaving it doesn't wait for the processes to end."""
    import loky  # unlike multiprocessing, it neither forks nor runs the user's script again

    def stop() -> None:
        pool.shutdown()
        ours.close()  # only now: a worker takes that for its parent's death

    theirs, ours = multiprocessing.Pipe(duplex=False)
    with _spawning:
        # Or a file such as random.py in the working folder would run in each new process.
        before, os.environ["PYTHONSAFEPATH"] = os.environ.get("PYTHONSAFEPATH", ""), "1"
        try:
            pool = loky.ProcessPoolExecutor(count, initializer=_start, initargs=(theirs,))
            pool.submit(os.getpid)  # the first task starts them all
        finally:
            os.environ["PYTHONSAFEPATH"] = before
    try:
        yield pool
    finally:
        threading.Thread(target=stop).start()


def _start(parent: Any) -> None:
    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            parent.recv()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    gc.set_threshold(10_000)  # the default walks every request in flight again and again
    threading.Thread(target=end_with_parent, daemon=True).start()
