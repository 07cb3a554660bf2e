"""What every run needs of every item, as columns of numbers. An item's number is its place."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import Any

from msgspec.structs import replace

from stocktake.model.items import RETIRED, Confirmation, Profile

NO_DIGEST = 0
# digest, evidence, time, run, routes and profile
_TYPES = "qqdiii"
ITEM_BYTES = sum(array(code).itemsize for code in _TYPES)


class Presence:
    """An unchanged item is confirmed and counted here, and its row in the ledger is never read."""

    def __init__(self, size: int = 0) -> None:
        self.columns: list[array[Any]] = [array(code, [0]) * size for code in _TYPES]
        # `digest` is of the sightings that would change nothing. `evidence`, `at` and `run` are
        # the latest complete page or row. `routes` has a bit for each route that listed it.
        self.digest, self.evidence, self.at, self.run, self.routes, self.profile = self.columns
        self.profiles: dict[int, Profile] = {}
        self._numbers: dict[Profile, int] = {}

    def __len__(self) -> int:
        return len(self.digest)

    def copy(self) -> "Presence":
        other = Presence()
        for theirs, ours in zip(other.columns, self.columns, strict=True):
            theirs.extend(ours)
        return other

    def grow(self, count: int) -> None:
        for column in self.columns:
            column.frombytes(bytes(count * column.itemsize))

    def forget_digests(self) -> None:
        self.digest[:] = array("q", [NO_DIGEST]) * len(self)

    def know(self, profiles: dict[int, Profile]) -> None:
        self.profiles, self._numbers = profiles, {one: n for n, one in profiles.items()}

    def last(self, number: int) -> Confirmation | None:
        run = self.run[number]
        return Confirmation(run, self.at[number], self.evidence[number]) if run else None

    def profile_of(self, number: int) -> Profile:
        return self.profiles[self.profile[number]]

    def number_of(self, profile: Profile) -> int:
        if (number := self._numbers.get(profile)) is None:
            number = self._numbers[profile] = next(reversed(self.profiles), -1) + 1
            self.profiles[number] = profile
        return number

    def add_like(
        self, model: int, digests: Iterable[int], evidence: Iterable[int], segments: Sequence[str]
    ) -> None:
        """New items that are otherwise as the item `model` is."""
        like = self.profile_of(model)
        profiles = {name: self.number_of(replace(like, segment=name)) for name in set(segments)}
        self.digest.extend(digests)
        self.evidence.extend(evidence)
        self.profile.extend(map(profiles.__getitem__, segments))
        for column in self.at, self.run, self.routes:
            column.extend(column[model : model + 1] * len(segments))

    def put(
        self, number: int, last: Confirmation | None, routes: int, digest: int, profile: Profile
    ) -> None:
        self.digest[number], self.routes[number] = digest, routes
        self.profile[number] = self.number_of(profile)
        if last:
            self.run[number], self.at[number] = last.run, last.at
            self.evidence[number] = last.evidence

    def active(self) -> Iterator[bool]:
        """For each item, whether an export holds it."""
        kept = {number for number, one in self.profiles.items() if one.status not in RETIRED}
        return map(kept.__contains__, self.profile)

    def active_numbers(self) -> list[int]:
        return list(compress(range(len(self)), self.active()))
