"""A ledger at one moment, a screenful at a time. Each answer takes a bounded time at any size."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from stocktake.api.ledgers import Location, reading
from stocktake.ledger import Ledger, browse_runs
from stocktake.ledger.browse_items import HeldSearch, find_items, pile_of
from stocktake.ledger.evidence import archived_reply, captures
from stocktake.ledger.history import changes_of, explain, past_of
from stocktake.ledger.ledger import NoLedger
from stocktake.ledger.runs import TREND_JOBS
from stocktake.model.alerts import Alert
from stocktake.model.browse import (
    Exhibit,
    Held,
    ItemFilter,
    ItemHistory,
    ItemPage,
    Job,
    RunFields,
    RunLine,
    RunSegments,
    Stretch,
)
from stocktake.model.items import Past
from stocktake.model.report import Report
from stocktake.model.results import Change
from stocktake.model.staged import Capture
from stocktake.source import SourceLike

__all__ = ["Browsing", "NoLedger", "browsing", "pile_of"]
PATIENCE = 0.12  # seconds that a search may take before it gives what it has
_MOST_PAST = 400  # eventful runs in an item's plots, which share one axis


class Browsing:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self.source = ledger, ledger.source
        self.latest = ledger.runs.latest()
        self.alerts = ledger.memory().alerts

    def report(self, run: int) -> Report | None:
        return self._ledger.runs.report(run) if 1 <= run <= self.latest else None

    def latest_full(self) -> Report | None:
        head = self._ledger.runs.latest_full()
        return self.report(head.run) if head else None

    def jobs(self) -> list[Job]:
        return browse_runs.latest_jobs(self._ledger.db, TREND_JOBS)

    def fields_by_run(self, most: int) -> list[RunFields]:
        return browse_runs.fields_by_run(self._ledger.db, self.latest, most)

    def segments_by_run(self, most: int) -> list[RunSegments]:
        deadline = time.monotonic() + PATIENCE / 2
        return browse_runs.segments_by_run(self._ledger.db, self.latest, most, deadline)

    def runs(self, up_to: int, most: int) -> list[RunLine]:
        return browse_runs.run_lines(self._ledger.db, min(up_to, self.latest), most, _deadline())

    def changes(self, run: int, most: int) -> list[Change]:
        return list(islice(changes_of(self._ledger, run), most))

    def items(self, wanted: ItemFilter, after: str, size: int) -> ItemPage:
        return find_items(self._ledger, wanted, after, size, _deadline())

    def held(
        self, size: int, only: tuple[str, str] | None, segment: str | None, after: str
    ) -> Held:
        """`only` is a field and a cause."""
        deadline, full = _deadline(), self.latest_full()
        findings: list[Alert] = [*(full.notices if full else ()), *self.alerts]
        parts = (part for finding in findings for part in finding.each)
        return HeldSearch(self._ledger, only, segment, size).find(parts, after, deadline)

    def item(self, key: str, names: Sequence[str]) -> ItemHistory | None:
        ledger = self._ledger
        why = explain(ledger, key, names, None)
        if why is None:
            return None
        past = past_of(ledger, key, self.latest)[-_MOST_PAST:]
        stretches = {name: self._stretches(past, name) for name in names}
        since, until = (ledger.runs.head(run).started_at for run in (past[0].run, self.latest))
        read_in = {seen.field: seen.run for seen in why.observations if seen.decision != "unknown"}
        item = ledger.items.get([key])[key]
        return ItemHistory(item, why.observations, stretches, since, until, read_in)

    def _stretches(self, past: Sequence[Past], name: str) -> list[Stretch]:
        found: list[Stretch] = []
        before = None
        for one in past:
            unknown = one.flags.unknown.get(name) if one.flags else None
            hold = one.flags.held.get(name) if one.flags and unknown == "held" else None
            state = one.values.get(name), one.status, unknown, hold.value if hold else None
            if state != before:
                found.append(Stretch(one.run, self._ledger.runs.head(one.run).started_at, *state))
            before = state
        return found

    def exhibit(self, key: str, field: str, run: int | None, page: str | None) -> Exhibit | None:
        """The latest observation of a field, or the one in a run, or the latest on a page."""
        why = explain(self._ledger, key, [field], None) if field in self.source.columns else None
        for seen in reversed(why.observations if why else []):
            if run in (None, seen.run) and page in (None, seen.content_hash):
                if not seen.content_hash:
                    return Exhibit(seen, None, "no_body")
                capture = self._capture(key, field, seen.content_hash)
                reply = archived_reply(self._ledger, capture)
                return Exhibit(seen, reply, None if reply else "pruned")
        return None

    def _capture(self, key: str, field: str, page: str) -> Capture:
        """Evidence has no index by hash, so it is reached through the item."""
        ledger = self._ledger
        confirmed = ledger.items.get([key])[key].confirmation(field)
        cited = [past.evidence_of(field) for past in past_of(ledger, key, self.latest)]
        found = captures(ledger.db, [*cited, confirmed.evidence if confirmed else None])
        return next(capture for capture in found.values() if capture.hash == page)


def _deadline() -> float:
    return time.monotonic() + PATIENCE


@contextmanager
def browsing(source: SourceLike, db: Location = None) -> Iterator[Browsing]:
    with reading(source, db) as (_, ledger):
        yield Browsing(ledger)
