"""Files, frames and dicts, all as batches."""

import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count, islice
from typing import Any, Protocol

from stocktake.intake.batch import BATCH_ROWS, Records, Unreadable
from stocktake.intake.files import Options, opened
from stocktake.intake.names import Names
from stocktake.intake.read_parquet import read_arrow
from stocktake.model.errors import UsageError, require


class Input(Protocol):
    name: str

    @property
    def content_hash(self) -> str | None:
        """None for what is not a file, and so may be readable only once."""

    def batches(
        self, names: Names, numeric: Mapping[str, str], options: Options
    ) -> Iterator[Records]: ...


class _InMemory:
    name, content_hash = "the given rows", None

    def __init__(self, rows: Any) -> None:
        self._rows = rows

    def batches(
        self, names: Names, numeric: Mapping[str, str], options: Options
    ) -> Iterator[Records]:
        if not hasattr(self._rows, "__arrow_c_stream__"):
            return self._dicts(iter(self._rows), names)
        return self._frame(names)

    def _frame(self, names: Names) -> Iterator[Records]:
        arrow = require("pyarrow", "parquet")
        try:
            stream = arrow.RecordBatchReader.from_stream(self._rows)
        except arrow.ArrowException as error:
            if not hasattr(self._rows, "notna"):
                raise UsageError(f"{self.name}: {error}") from None
            # A pandas column may mix text and numbers, which an Arrow column can't.
            cells = self._rows.astype(object).where(self._rows.notna(), None)
            yield from self._dicts(iter(cells.to_dict("records")), names)
            return
        try:
            yield from read_arrow(stream, names)
        except (Unreadable, arrow.ArrowException) as error:
            raise UsageError(f"{self.name}: {error}") from None

    def _dicts(self, rows: Iterator[Any], names: Names) -> Iterator[Records]:
        for start in count(1, BATCH_ROWS):
            # A generator may fill in and yield the same dict again and again.
            some = [dict(r) if isinstance(r, Mapping) else r for r in islice(rows, BATCH_ROWS)]
            if not some:
                return
            yield Records.of(range(start, start + len(some)), names.respell(some), "row")


@contextmanager
def opened_input(given: Any) -> Iterator[Input]:
    if isinstance(given, io.TextIOBase):
        raise UsageError("Open the file in binary mode, or give its path.")
    if isinstance(given, str | os.PathLike | io.IOBase):
        with opened(given) as file:  # type: ignore[arg-type]
            yield file
    elif isinstance(given, Mapping | bytes) or not (
        hasattr(given, "__iter__") or hasattr(given, "__arrow_c_stream__")
    ):
        raise UsageError(f"A {type(given).__name__} is not a file, a frame or a list of dicts.")
    else:
        yield _InMemory(given)
