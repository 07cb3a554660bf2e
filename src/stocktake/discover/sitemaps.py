"""Reads a sitemap and every file that it names."""

from collections import deque

from stocktake.discover.keys import digests
from stocktake.discover.planner import Ask, Planner, failure_text
from stocktake.extract.patterns import Pattern
from stocktake.extract.refusals import Unreadable, under
from stocktake.model.http import Request, Response
from stocktake.model.pages import Listing
from stocktake.model.routes import RouteOutcome, SliceOutcome
from stocktake.source.routes import Route

MAX_NESTING = 8
MAX_FILES = 100_000
_URLS_PER_FILE = 50_000  # the protocol's limit, which keeps the files' ranks apart


class SitemapPlanner(Planner):
    def __init__(self, name: str, route: Route, now: float) -> None:
        super().__init__(name, route, now)
        self._depths = {route.address: 0}
        self._waiting = deque([route.address])
        self._read: dict[str, SliceOutcome] = {}
        self._duplicates = 0
        with under("files"):
            self._files = None if route.files is None else Pattern(route.files)

    def _next(self) -> Ask | None:
        if not self._waiting:
            return None
        request = Request(self._waiting.popleft())
        return Ask(request, "sitemap", position=self._requests * _URLS_PER_FILE)

    def _take(self, ask: Ask, response: Response, listing: Listing) -> None:
        url, keys = ask.request.url, set(digests(listing.ids))
        self._duplicates += len(listing.ids) - len(keys) + len(self._keys.add(keys))
        self._unreadable += max(0, listing.rows - len(listing.ids))
        part = SliceOutcome(slice=url, found=len(keys), pages=1, stop="end", resolved=True)
        self._read[url] = part
        children = [child for child in dict.fromkeys(listing.follow) if self._wants(child)]
        depth = self._depths[url] + 1
        if children and (depth > MAX_NESTING or len(self._depths) + len(children) > MAX_FILES):
            detail = f"it leads past {MAX_NESTING} levels or {MAX_FILES:,} files"
            _flag(part, "limit", detail, "Point `sitemap` at the index that lists the items.")
            return
        self._depths |= dict.fromkeys(children, depth)
        self._waiting.extend(children)
        if failure := failure_text(response, listing):
            _flag(part, "error", f"it could not be read ({failure})", "Check that address.")
        elif len(self._depths) == 1 and listing.rows + len(listing.passed_over) == _URLS_PER_FILE:
            detail = f"it has exactly {_URLS_PER_FILE:,} entries, the most that one file may"
            _flag(part, "round", detail, "Point `sitemap` at the site's index of sitemaps.")

    def _wants(self, url: str) -> bool:
        try:
            return url not in self._depths and (not self._files or bool(self._files.find(url)))
        except Unreadable:
            return True  # the pattern timed out, and a file too many loses nothing

    def outcome(self) -> RouteOutcome:
        stop = "budget" if self._budget_spent else "unfinished"
        slices = [
            self._read.get(url)
            or SliceOutcome(slice=url, found=0, stop=stop, resolved=False, detail="it was not read")
            for url in self._depths
        ]
        if not self.found and all(part.resolved for part in slices):
            step = (
                "Check `match` and `files`."
                if self.route.match or self._files
                else "Check the `sitemap` address."
            )
            _flag(slices[0], "empty", "it lists no items", step)
        return self._outcome(slices, self._duplicates)


def _flag(part: SliceOutcome, stop: str, detail: str, next_step: str) -> None:
    part.resolved, part.stop, part.detail, part.next_step = False, stop, detail, next_step
