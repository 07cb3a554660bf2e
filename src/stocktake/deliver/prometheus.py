"""Statuses in Prometheus's text format, for node_exporter's textfile collector or a Pushgateway."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from stocktake.model.status import SourceStatus

_GAUGES = {
    "healthy": "1 if the source needs no one.",
    "overdue": "1 if a run is overdue.",
    "last_run_timestamp_seconds": "When the latest full run finished.",
    "items": "Items that the latest full run saw.",
    "job_success_ratio": "Of the latest jobs, the share that committed a run.",
    "field_coverage_ratio": "Of the items due, the share whose field the latest run observed.",
    "field_coverage_recent_ratio": "The same, across the latest runs.",
    "completeness_ratio": "The estimate of completeness, and the ends of its interval.",
    "alerts": "Standing alerts.",
}


def prometheus_text(statuses: Iterable[SourceStatus]) -> str:
    registry, gauges = CollectorRegistry(), dict[str, Gauge]()
    for status in statuses:
        for name, labels, value in _samples(status):
            labels = {"source": status.source, **labels}
            if name not in gauges:
                gauges[name] = Gauge(f"stocktake_{name}", _GAUGES[name], labels, registry=registry)
            gauges[name].labels(**labels).set(value)
    return generate_latest(registry).decode()


def _samples(status: SourceStatus) -> Iterator[tuple[str, dict[str, str], float]]:
    yield "healthy", {}, int(status.health == "healthy")
    yield "overdue", {}, int(status.overdue)
    if status.finished_at:
        finished = datetime.fromisoformat(status.finished_at).timestamp()
        yield "last_run_timestamp_seconds", {}, finished
        yield "items", {}, status.items
    if status.job_success is not None:
        yield "job_success_ratio", {}, status.job_success
    for name, share in status.latest_field_coverage.items():
        yield "field_coverage_ratio", {"field": name}, share
    for name, share in status.field_coverage.items():
        yield "field_coverage_recent_ratio", {"field": name}, share
    for bound in ("estimate", "low", "high") if status.completeness else ():
        yield "completeness_ratio", {"bound": bound}, getattr(status.completeness, bound)
    for kind, count in Counter(alert.kind for alert in status.alerts).items():
        yield "alerts", {"kind": kind}, count
