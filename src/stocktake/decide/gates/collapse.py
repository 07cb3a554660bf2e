"""The collapse gate: many different values become one, as when a placeholder is read."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from stocktake.decide.gates.gate import FEW, MANY, NEARLY_ALL, Change, FieldRun, Gate, is_near
from stocktake.model.alerts import Alert
from stocktake.model.items import Hold
from stocktake.model.report import FieldCounts

_MOST_TARGETS = 2_000
_LIVELY = 0.05  # of a text's values, in a run


class Target(Struct, gc=False):
    """A value that others changed to."""

    value: Any
    changes: int = 0
    far: int = 0  # of those, beyond half or double
    replaced: set[Any] = field(default_factory=set)  # the first few


def _hashable(value: Any) -> Any:
    return str(value) if isinstance(value, list) else value


class Collapse(Gate):
    cause, rank = "collapse", 55
    why = "many different values became one and the same"

    def __init__(self, field: FieldRun) -> None:
        super().__init__(field)
        self._targets: dict[Any, Target] = {}
        self._changes = self._far = 0
        self._top = Target(None)
        self._is_shut = False

    def count(self, change: Change) -> None:
        value, hold = change.value, change.earlier
        if change.previous is None or value is None or (hold and hold.value == value):
            return
        if (target := self._targets.get(name := _hashable(value))) is None:
            if len(self._targets) >= _MOST_TARGETS:
                # Only a value behind many changes matters, and that is never in this half.
                ranked = sorted(self._targets.items(), key=lambda t: -t[1].far - t[1].changes)
                self._targets = dict(ranked[: _MOST_TARGETS // 2])
            target = self._targets[name] = Target(value)
        is_far = not is_near(change.factor)
        self._changes += 1
        self._far += is_far
        target.changes += 1
        target.far += is_far
        if len(target.replaced) < MANY:
            target.replaced.add(_hashable(change.previous))

    def judge(self) -> bool:
        if not self._targets:
            return False
        self._top = top = max(self._targets.values(), key=lambda t: (t.far, t.changes))
        observed, variety = self.field.observed.total(), len(top.replaced)
        is_most = top.changes * 2 > observed
        if variety < FEW or (top.changes < MANY and not is_most):
            return False
        is_main = top.changes * 2 > self._changes
        if self.field.spec.type == "price" and not self.field.spec.many:
            is_suspect = self._is_no_price_match(top, is_main and variety >= MANY)
        else:
            is_calm = max([0, *self.field.shares]) < _LIVELY
            is_suspect = is_main and (is_most or (variety >= MANY and is_calm))
        self._is_shut = is_suspect and not self._is_known(top)
        return self._is_shut

    def _is_no_price_match(self, top: Target, is_main: bool) -> bool:
        """Rivals match a price, and an offer has one, but only among prices that were close."""
        is_wide = top.far * 4 >= top.changes and top.far * 2 > self._far
        is_level = is_main or top.changes >= NEARLY_ALL * self.field.observed.total()
        return is_wide or (is_level and max(top.replaced) * 2 >= min(top.replaced) * 3)

    def _is_known(self, target: Target) -> bool:
        """A value that a review accepted, or that a few at a time often change to."""
        name = str(target.value)
        is_usual = (self.remembered or []).count(name) >= 2 and self.field.spec.type != "price"
        return name in self.lessons or (
            is_usual and target.changes * 2 < self.field.observed.total()
        )

    def holds(self, change: Change) -> bool:
        return bool(change.value == self._top.value)

    def persists(self, change: Change, hold: Hold) -> bool:
        return bool(hold.value == change.value)

    def explain(self) -> str:
        return f"many different values became {str(self._top.value)[:60]!r}, as a placeholder would"

    def lesson(self, change: Change) -> str | None:
        return str(change.value) if self._is_shut and self.holds(change) else None

    def learn(self, counts: FieldCounts) -> Iterator[Alert]:
        if self._top.changes > 1 and not self._is_shut:
            self.remembered = [*(self.remembered or ()), str(self._top.value)[:80]][-MANY:]
        yield from ()
