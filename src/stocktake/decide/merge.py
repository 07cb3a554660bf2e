"""Reduces all that a run saw of one item to one observation per field."""

from collections.abc import Collection, Mapping
from typing import Any

from msgspec import Struct, field

from stocktake.model.items import FAILED_PAGE, PAGE, PAGE_NOT_DUE, Case, Item, Sighting
from stocktake.model.observation import Reading, Unknown
from stocktake.source import Source

_COLLIDED = Unknown("wrong_item", "two different items have this key")
_OUTRANKED = Unknown("partial", "it was shown only by a route that is usually overruled on it")


class Seen(Struct, gc=False):
    routes: int = 0
    best: Sighting | None = None  # the foremost page or row that was read
    failed: Sighting | None = None  # its page, if that gave no reading of it
    page_due: bool = True
    values: dict[str, Any] = field(default_factory=dict)
    unknown: dict[str, Unknown] = field(default_factory=dict)
    elsewhere: dict[str, Sighting] = field(default_factory=dict)  # fields not taken from `best`
    collided: bool = False
    disagreed: tuple[str, ...] = ()
    disputed: dict[str, int] | None = None  # see `Standing`
    uniform: bool = True  # any sighting that could pass for `best` shows every value

    def source_of(self, name: str) -> Sighting | None:
        return self.elsewhere.get(name, self.best)

    def place_of(self, name: str) -> str | None:
        source = self.source_of(name)
        return dict(source.layout.places).get(name) if source and source.layout else None

    def currency_of(self, name: str) -> str | None:
        source = self.source_of(name)
        currencies = source.reading.currencies if source and source.reading else None
        return currencies.get(name) if currencies else None

    def is_confirmed(self, name: str) -> bool:
        """Whether a second selector read the same value."""
        source = self.source_of(name)
        return bool(source and source.layout and name in source.layout.confirmed)


def segment_of(source: Source, values: Mapping[str, Any]) -> str:
    value = values.get(source.item.segment) if source.item.segment else None
    if isinstance(value, list):
        value = value[0] if value else None
    return "" if value is None else str(value)


def merge(case: Case, volatile: Collection[str], listings_complete: bool) -> Seen:
    """The item's page comes first, then the routes in the order of the file."""
    seen = Seen()
    read = []
    for sighting in case.sightings:
        seen.routes |= sighting.routes
        if sighting.origin == FAILED_PAGE:
            seen.failed = sighting
        elif sighting.origin == PAGE_NOT_DUE:
            seen.page_due = False
        elif sighting.reading and (sighting.reading.values or sighting.reading.unknown):
            read.append(sighting)
    if seen.failed and case.item:
        read = [one for one in read if not _may_be_a_twin(one, seen.failed, case.item)]
    if read:
        _combine(seen, read, case, volatile)
    if case.item and case.item.standing and case.item.standing.disputed:
        _uphold_disputes(seen, case.item, read, listings_complete)
    return seen


def _may_be_a_twin(sighting: Sighting, failed: Sighting, item: Item) -> bool:
    """Whether it could be another item under this key, which the failed page would have exposed."""
    assert sighting.reading is not None and failed.failure is not None
    if sighting.origin != PAGE or sighting.address == item.address or not failed.routes:
        return False
    has_moved = failed.failure.reason in ("not_found", "wrong_item")
    values = sighting.reading.values
    return not has_moved and any(item.values.get(name) != values[name] for name in values)


def _combine(seen: Seen, read: list[Sighting], case: Case, volatile: Collection[str]) -> None:
    if len(read) > 1:
        home = case.item.address if case.item else None
        read.sort(key=lambda sighting: _precedence(sighting, home))
    seen.best = best = read[0]
    assert best.reading is not None
    seen.values, seen.unknown = dict(best.reading.values), dict(best.reading.unknown or ())
    if len(read) > 1:
        _fill_from_others(seen, read, volatile)
    if best.origin == PAGE:
        seen.failed = None  # another of its addresses answered
    elif seen.failed:
        _distrust_stand_ins(seen, case)


def _precedence(sighting: Sighting, home: str | None) -> tuple[int, bool, int, bool, int]:
    first_route = sighting.routes & -sighting.routes or 1 << 62
    is_home = sighting.address == home
    return sighting.origin, sighting.redirected, first_route, not is_home, sighting.evidence or 0


def _fill_from_others(seen: Seen, read: list[Sighting], volatile: Collection[str]) -> None:
    clashing: set[int] = set()  # origins
    disagreed: dict[str, int] = {}
    # The first value under each origin and route: twins are found without comparing all pairs.
    firsts: dict[tuple[int, int, str], Any] = {}
    for sighting in read:
        assert sighting.reading is not None
        bits = [bit for bit in range(sighting.routes.bit_length()) if sighting.routes >> bit & 1]
        for name, value in sighting.reading.values.items():
            if name not in volatile and any(
                firsts.setdefault((sighting.origin, bit, name), value) != value for bit in bits
            ):
                clashing.add(sighting.origin)
            elif name not in seen.values:
                seen.values[name], seen.elsewhere[name] = value, sighting
                seen.unknown.pop(name, None)
            elif seen.values[name] != value and name not in volatile:
                disagreed[name] = seen.elsewhere.get(name, read[0]).origin
        for name, unknown in (sighting.reading.unknown or {}).items():
            if name not in seen.values and name not in seen.unknown:
                seen.unknown[name], seen.elsewhere[name] = unknown, sighting
    for origin in clashing:
        for name in _differences([s.reading for s in read if s.origin == origin and s.reading]):
            seen.values.pop(name, None)
            disagreed.pop(name, None)
            seen.unknown[name] = _COLLIDED
    seen.collided, seen.disagreed, seen.disputed = bool(clashing), tuple(disagreed), disagreed
    rivals = [s for s in read if (s.origin == PAGE) == (read[0].origin == PAGE)]
    seen.uniform = all(s.reading and s.reading.values == seen.values for s in rivals)


def _differences(twins: list[Reading]) -> set[str]:
    """The fields that they don't all show alike, volatile and optional ones too."""
    first = twins[0].values
    return {
        name
        for other in twins
        for name in first.keys() | other.values.keys()
        if first.get(name, _COLLIDED) != other.values.get(name, _COLLIDED)
    }


def _uphold_disputes(seen: Seen, item: Item, read: list[Sighting], listings_complete: bool) -> None:
    """A route that was overruled does not get its way on a day when the winner can't be read."""
    assert item.standing is not None
    for name, winner in item.standing.disputed.items():
        source = seen.source_of(name) if name in seen.values else None
        present = next((one.reading for one in read if one.origin == winner), None)
        is_missed = (seen.failed or not seen.page_due) if winner == PAGE else not listings_complete
        if source and (source.origin <= winner or not (present or is_missed)):
            continue
        seen.disputed = (seen.disputed or {}) | {name: winner}
        if source and seen.values[name] != item.values.get(name):
            del seen.values[name]
            seen.elsewhere.pop(name, None)
            seen.unknown[name] = ((present and present.unknown) or {}).get(name, _OUTRANKED)


def _distrust_stand_ins(seen: Seen, case: Case) -> None:
    """A route's row may confirm what the page last said, but a timeout must not let it overrule."""
    assert seen.failed is not None
    if case.item is None:
        return
    for name, value in list(seen.values.items()):
        source = seen.source_of(name)
        is_stand_in = source is not None and source.address is None
        if is_stand_in and case.item.values.get(name, value) != value:
            del seen.values[name]
