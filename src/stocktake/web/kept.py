"""What outlasts a request: a search that goes on, a slow answer, a verdict that was just given."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from stocktake.browse import scan

_T = TypeVar("_T")


class Kept:
    """The latest few results. A key names all that its result depends on."""

    def __init__(self, most: int) -> None:
        self._most, self._lock = most, threading.Lock()
        self._results: OrderedDict[Hashable, Any] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """A second caller waits for the first one's result. A failure is not kept."""
        with self._lock:
            if key not in self._results:
                self._results[key] = make()
            self._results.move_to_end(key)
            if len(self._results) > self._most:
                self._results.popitem(last=False)
            result: _T = self._results[key]
            return result

    def soon(self, key: Hashable, make: Callable[[], _T], patient: bool = False) -> _T | None:
        """None while a thread is still making it, unless the caller is patient."""
        future = self.get(key, lambda: _started(make))
        if not wait([future], None if patient else scan.PATIENCE).done:
            return None
        if future.exception():
            with self._lock:
                self._results.pop(key, None)
        return future.result()


def _started(make: Callable[[], _T]) -> Future[_T]:
    """On a daemon thread, since an executor's would keep Ctrl-C waiting."""
    future: Future[_T] = Future()

    def work() -> None:
        try:
            future.set_result(make())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, name="stocktake-answer", daemon=True).start()
    return future
