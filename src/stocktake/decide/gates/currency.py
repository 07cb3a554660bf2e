"""The currency gate: an amount in another currency is no change of price."""

from collections import Counter

from stocktake.decide.gates.gate import Change, FieldRun, Gate
from stocktake.extract import codes_of, same_currency


class Currency(Gate):
    cause, rank = "currency", 20
    why = "the page gives another currency than before"

    def __init__(self, field: FieldRun) -> None:
        super().__init__(field)
        self._is_code = field.spec.type == "currency"
        self._targets: Counter[str | None] = Counter()
        self._taking_over: set[str | None] = set()

    @classmethod
    def watches(cls, field: FieldRun) -> bool:
        return field.spec.type in ("price", "currency")

    def count(self, change: Change) -> None:
        if self._is_foreign(change):
            self._targets[self._code(change)] += 1

    def judge(self) -> bool:
        observed = self.field.observed.total()
        self._taking_over = {code for code, n in self._targets.items() if n * 2 > observed}
        return bool(self._targets)

    def holds(self, change: Change) -> bool:
        """A new item's price waits too, if most of the others do."""
        if change.previous is None and change.value is not None:
            return self._code(change) in self._taking_over
        return self._is_foreign(change)

    def _code(self, change: Change) -> str | None:
        return str(change.value) if self._is_code else change.seen.currency_of(change.name)

    def _is_foreign(self, change: Change) -> bool:
        if change.value is None:
            return False
        if self._is_code:
            return change.previous is not None
        before = change.item.currencies.get(change.name) if change.item.currencies else None
        now = self._code(change) if before else None
        if not before or not now or before == now:
            return False
        if before == "$" and "USD" not in codes_of(now) and change.value != change.previous:
            return True  # "CA$" might only spell out the "$", but then the amount would have stayed
        return not same_currency(before, now)


def currency_to_keep(before: str | None, now: str) -> str:
    """A day of bare "$" must not open the way from USD to CAD."""
    return before if before and codes_of(before) < codes_of(now) else now
