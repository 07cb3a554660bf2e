"""A snapshot of exported rows that can be read many times, on disk once it is large."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator

import msgspec

from stocktake.model.results import ExportRow

_IN_MEMORY = 2_000_000  # bytes
_decode = msgspec.msgpack.Decoder(list[ExportRow]).decode


class Spool:
    def __init__(self, batches: Iterable[list[ExportRow]]) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._spans: list[tuple[int, int]] = []
        self.rows = 0
        for batch in filter(None, batches):
            start = self._file.tell()
            self._spans.append((start, self._file.write(msgspec.msgpack.encode(batch))))
            self.rows += len(batch)

    def __iter__(self) -> Iterator[list[ExportRow]]:
        for start, size in self._spans:
            with self._lock:
                self._file.seek(start)
                packed = self._file.read(size)
            yield _decode(packed)


class Rereadable:
    """Rows that can be asked for again, as those of an open ledger can."""

    def __init__(self, read: Callable[[], Iterator[list[ExportRow]]]) -> None:
        self._read = read

    def __iter__(self) -> Iterator[list[ExportRow]]:
        return self._read()
