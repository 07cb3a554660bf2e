"""Shows what is held, and carries out a person's verdict on it as a run of its own."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Literal

from stocktake.coverage.drops import without_departed
from stocktake.decide.alerts import joined
from stocktake.decide.gates import CAUSES
from stocktake.decide.review import accept_holds, reject_holds, retire
from stocktake.decide.selection import Selected, Selection, held_subject
from stocktake.ledger import Ledger
from stocktake.ledger.codec import dump
from stocktake.ledger.evidence import captures
from stocktake.model.alerts import parts_of
from stocktake.model.items import Hold, Item, Outcome, Status
from stocktake.model.memory import Memory, Parser, Settled
from stocktake.model.results import STATUS, HeldChange, HeldGroup, Review
from stocktake.model.text import sentence

_Groups = dict[tuple[str, str], HeldGroup]
_LESSONS = 1_000  # for each gate and field
_RETIRED: dict[str, Status] = {"outage": "gone", "scope": "out_of_scope"}


class Reviewing:
    def __init__(self, ledger: Ledger, selection: Selection) -> None:
        self._ledger, self._source, self._memory = ledger, ledger.source, ledger.memory()
        self._selected = Selected(self._source, self._memory, selection)
        self._settled = Settled()
        self._of_rejected = selection.rejected
        self._departed: Counter[str] = Counter()  # by the segment that the verdict took them from

    def _batches(self) -> Iterator[list[Item]]:
        if self._selected.takes_holds:
            yield from self._ledger.items.irregular(["held", "vanished", "excluded"])

    def pending(self, examples: int) -> Review:
        waiting: _Groups = {}
        rejected: _Groups = {}
        cited: list[tuple[HeldChange, int]] = []
        for item in (item for batch in self._batches() for item in batch):
            for groups, is_other in (waiting, False), (rejected, True):
                for name, hold in self._selected.holds(item, rejected=is_other).items():
                    group = self._group(groups, name, hold.cause)
                    if change := _add(group, examples, item, item.values.get(name), hold.value):
                        change.currency = hold.currency
                        cited.append((change, hold.seen.evidence))
            if cause := self._selected.removal(item):
                group = self._group(waiting, STATUS, cause)
                _add(group, examples, item, item.status, _RETIRED[cause])
        found = captures(self._ledger.db, (evidence for _, evidence in cited))
        for change, evidence in cited:
            if capture := found.get(evidence):
                change.source_url, change.content_hash = capture.url, capture.hash
        return Review(
            held=list(waiting.values()),
            alerts=joined(self._selected.alerts),
            notices=joined(self._selected.notices),
            rejected=[] if self._of_rejected else list(rejected.values()),
        )

    def _group(self, groups: _Groups, name: str, cause: str) -> HeldGroup:
        if (name, cause) not in groups:
            parts = parts_of(self._memory.alerts)
            told = (part.why for part in parts if held_subject(part) == (name, cause))
            why = next(told, "") or sentence(CAUSES.get(cause, cause))
            groups[name, cause] = HeldGroup(field=name, cause=cause, why=why)
        return groups[name, cause]

    def settle(self, verdict: Literal["accept", "reject"], examples: int, now: float) -> Review:
        """Call it within a transaction."""
        review, ledger = self.pending(examples), self._ledger
        review.verdict, review.notices, review.rejected = verdict, [], []
        if verdict == "reject":
            # Only a value can be rejected. A removal or an alert stands until its cause is gone.
            review.held = [g for g in review.held if g.field != STATUS and not self._of_rejected]
            review.alerts = []
        if not review.held and not review.alerts:
            return review
        run = review.run = ledger.runs.latest() + 1
        for batch in self._batches():
            outcomes = [outcome for item in batch if (outcome := self._verdict_on(item, verdict))]
            ledger.items.store(run, outcomes)
        self._settled.parsers = self._selected.parsers()
        if verdict == "accept":
            self._adopt(review)
        else:
            held = self._memory.held_parsers
            self._memory.rejected_parsers |= {n: held[n].version for n in self._selected.parsers()}
        self._close_alerts(review)
        ledger.remember(self._memory, run)
        ledger.keep_note(f"verdict {run}", self._settled)
        ledger.runs.add_by_hand("review", self._source.name, now)
        return review

    def _verdict_on(self, item: Item, verdict: str) -> Outcome | None:
        held = self._selected.holds(item)
        if verdict == "reject":
            return reject_holds(item, held) if held else None
        if cause := self._selected.removal(item):
            self._departed[item.segment] += cause == "outage"  # a new scope has a new baseline
            return retire(item, _RETIRED[cause])
        if not held:
            return None
        self._learn_from(item, held)
        outcome = accept_holds(self._source, item, held)
        self._departed[item.segment] += outcome.item.segment != item.segment
        return outcome

    def _learn_from(self, item: Item, accepted: Mapping[str, Hold]) -> None:
        for name, hold in accepted.items():
            for gate, lesson in hold.lessons.items():
                known = self._memory.lessons.setdefault(name, {}).setdefault(gate, [])
                if lesson not in known:
                    known[:] = [*known, lesson][-_LESSONS:]
                    self._settled.lessons.append((name, gate, lesson))

    def _adopt(self, review: Review) -> None:
        """What was accepted is not held again, nor alerted as a loss."""
        memory = self._memory
        for name in self._selected.parsers():
            memory.parsers[name] = memory.held_parsers.pop(name)
            memory.rejected_parsers.pop(name, None)
        memory.watch = without_departed(memory.watch, self._departed)
        narrowed = any(group.cause == "scope" for group in review.held)
        if narrowed and self._selected.spans_catalog and memory.held_scope_version:
            memory.scope_version, memory.held_scope_version = memory.held_scope_version, ""

    def _close_alerts(self, review: Review) -> None:
        memory = self._memory
        left = _waiting(self._ledger, memory)
        taken = {part.id for part in parts_of(review.alerts)}
        standing, noticed = [], parts_of(memory.notices)
        for part in parts_of(memory.alerts):
            if (subject := held_subject(part)) in left or not (subject or part.id in taken):
                standing.append(part)
                continue
            self._settled.alerts.append(part)
            if not subject:
                memory.accepted_alerts[part.id] = part.level
                noticed.append(part)
        memory.alerts = joined(standing)
        memory.notices = joined(p for p in noticed if held_subject(p) in (None, *left))


def _waiting(ledger: Ledger, memory: Memory) -> set[tuple[str, str]]:
    """The fields and causes that await a verdict."""
    groups = Reviewing(ledger, Selection()).pending(0).held
    return {(g.field, g.cause) for g in groups} | {(name, "parser") for name in memory.held_parsers}


def unsettle(ledger: Ledger, memory: Memory, run: int, accepted: Mapping[str, Parser]) -> bool:
    """Undoes in `memory` what a verdict did, once its items are. `accepted` were its parsers."""
    settled = ledger.note(f"verdict {run}", Settled) or Settled()
    ledger.keep_note(f"verdict {run}", Settled())
    for name, gate, lesson in settled.lessons:
        known = memory.lessons.get(name, {}).get(gate, [])
        known[:] = [other for other in known if dump(other) != dump(lesson)]
    for name in settled.parsers:
        memory.rejected_parsers.pop(name, None)
        if name in accepted and accepted[name] != memory.parsers.get(name):
            memory.held_parsers[name] = accepted[name]
    waiting = _waiting(ledger, memory)
    parts = {p.id: p for p in parts_of(memory.alerts) if held_subject(p) in (None, *waiting)}
    for part in settled.alerts:
        if held_subject(part) in waiting or memory.accepted_alerts.pop(part.id, None) is not None:
            parts.setdefault(part.id, part)
    memory.alerts = joined(parts.values())
    memory.notices = joined(part for part in parts_of(memory.notices) if part.id not in parts)
    return settled != Settled()


def _add(
    group: HeldGroup, most: int, item: Item, before: object, after: object
) -> HeldChange | None:
    group.count += 1
    if len(group.changes) >= most:
        return None
    group.changes.append(HeldChange(key=item.key, segment=item.segment, before=before, after=after))
    return group.changes[-1]
