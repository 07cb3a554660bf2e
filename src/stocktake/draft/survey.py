"""The look at a live site: its sitemap, a listing, some item pages, and the routes they make."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any
from urllib.parse import urljoin

from stocktake.draft import caps, paging
from stocktake.draft.drawn import draft_drawn
from stocktake.draft.endpoints import read_reply, survey_endpoint
from stocktake.draft.feeds import draft_feed
from stocktake.draft.hints import add_hints
from stocktake.draft.items import draft_fields, is_item
from stocktake.draft.listings import is_whole_catalog
from stocktake.draft.menus import follow_selector
from stocktake.draft.navigation import ListingPage, find_listings, numbered, unusual_items
from stocktake.draft.outline import Outline
from stocktake.draft.page import Page, site_of
from stocktake.draft.platforms import by_preset, may_be_vendure_api, platform_of, shop_root
from stocktake.draft.sitemaps import Sitemap, find_sitemap, match_by_shape, match_for, shape, spread
from stocktake.draft.trial import read_items
from stocktake.draft.visit import Visit
from stocktake.extract import page_health

SAMPLE, UNUSUAL = 12, 4


async def survey(visit: Visit, outline: Outline, examples: Mapping[str, str]) -> Outline:
    response = await visit.get(outline.url)
    outline.failure = response.failure or page_health(response)
    if not outline.failure and draft_feed(outline, response, examples):
        return outline
    start = await visit.page(outline.url) or Page(response)
    vendure = replace(outline, platform="vendure", failure=None, notes=[])
    if may_be_vendure_api(response) and (preset := await by_preset(visit, vendure, start)):
        outline = preset
    elif outline.failure:
        return outline
    elif not start.parsed.is_json:
        outline = await _survey_site(visit, outline, start, examples)
    elif first := read_reply(outline, response, start.parsed.json, examples):
        await survey_endpoint(visit, outline, first)
    if all(name.startswith("api") for name in outline.route_names[1:]) and outline.route_names:
        outline.notes.append("There is one list of the items, and a contract's floor takes two.")
    return outline


async def _survey_site(
    visit: Visit, outline: Outline, start: Page, examples: Mapping[str, str]
) -> Outline:
    outline.platform = platform_of(start)
    roots = (urljoin(start.url, "/").rstrip("/"), shop_root(start, outline.platform))
    is_front = start.url.partition("?")[0].rstrip("/") in roots
    is_whole = is_front or is_whole_catalog(start.url) or is_item(start)
    # Examples are of what pages show, which an API may not have.
    suits = outline.platform and not examples and is_whole
    preset = await by_preset(visit, outline, start) if suits else None
    # Unpriced posts may be the blog of a shop whose items are elsewhere.
    if preset and (outline.platform != "wordpress" or "price" in preset.fields):
        return preset
    await _survey_pages(visit, outline, start, examples)
    if preset and "price" not in outline.fields:
        preset.notes.append("No price was found, so the site's posts are taken as its items.")
        return preset
    return outline


async def _survey_pages(
    visit: Visit, outline: Outline, start: Page, examples: Mapping[str, str]
) -> None:
    home = urljoin(start.url, "/")
    given = [start] if start.url != home and is_item(start) else []
    opening = await visit.page(home if given else paging.first_page(start.url)) or start
    found = await find_listings(visit, opening)
    if await draft_drawn(visit, outline, opening, found, examples):
        return
    # An address that is itself one listing among others is taken as the scope that is wanted.
    narrowed = [s for s in found if s.page.url == opening.url != home and not s.is_whole]
    sitemap = None if narrowed else await find_sitemap(visit, home)
    listed = await _listed(visit, found)
    pages = await _sample(visit, given, listed, await unusual_items(visit, found, UNUSUAL), sitemap)
    if not pages:
        outline.notes.append(
            "No item page was found. Give the address of one, or of a listing. "
            "If scripts draw the pages, add --browser."
        )
        return
    draft_fields(outline, pages, examples)
    outline.scope = f"Every item of {site_of(home)}"
    if narrowed:
        outline.scope = f"Every item listed at {opening.url}"
        outline.notes.append(f"The scope is this one listing. For the whole site, give {home}")
        await _add_listing(visit, outline, narrowed[0], pages)
        add_hints(outline, narrowed[0], None, visit.fetcher.client.interval)
        return
    listing = max(found[::-1], key=lambda one: (one.is_whole, one.size), default=None)
    if listing is None:
        outline.notes.append("No listing was found.")
    elif _holds_all(listing, sitemap):
        await _add_listing(visit, outline, listing, pages)
    else:
        _follow_menu(outline, opening, found, listing)
    await _add_sitemap(visit, outline, sitemap, pages, listed)
    add_hints(outline, listing, sitemap, visit.fetcher.client.interval)


async def _add_listing(
    visit: Visit, outline: Outline, listing: ListingPage, pages: list[Page]
) -> None:
    outline.next_url = listing.first.next_url
    route = outline.routes["listing"] = numbered(listing)
    if listing.is_stuck:
        outline.notes.append(
            "The listing loads more by a request that was not found. Find it in a browser's "
            "network panel, and give it to the route."
        )
    await caps.get_past(visit, outline, route, listing.first, listing.page, _prices(outline, pages))


async def _listed(visit: Visit, found: list[ListingPage]) -> list[str]:
    """Item addresses from the listings. A second page shows whether their `next` is right."""
    links = [link for listing in found for link in listing.first.links]
    for listing in found[-1:]:
        if listing.first.next_url:
            second = await visit.listing(listing.route | {"url": listing.first.next_url})
            links += second.links
    return list(dict.fromkeys(links))


async def _sample(
    visit: Visit, given: list[Page], listed: list[str], unusual: list[str], sitemap: Sitemap | None
) -> list[Page]:
    known = [*listed, *(page.url for page in given)]
    mapped = await _mapped_items(visit, sitemap.addresses if sitemap else [], known)
    # A sitemap spans the catalog, where the listings show only its first pages.
    alike = spread(mapped, SAMPLE * 3 // 4 if listed else SAMPLE)
    # One item may be listed at several addresses, and must count once.
    pages = {page.parsed.address: page for page in given}
    for url in [*spread(listed, SAMPLE - len(alike)), *alike, *unusual]:
        page = await visit.page(url)
        if page and (url in listed or is_item(page)):
            pages.setdefault(page.parsed.address, page)
    # A listed page without a price of its own may be sold out, or may be no item at all.
    sure = list(filter(is_item, pages.values()))
    return sure if 2 * len(sure) >= len(pages) else list(pages.values())


async def _mapped_items(visit: Visit, mapped: list[str], items: list[str]) -> list[str]:
    """The sitemap's addresses that are like the items' or, failing that, lead to items."""
    known = set(map(shape, items))
    if alike := [url for url in mapped if shape(url) in known]:
        return alike
    for kind, _ in Counter(map(shape, mapped)).most_common(3):
        alike = [url for url in mapped if shape(url) == kind]
        page = await visit.page(spread(alike, 1)[0])
        if page and is_item(page):
            return alike
    return []


def _holds_all(listing: ListingPage, sitemap: Sitemap | None) -> bool:
    if listing.is_whole or not (sitemap and sitemap.whole and listing.first.total):
        return listing.is_whole
    kinds = set(map(shape, listing.first.links))
    return listing.size >= 0.9 * sum(shape(url) in kinds for url in sitemap.addresses) > 0


def _prices(outline: Outline, pages: list[Page]) -> list[Decimal]:
    read = (item.get("price") for page in pages for item in read_items(page.response, outline))
    return [Decimal(price) for price in read if isinstance(price, int | Decimal)]


def _follow_menu(
    outline: Outline, front: Page, found: list[ListingPage], largest: ListingPage
) -> None:
    # A category's address can't take the place of a form's or a script's.
    is_own = "form" not in largest.route and largest.page.url.startswith(largest.route["url"])
    follow = follow_selector(front, found) if is_own else None
    outline.next_url = largest.first.next_url
    if follow is None:
        outline.routes["listing"] = numbered(largest)
        outline.notes.append(
            f"The listing at {largest.page.url} may hold only part of the catalog."
        )
        return
    route: dict[str, Any] = {"url": front.url, "follow": follow}
    paged = next((listing.route for listing in found if "next" in listing.route), {})
    route |= {key: value for key, value in (paged | largest.route).items() if key != "url"}
    outline.routes["listing"] = route
    outline.comments["routes.listing"] = "No one listing has everything, so the menu is followed."


async def _add_sitemap(
    visit: Visit, outline: Outline, sitemap: Sitemap | None, pages: list[Page], listed: list[str]
) -> None:
    if sitemap is None:
        outline.notes.append("No sitemap was found.")
        return
    items = [*listed, *(page.url for page in pages)]
    kinds = set(map(shape, items))
    if not any(shape(url) in kinds for url in sitemap.addresses) and sitemap.whole:
        outline.notes.append(f"The sitemap at {sitemap.url} names no item, so it is not used.")
        return
    route = outline.routes["sitemap"] = {"sitemap": sitemap.url}
    if match := match_for(items):
        route["match"] = match
    elif outline.item["key"] == "url" or await _others_have_keys(visit, outline, sitemap, kinds):
        route["match"] = match_by_shape(kinds)
        outline.notes.append(
            "The sitemap's `match` is drawn from the item addresses seen. Check that all fit it."
        )
    for other in sitemap.others[:5]:
        outline.notes.append(f"robots.txt also names {other}. If it has items, add a route for it.")


async def _others_have_keys(
    visit: Visit, outline: Outline, sitemap: Sitemap, kinds: set[tuple[str, int, str]]
) -> bool:
    """Whether the key's selector also reads something on pages that are no item's."""
    for url in spread([url for url in sitemap.addresses if shape(url) not in kinds], 2):
        page = await visit.page(url)
        if page and not is_item(page) and read_items(page.response, outline):
            return True
    return False
