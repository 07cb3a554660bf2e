"""A few requests down each route, and a few item pages, with no ledger."""

import asyncio
from functools import partial
from math import ceil, inf

from msgspec.structs import replace

from stocktake.collect.listings import fetch_listing, read_listing, walk
from stocktake.collect.reader import Reader
from stocktake.collect.redaction import hidden
from stocktake.discover import Ask, Planner
from stocktake.fetch import Fetcher
from stocktake.freshness.choice import page_span
from stocktake.freshness.cost import cost_of
from stocktake.model.freshness import Cost
from stocktake.model.http import Request, Response
from stocktake.model.observation import Reading, Unknown
from stocktake.model.pages import Listing
from stocktake.model.preview import Preview, PreviewItem, PreviewRoute
from stocktake.model.text import some


class _Route:
    def __init__(self, reader: Reader, fetcher: Fetcher, name: str, planner: Planner) -> None:
        self._reader, self._fetcher, self.name, self.planner = reader, fetcher, name, planner
        self.sent = self.links = self.hints = 0
        self.spec, self.stopped_early = reader.source.routes[name], False
        self.failure: Unknown | None = None
        self.rows: list[tuple[Reading | None, str | None]] = []  # with their links

    async def sample(self, requests: int, items: int) -> None:
        def is_enough() -> bool:
            return self.sent >= requests

        await walk(self.planner, partial(self._answer, items), lambda: 1, is_enough)
        self.stopped_early = is_enough() and self.planner.ask() is not None

    async def _answer(self, items: int, ask: Ask) -> tuple[Response, Listing]:
        self.sent += 1
        read = partial(read_listing, self._reader.extractor, self.name, ask)
        reply, listing = await fetch_listing(self._fetcher, ask, read)
        self.links += len(listing.links)
        self.hints += sum(map(bool, listing.hints))
        if not self.planner.found:
            self.failure = listing.failure
        if not self.spec.list_only:
            beside = dict(zip(listing.reading_links, listing.readings, strict=False))
            self.rows += [(beside.get(link), link) for link in listing.links[:items]]
            self.rows += [] if listing.links else [(row, None) for row in listing.readings[:items]]
        return reply, listing

    def size(self) -> tuple[int, int, bool]:
        """Its items and its requests, and whether there may be more."""
        outcome = self.planner.outcome()
        if not (self.stopped_early and outcome.found and outcome.claimed):
            return outcome.found, outcome.requests, self.stopped_early
        requests = min(ceil(outcome.claimed * self.sent / outcome.found), self.spec.budget or inf)
        is_counted = outcome.claim_exact or outcome.claim_approximate
        return outcome.claimed, int(requests), not is_counted


def _blank_hints(routes: list[_Route]) -> list[str]:
    return [
        f"The route {route.name} shows its `hint` on none of {some(route.links, 'row')}."
        for route in routes
        if route.spec.hint and route.links and not route.hints
    ]


def _cost(reader: Reader, routes: list[_Route], interval: float) -> Cost | None:
    """Routes are taken to list the same pages, as far as they can."""
    listing = pages = hinted = 0
    is_least = False
    for route in routes:
        items, requests, may_be_more = route.size()
        listing, is_least = listing + requests, is_least or may_be_more
        if route.links and not route.spec.list_only:
            pages, hinted = max(pages, items), max(hinted, items * bool(route.hints))
    span = page_span(reader.source, reader.extractor.page_fields)
    cost = cost_of(listing, pages, hinted, reader.source.contract, span, interval)
    return replace(cost, is_least=is_least) if any(r.planner.found for r in routes) else None


async def preview_source(reader: Reader, items: int, requests: int) -> Preview:
    source = reader.source
    async with Fetcher(reader.secrets.resolved, transport=reader.transport) as fetcher:
        planners = reader.planners({}, reader.clock())
        routes = [_Route(reader, fetcher, name, planner) for name, planner in planners.items()]
        await asyncio.gather(*(route.sample(requests, items) for route in routes))
        # The routes take turns, so that each shows what it leads to.
        turns = sorted((at, n, row) for n, r in enumerate(routes) for at, row in enumerate(r.rows))
        distinct = {link or (row and row.key): (row, link) for _, _, (row, link) in turns}
        chosen = list(distinct.values())[:items]
        read = await asyncio.gather(*(_items(reader, fetcher, *row) for row in chosen))
    preview = Preview(
        source=source.name,
        fields=source.columns,
        required=[name for name, spec in source.fields.items() if spec.required],
        requests=fetcher.requests,
        notices=fetcher.notices() + _blank_hints(routes),
        cost=_cost(reader, routes, fetcher.client.interval),
        items=[item for found in read for item in found][:items],
        routes={
            route.name: PreviewRoute(route.planner.outcome(), route.stopped_early, route.failure)
            for route in routes
        },
    )
    return hidden(preview, reader.secrets)


async def _items(
    reader: Reader, fetcher: Fetcher, row: Reading | None, link: str | None
) -> list[PreviewItem]:
    readings = [row] if row else []
    if link:
        _, page = await fetcher.fetch(Request(link), reader.extractor.read_page)
        if not page.readings:
            return [PreviewItem(row.key if row else "", link, failure=page.failure)]
        readings = page.readings
    items = []
    for reading in readings:
        values = (row.values if row else {}) | reading.values
        unknown = ((row.unknown if row else None) or {}) | (reading.unknown or {})
        unknown = {name: why for name, why in unknown.items() if name not in values}
        items.append(PreviewItem(reading.key or (row.key if row else ""), link, values, unknown))
    return items
