"""The gates: each counts what a run would change, judges it, holds what is suspect, and learns.

A gate is a subclass of `gate.Gate` in a file of this package. It needs no other line anywhere.
"""

import pkgutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Set
from importlib import import_module
from typing import Any

from msgspec.structs import replace

from stocktake.decide.findings import HeldCount
from stocktake.decide.gates.absence import Absence
from stocktake.decide.gates.gate import (
    MANY,
    NEARLY_ALL,
    RECENT,
    Change,
    FieldRun,
    Gate,
    has_new_currency,
    is_near,
    ratio,
)
from stocktake.decide.gates.parser import Reparse
from stocktake.decide.life import Circumstances
from stocktake.decide.merge import Seen, segment_of
from stocktake.model.alerts import Alert
from stocktake.model.items import Confirmation, Hold, Item, Profile
from stocktake.model.memory import ChangeRate, Memory, Parser
from stocktake.model.observation import Layout, Unknown
from stocktake.model.report import FieldCounts
from stocktake.source import Source

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def _kinds_of(base: type[Gate]) -> list[type[Gate]]:
    return [kind for own in base.__subclasses__() for kind in (own, *_kinds_of(own))]


GATES = sorted(_kinds_of(Gate), key=lambda gate: (gate.rank, gate.__name__))
CAUSES = {gate.cause: gate.why for gate in reversed(GATES) if gate.cause} | {
    "outage": "nearly everything vanished at once, or a whole segment did",
    "scope": "they left the listings when the scope changed",
}
_UNREAD = "invalid", "selector_missing"
_NO_HOLDS: dict[str, Hold] = {}


def _with_own(step: str, gates: list[Gate]) -> list[Gate]:
    """Spares each item the calls that would do nothing."""
    return [gate for gate in gates if getattr(type(gate), step) is not getattr(Gate, step)]


def _goes_on(hold: Hold, value: Any) -> bool:
    """Trade goes on under a fault, but a rejection is of one value."""
    return bool(hold.value == value) or (not hold.rejected and is_near(ratio(hold.value, value)))


def _renewed(old: Mapping[str, Parser], new: Mapping[str, Parser]) -> tuple[set[str], set[str]]:
    """The fields whose definition was edited, and those that only stocktake reads anew."""
    both = old.keys() & new.keys()
    edited = {name for name in both if not old[name].is_defined_as(new[name])}
    return edited, {name for name in both if old[name].version != new[name].version} - edited


class Gates:
    """Every gate of every field, for one run. Only `learn` changes the memory."""

    def __init__(
        self, source: Source, memory: Memory, parsers: Mapping[str, Parser], run: Circumstances
    ) -> None:
        self._source, self._memory, self._parsers, self._run = source, memory, parsers, run
        self.added = parsers.keys() - memory.parsers.keys()  # no earlier run has read them
        self.reparsed, self.upgraded = _renewed(memory.parsers, parsers)
        self.misread: set[tuple[str, str]] = set()  # (field, key): wrong before the upgrade
        self.held_parsers: set[str] = set()
        self.dark: frozenset[str] = frozenset()  # segments that absence alone must not retire
        self.fields = {name: FieldRun(source, name, memory, run) for name in source.columns}
        for name, field in self.fields.items():
            field.reparsed, field.upgraded = name in self.reparsed, name in self.upgraded
            field.gates = [gate(field) for gate in GATES if gate.watches(field)]
        self.absence = self.fields[source.item.key].gate(Absence)
        self._all = [gate for field in self.fields.values() for gate in field.gates]
        self._of_items = _with_own("count_item", self._all)
        self._counting = {n: _with_own("count", f.gates) for n, f in self.fields.items()}
        self._of_layouts = {n: [g for g in c if g.reads_layouts] for n, c in self._counting.items()}
        self._skipped: Counter[tuple[str, Layout | None, frozenset[str]]] = Counter()
        self._shut: dict[str, list[Gate]] = {}
        self._held: defaultdict[tuple[str, str, bool], HeldCount] = defaultdict(HeldCount)

    def count_unchanged(self, profile: Profile, count: int) -> None:
        names = self.fields.keys() - dict(profile.gaps)
        self._count_unchanged(profile.segment, profile.layout, names, count)

    def _count_unchanged(
        self, segment: str, layout: Layout | None, names: Set[str], count: int
    ) -> None:
        for name in self.fields.keys() & names:
            self.fields[name].observed[segment] += count
            for gate in self.fields[name].gates:
                gate.count_unchanged(segment, layout, count)

    def count(self, key: str, item: Item | None, seen: Seen) -> None:
        item = item or Item(key, {})
        if seen.skipped:
            self._count_skipped(item, seen, seen.skipped)
            if not seen.best:
                return
        for gate in self._of_items:
            gate.count_item(item, seen)
        if seen.unknown or seen.failed or item.flags:
            self._count_irregular(item, seen)
        self._count_values(item, seen)

    def _count_skipped(self, item: Item, seen: Seen, stored: Profile) -> None:
        """As unchanged. Else the few pages that changed would pass for most of the catalog."""
        shown = {self._source.item.key, *seen.values} if seen.best else ()
        unchanged = frozenset(item.values).difference(shown)
        self._skipped[stored.segment, stored.layout, unchanged] += 1

    def _count_values(self, item: Item, seen: Seen) -> None:
        accepted, segment = item.values, item.segment
        has_layout = seen.elsewhere or (seen.best and seen.best.layout)
        for name, value in seen.values.items():
            field, previous = self.fields[name], accepted.get(name)
            if previous is not None:
                field.observed[segment] += 1
                field.changed += value != previous and value is not None
                field.emptied += value is None
            if value != previous or (item.currencies and has_new_currency(name, item, seen)):
                gates = self._counting[name]
            elif not (has_layout and (gates := self._of_layouts[name])):
                continue
            change = self._change(name, item, seen)
            for gate in gates:
                gate.count(change)

    def _count_irregular(self, item: Item, seen: Seen) -> None:
        for name in self.fields.keys() - seen.values.keys() if seen.failed else seen.unknown:
            field = self.fields[name]
            field.lost += name in item.values
            if len(field.unread) < 3 and (field.spec.required or name in item.values):
                field.unread.append(item.key)
        for name, hold in item.flags.held.items() if item.flags else ():
            if name in self.fields and not hold.rejected:
                value, previous = seen.values.get(name, hold.value), item.values.get(name)
                is_back = value == previous or is_near(ratio(previous, value))
                self.fields[name].held[hold.cause] += 1
                self.fields[name].recovered[hold.cause] += is_back and value != hold.value

    def _change(self, name: str, item: Item, seen: Seen) -> Change:
        previous, value = item.values.get(name), seen.values[name]
        segment = item.segment or segment_of(self._source, seen.values)
        earlier = item.flags.held.get(name) if item.flags else None
        return Change(name, previous, value, ratio(previous, value), segment, earlier, item, seen)

    def judge(self) -> None:
        for alike, count in self._skipped.items():
            self._count_unchanged(*alike, count)
        for name, field in self.fields.items():
            field.lapsed = {
                c for c, n in field.held.items() if field.recovered[c] >= NEARLY_ALL * n
            }
            if shut := [gate for gate in field.gates if gate.judge()]:
                self._shut[name] = shut
            if any(isinstance(gate, Reparse) for gate in shut):
                self.held_parsers.add(name)
        self.dark = self.absence.dark

    def holds(self, item: Item, seen: Seen) -> dict[str, Hold | Unknown]:
        """The values that must not be written, of an item as it was accepted."""
        earlier = item.flags.held if item.flags else _NO_HOLDS
        found: dict[str, Hold | Unknown] = {}
        for name in (self._shut.keys() | earlier.keys()) if earlier else self._shut:
            if name not in earlier and not _any_may_hold(self._shut[name], seen):
                continue
            # An item that is stored at all has its key.
            if name in seen.values and (item.values or name not in self._source.item.key_fields):
                change = self._change(name, item, seen)
                if stop := self._stop(change):
                    found[name] = stop
        if found:
            self._hold_together(found, item, seen)
            for name, hold in found.items():
                if isinstance(hold, Hold):
                    self._held[name, hold.cause, hold.rejected].add(hold, item, name)
        return found

    def _stop(self, change: Change) -> Hold | Unknown | None:
        name, earlier = change.name, change.earlier
        differs = change.differs
        if earlier and earlier.rejected and earlier.value == change.value and differs:
            return self._hold(change, earlier.cause)
        shut = self._shut.get(name, [])
        for gate in self.fields[name].gates if earlier else shut:
            if (differs or gate.reads_layouts) and (
                (earlier and earlier.cause == gate.cause and gate.persists(change, earlier))
                or (gate in shut and gate.holds(change))
            ):
                if gate.reason != "held":
                    return Unknown(gate.reason, gate.explain())
                return self._hold(change, gate.cause)
        return None

    def _hold_together(self, found: dict[str, Hold | Unknown], item: Item, seen: Seen) -> None:
        """A price means nothing without its currency, so neither is written alone."""
        foreign = [n for n, h in found.items() if isinstance(h, Hold) and h.cause == "currency"]
        has_code = any(self.fields[name].spec.type == "currency" for name in found)
        for name, value in seen.values.items() if foreign or has_code else ():
            # A price that the item never had before has no earlier currency of its own.
            is_bound = has_code or (name not in item.values and name not in found)
            if is_bound and value is not None and self.fields[name].spec.type == "price":
                found[name] = self._hold(self._change(name, item, seen), "currency")

    def _hold(self, change: Change, cause: str) -> Hold:
        name, earlier, run = change.name, change.earlier, self._run
        source = change.seen.source_of(name)
        assert source is not None and source.evidence is not None
        seen = Confirmation(run.run, run.at, source.evidence)
        currency = change.seen.currency_of(name)
        if earlier and earlier.cause == cause and _goes_on(earlier, change.value):
            since, sightings = earlier.since or earlier.seen, earlier.sightings + run.full
            now = replace(earlier, seen=seen, since=since, sightings=sightings)
            return replace(now, value=change.value, currency=currency)
        lessons: dict[str, Any] = {g.name: g.lesson(change) for g in self.fields[name].gates}
        is_correction = bool(earlier and earlier.correction and earlier.value == change.value)
        return Hold(
            change.value,
            cause,
            seen,
            currency,
            correction=cause == "parser" or is_correction or self.corrects(name, change.item),
            lessons={gate: lesson for gate, lesson in lessons.items() if lesson is not None},
        )

    def corrects(self, name: str, item: Item) -> bool:
        """Whether the site showed a value all along, and only the new parser can read it."""
        was_unread = item.flags is not None and item.flags.unknown.get(name) in _UNREAD
        is_new = name in self.reparsed or name in self.upgraded
        return (name, item.key) in self.misread or (
            was_unread and name not in item.values and is_new
        )

    def keeps(self, name: str, hold: Hold) -> bool:
        """Whether a hold stands, on a field that this run did not observe."""
        if hold.cause in self.fields[name].lapsed and not hold.rejected:
            return False
        self._held[name, hold.cause, hold.rejected].add(hold)
        return True

    def learn(self, counts: Mapping[str, FieldCounts]) -> tuple[list[Alert], list[Alert]]:
        """Remembers what passed, and gives the alerts and the notices."""
        memory, held = self._memory, self.held_parsers
        memory.held_parsers = {n: p for n, p in self._parsers.items() if n in held}
        memory.parsers |= {n: p for n, p in self._parsers.items() if n not in held}
        found = list(self._on_holds())
        for name, field in self.fields.items():
            if name in held:
                continue
            for gate in field.gates:
                found += gate.learn(counts[name])
            observed = field.observed.total()
            if self._run.full and observed >= MANY:
                written = max(0, field.changed + field.emptied - counts[name].held)
                rate = memory.change_rates.setdefault(name, ChangeRate())
                rate.shares = [*rate.shares, round(written / observed, 4)][-RECENT:]
        return [a for a in found if a.tell != "never"], [a for a in found if a.tell == "never"]

    def _on_holds(self) -> Iterator[Alert]:
        for name in self.held_parsers:  # an alert, though it may hold nothing today
            self._held.setdefault((name, "parser", False), HeldCount())
        for (name, cause, rejected), held in self._held.items():
            gate = next((g for g in self._shut.get(name, ()) if g.cause == cause), None)
            why = gate.explain() if gate else CAUSES.get(cause, cause)
            yield held.finding(name, cause, why, rejected=rejected)


def _any_may_hold(gates: list[Gate], seen: Seen) -> bool:
    for gate in gates:  # noqa: SIM110 - a generator costs more than the calls
        if gate.may_hold(seen):
            return True
    return False
