"""What a second route or a probe would show, before any request is spent on it."""

from collections.abc import Iterator, Sequence
from math import ceil

from stocktake.coverage.binomial import clopper_pearson
from stocktake.coverage.capture import chapman, profile
from stocktake.coverage.grades import LEAST_OVERLAP
from stocktake.coverage.shares import share_of, stated
from stocktake.model.coverage import Forecast, Plan, ProbeForecast
from stocktake.model.errors import UsageError

MAX_COUNT = 10**12
MAX_PROBE = 100_000
USUAL_PROBES = 100, 400, 1_500
_SECOND_SHARES = 0.01, 0.02, 0.05, 0.1, 0.2, 0.4
_BUDGET_SHARES = 0.05, 0.1, 0.2, 0.3, 0.4, 0.5


def plan_route(
    size: int,
    *,
    first: int | None = None,
    second: int | None = None,
    budget: int | None = None,
    per_request: tuple[float, float] = (1, 1),
    probe: int | None = None,
    density: float = 1.0,
) -> Plan:
    """What to expect of a second route or a probe, in a catalog of about `size` items.

    `first` and `second` are the items that each route lists. Or `budget` requests are split between
    routes that list `per_request` items each. `probe` is the live items to draw from a range in
    which the share `density` of ids is live.
    """
    check_counts(size=size, first=first, second=second, budget=budget, probe=probe)
    if probe and probe > MAX_PROBE:
        raise UsageError(f"A probe draws at most {MAX_PROBE:,} items.")
    if not 1e-9 <= density <= 1:
        raise UsageError("`density` is the share of ids that are live: above 0, and at most 1.")
    if not all(0 < items <= MAX_COUNT for items in per_request):
        raise UsageError("`per_request` is the items that a request lists, which is above 0.")
    routes = _routes_to_plan(size, first, second, budget, per_request, probe)
    share = min(1.0, (first or max((r.found for r in routes), default=size)) / size)
    draws = sorted({min(size, draws) for draws in ([probe] if probe else USUAL_PROBES)})
    return Plan(
        size=size,
        routes=tuple(routes),
        probes=tuple(probe_forecast(count, share, density) for count in draws),
        warnings=tuple(thin_overlaps(size, routes)),
    )


def _routes_to_plan(
    size: int,
    first: int | None,
    second: int | None,
    budget: int | None,
    per_request: tuple[float, float],
    probe: int | None,
) -> list[Forecast]:
    if budget and (first or second):
        raise UsageError("Give a `budget` to split, or the routes' sizes, but not both.")
    if budget:
        return budget_splits(size, budget, per_request)
    if first:
        return [forecast(size, first, second)] if second else second_routes(size, first)
    if probe and not second:
        return []
    raise UsageError("Give the `first` route's items, a request `budget`, or a `probe` size.")


def check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and not (isinstance(count, int) and 1 <= count <= MAX_COUNT):
            raise UsageError(f"`{name}` is a whole number from 1 to {MAX_COUNT:,}, not {count!r}.")


def forecast(
    size: int, first: int, second: int, requests: tuple[int, int] | None = None
) -> Forecast:
    first, second = min(first, size), min(second, size)
    overlap = first * second / size
    both = round(overlap)
    found = first + second - both
    margin = completeness = None
    if overlap >= LEAST_OVERLAP:
        textbook = chapman(first, second, both)
        margin = round((textbook.high - textbook.estimate) / textbook.estimate, 4)
        completeness = share_of(found, profile((first, second), found))
    return Forecast(
        first=first,
        second=second,
        requests=requests,
        overlap=round(overlap, 1),
        found=found,
        margin=margin,
        completeness=completeness,
    )


def second_routes(size: int, first: int) -> list[Forecast]:
    seconds = sorted({ceil(size * share) for share in _SECOND_SHARES})
    return [forecast(size, first, second) for second in seconds]


def budget_splits(size: int, budget: int, per_request: tuple[float, float]) -> list[Forecast]:
    spends = sorted({ceil(budget * share) for share in _BUDGET_SHARES})
    splits = [(budget - spend, spend) for spend in spends]
    return [
        forecast(size, int(one * per_request[0]), int(other * per_request[1]), (one, other))
        for one, other in splits
    ]


def probe_forecast(draws: int, share: float, density: float) -> ProbeForecast:
    return ProbeForecast(
        size=draws,
        requests=ceil(draws / density),
        completeness=stated(clopper_pearson(round(draws * share), draws)),
        best_low=stated(clopper_pearson(draws, draws)).low,
    )


def thin_overlaps(size: int, forecasts: Sequence[Forecast]) -> Iterator[str]:
    for thin in forecasts:
        if thin.margin is None:
            told = (
                f"Routes of {thin.first:,} and {thin.second:,} items would share about "
                f"{thin.overlap:g}. An overlap in single digits gives no estimate."
            )
            # Twice the least overlap, since the real one falls short of its mean half the time.
            needed = ceil(2 * LEAST_OVERLAP * size / max(1, thin.first))
            yield f"{told} Let the second list {needed:,} or more." if needed <= size else told
