"""A table of typed columns, which is all that the writers know of what they write."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from stocktake.source.fields import FieldType

# Column by column, because converting a whole column at once is several times quicker.
Cells: TypeAlias = Sequence[Sequence[Any]]
_BATCH_ROWS = 5_000


class Column(Struct, frozen=True):
    name: str
    # "moment" is a time of stocktake's own, "moments" has one for each of some names, and "names"
    # is a list of fields. "any" holds the values of several fields, and is text where types count.
    # A "share" is a number that a spreadsheet shows as a percentage.
    type: FieldType | Literal["moment", "moments", "names", "any", "share"] = "text"
    many: bool = False


class Table(Struct, frozen=True):
    title: str  # of its sheet in a workbook
    columns: Sequence[Column]
    read: Callable[[], Iterable[Cells]]  # Arrow may call it twice, and needs the same rows again
    legend: Sequence[tuple[str, str]] = ()  # terms and their meanings, for a workbook

    @classmethod
    def of_rows(
        cls,
        title: str,
        columns: Sequence[Column],
        rows: Callable[[], Iterable[Sequence[Any]]],
        legend: Sequence[tuple[str, str]] = (),
    ) -> "Table":
        def read() -> Iterator[Cells]:
            rest = iter(rows())
            while batch := list(islice(rest, _BATCH_ROWS)):
                yield list(zip(*batch, strict=True))

        return cls(title, columns, read, legend)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for cells in self.read():
            yield from zip(*cells, strict=True)

    def dicts(self) -> Iterator[dict[str, Any]]:
        names = self.names
        shared = [one.name for one in self.columns if one.type in ("names", "moments")]
        for row in self.rows():
            cells = dict(zip(names, row, strict=True))
            for name in shared:  # rows share their empty ones, and the caller may change these
                cells[name] = cells[name].copy()
            yield cells
