"""Makes a slice's narrower slices, and checks that the site heeded their filters."""

from collections import Counter
from typing import Any

from stocktake.discover.cuts import FILL, cut, parts_for, tile
from stocktake.discover.query import Query
from stocktake.discover.site import Site
from stocktake.discover.slices import Slice

_BLIND_PARTS = 8
_ECHO = 0.7  # of a first page; the order may move between two requests
_PROFILE_ROWS = 150
_PROFILE_STRETCHES = 16


def next_axis(part: Slice, query: Query, site: Site) -> str | None:
    """The axis that served last run, or else the first in the file that can still narrow it."""
    tried = {division.axis for division in part.divisions}
    for name in (*([part.plan["axis"]] if part.plan else []), *query.route.axes):
        if name in tried or name in site.unusable:
            continue
        if axis := query.ranges.get(name):
            band = part.band(name, axis.whole)
            if band.low < band.high:
                return name
        elif name not in part.filters:
            return name
    return None


def by_values(part: Slice, name: str, values: dict[str, Any]) -> list[Slice]:
    plans = _plans_inside(part, name)
    return [_narrow(part, name, value, plans.get(text)) for text, value in values.items()]


def by_range(part: Slice, name: str, query: Query, site: Site) -> list[Slice]:
    axis = query.ranges[name]
    band = part.band(name, axis.whole)
    plans = _plans_inside(part, name)
    bands = tile(band, set(map(int, plans)))
    if len(bands) == 1:
        steps = map(axis.step_of, part.shown.get(name, ()))
        seen = [step for step in steps if step is not None]
        parts, pile_share = _size_up(part, site)
        bands = cut(axis, band, seen, parts, pile_share, part.misled)
    return [_narrow(part, name, one, plans.get(str(one.low))) for one in bands]


def profile(part: Slice, query: Query) -> list[tuple[int, float]]:
    """How the rows of a band spread over it, if they were all seen and lie where they should."""
    axis = query.ranges.get(part.made_by.axis) if part.made_by else None
    shown = part.shown.get(axis.name, []) if axis else []
    if not axis or not shown or len(shown) != part.found:
        return []
    band = part.band(axis.name, axis.whole)
    steps = map(axis.step_of, shown[:: max(1, len(shown) // _PROFILE_ROWS)])
    sample = Counter(band.low - 1 if step is None else step for step in steps)
    if min(sample) < band.low or max(sample) > band.high:
        return []
    weight = part.found / sample.total()
    stretches = [(band.low, 0.0)]
    for step, count in sorted(sample.items()):
        if stretches[-1][1] >= part.found / _PROFILE_STRETCHES:
            stretches.append((step, 0.0))
        stretches[-1] = stretches[-1][0], stretches[-1][1] + count * weight
    return stretches


def note_skew(part: Slice, parts: list[Slice], site: Site) -> None:
    """A sample that leans one way leaves the bulk of the rows in the first or the last band."""
    for edge in parts[0], parts[-1]:
        counted = part.total and edge.total and site.is_exact(edge.total)
        edge.misled = not counted or edge.found + edge.missing > (part.found + part.missing) / 2


def is_ignored(part: Slice, parts: list[Slice], is_range: bool) -> bool:
    """Judged by which rows come, never by their values: rows may show prices with tax."""
    # Parts that share no rows can't each have twice their share of the same page.
    if len(parts) > 1 and all(_echoes(one, part, min(_ECHO, 2 / len(parts))) for one in parts):
        return True
    echoes = [one for one in parts if _echoes(one, part, _ECHO)]
    if not is_range or not echoes:
        return False
    if _count_too_many(part, parts):
        return True
    # One band may hold nearly everything, but then the others don't hold the same rows.
    others = frozenset().union(*(one.first_page for one in parts if one is not echoes[0]))
    return len(others & echoes[0].first_page) > len(echoes[0].first_page) / 3


def _count_too_many(part: Slice, parts: list[Slice]) -> bool:
    whole = part.total.count if part.total else 0
    counts = [one.total.count for one in parts if one.total and one.total.kind == "exact"]
    return whole % 100 > 0 and sum(counts) > 2 * whole


def _echoes(one: Slice, part: Slice, share: float) -> bool:
    if one.total != part.total or not one.first_page:
        return False
    longer = max(len(one.first_page), len(part.first_page))
    return len(one.first_page & part.first_page) > share * longer


def _size_up(part: Slice, site: Site) -> tuple[int, float]:
    """How many parts to make, and the share of the rows that fills one."""
    size = max(site.largest_page, 1)
    count = part.total.count if part.total else 0
    cap = site.cap or max(part.found // 4, size)
    if count > cap or (count and site.is_exact(part.total)):
        return parts_for(count, cap), FILL * cap / count
    # With no count, a part that is too large wastes a walk, and one too small only a page.
    parts = _BLIND_PARTS if (site.cap or part.found) >= 4 * size else 3
    return parts, 1 / parts


def _plans_inside(part: Slice, name: str) -> dict[str, Any]:
    return part.plan["parts"] if part.plan and part.plan["axis"] == name else {}


def _narrow(part: Slice, name: str, value: Any, plan: Any) -> Slice:
    return Slice(part.filters | {name: value}, part, part.address, plan)
