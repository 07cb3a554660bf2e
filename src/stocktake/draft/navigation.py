"""Walks from a site's front page to the listings of its items, and drafts a route for one."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import Any
from urllib.parse import parse_qs, urlsplit

from turbohtml import Element

from stocktake.draft import listings, naming, paging
from stocktake.draft.addresses import named_by_scripts
from stocktake.draft.endpoints import is_after, names_of, second_page, with_step
from stocktake.draft.forms import paged_forms
from stocktake.draft.items import is_item
from stocktake.draft.page import Page
from stocktake.draft.replies import split_query
from stocktake.draft.sitemaps import spread
from stocktake.draft.trial import read_route
from stocktake.draft.visit import Visit, step_of
from stocktake.extract import canonical_url
from stocktake.extract.last_pages import LastPages
from stocktake.extract.paging_words import CURSOR_KEY
from stocktake.model.pages import Listing

_PAGES_TRIED = 7


@dataclass
class ListingPage:
    """A listing whose rows lead to items."""

    page: Page
    route: dict[str, Any]
    first: Listing
    is_stuck: bool = False  # it has a control for more, and no request for that is known
    is_counted: bool = False  # the route is a script's or a form's request, with its paging

    @property
    def goes_on(self) -> bool:
        return bool(self.first.next_url or self.is_counted or self.is_stuck)

    @property
    def size(self) -> float:
        """As claimed; or, with no claim, more than any listing that ends on its first page."""
        if self.first.total:
            return self.first.total.count
        return len(self.first.links) * (1000 if self.goes_on else 1)

    @property
    def is_front(self) -> bool:
        return urlsplit(self.page.url)[2:4] == ("/", "")

    @property
    def is_whole(self) -> bool:
        goes_on = self.goes_on or self.first.total is not None
        return listings.is_whole_catalog(self.page.url) or (self.is_front and goes_on)

    @property
    def further_pages(self) -> list[str]:
        """Its second page, and the last one that it links to."""
        if self.first.next_url is None:
            return []
        first = paging.first_page(self.first.next_url)
        own = [url for _, url in self.page.links if paging.first_page(url) == first]
        last = max([self.first.next_url, *own], key=lambda url: paging.page_number(url) or 0)
        return list(dict.fromkeys([self.first.next_url, last]))

    @property
    def whole_catalog(self) -> str | None:
        """The first page of the listing that it pages through, if that one has everything."""
        proper = paging.first_page(self.first.next_url or self.page.url)
        return proper if listings.is_whole_catalog(proper) else None


async def unusual_items(visit: Visit, found: list[ListingPage], count: int) -> list[str]:
    """An item for each rarer make of row, such as a sale or a range of prices gives."""
    seen = [(listing.page, listing.route) for listing in found]
    for listing in found[-1:]:
        further = [await visit.page(url) for url in listing.further_pages]
        seen += [(page, listing.route) for page in further if page]
    makes: dict[frozenset[tuple[str, int]], list[str]] = {}
    for page, route in seen:
        wanted = set(read_route(page.response, route).links)
        for row in page.document.select(route["items"])[:200]:
            hrefs = (link.attr("href") or "" for link in [row, *row.select("a")])
            own = wanted.intersection(canonical_url(href, page.parsed.base) for href in hrefs)
            makes.setdefault(_make(row), []).extend(sorted(own)[:1])
    by_use = sorted(filter(None, makes.values()), key=len, reverse=True)
    return [urls[0] for urls in by_use[1 : count + 1]]


def _make(row: Element) -> frozenset[tuple[str, int]]:
    """How many of each kind of element the row has."""
    parts = Counter(f"{e.tag}.{naming.stems(e)[:1]}" for e in row.select("*")[:200])
    return frozenset(parts.items())


def listing_of(page: Page, group: listings.Group) -> ListingPage | None:
    rows = listings.row_selectors(page, group)
    if rows is None:
        return None
    route = {"url": page.url} | rows
    if onward := paging.next_page(page):
        route["next"] = onward[1].select
    named, has_more = (None, True) if onward else _more_of(page, route["items"])
    count = len(read_route(page.response, route).links)
    if total := listings.total_selector(page, route, count, has_more):
        route["total"] = total
    first = read_route(page.response, route)
    first.next_url = first.next_url or named
    return ListingPage(page, route, first, is_stuck=has_more and not (onward or named))


def _more_of(page: Page, items: str) -> tuple[str | None, bool]:
    """Where "load more" or scrolling leads, which a run follows unasked, and if there is either."""
    signs = LastPages(items).signs(page.response)
    paged = (url for url in signs.links if paging.page_number(url) or CURSOR_KEY.search(url))
    named = signs.sure_link or next(paged, None)
    return named, bool(named or signs.control or signs.trigger)


async def as_listing(visit: Visit, page: Page) -> ListingPage | None:
    listing = await _linked(visit, page)
    if (listing and listing.first.next_url) or is_item(page):
        return listing
    counted = await _by_form(visit, page)
    if not counted and listing and listing.is_stuck:
        counted = await _by_script(visit, listing)
    return counted or listing


async def _linked(visit: Visit, page: Page) -> ListingPage | None:
    for group in [] if is_item(page) else listings.groups(page)[:2]:
        if group.weight > 1:
            sample = await visit.page(spread(list(group.links), 1)[0])
            if sample and is_item(sample):
                return listing_of(page, group)
    return None


async def _by_form(visit: Visit, page: Page) -> ListingPage | None:
    for request in islice(paged_forms(page), 2):
        response = await visit.reply(request)
        answer = None if response.failure else await _linked(visit, Page(response))
        if answer is None:
            continue
        route = {key: value for key, value in answer.route.items() if key != "next"} | request
        name = next(name for name, value in request["form"].items() if value == step_of(name))
        route = await with_step(visit, route, name)
        first = await visit.listing(route)
        second = await second_page(visit, route, name, first)
        if is_after(second, first) or not (second.ids or answer.goes_on):
            claim = listings.total_selector(answer.page, route, first.rows, bool(second.ids))
            route |= {"total": claim} if claim else {}
            return ListingPage(answer.page, route, await visit.listing(route), is_counted=True)
    return None


async def _by_script(visit: Visit, listing: ListingPage) -> ListingPage | None:
    """A bare button mostly asks the page's own address for more, or one that a script names."""
    if counted := await _counted(visit, listing, listing.page.url):
        return counted
    async for url in named_by_scripts(visit, listing.page):
        if counted := await _counted(visit, listing, url):
            return counted
    return None


async def _counted(visit: Visit, listing: ListingPage, url: str) -> ListingPage | None:
    """The listing at that address, if it starts with the page's rows and has others after them."""
    route = listing.route | split_query(url)
    name = next(filter(step_of, names_of(route)), "page")
    if not is_after(await second_page(visit, route, name, listing.first), listing.first):
        return None
    route = await with_step(visit, route, name)
    start = route.get("first_page", 1) if step_of(name) == "${page}" else 0
    first = await visit.listing(route, **{name: start})
    if first.total is None:
        route.pop("total", None)
    is_same = first.ids[:1] == listing.first.ids[:1]
    return ListingPage(listing.page, route, first, is_counted=True) if is_same else None


async def find_listings(visit: Visit, start: Page) -> list[ListingPage]:
    """Best first, until a listing of the whole catalog turns up."""
    found: list[ListingPage] = []
    waiting = {start.url: 9.0}
    done: set[str] = set()
    for _ in range(_PAGES_TRIED):
        url = max(
            filter(lambda url: url not in done, waiting), key=waiting.__getitem__, default=None
        )
        if url is None or (len(found) >= 3 and waiting[url] < 5):
            break
        page = await visit.page(url)
        again = page is None or page.url in done
        done |= {url, page.url} if page else {url}
        if page is None or again:
            continue
        if listing := await as_listing(visit, page):
            found.append(listing)
            done |= set(listing.first.links)
            # A front page often stands in for the first page of a listing that is elsewhere.
            if (proper := listing.whole_catalog) and proper not in done:
                waiting[proper] = 9.0
            elif listing.is_whole or (page is start and not listing.is_front):
                break
        waiting = _ways_on(page) | waiting
    return found


def _ways_on(page: Page) -> dict[str, float]:
    return {paging.first_page(url): weight for url, weight in listings.ways_in(page).items()}


def numbered(listing: ListingPage) -> dict[str, Any]:
    """The route with its query as `params`, and `${page}` or `${offset}` where links show one."""
    if listing.is_counted:
        return dict(listing.route)
    here, there = urlsplit(listing.page.url), urlsplit(listing.first.next_url or "")
    own, onward = (parse_qs(url.query, keep_blank_values=True) for url in (here, there))
    params = split_query(listing.page.url)["params"]
    changed = [key for key in onward if onward[key] != own.get(key)]
    route = dict(listing.route)
    # Without a total, only the absence of a link to the next page proves the end.
    if here.path == there.path and len(changed) == 1 and listing.first.total:
        step = {"2": "${page}", str(listing.first.rows): "${offset}"}.get(onward[changed[0]][0])
        if step:
            params[changed[0]] = step
            route.pop("next", None)
    del route["url"]
    return (
        {"url": here._replace(query="").geturl()} | ({"params": params} if params else {}) | route
    )
