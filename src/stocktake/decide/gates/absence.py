"""The absence gate: a whole segment is missing, or the same items came back under other keys."""

from collections import Counter
from collections.abc import Iterator

from stocktake.decide.gates.gate import FEW, MANY, RECENT, FieldRun, Gate
from stocktake.decide.merge import Seen, segment_of
from stocktake.model.alerts import Alert
from stocktake.model.items import RETIRED, Item
from stocktake.model.observation import Layout
from stocktake.model.report import FieldCounts

_STRAGGLERS = 0.05


class Absence(Gate):
    def __init__(self, field: FieldRun) -> None:
        super().__init__(field)
        self._present: Counter[str] = Counter()
        self._absent: Counter[str] = Counter()
        self._left: list[str] = []
        self._came: list[str] = []
        self._leaving = self._coming = 0  # in this run
        self.moved: Counter[str] = (
            Counter()
        )  # items that now name another segment, by their old one
        self.missing: dict[str, list[str]] = {}  # a few by segment, those of this run first
        self.dark: frozenset[str] = frozenset()

    @classmethod
    def watches(cls, field: FieldRun) -> bool:
        return field.name == field.source.item.key

    def count_unchanged(self, segment: str, layout: Layout | None, count: int) -> None:
        self._present[segment] += count

    def count_item(self, item: Item, seen: Seen) -> None:
        if item.values and not seen.routes:
            few = self.missing.setdefault(item.segment, [])
            few.insert(0 if item.routes else len(few), item.key)
            del few[3:]
        if seen.best and not item.values:
            self._present[segment_of(self.field.source, seen.values)] += 1
            self._coming += 1
            self._came += [item.key] * (self._coming <= 3)
        elif seen.best or seen.routes:
            self._present[item.segment] += 1
            if item.status == "live" and (now := segment_of(self.field.source, seen.values)):
                self.moved[item.segment] += now != item.segment
        elif item.values and item.status not in RETIRED:
            self._absent[item.segment] += 1
            if item.status == "live":
                self._leaving += 1
                self._left += [item.key] * (self._leaving <= 3)

    def judge(self) -> bool:
        self.dark = frozenset(
            name
            for name, absent in self._absent.items()
            if name and absent >= FEW and self._present[name] <= _STRAGGLERS * absent
        )
        return False

    def learn(self, counts: FieldCounts) -> Iterator[Alert]:
        before = self._present.total() - self._coming + self._leaving
        if not (self.field.run.full and before):
            return
        replaced, shares = min(self._leaving, self._coming), self.remembered or []
        self.remembered = [*shares, round(replaced / before, 4)][-RECENT:]
        # The second largest, so that one change of keys does not excuse the next.
        limit = (
            max(0.15, 3 * sorted(shares)[-2])
            if len(shares) >= 3
            else max(0.35, 2 * max([0, *shares]))
        )
        if replaced >= max(MANY / 2, limit * before):
            yield Alert(
                kind="keys_replaced",
                field=self.field.name,
                message=f"{self._leaving:,} of {before:,} items left, such as "
                f"{', '.join(self._left)}, and {self._coming:,} new ones came, such as "
                f"{', '.join(self._came)}. The site may now spell its keys another way.",
                next_step="Compare them in `stocktake changes --since "
                f"{self.field.run.run - 1}`. If they are the same items, choose a steadier key.",
                keys=tuple(self._left),
            )
