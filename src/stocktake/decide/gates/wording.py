"""The wording gate: words that are not understood pass only if most of a field's items carry them.

"Delivery" beside every price is the site's label. "per month" beside one is not that item's price.
"""

from collections import Counter
from collections.abc import Iterator

from stocktake.decide.gates.gate import Change, FieldRun, Gate
from stocktake.decide.merge import Seen
from stocktake.model.alerts import Alert
from stocktake.model.observation import Layout
from stocktake.model.report import FieldCounts
from stocktake.model.text import some

_LEAST = 3  # items; what one or two carry is no habit of the site
_NAMED = 3
_KEPT = 1_000


class Wording(Gate):
    cause, rank, reads_layouts = "wording", 10, True
    why = "the words beside them are not understood"

    def __init__(self, field: FieldRun) -> None:
        super().__init__(field)
        known = self.remembered or {}
        self._usual = {*known.get("usual", ()), *self.lessons}
        # From before there was this gate: these may confirm a stored value, but not change one.
        self._inherited = set(known.get("inherited", ()))
        self._carriers: Counter[str] = Counter()
        self._unchanged: Counter[str] = Counter()
        self._new = 0  # first values
        self._held: Counter[str] = Counter()
        self._notices: list[Alert] = []

    @classmethod
    def watches(cls, field: FieldRun) -> bool:
        return field.spec.type in ("price", "availability")

    def count_unchanged(self, segment: str, layout: Layout | None, count: int) -> None:
        if layout and (words := dict(layout.wordings).get(self.field.name)):
            self._carriers[words] += count
            self._unchanged[words] += count

    def count(self, change: Change) -> None:
        self._new += change.previous is None and change.value is not None
        if words := _words_of(change):
            self._carriers[words] += 1
            self._unchanged[words] += change.value == change.previous

    def judge(self) -> bool:
        name, is_new = self.field.name, self.remembered is None
        for words in self._carriers.keys() - self._usual:
            if self._is_the_sites_label(words):
                self._usual.add(words)
                self._tell(f"{words!r} is usual beside the values of {name}, so it passes.")
        if is_new and (old := (+self._unchanged).keys() - self._usual):
            self._inherited = set(sorted(old)[:_KEPT])
            count = some(sum(self._unchanged[words] for words in old), "stored value")
            self._tell(
                f"{count} of {name} stood beside words that are not understood: "
                f"{_listed(self._unchanged, old)}. They are kept, and a change to one is held."
            )
        # A first run is counted only in part.
        return is_new or not self._usual.issuperset(self._carriers)

    def _is_the_sites_label(self, words: str) -> bool:
        field, count = self.field, self._carriers[words]
        stored = field.observed.total()
        if _is_condition(words) and self._unchanged[words] >= _LEAST:
            return True  # the catalog has used items of its own
        if count < _LEAST or count * 2 <= stored + self._new:
            return False
        is_earlier_price = words.startswith("(") or "was" in words.split()
        if self.remembered is None and not stored:
            return not (is_earlier_price and field.name == "price")
        # A new label leaves the values as they were. So does a sale that strikes them out.
        return field.run.full and self._unchanged[words] * 2 > count and not is_earlier_price

    def may_hold(self, seen: Seen) -> bool:
        return bool(
            seen.elsewhere or (seen.best and seen.best.layout and seen.best.layout.wordings)
        )

    def holds(self, change: Change) -> bool:
        words = _words_of(change)
        if not words or words in self._usual:
            return False
        if words in self._inherited and change.value == change.previous:
            return False
        if _is_condition(words) and change.previous in (None, change.value):
            return False  # it matters only if a used offer may have taken a new one's place
        self._held[words] += 1
        return True

    def explain(self) -> str:
        listed = _listed(self._held, set(self._held)) or "as on earlier runs"
        return f"{self.why}: {listed}. A review that accepts one lets those words pass from then on"

    def lesson(self, change: Change) -> str | None:
        words = _words_of(change)
        return words if words not in self._usual else None

    def learn(self, counts: FieldCounts) -> Iterator[Alert]:
        if self._new or self.field.observed:
            usual = self._usual.difference(self.lessons)
            self.remembered = {"usual": sorted(usual), "inherited": sorted(self._inherited)}
        yield from self._notices

    def _tell(self, said: str) -> None:
        step = (
            "If the value is right, a `pattern` can leave those words out. If not, narrow `select`."
        )
        self._notices.append(self.notice("wording", said, step))


def _words_of(change: Change) -> str | None:
    source = change.seen.source_of(change.name)
    wordings = source.layout.wordings if source and source.layout else None
    return dict(wordings).get(change.name) if wordings else None


def _is_condition(words: str) -> bool:
    return words.startswith("[")


def _listed(counts: Counter[str], among: set[str]) -> str:
    named = [repr(words) for words, _ in counts.most_common() if words in among][:_NAMED]
    return ", ".join(named) + " and others" * (len(among) > _NAMED)
