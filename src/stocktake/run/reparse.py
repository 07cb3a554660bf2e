"""Feeds the parser gate: reads the same archived bytes with the accepted parser and the new one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from stocktake.collect.parsers import as_it_was
from stocktake.decide.gates.parser import Compared, objection
from stocktake.extract import Extractor
from stocktake.ledger import Ledger
from stocktake.ledger.evidence import archived_reply, captures
from stocktake.model.http import Response
from stocktake.model.items import Item, Sighting
from stocktake.model.memory import Parser
from stocktake.model.observation import Complete, Observation, Reading, Unknown, Value
from stocktake.source.secrets import Secrets

SAMPLE = 1_000  # items, beside one per segment and those that would change
_NOT_READ = Unknown("selector_missing")


def objections(
    ledger: Ledger,
    sightings: Callable[[list[str]], Mapping[str, list[Sighting]]],
    changing: set[str],
    old: Mapping[str, Parser],
    new: Mapping[str, Parser],
) -> dict[str, str | None]:
    """The objection to each field in `old`, if any. One with no page to compare on is left out."""
    drawn = set(ledger.items.sample(SAMPLE))
    keys = drawn | changing
    items = ledger.items.get(keys)
    fresh = {s.evidence for found in sightings(list(keys)).values() for s in found}
    earlier = {
        confirmation.evidence
        for item in items.values()
        for confirmation in (item.last, *map(item.confirmation, old))
        if confirmation
    }
    comparison = _Comparison(ledger, old, new, items, drawn)
    archived, today = comparison.over(earlier - fresh), comparison.over(fresh)
    return {
        name: objection(
            archived[name], today[name], reselected=_is_reselected(old[name], new[name])
        )
        for name in old
        if archived[name] or today[name]
    }


def misread(ledger: Ledger, name: str, keys: list[str]) -> Iterator[str]:
    """The items whose accepted value is not what its own page gives today."""
    by_page: defaultdict[int | None, dict[str, Value]] = defaultdict(dict)
    for key, item in ledger.items.get(keys).items():
        if confirmation := item.confirmation(name):
            by_page[confirmation.evidence][key] = item.values[name]
    parser = Extractor(ledger.source)
    for number, reply, route in _replies(ledger, by_page):
        accepted = by_page[number]
        for reading in _readings(parser, reply, route):
            if reading.key in accepted and reading.values.get(name) != accepted[reading.key]:
                yield reading.key


def _replies(
    ledger: Ledger, evidence: Iterable[int | None]
) -> Iterator[tuple[int | None, Response, str | None]]:
    """Those that are still in the archive, each with its route if it is a listing."""
    secrets = Secrets(ledger.source)
    for number, capture in captures(ledger.db, evidence).items():
        is_readable = capture.route is None or capture.route in ledger.source.routes
        if reply := archived_reply(ledger, capture) if is_readable else None:
            yield number, secrets.reveal_reply(reply), capture.route


def _readings(parser: Extractor, reply: Response, route: str | None) -> list[Reading]:
    return (parser.read_listing(route, reply) if route else parser.read_page(reply)).readings


def _is_reselected(old: Parser, new: Parser) -> bool:
    return old.definition.get("select") != new.definition.get("select")


class _Comparison:
    def __init__(
        self,
        ledger: Ledger,
        old: Mapping[str, Parser],
        new: Mapping[str, Parser],
        items: dict[str, Item],
        drawn: set[str],
    ) -> None:
        self._ledger, self._items, self._drawn = ledger, items, drawn
        self._names = list(old)
        # Earlier code, a normaliser's or the user's, is gone, but what it read is in the ledger.
        self._gone = {n for n in old if old[n].code or old[n].normaliser != new[n].normaliser}
        self._own = {name for name in old if old[name].code}
        self._old = Extractor(as_it_was(ledger.source, old))
        self._new = Extractor(ledger.source)

    def over(self, evidence: Iterable[int | None]) -> defaultdict[str, list[Compared]]:
        found: defaultdict[str, list[Compared]] = defaultdict(list)
        for number, reply, route in _replies(self._ledger, evidence):
            for before, after in self._pairs(reply, route):
                key = (before or after or Reading("", {})).key
                item = self._items.get(key)
                for name in self._names:
                    accepted = item.values.get(name) if item else None
                    was = _observed(before, name)
                    if name in self._gone and item:
                        was = self._recorded(item, name, number) or was
                    read = Compared(was, _observed(after, name), accepted, key in self._drawn)
                    if item or isinstance(was, Complete):
                        found[name].append(read)
        return found

    def _recorded(self, item: Item, name: str, evidence: int | None) -> Observation | None:
        confirmation, accepted = item.confirmation(name), item.values.get(name)
        if confirmation and confirmation.evidence == evidence and accepted is not None:
            return Complete(accepted)
        return _NOT_READ if name in self._own and confirmation != item.last else None

    def _pairs(
        self, reply: Response, route: str | None
    ) -> Iterator[tuple[Reading | None, Reading | None]]:
        before, after = (_readings(parser, reply, route) for parser in (self._old, self._new))
        if len(before) == len(after):  # by position, since the key's parser may be the new one
            yield from zip(before, after, strict=True)
            return
        by_key = {reading.key: reading for reading in after}
        for reading in before:
            yield reading, by_key.pop(reading.key, None)
        for reading in by_key.values():
            yield None, reading


def _observed(reading: Reading | None, name: str) -> Observation:
    return Complete(reading.values[name]) if reading and name in reading.values else _NOT_READ
