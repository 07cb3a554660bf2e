"""Walks every route, and stages the rows and addresses that it lists."""

import asyncio
from collections.abc import Callable
from functools import partial

from stocktake.collect.second_core import Reader, SharedParser
from stocktake.collect.tools import Tools
from stocktake.collect.walking import read_listing, walk
from stocktake.decide.life import family
from stocktake.discover import Ask, Planner
from stocktake.extract import Extractor
from stocktake.fetch import Fetcher
from stocktake.ledger import Ledger
from stocktake.ledger.evidence import archived_reply, captures
from stocktake.ledger.staging import Staging
from stocktake.model.http import Response
from stocktake.model.pages import Listing
from stocktake.model.staged import digest_of, encoded


def _read(route: str, ask: Ask, extractor: Extractor, reply: Response) -> Listing:
    listing = read_listing(extractor, route, ask, reply)
    # Readings cost more to send between processes than to make.
    if not (listing.reading_links or listing.variants_capped):
        listing.encoded, listing.readings = encoded(listing.readings), []
    return listing


class Listings:
    def __init__(
        self,
        tools: Tools,
        ledger: Ledger,
        staging: Staging,
        fetcher: Fetcher,
        parser: SharedParser,
        announce: Callable[[], None],
    ) -> None:
        self._tools, self._ledger, self._staging = tools, ledger, staging
        self._fetcher, self._parser, self._announce = fetcher, parser, announce
        self.capped_families: set[bytes] = set()
        self._flying = 0

    async def walk_all(self, planners: dict[str, Planner]) -> None:
        width = self._tools.source.http.concurrency
        async with asyncio.TaskGroup() as group:
            for bit, (name, planner) in enumerate(planners.items()):
                group.create_task(walk(planner, partial(self._answer, bit, name), width))

    async def _answer(self, bit: int, route: str, ask: Ask) -> tuple[Response, Listing]:
        staging, read = self._staging, partial(self._parse, partial(_read, route, ask))
        request = digest_of(repr((route, ask.request.url, ask.request.body, ask.attempt)).encode())
        if staging.resumed and (kept := self._replay(request)):
            evidence, reply = kept
            listing = await read(reply)
            await asyncio.sleep(0)
        else:
            self._flying += 1
            reply, listing = await self._fetcher.fetch(ask.request, read)
            self._flying -= 1
            evidence = staging.add_evidence(self._tools.visitor.capture(reply, route))
            # The archive lacks the tokens that the site issued, so can't stand in for such a page.
            has_token = self._tools.secrets.has_issued_token(reply.url)
            if not (listing.failure or reply.redirected or has_token):
                staging.keep_listing(request, evidence)
        self._stage(bit, route, listing, evidence, ask.position)
        staging.flush_if_due()
        return reply, listing

    async def _parse(self, reader: Reader[Listing], reply: Response) -> Listing:
        if self._flying > 1:  # a lone walk would only wait for the other process
            return await self._parser.read(reader, reply)
        return reader(self._tools.extractor, reply)

    def _replay(self, request: int) -> tuple[int, Response] | None:
        """The interrupted run's reply."""
        evidence = self._staging.kept_listing(request)
        capture = captures(self._ledger.db, [evidence]).get(evidence)
        reply = archived_reply(self._ledger, capture) if capture else None
        if not evidence or not reply:
            return None
        return evidence, self._tools.secrets.reveal_reply(reply)

    def _stage(self, bit: int, route: str, listing: Listing, evidence: int, position: int) -> None:
        staging, source = self._staging, self._tools.source
        hide, packer = self._tools.secrets.hide, self._tools.visitor.packer
        if source.routes[route].list_only:
            keys, _ = listing.encoded or encoded(listing.readings)
            staging.add_keys(bit, map(packer.stored_key, filter(None, keys)), position)
            return
        if listing.reading_links:
            for reading, link in zip(
                listing.readings, map(hide, listing.reading_links), strict=True
            ):
                staging.add_rows(bit, packer.pack([reading], link), evidence, position, link)
        else:
            rows = packer.pack_encoded(*listing.encoded or encoded(listing.readings))
            staging.add_rows(bit, rows, evidence, position)
        if listing.links:
            links = list(map(hide, listing.links))
            staging.frontier.add(links, 1 << bit)
            if len(source.routes) > 1:
                staging.frontier.add_ranks(bit, links, position)
            self._announce()
        if capped := set(listing.variants_capped):
            self.capped_families.update(
                family(source, r.values) for r in listing.readings if r.key in capped
            )
