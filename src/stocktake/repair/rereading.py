"""Reads a run's archived pages with today's fields."""

from array import array
from collections.abc import Collection, Iterator
from itertools import chain, islice

from stocktake.extract import Extractor
from stocktake.ledger import Ledger
from stocktake.ledger.evidence import archived_reply, captures
from stocktake.ledger.recovered import Reread, replies_of, unread_replies
from stocktake.ledger.runs import RunHead
from stocktake.model.items import Sighting
from stocktake.model.observation import encode_json
from stocktake.model.staged import Capture
from stocktake.source.secrets import Secrets

_PAGES, _SIGHTINGS = 500, 2_000  # at a time


class Rereader:
    def __init__(self, ledger: Ledger, extractor: Extractor, reread: Reread) -> None:
        self._ledger, self._extractor, self._reread = ledger, extractor, reread
        self._secrets = Secrets(ledger.source)
        routes = enumerate(ledger.source.routes.items())
        self._routes = {name: 1 << bit for bit, (name, route) in routes if route.items}
        self.pages = 0

    def read(self, run: RunHead, reparsed: Collection[str]) -> int:
        """The number of sightings. Only pages that may fill a gap are read."""
        numbers, count = self._promising(run, reparsed), 0
        found = (
            sighting
            for some in iter(lambda: list(islice(numbers, _PAGES)), [])
            for number, capture in captures(self._ledger.db, some).items()
            for sighting in self._sightings(number, capture)
        )
        while batch := list(islice(found, _SIGHTINGS)):
            self._reread.add(run.run, self._packed(batch))
            count += len(batch)
        return count

    def _promising(self, run: RunHead, reparsed: Collection[str]) -> Iterator[int]:
        ledger, fields = self._ledger, self._ledger.source.fields
        asked = ledger.runs.parser_versions(run.run)
        # Nothing marks the pages on which a new field, or an optional one, went unread.
        if any(name not in asked or not fields[name].required for name in reparsed):
            return chain.from_iterable(replies_of(ledger, run))
        numbers = array("q", unread_replies(ledger, run.run) if reparsed else ())
        for name, outcome in ledger.runs.report(run.run).routes.items():
            if name in self._routes and (
                outcome.unreadable or not outcome.complete or not outcome.found
            ):
                numbers.extend(chain.from_iterable(replies_of(ledger, run, name)))
        return iter(array("q", sorted(set(numbers))))

    def _sightings(self, evidence: int | None, capture: Capture) -> Iterator[Sighting]:
        route = capture.route
        reply = archived_reply(self._ledger, capture) if route in (None, *self._routes) else None
        if reply is None:
            return
        self.pages += 1
        reply = self._secrets.reveal_reply(reply)
        if route is None:
            for one in self._extractor.read_page(reply).readings:
                yield Sighting(one.key, "page", 1, evidence, reading=one, address=capture.url)
            return
        listing = self._extractor.read_listing(route, reply)
        links = listing.reading_links or [""] * len(listing.readings)
        for one, link in zip(listing.readings, links, strict=True):
            address = self._secrets.hide(link) or None
            yield Sighting(
                one.key, "row", self._routes[route], evidence, reading=one, address=address
            )

    def _packed(self, sightings: list[Sighting]) -> Iterator[tuple[str, bytes]]:
        """A page or row that shows no key is known by the item's address."""
        hide = self._secrets.hide_in_item or bytes
        keyless = {one.address for one in sightings if one.address and not one.key}
        keys = {item.address: item.key for item in self._ledger.items.at(keyless)}
        for one in sightings:
            if key := hide(one.key.encode()).decode() or keys.get(one.address):
                yield key, hide(encode_json(one))
