"""Is this held change right: verdicts, taking them back, and a ready repair."""

from collections.abc import Callable

from flask import abort, flash, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

import stocktake
from stocktake.browse.held import HeldSearch, pile_of, recent_verdicts
from stocktake.decide.selection import Selection
from stocktake.model.errors import LedgerBusy, UsageError
from stocktake.model.results import STATUS
from stocktake.model.text import some
from stocktake.web import context
from stocktake.web.context import given, number, one_of, opened, page

_EXAMPLES = 8
_CHANGES_A_PAGE = 100
_VERDICTS = 10


def _selection() -> Selection:
    """What is settled is named in the address, where any text survives a browser unchanged."""
    return Selection(
        field=one_of("field", (*g.source.columns, STATUS)),
        segment=context.segment(),
        alert=given("alert"),
        cause=given("cause"),
        key=given("key"),
        rejected=bool(given("rejected")),
    )


def review() -> str:
    asked = _selection()
    is_part = asked != Selection()
    with opened() as ledger:
        if asked.alert:
            abort(400, "`alert` belongs to a verdict.")
        search = HeldSearch(ledger, asked, _CHANGES_A_PAGE if is_part else _EXAMPLES)
        held = search.find(given("after") or "")
        piled = {(pile.field, pile.cause) for pile in held.piles if not pile.rejected}
        standing = [] if is_part else ledger.memory().alerts
        alerts = [a for a in standing if not piled.issuperset(map(pile_of, a.each))]
        return page(
            "review",
            ledger,
            held=held,
            asked=asked,
            is_part=is_part,
            alerts=alerts,
            joint=[alert for alert in standing if alert.parts and alert not in alerts],
            verdicts=[] if is_part else recent_verdicts(ledger, _VERDICTS),
        )


def _once(act: Callable[[], str]) -> ResponseReturnValue:
    """A double click sends a form twice. The second waits, and is told what the first did."""
    if number("seen_run") is None:
        abort(400, "The form does not say what to settle.")
    try:
        flash(g.verdicts.get((request.full_path, *request.form.items()), act), "good")
    except LedgerBusy:
        flash("A run is writing to the ledger, so nothing was settled. Try when it ends.", "bad")
    except UsageError as error:
        flash(str(error), "bad")
    return redirect(url_for("review"), 303)


def settle() -> ResponseReturnValue:
    asked, verdict = _selection(), request.form.get("verdict")
    if verdict not in ("accept", "reject") or not (asked.alert or (asked.field and asked.cause)):
        abort(400, "The form does not say what to settle.")

    def act() -> str:
        settled = stocktake.review(
            g.source,
            verdict="accept" if verdict == "accept" else "reject",
            field=asked.field,
            cause=asked.cause,
            segment=asked.segment,
            alert=asked.alert,
            key=asked.key,
            rejected=asked.rejected,
            seen_run=number("seen_run"),
            examples=0,
            db=g.served.db,
            clock=g.clock,
        )
        if settled.run is None:
            raise UsageError(f"There was nothing to {verdict}.")
        count = sum(group.count for group in settled.held)
        what = some(count, "change") if count else some(len(settled.alerts), "alert")
        return f"{verdict.capitalize()}ed {what}. Recorded as run {settled.run}."

    return _once(act)


def undo(number: int) -> ResponseReturnValue:
    def act() -> str:
        reverted = stocktake.revert(g.source, number, db=g.served.db, clock=g.clock)
        if reverted.run is None:
            raise UsageError(f"Nothing of run {number} is left to take back.")
        said = f"Run {number} is taken back. Recorded as run {reverted.run}."
        if reverted.superseded:
            said += f" A later run had changed {some(reverted.superseded, 'value')} again."
        return said

    return _once(act)


def repair() -> str:
    source, db = g.source, g.served.db
    with opened() as ledger:
        key = "repair", context.state_of(ledger)
        found = g.answers.soon(key, lambda: stocktake.repair(source, db=db))
        return page("repair", ledger, repair=found)


def apply_repair() -> ResponseReturnValue:
    def act() -> str:
        with opened() as ledger:
            if (latest := ledger.runs.latest()) != number("seen_run"):
                raise UsageError(f"Run {latest} finished after the repair was shown. Look again.")
        made = stocktake.repair(g.source, apply=True, db=g.served.db, clock=g.clock)
        if not (made.applied and made.replay):
            raise UsageError("No repair is ready, so nothing was changed.")
        subjects = ", ".join(mend.subject for mend in made.ready)
        recovered = some(sum(made.replay.recovered.values()), "value")
        return (
            f"Repaired {subjects} in the source file, and recovered {recovered} from the archive."
        )

    return _once(act)
