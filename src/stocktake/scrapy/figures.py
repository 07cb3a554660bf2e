"""A run's report, in Scrapy's stats and log."""

import logging
from collections.abc import Mapping

from msgspec.structs import asdict
from scrapy.statscollectors import StatsCollector

from stocktake.model.report import Report


def set_stats(report: Report, counts: Mapping[str, int], stats: StatsCollector) -> None:
    figures: dict[str, object] = {"run": report.run, "alerts": len(report.alerts), **counts}
    figures |= {f"items/{name}": count for name, count in asdict(report.items).items() if count}
    for name, field in report.fields.items():
        for figure in "changed", "unchanged", "unknown", "held", "coverage":
            figures[f"fields/{name}/{figure}"] = getattr(field, figure)
        figures |= {f"fields/{name}/reasons/{why}": n for why, n in field.reasons.items()}
    if coverage := report.coverage:
        figures["coverage/grade"] = coverage.grade
        if coverage.completeness:
            figures["coverage/completeness"] = coverage.completeness.estimate
    for kind in {alert.kind for alert in report.alerts}:
        figures[f"alerts/{kind}"] = sum(alert.kind == kind for alert in report.alerts)
    for name, value in figures.items():
        stats.set_value(f"stocktake/{name}", value)


def log_report(report: Report, log: logging.Logger) -> None:
    changed = sum(field.changed for field in report.fields.values())
    unknown = sum(field.unknown for field in report.fields.values())
    log.info(
        "Run %d of %s: %d items seen, %d values changed, %d unknown.",
        *(report.run, report.source, report.items.seen, changed, unknown),
    )
    for level, found in (logging.INFO, report.notices), (logging.WARNING, report.alerts):
        for alert in found:
            said = f"{alert.message} {alert.next_step}".strip()
            log.log(
                level, "%s: %s", alert.kind, "".join(c if c.isprintable() else " " for c in said)
            )
