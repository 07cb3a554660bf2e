"""Lets the alert for a broken field or listing say that a repair is ready."""

from msgspec.structs import replace

from stocktake.ledger import Ledger
from stocktake.model.alerts import Alert
from stocktake.model.mending import Mend
from stocktake.model.report import Report
from stocktake.repair.sampling import BROKEN
from stocktake.repair.source import Mending, usual_outcome

_STEP = "See it with `stocktake repair`, and add --apply to make it."


def announce_repair(ledger: Ledger, report: Report) -> None:
    """After the run's commit, and before anyone is told of it."""
    if not _may_be_redesigned(ledger, report):
        return
    ready = [mend for mend in Mending(ledger).mends() if mend.edits]
    told = {alert.id: _with_repair(alert, ready) for alert in report.alerts}
    if list(told.values()) != report.alerts:
        report.alerts, memory = list(told.values()), ledger.memory()
        memory.alerts = [told.get(alert.id, alert) for alert in memory.alerts]
        with ledger.db.transaction():
            ledger.remember(memory)
            ledger.runs.amend(report)


def _may_be_redesigned(ledger: Ledger, report: Report) -> bool:
    """The search takes a few seconds, which other alerts are spared."""
    parts = [part for alert in report.alerts for part in alert.each]
    fields = (report.fields[part.field] for part in parts if part.field in report.fields)
    is_unread = any(reason in BROKEN for counts in fields for reason in counts.reasons)
    return is_unread or any(usual_outcome(ledger, one.route) for one in parts if one.route)


def _with_repair(alert: Alert, ready: list[Mend]) -> Alert:
    subjects = {(part.field, None) if part.field else (None, part.route) for part in alert.each}
    own = [one for one in ready if (one.field, None if one.field else one.route) in subjects]
    if not own:
        return alert
    said = f"A repair is ready for {', '.join(dict.fromkeys(mend.subject for mend in own))}"
    proof = f": it {own[0].finding}" if len(own) == 1 and own[0].field else ""
    return replace(alert, message=f"{alert.message} {said}{proof}.", next_step=_STEP)
