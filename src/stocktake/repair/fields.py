"""Mends one field: selectors are fitted on some of the pages, and proved on all the others."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, permutations, product

from stocktake.draft import words
from stocktake.extract import FieldReader
from stocktake.extract.fields import Found
from stocktake.repair.candidates import Candidate, Grade, candidates
from stocktake.repair.examples import Example
from stocktake.repair.objections import Scrutiny
from stocktake.repair.proof import FEWEST, REACH, Tally, shortfall, statement, tally
from stocktake.repair.spots import Finder
from stocktake.source.fields import Field

_FITTED = 60  # pages, at most
_ROUNDS, _SEARCHED = 3, 2  # each round searches this many pages that nothing so far has read
_KEPT = 4  # of the candidates that have one grade and read the same
_SHORTLIST = 24
_DISPUTES = 3  # pages looked at, of those on which two selectors differ
_EARLIER = 6  # pages from before the redesign, which a new selector must not misread
_HINTS = {"price": words.PRICE_HINT.pattern, "availability": words.STOCK_HINT.pattern}


@dataclass(frozen=True)
class Verdict:
    spec: Field | None  # the proved definition
    said: str  # its proof, or what was found instead
    counts: Tally


@dataclass(frozen=True, eq=False)
class _Tried:
    candidate: Candidate
    read: list[Found | None]
    counts: Tally


def mend_field(
    name: str,
    old: Field,
    broken: Sequence[Example],
    sound: Sequence[Example] = (),
    others: Sequence[FieldReader] = (),
) -> Verdict:
    """The `broken` examples are in random order. The `sound` ones must go on reading as they do.

    `others` read the source's other prices.
    """
    return _Search(name, old, broken, sound, others).verdict()


def still_reads(
    name: str, spec: Field, latest: Sequence[Example], others: Sequence[FieldReader]
) -> bool:
    """Whether a definition that was proved on earlier pages holds on these, as far as they tell."""
    reader = FieldReader(name, spec)
    counts = tally(name, spec, latest, [one.read(reader) for one in latest])
    is_plausible = counts.misses <= (1 - REACH) * counts.known and not counts.odd
    return is_plausible and not Scrutiny(name, spec, latest, others).objection(reader)


def about(name: str, spec: Field) -> re.Pattern[str]:
    """The words by which markup would call the field."""
    own = map(re.escape, words.spaced(name).split())
    return re.compile("|".join([*own, _HINTS.get(spec.type, spec.type)]), re.IGNORECASE)


class _Search:
    def __init__(
        self,
        name: str,
        old: Field,
        broken: Sequence[Example],
        sound: Sequence[Example],
        others: Sequence[FieldReader],
    ) -> None:
        self.name, self.about = name, about(name, old)
        self.old = Candidate(name, old, Grade.STRUCTURED, is_shown=True)
        self.sound = [one for one in sound if name in one.known]
        self.fitted = min(max(len(broken) // 3, 1), _FITTED)
        self.held_out = len(broken) - self.fitted
        self.examples = [*broken, *(one for one in sound if name not in one.known)]
        self.scrutiny = Scrutiny(name, old, broken, others)

    def verdict(self) -> Verdict:
        if self.held_out < FEWEST:
            return Verdict(None, "too few of its values are known to prove a selector by", Tally())
        tried = [self._try(one, self.examples) for one in self._fit()]
        if all(one.counts.agreed < FEWEST for one in tried):
            return Verdict(None, "the new pages don't show the known values", Tally())
        tried.sort(key=lambda one: (one.counts.misses, one.candidate.grade))
        doubts = {one: self._doubt(one) for one in tried}
        proved = self._undisputed([one for one in tried if not doubts[one]], tried)
        for one in sorted(proved, key=lambda one: (one.counts.misses, self._misreads_past(one))):
            if whole := self._with_old(self._with_check(one, proved)):
                return Verdict(
                    whole.candidate.spec, statement(self.old.spec, whole.counts), whole.counts
                )
        best = max(tried, key=lambda one: one.counts.agreed)
        doubt = doubts[best] or "other selectors, or pages that still read well, contradict it"
        said = f"`{'`, `'.join(best.candidate.spec.selectors)}` {doubt}"
        return Verdict(None, said, best.counts)

    def _try(self, candidate: Candidate, examples: Sequence[Example]) -> _Tried:
        read = [example.read(candidate.reader) for example in examples]
        return _Tried(candidate, read, tally(self.name, self.old.spec, examples, read))

    def _fit(self) -> list[Candidate]:
        """Where no selector reads all pages, as when a reduced price has its own, two may."""
        fitted = waiting = self.examples[: self.fitted]
        tried: dict[object, _Tried] = {}
        best: list[_Tried] = []
        for _ in range(_ROUNDS):
            found = self._candidates(waiting[:_SEARCHED])
            tried |= {key: self._try(one, fitted) for key, one in found.items() if key not in tried}
            best = _best(list(tried.values()))
            pairs = [self._try(one, fitted) for one in _pairs(best)]
            tried |= {one: one for one in pairs if one.counts.agreed > best[0].counts.agreed}
            best = _best(list(tried.values()))
            failed = zip(fitted, best[0].read if best else [None] * len(fitted), strict=True)
            unread = {one for one, read in failed if not one.is_known(self.name, read)}
            waiting = [one for one in waiting[_SEARCHED:] if one in unread]
        return [one.candidate for one in best]

    def _candidates(self, examples: Sequence[Example]) -> dict[object, Candidate]:
        return {
            (one.spec.select, one.options): one
            for example in examples
            for spot in Finder(self.name, self.old.spec, example).spots()
            for one in candidates(self.name, spot, example, self.about)
        }

    def _doubt(self, one: _Tried) -> str | None:
        spec, counts = one.candidate.spec, one.counts
        is_named = one.candidate.grade <= Grade.INTERNAL and all(
            self.about.search(words.spaced(select)) for select in spec.selectors
        )
        if doubt := shortfall(spec, counts, is_named=is_named):
            return doubt
        unseen = tally(self.name, spec, self.examples[self.fitted :], one.read[self.fitted :])
        if 3 * unseen.agreed < 2 * (unseen.known - unseen.unread) or unseen.agreed < FEWEST:
            return f"gives back only {unseen.agreed:,} of the values that it was not fitted on"
        if not one.candidate.is_shown and self._is_still_shown:
            return "gives back the known values, but visitors are shown others"
        if objection := self.scrutiny.objection(one.candidate.reader):
            return f"{statement(spec, counts).partition(';')[0]}, but what it reads {objection}"
        return None

    @cached_property
    def _is_still_shown(self) -> bool:
        """The old selector finds other values. They may be true, and the page's data stale."""
        read = (one.read(self.old.reader) for one in self.examples[: self.fitted])
        return any(found and found.place for found in read)

    def _undisputed(self, proved: list[_Tried], tried: list[_Tried]) -> list[_Tried]:
        """Where one gives the known value and another does not, only one of them can be right.

        The other need not be proved itself: half of the prices may have been reduced.
        """
        rivals = [one for one in tried if one.counts.agreed >= FEWEST and not one.counts.odd]
        beaten = set()
        for stays, moves in product(proved, dict.fromkeys([*proved, *rivals])):
            for example, found in islice(self._disputes(stays, moves), _DISPUTES):
                if self._is_move(example, found, stays.candidate, moves.candidate):
                    beaten.add(stays)
                if stays not in beaten or moves.candidate.grade == Grade.POSITION:
                    beaten.add(moves)
        return [one for one in proved if one not in beaten]

    def _disputes(self, stays: _Tried, moves: _Tried) -> Iterator[tuple[Example, Found]]:
        for example, same, other in zip(self.examples, stays.read, moves.read, strict=True):
            if same and other and same.value != other.value and example.is_known(self.name, same):
                yield example, other

    def _is_move(self, example: Example, found: Found, stays: Candidate, moves: Candidate) -> bool:
        """Whether the item has changed, and the selector that still agrees reads a stale copy."""
        is_seen_alone = moves.is_shown and not stays.is_shown
        if self.old.spec.type != "price" or self.old.spec.many:
            return is_seen_alone
        is_lower = found.value < example.known[self.name]
        return (is_lower or is_seen_alone) and self.scrutiny.is_new(example, found.value)

    def _misreads_past(self, one: _Tried) -> bool:
        """It would take something else for the value if the old design came back."""
        for example in self.examples[:_EARLIER]:
            page = example.earlier(self.name) if example.scope is None else None
            found = page and Example(page, None, {}).read(one.candidate.reader)
            if found and not example.is_known(self.name, found):
                return True
        return False

    def _with_check(self, one: _Tried, proved: list[_Tried]) -> Candidate:
        """Data can go stale while the page moves on, so what visitors see is read beside it."""
        first = one.candidate
        shown = (other.candidate for other in proved if other.candidate.is_shown)
        check = next(
            (c for c in shown if c.grade < Grade.POSITION and c.options == first.options), None
        )
        return first.before(check) if check and not first.is_shown else first

    def _with_old(self, new: Candidate) -> _Tried | None:
        """The old selectors stay for as long as some pages need them."""
        lists = [new, self.old.before(new), new.before(self.old)]
        for one in lists if self.sound and new.options == self.old.options else lists[:1]:
            if all(example.is_known(self.name, example.read(one.reader)) for example in self.sound):
                tried = self._try(one, self.examples)
                if not self._doubt(tried):
                    return tried
        return None


def _best(tried: list[_Tried]) -> list[_Tried]:
    """A few of each kind: many selectors name one element, and the best kind may be refused."""
    seen: Counter[object] = Counter()
    kept = []
    for one in sorted(tried, key=lambda one: (one.counts.misses, one.candidate.grade)):
        found = tuple(str(read and (read.value, read.place)) for read in one.read)
        seen[kind := (one.candidate.grade, found)] += 1
        if seen[kind] <= _KEPT:
            kept.append((seen[kind], one))
    first = {one for _, one in sorted(kept, key=lambda pair: pair[0])[:_SHORTLIST]}
    return [one for _, one in kept if one in first]


def _pairs(best: list[_Tried]) -> list[Candidate]:
    """Of the first candidate for each way of reading the pages, in both orders."""
    ways = {str([found and found.value for found in one.read]): one for one in reversed(best)}
    first = sorted(ways.values(), key=best.index)[:_KEPT]
    pairs = permutations([one.candidate for one in first], 2)
    return [one.before(other) for one, other in pairs if one.options == other.options]
