"""Writes a delivery from the ledger as it is now."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from stocktake.coverage.evidence import recounted
from stocktake.coverage.statement import restated
from stocktake.decide.life import is_refuted
from stocktake.deliver.contract_files import drafting, write_contract
from stocktake.deliver.contract_rows import Sieve
from stocktake.deliver.contract_terms import draw_up
from stocktake.deliver.export import write_export
from stocktake.deliver.tables import choose_format
from stocktake.discover import scope_of
from stocktake.ledger import Ledger
from stocktake.ledger.retention import pin_current_pages
from stocktake.ledger.tallies import evidence_of
from stocktake.model.contract import Contract
from stocktake.model.coverage import Coverage
from stocktake.model.errors import UsageError
from stocktake.model.report import Report


def write_delivery(ledger: Ledger, folder: Path, format: str, now: float) -> Contract:
    source, name = ledger.source, f"data.{choose_format(format)}"
    report, measured = _last_measurement(ledger)
    sieve = Sieve(source, now)
    with drafting(folder) as draft:
        write_export(source, sieve.rows(ledger.export()), draft / name)
        segments = evidence_of(ledger, report.routes, _refuted(ledger)).segments()
        counts = recounted(measured.counts, segments)
        counts = replace(counts, segments=sieve.segments(segments))
        retried = ledger.runs.latest() != report.run
        fields = sieve.fields(report.fields, sum(counts.unread.values()), retried)
        coverage = restated(measured, counts)
        contract = draw_up(source, report, ledger.memory(), coverage, fields, now)
        contract = write_contract(draft, contract)
        with ledger.db.transaction():
            pin_current_pages(ledger)
    return contract


def _refuted(ledger: Ledger) -> Iterator[str]:
    for batch in ledger.items.irregular(["unknown"]):
        yield from (item.key for item in batch if is_refuted(ledger.source, item))


def _last_measurement(ledger: Ledger) -> tuple[Report, Coverage]:
    head = ledger.runs.latest_full()
    report = ledger.runs.report(head.run) if head else None
    if not report or not report.coverage:
        raise UsageError(f"{ledger.db.name} holds no finished run yet. `stocktake run` makes one.")
    source = ledger.source
    if unread := [n for n in source.fields if n not in report.fields and n != source.item.key]:
        raise UsageError(
            f"Run {report.run} did not read `{unread[0]}`, so the source file no longer describes "
            "the data. Run it again, or undo the edit."
        )
    if report.scope_version not in ("", scope_of(source)):
        raise UsageError(
            f"The scope, key, routes or filters have changed since run {report.run}, so the source "
            "file no longer describes the data. Run it again, or undo the edit."
        )
    return report, report.coverage
