"""Drafts a listing that a script draws from the data behind it: the page's state, or an API."""

import re
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from stocktake.draft import paging, scripts, words
from stocktake.draft.addresses import named_by_scripts
from stocktake.draft.endpoints import read_first, survey_endpoint
from stocktake.draft.listings import is_whole_catalog
from stocktake.draft.navigation import ListingPage
from stocktake.draft.outline import Outline
from stocktake.draft.page import Page, site_of, squeezed
from stocktake.draft.replies import TOTAL, draft_reply, draft_rows
from stocktake.draft.visit import Visit
from stocktake.extract import Selector
from stocktake.extract.jsonld import whole_json
from stocktake.model.errors import UsageError
from stocktake.model.http import Request, Response
from stocktake.model.pages import Listing

_PAGES_TRIED, _LISTS_TRIED = 2, 12


async def draft_drawn(
    visit: Visit,
    outline: Outline,
    opening: Page,
    found: list[ListingPage],
    examples: Mapping[str, str],
) -> bool:
    """Fills in the outline, if data gives the rows where links don't, or only in a browser."""
    for page in _wanting(visit, opening, found)[:_PAGES_TRIED]:
        shown = any(one.page is page for one in found)
        async for trial, first in _candidates(visit, outline, page, examples):
            if shown and not _are_shown(first, page):
                continue
            pages_on = await survey_endpoint(visit, trial, first)
            if pages_on or (not shown and _is_all(trial, first, page)):
                _adopt(outline, trial, page)
                return True
            visit.rows = None
    return False


def _is_all(trial: Outline, first: Listing, page: Page) -> bool:
    """Whether rows with no second page are the list itself, and not a selection from it."""
    if first.total and first.total.count > first.rows:
        return False
    is_counted = first.total is not None and not _is_front(page)
    return is_counted or any(map(is_whole_catalog, (page.url, trial.routes["api"]["url"])))


def _is_front(page: Page) -> bool:
    """The site's own, or that of one of its languages."""
    parts = urlsplit(page.url)
    return not parts.query and bool(re.fullmatch(r"/([a-z]{2}([-_][A-Za-z]{2})?/?)?", parts.path))


def _wanting(visit: Visit, opening: Page, found: list[ListingPage]) -> list[Page]:
    """The pages that should list what is asked for, unless links already list that."""
    watched = visit.watched
    served = [one for one in found if not (one.is_stuck or watched.get(one.page.url))]
    if not _is_front(opening):
        return [] if any(one.page.url == opening.url for one in served) else [opening]
    if any(one.is_whole for one in served):
        return []
    whole = [page for page in visit.pages if is_whole_catalog(page.url)]
    return [*whole, opening] if all(one.is_front for one in served) else whole


async def _candidates(
    visit: Visit, outline: Outline, page: Page, examples: Mapping[str, str]
) -> AsyncIterator[tuple[Outline, Listing]]:
    """Each priced list of rows, as a trial outline with its first page."""
    for request, response in visit.watched.get(page.url, [])[:30]:
        if found := _from_reply(outline, request, response, examples):
            yield found
    for select in list(dict.fromkeys(_lists_in_state(page)))[:_LISTS_TRIED]:
        if found := _from_state(outline, page, select, examples):
            yield found
    async for url in named_by_scripts(visit, page):
        if found := _from_reply(outline, Request(url), await visit.get(url), examples):
            yield found


def _blank(outline: Outline) -> Outline:
    return Outline(outline.url, http=dict(outline.http))


def _from_reply(
    outline: Outline, request: Request, response: Response, examples: Mapping[str, str]
) -> tuple[Outline, Listing] | None:
    trial, body = _blank(outline), _body_of(request)
    said = words.spaced(f"{urlsplit(request.url).path} {body}"[:100])
    if response.failure or body is None or words.RELATED_HINT.search(said):
        return None
    try:
        route = draft_reply(trial, response, whole_json(response.body), examples)
    except UsageError:  # an example is of other rows
        return None
    trial.http.pop("browser", None)
    return _if_priced(trial, response, route and route | body)


def _body_of(request: Request) -> dict[str, Any] | None:
    """The keys of a route that sends the same body. None if it can't, or if that may act."""
    if request.body is None:
        return {}
    text = request.body.decode(errors="replace")
    if "${" in text or re.search(r'"\s*mutation\b', text):
        return None
    if "urlencoded" in dict(request.headers).get("content-type", ""):
        return {"form": dict(parse_qsl(text, keep_blank_values=True))}
    return {"json": data} if isinstance(data := whole_json(text), dict) else None


def _lists_in_state(page: Page) -> Iterator[str]:
    for way, path, _ in scripts.embedded(page):
        if "price" in path.lower() and not words.RELATED_HINT.search(words.spaced(path)):
            ends = [found.start() for found in re.finditer(r"\[0\]", path) if found.start()]
            yield from (way.select.removesuffix(path) + path[:end] for end in ends)
    # Each card is an element, with its item as one prop or spread over all.
    for props in page.parsed.state.props:
        paths = [path for path, _ in scripts.leaves(props)] if props["@listed"] else []
        for path in (path for path in paths if "price" in path.lower() and "." in path):
            yield f"flight:[@listed=true].{path.partition('.')[0]}"


def _from_state(
    outline: Outline, page: Page, select: str, examples: Mapping[str, str]
) -> tuple[Outline, Listing] | None:
    trial = _blank(outline)
    rows = [one.value for one in Selector(select).rows(page.parsed) if type(one.value) is dict]
    try:
        route = draft_rows(trial, page.url, select, rows, examples) if rows else None
    except UsageError:
        return None
    if route and (total := _total_beside(page, select, len(rows))):
        route["total"] = total
    if route and (onward := paging.next_page(page)):
        route["next"] = onward[1].select
    return _if_priced(trial, page.response, route)


def _total_beside(page: Page, select: str, rows: int) -> str | None:
    holder = re.sub(r"[\w-]+$", "", select)
    for way, _, value in scripts.embedded(page):
        rest = way.select.removeprefix(holder)
        is_beside = rest != way.select and "[" not in rest and rest.count(".") < 2
        if is_beside and type(value) is int and value >= rows and TOTAL.search(words.spaced(rest)):
            return way.select
    return None


def _if_priced(
    trial: Outline, response: Response, route: dict[str, Any] | None
) -> tuple[Outline, Listing] | None:
    if not route or not {"title", "price"} <= trial.fields.keys() or "${" in str(route):
        return None
    first = read_first(trial, response, route)
    return (trial, first) if len(first.ids) > 1 else None


def _are_shown(first: Listing, page: Page) -> bool:
    """Whether these are the page's own rows, and not some other list that it loads."""
    text = " ".join(line.text for line in page.lines)
    titles = [squeezed(str(one.values.get("title") or "\0")) for one in first.readings]
    return sum(title in text for title in titles) >= min(len(titles) / 2, 6)


def _adopt(outline: Outline, trial: Outline, page: Page) -> None:
    is_site = _is_front(page) or is_whole_catalog(page.url)
    scope = f"Every item of {site_of(page.url)}" if is_site else f"Every item listed at {page.url}"
    in_page = not trial.routes["api"]["items"].startswith("json:")
    place = "the data in its scripts" if in_page else trial.routes["api"]["url"]
    notes = [*outline.notes, f"{page.url} gets its rows from {place}, so that is read."]
    adopted = replace(trial, scope=scope, notes=notes + trial.notes, platform=outline.platform)
    vars(outline).update(vars(adopted))
