"""The rows that a buyer who holds an earlier delivery needs, to have the present one."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from stocktake.model.items import RETIRED
from stocktake.model.results import ExportRow
from stocktake.model.staged import digest_of

Batches = Iterable[list[ExportRow]]


class Increment:
    """`held` has each delivery that the buyer may hold. `rows` is ready once all are given."""

    def __init__(self, held: Iterable[Batches]) -> None:
        self._held = [{r.key: _digest(r) for batch in one for r in batch} for one in held]
        self.rows = 0

    def differing(self, delivered: Batches, everything: Batches) -> Iterator[list[ExportRow]]:
        """What is new or differs, and then what has left. `everything` has the gone items too."""
        for batch in delivered:
            yield self._counted([row for row in batch if self._differs(row)])
        left = set().union(*self._held)
        for batch in everything if left else ():
            yield self._counted([_leaving(row) for row in batch if row.key in left])

    def _differs(self, row: ExportRow) -> bool:
        return {held.pop(row.key, None) for held in self._held} != {_digest(row)}

    def _counted(self, rows: list[ExportRow]) -> list[ExportRow]:
        self.rows += len(rows)
        return rows


def _digest(row: ExportRow) -> int:
    """Times move with every run, so they are no difference. Which values are unknown is one."""
    about = repr((row.status, sorted(row.unknown), sorted((row.currencies or {}).items())))
    return digest_of(row.values + about.encode())


def _leaving(row: ExportRow) -> ExportRow:
    return row if row.status in RETIRED else replace(row, status="left_out")
