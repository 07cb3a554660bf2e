"""Decides, gates and assesses a staged run, and commits it in one transaction.

The built-in collector, `ingest` and the Scrapy add-on all end here.
"""

import threading
import time
from collections.abc import Callable

from msgspec.structs import replace

from stocktake.collect.collected import Collected
from stocktake.decide import findings
from stocktake.decide.alerts import sort_alerts
from stocktake.decide.counts import Counts
from stocktake.decide.life import Circumstances
from stocktake.ledger import Ledger
from stocktake.ledger.docket import Docket
from stocktake.ledger.retention import drop_pages, forget_addresses, forget_confirmations
from stocktake.ledger.runs import RunHead
from stocktake.ledger.sealing import capped_pages, keep_strays, seal
from stocktake.ledger.staging import Staging
from stocktake.ledger.views import refresh_views
from stocktake.model.alerts import Alert
from stocktake.model.report import FieldCounts, Report
from stocktake.model.times import duration, iso
from stocktake.run.assess import assess
from stocktake.run.deciding import Deciding
from stocktake.run.gating import Gating
from stocktake.run.strays import Unread, sort_strays
from stocktake.source.catalog import MAX_ROUTES


def commit_run(
    ledger: Ledger,
    staging: Staging,
    collected: Collected,
    clock: Callable[[], float] = time.time,
    stop: threading.Event | None = None,
) -> Report:
    staging.flush()
    with ledger.db.transaction():
        report = _Commit(ledger, staging, collected).carry_out(clock, stop)
    staging.discard()
    return report


class _Commit:
    def __init__(self, ledger: Ledger, staging: Staging, collected: Collected) -> None:
        self.ledger, self.staging, self.collected = ledger, staging, collected
        self.source, self.memory = ledger.source, ledger.memory()
        self.run = ledger.runs.latest() + 1
        self.alerts, self.notices = collected.alerts, collected.notices

    def carry_out(self, clock: Callable[[], float], stop: threading.Event | None) -> Report:
        collected, started_at = self.collected, self.staging.head.started_at
        self.ledger.runs.expect(RunHead(self.run, collected.kind, started_at, started_at))
        counts, unread = self._decide(stop)
        report = Report(
            run=self.run,
            source=self.source.name,
            kind=collected.kind,
            started_at=iso(started_at),
            finished_at="",
            resumed=self.staging.resumed,
            requests=collected.requests,
            scope_version=collected.scope_version,
            items=counts.items,
            fields=counts.fields(),
            routes=collected.routes,
        )
        if collected.full:
            self._note_scope(counts)
            self._assess(report, unread)
        found = self.alerts, self.notices
        report.alerts, report.notices = sort_alerts(*found, self.memory, collected.full)
        now = self.ledger.runs.forward(clock())
        report.finished_at = iso(now)
        self._record(report, RunHead(self.run, collected.kind, started_at, now))
        return report

    def _fields_after_retry(self, counts: Counts) -> dict[str, FieldCounts]:
        """A retry asks only for the worst pages, so its own coverage is not the catalog's."""
        items = self.ledger.items
        irregular = (item for batch in items.irregular(["unknown"]) for item in batch)
        return counts.of_whole_catalog(irregular, items.count_active())

    def _decide(self, stop: threading.Event | None) -> tuple[Counts, Unread]:
        source, collected = self.source, self.collected
        strays = seal(self.staging)
        is_first = not self.ledger.items.any()
        routes = len(collected.routes) if collected.full else MAX_ROUTES
        if collected.set_aside:
            collected.set_aside(self.run)
        docket = Docket(self.ledger, self.run, routes, collected.full)
        deciding = Deciding(source, docket, stop)
        run = self._circumstances()
        gating = Gating(self.ledger, self.memory, collected.parsers, run)
        census = deciding.count(gating, run, is_first=is_first)
        gating.judge(docket.sightings)
        key_held = source.item.key in gating.held_parsers
        run = replace(
            run, outage=census.is_outage, outage_over=census.is_outage_over, key_held=key_held
        )
        counts = deciding.settle(gating, run)
        unread = sort_strays(strays, self._sitemaps(), counts)
        unread.missed.update(deciding.only_listed)
        fields = counts.fields() if collected.full else self._fields_after_retry(counts)
        alerts, notices = gating.learn(fields)
        self.alerts += [*alerts, *findings.item_alerts(source, counts, collected.full)]
        self.notices += [*notices, *findings.item_notices(counts)]
        untried = source.columns if is_first else gating.added
        self.notices += findings.first_run_notices(source, counts, untried)
        collected.capped = len(collected.capped_families) + capped_pages(self.ledger.db)
        if collected.capped:
            self.notices.append(findings.capped_variants(collected.capped))
        return counts, unread

    def _circumstances(self) -> Circumstances:
        collected, fewest = self.collected, self.memory.unreadable_rows
        whole = {name: route for name, route in collected.routes.items() if not route.sample}
        # A row that names no item could be any of them, unless such rows have always been there.
        complete = all(
            route.complete and route.unreadable <= fewest.get(name, 0)
            for name, route in whole.items()
        )
        for name, route in whole.items():
            if route.complete and route.found:
                fewest[name] = min(route.unreadable, fewest.get(name, route.unreadable))
        return Circumstances(
            run=self.run,
            at=self.staging.head.started_at,
            full=collected.full,
            rechecked=collected.rechecked,
            listings_complete=bool(whole) and complete,
            scope_changed=self._is_scope_changed(),
            capped_families=frozenset(collected.capped_families),
        )

    def _is_scope_changed(self) -> bool:
        accepted, now = self.memory.scope_version, self.collected.scope_version
        return bool(accepted and now and accepted != now)

    def _sitemaps(self) -> int:
        routes = self.source.routes if self.collected.kind != "ingest" else {}
        return sum(1 << bit for bit, route in enumerate(routes.values()) if route.sitemap)

    def _note_scope(self, counts: Counts) -> None:
        memory, version = self.memory, self.collected.scope_version
        if counts.excluded.count:
            memory.held_scope_version = version
            return
        if self._is_scope_changed():
            said = "The scope, key, routes or filters have changed. No item dropped out."
            self.notices.append(Alert(kind="scope_changed", message=said))
        memory.scope_version, memory.held_scope_version = version or memory.scope_version, ""

    def _assess(self, report: Report, unread: Unread) -> None:
        """State the coverage, and keep the standing watch."""
        found = assess(self.ledger, self.run, self.collected, unread, self.memory.watch)
        report.coverage, self.memory.watch = found.coverage, found.watch
        self.alerts += found.alerts
        self.notices += found.notices

    def _record(self, report: Report, head: RunHead) -> None:
        ledger, collected = self.ledger, self.collected
        if collected.plans is not None:
            self.memory.plans = collected.plans
        ledger.remember(self.memory, self.run)
        ledger.runs.end_attempt(collected.attempt, run=self.run)
        report.trend = ledger.runs.trend(report.fields if collected.full else None)
        ledger.runs.add(head, {n: p.version for n, p in collected.parsers.items()}, report)
        keep_strays(ledger.db)
        refresh_views(ledger.db, self.source)
        if collected.full:
            forget_confirmations(ledger, self.staging.head.first_evidence)
            if collected.kind == "collect":
                forget_addresses(ledger)
            drop_pages(ledger, head.finished_at - duration(self.source.archive.keep))
        self.staging.spend()
