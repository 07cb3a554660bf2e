"""Walks every route, and stages the rows and addresses that it lists."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from stocktake.collect.executor import Executor
from stocktake.collect.reader import Reader
from stocktake.decide.life import family
from stocktake.discover import Ask, Planner
from stocktake.extract import Extractor
from stocktake.fetch import Fetcher
from stocktake.freshness.choice import hint_digest
from stocktake.ledger import Ledger
from stocktake.ledger.evidence import archived_reply, captures
from stocktake.ledger.staging import Staging
from stocktake.model.http import Response
from stocktake.model.pages import Listing
from stocktake.model.staged import Batch, Capture, bare, digest_of, encoded

_JSON = {"content-type": "application/json"}


def read_listing(extractor: Extractor, route: str, ask: Ask, reply: Response) -> Listing:
    if ask.kind == "sitemap":
        return extractor.read_sitemap(route, reply)
    if ask.kind == "facet":
        return extractor.read_facet(route, ask.axis or "", reply)
    return extractor.read_listing(route, reply)


async def fetch_listing(
    fetcher: Fetcher, ask: Ask, read: Callable[[Response], Listing]
) -> tuple[Response, Listing]:
    """A list of addresses brings its own page."""
    if ask.kind != "file":
        return await fetcher.fetch(ask.request, read)
    reply = Response(ask.request.url, 200, ask.request.body or b"", _JSON)
    return reply, read(reply)


class ListingTask(Struct):
    route: str
    ask: Ask

    async def run(self, reader: Reader, fetcher: Fetcher) -> tuple[Response, Listing, Capture]:
        reply, listing = await fetch_listing(fetcher, self.ask, partial(self.read, reader))
        return replace(reply, gzipped=None), listing, reader.capture(reply, self.route)

    def read(self, reader: Reader, reply: Response) -> Listing:
        listing = read_listing(reader.extractor, self.route, self.ask, reply)
        # Readings cost more to send between processes than to make.
        if not (listing.reading_links or listing.variants_capped):
            listing.encoded, listing.readings = encoded(listing.readings), []
        return listing


async def walk(
    planner: Planner,
    answer: Callable[[Ask], Awaitable[tuple[Response, Listing]]],
    width: Callable[[], int],
    is_enough: Callable[[], bool] = lambda: False,
) -> None:
    """Send what the planner asks for, up to `width` at once, and give it the replies."""
    flying = 0
    landed = asyncio.Event()

    async def send(ask: Ask) -> None:
        nonlocal flying
        planner.receive(ask, *await answer(ask))
        flying -= 1
        landed.set()

    async with asyncio.TaskGroup() as group:
        while True:
            while flying < width() and not is_enough() and (ask := planner.ask()):
                flying += 1
                group.create_task(send(ask))
            if not flying:
                return
            landed.clear()
            await landed.wait()


class Listings:
    def __init__(
        self,
        reader: Reader,
        ledger: Ledger,
        staging: Staging,
        executor: Executor,
        announce: Callable[[], None],
    ) -> None:
        self._reader, self._ledger, self._staging = reader, ledger, staging
        self._executor, self._announce = executor, announce
        self.capped_families: set[bytes] = set()

    async def walk_all(self, planners: dict[str, Planner]) -> None:
        def width() -> int:  # a worker needs its next listing at hand
            return self._reader.source.http.concurrency * (1 + self._executor.has_workers)

        async with asyncio.TaskGroup() as group:
            for bit, (name, planner) in enumerate(planners.items()):
                group.create_task(walk(planner, partial(self._answer, bit, name), width))

    async def _answer(self, bit: int, route: str, ask: Ask) -> tuple[Response, Listing]:
        staging, task = self._staging, ListingTask(route, ask)
        request = digest_of(repr((route, ask.request.url, ask.request.body, ask.attempt)).encode())
        if staging.resumed and (kept := self._kept(request)):
            (evidence, reply), said_at = kept, None
            listing = task.read(self._reader, reply)
            await asyncio.sleep(0)
        else:
            reply, listing, capture = await self._executor.run(task, has_secrets=True)
            evidence, said_at = staging.add_evidence(capture), staging.said_at(capture)
            # The archive lacks the tokens that the site issued, and the age of a cached copy.
            has_token = self._reader.secrets.has_issued_token(reply.url)
            if not (listing.failure or reply.redirected or has_token or said_at):
                staging.keep_listing(request, evidence)
        self._stage(route, listing, Batch("row", [], evidence, 1 << bit, ask.position, said_at))
        self._offer_hints(route, listing, evidence)
        staging.flush_if_due()
        return reply, listing

    def _offer_hints(self, route: str, listing: Listing, evidence: int) -> None:
        """A row without its badge has a hint, and a sitemap's entry without a date has none."""
        reader, now = self._reader, self._staging.head.started_at
        rules, is_row = (
            reader.packer.salt ^ reader.requester,
            not reader.source.routes[route].sitemap,
        )
        hints = (
            (reader.secrets.hide(link), hint_digest(route, text, rules, now))
            for link, text in zip(listing.links, listing.hints, strict=False)
            if text or is_row
        )
        self._staging.hints.offer(hints, evidence)

    def _kept(self, request: int) -> tuple[int, Response] | None:
        """The interrupted run's reply."""
        evidence = self._staging.kept_listing(request)
        capture = captures(self._ledger.db, [evidence]).get(evidence)
        reply = archived_reply(self._ledger, capture) if capture else None
        return (evidence, self._reader.secrets.reveal_reply(reply)) if evidence and reply else None

    def _stage(self, route: str, listing: Listing, batch: Batch) -> None:
        """`batch` has all but the rows."""
        staging, source = self._staging, self._reader.source
        hide, packer = self._reader.secrets.hide, self._reader.packer
        if source.routes[route].list_only:
            keys, _ = listing.encoded or encoded(listing.readings)
            rows = bare("listed", map(packer.stored_key, filter(None, keys)))
            staging.add(Batch("listed", rows, None, batch.routes, batch.position))
            return
        if listing.reading_links:
            for reading, link in zip(
                listing.readings, map(hide, listing.reading_links), strict=True
            ):
                staging.add(replace(batch, rows=packer.pack([reading], link), address=link))
        else:
            rows = packer.pack_encoded(*listing.encoded or encoded(listing.readings))
            staging.add(replace(batch, rows=rows))
        if listing.links:
            links = list(map(hide, listing.links))
            staging.frontier.add(links, batch.routes)
            if len(source.routes) > 1:
                staging.frontier.add_ranks(batch.routes, links, batch.position or 0)
            self._announce()
        if capped := set(listing.variants_capped):
            self.capped_families.update(
                family(source, r.values) for r in listing.readings if r.key in capped
            )
