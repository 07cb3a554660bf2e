"""What is true of a run as a whole: before its items are decided, and after, as its report."""

import os
from pathlib import Path

from msgspec.structs import replace

from stocktake.collect.collected import Collected
from stocktake.coverage.drops import fewest_usual, with_examples
from stocktake.coverage.evidence import excused
from stocktake.decide import findings
from stocktake.decide.alerts import sort_alerts
from stocktake.decide.counts import Totals
from stocktake.decide.gates import Gates
from stocktake.decide.identity import Unread
from stocktake.decide.life import Circumstances, lists_everything
from stocktake.model.alerts import Alert
from stocktake.model.memory import Memory
from stocktake.model.report import Report
from stocktake.model.systems import shell_word
from stocktake.model.times import iso
from stocktake.run.assess import assess_coverage
from stocktake.run.job import Job
from stocktake.source import Source


def weigh_claims(job: Job, collected: Collected, memory: Memory, unread: Unread) -> Collected:
    """A caller's word on its routes stands as far as the keys that they gave bear it out."""
    if not collected.claimed:
        return collected
    listed, fewest = job.staging.diff.listed(), fewest_usual(memory.watch)
    span = job.staging.head.started_at, job.clock()
    weighed = {
        one.name: one.weigh(listed, unread.missed, fewest, span) for one in collected.claimed
    }
    routes = {name: outcome for name, (outcome, _) in weighed.items()}
    alerts = [alert for _, alerts in weighed.values() for alert in alerts]
    return replace(collected, routes=routes, alerts=[*collected.alerts, *alerts])


def circumstances(job: Job, collected: Collected, memory: Memory) -> Circumstances:
    accepted, scope = memory.scope_version, collected.scope_version
    return Circumstances(
        run=job.staging.run,
        at=job.staging.seen_at,
        full=collected.full,
        rechecked=collected.rechecked,
        listings_complete=lists_everything(collected.routes, memory.unreadable_rows),
        scope_changed=bool(accepted and scope and accepted != scope),
        capped_families=frozenset(collected.capped_families),
    )


def assess(
    job: Job, collected: Collected, memory: Memory, counts: Totals, gates: Gates, run: Circumstances
) -> Report:
    """It also leaves in `memory` what the gates and the watch have learnt."""
    ledger, source = job.ledger, job.ledger.source
    report = Report(
        run=run.run,
        source=source.name,
        kind=collected.kind,
        started_at=iso(job.staging.head.started_at),
        finished_at="",
        resumed=job.staging.resumed,
        requests=collected.requests,
        scope_version=collected.scope_version,
        items=counts.items,
        fields=counts.fields(),
        routes=collected.routes,
        freshness=collected.freshness,
    )
    judged = report.fields
    if not run.full:  # a retry asks only for the worst pages, so its coverage is not the catalog's
        irregular = (item for batch in ledger.items.irregular(["unknown"]) for item in batch)
        judged = counts.of_whole_catalog(irregular, ledger.items.count_active())
    alerts, notices = gates.learn(judged)
    alerts = [*collected.alerts, *alerts, *findings.item_alerts(source, counts, run)]
    notices = [*collected.notices, *notices, *findings.item_notices(counts)]
    notices += findings.first_run_notices(source, counts, gates.added)
    if capped := len(collected.capped_families) + job.staging.frontier.capped():
        notices.append(findings.capped_variants(capped))
    if run.full:
        notices += _note_scope(memory, collected.scope_version, counts, run)
        found = assess_coverage(ledger, run.run, collected, counts, capped, memory.watch)
        report.coverage, memory.watch = found.coverage, found.watch
        alerts, notices = excused(alerts, found.explained) + found.alerts, notices + found.notices
    words, missing = as_typed(source, job.location), gates.absence.missing
    alerts = [with_examples(a, missing) if a.kind == "segment_drop" else a for a in alerts]
    alerts, notices = ([a.for_source(words) for a in some] for some in (alerts, notices))
    report.alerts, report.notices = sort_alerts(alerts, notices, memory, run.full)
    return report


def as_typed(source: Source, location: str) -> str:
    """The words that name this source and its ledger in a command, from any folder."""
    file = Path(source.file).absolute()
    words = [str(file) if file.is_file() else "SOURCE"]
    if "://" in location:  # it may hold a password
        words += [] if os.environ.get("STOCKTAKE_DB") == location else ["--db", "URL"]
    elif (db := Path(location).absolute()) != file.parent / f"{source.name}.db":
        words += ["--db", str(db)]
    return " ".join(map(shell_word, words))


def _note_scope(memory: Memory, version: str, counts: Totals, run: Circumstances) -> list[Alert]:
    if counts.excluded.count:
        memory.held_scope_version = version
        return []
    memory.scope_version, memory.held_scope_version = version or memory.scope_version, ""
    said = "The scope, key, routes or filters have changed. No item dropped out."
    return [Alert(kind="scope_changed", message=said)] if run.scope_changed else []
