"""Finds out how an API pages, by trying the usual parameters."""

from collections.abc import Mapping
from typing import Any

from stocktake.draft import caps
from stocktake.draft.outline import Outline
from stocktake.draft.replies import draft_reply, prices_in
from stocktake.draft.trial import read_route
from stocktake.draft.visit import Visit
from stocktake.model.http import Response
from stocktake.model.pages import Listing

_STEPS = {
    "page": "${page}",
    "offset": "${offset}",
    "from": "${offset}",
    "start": "${offset}",
    "skip": "${offset}",
    "currentPage": "${page}",
}


def read_reply(
    outline: Outline, response: Response, data: Any, examples: Mapping[str, str]
) -> Listing | None:
    route = draft_reply(outline, response, data, examples)
    if route is None:
        outline.notes.append(
            "This JSON has no list of objects with an id. Give the address of a page of results."
        )
        return None
    outline.routes["api"] = route
    outline.scope = f"Every row of {route['url']}"
    first = read_route(response, route, outline)
    outline.values = first.readings[0].values if first.readings else {}
    outline.next_url = first.next_url
    return first


async def survey_endpoint(visit: Visit, outline: Outline, first: Listing) -> None:
    visit.rows = outline
    route = outline.routes["api"]
    whole = first.total is not None and first.total.count <= first.rows
    if "next" not in route and not await _find_step(visit, route, first, whole):
        outline.notes.append(
            "No parameter gave a second page, so only this reply is read. "
            "If there is more, add ${page}, ${offset} or a cursor to the route."
        )
    start = await visit.listing(route) if "next" not in route else first
    await caps.get_past(visit, outline, route, start, None, prices_in(first.readings))
    if not route["params"]:
        del route["params"]


async def _find_step(visit: Visit, route: dict[str, Any], first: Listing, whole: bool) -> bool:
    given = [name for name in _STEPS if name in route["params"]]
    for name in given or _STEPS:
        by_page = _STEPS[name] == "${page}"
        trial = route | {"params": route["params"] | {name: _STEPS[name]}}
        second = await visit.listing(trial, **{name: 2 if by_page else first.rows})
        moved = second.ids and not set(second.ids) & set(first.ids)
        if given or moved or (whole and not second.failure and not second.ids):
            route["params"] = trial["params"]
            if by_page:
                zeroth, one = [await visit.listing(route, **{name: number}) for number in (0, 1)]
                if zeroth.ids and zeroth.ids != one.ids:
                    route["first_page"] = 0
            return True
    return False
