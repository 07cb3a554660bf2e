"""Draws up a contract from a run's report, the ledger's standing alerts and the source file."""

from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec.structs import replace

from stocktake.decide.alerts import joined
from stocktake.deliver.contract import concluded
from stocktake.discover import fixed_filters
from stocktake.model.alerts import Alert, parts_of
from stocktake.model.contract import Access, Contract, FieldTerms, RouteTerms
from stocktake.model.coverage import Coverage
from stocktake.model.memory import Memory
from stocktake.model.report import Report
from stocktake.model.routes import RouteOutcome
from stocktake.source import Source
from stocktake.source.credentials import is_credential
from stocktake.source.routes import Route


def draw_up(
    source: Source,
    report: Report,
    memory: Memory,
    coverage: Coverage,
    fields: dict[str, FieldTerms],
    now: float,
) -> Contract:
    terms, measured_at = source.contract, datetime.fromisoformat(report.started_at)
    own_routes = source.routes if report.kind == "collect" else {}
    contract = Contract(
        source=source.name,
        run=report.run,
        scope=source.scope,
        scope_version=report.scope_version,
        key=source.item.named_by,
        segment=source.item.segment,
        routes={name: _route(r, own_routes.get(name)) for name, r in report.routes.items()},
        access=_access(source) if own_routes else None,
        overlap_check=coverage.overlap_check,
        coverage=coverage,
        freshness=report.freshness,
        fields=fields,
        alerts=_for_a_buyer(alert for alert in memory.alerts if alert.kind != "contract"),
        accepted_alerts=_for_a_buyer(_accepted(report, memory)),
        measured_at=measured_at,
        delivered_at=_moment(now),
        expires_at=measured_at,
        floor=terms.floor,
        segment_floor=terms.segment_floor,
        field_floor=terms.field_floor,
        current_floor=terms.current_floor if report.freshness else None,
        max_page_age=terms.max_page_age if report.freshness else None,
        min_routes=terms.min_routes,
        max_age=terms.max_age,
        cadence=terms.cadence or (source.alerts.every and f"Every {source.alerts.every}"),
        remedy=terms.remedy,
    )
    return concluded(contract)


def _accepted(report: Report, memory: Memory) -> list[Alert]:
    """What the run raised, and has since been accepted or has become a notice."""
    raised = parts_of([*report.alerts, *report.notices])
    settled = {*memory.accepted_alerts, *(part.id for part in parts_of(memory.notices))}
    return joined(part for part in raised if part.id in settled)


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(round(seconds, 3), UTC)


def _route(outcome: RouteOutcome, route: Route | None) -> RouteTerms:
    filters = fixed_filters(route) if route else {}
    return RouteTerms(
        mechanism=outcome.mechanism,
        filters={n: "(withheld)" if is_credential(n) else text for n, text in filters.items()},
        started_at=_moment(outcome.started_at) if outcome.started_at else None,
        finished_at=_moment(outcome.finished_at) if outcome.finished_at else None,
        found=outcome.found,
        claimed=outcome.claimed if outcome.claim_exact else None,
        complete=outcome.complete,
        sample=outcome.sample,
    )


def _access(source: Source) -> Access:
    http = source.http
    filters = [name for route in source.routes.values() for name in fixed_filters(route)]
    return Access(
        login=bool(source.login) or any(map(is_credential, [*http.headers, *filters])),
        proxy=bool(http.proxy),
        region=http.region,
    )


def _for_a_buyer(alerts: Iterable[Alert]) -> tuple[Alert, ...]:
    """Without the next step, which is the supplier's to take."""
    return tuple(replace(alert, next_step="", parts=[]) for alert in alerts)
