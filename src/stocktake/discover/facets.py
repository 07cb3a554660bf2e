"""The values of an axis, from the source file and from the site."""

from typing import Any

from msgspec.structs import replace

from stocktake.discover.planner import Ask, failure_text
from stocktake.discover.template import as_text
from stocktake.model.http import Request, Response
from stocktake.model.pages import Listing
from stocktake.source.routes import Axis

MAX_VALUES = 100_000
_PAGE = "${page}"


class Facet:
    def __init__(self, name: str, axis: Axis, listing: Request) -> None:
        self._name = name
        self._request = Request(axis.url) if axis.url else listing
        self._page, self._in_flight = 1, False
        self.values: dict[str, Any] = {as_text(value): value for value in axis.values}
        self.paused = not axis.url and (bool(axis.values) or not axis.select)
        self.failure = ""

    def ask(self) -> Ask | None:
        if self._in_flight:
            return None
        self._in_flight = True
        url = self._request.url.replace(_PAGE, str(self._page))
        return Ask(replace(self._request, url=url), "facet", self._name)

    def receive(self, ask: Ask, response: Response, listing: Listing) -> None:
        before = len(self.values)
        for value in listing.facet_values:
            # In a path, these would name another page.
            if as_text(value) not in ("", ".", ".."):
                self.values.setdefault(as_text(value), value)
        if self._page == 1 or response.status not in (200, 400, 404):
            self.failure = failure_text(response, listing)
        if not self.values:
            self.failure = self.failure or "`select` matches nothing"
        if len(self.values) > MAX_VALUES:
            self.values, self.failure = {}, f"there are over {MAX_VALUES:,}"
        self._page, self._in_flight = self._page + 1, False
        more = _PAGE in self._request.url and len(self.values) > before
        self.paused = bool(self.failure) or not more
