"""Adds up what became of a run's items, for its report."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from stocktake.decide.life import is_refuted
from stocktake.decide.merge import Seen
from stocktake.model.items import RETIRED, Item, Outcome, Standing
from stocktake.model.report import FieldCounts, ItemCounts
from stocktake.source import Source

MISSES_FOR_NOTICE = 3
_EXAMPLES = 5


class Examples:
    """A count, and the first few keys behind it."""

    def __init__(self) -> None:
        self.count = 0
        self.keys: tuple[str, ...] = ()

    def add(self, key: str) -> None:
        self.count += 1
        if len(self.keys) < _EXAMPLES:
            self.keys += (key,)


class Counts:
    def __init__(self, source: Source, listings_complete: bool, added: Collection[str]) -> None:
        """`added` are the fields that no earlier run has read."""
        self._added = added
        self.items = ItemCounts()
        self.long_missing: Counter[str] = Counter()
        self.disagreements: Counter[str] = Counter()
        self.collisions, self.vanished, self.excluded = Examples(), Examples(), Examples()
        # Up to two per field, of new items or fields: enough to tell none and one from many.
        self.distinct: dict[str, list[Any]] = {name: [] for name in source.columns}
        self._varied: set[str] = set()
        self.refuted: list[str] = []  # keys
        self._source, self._names = source, source.columns
        self._listings_complete = listings_complete
        self._shapes: Counter[str] = Counter()
        self._new_shapes: Counter[str] = Counter()
        self._changed: Counter[str] = Counter()
        self._unread: Counter[str] = Counter()
        self._reasons: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add_unchanged(self, shape: str, count: int) -> None:
        self.items.seen += count
        self._shapes[shape] += count

    def add_unread(self, reason: str, count: int) -> None:
        self.items.unread += count
        self._unread[reason] += count
        for name in self._names:
            self._reasons[name][reason] += count

    def add(self, outcome: Outcome, seen: Seen) -> None:
        item, entry, standing = outcome.item, outcome.entry, outcome.item.standing
        if item.status in RETIRED:
            self.items.gone += bool(entry and item.status == "gone")
            return
        self.items.seen += seen.best is not None
        self.items.unseen += item.status == "unseen"
        self._shapes[outcome.shape] += 1
        if seen.collided:
            self.collisions.add(item.key)
        if seen.disagreed:
            self.disagreements.update(seen.disagreed)
        if entry and entry.new:
            self.items.new += 1
            self._new_shapes[outcome.shape] += 1
            self._note_variety(item.values)
        elif entry:
            self.items.returned += entry.was in RETIRED
            self._changed.update(entry.changed.keys())
            if self._added:
                self._note_variety(item.values)
        if standing:
            self._add_standing(outcome, standing)

    def _add_standing(self, outcome: Outcome, standing: Standing) -> None:
        item = outcome.item
        if is_refuted(self._source, item):
            self.refuted.append(item.key)
        if standing.vanished:
            self.vanished.add(item.key)
        if standing.excluded:
            self.excluded.add(item.key)
        self.long_missing.update(n for n, k in standing.misses.items() if k >= MISSES_FOR_NOTICE)
        # On its way out by every sign: that is turnover, and no failure to observe.
        leaving = standing.sign and not outcome.routes and self._listings_complete
        if not (leaving or standing.excluded) or standing.vanished:
            for name, letter in zip(self._names, outcome.shape, strict=True):
                if letter == "?":
                    self._reasons[name][standing.unknown[name]] += 1

    def _note_variety(self, values: dict[str, Any]) -> None:
        # An item keeps the values of fields that the source no longer has.
        for name in (values.keys() & self.distinct.keys()) - self._varied:
            if values[name] not in self.distinct[name]:
                self.distinct[name].append(values[name])
                if len(self.distinct[name]) > 1:
                    self._varied.add(name)

    def of_whole_catalog(self, irregular: Iterable[Item], active: int) -> dict[str, FieldCounts]:
        """Coverage as the ledger stands, with the addresses that this run could not read."""
        reasons = {name: self._unread.copy() for name in self._names}
        for item in irregular:
            for name, reason in item.standing.unknown.items() if item.standing else ():
                reasons.get(name, Counter())[reason] += 1
        due = active + self.items.unread
        return {
            name: FieldCounts(
                unknown=why.total(),
                coverage=round(1 - why.total() / due, 6) if due else None,
                reasons=dict(why.most_common()),
            )
            for name, why in reasons.items()
        }

    def fields(self) -> dict[str, FieldCounts]:
        counts = {}
        for at, name in enumerate(self._names):
            observed = sum(n for shape, n in self._shapes.items() if shape[at] in "v-")
            first = sum(n for shape, n in self._new_shapes.items() if shape[at] == "v")
            changed, reasons = self._changed[name] + first, self._reasons[name]
            due = observed + reasons.total()
            counts[name] = FieldCounts(
                changed=changed,
                unchanged=observed - changed,
                unknown=reasons.total(),
                held=reasons["held"],
                coverage=round(observed / due, 6) if due else None,
                reasons=dict(reasons.most_common()),
            )
        return counts
