"""Where a count or an alert leads, and how a command is typed."""

from typing import Any

from flask import g, request, url_for

from stocktake.browse.held import pile_of
from stocktake.ledger.opening import locate
from stocktake.ledger.postgres_address import is_address, parse_address, shown_address
from stocktake.model.alerts import Alert
from stocktake.model.systems import shell_word
from stocktake.run.report import as_typed
from stocktake.source import Source

_OF_UNKNOWNS = "field_coverage", "unreadable", "field_vanished", "conflict"
_LEFT_BEHIND = "after", "address", "skip", "from", "token", "name", "endpoint", "self"


def links_of(alert: Alert, source: Source, run: int | None = None) -> list[tuple[str, str]]:
    """Labels and addresses, the most useful first. `run` is given for an alert that has passed."""

    def to(endpoint: str, **values: Any) -> str:
        return url_for(endpoint, name=source.name, **values)

    links = [("See the repair", to("repair"))] * (not run and "stocktake repair" in alert.next_step)
    if found := _to_items(alert, source, run):
        links.append((found[0], to(found[1], **found[2])))
    for name in [part.segment for part in alert.each if part.segment][:3]:
        links.append((f"See {name[:40]}", to("segment", segment=name)))
    home = to("run", number=run) if run else to("overview")
    if alert.route:
        links.append(("See the route", f"{home}#routes"))
    if alert.kind == "contract":
        links.append(("See the completeness", f"{home}#completeness"))
    return links


def _to_items(
    alert: Alert, source: Source, run: int | None
) -> tuple[str, str, dict[str, Any]] | None:
    """A label, an endpoint and its parameters."""
    is_one, pile = len({part.field for part in alert.each}) == 1, pile_of(alert)
    unknown = {
        "run": run,
        "unknown": alert.field if is_one and alert.field in source.columns else "*",
    }
    if pile and run is None:
        return (
            "Review the changes",
            "review",
            {"field": pile[0], "cause": pile[1]} if is_one else {},
        )
    if pile and alert.field in source.columns:
        return "See what was held", "items", unknown | {"reason": "held"}
    return ("See the items", "items", unknown) if alert.kind in _OF_UNKNOWNS else None


def in_segment(name: str) -> dict[str, Any]:
    return {"segment": name} if name else {"unsegmented": 1}


def here(**changed: Any) -> str:
    """This page with some parameters changed, from its first screenful."""
    return there(request.endpoint or "", **changed)


def there(endpoint: str, **changed: Any) -> str:
    asked: dict[str, Any] = {
        n: v for n, v in request.args.items() if v and n.isalpha() and n not in _LEFT_BEHIND
    }
    return url_for(endpoint, **asked | changed)


def typed(text: str, source: Source, keys: tuple[str, ...] = ()) -> str:
    """With its commands ready to run. A ledger's address is given without its password."""
    location = locate(source, g.served.db)
    alert = Alert(kind="", message="", next_step=text, keys=keys)
    said = alert.for_source(as_typed(source, location)).next_step
    if is_address(location):
        said = said.replace(
            "--db URL", f"--db {shell_word(shown_address(parse_address(location)))}"
        )
    return said
