"""The runs that were committed, and the jobs that tried."""

import re
import time
from collections import Counter
from datetime import date, datetime
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from stocktake.ledger.codec import dump, load
from stocktake.ledger.database import Database
from stocktake.ledger.presence import PresenceStore
from stocktake.model.errors import UsageError
from stocktake.model.report import FULL_RUNS, FieldCounts, Report, RunKind, Trend
from stocktake.model.times import instant, iso

Moment: TypeAlias = int | str | datetime | date  # a run's number, or a time
TREND_JOBS = 30
_BOOKMARK = re.compile(r"([0-9]{1,18})@\S+")
_HEAD = "run, kind, started_at, finished_at, seen_at, first_evidence"
_FULL = f"kind IN {FULL_RUNS}"
_ENDED = (  # newest first; only the latest may still be running
    "attempts WHERE run IS NOT NULL OR error IS NOT NULL "
    "OR id < (SELECT MAX(id) FROM attempts) ORDER BY id DESC"
)


class RunHead(Struct, frozen=True):
    run: int
    kind: RunKind
    started_at: float
    finished_at: float
    seen_at: float  # the time of its observations: its start, unless they all say otherwise
    first_evidence: int


class Runs:
    def __init__(self, db: Database, presence: PresenceStore) -> None:
        self._db, self._presence = db, presence
        self._heads: dict[int, RunHead] = {}

    def latest(self) -> int:
        """0 before the first."""
        return int(self._db.value("SELECT MAX(run) FROM runs") or 0)

    def latest_full(self, up_to: int | None = None) -> RunHead | None:
        """The last run that spoke of every item."""
        up_to = self.latest() if up_to is None else up_to
        run = self._db.value(
            f"SELECT run FROM runs WHERE {_FULL} AND run <= ? ORDER BY run DESC LIMIT 1", [up_to]
        )
        return self.head(run) if run else None

    def of_kind(self, kind: RunKind) -> set[int]:
        return {run for (run,) in self._db.rows("SELECT run FROM runs WHERE kind = ?", [kind])}

    def head(self, run: int) -> RunHead:
        if run not in self._heads:
            sql = f"SELECT {_HEAD} FROM runs WHERE run = ?"
            self._heads[run] = RunHead(*self._db.rows(sql, [run])[0])
        return self._heads[run]

    def report(self, run: int) -> Report:
        text = self._db.value("SELECT report FROM runs WHERE run = ?", [run])
        return msgspec.json.decode(text, type=Report)

    def parser_versions(self, run: int) -> dict[str, str]:
        text = self._db.value("SELECT parsers FROM runs WHERE run = ?", [run])
        return load(text or "{}", dict[str, str])

    def as_of(self, moment: Moment) -> int:
        run = self._at(moment, "end")
        if not run:
            raise UsageError(f"No run had finished by {moment}. The first run is number 1.")
        return run

    def since(self, moment: Moment) -> int:
        """The last run to leave out. It may be given by its bookmark."""
        if not (isinstance(moment, str) and (marked := _BOOKMARK.fullmatch(moment))):
            return self._at(moment, "start")
        run = int(marked[1])
        if run > self.latest() or self.bookmark(run) != moment:
            raise UsageError(
                f"The feed was read up to a run {run} that this ledger doesn't have, as happens "
                "after a restore. What was loaded from it may no longer hold. Load it afresh: "
                "empty your copy, forget the position, and read the feed from the beginning."
            )
        return run

    def time_of(self, moment: Moment) -> float:
        """A run stands for its end."""
        if isinstance(moment, int) or str(moment).strip().isdecimal():
            return self.head(run).finished_at if (run := self.since(moment)) else 0
        return instant(str(moment), time.time(), "start")

    def bookmark(self, run: int) -> str:
        """A restored ledger uses run numbers again, so this names the run's time as well."""
        return f"{run}@{iso(self.head(run).finished_at if run else 0)}"

    def _at(self, moment: Moment, of_a_day: Literal["start", "end"]) -> int:
        if isinstance(moment, int) or (isinstance(moment, str) and moment.strip().isdecimal()):
            if not 0 <= int(moment) <= self.latest():
                raise UsageError(f"There is no run {moment}. The latest is {self.latest()}.")
            return int(moment)
        # Times are shown to the millisecond, and one that is typed back must find its run.
        limit = instant(str(moment), time.time(), of_a_day) + 0.001
        return int(self._db.value("SELECT MAX(run) FROM runs WHERE finished_at < ?", [limit]) or 0)

    def forward(self, now: float) -> float:
        """`now`, unless the clock was set back: runs are found by time, so must keep its order."""
        sql = "SELECT finished_at FROM runs ORDER BY run DESC LIMIT 1"
        return max(now, self._db.value(sql) or now)

    def add(self, head: RunHead, parsers: dict[str, str], report: Report) -> None:
        """With it goes all that the run did to the items' presence."""
        self._presence.save()
        row = *msgspec.structs.astuple(head), dump(parsers), dump(report.fields), dump(report)
        self._db.insert("runs", f"{_HEAD}, parsers, fields, report", [row])

    def amend(self, report: Report) -> None:
        self._db.execute("UPDATE runs SET report = ? WHERE run = ?", [dump(report), report.run])

    def next_evidence(self) -> int:
        newest = self._db.value("SELECT MAX(id) FROM evidence") or 0
        return max(newest + 1, self.head(run).first_evidence if (run := self.latest()) else 0)

    def add_by_hand(
        self, kind: RunKind, source: str, now: float, parsers: dict[str, str] | None = None
    ) -> None:
        """A review, a revert or a replay, as the next run."""
        run, now = self.latest() + 1, self.forward(now)
        report = Report(
            run=run, source=source, kind=kind, started_at=iso(now), finished_at=iso(now)
        )
        head = RunHead(run, kind, now, now, now, self.next_evidence())
        self.add(head, self.parser_versions(run - 1) | (parsers or {}), report)

    def begin_attempt(self, now: float) -> int:
        attempt = int(self._db.value("SELECT MAX(id) FROM attempts") or 0) + 1
        with self._db.transaction(durable=False):
            self._db.insert("attempts", "id, started_at", [(attempt, now)])
        return attempt

    def end_attempt(self, attempt: int, run: int | None = None, error: str | None = None) -> None:
        sql = "UPDATE attempts SET run = ?, error = ? WHERE id = ? AND run IS NULL"
        self._db.execute(sql, [run, error, attempt])

    def latest_error(self) -> str | None:
        """Why the latest job that has ended failed, if it did."""
        for run, error in self._db.rows(f"SELECT run, error FROM {_ENDED} LIMIT 1"):
            return None if run else error or "A job was killed before it could commit."
        return None

    def trend(self, pending: dict[str, FieldCounts] | None = None) -> Trend:
        """Of the latest jobs. `pending` is the fields of a run that is about to be added."""
        jobs = self._db.rows(f"SELECT run FROM {_ENDED} LIMIT {TREND_JOBS}")
        stored = self._db.rows(
            f"SELECT fields FROM runs WHERE {_FULL} ORDER BY run DESC LIMIT {TREND_JOBS}"
        )
        runs = [load(text, dict[str, FieldCounts]) for (text,) in stored]
        observed: Counter[str] = Counter()
        due: Counter[str] = Counter()
        for fields in [pending, *runs][:TREND_JOBS] if pending else runs:
            for name, counts in fields.items():
                observed[name] += counts.known
                due[name] += counts.known + counts.unknown
        return Trend(
            jobs=len(jobs),
            job_success=sum(run is not None for (run,) in jobs) / len(jobs) if jobs else None,
            field_coverage={name: round(observed[name] / n, 6) for name, n in due.items() if n},
        )
