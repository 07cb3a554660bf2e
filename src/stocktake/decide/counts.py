"""Adds up what became of a run's items, for its report."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from stocktake.decide.identity import Unread
from stocktake.decide.life import Circumstances, is_refuted
from stocktake.decide.merge import Seen
from stocktake.model.items import RETIRED, Entry, Flags, Gap, Gaps, Item, Outcome, Profile
from stocktake.model.report import FieldCounts, ItemCounts
from stocktake.source import Source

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


class Totals:
    def __init__(
        self, source: Source, run: Circumstances, added: Collection[str], unread: Unread
    ) -> None:
        """`added` are the fields that no earlier run has read."""
        self._source, self._run, self._names = source, run, source.columns
        self.unread = unread
        self.items = ItemCounts(
            unknown=unread.reasons.total(),
            unread=unread.reasons.total(),
            dead_links=unread.dead_links,
            not_items=unread.other_pages,
        )
        self.disagreements: Counter[str] = Counter()
        self.collisions, self.vanished, self.excluded = Examples(), Examples(), Examples()
        # Up to two per field, of new items or fields: enough to tell none and one from many.
        self.distinct: dict[str, list[Any]] = {name: [] for name in self._names}
        self.unvaried = set(added)
        self.refuted: list[str] = []  # keys
        self.only_listed: Counter[int] = Counter()  # keys never read, by the routes that list them
        self._gaps: Counter[Gaps] = Counter()
        self._gaps_of_new: Counter[Gaps] = Counter()
        self._gaps_of_skipped: Counter[Gaps] = Counter()
        self._changed: Counter[str] = Counter()
        self._reasons = {name: unread.reasons.copy() for name in self._names}

    def add_unchanged(self, profiles: Mapping[Profile, int]) -> None:
        for profile, count in profiles.items():
            self.items.seen += count
            self._gaps[profile.gaps] += count

    def add(self, outcome: Outcome | None, seen: Seen) -> None:
        if outcome is None or outcome.profile is None:
            self.only_listed[seen.routes] += bool(seen.routes and not self._run.key_held)
            return
        item, entry, gaps = outcome.item, outcome.entry, outcome.profile.gaps
        if item.status in RETIRED:
            self.items.gone += bool(entry and item.status == "gone")
            return
        if seen.skipped:
            self.items.skipped += 1
            self._gaps_of_skipped[gaps] += 1
        else:
            self.items.seen += seen.best is not None
        self.items.unseen += item.status == "unseen"
        self._gaps[gaps] += 1
        if seen.collided:
            self.collisions.add(item.key)
        if seen.disagreed:
            self.disagreements.update(seen.disagreed)
        if entry:
            self._add_entry(entry, item, gaps)
        if item.flags:
            self._add_flags(item, item.flags)
            if not item.flags.absent:
                self._add_unknowns(item.flags, gaps)

    def _add_unknowns(self, flags: Flags, gaps: Gaps) -> None:
        reasons = {name: flags.unknown[name] for name, gap in gaps if gap == "unknown"}
        for name, reason in reasons.items():
            self._reasons[name][reason] += 1
        self.items.unknown += bool(reasons)
        self.items.held += "held" in reasons.values()

    def _add_entry(self, entry: Entry, item: Item, gaps: Gaps) -> None:
        if entry.new:
            self.items.new += 1
            self._gaps_of_new[gaps] += 1
        else:
            self.items.returned += entry.was in RETIRED
            self.items.changed += bool(entry.changed)
            for name in entry.changed:
                self._changed[name] += 1
        self._note_variety([item.values])

    def add_alike(self, model: Profile, values: Sequence[Mapping[str, Any]]) -> None:
        """New items that fared as one of this profile did. Only `unvaried` values are needed."""
        self.items.seen += len(values)
        self.items.new += len(values)
        self._gaps[model.gaps] += len(values)
        self._gaps_of_new[model.gaps] += len(values)
        self._note_variety(values)

    def _note_variety(self, items: Sequence[Mapping[str, Any]]) -> None:
        for name in list(self.unvaried):
            distinct = self.distinct[name]
            for values in items:
                if name in values and len(distinct) < 2 and values[name] not in distinct:
                    distinct.append(values[name])
            if len(distinct) > 1:
                self.unvaried.remove(name)

    def _add_flags(self, item: Item, flags: Flags) -> None:
        if is_refuted(self._source, item):
            self.refuted.append(item.key)
        if flags.vanished:
            self.vanished.add(item.key)
        if flags.excluded:
            self.excluded.add(item.key)

    def of_whole_catalog(self, irregular: Iterable[Item], active: int) -> dict[str, FieldCounts]:
        """Coverage as the ledger stands, with the addresses that this run could not read."""
        reasons = {name: self.unread.reasons.copy() for name in self._names}
        for item in irregular:
            for name, reason in item.flags.unknown.items() if item.flags else ():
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
        unobserved = _by_field(self._gaps, "unknown", "not_due")
        not_written = _by_field(self._gaps_of_new, "unknown", "not_due", "empty", "not_shown")
        skipped = _by_field(self._gaps_of_skipped, "not_due")
        for name in self._names:
            observed = self._gaps.total() - unobserved[name]
            first = self.items.new - not_written[name]
            changed, reasons = self._changed[name] + first, self._reasons[name]
            due = observed + skipped[name] + reasons.total()
            counts[name] = FieldCounts(
                changed=changed,
                unchanged=observed - changed,
                unknown=reasons.total(),
                held=reasons["held"],
                coverage=round((observed + skipped[name]) / due, 6) if due else None,
                reasons=dict(reasons.most_common()),
                skipped=skipped[name],
            )
        return counts


def _by_field(items: Mapping[Gaps, int], *wanted: Gap) -> Counter[str]:
    found: Counter[str] = Counter()
    for gaps, count in items.items():
        found.update({name: count for name, gap in gaps if gap in wanted})
    return found
