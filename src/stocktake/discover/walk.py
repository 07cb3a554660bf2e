"""One pass through the pages of one slice. It records why it stopped, and judges nothing."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeAlias

from msgspec.structs import replace

from stocktake.discover.keys import Keys, digests
from stocktake.discover.planner import Ask, failure_text
from stocktake.discover.query import Query
from stocktake.discover.site import Site
from stocktake.discover.slices import Slice
from stocktake.discover.stops import Failure, Stop, failed
from stocktake.discover.template import as_text
from stocktake.discover.trail import Trail
from stocktake.extract.replies import is_fragment
from stocktake.model.http import Response
from stocktake.model.pages import Listing

MAX_PAGES = 200_000
MAX_EMPTY_PAGES = 200  # in a row, each with a new cursor
_EMPTY_HTML_PAGES = 2  # templates print a next link for ever
_AHEAD = 8
_AHEAD_UNPROVEN = 4
_NUMBERED = ("page", "offset")

OnPage: TypeAlias = Callable[[Slice, set[bytes], Listing], None]


class Walk:
    def __init__(
        self, part: Slice, query: Query, site: Site, on_page: OnPage, overlap: bool = False
    ) -> None:
        self.slice, self.query, self._site, self._on_page = part, query, site, on_page
        self._attempt = part.passes
        part.passes += 1
        self.paging = query.paging
        # Rows that each page shares with the one before, so that a shift skips none.
        self.overlap = site.largest_page // 8 if overlap and self.paging == "offset" else 0
        self.pause_at: int | None = 0  # rows; the first page is always read
        self.stop: Stop | None = None
        self.flaw = ""  # why a page was missed or read in part
        self.failure = Failure()
        self.empty_page: Response | None = None  # the one on which it stopped
        self.trail = Trail(query.last_pages, query.route.first_page if self.paging == "page" else 1)
        self.depth = self.pages = self.last_rows = self.duplicates = 0
        self.keys = Keys()
        self._repeats: Counter[bytes] = Counter()
        self._place = 0  # of the page due next: a row for offsets, otherwise a page
        self._token: Any = None  # that page's cursor or link
        self._visited: set[int] = set()  # hashes of the cursors, addresses and pages seen
        self._asked: dict[Ask, int] = {}
        self._arrived: dict[int, tuple[Ask, Response, Listing, set[bytes]]] = {}
        self._taken = self._barren = self._last_width = 0
        self._uneven = False
        self._is_level = False  # its last two pages are of one size, as after a longer first one
        self.has_hole = False  # a page in the middle lacked many rows
        self._doubted: int | None = None  # the place of a page that is asked for again
        self._passed: Stop | None = None  # what stands if the page after that one has no rows
        self._is_guess = False  # the site named no such page, and may well have none

    @property
    def is_short(self) -> bool:
        """Whether the last page lacks more rows than pages in the middle do."""
        site = self._site
        size = max(site.page_size or 0, site.widest_page)
        return not self._is_level and self._last_width < size - min(2 * site.wobble, size // 10)

    @property
    def is_nearly_full(self) -> bool:
        return not self.is_short or self.last_rows >= 0.98 * (
            self._site.page_size or self.last_rows
        )

    @property
    def reach(self) -> int:
        """The depth as a cap on pages counts it, though some of them came a few rows short."""
        is_paged = self.paging == "page" and self.is_nearly_full
        return max(self.depth, self.pages * self._site.largest_page) if is_paged else self.depth

    @property
    def is_at_cap(self) -> bool:
        return self.depth > 0 and self._site.cap in (self.depth, self.reach)

    @property
    def paused(self) -> bool:
        waits = self.pause_at is not None and self._taken > 0 and self.depth >= self.pause_at
        return self.stop is not None or waits or self.slice.is_needless

    @property
    def moved(self) -> set[bytes]:
        """Rows that came again. One that came on four or more is pinned there."""
        return {key for key, count in self._repeats.items() if count < 3}

    @property
    def slipped(self) -> int:
        """Of those, the ones that are not simply on every page."""
        return sum(self._repeats[key] < max(self.pages - 1, 2) for key in self.moved)

    def ask(self) -> Ask | None:
        size = self._site.largest_page
        stride = size - self.overlap if self.paging == "offset" else 1
        for ahead in range(self._pages_ahead()):
            place = self._place + ahead * stride
            if place not in self._arrived and place not in self._asked.values():
                position = place if self.paging == "offset" else self.depth + ahead * size
                request = self.query.request(self.slice, place, position, self._token)
                attempt = self._attempt + (place == self._doubted)
                ask = Ask(request, position=position, attempt=attempt)
                self._asked[ask] = place
                return ask
        return None

    def receive(self, ask: Ask, response: Response, listing: Listing) -> None:
        keys = set(digests(listing.ids))
        self._on_page(self.slice, keys, listing)
        self._arrived[self._asked.pop(ask)] = ask, response, listing, keys
        while self.stop is None and self._place in self._arrived:
            self.stop = self._take(*self._arrived.pop(self._place))
            self._taken += 1

    def _pages_ahead(self) -> int:
        """Pages go out together only where the total promises them and no wall is likely."""
        site, total, size = self._site, self.slice.total, self.last_rows
        is_steady = self.paging in _NUMBERED and not (self._passed or self._uneven)
        if not (is_steady and total and total.kind != "approximate"):
            return 1
        if size < max(site.largest_page, 1):
            return 1
        end = min(filter(None, (total.count, site.cap, self.pause_at)), default=0)
        proven = max(site.deepest, site.declared_cap or 0, site.found_before)
        milestone = 500 if size >= 50 else 100  # walls stand at round depths
        for ahead in range(1, _AHEAD):
            row = self.depth + ahead * size
            is_likely = row // milestone == (self.depth - 1) // milestone
            if row >= end or not (row < proven or (is_likely and ahead < _AHEAD_UNPROVEN)):
                return ahead
        return _AHEAD

    def _take(self, ask: Ask, reply: Response, listing: Listing, keys: set[bytes]) -> Stop | None:
        failure = "" if self._is_plain_nothing(reply) else failure_text(reply, listing)
        if not self._taken or (not self.pages and self._place == self._doubted):
            self._begin(listing, keys, failure)
        if not listing.rows and listing.ended and not self._passed:
            return "end_when"
        if stop := self._refusal(ask, reply, listing, keys, failure):
            return self._doubt(stop)
        if not listing.rows:
            return self._take_empty(reply, listing)
        self._note_flaws(reply, failure)
        self._passed, self._is_guess, self.empty_page = None, False, None
        self.trail.add(reply, self._last_width)
        self._site.usual_reply = reply
        return self._advance(listing)

    def _note_flaws(self, reply: Response, failure: str) -> None:
        # An API may filter a whole page away, and name the next.
        if self._passed or (self.empty_page and not self.query.is_json):
            self.flaw = self.failure.text or "it was empty, and a later one was not"
        self.flaw = self.flaw or failure
        if not self.flaw and not self.query.is_json and self._site.is_left_open(reply.body):
            self.flaw = "partial: unlike the others, it doesn't close"

    def _is_plain_nothing(self, reply: Response) -> bool:
        """No body is how a script is told that there are no more rows."""
        if reply.failure or reply.body.strip() or (last := self.trail.last) is None:
            return False
        is_html = bool(last.body) and not self.query.is_json
        return reply.status == 204 or (is_html and is_fragment(last.body))

    def _refusal(
        self, ask: Ask, reply: Response, listing: Listing, keys: set[bytes], failure: str
    ) -> Stop | None:
        """Why this is no further page of the listing. If it is one, its rows are counted."""
        if not listing.rows and failure:
            stop, why = failed(reply, listing, failure, not self.pages)
            self.failure = self.failure if self._passed else why
            return stop
        if self._was_sent_away(ask, reply, listing):
            return "redirect"
        if listing.rows and not keys:
            self.failure = Failure("no row of a page names an item")
            return "broken" if self.pages else "stuck"
        if listing.rows and not self._count(listing, keys):
            return "stuck" if self._repeats_cursor(listing) else "repeat"
        return None

    def _take_empty(self, reply: Response, listing: Listing) -> Stop | None:
        if self._is_full_of_others(listing):
            self._barren += 1
            self.trail.add(reply, len(listing.passed_over))
            if self.paging in _NUMBERED and self._barren <= MAX_EMPTY_PAGES:
                self._place += len(listing.passed_over) if self.paging == "offset" else 1
                return None
            return self._follow(listing)
        if self._is_guess:
            return "last"
        if self._passed or self._asks_again("empty"):
            return self._passed
        self.empty_page, self.failure = reply, Failure()
        self._barren += 1
        if self.paging in _NUMBERED:
            return None if self._looks_past("empty") else "empty"
        is_blank = not self.query.is_json and self._barren >= _EMPTY_HTML_PAGES
        return "empty" if is_blank else self._follow(listing)

    def _doubt(self, stop: Stop) -> Stop | None:
        """One bad page is no end: it is asked for again, and then the one after it."""
        if self._is_guess:
            return "last"
        if self._passed:
            return self._passed
        return None if self._asks_again(stop) or self._looks_past(stop) else stop

    def _asks_again(self, stop: Stop) -> bool:
        # The fetcher has had its own tries at a page that failed.
        if self._place == self._doubted or stop in ("broken", "failed", "stuck"):
            return False
        if not self._is_in_doubt(stop):
            return False
        self._doubted = self._place
        return True

    def _looks_past(self, stop: Stop) -> bool:
        if self.paging not in _NUMBERED or not self.pages or not self._is_in_doubt(stop):
            return False
        self._passed = stop
        self._place += self.last_rows - self.overlap if self.paging == "offset" else 1
        return True

    def _is_in_doubt(self, stop: Stop) -> bool:
        site, part = self._site, self.slice
        if self.is_at_cap:
            return False
        if 0 < self.last_rows < part.missing:
            return stop in ("empty", "broken", "failed")  # the others are plainly a wall
        if part.total and part.total.kind == "exact" and not site.totals_run_low:
            if not self.pages:
                return bool(part.missing) or not part.parent
            return bool(part.missing) and not self.is_short  # or a second pass will follow
        is_plainly_short = self.is_short and not self.is_nearly_full and not site.wobble
        return stop != "failed" and (stop == "broken" or not is_plainly_short or self.pages < 2)

    def _begin(self, listing: Listing, keys: set[bytes], failure: str) -> None:
        self.slice.first_page = frozenset(keys)
        if listing.total and not failure:  # a partial reply counts only the part that answered
            self.slice.total = listing.total
            self.slice.most_claimed = max(self.slice.most_claimed, listing.total.count)
            if listing.total.kind == "exact":
                self._site.largest_total = max(self._site.largest_total, listing.total.count)

    def _was_sent_away(self, ask: Ask, response: Response, listing: Listing) -> bool:
        landing = hash(response.url)
        seen = landing in self._visited
        if listing.rows or not response.redirected:
            self._visited.add(landing)
        if not response.redirected or not self._place or ask.request.body is not None:
            return False
        number = self.query.page_number(self._place) if self.paging == "page" else self._place
        lost_place = self.paging in _NUMBERED and str(number) not in re.findall(
            r"\d+", response.url
        )
        return seen or lost_place or not listing.rows

    def _count(self, listing: Listing, keys: set[bytes]) -> bool:
        """Take in a page's rows, unless it is an earlier page again."""
        site, page = self._site, hash(frozenset(keys))
        known = self.keys.add(keys)
        fresh = len(keys) - len(known)
        # While the order moves, a page that is served again is never quite the same.
        if fresh and self.pages and len(known) == len(self.keys) - fresh < len(keys):
            # It repeats all the earlier rows, as a page that "load more" has grown does.
            listing = replace(listing, ids=listing.ids[-fresh:], rows=fresh)
            keys, known = keys - known, set()
        mostly_known = fresh <= len(keys) // 3 and listing.rows > site.largest_page // 2
        if page in self._visited or mostly_known or (not fresh and self._barren):
            return False
        self._visited.add(page)
        self._barren = int(not fresh)
        self._measure(listing)
        if not self.overlap:
            self._repeats.update(known)
            self.duplicates += len(listing.ids) - fresh
        if not self.overlap:
            site.deepest = max(site.deepest, len(self.keys))
            site.most_pages = max(site.most_pages, self.pages)
        if not self._attempt:
            self.slice.sample(listing.axis_values)
        return True

    def _measure(self, listing: Listing) -> None:
        site, width = self._site, listing.rows + len(listing.passed_over)
        skipped = self.last_rows if self._passed else 0
        self.depth = (
            self._place if self.paging == "offset" else self.depth + skipped
        ) + listing.rows
        # After a short page, offsets that were asked for ahead are the wrong ones.
        self._uneven |= self.paging == "offset" and 0 < self.last_rows < site.largest_page
        site.largest_page = max(site.largest_page, listing.rows)
        site.widest_page = max(site.widest_page, width)
        if self.pages:
            site.wobble = max(site.wobble, site.widest_page - self._last_width)
            self.has_hole |= self.paging == "page" and self._last_width < 0.8 * site.widest_page
        self._is_level = width == self._last_width
        self.pages, self.last_rows, self._last_width = self.pages + 1, listing.rows, width

    def _advance(self, listing: Listing) -> Stop | None:
        site = self._site
        if listing.ended:
            return "end_when"
        if self.paging in _NUMBERED:
            shared = self.overlap * (listing.rows == site.largest_page)
            self._place += listing.rows - shared if self.paging == "offset" else 1
        elif stop := self._follow(listing):
            return stop
        if self._reached_total():
            return "total"
        if site.declared_cap and self.reach >= site.declared_cap:
            return "declared_cap"
        return "limit" if self._taken + 1 >= MAX_PAGES else None

    def _follow(self, listing: Listing) -> Stop | None:
        if self._barren > MAX_EMPTY_PAGES:
            self.failure = Failure(f"over {MAX_EMPTY_PAGES} pages in a row are empty")
            return "stuck"
        token = listing.cursor if self.paging == "cursor" else listing.next_url
        if token not in (None, ""):
            self.trail.note_link()
        elif listing.cursor_null or token == "":
            return "null_cursor"
        elif not listing.rows:
            return "empty"
        elif (token := self._way_on()) is None:
            return "last"
        if hash(as_text(token)) in self._visited:
            return self._came_round(listing)
        if self.paging == "cursor":
            self._visited.add(hash(as_text(token)))
        self._token, self._place = token, self._place + 1
        return None

    def _came_round(self, listing: Listing) -> Stop:
        if self.paging == "next":
            return "repeat"
        # Some servers end by giving the same cursor with no rows.
        return "stuck" if listing.rows or self.query.route.end_when else "empty"

    def _way_on(self) -> str | None:
        """A link that the route has no selector for, or failing that the next page by number."""
        part, trail = self.slice, self.trail
        is_counted = self._site.is_exact(part.total) and not part.missing
        if self.paging == "cursor" or self.query.posts or (is_counted and part.parent):
            return None
        if link := trail.named_link(
            lambda url: hash(url) not in self._visited and url != self._token
        ):
            self.paging = "next"
            trail.note_link()
            return link
        if not self._token or is_counted or trail.signs.is_last:
            return None
        if self.is_short and not trail.is_script_counted:
            return None
        link = trail.counted_link(self._token)
        self._is_guess = bool(link) and not trail.is_script_counted
        return link

    def _is_full_of_others(self, listing: Listing) -> bool:
        """A page of rows that `match` leaves out is no end, unlike a few advertisements."""
        if listing.rows or 2 * len(listing.passed_over) <= self._site.largest_page:
            return False
        page = hash(frozenset(listing.passed_over))
        is_new = page not in self._visited
        self._visited.add(page)
        return is_new

    def _repeats_cursor(self, listing: Listing) -> bool:
        return self.paging == "cursor" and listing.cursor not in (None, "")

    def _reached_total(self) -> bool:
        site, part = self._site, self.slice
        if not part.total or not site.is_exact(part.total) or part.missing:
            return False
        if part.found > part.total.count and not self._attempt:
            site.totals_run_low = True
        if site.totals_run_low:
            return False
        if self._attempt:
            # Once the total has fallen, rows that have since left may stand in for skipped ones.
            return part.found >= part.most_claimed or len(self.keys) >= part.total.count
        if len(self.keys) < part.total.count:
            return False  # the rest came on later pages, which arrived first
        probed, site.probed = site.probed, True
        return probed and self.last_rows < site.largest_page
