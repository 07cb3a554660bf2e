"""A ledger with a year of history, made cheaply: only the items that move are written."""

import time

from msgspec.structs import replace

import stocktake
from stocktake.ledger.codec import dump
from stocktake.ledger.opening import writing
from stocktake.model.items import Entry, Flags, Outcome
from stocktake.model.observation import Unknown
from stocktake.model.report import FieldCounts
from stocktake.model.times import DAY, iso

DAYS = 365
WATCHED = "SKU-7"  # something happens to it on every day
_RUN = "run, kind, started_at, finished_at, seen_at, first_evidence, parsers, fields, report"


def add_year(source, rows, count):
    """Each day, one price in 365 changes and one in 3,650 is unknown. The last day is today."""
    stocktake.ingest(source, rows, clock=lambda: time.time() - (DAYS - 1) * DAY)
    with writing(source, None) as (_, ledger), ledger.db.transaction():
        first, parsers = ledger.runs.report(1), dump(ledger.runs.parser_versions(1))
        evidence, failed = ledger.runs.next_evidence(), set()
        for run in range(2, DAYS + 1):
            keys = [f"SKU-{number}" for number in range(run + 7, count, DAYS)]
            mended, failed = failed, {*keys[::10], *[WATCHED] * (run % 5 == 0)}
            items = ledger.items.get({*keys, *mended, WATCHED})
            outcomes = [_outcome(item, key in failed, run) for key, item in items.items()]
            ledger.items.store(run, outcomes)
            at = time.time() - (DAYS - run) * DAY
            report = _report(first, run, at, len(items) - len(failed), len(failed))
            row = run, "ingest", at, at, at, evidence, parsers, dump(report.fields), dump(report)
            ledger.db.insert("runs", _RUN, [row])
        ledger.presence.save()


def _outcome(item, fails, run):
    if fails:
        item.flags = Flags(unknown={"price": "timeout"})
        return Outcome(item, Entry(unknown={"price": Unknown("timeout")}))
    entry, item.flags = Entry(changed={"price": item.values["price"]}), None
    item.values["price"] += 1 if run % 2 else 2
    return Outcome(item, entry)


def _report(first, run, at, changed, unknown):
    count = first.items.seen
    fields = {name: FieldCounts(unchanged=count, coverage=1.0) for name in first.fields}
    fields["price"] = FieldCounts(
        changed, count - changed - unknown, unknown, 0, 1 - unknown / count, {"timeout": unknown}
    )
    items = replace(first.items, new=0, changed=changed, unknown=unknown)
    return replace(
        first, run=run, started_at=iso(at), finished_at=iso(at), items=items, fields=fields
    )
