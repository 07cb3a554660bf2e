"""Walks from a site's front page to the listings of its items, and drafts a route for one."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, urlsplit

from turbohtml import Element

from stocktake.draft import listings, naming, paging
from stocktake.draft.items import is_item
from stocktake.draft.page import Page
from stocktake.draft.sitemaps import spread
from stocktake.draft.trial import read_route
from stocktake.draft.visit import Visit
from stocktake.model.pages import Listing

_PAGES_TRIED = 7


@dataclass
class ListingPage:
    """A listing whose rows lead to items."""

    page: Page
    route: dict[str, Any]
    first: Listing

    @property
    def size(self) -> float:
        """As claimed; or, with no claim, more than any listing that ends on its first page."""
        if self.first.total:
            return self.first.total.count
        return len(self.first.links) * (1000 if self.first.next_url else 1)

    @property
    def is_whole(self) -> bool:
        front = urlsplit(self.page.url).path == "/" and not urlsplit(self.page.url).query
        goes_on = bool(self.first.next_url or self.first.total)
        return listings.is_whole_catalog(self.page.url) or (front and goes_on)


def listing_of(page: Page, group: listings.Group) -> ListingPage | None:
    rows = listings.row_selectors(page, group)
    if rows is None:
        return None
    route = {"url": page.url} | rows
    if onward := paging.next_page(page):
        route["next"] = onward[1].select
    count = len(read_route(page.response, route).links)
    if total := listings.total_selector(page, route, count, "next" in route):
        route["total"] = total
    return ListingPage(page, route, read_route(page.response, route))


async def as_listing(visit: Visit, page: Page) -> ListingPage | None:
    for group in listings.groups(page)[:2]:
        if group.weight > 1:
            sample = await visit.page(spread(list(group.links), 1)[0])
            if sample and is_item(sample):
                return listing_of(page, group)
    return None


async def find_listings(visit: Visit, start: Page) -> list[ListingPage]:
    """Best first, until a listing of the whole catalog turns up."""
    found: list[ListingPage] = []
    waiting = {start.url: 9.0}
    done: set[str] = set()
    for _ in range(_PAGES_TRIED):
        url = max(
            (url for url in waiting if url not in done), key=waiting.__getitem__, default=None
        )
        if url is None or (len(found) >= 3 and waiting[url] < 5):
            break
        page = await visit.page(url)
        again = page is not None and page.url in done
        done |= {url, page.url} if page else {url}
        if page is None or again:
            continue
        if not is_item(page) and (listing := await as_listing(visit, page)):
            found.append(listing)
            done |= set(listing.first.links)
            # A front page often stands in for the first page of a listing that is elsewhere.
            proper = paging.first_page(listing.first.next_url or page.url)
            if proper not in done and listings.is_whole_catalog(proper):
                waiting[proper] = 9.0
            elif listing.is_whole or (page is start and urlsplit(page.url)[2:4] != ("/", "")):
                break
        onward = listings.ways_in(page)
        waiting = {paging.first_page(url): weight for url, weight in onward.items()} | waiting
    return found


def numbered(listing: ListingPage) -> dict[str, Any]:
    """The route with its query as `params`, and `${page}` or `${offset}` where links show one."""
    here, there = urlsplit(listing.page.url), urlsplit(listing.first.next_url or "")
    own, onward = (
        parse_qs(here.query, keep_blank_values=True),
        parse_qs(there.query, keep_blank_values=True),
    )
    params: dict[str, Any] = {key: each[0] if len(each) == 1 else each for key, each in own.items()}
    changed = [key for key in onward if onward[key] != own.get(key)]
    route = dict(listing.route)
    # Without a total, only the absence of a link to the next page proves the end.
    if here.path == there.path and len(changed) == 1 and listing.first.total:
        step = {"2": "${page}", str(listing.first.rows): "${offset}"}.get(onward[changed[0]][0])
        if step:
            params[changed[0]] = step
            del route["next"]
    del route["url"]
    return (
        {"url": here._replace(query="").geturl()} | ({"params": params} if params else {}) | route
    )


def menu_selector(front: Page, found: list[ListingPage]) -> str | None:
    """A `follow` for the menu that leads to these listings, with its other entries."""
    wanted = {listing.page.url for listing in found}
    best, most = None, (0, 0)
    for group in listings.groups(front):
        links = [link for url, link in group.links.items() if url in wanted]
        for selector in _menu_ways(links[0]) if links else ():
            reached = {front.target(link) for link in front.document.select(selector)}
            items = any(url in reached for listing in found for url in listing.first.links)
            if any(url and listings.changes_state(url) for url in reached):
                continue
            if not items and (score := (len(reached & wanted), len(reached))) > most:
                best, most = selector, score
    return best and f"{best}::attr(href)"


def _menu_ways(link: Element) -> list[str]:
    """The whole menu, so that submenus, which are marked up differently, are followed too."""
    menus = [node for node in naming.parents(link) if node.tag in ("nav", "ul", "aside")]
    return [f"{step} a" for menu in menus[:3] for step in naming.steps(menu)[:1]] or list(
        naming.first_selectors(link)[:3]
    )
