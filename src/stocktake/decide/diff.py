"""The one rule for "unchanged".

An item is unchanged if its sightings have the digest that they had when it was last decided, a
route lists it, and they are not older than what is known. It is then confirmed without being read.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from itertools import compress, groupby
from operator import attrgetter, or_

from stocktake.model.items import RETIRED, Item, Profile, Sighting
from stocktake.model.observation import Reading, Unknown
from stocktake.model.presence import NO_DIGEST, Presence
from stocktake.model.statuses import AGE_SLACK
from stocktake.model.times import DAY
from stocktake.source import Source

_DIGEST_SPAN = 1 << 62


def is_older(said_at: float | None, known_at: float) -> bool:
    return said_at is not None and said_at + AGE_SLACK < known_at


def lags(said_at: float | None, run_at: float) -> bool:
    """Whether the run's time would overstate how fresh this is."""
    return is_older(said_at, run_at - DAY)


def joint_digest(sightings: Sequence[Sighting]) -> int:
    """That of a lone sighting is its own. Neither order nor repetition counts."""
    return sum({sighting.digest for sighting in sightings}) % _DIGEST_SPAN


class Diff:
    def __init__(self, presence: Presence, run: int, at: float) -> None:
        self._presence, self._run, self.at = presence, run, at
        self._before = presence.copy()
        self._twins: dict[int, tuple[int, int, int, float]] = {}
        self._differing: Counter[int] = Counter()  # by the routes that list them

    @cached_property
    def _numbers(self) -> dict[int, int]:
        numbers = dict(zip(self._presence.digest, range(len(self._presence)), strict=True))
        numbers.pop(NO_DIGEST, None)
        return numbers

    def confirm(
        self, digests: Sequence[int], routes: int, evidence: int, said_at: float | None = None
    ) -> list[int]:
        """Confirm the items that these digests leave unchanged. Gives the others' positions.

        Where one route has the only say, a row's digest is its item's, and so a way in may ask
        before it parses or stages the row.
        """
        if not routes or not self._numbers or lags(said_at, self.at):
            return list(range(len(digests)))
        presence, run, at, others = self._presence, self._run, said_at or self.at, []
        runs, times, cited, listed = presence.run, presence.at, presence.evidence, presence.routes
        for position, n in enumerate(map(self._numbers.get, digests)):
            if n is None or (said_at and is_older(said_at, times[n])):
                others.append(position)
            else:
                runs[n], times[n], cited[n], listed[n] = run, at, evidence, routes
        return others

    def differing(self, sightings: Iterable[Sighting]) -> list[str]:
        """The keys that have to be decided. `sightings` are in the order of their keys."""
        listed = []
        for key, group in groupby(sightings, attrgetter("key")):
            some = list(group)
            routes = reduce(or_, (sighting.routes for sighting in some))
            if not self._confirm_all(some, routes):
                listed.append((key, routes))
        return self.all_differ(listed)

    def all_differ(self, listed: Iterable[tuple[str, int]]) -> list[str]:
        """Of keys, each with some of its routes, where there is nothing to confirm."""
        masks: dict[str, int] = {}
        for key, routes in listed:
            masks[key] = masks.get(key, 0) | routes
        self._differing = Counter(masks.values())
        return list(masks)

    def _confirm_all(self, sightings: list[Sighting], routes: int) -> bool:
        read = [(s.rank, s.evidence) for s in sightings if s.evidence and s.kind != "failed"]
        oldest = min((s.said_at for s in sightings if s.said_at), default=None)
        digests = [joint_digest(sightings)]
        return bool(read) and not self.confirm(digests, routes, min(read)[1], oldest)

    def reopen(self, numbers: Iterable[int]) -> None:
        """Of the items that differ: one that a row has confirmed has a twin, and is in doubt."""
        now, before = self._presence, self._before
        for n in numbers:
            if now.run[n] == self._run:
                self._twins[n] = now.routes[n], now.evidence[n], now.digest[n], now.at[n]
                now.run[n], now.at[n] = before.run[n], before.at[n]
                now.evidence[n] = before.evidence[n]
        self._numbers, self._before = {}, Presence()  # they are large, and have done their work

    def twin(self, item: Item, source: Source) -> list[Sighting]:
        """The row that confirmed a reopened item. It was never read, but said what is stored."""
        if item.number not in self._twins:
            return []
        profile = self._presence.profile_of(item.number)
        gaps = dict(profile.gaps)
        shown = {n: item.values.get(n) for n in source.columns if gaps.get(n, "empty") == "empty"}
        unknown = {n: Unknown("selector_missing") for n in gaps if gaps[n] == "not_shown"}
        reading = Reading(item.key, shown, unknown, item.currencies, profile.layout)
        return [Sighting(item.key, "row", *self._twins[item.number], reading)]

    def unmet(self) -> list[int]:
        """The numbers of the items in the export that this run has not confirmed."""
        presence = self._presence
        others = compress(range(len(presence)), map(self._run.__ne__, presence.run))
        return [n for n in others if presence.profile_of(n).status not in RETIRED]

    @cached_property
    def unchanged(self) -> dict[Profile, int]:
        """How many items of each profile were confirmed. Ask before any item is stored."""
        presence = self._presence
        counts = Counter(compress(presence.profile, map(self._run.__eq__, presence.run)))
        return {presence.profiles[number]: count for number, count in counts.items()}

    def listed(self) -> Counter[int]:
        """The keys that this run has met, by the routes that list them."""
        confirmed = map(self._run.__eq__, self._presence.run)
        return Counter(compress(self._presence.routes, confirmed)) + self._differing
