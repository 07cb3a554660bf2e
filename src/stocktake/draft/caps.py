"""Finds out whether a listing stops short of its total, and a filter that gets past that."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from statistics import median_low
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from stocktake.draft.outline import Outline
from stocktake.draft.page import Page
from stocktake.draft.visit import Visit
from stocktake.model.pages import Listing

_USUAL_BOUNDS = (
    ("min_price", "max_price"),
    ("price_min", "price_max"),
    ("minPrice", "maxPrice"),
    ("min", "max"),
)
_NOT_A_FACET = re.compile(r"sort|order|dir|page|^p$|limit|view|mode|size|utm_|^q$|lang|curr", re.I)


async def get_past(
    visit: Visit,
    outline: Outline,
    route: dict[str, Any],
    first: Listing,
    page: Page | None,
    prices: Sequence[Decimal],
) -> None:
    """Gives the route axes, if it has a cap or may have one."""
    if first.total is None:
        outline.notes.append("The listing claims no total to check the collection against.")
    capped = await _is_capped(visit, route, first)
    if capped is False:
        return
    bounds = dict.fromkeys([*_offered_bounds(page), *_USUAL_BOUNDS])
    if prices:
        await _add_price_axis(visit, route, list(bounds)[:5], prices)
    if page and capped:
        await _add_facet_axis(visit, route, page)
    if capped and "axes" in route:
        outline.notes.append(
            f"The listing has a cap, and is sliced by {' and '.join(route['axes'])}."
        )
    elif capped:
        outline.notes.append(
            "The listing stops short of its total, and no filter was found to slice it by. "
            "Add `axes` to the route."
        )


async def _is_capped(visit: Visit, route: dict[str, Any], first: Listing) -> bool | None:
    """Asks for the last two pages that the total promises. None if there is no way to tell."""
    steps = {str(value): key for key, value in route.get("params", {}).items()}
    if first.total and first.total.kind == "at_least":
        return True
    claimed = first.total.count if first.total else None
    if claimed and claimed <= 2 * first.rows and claimed % 100:
        return False
    if "next" in route and not first.next_url:
        return False
    if not first.total or not first.rows or not {"${page}", "${offset}"} & steps.keys():
        return None
    if await _ends_early(visit, route, first, steps, first.total.count):
        return True
    # A total that stops at the cap is a round number.
    return None if first.total.count % 100 == 0 else False


async def _ends_early(
    visit: Visit, route: dict[str, Any], first: Listing, steps: dict[str, str], total: int
) -> bool:
    last = (total - 1) // first.rows
    seen = set(first.ids)
    for index in range(max(1, last - 1), last + 1):
        if "${page}" in steps:
            position = {steps["${page}"]: index + route.get("first_page", 1)}
        else:
            position = {steps["${offset}"]: index * first.rows}
        ids = set((await visit.listing(route, **position)).ids)
        if ids <= seen:
            return True
        seen |= ids
    return False


async def _add_price_axis(
    visit: Visit, route: dict[str, Any], bounds: list[tuple[str, str]], prices: Sequence[Decimal]
) -> bool:
    """A filter is real if the rows below a middling price and those above it are different ones."""
    middle = int(median_low(prices))
    unfiltered = await visit.listing(route)
    for low, high in bounds:
        top = 10 ** (len(str(int(max(prices)))) + 2)
        below = await visit.listing(route, **{low: 0, high: middle + 1})
        if not below.ids or (below.ids, below.total) == (unfiltered.ids, unfiltered.total):
            continue
        above = await visit.listing(route, **{low: middle + 2, high: top})
        if above.ids and not set(below.ids) & set(above.ids):
            route["params"] = route.get("params", {}) | {low: "${price.min}", high: "${price.max}"}
            route.setdefault("axes", {})["price"] = {"min": 0, "max": top, "step": 0.01}
            return True
    return False


def _offered_bounds(page: Page | None) -> Iterator[tuple[str, str]]:
    inputs = page.document.select("input[name]") if page else []
    names = [name for each in inputs if (name := each.attr("name"))]
    for name in names:
        for low, high in ("min", "max"), ("Min", "Max"), ("from", "to"), ("gte", "lte"):
            if low in name and name.replace(low, high) in names:
                yield name, name.replace(low, high)


async def _add_facet_axis(visit: Visit, route: dict[str, Any], page: Page) -> bool:
    """A parameter that the listing's own links set to several values, each with other rows."""
    offered: dict[str, dict[str, None]] = defaultdict(dict)
    for _, url in page.links:
        if urlsplit(url).path == urlsplit(page.url).path:
            for key, value in parse_qsl(urlsplit(url).query):
                if key not in route.get("params", {}) and not _NOT_A_FACET.search(key):
                    offered[key][value] = None
    for key in sorted(offered, key=lambda key: -len(offered[key]))[:2]:
        values = [value for value in offered[key] if "${" not in value]
        rows = [set((await visit.listing(route, **{key: value})).ids) for value in values[:2]]
        if len(rows) == 2 and all(rows) and rows[0] != rows[1]:
            name = re.sub(r"\W+", "_", key).strip("_")
            route["params"] = route.get("params", {}) | {key: f"${{{name}}}"}
            route.setdefault("axes", {})[name] = {"values": values}
            return True
    return False
