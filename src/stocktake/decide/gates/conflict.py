"""Two selectors of a field read different values."""

from collections.abc import Iterator

from stocktake.decide.gates.gate import Change, Gate
from stocktake.model.alerts import Alert
from stocktake.model.observation import Layout
from stocktake.model.report import FieldCounts
from stocktake.model.text import some


class Conflict(Gate):
    reads_layouts = True
    _items = 0

    def count_unchanged(self, segment: str, layout: Layout | None, count: int) -> None:
        if layout and self.field.name in layout.conflicts:
            self._items += count

    def count(self, change: Change) -> None:
        source = change.seen.source_of(change.name)
        self.count_unchanged(change.segment, source.layout if source else None, 1)

    def learn(self, counts: FieldCounts) -> Iterator[Alert]:
        if self._items:
            said = f"The selectors of {self.field.name} disagree on {some(self._items, 'item')}"
            yield self.notice("selectors_disagree", f"{said}; the first one won.")
