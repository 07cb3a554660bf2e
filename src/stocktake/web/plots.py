"""The geometry of the plots. Across is in percent, so that a plot fits any width."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from msgspec import Struct

from stocktake.browse.item import Stretch
from stocktake.browse.runs import RunLine, SegmentDay, state_of
from stocktake.browse.values import is_number
from stocktake.model.coverage import Interval, SegmentCounts
from stocktake.model.report import FieldCounts

_FEWEST_SLOTS = 12  # so that a first run is a bar and not a wall
_MOST_HEAT_ROWS = 40
_HEAT_STEPS = 0.97, 0.9, 0.75, 0.5  # shares of a segment's peak
_NOISE_ITEMS = 2  # a small segment loses this many in ordinary trade
_MOST_STEPS = 400
_TOP, _BOTTOM = 12, 84  # of a value's plot, in pixels


def slots(count: int) -> list[tuple[str, str]]:
    step = 100 / max(count, _FEWEST_SLOTS)
    return [(f"{at * step:.3f}%", f"{step * 0.86:.3f}%") for at in range(count)]


def by_reason(fields: dict[str, FieldCounts]) -> dict[str, dict[str, int]]:
    """Items by reason and field, the commonest reason first."""
    found: dict[str, dict[str, int]] = {}
    for name, counts in fields.items():
        for reason, count in counts.reasons.items():
            found.setdefault(reason, {})[name] = count
    return dict(sorted(found.items(), key=lambda one: -max(one[1].values())))


class Cell(Struct):
    run: int
    listed: int
    state: str
    heat: int


def heat_map(runs: Sequence[RunLine]) -> tuple[dict[str, list[Cell]], int]:
    """The segments that fell furthest below their own peak so far, and how many there are."""
    none, rows = SegmentCounts(), {}
    for name in {name for run in runs for name in run.segments}:
        cells, peak = [], 0
        for run in runs:
            counts = run.segments.get(name, none)
            peak = max(peak, counts.listed + counts.sold_out)
            state = state_of(counts) if peak or name in run.segments else ""
            cells.append(Cell(run.run, counts.listed, state, _heat(counts, peak) if state else 0))
        rows[name] = cells

    def worst_first(name: str) -> tuple[int, int, str]:
        return -rows[name][-1].heat, -max(cell.heat for cell in rows[name]), name

    return {name: rows[name] for name in sorted(rows, key=worst_first)[:_MOST_HEAT_ROWS]}, len(rows)


def _heat(counts: SegmentCounts, peak: int) -> int:
    """Items that leave the listings as they sell out are no loss."""
    count = counts.listed + counts.sold_out
    if state_of(counts) in ("dark", "delisted"):
        return len(_HEAT_STEPS) + 1
    return 0 if peak - count <= _NOISE_ITEMS else sum(count / peak < step for step in _HEAT_STEPS)


def turning_points(days: Sequence[SegmentDay]) -> list[tuple[SegmentDay, SegmentDay | None]]:
    """Newest first: each day on which the counts moved, with the one before it."""

    def told(day: SegmentDay) -> tuple[int, ...]:
        return day.counts.listed, day.counts.unlisted, day.counts.sold_out, day.counts.unseen

    moved: list[tuple[SegmentDay, SegmentDay | None]] = [
        (day, before)
        for day, before in pairwise(days)
        if told(day) != told(before) or day.gone != 0
    ]
    return moved + [(day, None) for day in days[-1:]]


def axis_start(share: Interval, floor: float | None) -> float:
    """A round share below both the interval and the floor."""
    least = min(share.low, 1 if floor is None else floor)
    return next((start for start in (0.98, 0.96, 0.9, 0.8, 0.5) if start < least), 0.0)


class Step(Struct):
    stretch: Stretch
    x: float
    end: float
    y: float | None  # None for no value, and for one that is not a number
    from_y: float | None
    is_change: bool
    shade: int  # alternates with each change, for values that have no height


class ValuePlot(Struct):
    steps: list[Step]
    ticks: list[tuple[Any, float]]  # a value and its height; none unless the field holds numbers
    since: float
    until: float

    def x(self, moment: float) -> float:
        """The latest moment is short of the edge, so that what began then has a width."""
        share = (moment - self.since) / (self.until - self.since) if self.until > self.since else 0
        return round(min(max(share * 94, 0), 100), 2)


def value_plot(stretches: Sequence[Stretch], until: float) -> ValuePlot:
    stretches = stretches[-_MOST_STEPS:]
    plot = ValuePlot([], [], stretches[0].since, max(until, stretches[-1].since))
    edges = [*(plot.x(one.since) for one in stretches), 100]
    numbers = [one.value for one in stretches if is_number(one.value)]
    low, high = min(numbers, default=0), max(numbers, default=0)

    def height(value: Any) -> float | None:
        if not is_number(value):
            return None
        share = float((value - low) / (high - low)) if high > low else 0.5
        return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)

    before, shade = None, 1
    for one, (x, end) in zip(stretches, pairwise(edges), strict=True):
        is_change = one.value != before
        shade ^= is_change
        ys = height(one.value), height(before)
        plot.steps.append(Step(one, x, round(max(end, x + 0.2), 2), *ys, is_change, shade))
        before = one.value
    ends = dict.fromkeys([high, low] if numbers else [])
    plot.ticks = [(value, height(value) or 0) for value in ends]
    return plot
