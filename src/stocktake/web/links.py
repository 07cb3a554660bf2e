"""Where an alert leads."""

from flask import url_for

from stocktake.api.browse import pile_of
from stocktake.model.alerts import Alert


def links_of(alert: Alert) -> list[tuple[str, str]]:
    """Labels and addresses, the most useful first."""
    links = []
    if pile := pile_of(alert):
        links.append(("Review the changes", url_for("review", field=pile[0], cause=pile[1])))
    elif alert.kind in ("field_coverage", "unreadable", "field_vanished", "conflict"):
        links.append(("See the items", url_for("items", unknown=alert.field or "*")))
    elif alert.segment is not None:
        links.append(("See the segment", segment_url(alert.segment)))
    if alert.route:
        links.append(("See the route", "#routes"))
    if alert.kind == "contract":
        links.append(("See the completeness", "#completeness"))
    return links


def segment_url(segment: str) -> str:
    return url_for("items", segment=segment) if segment else url_for("items", unsegmented=1)
