"""Reads one page of a route: its rows, its total, and the way on."""

import re
from decimal import Decimal

from turbohtml import Element

from stocktake.extract.addresses import absolute_url, canonical_url
from stocktake.extract.conditions import Completeness, condition, headers_of
from stocktake.extract.elements import text_of
from stocktake.extract.endings import CUT
from stocktake.extract.health import (
    damage,
    declared_wall,
    reported_errors,
    rows_in_error,
    suspected_wall,
)
from stocktake.extract.links import targets
from stocktake.extract.normalise import tidy
from stocktake.extract.page import Page
from stocktake.extract.patterns import Pattern
from stocktake.extract.readings import may_have_more, whole_rows
from stocktake.extract.refusals import under
from stocktake.extract.replies import reported_failure, rows_of, unwrapped
from stocktake.extract.rows import RowReader
from stocktake.extract.selectors import Match, selector, spread
from stocktake.extract.sitemaps import read_sitemap
from stocktake.extract.totals import read_total
from stocktake.model.http import Response
from stocktake.model.observation import Reading, Unknown, Value
from stocktake.model.pages import Listing, Total
from stocktake.source.routes import Route, TotalSelector

_CHILD = re.compile(r"site[-_]?map[^?]*\.xml(?:\.gz)?(?:\?|$)", re.IGNORECASE)
_LASTING = ("not_found", "invalid")  # reasons that asking again won't change


class ListingReader:
    def __init__(self, route: Route, rows: RowReader) -> None:
        self._rows, self._has_hint = rows, bool(route.hint)
        self._items = selector("items", route.items)
        self._next = selector("next", route.next)
        self._cursor = selector("cursor", route.cursor)
        self._follow = selector("follow", route.follow)
        total = TotalSelector(select=route.total) if isinstance(route.total, str) else route.total
        pattern = total.pattern if total else None
        self._total = selector("total", total.select if total else None)
        with under("total.pattern"):
            self._total_pattern = None if pattern is None else Pattern(pattern)
        self._exact = condition("total_exact_when", route.total_exact_when)
        self._end = condition("end_when", route.end_when)
        self._completeness = Completeness(route.complete_when, route.incomplete_when)
        self._facets = {
            name: selector(f"axes.{name}.select", axis.select) for name, axis in route.axes.items()
        }
        self.headers = rows.headers | self._completeness.headers
        self.headers |= headers_of(self._items, self._next, self._cursor, self._follow)
        self.headers |= headers_of(self._total, self._exact, self._end, *self._facets.values())

    def read(self, page: Page) -> Listing:
        listing = Listing(ended=self._end is not None and self._end.holds(page))
        if failure := damage(page):
            return _failed(listing, failure, page.response)
        outer, rows = page, []
        if self._items:
            page = unwrapped(page, self._items)
            rows = rows_of(self._items, page)
        listing.rows = len(rows)
        self._rows.read(whole_rows(rows, page), page, listing)
        listing.total = self._read_total(outer)
        # The cards on a "not found" page are suggestions, not rows of the listing.
        if listing.ids and not listing.total and (wall := declared_wall(page, by_title=True)):
            return _failed(Listing(ended=listing.ended), wall, page.response)
        self._read_way_on(outer, listing)
        failure = self._flaw(outer, page, rows, listing)
        if failure is None and self._is_cut(rows, page, listing):
            failure = CUT
        return _failed(listing, failure, page.response) if failure else listing

    def _flaw(self, outer: Page, page: Page, rows: list[Match], listing: Listing) -> Unknown | None:
        """`page` is `outer`, or the HTML that its JSON holds."""
        if not listing.ids and (failure := self._why_empty(outer, page, listing)):
            return failure
        if failure := self._declared_partial(outer):
            listing.readings = self._after_errors(listing.readings, failure, rows, outer)
            return failure
        said = None if self._completeness.is_declared else self._reported(outer, listing)
        return Unknown("partial", said) if said else None

    def _reported(self, page: Page, listing: Listing) -> str | None:
        rows_path = self._items.text if self._items else ""
        return None if listing.ended else reported_failure(page, rows_path)

    def read_sitemap(self, response: Response) -> Listing:
        sitemap = read_sitemap(response, dated=self._has_hint)
        listing = Listing()
        failure = sitemap.failure
        if sitemap.is_index:
            listing.follow = list(dict.fromkeys(filter(None, sitemap.addresses)))
            if not all(sitemap.addresses):
                failure = failure or Unknown("invalid", "a child sitemap's address can't be read")
        else:
            # Some generators name further sitemaps among the pages.
            pages = sitemap.addresses
            listing.follow = [url for url in pages if ".xml" in url and _CHILD.search(url)]
            if children := set(listing.follow):
                pages = [url for url in pages if url not in children]
            listing.rows = len(pages)
            self._rows.add_links(pages, listing)
            if self._has_hint:
                listing.hints = [sitemap.modified.get(link, "") for link in listing.links]
        return _failed(listing, failure, response) if failure else listing

    def read_facet(self, axis: str, page: Page) -> Listing:
        if failure := damage(page):
            return _failed(Listing(), failure, page.response)
        facet = self._facets[axis]
        matches = facet.rows(page) if facet else []
        values: list[Value | None] = []
        for match in whole_rows(matches, page):
            # An object counts rows by value, as in {"acme": 12}.
            values += list(match.value) if isinstance(match.value, dict) else [_scalar(match)]
        listing = Listing(facet_values=[v for v in dict.fromkeys(values) if v not in (None, "")])
        if not listing.facet_values:
            missing = Unknown("selector_missing", f"`axes.{axis}.select` finds no values")
            failure = declared_wall(page) or suspected_wall(page) or missing
        elif may_have_more(matches, page):
            failure = CUT
        return _failed(listing, failure, page.response) if failure else listing

    def _read_total(self, page: Page) -> Total | None:
        matches = (self._total.visible(page) or self._total.find(page)) if self._total else []
        if ending := page.ending:
            matches = [one for one in matches if not (one.is_text and ending.may_cut(one.element))]
        totals = {read_total(match.value, self._total_pattern) for match in spread(matches)} - {
            None
        }
        total = totals.pop() if len(totals) == 1 else None
        if total and total.kind == "exact" and self._exact and not self._exact.holds(page):
            # A count that stopped at a limit is round, and an extrapolated one is not.
            return Total(total.count, "approximate" if total.count % 100 else "at_least")
        return total

    def _read_way_on(self, page: Page, listing: Listing) -> None:
        if self._next:
            base = page.response.url if self._next.headers else page.base
            links = (absolute_url(link, base) for link in targets(self._next, page))
            listing.next_url = next(filter(None, links), None)
        if self._cursor and (matches := self._cursor.find(page)):
            last = matches[-1]  # of `hits[*].sort`, the last row's is the one to go on from
            cursor = last.value if isinstance(last.value, list) else _scalar(last)
            listing.cursor_null = last.value is None or cursor is False or cursor == ""
            listing.cursor = None if listing.cursor_null else cursor
        if self._follow:
            links = (canonical_url(link, page.base) for link in targets(self._follow, page))
            listing.follow = list(dict.fromkeys(filter(None, links)))

    def _why_empty(self, outer: Page, page: Page, listing: Listing) -> Unknown | None:
        """Why a page that names no item is not simply an empty page of the listing."""
        if errors := reported_errors(outer) or self._reported(outer, listing):
            return Unknown("http_error", errors)
        if listing.ended or (listing.total and listing.total.count == 0):
            return None
        is_blank = page is not outer or listing.total
        return (
            declared_wall(page)
            or (None if is_blank else suspected_wall(page))
            or self._no_list(page)
        )

    def _no_list(self, page: Page) -> Unknown | None:
        if self._items and self._items.gives_data and not self._items.reaches(page):
            return Unknown("selector_missing", f"the reply has nothing at {self._items.text}")
        if self._items and page.is_json and self._items.kinds[0] != "json":
            return Unknown("selector_missing", "the reply is JSON, and `items` is not a json: path")
        return None

    def _declared_partial(self, page: Page) -> Unknown | None:
        errors = reported_errors(page, beside_data=True)
        return Unknown("partial", errors) if errors else self._completeness.objection(page)

    def _after_errors(
        self, readings: list[Reading], failure: Unknown, rows: list[Match], page: Page
    ) -> list[Reading]:
        """Errors that each name one row leave the other rows whole."""
        named = None if self._completeness.objection(page) else rows_in_error(page, rows)
        if named is None:
            return [_distrusted(reading, failure) for reading in readings]
        self._rows.read(named, page, broken := Listing())
        keys = {reading.key for reading in broken.readings}
        return [_distrusted(one, failure) if one.key in keys else one for one in readings]

    def _is_cut(self, rows: list[Match], page: Page, listing: Listing) -> bool:
        lost_way = (self._next or self._cursor) and not listing.next_url and listing.cursor is None
        may_lack_links = page.may_be_cut and bool(lost_way or self._follow)
        return page.is_cut or may_lack_links or may_have_more(rows, page)


def _failed(listing: Listing, failure: Unknown, response: Response) -> Listing:
    listing.failure = failure
    # The fetcher has had its own tries at a request that failed.
    is_settled = failure is response.failure or failure.reason in _LASTING
    listing.retry = not is_settled and not listing.ended
    return listing


def _distrusted(reading: Reading, failure: Unknown) -> Reading:
    """A reply that says it is partial names its items, and vouches for none of their values."""
    names = [*reading.values, *(reading.unknown or ())]
    return Reading(reading.key, {}, dict.fromkeys(names, failure) or None)


def _scalar(match: Match) -> Value | None:
    """A value to be sent back to the site, and so left as the site wrote it."""
    value = match.value
    if isinstance(value, Element):
        return tidy(text_of(value))
    if isinstance(value, str):
        return value if value.encode(errors="replace").decode() == value else None
    return value if isinstance(value, int | Decimal) else None
