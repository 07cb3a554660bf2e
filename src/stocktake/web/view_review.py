"""Held changes and standing alerts, and the verdict on them."""

from flask import abort, flash, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from stocktake.api.browse import pile_of
from stocktake.api.review import review as give_verdict
from stocktake.model.errors import LedgerBusy, UsageError
from stocktake.model.results import Review
from stocktake.model.text import some
from stocktake.web.context import number, opened, page

_EXAMPLES = 8
_CHANGES_A_PAGE = 100


def review() -> str:
    field, cause, segment = (
        request.args.get("field"),
        request.args.get("cause"),
        request.args.get("segment"),
    )
    only = (field, cause) if field and cause else None
    with opened() as ledger:
        size = _CHANGES_A_PAGE if only else _EXAMPLES
        held = ledger.held(size, only, segment, request.args.get("after") or "")
        piled = [pile.alert for pile in held.piles]
        unpiled = [a for a in ledger.alerts if any(part not in piled for part in a.each)]
        alerts = [] if only else unpiled
        return page(
            "review", ledger, held=held, alerts=alerts, only=only, segment=segment, pile_of=pile_of
        )


def settle() -> ResponseReturnValue:
    """What is settled is named in the address, where any text survives a browser unchanged."""
    verdict, seen_run = request.form.get("verdict"), number("seen_run")
    field, cause, alert = (
        request.args.get("field"),
        request.args.get("cause"),
        request.args.get("alert"),
    )
    if verdict not in ("accept", "reject") or seen_run is None or not (alert or (field and cause)):
        abort(400, "The form does not say what to settle.")
    try:
        settled = give_verdict(
            g.sources.load(g.name),
            verdict="accept" if verdict == "accept" else "reject",
            field=field,
            cause=cause,
            segment=request.args.get("segment"),
            alert=alert,
            seen_run=seen_run,
            examples=0,
            db=g.sources.db,
            clock=g.clock,
        )
    except LedgerBusy:
        flash("A run is writing to the ledger, so nothing was settled. Try when it ends.", "bad")
    except UsageError as error:
        flash(str(error), "bad")
    else:
        flash(_outcome(settled), "good" if settled.run else "warn")
    return redirect(url_for("review"), 303)


def _outcome(settled: Review) -> str:
    if settled.run is None:
        return f"There was nothing to {settled.verdict}."
    count = sum(group.count for group in settled.held)
    what = some(count, "change") if count else some(len(settled.alerts), "alert")
    done = "Accepted" if settled.verdict == "accept" else "Rejected"
    return f"{done} {what}. Recorded as run {settled.run}."
