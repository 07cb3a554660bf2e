"""Picks, from the clues of several pages, the selectors that read a field on all of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from stocktake.draft.clues import Clue, Kind, Way, weigh
from stocktake.draft.page import Page
from stocktake.draft.trial import read_all
from stocktake.model.observation import Value

_PREFERRED: tuple[Kind, ...] = ("markup", "visible", "attribute", "script", "address", "former")
_VALUES_TRIED, _CLUES_OF_A_KIND, _WAYS_OF_A_CLUE, _PAGES_ASKED = 3, 3, 80, 4
_WRONG, _RULED_OUT = -2.0, -3.0


@dataclass(frozen=True)
class Candidate:
    way: Way
    kind: Kind
    values: tuple[Value | None, ...]  # on each page
    score: float

    def agrees(self, values: Sequence[Value | None]) -> bool:
        pairs = zip(self.values, values, strict=True)
        return all(a is None or b is None or a == b for a, b in pairs)

    def overlap(self, values: Sequence[Value | None]) -> tuple[int, int]:
        """Of the pages that it reads, how many have no value yet, and how many have one."""
        had = [b is not None for a, b in zip(self.values, values, strict=True) if a is not None]
        return had.count(False), had.count(True)


@dataclass(frozen=True)
class Choice:
    ways: tuple[Way, ...]
    values: tuple[Value | None, ...]
    confirmed: bool = False  # a later selector reads the same value from another source


def choose(
    field: str,
    pages: Sequence[Page],
    clues: Sequence[list[Clue]],
    enough: float,
    suits: Callable[[list[Value]], bool] = lambda values: True,
    confirm: bool = False,
) -> Choice | None:
    """`enough` is the least weight of evidence to trust. `suits` judges the values as a set."""
    beliefs = [dict(weigh(of_page)) for of_page in clues]
    ideal = sum(max(belief.values(), default=0) for belief in beliefs)
    candidates: list[Candidate] = []
    tried: set[Way] = set()
    for rank in range(_VALUES_TRIED):
        kinds = {w: k for w, k in _ways(clues, beliefs, rank, enough).items() if w not in tried}
        tried |= kinds.keys()
        found = _candidates(field, pages, beliefs, kinds, enough)
        candidates += [one for one in found if suits([v for v in one.values if v is not None])]
        candidates.sort(key=_rank)
        if candidates and candidates[0].score >= ideal - 0.001:
            break
    # A value that is much less likely than one that no selector reads is probably another thing.
    if not candidates or (len(pages) == 1 and candidates[0].score < 0.55 * ideal):
        return None
    return _combine(candidates, confirm)


def _candidates(
    field: str,
    pages: Sequence[Page],
    beliefs: list[dict[Value, float]],
    kinds: dict[Way, Kind],
    enough: float,
) -> Iterator[Candidate]:
    reads = [read_all(page, field, kinds) for page in pages]
    for way, kind in kinds.items():
        values = tuple(read.get(way) for read in reads)
        weights = [b.get(v, _WRONG) for b, v in zip(beliefs, values, strict=True) if v is not None]
        # One page on which it reads what is plainly something else outweighs the rest.
        if weights and sum(weights) >= enough * len(weights) and min(weights) > _RULED_OUT:
            yield Candidate(way, kind, values, round(sum(weights), 6))


def _rank(candidate: Candidate) -> tuple[float, bool, bool, int]:
    way = candidate.way
    return -candidate.score, way.by_order, bool(way.pattern), _PREFERRED.index(candidate.kind)


def _ways(
    clues: Sequence[list[Clue]], beliefs: list[dict[Value, float]], rank: int, enough: float
) -> dict[Way, Kind]:
    """The ways to each page's likeliest value, or to its next likeliest."""
    kinds: dict[Way, Kind] = {}
    asked, layouts = 0, set()
    for of_page, belief in zip(clues, beliefs, strict=True):
        value, weight = next(islice(belief.items(), rank, None), (None, 0.0))
        if weight < enough or asked == _PAGES_ASKED:
            continue
        own: dict[Way, Kind] = {}
        for kind in _PREFERRED:
            alike = [clue for clue in of_page if clue.value == value and clue.kind == kind]
            for clue in sorted(alike, key=lambda clue: -clue.weight)[:_CLUES_OF_A_KIND]:
                own |= dict.fromkeys(islice(clue.ways(), _WAYS_OF_A_CLUE), kind) | own
        if (layout := frozenset(own)) not in layouts:
            layouts.add(layout)
            asked += 1
            kinds |= own
    return kinds


def _combine(candidates: list[Candidate], confirm: bool) -> Choice:
    """The best, then alternatives for the pages that it misses, then one that confirms it."""
    first = candidates[0]
    ways, values, confirmed = [first.way], list(first.values), False
    for other in candidates[1:]:
        if not other.way.goes_with(first.way) or not other.agrees(values) or len(ways) == 3:
            continue
        fills, echoes = other.overlap(values)
        independent = other.kind != first.kind and 2 * echoes >= len(values)
        confirms = confirm and not confirmed and independent
        if (confirms or fills) and not other.way.by_order:
            ways.append(other.way)
            pairs = zip(values, other.values, strict=True)
            values = [theirs if mine is None else mine for mine, theirs in pairs]
            confirmed |= confirms
    return Choice(tuple(ways), tuple(values), confirmed)
