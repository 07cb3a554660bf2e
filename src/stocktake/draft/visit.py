"""A polite, bounded look at a site. Each address is asked for once."""

import re
from typing import Any
from urllib.parse import urlencode

import msgspec

from stocktake.discover.template import Template
from stocktake.draft.outline import Outline
from stocktake.draft.page import Page
from stocktake.draft.trial import read_route
from stocktake.extract import page_health
from stocktake.fetch import Fetcher
from stocktake.model.http import Request, Response
from stocktake.model.observation import Unknown
from stocktake.model.pages import Listing
from stocktake.source.routes import Route

MAX_REQUESTS = 60
_PAGE = re.compile(r"p|pg|paged?|(current_?page|page_?(num|number|no|nr|index))", re.IGNORECASE)
_OFFSET = re.compile(r"offset|from|start(_?(index|row))?|skip", re.IGNORECASE)


def step_of(name: str) -> str | None:
    """The placeholder for a parameter that says where in a list to start."""
    return "${page}" if _PAGE.fullmatch(name) else "${offset}" if _OFFSET.fullmatch(name) else None


def first_position(name: str) -> int | None:
    return {"${page}": 1, "${offset}": 0}.get(step_of(name) or "")


def names_in(table: Any) -> list[str]:
    """The names in a request's body, at any depth."""
    members = table.items() if isinstance(table, dict) else ()
    return [one for name, inner in members for one in names_in(inner) or [name]]


def with_value(route: dict[str, Any], name: str, value: Any) -> dict[str, Any]:
    """The route with that member of its body set or, if there is none, that parameter."""

    def placed(table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        return {key: value if key == name else placed(inner) for key, inner in table.items()}

    body = next((key for key in ("json", "form") if name in names_in(route.get(key))), None)
    if body:
        return route | {body: placed(route[body])}
    return route | {"params": route.get("params", {}) | {name: value}}


class Visit:
    def __init__(self, fetcher: Fetcher) -> None:
        self.fetcher = fetcher
        self.rows: Outline | None = None  # the fields, once they are known to be in the rows
        # With a browser: by each page's address, the requests for data that its scripts made.
        self.watched = fetcher.watch()
        self._responses: dict[tuple[str, bytes | None], Response] = {}
        self._pages: dict[str, Page | None] = {}

    @property
    def pages(self) -> list[Page]:
        return [page for page in self._pages.values() if page and not page.parsed.is_json]

    async def get(self, url: str) -> Response:
        return await self._send(Request(url))

    async def _send(self, request: Request) -> Response:
        asked = request.url, request.body
        if asked not in self._responses:
            if self.fetcher.requests >= MAX_REQUESTS:
                return Response(request.url, None, failure=Unknown("network", "not asked for"))
            response = self._responses[asked] = await self.fetcher.get(request)
            self._responses.setdefault((response.url, request.body), response)
        return self._responses[asked]

    async def page(self, url: str) -> Page | None:
        """The page, if it is whole and healthy."""
        if url not in self._pages:
            response = await self.get(url)
            healthy = not (response.failure or page_health(response))
            self._pages[url] = Page(response) if healthy else None
        return self._pages[url]

    async def listing(self, route: dict[str, Any], /, **params: Any) -> Listing:
        """One page of a route: its fixed parameters, and these in place of its placeholders."""
        return read_route(await self.reply(route, **params), route, self.rows)

    async def reply(self, route: dict[str, Any], /, **params: Any) -> Response:
        for name, value in params.items():
            route = with_value(route, name, value)
        fixed = {k: v for k, v in route.get("params", {}).items() if "${" not in str(v)}
        query = urlencode(fixed, doseq=True)
        url = route["url"] + (f"{'&' if '?' in route['url'] else '?'}{query}" if query else "")
        body = {key: route[key] for key in ("json", "form") if key in route}
        if not body:
            return await self.get(url)
        own = {"url": url, "items": "a"} | ({"cursor": "a"} if "${cursor}" in str(body) else {})
        first = {"page": route.get("first_page", 1), "offset": 0}
        return await self._send(Template(msgspec.convert(own | body, Route)).request(first))
