"""Completeness from lists of ids, and the planning of a second route. Neither needs a ledger."""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from msgspec.structs import replace

from stocktake.coverage import planning
from stocktake.coverage.lists import count_lists
from stocktake.coverage.statement import state_coverage
from stocktake.model.coverage import Counts, Coverage, Forecast, Plan, SegmentCounts
from stocktake.model.errors import UsageError

IdsLike: TypeAlias = Iterable[Hashable] | str | os.PathLike[str]
MAX_LISTS = 10
MAX_COUNT = 10**12
MAX_PROBE = 100_000
_AS_GIVEN = "The lists were taken as given. An id that is dead or out of scope inflates the size."


def estimate(
    lists: Iterable[IdsLike] | Mapping[str, IdsLike],
    total: int | None = None,
    *,
    rough_size: int | None = None,
    column: str | None = None,
    encoding: str = "utf-8",
) -> Coverage:
    """How much of a catalog these lists hold together. Each is in the site's own order.

    A list is any iterable of ids, or the path of a file of them; `column` picks a table's column.
    `total` is the site's exact count. `rough_size` is a guess, used only to check the overlap.
    """
    _check_counts(total=total, rough_size=rough_size)
    named = _named(lists)
    if not (1 if total else 2) <= len(named) <= MAX_LISTS:
        raise UsageError(f"Give 2 to {MAX_LISTS} lists, each found another way, not {len(named)}.")
    loaded: dict[str, Sequence[Hashable]] = {}
    caveats = [_AS_GIVEN]
    for name, ids in named.items():
        if isinstance(ids, str | os.PathLike):
            from stocktake.intake.id_lists import read_ids

            loaded[name], skipped = read_ids(Path(ids), column, encoding)
            if skipped:
                shown = ", ".join(repr(cell[:60]) for cell in skipped)
                caveats.append(f"Read as a heading or a footer in {name}, not as an id: {shown}.")
        else:
            loaded[name] = ids if isinstance(ids, list | tuple | range) else list(ids)
    cells, thirds = count_lists(loaded)
    # A set has no order to test, and a test that can't fail must not look like one that passed.
    unordered = [name for name, ids in named.items() if isinstance(ids, set | frozenset)]
    if thirds and unordered and not total:
        caveats.append(f"Given as a set, so its order was not tested: {', '.join(unordered)}.")
    counts = Counts(
        lists=tuple(named),
        segments={"": SegmentCounts(cells=cells)},
        total=total,
        rough_size=rough_size,
        thirds={name: figures for name, figures in thirds.items() if name not in unordered},
    )
    coverage = state_coverage(counts)
    return replace(coverage, caveats=(*coverage.caveats, *caveats))


def _named(lists: Iterable[IdsLike] | Mapping[str, IdsLike]) -> dict[str, IdsLike]:
    if isinstance(lists, str | os.PathLike):
        lists = [lists]
    pairs = lists.items() if isinstance(lists, Mapping) else ((None, ids) for ids in lists)
    named: dict[str, IdsLike] = {}
    files = set()
    for number, (given, ids) in enumerate(pairs, 1):
        name = f"list {number}"
        if isinstance(ids, str | os.PathLike):
            name = os.fspath(ids)
            if os.path.realpath(name) in files:
                raise UsageError(f"{name} is given twice. A list can't vouch for itself.")
            files.add(os.path.realpath(name))
        elif not isinstance(ids, Iterable) or isinstance(ids, bytes):
            raise UsageError("Give a list of lists of ids, as in estimate([first, second]).")
        named[name if given is None else str(given)] = ids
    return named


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
    _check_counts(size=size, first=first, second=second, budget=budget, probe=probe)
    if probe and probe > MAX_PROBE:
        raise UsageError(f"A probe draws at most {MAX_PROBE:,} items.")
    if not 1e-9 <= density <= 1:
        raise UsageError("`density` is the share of ids that are live: above 0, and at most 1.")
    if not all(0 < items <= MAX_COUNT for items in per_request):
        raise UsageError("`per_request` is the items that a request lists, which is above 0.")
    routes = _routes_to_plan(size, first, second, budget, per_request, probe)
    share = min(1.0, (first or max((r.found for r in routes), default=size)) / size)
    draws = sorted({min(size, draws) for draws in ([probe] if probe else planning.USUAL_PROBES)})
    return Plan(
        size=size,
        routes=tuple(routes),
        probes=tuple(planning.probe_forecast(count, share, density) for count in draws),
        warnings=tuple(planning.thin_overlaps(size, routes)),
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
        return planning.budget_splits(size, budget, per_request)
    if first:
        return (
            [planning.forecast(size, first, second)]
            if second
            else planning.second_routes(size, first)
        )
    if probe and not second:
        return []
    raise UsageError("Give the `first` route's items, a request `budget`, or a `probe` size.")


def _check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and not (isinstance(count, int) and 1 <= count <= MAX_COUNT):
            raise UsageError(f"`{name}` is a whole number from 1 to {MAX_COUNT:,}, not {count!r}.")
