"""Reads a sitemap and every file that it names."""

import re
from collections import deque
from typing import Any

from msgspec.structs import replace

from stocktake.discover.keys import digests
from stocktake.discover.memory import question
from stocktake.discover.planner import Ask, Planner, failure_text
from stocktake.extract.patterns import Pattern
from stocktake.extract.refusals import Unreadable, under
from stocktake.model.alerts import Alert
from stocktake.model.http import Request, Response
from stocktake.model.pages import Listing
from stocktake.model.routes import RouteOutcome, SliceOutcome
from stocktake.source.routes import Route

MAX_NESTING = 8
MAX_FILES = 100_000
_URLS_PER_FILE = 50_000  # the protocol's limit, which keeps the files' ranks apart
_NUMBER = re.compile(r"\d+")


class SitemapPlanner(Planner):
    def __init__(self, name: str, route: Route, memory: dict[str, Any], now: float) -> None:
        super().__init__(name, route, now)
        self._depths = {route.address: 0}
        self._waiting = deque([route.address])
        self._read: dict[str, SliceOutcome] = {}
        self._duplicates = 0
        self._filled: set[str] = set()  # the children that gave items or further files
        self._blank: set[str] = set()  # the children with no entry at all
        self._filled_before = set(memory.get("filled", ()))
        self._blank_before = set(memory.get("blank", ()))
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
        elif depth > 1:
            self._take_child(part, listing)

    def _take_child(self, part: SliceOutcome, listing: Listing) -> None:
        """A generator that fails often writes a well-formed file with nothing in it."""
        if listing.ids or listing.follow:
            self._filled.add(part.slice)
            return
        if listing.rows or listing.passed_over:
            return
        self._blank.add(part.slice)
        if part.slice in self._filled_before:
            step = "Run again. If the site really removed its items, accept this alert."
            _flag(part, "shrunk", "it listed items before, and now is empty", step)

    def _new_gaps(self) -> list[str]:
        """Files first seen empty, in a numbered series whose other files have items."""
        series = {_NUMBER.sub("", url) for url in self._filled}
        new = self._blank - self._blank_before - self._filled_before
        return sorted(url for url in new if _NUMBER.sub("", url) in series)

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
        outcome = self._outcome(slices, self._duplicates)
        outcome.may_be_capped = outcome.complete and bool(self._new_gaps())
        return outcome

    def memory(self) -> dict[str, Any]:
        filled, blank = self._filled, self._blank
        if not self.outcome().complete:
            filled, blank = filled | self._filled_before, blank | self._blank_before
        return {"filled": sorted(filled), "blank": sorted(blank), "question": self._question()}

    def alerts(self) -> list[Alert]:
        asked = self._question()
        return [replace(one, id=asked["id"]) if asked else one for one in super().alerts()]

    def _question(self) -> dict[str, Any] | None:
        """Accepting the alert says that the emptied files are rightly empty."""
        if {part.stop for part in self.outcome().unresolved} != {"shrunk"}:
            return None
        emptied = sorted(self._blank & self._filled_before)
        return question(self.name, f"emptied {emptied}", filled=sorted(self._filled))

    def _remarks(self) -> dict[str, str]:
        remarks = super()._remarks()
        if self.outcome().may_be_capped:
            told = f"names an empty file among full ones, {self._new_gaps()[0]}"
            remarks["may_be_capped"] = f"{told}, so this run retires nothing"
        return remarks


def _flag(part: SliceOutcome, stop: str, detail: str, next_step: str) -> None:
    part.resolved, part.stop, part.detail, part.next_step = False, stop, detail, next_step
