"""The sweep gate: a field other than a price changes nearly everywhere, and seldom does."""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from statistics import median
from typing import Any

from stocktake.decide.gates.gate import (
    FEW,
    MANY,
    NEARLY_ALL,
    RECENT,
    Change,
    FieldRun,
    Gate,
    is_near,
    ratio,
)
from stocktake.extract import availability_of
from stocktake.model.alerts import Alert
from stocktake.model.items import Hold
from stocktake.model.report import FieldCounts
from stocktake.model.text import some

_DATE, _FIGURE = re.compile(r"\d{4}-\d\d-\d\d"), re.compile(r"\d{1,6}(\.\d+)?")
_CALM = 0.02  # of a field's values, in a run
_SOLD_OUT = "OutOfStock", "SoldOut", "Discontinued"


def is_flip(previous: Any, value: Any) -> bool:
    if isinstance(previous, str) and isinstance(value, str):
        return bool(availability_of(previous) and availability_of(value))
    return isinstance(previous, bool) and isinstance(value, bool)


class Sweep(Gate):
    cause, rank = "drift", 61
    why = "most values changed at once, which this field doesn't usually do"

    def __init__(self, field: FieldRun) -> None:
        super().__init__(field)
        self._moved: Counter[str] = Counter()  # by segment, with nothing to explain it
        self._flips = self._sold_out = self._again = 0
        self._origins: dict[str, set[str]] = {}  # a few by segment, to tell one from many
        self._targets: set[str] = set()
        self._segments: set[str] = set()
        self._everywhere = False

    @classmethod
    def watches(cls, field: FieldRun) -> bool:
        return field.spec.type not in ("price", "currency") and not field.volatile

    def count(self, change: Change) -> None:
        previous, value, hold = change.previous, change.value, change.earlier
        if previous is None or not self._is_suspect(change):
            return
        if hold and hold.value == value:
            return
        self._moved[change.segment] += 1
        self._again += hold is not None
        if len(origins := self._origins.setdefault(change.segment, set())) < FEW:
            origins.add(str(previous))
        if len(self._targets) < FEW:
            self._targets.add(str(value))
        # A field of flips has few values, so the others are spared this question.
        if len(self._targets) < FEW and is_flip(previous, value):
            self._flips += 1
            self._sold_out += isinstance(value, str) and availability_of(value) in _SOLD_OUT

    def _is_suspect(self, change: Change) -> bool:
        if change.value is None or is_near(change.factor) or change.seen.is_confirmed(change.name):
            return False
        previous, value = change.previous, change.value
        if isinstance(previous, str) and isinstance(value, str):
            # A column that was left untyped: a time that goes forward, or a figure that moves.
            if _DATE.match(previous) and _DATE.match(value):
                return value < previous
            if _FIGURE.fullmatch(previous) and _FIGURE.fullmatch(value):
                return not is_near(ratio(Decimal(previous), Decimal(value)))
        return True

    def judge(self) -> bool:
        field, moved, observed = self.field, self._moved.total(), self.field.observed.total()
        usual = self._usual()
        if not moved or observed < MANY:
            return False
        if self._flips >= NEARLY_ALL * moved:
            # A category sells out or is restocked all the time; a whole catalog doesn't.
            is_most = moved >= NEARLY_ALL * observed or self._sold_out * 4 > observed * 3
            self._everywhere = is_most and moved > 2 * usual * observed
            return self._everywhere
        is_repair = len(set().union(*self._origins.values())) == 1 and len(self._targets) >= FEW
        is_restless = self._again * 2 > moved and (len(field.shares) < FEW or usual > _CALM)
        if is_repair or is_restless:
            return False
        is_lively = median(field.shares or [0]) >= _CALM / 2
        self._everywhere = moved > max(NEARLY_ALL if is_lively else 0.5, 2 * usual) * observed
        self._segments = self._swept_segments() if usual <= _CALM else set()
        return self._everywhere or bool(self._segments)

    def _usual(self) -> float:
        """The largest share of a recent run. An accepted one counts once there is a second."""
        now = self.field.run.run
        accepted = sorted(share for run, share in self.lessons if now - run <= RECENT)
        return float(max([0, *self.field.shares, *accepted[:-1]]))

    def _swept_segments(self) -> set[str]:
        """Those that change whole, while the rest of the catalog is calm."""
        observed = self.field.observed
        whole = {
            name: count
            for name, count in self._moved.items()
            if count >= max(MANY, NEARLY_ALL * observed[name])
            and len(self._origins[name]) >= FEW  # one value for another is a new name
        }
        is_calm = self._moved.total() - sum(whole.values()) <= _CALM * observed.total()
        return set(whole) if is_calm else set()

    def holds(self, change: Change) -> bool:
        is_there = self._everywhere or change.segment in self._segments
        return is_there and self._is_suspect(change)

    def persists(self, change: Change, hold: Hold) -> bool:
        # Once the catalog is back, the few that still differ have really changed meanwhile.
        is_trade = change.previous is None or is_flip(change.previous, change.value)
        is_over = is_trade and self.cause in self.field.lapsed
        return bool(hold.value == change.value) and not is_over and self._is_suspect(change)

    def lesson(self, change: Change) -> list[float] | None:
        if not (self._everywhere or self._segments):
            return None
        return [self.field.run.run, round(self._moved.total() / self.field.observed.total(), 4)]

    def learn(self, counts: FieldCounts) -> Iterator[Alert]:
        changed, observed = self.field.changed, self.field.observed.total()
        if (
            changed * 2 > observed >= MANY
            and not counts.held
            and max([0, *self.field.shares]) < 0.5
        ):
            said = f"{self.field.name} changed on {changed:,} of {some(observed, 'item')}."
            yield self.notice("wide_change", f"{said} It looks like trade, and was written.")
