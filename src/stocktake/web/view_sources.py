"""What needs me, and what happened on that day: all sources, one source, its runs and segments."""

from flask import abort, g, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from stocktake.browse.changes import ChangeFilter, ChangeSearch
from stocktake.browse.glance import Glance, glance_at
from stocktake.browse.held import verdict_of
from stocktake.browse.runs import (
    latest_jobs,
    run_by,
    run_lines,
    runs_between,
    segment_days,
    time_of,
)
from stocktake.model.status import SourceStatus
from stocktake.model.times import DAY
from stocktake.web import context
from stocktake.web.context import day, opened, page, run_number

COLUMNS = 14  # runs side by side
_RUNS_A_PAGE = 50
_SEGMENT_RUNS = 400
_CHANGES_SHOWN = 10


def sources() -> str:
    loaded, failures = g.served.read()
    glances = [glance_at(source, g.served.db, g.clock) for source in loaded]
    glances += (
        Glance(
            SourceStatus(source=f.source, file=f.file, health="unreadable", problem=str(f.error))
        )
        for f in failures
    )
    return render_template("sources.html", glances=sorted(glances, key=lambda one: one.rank))


def overview() -> str:
    with opened() as ledger:
        glance, full = glance_at(g.source, g.served.db, g.clock), ledger.runs.latest_full()
        if glance.report is None or full is None:
            return page("empty", ledger, jobs=glance.jobs)
        lines = run_lines(ledger, run_number(ledger, "until") or full.run, COLUMNS, full=True)
        return page("overview", ledger, glance=glance, lines=lines[::-1], columns=COLUMNS)


def runs() -> ResponseReturnValue:
    with opened() as ledger:
        up_to, of_the_day = run_number(ledger, "from") or ledger.runs.latest(), None
        if (end := day("on")) is not None:
            up_to, of_the_day = run_by(ledger, end) or 1, runs_between(ledger, end - DAY, end)
            if len(of_the_day) == 1:
                return redirect(url_for("run", number=of_the_day[0]))
        lines = run_lines(ledger, up_to, _RUNS_A_PAGE)
        failed = [job for job in reversed(latest_jobs(ledger)) if job.error]
        verdicts = {one.run: verdict_of(ledger, one.run) for one in lines if one.kind == "review"}
        return page(
            "runs", ledger, lines=lines, failed=failed, of_the_day=of_the_day, verdicts=verdicts
        )


def run(number: int) -> str:
    with opened() as ledger:
        if not 1 <= number <= ledger.runs.latest():
            abort(404, f"There is no run {number}. The latest is {ledger.runs.latest()}.")
        report, full = ledger.runs.report(number), ledger.runs.latest_full()
        changes = next(ChangeSearch(ChangeFilter((number,))).batches(ledger))
        return page(
            "run",
            ledger,
            report=report,
            is_current=full is None or number >= full.run,
            at=time_of(ledger, number),
            changes=changes[:_CHANGES_SHOWN],
            verdict=verdict_of(ledger, number) if report.kind == "review" else None,
        )


def segment() -> str:
    name = context.segment() or ""
    with opened() as ledger:
        up_to = run_number(ledger, "from") or ledger.runs.latest()
        days = segment_days(ledger, name, up_to, _SEGMENT_RUNS)
        return page("segment", ledger, segment=name, days=days)
