"""Runs side by side, without decoding more of each than a table needs."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal

import msgspec
from msgspec import Struct

from stocktake.browse import scan
from stocktake.ledger import Ledger
from stocktake.ledger.codec import load
from stocktake.ledger.runs import TREND_JOBS
from stocktake.model.alerts import Alert, parts_of
from stocktake.model.coverage import Grade, Interval, SegmentCounts
from stocktake.model.report import FULL_RUNS, FieldCounts, ItemCounts, RunKind

_AT = "COALESCE(seen_at, started_at)"  # rows that were loaded late keep their own day
_FULL = f"kind IN {FULL_RUNS}"
_AT_ONCE = 8  # reports, each of which may be megabytes
_MOST_GONE = 20_000  # in one run, that are sorted into segments
_NONE = SegmentCounts()


class _Counts(Struct):
    segments: dict[str, SegmentCounts] = {}


class CoverageLine(Struct):
    grade: Grade = "unmeasured"
    completeness: Interval | None = None
    counts: _Counts = msgspec.field(default_factory=_Counts)


class RunLine(Struct):
    """The part of a report that a list of runs needs. The rest is skipped, not decoded."""

    run: int
    kind: RunKind
    items: ItemCounts
    fields: dict[str, FieldCounts]
    alerts: list[Alert]
    notices: list[Alert]
    coverage: CoverageLine | None = None
    at: float = 0.0

    @property
    def segments(self) -> dict[str, SegmentCounts]:
        return self.coverage.counts.segments if self.coverage else {}


class Job(Struct):
    """With neither a run nor an error, it is still going or was killed."""

    started_at: float
    run: int | None
    error: str | None


class SegmentDay(Struct):
    run: int
    at: float
    counts: SegmentCounts
    gone: int | None  # None if there are too many to count
    findings: list[Alert]

    @property
    def state(self) -> str:
        return state_of(self.counts)


def state_of(counts: SegmentCounts) -> Literal["listed", "dark", "sold out", "delisted"]:
    """A dark segment is on no list, though nothing says that its items are gone."""
    if counts.listed:
        return "listed"
    if counts.unlisted or counts.unseen or counts.stale or counts.left_out:
        return "dark"
    return "sold out" if counts.sold_out else "delisted"


def run_by(ledger: Ledger, moment: float) -> int:
    """The last run by then, or 0."""
    return int(ledger.db.value(f"SELECT MAX(run) FROM runs WHERE {_AT} <= ?", [moment]) or 0)


def runs_between(ledger: Ledger, start: float, end: float) -> list[int]:
    sql = f"SELECT run FROM runs WHERE {_AT} BETWEEN ? AND ? ORDER BY run"
    return [run for (run,) in ledger.db.rows(sql, [start, end])]


def time_of(ledger: Ledger, run: int) -> float:
    head = ledger.runs.head(run)
    return head.seen_at or head.started_at


def latest_jobs(ledger: Ledger) -> list[Job]:
    """Oldest first."""
    sql = f"SELECT started_at, run, error FROM attempts ORDER BY id DESC LIMIT {TREND_JOBS}"
    return [Job(*row) for row in ledger.db.rows(sql)[::-1]]


def recent_fields(ledger: Ledger, most: int) -> list[dict[str, FieldCounts]]:
    """Of the latest runs that spoke of every item, oldest first."""
    rows = ledger.db.rows(f"SELECT fields FROM runs WHERE {_FULL} ORDER BY run DESC LIMIT {most}")
    return [load(text, dict[str, FieldCounts]) for (text,) in rows[::-1]]


def run_lines(ledger: Ledger, up_to: int, most: int, *, full: bool = False) -> list[RunLine]:
    """Newest first, and fewer if time runs out."""
    return list(islice(_lines(ledger, up_to, _FULL if full else "TRUE"), most))


def _lines(ledger: Ledger, up_to: int, which: str) -> Iterator[RunLine]:
    is_late = scan.deadline(0.7)
    sql = f"SELECT {_AT}, report FROM runs WHERE {which} AND run <= ? ORDER BY run DESC LIMIT ?"
    while rows := ledger.db.rows(sql, [up_to, _AT_ONCE]):
        for at, text in rows:
            line = msgspec.json.decode(text, type=RunLine)
            line.at, up_to = at, line.run - 1
            yield line
        if is_late():
            return


def segment_days(ledger: Ledger, name: str, up_to: int, most: int) -> list[SegmentDay]:
    """Newest first: each run that counted the segment, and each verdict that retired some of it."""
    days: list[SegmentDay] = []
    retiring: list[tuple[RunLine, int | None]] = []
    for line in islice(_lines(ledger, up_to, "TRUE"), most):
        gone = _gone_in(ledger, line.run, name) if line.items.gone or not line.fields else 0
        if not line.coverage:
            retiring += [(line, gone)] * (gone != 0)
            continue
        counts = line.segments.get(name, _NONE)
        # A verdict lists nothing, so the counts of the run before it stand.
        days += (SegmentDay(one.run, one.at, counts, count, []) for one, count in retiring)
        told = [a for a in parts_of([*line.alerts, *line.notices]) if a.segment == name]
        days.append(SegmentDay(line.run, line.at, counts, gone, told))
        retiring.clear()
    return days


def _gone_in(ledger: Ledger, run: int, segment: str) -> int | None:
    gone = f"(SELECT key FROM history WHERE status = 'gone' AND run = ? LIMIT {_MOST_GONE}) AS g"
    segment_of = "(SELECT segment FROM items i WHERE i.key = g.key)"
    sql = f"SELECT COUNT(*), COUNT(CASE WHEN {segment_of} = ? THEN 1 END) FROM {gone}"
    total, own = ledger.db.rows(sql, [segment, run])[0]
    return own if total < _MOST_GONE else None
