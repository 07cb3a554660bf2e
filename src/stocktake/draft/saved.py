"""Drafts what it can from one saved page, and sends nothing."""

from collections.abc import Mapping

from stocktake.draft import listings, paging
from stocktake.draft.endpoints import read_reply
from stocktake.draft.feeds import draft_feed
from stocktake.draft.items import draft_fields, is_item
from stocktake.draft.markup import declared
from stocktake.draft.navigation import ListingPage, listing_of, numbered
from stocktake.draft.outline import Outline
from stocktake.draft.page import Page, site_of
from stocktake.extract import page_health
from stocktake.model.http import Response


def read_saved(outline: Outline, response: Response, examples: Mapping[str, str]) -> None:
    outline.failure = page_health(response)
    if outline.failure or draft_feed(outline, response, examples):
        return
    page = Page(response)
    if page.parsed.is_json:
        if read_reply(outline, response, page.parsed.json, examples) and not outline.next_url:
            outline.notes.append("One reply doesn't show how the API pages. Add that to the route.")
        return
    outline.scope = f"Every item of {site_of(page.url)}"
    onward, item = paging.next_page(page), is_item(page) or _declares_a_price(page)
    # On an item's page, a "next" that counts no pages is the next item.
    if onward and (not item or paging.page_number(onward[0]) is not None):
        outline.next_url = onward[0]
    listing = None if item or examples else _listing_in(page, goes_on=bool(onward))
    if listing:
        _draft_listing(outline, listing)
    else:
        draft_fields(outline, [page], examples)
        outline.notes.append(
            "One saved page shows no way to the other items, so there is no route yet. "
            "Add one, or run init without --page."
        )


def _declares_a_price(page: Page) -> bool:
    return any(
        way.select.startswith("jsonld:") for c in declared(page, "price") for way in c.ways()
    )


def _listing_in(page: Page, *, goes_on: bool) -> ListingPage | None:
    rows = [group for group in listings.groups(page)[:2] if group.weight > 1]
    listing = next(filter(None, (listing_of(page, group) for group in rows)), None)
    is_subject = listing and (goes_on or listing.first.total or listings.fills(page, rows[0]))
    return listing if is_subject else None


def _draft_listing(outline: Outline, listing: ListingPage) -> None:
    outline.routes["listing"] = numbered(listing)
    outline.scope = f"Every item listed at {listing.page.url}"
    outline.fields["title"] = {"select": "h1"}
    outline.notes.append(
        "This page is a listing. No item's page was seen, so `title` is a guess and the key is "
        "the address. Run init on an item's page for the fields."
    )
    if paging.first_page(listing.page.url) != listing.page.url:
        outline.notes.append("This is not the listing's first page. Set the route's `url` to that.")
