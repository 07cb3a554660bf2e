"""Gives the drafted routes their hints, and says what a day's run will then take."""

import math
import time

from msgspec.structs import replace

from stocktake.draft import words
from stocktake.draft.navigation import ListingPage
from stocktake.draft.outline import Outline
from stocktake.draft.sitemaps import Sitemap
from stocktake.draft.trial import read_route
from stocktake.extract.patterns import Pattern
from stocktake.freshness.cost import cost_of, in_words
from stocktake.model.times import DAY, duration, iso
from stocktake.source.contract import Contract

_WHOLE_CARD = "::text"  # a sale price or a badge may be on none of the cards that were seen
_MOST = 0.8


def add_hints(
    outline: Outline, listing: ListingPage | None, sitemap: Sitemap | None, interval: float
) -> None:
    """`interval` is the seconds that the site wants between requests."""
    if "listing" not in outline.routes:
        listing = None
    if "sitemap" not in outline.routes:
        sitemap = None
    mapped = _items_in(sitemap, outline) if sitemap else []
    by_card = listing is not None and _hint_by_card(outline, listing)
    by_date = sitemap is not None and _hint_by_date(outline, sitemap, mapped, by_card)
    listed, walk, is_counted = _size_of(listing, len(mapped)) if listing else (0, 0, False)
    pages, files = max(listed, len(mapped)), 1 + len(sitemap.files) if sitemap else 0
    hinted, terms = max(listed * by_card, len(mapped) * by_date), Contract()
    if pages:
        cost = cost_of(walk + files, pages, hinted, terms, duration(terms.max_page_age), interval)
        is_whole = is_counted or bool(sitemap and sitemap.whole)
        outline.cost = replace(cost, is_least=not is_whole)
        outline.notes.append(in_words(outline.cost))


def _items_in(sitemap: Sitemap, outline: Outline) -> list[str]:
    match = outline.routes["sitemap"].get("match")
    return list(filter(Pattern(match).find, sitemap.addresses)) if match else sitemap.addresses


def _hint_by_card(outline: Outline, listing: ListingPage) -> bool:
    cards = read_route(listing.page.response, listing.route | {"hint": _WHOLE_CARD}).hints
    if sum(bool(words.MONEY.search(card[:5000])) for card in cards) * 2 <= len(cards):
        return False
    outline.routes["listing"]["hint"] = _WHOLE_CARD
    outline.comments["routes.listing.hint"] = (
        "While a card's text stays the same, its page is fetched only now and then. "
        "If cards show something that changes by itself, select just the price and the badges."
    )
    return True


def _hint_by_date(outline: Outline, sitemap: Sitemap, items: list[str], by_card: bool) -> bool:
    dates = list(filter(None, map(sitemap.modified.get, items)))
    # Some sitemaps give every page the time of asking, which would undo the cards' hint too.
    yesterday = iso(time.time() - DAY)[:10]
    is_stamped = sum(date >= yesterday for date in dates) > _MOST * len(dates)
    if len(dates) <= _MOST * len(items):
        return False
    if is_stamped and by_card:
        outline.comments["routes.sitemap"] = "Nearly every `lastmod` is new, so it is no hint."
        return False
    outline.routes["sitemap"]["hint"] = "lastmod"
    outline.comments["routes.sitemap.hint"] = (
        "While a page's date stays the same, it is fetched only now and then."
    )
    return True


def _size_of(listing: ListingPage, mapped: int) -> tuple[int, int, bool]:
    """Its items, the requests that walk it, and whether the site says so itself."""
    first = listing.first
    is_counted = listing.is_whole and bool(first.total or not first.next_url)
    own = first.total.count if first.total else len(first.links)
    listed = own if is_counted else max(own, mapped)
    return listed, math.ceil(listed / max(1, len(first.links))), is_counted
