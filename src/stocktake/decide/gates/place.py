"""The place gate: a new or changed value must come from where accepted values came from.

A known place is written like the places in a `Layout`, but names only the classes that nearly all
of its values had. A value is in it when the tags are the same and it has those classes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import astuple

from stocktake.decide.gates.gate import NEARLY_ALL, Change, FieldRun, Gate
from stocktake.model.alerts import Alert
from stocktake.model.observation import Layout
from stocktake.model.report import FieldCounts
from stocktake.model.text import some

RARE = 0.05

_Classes = frozenset[tuple[int, str]]  # (depth, class)


class PlaceUse(Struct):
    unchanged: int = 0
    changed: int = 0
    new: int = 0
    confirmed: int = 0

    @property
    def values(self) -> int:
        return self.unchanged + self.changed + self.new


class PlaceVerdict(Struct, frozen=True):
    known: list[str]
    held: frozenset[str] = frozenset()
    rare: int = 0  # values from places that few items use, when the field first learns its places


class Place(Gate):
    cause, rank, reads_layouts = "place", 30, True
    why = "they were read from a part of the page where this field has never been"

    def __init__(self, field: FieldRun) -> None:
        super().__init__(field)
        self._uses: defaultdict[str, PlaceUse] = defaultdict(PlaceUse)
        self._verdict = PlaceVerdict([])

    def count_unchanged(self, segment: str, layout: Layout | None, count: int) -> None:
        if layout and (place := dict(layout.places).get(self.field.name)):
            self._uses[place].unchanged += count

    def count(self, change: Change) -> None:
        if (place := change.seen.place_of(change.name)) is not None:
            use = self._uses[place]
            use.confirmed += change.seen.is_confirmed(change.name)
            if change.previous is None:
                use.new += 1
            elif change.value == change.previous:
                use.unchanged += 1
            else:
                use.changed += 1

    def judge(self) -> bool:
        field = self.field
        known = field.memory.places.get(field.name, [])
        known = [*known, *(place for place in self.lessons if not is_known(place, known))]
        has_data = len(field.spec.selectors) > 1 and bool(field.observed)
        self._verdict = judge_places(known, self._uses, has_data=has_data, reparsed=field.reparsed)
        return bool(self._verdict.held)

    def holds(self, change: Change) -> bool:
        name, seen = change.name, change.seen
        is_news = change.value is not None and change.value != change.previous
        return is_news and seen.place_of(name) in self._verdict.held and not seen.is_confirmed(name)

    def lesson(self, change: Change) -> str | None:
        place = change.seen.place_of(change.name)
        return place if place and not is_known(place, self._verdict.known) else None

    def learn(self, counts: FieldCounts) -> Iterator[Alert]:
        name = self.field.name
        if known := [place for place in self._verdict.known if place not in self.lessons]:
            self.field.memory.places[name] = known
        if rare := self._verdict.rare:
            said = (
                f"{some(rare, 'value')} of {name} came from a part of the page that few items use."
            )
            yield self.notice("rare_place", said, "If they are wrong, narrow the selector.")


@lru_cache(maxsize=4096)
def _parts(place: str) -> tuple[tuple[str, ...], _Classes]:
    steps = [step.split(".") for step in place.split(">")]
    classes = frozenset((depth, name) for depth, step in enumerate(steps) for name in step[1:])
    return tuple(step[0] for step in steps), classes


def _spelled(tags: tuple[str, ...], classes: _Classes) -> str:
    return ">".join(
        ".".join([tag, *sorted(name for at, name in classes if at == depth)])
        for depth, tag in enumerate(tags)
    )


def is_known(place: str, known: Iterable[str]) -> bool:
    tags, classes = _parts(place)
    return any(tags == other[0] and classes >= other[1] for other in map(_parts, known))


def generalise(counts: Mapping[str, int]) -> dict[str, list[str]]:
    """Group places that differ only in classes that few have: known place -> its members."""
    by_tags: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for place in counts:
        by_tags[_parts(place)[0]].append(place)
    groups: dict[str, list[str]] = {}
    for tags, left in by_tags.items():
        while left:
            uses: Counter[tuple[int, str]] = Counter()
            for place in left:
                uses.update(dict.fromkeys(_parts(place)[1], counts[place]))
            enough = NEARLY_ALL * sum(counts[place] for place in left)
            # Within one real place, so that the group is never empty.
            commonest = _parts(max(left, key=counts.__getitem__))[1]
            usual = frozenset(name for name in commonest if uses[name] >= enough)
            members = [place for place in left if _parts(place)[1] >= usual]
            groups.setdefault(_spelled(tags, usual), []).extend(members)
            left = [place for place in left if not _parts(place)[1] >= usual]
    return groups


def judge_places(
    known: list[str], uses: Mapping[str, PlaceUse], *, has_data: bool, reparsed: bool
) -> PlaceVerdict:
    """`has_data` says that its values so far came from structured data, which is no place."""
    # One neighbour can have the same price by chance, but a new selector looks there on purpose.
    support = 1 if reparsed else 2
    strange = {place: use.values for place, use in uses.items() if not is_known(place, known)}
    groups = generalise(strange)
    if not known and not has_data:
        return _first_places(groups, strange)
    learnt, held = list(known), set()
    for name, members in groups.items():
        use = PlaceUse(*map(sum, zip(*(astuple(uses[place]) for place in members), strict=True)))
        if use.unchanged >= max(support, use.changed + 1) or use.confirmed * 2 > use.values:
            learnt.append(name)
        elif use.unchanged * 2 <= use.values:
            held.update(members)
    return PlaceVerdict(learnt, frozenset(held))


def _first_places(groups: Mapping[str, list[str]], counts: Mapping[str, int]) -> PlaceVerdict:
    sizes = [sum(counts[place] for place in members) for members in groups.values()]
    return PlaceVerdict(list(groups), rare=sum(n for n in sizes if n < RARE * sum(sizes)))
