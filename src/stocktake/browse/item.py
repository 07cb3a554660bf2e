"""One item: what happened to it, what it was on any day, and the page that says so."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any

from msgspec import Struct, field

from stocktake.browse.runs import run_by, time_of
from stocktake.browse.values import currency_of
from stocktake.deliver.history import Lives
from stocktake.deliver.why import explain
from stocktake.ledger import Ledger
from stocktake.ledger.evidence import archived_reply, captures
from stocktake.ledger.history import past_of
from stocktake.ledger.recovered import OBSERVING
from stocktake.ledger.timeline import run_fields, timelines
from stocktake.model.http import Response
from stocktake.model.items import RETIRED, Past
from stocktake.model.results import Observed
from stocktake.model.staged import Capture
from stocktake.model.times import iso


class Stretch(Struct):
    """A row of `history`: known with one value, or unknown for one reason."""

    value: Any
    currency: str | None
    reason: str | None
    since: float


class Event(Struct):
    """`what` is a decision, a verdict, a status, or one of: first, correction, reverted, held,
    replayed, returned and mended, which is the first reading after an unknown one."""

    run: int
    at: str
    what: str
    fields: list[str] = field(default_factory=list)
    seen: Observed | None = None  # of the first field
    rejected_in: int | None = None  # for a hold that waits no longer


class Answer(Struct):
    """A field as of one run, and how that is known."""

    field: str
    value: Any
    currency: str | None
    read: Observed | None = None  # when it became this value
    last: Observed | None = None  # the latest word on it by then
    rejected_in: int | None = None
    unread_since: float | None = None  # the run passed the item over, which was last read then


class Exhibit(Struct):
    """An observation, and the reply that it was made on or that stands for it."""

    answer: Answer
    seen: Observed
    page: Observed  # `seen` itself, unless that confirmed a value and its reply was not kept
    reply: Response | None
    run: int  # that was asked about


class Story:
    """`past` is empty if there is no such item."""

    def __init__(self, ledger: Ledger, key: str, names: Sequence[str]) -> None:
        self._ledger, self.key, self._names = ledger, key, names
        self._latest = ledger.runs.latest()
        self.past = past_of(ledger, key, self._latest)
        why = explain(ledger, key, names, None)
        self._told = why.observations if why else []
        self._versions = {one.run: one for one in self.past}

    def run_by(self, moment: float) -> int:
        """An item's own rows may be older than the run that loaded them."""
        said = (o.run for o in self._told if o.observed_at <= iso(moment) and self._observes(o.run))
        return max(run_by(self._ledger, moment), max(said, default=0))

    def as_of(self, run: int) -> Past | None:
        return next((one for one in reversed(self.past) if one.run <= run), None)

    def stretches(self) -> dict[str, list[Stretch]]:
        ledger = self._ledger
        lives = Lives(ledger.source, run_fields(ledger.db), None, 0)
        found: dict[str, list[Stretch]] = {name: [] for name in self._names}
        for timeline in timelines(ledger.db, self._latest, self.key):
            for _, name, value, currency, _, reason, since, _ in lives.rows(timeline):
                at = datetime.fromisoformat(since).timestamp()
                found.get(name, []).append(Stretch(value, currency, reason, at))
        return found

    def answers(self, run: int) -> list[Answer]:
        """The item must have been known by then."""
        ledger, past, told = self._ledger, self.as_of(run), self._told
        assert past is not None
        if run < self._latest and (then := explain(ledger, self.key, self._names, run)):
            # Today's account still has the reply of the latest confirmation.
            kept = {(one.run, one.field): one for one in told if not one.recovered_by}
            told = [kept.get((one.run, one.field), one) for one in then.observations]
        told = [one for one in told if not one.recovered_by]
        return [self._answer(past, run, n, [o for o in told if o.field == n]) for n in self._names]

    def _answer(self, past: Past, run: int, name: str, told: list[Observed]) -> Answer:
        found = Answer(name, past.values.get(name), currency_of(self._ledger.source, past, name))
        found.read = next((one for one in reversed(told) if one.decision == "changed"), None)
        found.last = last = told[-1] if told else None
        found.rejected_in = self._rejected_in(past, name)
        again = [o for o in self._told if o.recovered_by and o.field == name and o.run <= run]
        if again and (last is None or last.run <= again[-1].run or found.value is None):
            found.last, found.value, found.currency = again[-1], again[-1].value, again[-1].currency
        elif last:
            found.unread_since = self._unread_since(past, run, last)
        return found

    def _unread_since(self, past: Past, run: int, last: Observed) -> float | None:
        full, seen_at = self._ledger.runs.latest_full(run), past.flags and past.flags.seen_at
        if not (full and seen_at and seen_at < (at := time_of(self._ledger, full.run))):
            return None
        is_confirmed = (last.content_hash or last.file) and last.observed_at >= iso(at)
        return None if is_confirmed else seen_at

    def _rejected_in(self, past: Past, name: str) -> int | None:
        hold = past.flags.held.get(name) if past.flags else None
        if not (hold and hold.rejected):
            return None
        given = (p.run for p in self.past if p.entry.verdicts.get(name) == "rejected")
        return max((run for run in given if run <= past.run), default=None)

    def _observes(self, run: int) -> bool:
        return self._ledger.runs.head(run).kind in OBSERVING

    def events(self) -> list[Event]:
        """Newest first. A failed page makes every field unknown, and is told once."""
        replayed = {(one.run, one.field) for one in self._told if one.recovered_by}
        events: dict[object, Event] = {}
        for event in self._life():
            events[event.run, event.what] = event
        for seen in self._told:
            if seen.decision == "unknown" and (seen.run, seen.field) in replayed:
                continue
            event = self._event(seen)
            is_shared = event.what in ("unknown", "unchanged")
            alike = (event.what, seen.reason, seen.detail) if is_shared else seen.field
            mended = events.get((seen.run, "mended"))
            if not (event.what == "unchanged" and mended and seen.field in mended.fields):
                events.setdefault((seen.run, alike), event).fields.append(seen.field)
        return sorted(events.values(), key=lambda event: -event.run)

    def _life(self) -> Iterator[Event]:
        for before, past in pairwise(self.past):
            at, entry = iso(time_of(self._ledger, past.run)), past.entry
            if entry.was in RETIRED or (entry.was and past.status != "live"):
                is_back = entry.was in RETIRED and past.status not in RETIRED
                yield Event(past.run, at, "returned" if is_back else past.status)
            elif names := self._mended(before, past):
                yield Event(past.run, at, "mended", names)

    def _mended(self, before: Past, past: Past) -> list[str]:
        """The fields that were unknown, and were read again with the value that was kept."""
        was = before.flags.unknown if before.flags else {}
        told = {*(past.flags.unknown if past.flags else ()), *past.entry.changed}
        return [n for n in self._names if n in was and n not in told | past.entry.verdicts.keys()]

    def _event(self, seen: Observed) -> Event:
        past, head = self._versions.get(seen.run), self._ledger.runs.head(seen.run)
        at = seen.observed_at if head.kind in OBSERVING else iso(head.started_at)
        event = Event(seen.run, at, seen.verdict or seen.decision, seen=seen)
        if seen.recovered_by:
            event.what = "replayed"
        elif seen.verdict or past is None:
            pass
        elif seen.reason == "held":
            event.what, event.rejected_in = "held", self._rejected_in(past, seen.field)
        elif seen.decision == "changed":
            event.what = _kind_of_change(past, seen.field, head.kind)
        return event

    def exhibit(self, run: int | None) -> Exhibit | None:
        """Of the story's one field, as of a run."""
        run = min(run or self._latest, self._latest)
        if not self.as_of(run):
            return None
        (answer,) = self.answers(run)
        if (seen := answer.last) is None:
            return None
        page, reply = seen, self._reply(seen)
        if (
            seen.decision == "unchanged"
            and not (reply or seen.file or seen.recovered_by)
            and answer.read
        ):
            page, reply = answer.read, self._reply(answer.read)
        return Exhibit(answer, seen, page, reply, run)

    def _reply(self, seen: Observed) -> Response | None:
        """Evidence has no index by hash, so it is reached through the item."""
        ledger, name = self._ledger, seen.field
        if not seen.content_hash:
            return None
        confirmed = ledger.items.get([self.key])[self.key].confirmation(name)
        cited = [past.evidence_of(name) for past in self.past]
        found = captures(ledger.db, [*cited, confirmed.evidence if confirmed else None])
        own = (capture for capture in found.values() if capture.hash == seen.content_hash)
        return archived_reply(
            ledger, next(own, Capture(0, seen.source_url, 200, seen.content_hash))
        )


def _kind_of_change(past: Past, name: str, run_kind: str) -> str:
    if past.entry.new:
        return "first"
    by_hand = {"revert": "reverted", "review": "accepted", "replay": "replayed"}
    return by_hand.get(run_kind) or ("correction" if name in past.entry.corrected else "changed")
