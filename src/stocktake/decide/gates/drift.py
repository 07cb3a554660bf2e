"""The drift gate: trade moves prices by many factors, and one mistake moves a group by one.

Only *far* moves are suspect: beyond half or double, with nothing on the item to vouch for them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from math import log
from typing import Any, NamedTuple

from msgspec import Struct

from stocktake.decide.gates.gate import (
    FEW,
    MANY,
    NEARLY_ALL,
    RECENT,
    Change,
    FieldRun,
    Gate,
    is_near,
    is_tenfold,
    ratio,
)
from stocktake.model.alerts import Alert
from stocktake.model.items import Hold
from stocktake.model.report import FieldCounts
from stocktake.model.text import some

_STEP = 0.02  # factors are counted in steps of 2%, and three steps in a row are "one factor"
_TENFOLD = 114  # in steps
_LONGEST_SALE = 90  # runs
_SALES_WITHIN = 30  # runs
_MOST_ORIGINS = 1_000


def _step(factor: float) -> int:
    return round(log(max(factor, 1e-9)) / _STEP)


def depth_of(factor: float) -> int:
    """The round percentage, such as 70, by which a price fell or rose back. Else 0."""
    paid = min(factor, 1 / factor) * 100 if factor > 0 else 0
    if 32.5 <= paid <= 34.5:
        return 67
    return 100 - 5 * round(paid / 5) if paid > 4.5 and abs(paid - 5 * round(paid / 5)) <= 0.5 else 0


class Moves(Struct):
    """Of one segment's prices, or of the catalog's."""

    changed: int = 0
    far: int = 0
    rises: int = 0  # of the far ones, as are the next two
    discounts: int = 0
    tenfold: int = 0  # and no discount
    held: int = 0  # since an earlier run, and in none of the counts above


class Day(NamedTuple):
    """A run that had far moves."""

    run: int
    far: int
    tenfold: int
    step: int  # the commonest
    is_trade: bool = True  # written or accepted
    changed: int = 0
    depths: Sequence[tuple[int, int]] = ()  # of its discounts, with their counts


class Drift(Gate):
    cause, rank = "drift", 60
    why = "they moved together, unlike this catalog's usual changes"

    def __init__(self, field: FieldRun) -> None:
        super().__init__(field)
        specs = field.source.fields.items()
        self._others = [n for n, spec in specs if spec.type == "price" and n != field.name]
        self._all, self._segments = Moves(), defaultdict[str, Moves](Moves)
        self._steps: Counter[int] = Counter()
        self._exact: dict[int, float] = {}  # a factor for each far step
        self._depths: Counter[int] = Counter()
        self._origins: Counter[Any] = Counter()  # of the far moves
        self._placeholder: Any = None
        self._factors: list[int] = []  # the steps at which a group is held
        self._astray: set[str] = set()  # the segments whose far moves are held
        self._swept: set[str] = set()  # and those in which that is most of the prices
        self._holds_tenfold = self._has_sales = False
        self._accepted = [Day(*day) for day in self.lessons]
        self._earlier = [Day(*day) for day in self.remembered or ()]
        self._sales = [d.step for d in self._accepted if field.run.run - d.run <= _LONGEST_SALE]

    @classmethod
    def watches(cls, field: FieldRun) -> bool:
        return field.spec.type == "price"

    def count(self, change: Change) -> None:
        factor, hold = change.factor, change.earlier
        if factor is None or factor == 1:
            return
        segment = self._segments[change.segment]
        if hold and (hold.value == change.value or self.persists(change, hold)):
            segment.held += hold.cause == self.cause
            return
        segment.changed += 1
        is_far = not is_near(factor)
        if is_far and self._is_vouched_for(change, factor):
            return
        self._steps[_step(factor)] += 1
        if is_far:
            self._exact[_step(factor)] = factor
            segment.far += 1
            segment.rises += factor > 1
            self._depths[depth := depth_of(factor)] += 1
            segment.discounts += bool(depth)
            segment.tenfold += is_tenfold(factor) and not depth
            if len(self._origins) < _MOST_ORIGINS or change.previous in self._origins:
                self._origins[change.previous] += 1

    def _is_vouched_for(self, change: Change, factor: float) -> bool:
        """By a second selector, by a list price that shows a sale, or by an accepted sale's end."""
        if self.field.volatile or change.seen.is_confirmed(change.name):
            return True
        if not 0.045 < factor < 22:
            return False
        for name in self._others:
            is_kept = change.seen.values.get(name) == change.previous
            is_regained = change.item.values.get(name) == change.value
            if is_kept != is_regained and is_kept == (factor < 1):  # both: the two are swapped
                return True
        return factor > 1 and any(
            -_TENFOLD < step < 0 and abs(step + _step(factor)) <= 1 for step in self._sales
        )

    def judge(self) -> bool:
        segments, observed = self._segments, self.field.observed
        totals = (sum(getattr(m, n) for m in segments.values()) for n in Moves.__struct_fields__)
        self._all = whole = Moves(*totals)
        self._has_sales = self._is_given_to_sales()
        far, tenfold = self._usual()
        size = observed.total()
        # Where sales are usual, their number says nothing of the other far moves.
        least = max(FEW, min(MANY, size // 5), 2 * far * (not self._has_sales))
        self._factors = list(self._groups(least, max(FEW, 2 * tenfold), size))
        origin, moved = next(iter(self._origins.most_common(1)), (None, 0))
        if moved >= max(FEW, NEARLY_ALL * whole.far) and self._largest_group() * 2 < moved:
            self._placeholder, self._factors = origin, []  # one stand-in became many real prices
            return False
        everywhere = self._is_astray(whole, size, least)
        self._astray = {
            name
            for name, moves in segments.items()
            if everywhere or self._is_astray(moves, observed[name], max(least, MANY))
        }
        self._holds_tenfold = whole.tenfold >= max(FEW, 2 * tenfold, whole.far / 2)
        if not (self._factors or self._astray or self._holds_tenfold or whole.held):
            return False
        is_swept = (whole.far + whole.held + everywhere * (whole.changed - whole.far)) * 2 > size
        self._swept = {
            name
            for name, moves in segments.items()
            if is_swept or (moves.far + moves.held) * 2 > max(observed[name], FEW)
        }
        return True

    def _usual(self) -> tuple[int, int]:
        """The far and the tenfold moves that two recent runs had: that is this catalog's trade."""
        now, days = self.field.run.run, (*self._earlier, *self._accepted)
        recent = [day for day in days if day.is_trade and now - day.run <= RECENT]
        far, tenfold = [day.far for day in recent], [day.tenfold for day in recent]
        return sorted([0, 0, *far])[-2], sorted([0, 0, *tenfold])[-2]

    def _is_given_to_sales(self) -> bool:
        """Deep discounts of three depths or more, written or not. A mistake has only one."""
        days = [day for day in self._earlier if self.field.run.run - day.run <= _SALES_WITHIN]
        days += [self._today] if self._all.far else []
        depths: Counter[int] = Counter()
        for day in days:
            depths.update(dict(day.depths))
        commonest = sum(count for _, count in depths.most_common(2))
        far = sum(day.far for day in days) - commonest
        changed = sum(day.changed for day in days) - commonest
        return depths.total() - commonest >= max(FEW, far * 2 / 3, changed / 20)

    def _is_sale(self, factor: float | None) -> bool:
        if not (self._has_sales and factor and depth_of(factor)):
            return False
        return not any(abs(_step(factor) - step) <= 2 for step in self._factors)

    def _at(self, step: int) -> int:
        return self._steps[step - 1] + self._steps[step] + self._steps[step + 1]

    def _largest_group(self) -> int:
        return max(map(self._at, self._exact), default=0)

    def _groups(self, least: int, least_tenfold: int, size: int) -> Iterator[int]:
        """The factors that stand out from those around them."""
        for step in self._exact:
            group = self._at(step)
            if group < (least_tenfold if abs(step) >= _TENFOLD else least):
                continue
            if self._has_sales and depth_of(self._exact[step]) and group * 2 < size:
                continue
            around = sum(n for other, n in self._steps.items() if 0.5 <= other / step <= 1.5)
            if (around - group) * 2 < group:
                yield step

    @staticmethod
    def _is_astray(moves: Moves, observed: int, least: int) -> bool:
        """Whether the moves are of many factors, and still no sale: the values are others'."""
        if moves.far < least or moves.discounts * 3 >= moves.far * 2:
            return False
        either_way = min(moves.rises, moves.far - moves.rises)
        is_shuffled = moves.changed * 2 > observed and either_way * 10 >= moves.changed
        return moves.far * 2 > moves.changed or is_shuffled

    def holds(self, change: Change) -> bool:
        factor, is_swept = change.factor, change.segment in self._swept
        if factor is None:  # a first price is likely as wrong
            is_fault = bool(self._factors or self._astray) or not self._has_sales
            return is_swept and is_fault and change.value is not None
        if is_near(factor):
            return is_swept and change.segment in self._astray and not self._factors
        if self._is_sale(factor) or self._is_vouched_for(change, factor):
            return False
        return is_swept or change.segment in self._astray or self._is_in_a_group(factor)

    def _is_in_a_group(self, factor: float) -> bool:
        is_beside = any(0.75 <= _step(factor) / step <= 1.25 for step in self._factors)
        return is_beside or (self._holds_tenfold and is_tenfold(factor))

    def persists(self, change: Change, hold: Hold) -> bool:
        if hold.cause != self.cause or self.field.volatile or change.seen.is_confirmed(change.name):
            return False
        if change.previous is None and self.cause in self.field.lapsed:
            return False
        is_most = self._all.held * 2 > self.field.observed.total()
        if self._is_sale(change.factor) and not is_most:
            return False  # it was held before the catalog had shown its ways
        is_alike = is_near(ratio(hold.value, change.value)) and not is_near(change.factor)
        return bool(hold.value == change.value) or (is_alike and change.previous is not None)

    def is_trade(self, change: Change) -> bool:
        """Whether a tenfold move has company that explains it."""
        whole = self._all
        if change.factor is None or self._placeholder == change.previous:
            return True
        if self._is_vouched_for(change, change.factor):
            return whole.changed * 2 > self.field.observed.total() or bool(depth_of(change.factor))
        return self._is_sale(change.factor)

    def explain(self) -> str:
        if not self._factors:
            return self.why
        factor = float(f"{self._exact[max(self._factors, key=self._steps.__getitem__)]:.2g}")
        likely = "another unit, such as cents" if is_tenfold(factor) else "another kind of price"
        return f"they all moved by a factor of about {factor:g}, which suggests {likely}"

    def lesson(self, change: Change) -> list[Any] | None:
        return list(self._today[:4]) if self._all.far and not is_near(change.factor) else None

    @cached_property
    def _today(self) -> Day:
        whole, steps = self._all, self._steps
        tenfold = sum(steps[step] for step in self._exact if abs(step) >= _TENFOLD)
        step = max(self._exact, key=steps.__getitem__)
        depths = [(depth, count) for depth, count in self._depths.items() if depth]
        return Day(self.field.run.run, whole.far, tenfold, step, False, whole.changed, depths)

    def learn(self, counts: FieldCounts) -> Iterator[Alert]:
        whole, observed = self._all, self.field.observed.total()
        if whole.far:
            is_held = self._factors or self._astray or counts.held * 2 >= whole.far
            self.remembered = [*self._earlier, self._today._replace(is_trade=not is_held)][-RECENT:]
        if whole.changed * 2 > observed >= MANY and not counts.held:
            said = f"{self.field.name} changed on {whole.changed:,} of {some(observed, 'item')}."
            yield self.notice("wide_change", f"{said} It looks like trade, and was written.")
