"""The minority gate: an item's first price must be in the currency that most items have."""

from collections import Counter
from collections.abc import Iterable

from stocktake.decide.gates.gate import Change, FieldRun, Gate
from stocktake.decide.merge import Seen
from stocktake.extract import codes_of, same_currency
from stocktake.model.alerts import Alert
from stocktake.model.items import Item
from stocktake.model.report import FieldCounts


class Minority(Gate):
    cause, rank = "currency", 21
    why = "they are in another currency than most items"

    def __init__(self, field: FieldRun) -> None:
        super().__init__(field)
        self._usual: list[str] = self.remembered or []
        self._marks: Counter[str] = Counter()

    @classmethod
    def watches(cls, field: FieldRun) -> bool:
        return field.spec.type == "price" and field.spec.currency is None

    def count_item(self, item: Item, seen: Seen) -> None:
        name = self.field.name
        if mark := (item.currencies and item.currencies.get(name)) or seen.currency_of(name):
            self._marks[mark] += 1

    def judge(self) -> bool:
        marks = self._marks
        if self._usual or not marks:
            return not all(map(self._is_usual, marks))
        ((commonest, _),) = marks.most_common(1)
        alike = sum(count for mark, count in marks.items() if _is_alike(commonest, mark))
        # With no majority, it is a catalog of several countries.
        self._usual = [commonest] if alike * 2 > marks.total() else sorted(marks)
        return True  # a first run is counted only in part

    def may_hold(self, seen: Seen) -> bool:
        mark = seen.currency_of(self.field.name)
        return mark is not None and mark not in self._usual

    def holds(self, change: Change) -> bool:
        mark = change.seen.currency_of(change.name)
        has_its_own = change.item.currencies and change.name in change.item.currencies
        return not (mark is None or has_its_own or self._is_usual(mark))

    def explain(self) -> str:
        return f"{self.why}, which are in {' or '.join(self._usual)}"

    def lesson(self, change: Change) -> str | None:
        mark = change.seen.currency_of(change.name)
        return mark if mark and not self._is_usual(mark) else None

    def learn(self, counts: FieldCounts) -> Iterable[Alert]:
        if self._usual:
            self.remembered = self._usual
        return ()

    def _is_usual(self, mark: str) -> bool:
        return mark in self._usual or any(
            _is_alike(usual, mark) for usual in (*self._usual, *self.lessons)
        )


def _is_alike(usual: str, mark: str) -> bool:
    """Among bare dollars, a few that name another country's are foreign."""
    return "USD" in codes_of(mark) if usual == "$" else same_currency(usual, mark)
