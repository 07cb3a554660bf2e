"""Finds out how an API pages, by trying the usual parameters."""

import re
from collections.abc import Mapping
from typing import Any

from stocktake.draft import caps, words
from stocktake.draft.outline import Outline
from stocktake.draft.replies import draft_reply, prices_in
from stocktake.draft.scripts import leaves
from stocktake.draft.trial import read_route
from stocktake.draft.visit import Visit, names_in, step_of, with_value
from stocktake.extract.jsonld import whole_json
from stocktake.model.http import Response
from stocktake.model.pages import Listing

_USUAL = ("page", "offset", "from", "start", "skip", "currentPage")
_CURSOR = re.compile(r"(^| )((next|end) cursor|cursor|next( page)? token)$")
_CURSOR_NAMES = ("cursor", "after", "pageToken")


def read_reply(
    outline: Outline, response: Response, data: Any, examples: Mapping[str, str]
) -> Listing | None:
    route = draft_reply(outline, response, data, examples)
    if route is None:
        outline.notes.append(
            "This JSON has no list of objects with an id. Give the address of a page of results."
        )
        return None
    return read_first(outline, response, route)


def read_first(outline: Outline, response: Response, route: dict[str, Any]) -> Listing:
    outline.routes["api"] = route
    outline.scope = f"Every row of {route['url']}"
    first = read_route(response, route, outline)
    outline.values = first.readings[0].values if first.readings else {}
    outline.next_url = first.next_url
    return first


async def survey_endpoint(visit: Visit, outline: Outline, first: Listing) -> bool:
    """Completes the route, and says whether it is known to have a second page."""
    visit.rows = outline
    route = outline.routes["api"]
    paged = route if "next" in route else await find_step(visit, route, first)
    route = outline.routes["api"] = _without_nulls(paged or route)
    if paged is None:
        outline.notes.append(
            "No parameter gave a second page, so only this reply is read. "
            "If there is more, add ${page}, ${offset} or a cursor to the route."
        )
    start = await visit.listing(route) if "next" not in route else first
    await caps.get_past(visit, outline, route, start, None, prices_in(first.readings))
    if not route["params"]:
        del route["params"]
    return bool(start.ids) and bool(first.next_url or await _goes_on(visit, route, start))


async def _goes_on(visit: Visit, route: dict[str, Any], first: Listing) -> bool:
    steps = (name for name in names_of(route) if with_value(route, name, step_of(name)) == route)
    name = next(filter(step_of, steps), None)
    return (
        is_after(await second_page(visit, route, name, first), first)
        if name
        else bool(first.cursor)
    )


def _without_nulls(table: Any) -> Any:
    """TOML has none."""
    if isinstance(table, dict):
        return {name: _without_nulls(value) for name, value in table.items() if value is not None}
    return table


def names_of(route: dict[str, Any]) -> list[str]:
    return [name for key in ("params", "json", "form") for name in names_in(route.get(key))]


async def find_step(visit: Visit, route: dict[str, Any], first: Listing) -> dict[str, Any] | None:
    """The route with its paging: by a parameter that it has, a cursor, or a usual parameter."""
    given = list(filter(step_of, names_of(route)))
    if not given and (by_cursor := await _by_cursor(visit, route, first)):
        return by_cursor
    is_whole = first.total is not None and first.total.count <= first.rows
    for name in given or _USUAL:
        second = await second_page(visit, route, name, first)
        ended = is_whole and not second.failure and not second.ids
        if name == (given or [""])[-1] or ended or is_after(second, first):
            return await with_step(visit, route, name)
    return None


async def second_page(visit: Visit, route: dict[str, Any], name: str, first: Listing) -> Listing:
    position = route.get("first_page", 1) + 1 if step_of(name) == "${page}" else first.rows
    return await visit.listing(route, **{name: position})


def is_after(second: Listing, first: Listing) -> bool:
    return bool(second.ids) and not set(second.ids) & set(first.ids)


async def with_step(visit: Visit, route: dict[str, Any], name: str) -> dict[str, Any]:
    route = with_value(route, name, step_of(name))
    if step_of(name) == "${page}":
        zeroth, one = [await visit.listing(route, **{name: number}) for number in (0, 1)]
        if zeroth.ids and zeroth.ids != one.ids:
            route["first_page"] = 0
    return route


async def _by_cursor(visit: Visit, route: dict[str, Any], first: Listing) -> dict[str, Any] | None:
    for path, cursor in leaves(whole_json((await visit.reply(route)).body)):
        if "[" not in path and _CURSOR.search(words.spaced(path)) and "${" not in str(cursor):
            given = [name for name in _CURSOR_NAMES if name in names_of(route)]
            for name in given or _CURSOR_NAMES:
                if is_after(await visit.listing(route, **{name: cursor}), first):
                    return with_value(route, name, "${cursor}") | {"cursor": f"json:{path}"}
            break
    return None
