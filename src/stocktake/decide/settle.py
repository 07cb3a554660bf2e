"""Settles one item: its observations go through the table and the gates, and its life moves on."""

from collections.abc import Mapping
from typing import Any

from stocktake.decide.gates import Gates
from stocktake.decide.gates.currency import currency_to_keep
from stocktake.decide.life import Circumstances, fate, is_listed
from stocktake.decide.merge import Seen, segment_of
from stocktake.decide.refresh import is_fresh, refresh_spans
from stocktake.decide.table import decide
from stocktake.model.items import (
    PAGE,
    RETIRED,
    Case,
    Confirmation,
    Entry,
    Hold,
    Item,
    Outcome,
    Standing,
)
from stocktake.model.observation import Complete, Unknown
from stocktake.source import Source

_NOT_LISTED = Unknown("not_found", "no route listed it")
_ONLY_NAMED = Unknown("not_found", "a route named it, but no page or row showed it")
_NOT_SHOWN = Unknown("selector_missing", "no page or row of this run showed it")
_REGULAR = Standing()
_UNEVENTFUL = Entry()


class Judge:
    """Holds what is the same for every item of a run."""

    def __init__(self, source: Source, gates: Gates, run: Circumstances) -> None:
        self._source, self._gates, self._run = source, gates, run
        fields = source.fields
        self._required = {n: n not in fields or fields[n].required for n in source.columns}
        self._refresh = refresh_spans(source)
        self._prices = [name for name, spec in fields.items() if spec.type == "price"]
        # The next run judges a held parser again, on items that it must not have set aside.
        self._will_replay = bool(gates.held_parsers)

    def settle(self, case: Case, seen: Seen) -> Outcome | None:
        """None when there is nothing to store."""
        run = self._run
        if case.item is None and (seen.best is None or run.key_held):
            return None
        before = case.item or Item(case.key, {})
        was = before.standing or _REGULAR
        life = fate(self._source, before, seen, run) if case.item else None
        status = life.status if life else "live"
        item = Item(case.key, dict(before.values), status, before.segment, before.address)
        item.currencies, item.last = before.currencies, before.last
        standing = Standing(disputed=seen.disputed) if seen.disputed else Standing()
        entry = Entry(new=case.item is None, was=before.status if status != before.status else None)
        cited = seen.best or seen.failed
        outcome = Outcome(item, entry, cited.evidence if cited else None)
        listed = is_listed(self._source, seen, run)
        outcome.routes = seen.routes if listed else 0

        if status in RETIRED and entry.was is None:
            outcome.item, outcome.entry = before, None
            return outcome
        if self._was_not_due(before, seen):
            item.status, entry.was = before.status, None
            standing.confirmed, outcome.shape = was.confirmed, "." * len(self._required)
        else:
            outcome.shape = self._settle_fields(before, seen, item, standing, entry)
        if status == "gone":
            standing.held = {}
        if life:
            standing.sign, standing.vanished = life.sign, life.vanished
            standing.excluded = life.excluded
        if not run.full:
            standing.unlisted_since = was.unlisted_since
        elif not listed:
            standing.unlisted_since = was.unlisted_since or run.at
        self._note_sighting(before, seen, item, standing)
        item.segment = segment_of(self._source, item.values)
        item.standing = None if standing == _REGULAR else standing

        exported_alike = standing.seen_at == was.seen_at and not (standing.unknown or was.unknown)
        if exported_alike and entry == _UNEVENTFUL:
            outcome.entry = None
        if not self._will_replay and self._repeats_silently(seen, standing, outcome.shape):
            outcome.digest = case.digest
        return outcome

    def _was_not_due(self, before: Item, seen: Seen) -> bool:
        """Every item that was due for a recheck has been read, or has a failure."""
        unsought = seen.best is None and seen.failed is None and seen.page_due
        return unsought and self._run.rechecked and before.address is not None

    def _settle_fields(
        self, before: Item, seen: Seen, item: Item, standing: Standing, entry: Entry
    ) -> str:
        was = before.standing or _REGULAR
        if seen.failed:
            entry.failure = seen.failed.failure
        elif seen.best is None and seen.page_due:
            entry.failure = _ONLY_NAMED if seen.routes else _NOT_LISTED
        holds = self._gates.holds(before, seen)
        shape = []
        for name, required in self._required.items():
            previous = before.values.get(name)
            observation = self._observation(name, seen, entry, holds)
            is_spared = name in self._refresh and name not in seen.values
            if is_spared and is_fresh(before, name, self._run.at - self._refresh[name]):
                observation = None
            decision = observation and decide(previous, observation, required)
            if decision and decision.decision != "unknown":
                shape.append("-" if decision.value is None else "v")
                if decision.decision == "changed":
                    self._write(name, decision.value, item, entry)
                    if self._gates.corrects(name, before):
                        entry.corrected.append(name)
                if name in seen.elsewhere:
                    self._cite_elsewhere(name, seen, standing, entry)
                continue
            shape.append("?" if observation else ".")
            if previous is not None and (confirmation := before.confirmation(name)):
                standing.confirmed[name] = confirmation
            if isinstance(hold := holds.get(name), Hold):
                standing.held[name] = hold
            elif name in was.held and self._gates.keeps(name, was.held[name]):
                standing.held[name] = was.held[name]
            if isinstance(observation, Unknown):
                self._record_unknown(name, observation, before, seen, standing, entry)
            elif name in was.unknown:
                standing.unknown[name] = was.unknown[name]
        self._keep_currencies(seen, item, standing)
        return "".join(shape)

    def _keep_currencies(self, seen: Seen, item: Item, standing: Standing) -> None:
        for name in self._prices:
            if name not in standing.unknown and (currency := seen.currency_of(name)):
                kept = item.currencies or {}
                item.currencies = kept | {name: currency_to_keep(kept.get(name), currency)}

    def _observation(
        self, name: str, seen: Seen, entry: Entry, holds: Mapping[str, Hold | Unknown]
    ) -> Complete | Unknown | None:
        """None for a field that was not due."""
        if name in seen.values:
            stop = holds.get(name) or Complete(seen.values[name])
            return Unknown("held", stop.cause) if isinstance(stop, Hold) else stop
        if name in seen.unknown and not entry.failure:
            return seen.unknown[name]
        if entry.failure:
            # A page that shows no item says nothing of an optional field, found or not.
            no_item = entry.failure.reason == "selector_missing"
            return Unknown("wrong_item", entry.failure.detail) if no_item else entry.failure
        return _NOT_SHOWN if seen.page_due and self._run.full else None

    @staticmethod
    def _write(name: str, value: Any, item: Item, entry: Entry) -> None:
        if not entry.new:
            entry.changed[name] = item.values.get(name)
        if value is None:
            del item.values[name]
        else:
            item.values[name] = value

    def _cite_elsewhere(self, name: str, seen: Seen, standing: Standing, entry: Entry) -> None:
        evidence = seen.elsewhere[name].evidence
        if evidence is not None:
            standing.confirmed[name] = Confirmation(self._run.run, self._run.at, evidence)
            if entry.new or name in entry.changed:
                entry.evidence[name] = evidence

    def _record_unknown(
        self, name: str, why: Unknown, before: Item, seen: Seen, standing: Standing, entry: Entry
    ) -> None:
        standing.unknown[name] = why.reason
        of_the_page = entry.failure is not None and name not in seen.values
        if why is not entry.failure:
            entry.unknown[name] = why
        source = seen.failed if of_the_page else seen.source_of(name)
        if source and source.evidence is not None and seen.best and source is not seen.best:
            entry.evidence[name] = source.evidence
        misses = (before.standing or _REGULAR).misses.get(name, 0)
        if why.reason == "selector_missing" and name in before.values and name in seen.unknown:
            standing.misses[name] = misses + self._run.full
        elif misses and of_the_page:
            standing.misses[name] = misses

    def _note_sighting(self, before: Item, seen: Seen, item: Item, standing: Standing) -> None:
        best = seen.best
        if best is None or best.evidence is None:
            earlier = (before.standing or _REGULAR).seen_at
            standing.seen_at = earlier or (before.last.at if before.last else None)
            return
        item.last = Confirmation(self._run.run, self._run.at, best.evidence)
        if best.origin == PAGE or item.address is None:
            item.address = best.address
        if not self._run.full:
            standing.seen_at = self._run.at

    @staticmethod
    def _repeats_silently(seen: Seen, standing: Standing, shape: str) -> bool:
        if seen.best is None or seen.failed or seen.disagreed or not seen.uniform or "?" in shape:
            return False
        return not seen.elsewhere and standing == Standing(confirmed=standing.confirmed)
