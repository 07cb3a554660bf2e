"""Reduces all that a run saw of one item to one observation per field."""

from collections.abc import Collection, Mapping, Sequence
from itertools import repeat
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from stocktake.decide.diff import is_older, joint_digest
from stocktake.model.currencies import same_currency
from stocktake.model.items import PAGE_RANK, RETIRED, Item, Profile, Sighting
from stocktake.model.observation import Reading, Unknown
from stocktake.model.times import DAY, iso
from stocktake.source import Source

_ONE_VISIT = DAY / 2  # rows this far apart are one item at two times, and not two items
_COLLIDED = Unknown("wrong_item", "two different items have this key")
_OUTRANKED = Unknown("partial", "it was shown only by a route that is usually overruled on it")


class Seen(Struct, gc=False):
    """All that a run saw of an item that is new, or differs from what is stored, or is missing."""

    routes: int = 0
    best: Sighting | None = None  # the foremost page or row that was read
    failed: Sighting | None = None  # its page, if that gave no reading of it
    page_due: bool = True
    skipped: Profile | None = None  # the stored one, if a hint has spared its page
    values: dict[str, Any] = field(default_factory=dict)
    unknown: dict[str, Unknown] = field(default_factory=dict)
    elsewhere: dict[str, Sighting] = field(default_factory=dict)  # fields not taken from `best`
    collided: bool = False
    disagreed: tuple[str, ...] = ()
    disputed: dict[str, int] = field(default_factory=dict)  # see `Flags`
    uniform: bool = True  # any sighting that could pass for `best` shows every value
    key: str = ""
    item: Item | None = None  # as it is stored
    digest: int = 0

    @property
    def is_page_skipped(self) -> bool:
        """Unless another of its addresses was asked for."""
        return not (self.page_due or self.failed or (self.best and self.best.kind == "page"))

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


def merge(
    key: str,
    item: Item | None,
    sightings: Sequence[Sighting],
    volatile: Collection[str],
    listings_complete: bool,
) -> Seen:
    """The item's page comes first, then the routes in the order of the file."""
    seen = Seen(key=key, item=item, digest=joint_digest(sightings))
    read = []
    for sighting in map(_in_time, sightings, repeat(item)):
        seen.routes |= sighting.routes
        if sighting.kind == "failed":
            seen.failed = sighting
        elif sighting.kind == "skipped":
            seen.page_due = False
        elif sighting.reading and (sighting.reading.values or sighting.reading.unknown):
            read.append(sighting)
    if seen.failed and item:
        read = [one for one in read if not _may_be_a_twin(one, seen.failed, item)]
    if read:
        _combine(seen, read, volatile)
    for name, winner in item.flags.disputed.items() if item and item.flags else ():
        _uphold_dispute(seen, name, winner, read, listings_complete)
    return seen


def known_until(item: Item) -> float:
    """When the source last said something of it, if only that it was gone."""
    left_at = item.flags.unlisted_since if item.flags and item.status in RETIRED else None
    return max(item.last.at if item.last else 0, left_at or 0)


def _in_time(sighting: Sighting, item: Item | None) -> Sighting:
    """What is older than the ledger's own word neither overwrites it nor confirms it."""
    if not (item and sighting.said_at) or not is_older(sighting.said_at, known_until(item)):
        return sighting
    said = f"it is of {iso(sighting.said_at)}, and {iso(known_until(item))} is known"
    stale = Unknown("stale", said)
    return replace(sighting, kind="failed", reading=None, failure=stale, http_status=None)


def _latest(read: list[Sighting]) -> list[Sighting]:
    newest: dict[int, float] = {}
    for one in read:
        newest[one.rank] = max(newest.get(one.rank, 0), one.said_at or 0)
    return [one for one in read if not is_older(one.said_at, newest[one.rank] - _ONE_VISIT)]


def _may_be_a_twin(sighting: Sighting, failed: Sighting, item: Item) -> bool:
    """Whether it could be another item under this key, which the failed page would have exposed."""
    assert sighting.reading is not None and failed.failure is not None
    if sighting.kind != "page" or sighting.address == item.address or not failed.routes:
        return False
    has_moved = failed.failure.reason in ("not_found", "wrong_item")
    values = sighting.reading.values
    return not has_moved and any(item.values.get(name) != values[name] for name in values)


def _combine(seen: Seen, read: list[Sighting], volatile: Collection[str]) -> None:
    if len(read) > 1:
        home = seen.item.address if seen.item else None
        read = sorted(_latest(read), key=lambda sighting: _precedence(sighting, home))
    seen.best = best = read[0]
    assert best.reading is not None
    seen.values, seen.unknown = dict(best.reading.values), dict(best.reading.unknown or ())
    if len(read) > 1:
        _fill_from_others(seen, read, volatile)
        _doubt_twins(seen, read, volatile)
    if best.kind == "page" or (seen.failed and not seen.failed.address):
        seen.failed = None  # another of its addresses answered, or another try did
    elif seen.failed:
        _distrust_stand_ins(seen)


def _precedence(sighting: Sighting, home: str | None) -> tuple[int, bool, int, bool, int]:
    first_route = sighting.routes & -sighting.routes or 1 << 62
    is_home = sighting.address == home
    return sighting.rank, sighting.redirected, first_route, not is_home, sighting.evidence or 0


def _fill_from_others(seen: Seen, read: list[Sighting], volatile: Collection[str]) -> None:
    """What the foremost lacks comes from the next that has it."""
    for sighting in read:
        assert sighting.reading is not None
        for name, value in sighting.reading.values.items():
            if name not in seen.values:
                seen.values[name], seen.elsewhere[name] = value, sighting
                seen.unknown.pop(name, None)
            elif name not in volatile and (
                seen.values[name] != value or _is_foreign(seen, name, sighting.reading)
            ):
                seen.disputed[name] = seen.elsewhere.get(name, read[0]).rank
        for name, unknown in (sighting.reading.unknown or {}).items():
            if name not in seen.values and name not in seen.unknown:
                seen.unknown[name], seen.elsewhere[name] = unknown, sighting


def _doubt_twins(seen: Seen, read: list[Sighting], volatile: Collection[str]) -> None:
    """One route that shows two things under a key has two items, and neither can be believed."""
    readings = [(s, s.reading) for s in read if s.reading]
    for rank in _ranks_with_twins(readings, volatile):
        seen.collided = True
        for name in _differences([reading for s, reading in readings if s.rank == rank]):
            seen.values.pop(name, None)
            seen.disputed.pop(name, None)
            seen.unknown[name] = _COLLIDED
    seen.disagreed = tuple(seen.disputed)
    seen.uniform = all(r.values == seen.values for s, r in readings if s.kind == read[0].kind)


def _ranks_with_twins(
    readings: list[tuple[Sighting, Reading]], volatile: Collection[str]
) -> set[int]:
    """Each value is held against the first of its rank and route, and not against all."""
    firsts: dict[tuple[int, int, str], Any] = {}
    return {
        sighting.rank
        for sighting, reading in readings
        for bit in range(sighting.routes.bit_length())
        if sighting.routes >> bit & 1
        for name, value in reading.values.items()
        if name not in volatile and firsts.setdefault((sighting.rank, bit, name), value) != value
    }


def _is_foreign(seen: Seen, name: str, other: Reading) -> bool:
    own, theirs = seen.currency_of(name), other.currencies and other.currencies.get(name)
    return bool(own and theirs and not same_currency(own, theirs))


def _differences(twins: list[Reading]) -> set[str]:
    """The fields that they don't all show alike, volatile and optional ones too."""
    first = twins[0].values
    return {
        name
        for other in twins
        for name in first.keys() | other.values.keys()
        if first.get(name, _COLLIDED) != other.values.get(name, _COLLIDED)
    }


def _uphold_dispute(
    seen: Seen, name: str, winner: int, read: list[Sighting], listings_complete: bool
) -> None:
    """A route that was overruled does not get its way on a day when the winner can't be read."""
    source = seen.source_of(name) if name in seen.values else None
    present = [one.reading for one in read if one.rank == winner and one.reading]
    is_missed = (seen.failed or not seen.page_due) if winner == PAGE_RANK else not listings_complete
    if source and (source.rank <= winner or not (present or is_missed)):
        return
    seen.disputed[name] = winner
    if source and seen.item and seen.values[name] != seen.item.values.get(name):
        del seen.values[name]
        seen.elsewhere.pop(name, None)
        seen.unknown[name] = _why_not(name, present)


def _why_not(name: str, readings: list[Reading]) -> Unknown:
    return next((r.unknown[name] for r in readings if r.unknown and name in r.unknown), _OUTRANKED)


def _distrust_stand_ins(seen: Seen) -> None:
    """A route's row may confirm what the page last said, but a timeout must not let it overrule."""
    assert seen.failed is not None
    if seen.item is None:
        return
    for name, value in list(seen.values.items()):
        source = seen.source_of(name)
        is_stand_in = source is not None and source.address is None
        if is_stand_in and seen.item.values.get(name, value) != value:
            del seen.values[name]
