"""Draws examples from a ledger: today's pages, each with what is known of its item."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

from stocktake.decide.gates.gate import is_near, ratio
from stocktake.extract import FieldReader, Match, Selector, canonical_url, key_of
from stocktake.extract.links import targets
from stocktake.ledger import Ledger
from stocktake.ledger.evidence import archived_reply, captures
from stocktake.ledger.recovered import first_try, latest_tries, replies_of
from stocktake.model.http import Response
from stocktake.model.items import Item
from stocktake.model.staged import Capture
from stocktake.repair.examples import Archived, Example
from stocktake.source import Source
from stocktake.source.fields import Field
from stocktake.source.secrets import Secrets

# What a redesign leaves behind. A page that has lost its key counts as another item's.
BROKEN = "selector_missing", "invalid", "conflict", "wrong_item", "held"
_ITEMS, _SOUND = 1_000, 50  # drawn for each field that is in doubt, and of those that are not
_BYTES, _FEWEST = 8_000_000, 40  # pages are read up to this size, but never fewer than these
_LISTINGS, _LISTING_BYTES = 20, 3_000_000


@dataclass
class Sighted:
    """One item on one of today's pages."""

    item: Item
    own: Example
    parent: Example  # the same, unless the item is a variant


@dataclass
class Sorted:
    """A field's examples."""

    broken: list[Example] = field(default_factory=list)
    sound: list[Example] = field(default_factory=list)
    never_read: int = 0  # items that must have a value, and have never had one

    def add(self, reader: FieldReader, sighted: Sighted) -> None:
        name, item = reader.name, sighted.item
        example = sighted.parent if reader.spec.origin == "parent" else sighted.own
        found = example.read(reader)
        if example.is_known(name, found):
            if found or not reader.spec.required:
                self.sound.append(example)
            else:
                self.never_read += _is_unknown(item, name)
        elif name in item.values and (
            _is_misread(item, name) if found else _is_unknown(item, name)
        ):
            self.broken.append(example)


def _may_tell(item: Item) -> bool:
    """A page that failed for reasons of its own says nothing of a selector."""
    reasons = item.flags.unknown.values() if item.flags else ()
    return not reasons or any(reason in BROKEN for reason in reasons)


def _is_unknown(item: Item, name: str) -> bool:
    return bool(item.flags and name in item.flags.unknown)


def _is_misread(item: Item, name: str) -> bool:
    """The selector finds something else. A change that trade could make is for a review."""
    hold = item.flags.held.get(name) if item.flags else None
    if hold is None or hold.cause in ("parser", "currency"):
        return False
    return hold.cause == "place" or not is_near(ratio(item.values[name], hold.value))


class Sample:
    """The same ledger gives the same sample, so `--apply` makes the edit that was shown."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._secrets = ledger, Secrets(ledger.source)
        self.active = 0
        self.doubted: dict[str, int] = defaultdict(int)  # items, by field
        self._drawn = self._draw()
        self._failed = latest_tries(ledger, self._drawn)

    def _draw(self) -> list[str]:
        """Keys of each field in turn, so that wherever the list is cut all fields have some."""
        chance = random.Random(0)
        drawn: dict[str, list[str]] = defaultdict(list)
        for row in (row for batch in self._ledger.export() for row in batch):
            self.active += 1
            for name in row.unknown or ("",):
                self.doubted[name] += 1
                keys, size = drawn[name], _ITEMS if name else _SOUND
                if len(keys) < size:
                    keys.append(row.key)
                elif (at := int(chance.random() * self.doubted[name])) < size:
                    keys[at] = row.key
        for keys in drawn.values():
            chance.shuffle(keys)
        turns = sorted((at, key) for keys in drawn.values() for at, key in enumerate(keys))
        return list(dict.fromkeys(key for _, key in turns)) if any(drawn) else []

    def _item_pages(self, first_unread: str | None) -> Iterator[tuple[Item, Archived]]:
        items, size, count = self._ledger.items.get(self._drawn), 0, 0
        for item in filter(_may_tell, map(items.__getitem__, self._drawn)):
            number = self._evidence(item, first_unread)
            capture = captures(self._ledger.db, [number]).get(number)
            reply = self._reply(capture) if capture and capture.route is None else None
            if reply and reply.status == 200:
                yield item, Archived(reply)
                size, count = size + len(reply.body), count + 1
                if size > _BYTES and count >= _FEWEST:
                    return

    def _evidence(self, item: Item, first_unread: str | None) -> int:
        since = item.confirmation(first_unread) if first_unread else None
        if since and (first := first_try(self._ledger, item.key, since.run)):
            return first
        _, failed = self._failed.get(item.key, (0, 0))
        return max(failed or 0, item.last.evidence if item.last else 0)

    def listings(self, route: str) -> list[Archived]:
        """The first of its pages in the latest collection, each body once."""
        runs, found = self._ledger.runs, list[Archived]()
        latest = [runs.head(run) for run in sorted(runs.of_kind("collect"))[-1:]]
        first = next(
            (batch for run in latest for batch in replies_of(self._ledger, run, route)), []
        )
        cited = captures(self._ledger.db, first[:_LISTINGS])
        for capture in {cited[n].hash: cited[n] for n in first[:_LISTINGS]}.values():
            reply = self._reply(capture)
            if reply and sum(len(page.response.body) for page in found) < _LISTING_BYTES:
                found.append(Archived(reply))
        return found

    def on_pages(self, source: Source, first_unread: str | None = None) -> Iterator[Sighted]:
        """The items' latest pages, or the first on which a field was no longer read."""
        family = _Family(source, source.fields)
        for item, page in self._item_pages(first_unread):
            scopes = family.variants(page, None) if source.item.variants else {item.key: None}
            if item.key in scopes:
                yield self._sighted(item, page, scopes[item.key], None)

    def without_variants(self, source: Source) -> list[Archived]:
        """Some of the items' pages, each once, on which no variant is read at all."""
        family = _Family(source, source.fields)
        pages = {page.response.body: page for _, page in self._item_pages(None)}.values()
        return [page for page in pages if not any(family.variants(page, None))][:_LISTINGS]

    def known_keys(self, names: Iterable[str]) -> set[str]:
        """Those that are an item's key, or the first part of one."""
        if len(self._ledger.source.item.key_fields) == 1:
            return set(self._ledger.items.numbers(names))
        return self._first_parts.intersection(names)

    @cached_property
    def _first_parts(self) -> set[str]:
        others = len(self._ledger.source.item.key_fields) - 1
        return {row.key.rsplit("/", others)[0] for rows in self._ledger.export() for row in rows}

    def in_rows(self, source: Source, route: str, pages: list[Archived]) -> Iterator[Sighted]:
        spec = source.routes[route]
        family = _Family(source, source.fields | spec.fields)
        items, link = Selector(spec.items or ""), Selector(spec.link) if spec.link else None
        for page in pages:
            rows = items.rows(page)
            if link:
                links = ((row, target) for row in rows for target in targets(link, page, row))
                linked = {canonical_url(target, page.base): row for row, target in links}
                for item in self._ledger.items.at(linked):
                    row = linked[item.address or ""]
                    yield self._sighted(item, page, row, row)
                continue
            keyed = {k: (own, row) for row in rows for k, own in family.variants(page, row).items()}
            for key, item in self._ledger.items.get(keyed).items():
                yield self._sighted(item, page, *keyed[key])

    def _sighted(
        self, item: Item, page: Archived, scope: Match | None, parent: Match | None
    ) -> Sighted:
        rest = item.values, item.currencies or {}, partial(self._earlier, item)
        own = Example(page, scope, *rest)
        return Sighted(item, own, own if scope is parent else Example(page, parent, *rest))

    def _earlier(self, item: Item, name: str) -> Response | None:
        confirmation = item.confirmation(name)
        cited = captures(self._ledger.db, [confirmation.evidence] if confirmation else [])
        return next(map(self._reply, cited.values()), None)

    def _reply(self, capture: Capture) -> Response | None:
        reply = archived_reply(self._ledger, capture)
        return reply and self._secrets.reveal_reply(reply)


class _Family:
    def __init__(self, source: Source, fields: dict[str, Field]) -> None:
        self._variants = Selector(source.item.variants) if source.item.variants else None
        self._keys = [FieldReader(n, fields.get(n, Field())) for n in source.item.key_fields]

    def variants(self, page: Archived, row: Match | None) -> dict[str, Match | None]:
        """The items of a page or row by key, each with the part that is its own."""
        variants = self._variants.rows(page, row) if self._variants else []
        scopes: list[Match | None] = [*variants] or [row]
        return {self._key(Example(page, scope, {})): scope for scope in scopes}

    def _key(self, example: Example) -> str:
        values = {key.name: found.value for key in self._keys if (found := example.read(key))}
        return key_of(values, [key.name for key in self._keys])
