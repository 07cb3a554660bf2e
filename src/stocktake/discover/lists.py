"""A list of addresses is one page, and is whole by definition."""

from pathlib import PurePath

import msgspec

from stocktake.discover.keys import digests
from stocktake.discover.planner import EVERYTHING, Ask, Planner
from stocktake.model.http import Request, Response
from stocktake.model.pages import Listing
from stocktake.model.routes import RouteOutcome, SliceOutcome
from stocktake.source.routes import Route

_SHOWN = 5


class _Remarks(msgspec.Struct):
    others: list[tuple[int, str]]


class ListPlanner(Planner):
    def __init__(self, name: str, route: Route, now: float) -> None:
        super().__init__(name, route, now)
        self._others: list[tuple[int, str]] = []

    def _next(self) -> Ask | None:
        name = PurePath(self.route.file or "").name
        return None if self._requests else Ask(Request(f"file:{name}", self.route.rows), "file")

    def _take(self, ask: Ask, response: Response, listing: Listing) -> None:
        self._keys.add(set(digests(listing.ids)))
        self._unreadable = max(0, listing.rows - len(listing.ids))
        self._others = msgspec.json.decode(response.body, type=_Remarks).others

    def outcome(self) -> RouteOutcome:
        is_read = bool(self.found)
        stop = "end" if is_read else "empty"
        part = SliceOutcome(slice=EVERYTHING, found=self.found, stop=stop, resolved=is_read)
        outcome = self._outcome([part], 0)
        outcome.kind, outcome.requests = "file", 0
        outcome.claimed, outcome.claim_exact = self.found, is_read
        return outcome

    def _remarks(self) -> dict[str, str]:
        remarks = super()._remarks()
        if self._others:
            cells = "; ".join(f"line {line}, {text[:80]!r}" for line, text in self._others[:_SHOWN])
            more = f"; and {len(self._others) - _SHOWN:,} more" * (len(self._others) > _SHOWN)
            remarks["not_addresses"] = f"has cells that are no address: {cells}{more}"
        return remarks
