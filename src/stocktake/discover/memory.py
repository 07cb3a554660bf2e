"""What one run leaves for the next: the cap, the usual shortfall and the slices that fitted."""

import hashlib
import math
from collections.abc import Container, Mapping
from typing import Any

from stocktake.discover.query import Query
from stocktake.discover.site import Site
from stocktake.discover.slices import Slice
from stocktake.discover.template import as_text
from stocktake.source.routes import Route

REFILL = 0.9  # of the cap, which leaves a day's growth room


def fingerprint(route: Route) -> str:
    """A plan holds only for the query and the axes that it was made for."""
    axes = {name: repr(axis) for name, axis in route.axes.items()}
    shape = repr([route.address.partition("?")[0], list(route.params), axes, route.cap])
    return hashlib.sha256(shape.encode()).hexdigest()[:12]


def question(route: str, about: str, **answer: Any) -> dict[str, Any]:
    """An alert's id, and what to remember if it is accepted."""
    digest = hashlib.sha256(repr((route, about)).encode()).hexdigest()[:6]
    return {"id": f"route_incomplete-{digest}", "answer": answer}


def with_verdicts(
    plans: Mapping[str, dict[str, Any]], accepted: Container[str]
) -> dict[str, dict[str, Any]]:
    """Each route's memory, with what a review has settled since. `accepted` are alerts' ids."""
    return {
        name: plan | asked["answer"]
        if (asked := plan.get("question")) and asked["id"] in accepted
        else plan
        for name, plan in plans.items()
    }


def plan_of(part: Slice, query: Query, site: Site) -> dict[str, Any] | None:
    """`parts` maps each value, or each band's first step, to the plan inside it."""
    if part.verdict == "unfinished":
        return part.plan
    # Without a count, a gap shows only in a walk of the whole slice, so that must be repeated.
    if not part.divisions or (part.verdict == "gap" and not part.missing):
        return None
    last = part.divisions[-1]
    division = part.divisions[0] if last.remedial or part.verdict == "gap" else last
    name = division.axis
    if name in query.ranges:
        parts = _merge(_bands(division.parts, name), name, query, site)
    else:
        plans = ((as_text(one.filters[name]), plan_of(one, query, site)) for one in division.parts)
        parts = {value: plan for value, plan in plans if plan}
    return {"axis": name, "parts": parts}


def _bands(parts: list[Slice], name: str) -> list[Slice]:
    bands = []
    for part in parts:
        if [division.axis for division in part.divisions] == [name]:
            bands += _bands(part.divisions[0].parts, name)
        else:
            bands.append(part)
    return bands


def _merge(bands: list[Slice], name: str, query: Query, site: Site) -> dict[str, Any]:
    room = REFILL * (site.cap or site.deepest)
    merged: dict[str, Any] = {}
    held = math.inf
    for part in bands:
        start, plan = part.filters[name].low, plan_of(part, query, site)
        if part.verdict in ("total", "end") and not part.divisions:
            stretches = part.profile or [(start, part.found)]
        else:
            stretches = [(start, math.inf)]
        for start, count in stretches:
            if held + count > room:
                merged[str(start)], held = plan, 0
            held += count
    return merged
