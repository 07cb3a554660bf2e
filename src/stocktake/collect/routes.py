"""What the routes of a run have to say, taken together."""

from collections.abc import Mapping

from msgspec.structs import replace

from stocktake.discover import Planner
from stocktake.model.alerts import Alert
from stocktake.model.routes import RouteOutcome


def route_findings(
    planners: Mapping[str, Planner], outcomes: Mapping[str, RouteOutcome]
) -> tuple[list[Alert], list[Alert]]:
    """Alerts and notices. A gap that another route closed needs no action."""
    alerts: list[Alert] = []
    notices: list[Alert] = []
    # A route that only counts its items reads none of those that another one missed.
    reading = {name: outcomes[name] for name, one in planners.items() if not one.route.list_only}
    for name, planner in planners.items():
        outcome = outcomes[name]
        closer = next((other for other, o in reading.items() if _closes(o, outcome)), None)
        notices += planner.notices()
        for alert in planner.alerts():
            if alert.kind == "route_incomplete" and outcome.sample:
                notices.append(alert)
            elif alert.kind == "route_incomplete" and closer:
                said = f"{alert.message} The route {closer} closed the gap."
                notices.append(replace(alert, message=said))
            else:
                alerts.append(alert)
    return alerts, notices


def _closes(other: RouteOutcome, short: RouteOutcome) -> bool:
    """Only a count by the site shows that nothing is left."""
    if not other.complete or other.sample or not short.found:
        return False
    if short.claimed is not None and short.claim_exact:
        return other.found >= short.claimed
    return other.claim_exact and other.found >= max(short.found, short.claimed or 0)
