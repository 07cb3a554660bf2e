"""A run, from a way in to its report. Every run goes this way, and commits in one transaction."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TypeAlias

from msgspec.structs import replace

from stocktake.collect.collected import Collected
from stocktake.decide import identity
from stocktake.decide.counts import Totals
from stocktake.decide.gates import Gates
from stocktake.decide.life import Census, Circumstances, fewest_unreadable
from stocktake.decide.merge import Seen, merge, segment_of
from stocktake.decide.settle import Judge
from stocktake.ledger import Ledger, retention
from stocktake.ledger.codec import picker
from stocktake.ledger.database import BATCH
from stocktake.ledger.runs import RunHead
from stocktake.ledger.sightings import Sightings
from stocktake.ledger.views import refresh_views
from stocktake.model.errors import LedgerError
from stocktake.model.items import RETIRED, Outcome
from stocktake.model.memory import Memory
from stocktake.model.report import Report
from stocktake.model.times import duration, iso
from stocktake.notify.notifier import Notifier
from stocktake.run.gating import Gating
from stocktake.run.job import Job
from stocktake.run.report import assess, circumstances, weigh_claims

Advise: TypeAlias = Callable[[Ledger, Report], None]  # adds to the alerts of a committed run
_FIRST_RUN_SAMPLE = 5_000  # with nothing to compare with, the gates need see no more
_VALUES_KEPT = 500_000  # in memory, between the gates' pass and the deciding one


def run_pipeline(
    job: Job, collect: Callable[[Job], Collected], advise: Advise | None = None
) -> Report:
    collected = collect(job)
    job.staging.flush()
    job.check_stop()
    with job.ledger.db.transaction():
        memory = job.ledger.memory()
        unread = identify(job, collected)
        keys = diff(job, collected)
        collected = weigh_claims(job, collected, memory, unread)
        cases = Cases(job, keys, circumstances(job, collected, memory))
        gates, run = gate(job, collected, memory, cases)
        counts = decide(job, cases, gates, run, unread)
        report = assess(job, collected, memory, counts, gates, run)
        commit(job, collected, memory, report)
    job.staging.discard()
    return deliver(job, report, advise)


def identify(job: Job, collected: Collected) -> identity.Unread:
    """Turn what happened at addresses into sightings of keys."""
    job.staging.index()
    staged, unread = Sightings(job.ledger.db), identity.Unread()
    kinds = [route.kind for route in collected.routes.values()]
    sitemaps = sum(1 << bit for bit, kind in enumerate(kinds) if kind == "sitemap")
    for addresses in staged.by_address():
        sightings, to_retry = [], []
        for asked, found, known in addresses:
            sightings += (named := identity.identify(asked, found, known, staged))
            failure = None if named or not asked.routes else asked.failure
            if failure and unread.add(asked, failure, sitemaps):
                to_retry.append(asked)
        staged.restage([asked.address for asked, _, _ in addresses], sightings)
        job.ledger.items.keep_unread(job.staging.run, to_retry)
    return unread


def diff(job: Job, collected: Collected) -> list[str]:
    """Confirm the unchanged items, and give the keys of the rest: new, differing or missing."""
    rule, items = job.staging.diff, job.ledger.items
    rule.at = job.staging.seen_at
    staged = Sightings(job.ledger.db)
    if not (collected.full and items.any()):
        return rule.all_differ(staged.listed())
    keys = rule.differing(staged.in_brief())
    rule.reopen(known := set(items.numbers(keys).values()))
    missing = [number for number in rule.unmet() if number not in known]
    return sorted(keys + items.keys(missing))


class Cases:
    """The items that have to be decided, each with all that the run saw of it."""

    def __init__(self, job: Job, keys: Sequence[str], run: Circumstances) -> None:
        self._job, self.keys, self.run = job, keys, run
        self.are_first = not job.ledger.items.any()
        self._kept: dict[str, Seen] = {}

    def batches(self) -> Iterator[Sequence[str]]:
        return (self.keys[start : start + BATCH] for start in range(0, len(self.keys), BATCH))

    def preview(self) -> Iterator[Seen]:
        """All of them, or a sample of a first run's. As many as memory allows wait for `take`."""
        room = _VALUES_KEPT // len(self._job.ledger.source.columns)
        sample = self.keys[:: len(self.keys) // _FIRST_RUN_SAMPLE + 1]
        for keys in [sample] if self.are_first else self.batches():
            batch = self._read(keys)
            if len(self._kept) < room:
                self._kept.update(zip(keys, batch, strict=True))
            yield from batch

    def take(self, keys: Sequence[str]) -> list[Seen]:
        read = iter(self._read([key for key in keys if key not in self._kept]))
        return [self._kept.pop(key) if key in self._kept else next(read) for key in keys]

    def _read(self, keys: Sequence[str]) -> list[Seen]:
        job, source = self._job, self._job.ledger.source
        job.check_stop()
        volatile = {name for name, spec in source.fields.items() if spec.volatile}
        items, sightings = job.ledger.items.get(keys), Sightings(job.ledger.db).of(keys)
        for item in items.values():
            sightings[item.key] += job.staging.diff.twin(item, source)
        complete = self.run.listings_complete
        cases = [merge(key, items.get(key), sightings[key], volatile, complete) for key in keys]
        for seen in cases if source.has_hints else ():
            if seen.item and seen.is_page_skipped:
                seen.skipped = job.ledger.presence.whole.profile_of(seen.item.number)
        return cases


def gate(
    job: Job, collected: Collected, memory: Memory, cases: Cases
) -> tuple[Gates, Circumstances]:
    """The gates count what the run would change, and judge it as a whole."""
    ledger, run, census = job.ledger, cases.run, Census()
    gates = Gating(ledger, memory, collected.parsers, run)
    for profile, count in job.staging.diff.unchanged.items():
        census.active += count
        gates.count_unchanged(profile, count)
    for seen in cases.preview():
        gates.count(seen.key, seen.item, seen)
        if seen.item and seen.item.status not in RETIRED:
            census.add(ledger.source, seen.item, seen, run)
    gates.judge(Sightings(ledger.db).of)
    key_held = not gates.held_parsers.isdisjoint(ledger.source.item.key_fields)
    # A segment that is dark alone is no outage, and its return need not wait for other segments.
    is_over = census.is_outage_over or all(alert.cause != "outage" for alert in memory.alerts)
    run = replace(run, outage=census.is_outage, outage_over=is_over)
    return gates, replace(run, key_held=key_held, dark=gates.dark)


def decide(
    job: Job, cases: Cases, gates: Gates, run: Circumstances, unread: identity.Unread
) -> Totals:
    """Settle each item, and store what became of it."""
    source, items, staged = job.ledger.source, job.ledger.items, Sightings(job.ledger.db)
    judge, counts = Judge(source, gates, run), Totals(source, run, gates.added, unread)
    counts.add_unchanged(job.staging.diff.unchanged)

    def settle(keys: Sequence[str]) -> dict[str, Outcome]:
        batch = cases.take(keys)
        outcomes = list(map(judge.settle, batch))
        for outcome, seen in zip(outcomes, batch, strict=True):
            counts.add(outcome, seen)
        settled = {outcome.item.key: outcome for outcome in outcomes if outcome}
        items.store(run.run, list(settled.values()))
        return settled

    for keys in cases.batches():
        # In a first run most rows are alike but for their values, and one can be settled for all.
        groups = staged.alike(keys) if cases.are_first else []
        others = {key for _, rows in groups for key in rows.keys}
        settled = settle([key for key in keys if key not in others])
        for first, rows in groups:
            if (model := settled.get(first)) and model.profile and judge.speaks_for_alike(model):
                pick = picker(frozenset([source.item.segment or "", *counts.unvaried]))
                values = list(map(pick, rows.values))
                items.store_alike(
                    run.run, model.item, rows, [segment_of(source, v) for v in values]
                )
                counts.add_alike(model.profile, values)
            else:
                settle(rows.keys)
    return counts


def commit(job: Job, collected: Collected, memory: Memory, report: Report) -> None:
    """Record the run, and let go of what it has superseded."""
    ledger, staging, run = job.ledger, job.staging, report.run
    now, first_evidence = ledger.runs.forward(job.clock()), staging.head.first_evidence
    if collected.plans is not None:
        memory.plans = collected.plans
    memory.unreadable_rows = fewest_unreadable(collected.routes, memory.unreadable_rows)
    ledger.remember(memory, run)
    ledger.runs.end_attempt(job.attempt, run=run)
    report.finished_at = iso(now)
    report.trend = ledger.runs.trend(report.fields if collected.full else None)
    head = RunHead(run, report.kind, staging.head.started_at, now, staging.seen_at, first_evidence)
    ledger.runs.add(head, {name: p.version for name, p in collected.parsers.items()}, report)
    refresh_views(ledger.db, ledger.source)
    retention.keep_unread_pages(ledger, run, now)
    if collected.kind == "collect":
        staging.hints.keep()
        retention.forget_addresses(ledger)
    if collected.full:
        retention.drop_pages(ledger, now - duration(ledger.source.archive.keep), now)
        retention.forget_confirmations(ledger, first_evidence)
    staging.spend()


def deliver(job: Job, report: Report, advise: Advise | None) -> Report:
    """Tell whoever asked to be told. The run has committed, and nothing here can cost it."""
    if advise and report.alerts:
        advise(job.ledger, report)
    with suppress(LedgerError):
        report.notices += Notifier(job.ledger.source).tell(job.ledger)
    return report
