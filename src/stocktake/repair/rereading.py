"""Reads a run's archived pages with today's fields."""

import pickle
from array import array
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack
from functools import cached_property, lru_cache
from itertools import chain
from typing import TypeAlias

from msgspec.structs import replace

from stocktake.extract import Extractor
from stocktake.ledger import Ledger
from stocktake.ledger.evidence import archived_reply, captures
from stocktake.ledger.recovered import Reread, replies_of, unread_replies
from stocktake.ledger.runs import RunHead
from stocktake.model.http import Response
from stocktake.model.items import Sighting
from stocktake.model.observation import encode_json
from stocktake.model.processes import can_start_processes, cores, process_pool
from stocktake.source import Source
from stocktake.source.operations import Alerts
from stocktake.source.secrets import Secrets

Pages: TypeAlias = list[tuple[int, str | None, Response]]  # evidence, route and reply
Read: TypeAlias = list[tuple[str, str | None, bytes]]  # key, address and sighting
_CAPTURES, _BATCH_BYTES = 500, 2_000_000  # at a time
_WORTH_WORKERS, _MOST_WORKERS = 1_500, 4  # pages; processes


class Rereader(ExitStack):
    def __init__(self, ledger: Ledger, reread: Reread) -> None:
        super().__init__()
        self._ledger, self._source, self._reread = ledger, ledger.source, reread
        self._routes = {name for name, route in ledger.source.routes.items() if route.items}
        self.pages = 0

    def read(self, run: RunHead, reparsed: Collection[str]) -> int:
        """The number of sightings. Only pages that may fill a gap are read."""
        numbers, count = self._promising(run, reparsed), 0
        reading = _Reading(self._source, self._needed(run, reparsed))
        batches = self._batches(numbers)
        is_many = len(numbers) >= _WORTH_WORKERS
        is_shared = is_many and not self._source.parser and can_start_processes()
        for read in self._shared(reading, batches) if is_shared else map(reading.of, batches):
            # A page or row that shows no key is known by the item's address.
            keyless = {address for key, address, _ in read if address and not key}
            keys = {item.address: item.key for item in self._ledger.items.at(keyless)}
            named = ((key or keys.get(address), packed) for key, address, packed in read)
            self._reread.add(run.run, ((key, packed) for key, packed in named if key))
            count += len(read)
        return count

    def _promising(self, run: RunHead, reparsed: Collection[str]) -> Sequence[int]:
        ledger, fields = self._ledger, self._source.fields
        asked = ledger.runs.parser_versions(run.run)
        # Nothing marks the pages on which a new field, or an optional one, went unread.
        if any(name not in asked or not fields[name].required for name in reparsed):
            return array("q", chain.from_iterable(replies_of(ledger, run)))
        numbers = set(unread_replies(ledger, run.run) if reparsed else ())
        for name, outcome in ledger.runs.report(run.run).routes.items():
            is_whole = outcome.complete and outcome.found and not outcome.unreadable
            if name in self._routes and not is_whole:
                numbers.update(chain.from_iterable(replies_of(ledger, run, name)))
        return array("q", sorted(numbers))

    def _needed(self, run: RunHead, reparsed: Collection[str]) -> frozenset[str]:
        """Of the fields of item pages: those that may be new, and those that the gates compare."""
        source, item = self._source, self._source.item
        counts = self._ledger.runs.report(run.run).fields.get(item.key)
        # Without its key, or with `key = "url"` most of its fields, all of a page was lost.
        is_by_address = item.key == "url" and counts and counts.unknown
        was_lost = is_by_address or any(name in reparsed for name in item.key_fields)
        return frozenset(
            name
            for name, spec in source.fields.items()
            if was_lost
            or name in (*reparsed, *item.key_fields, item.segment)
            or spec.type in ("price", "currency")
        )

    def _batches(self, numbers: Sequence[int]) -> Iterator[Pages]:
        batch: Pages = []
        size = 0
        for start in range(0, len(numbers), _CAPTURES):
            some = numbers[start : start + _CAPTURES]
            for number, capture in captures(self._ledger.db, some).items():
                is_readable = capture.route is None or capture.route in self._routes
                if number and is_readable and (reply := archived_reply(self._ledger, capture)):
                    batch.append((number, capture.route, reply))
                    size, self.pages = size + len(reply.body), self.pages + 1
                if size >= _BATCH_BYTES or len(batch) >= _CAPTURES:
                    yield batch
                    batch, size = [], 0
        yield batch

    def _shared(self, reading: "_Reading", batches: Iterable[Pages]) -> Iterator[Read]:
        """Few batches are under way at once, which keeps memory flat."""
        setup = pickle.dumps((reading.source, reading.names))
        workers, count = self._workers
        under_way: deque[Future[Read]] = deque()
        for batch in batches:
            under_way.append(workers.submit(_read_in_worker, setup, batch))
            if len(under_way) > 2 * count:
                yield under_way.popleft().result()
        yield from (future.result() for future in under_way)

    @cached_property
    def _workers(self) -> tuple[Executor, int]:
        count = min(cores(), _MOST_WORKERS)
        return self.enter_context(process_pool(count)), count


class _Reading:
    """Needs no ledger, so a worker can have one. Item pages are read only for `names`."""

    def __init__(self, source: Source, names: frozenset[str]) -> None:
        self.source, self.names, self._secrets = source, names, Secrets(source)
        self._bits = {name: 1 << bit for bit, name in enumerate(source.routes)}

    @cached_property
    def _extractors(self) -> tuple[Extractor, Extractor]:
        """For item pages, and for listings."""
        fields = {name: spec for name, spec in self.source.fields.items() if name in self.names}
        fewer = replace(self.source, fields=fields, routes={}, probe=None, alerts=Alerts())
        return Extractor(fewer), Extractor(self.source)

    def of(self, pages: Pages) -> Read:
        hide = self._secrets.hide_in_item or bytes
        return [
            (hide(one.key.encode()).decode(), one.address, hide(encode_json(one)))
            for page in pages
            for one in self._sightings(*page)
        ]

    def _sightings(self, evidence: int, route: str | None, kept: Response) -> Iterator[Sighting]:
        reply, (of_pages, of_listings) = self._secrets.reveal_reply(kept), self._extractors
        if route is None:
            for one in of_pages.read_page(reply).readings:
                yield Sighting(one.key, "page", 1, evidence, reading=one, address=kept.url)
            return
        listing, bit = of_listings.read_listing(route, reply), self._bits[route]
        links = listing.reading_links or [""] * len(listing.readings)
        for one, link in zip(listing.readings, links, strict=True):
            address = self._secrets.hide(link) or None
            yield Sighting(one.key, "row", bit, evidence, reading=one, address=address)


@lru_cache(maxsize=1)
def _reading_of(setup: bytes) -> _Reading:
    return _Reading(*pickle.loads(setup))


def _read_in_worker(setup: bytes, pages: Pages) -> Read:
    return _reading_of(setup).of(pages)
