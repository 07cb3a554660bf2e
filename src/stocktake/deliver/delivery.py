"""Writes a delivery from the ledger as it is now, or as it was."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from stocktake.coverage.evidence import recounted
from stocktake.coverage.statement import restated
from stocktake.decide.life import is_refuted
from stocktake.deliver.contract_files import drafting, write_contract
from stocktake.deliver.contract_rows import Sieve
from stocktake.deliver.contract_terms import draw_up
from stocktake.deliver.export import write_export
from stocktake.deliver.increments import Increment
from stocktake.deliver.tables import choose_format
from stocktake.discover import scope_of
from stocktake.ledger import Ledger
from stocktake.ledger.retention import pin_current_pages
from stocktake.ledger.tallies import evidence_of
from stocktake.model.contract import Contract, IncrementTerms
from stocktake.model.errors import UsageError
from stocktake.model.memory import Memory
from stocktake.model.report import Report
from stocktake.model.results import ExportRow


class _Made(Struct):
    """A delivery, as the ledger remembers it."""

    run: int
    position: int
    at: float


def write_delivery(
    ledger: Ledger, folder: Path, format: str, now: float, since: int | None, as_of: int | None
) -> Contract:
    """`since` leaves only what differs from that run's delivery. `as_of` makes a past one again."""
    source, name = ledger.source, f"data.{choose_format(format)}"
    made = ledger.note("deliveries", list[_Made]) or []
    position, at, contract = _recall(ledger, made, as_of, now)
    is_past = contract is not None or position != ledger.runs.latest()
    if since is not None and not 0 < since <= position:
        raise UsageError(
            f"--since must name a run from 1 to {position}, the one that is delivered."
        )
    report = None if contract else _measurement(ledger, position)
    sieve = Sieve(source, at)
    rows: Iterable[list[ExportRow]] = sieve.rows(ledger.export(as_of=position))
    increment = (
        _increment(ledger, _made_for(made, since) or [_left_by(ledger, since)]) if since else None
    )
    if increment:
        rows = increment.differing(rows, ledger.export(as_of=position, everything=True))
    with drafting(folder) as draft:
        write_export(source, rows, draft / name)
        if report:
            contract = replace(_terms(ledger, report, sieve, at, is_past), position=position)
        assert contract
        part = IncrementTerms(since, increment.rows) if since and increment else None
        written = write_contract(draft, replace(contract, increment=part))
        if not is_past:
            with ledger.db.transaction():
                pin_current_pages(ledger)
                ledger.keep_note(f"delivery {position}", contract)
                ledger.keep_note("deliveries", [*made, _Made(contract.run, position, at)])
    return written


def _recall(
    ledger: Ledger, made: list[_Made], as_of: int | None, now: float
) -> tuple[int, float, Contract | None]:
    """The run to deliver and the delivery's time, with its contract if it was made before."""
    latest = ledger.runs.latest()
    if as_of and (earlier := _made_for(made, as_of)):
        last = earlier[-1]
        return last.position, last.at, ledger.note(f"delivery {last.position}", Contract)
    if as_of and as_of != latest:
        return as_of, _left_by(ledger, as_of).at, None
    return latest, now, None


def _made_for(made: list[_Made], run: int | None) -> list[_Made]:
    return [one for one in made if run in (one.run, one.position)]


def _left_by(ledger: Ledger, run: int) -> _Made:
    """The delivery that could have been made as a run ended."""
    return _Made(run, run, ledger.runs.head(run).finished_at)


def _increment(ledger: Ledger, held: list[_Made]) -> Increment:
    """A run may have been delivered before a retry and after it, and a buyer may hold either."""
    ends = {one.position: one for one in held}.values()
    return Increment(Sieve(ledger.source, e.at).rows(ledger.export(as_of=e.position)) for e in ends)


def _terms(ledger: Ledger, report: Report, sieve: Sieve, at: float, is_past: bool) -> Contract:
    """A past run has its own counts and alerts. The present ones allow for retries and reviews."""
    measured = report.coverage
    assert measured
    counts, memory = measured.counts, Memory(alerts=report.alerts, notices=report.notices)
    if not is_past:
        segments = evidence_of(ledger, report.routes, _refuted(ledger)).segments()
        counts, memory = replace(recounted(counts, segments), segments=segments), ledger.memory()
    counts = replace(counts, segments=sieve.segments(counts.segments))
    retried = not is_past and ledger.runs.latest() != report.run
    fields = sieve.fields(report.fields, sum(counts.unread.values()), retried)
    return draw_up(ledger.source, report, memory, restated(measured, counts), fields, at)


def _refuted(ledger: Ledger) -> Iterator[str]:
    for batch in ledger.items.irregular(["unknown"]):
        yield from (item.key for item in batch if is_refuted(ledger.source, item))


def _measurement(ledger: Ledger, position: int) -> Report:
    head = ledger.runs.latest_full(position)
    report = ledger.runs.report(head.run) if head else None
    if not report or not report.coverage:
        raise UsageError(f"{ledger.db.name} holds no finished run yet. `stocktake run` makes one.")
    source = ledger.source
    if position not in (report.run, ledger.runs.latest()):
        raise UsageError(f"Run {position} was no collection, nor delivered. Name run {report.run}.")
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
    return report
