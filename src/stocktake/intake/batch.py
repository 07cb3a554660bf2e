"""What every reader gives: batches of rows that are parsed only when asked for."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from msgspec import Struct

BATCH_ROWS = 2_000
Record: TypeAlias = dict[str, Any]


class BadRow(Struct, frozen=True):
    problem: str


class Records(Struct):
    numbers: Sequence[int]  # of each row's line, as the user's editor would show it
    parse: Callable[[Sequence[int]], list[Record | BadRow]]  # the rows at these positions
    # Rows with equal spellings, under an equal `dialect`, have equal wanted cells.
    spellings: Callable[[], Sequence[bytes]] | None = None
    dialect: str = ""
    unit: str = "line"
    # The field that ends the file with no line end after it, in a format where that may be a cut.
    open_end: str | None = None
    remarks: Sequence[str] = ()

    @classmethod
    def of(cls, numbers: Sequence[int], rows: Sequence[Record | BadRow], unit: str) -> "Records":
        return cls(numbers, lambda positions: [rows[at] for at in positions], unit=unit)


class Unreadable(Exception):
    """The whole file can't be used. The caller adds the file's name."""
