"""Settles one item: its observations go through the gates and the table, and its life moves on."""

from typing import Any

from msgspec.structs import replace

from stocktake.decide.diff import lags
from stocktake.decide.gates import Gates
from stocktake.decide.gates.currency import currency_to_keep
from stocktake.decide.life import Circumstances, fate, is_listed, is_sold_out
from stocktake.decide.merge import Seen, segment_of
from stocktake.decide.refresh import is_fresh, refresh_spans
from stocktake.decide.table import decide
from stocktake.model.items import (
    RETIRED,
    Confirmation,
    Entry,
    Flags,
    Gap,
    Gaps,
    Hold,
    Item,
    Outcome,
    Profile,
    Sighting,
)
from stocktake.model.observation import Complete, Unknown
from stocktake.source import Source

_NOT_LISTED = Unknown("not_found", "no route listed it")
_ONLY_NAMED = Unknown("not_found", "a route named it, but no page or row showed it")
_NOT_SHOWN = Unknown("selector_missing", "no page or row of this run showed it")
_REGULAR = Flags()
_UNEVENTFUL = Entry()


class Judge:
    """Holds what is the same for every item of a run."""

    def __init__(self, source: Source, gates: Gates, run: Circumstances) -> None:
        self.source, self.gates, self.run, fields = source, gates, run, source.fields
        self.required = {n: n not in fields or fields[n].required for n in source.columns}
        self.refresh = refresh_spans(source)
        self.prices = [name for name, spec in fields.items() if spec.type == "price"]

    def settle(self, seen: Seen) -> Outcome | None:
        """None when there is nothing to store."""
        if seen.item is None and (seen.best is None or self.run.key_held):
            return None
        return _Settling(self, seen).outcome()

    def speaks_for_alike(self, outcome: Outcome) -> bool:
        """Whether new rows that differ from this one only in their values would fare as it did."""
        is_plain = outcome.digest and outcome.entry == Entry(new=True) and not outcome.item.flags
        return bool(is_plain) and len(self.source.routes) <= 1  # see `profile`

    def confirmation(self, sighting: Sighting) -> Confirmation:
        assert sighting.evidence is not None
        return Confirmation(self.run.run, sighting.said_at or self.run.at, sighting.evidence)

    def profile(self, item: Item, seen: Seen, gaps: Gaps) -> Profile:
        # Being sold out matters only as the reason why a route leaves an item out.
        may_be_left_out = not item.routes or len(self.source.routes) > 1
        sold_out = may_be_left_out and is_sold_out(self.source, item.values)
        read = seen.skipped or seen.best
        layout = read.layout if read else None
        return Profile(item.status, item.segment, gaps, layout, sold_out)


class _Settling:
    """One item's next state, with its entry in history. What is stored is left as it is."""

    def __init__(self, judge: Judge, seen: Seen) -> None:
        self.judge, self.run, self.seen = judge, judge.run, seen
        self.before = before = seen.item or Item(seen.key, {})
        self.was = before.flags or _REGULAR
        self.item = item = replace(before, values=dict(before.values))
        item.routes = seen.routes if is_listed(judge.source, seen, judge.run) else 0
        self.flags = Flags(disputed=seen.disputed)
        self.entry = Entry(new=seen.item is None)

    def outcome(self) -> Outcome:
        judge, seen, before, item = self.judge, self.seen, self.before, self.item
        self._move_life()
        if item.status in RETIRED and item.status == before.status:
            return Outcome(item, profile=judge.profile(item, seen, ()), as_stored=True)
        if self._was_not_due():
            self.flags.confirmed = self.was.confirmed
            gaps: Gaps = tuple((n, "not_due") for n in judge.required)
        else:
            gaps = self._settle_fields()
        if item.status in RETIRED:
            self.flags.held = {}
        self.flags.absent = bool(self.flags.unknown) and self._is_absent()
        self._note_sighting()
        item.segment = segment_of(judge.source, item.values)
        item.flags = None if self.flags == _REGULAR else self.flags
        cited = seen.best or seen.failed
        outcome = Outcome(item, self._entry(), cited.evidence if cited else None)
        outcome.profile, outcome.digest = judge.profile(item, seen, gaps), self._digest()
        outcome.as_stored = not outcome.entry and _stored(item) == _stored(before)
        return outcome

    def _move_life(self) -> None:
        run, flags, before = self.run, self.flags, self.before
        if not run.full:
            flags.unlisted_since = self.was.unlisted_since
        elif not self.item.routes:
            flags.unlisted_since = self.was.unlisted_since or run.at
        if self.seen.item:
            life = fate(self.judge.source, before, self.seen, run)
            flags.sign, flags.vanished = life.sign, life.vanished
            flags.excluded = life.excluded
            if life.status != before.status and (life.status in RETIRED or not self._was_not_due()):
                self.item.status, self.entry.was = life.status, before.status

    def _was_not_due(self) -> bool:
        """Every item that was due for a recheck has been read, or has a failure."""
        seen = self.seen
        unsought = seen.best is None and seen.failed is None and seen.page_due
        return unsought and self.run.rechecked and self.before.address is not None

    def _is_absent(self) -> bool:
        seen, flags = self.seen, self.flags
        if not (seen.routes or seen.best or seen.failed):
            return True
        is_leaving = bool(flags.sign) and not self.item.routes and self.run.listings_complete
        return not flags.vanished and (is_leaving or flags.excluded)

    def _settle_fields(self) -> Gaps:
        seen, accepted, gaps = self.seen, self.before.values, []
        if seen.failed:
            self.entry.failure = seen.failed.failure
        elif seen.best is None and seen.page_due:
            self.entry.failure = _ONLY_NAMED if seen.routes else _NOT_LISTED
        holds = self.judge.gates.holds(self.before, seen)
        # The table has nothing to weigh in a value that is the accepted one, or a new item's.
        values, is_new, odd = self.item.values, self.entry.new, holds | seen.elsewhere
        for name in self.judge.required:
            value = seen.values.get(name)
            if value is not None and name not in odd and (is_new or value == accepted.get(name)):
                values.setdefault(name, value)
            elif gap := self._settle_field(name, holds.get(name)):
                gaps.append((name, gap))
        self._keep_currencies()
        return tuple(gaps)

    def _settle_field(self, name: str, stop: Hold | Unknown | None) -> Gap | None:
        """`stop` is a gate's word on the value that was read."""
        previous, observation = self.before.values.get(name), self._observation(name, stop)
        decision = observation and decide(previous, observation, self.judge.required[name])
        if decision and decision.decision != "unknown":
            if decision.decision == "changed":
                self._write(name, decision.value)
            if source := self.seen.elsewhere.get(name):
                self.flags.confirmed[name] = confirmation = self.judge.confirmation(source)
                if self.entry.new or name in self.entry.changed:
                    self.entry.evidence[name] = confirmation.evidence
            is_empty = isinstance(observation, Complete)
            return None if decision.value is not None else "empty" if is_empty else "not_shown"
        self._keep(name, stop)
        if isinstance(observation, Unknown):
            self._record_unknown(name, observation)
            return "unknown"
        if name in self.was.unknown:
            self.flags.unknown[name] = self.was.unknown[name]
        return "not_due"

    def _observation(self, name: str, stop: Hold | Unknown | None) -> Complete | Unknown | None:
        """None for a field that was not due."""
        seen, failure, span = self.seen, self.entry.failure, self.judge.refresh.get(name)
        if isinstance(stop, Hold):
            return Unknown("held", stop.cause)
        if name in seen.values:
            return stop or Complete(seen.values[name])
        if span and is_fresh(self.before, name, self.run.at - span):
            return None
        if failure:
            # A page that shows no item says nothing of an optional field, found or not.
            no_item = failure.reason == "selector_missing"
            return Unknown("wrong_item", failure.detail) if no_item else failure
        return seen.unknown.get(name, _NOT_SHOWN if seen.page_due and self.run.full else None)

    def _write(self, name: str, value: Any) -> None:
        if not self.entry.new:
            self.entry.changed[name] = self.item.values.get(name)
        if self.judge.gates.corrects(name, self.before):
            self.entry.corrected.append(name)
        if value is None:
            del self.item.values[name]
        else:
            self.item.values[name] = value

    def _keep(self, name: str, stop: Hold | Unknown | None) -> None:
        """The accepted value stays, with its own confirmation and whatever is held against it."""
        has_value = name in self.before.values or self.seen.skipped  # being empty has its time too
        if has_value and (confirmation := self.before.confirmation(name)):
            self.flags.confirmed[name] = confirmation
        if isinstance(stop, Hold):
            self.flags.held[name] = stop
        elif (hold := self.was.held.get(name)) and self.item.status not in RETIRED:
            self.flags.held |= {name: hold} if self.judge.gates.keeps(name, hold) else {}

    def _record_unknown(self, name: str, why: Unknown) -> None:
        seen, entry = self.seen, self.entry
        self.flags.unknown[name] = why.reason
        of_the_page = entry.failure is not None and name not in seen.values
        if why is not entry.failure:
            entry.unknown[name] = why
        source = seen.failed if of_the_page else seen.source_of(name)
        if source and source.evidence is not None and seen.best and source is not seen.best:
            entry.evidence[name] = source.evidence

    def _keep_currencies(self) -> None:
        for name in self.judge.prices:
            if name not in self.flags.unknown and (currency := self.seen.currency_of(name)):
                kept = self.item.currencies or {}
                self.item.currencies = kept | {name: currency_to_keep(kept.get(name), currency)}

    def _note_sighting(self) -> None:
        best, item, last = self.seen.best, self.item, self.before.last
        if best is None or self.seen.skipped:
            self.flags.seen_at = self.was.seen_at or (last.at if last else None)
        if best is None:
            return
        item.last = self.judge.confirmation(best)
        if best.kind == "page" or item.address is None:
            item.address = best.address
        if not self.seen.skipped and (not self.run.full or lags(best.said_at, self.run.at)):
            self.flags.seen_at = item.last.at

    def _entry(self) -> Entry | None:
        """History gets one only where an export would differ."""
        now, was = self.flags, self.was
        is_alike = now.seen_at == was.seen_at and not (now.unknown or was.unknown)
        is_alike = is_alike and self.item.currencies == self.before.currencies
        return None if is_alike and self.entry == _UNEVENTFUL else self.entry

    def _digest(self) -> int:
        """Given only if the same sightings again would leave the item as it is now."""
        seen, flags = self.seen, self.flags
        is_plain = (
            seen.best and seen.uniform and not (seen.failed or seen.disagreed or seen.elsewhere)
        )
        # The next run judges a held parser again, on items that it must not have passed over.
        is_settled = not self.judge.gates.held_parsers
        is_settled = is_settled and flags == Flags(confirmed=flags.confirmed)
        return seen.digest if is_plain and is_settled else 0


def _stored(item: Item) -> tuple[object, ...]:
    """What can differ with no entry in history."""
    return item.address, item.segment, item.flags
