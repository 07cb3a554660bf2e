"""A run's summary: what changed, what is unknown and why, what is held, and what to do."""

from datetime import datetime

from rich.console import Console
from rich.table import Table
from rich.text import Text

from stocktake.cli.show_alerts import show_alerts
from stocktake.cli.show_coverage import show_coverage
from stocktake.cli.show_routes import show_routes
from stocktake.cli.text import percent, plain, table
from stocktake.model.freshness import Due, Freshness
from stocktake.model.report import FieldCounts, Report
from stocktake.model.text import some

_DUE: dict[Due, str] = {
    "new": "new",
    "hint": "by their hints",
    "unknown": "with an unknown value",
    "age": "by age",
    "full": "for a full run",
}


def show_report(console: Console, report: Report, source: str = "") -> None:
    """`source` is the file's path, for the commands that it suggests."""
    console.print(_headline(report))
    console.print(_items(report))
    console.print()
    console.print(_fields(report))
    if report.routes:
        console.print()
        show_routes(console, report.routes)
    if report.coverage:
        console.print()
        show_coverage(console, report.coverage)
    if report.freshness:
        console.print(_freshness(report.freshness))
    show_alerts(console, report.alerts, source)
    show_alerts(console, report.notices, source, notices=True)


def _headline(report: Report) -> Text:
    took = datetime.fromisoformat(report.finished_at) - datetime.fromisoformat(report.started_at)
    how = [
        *(["a retry"] if report.kind == "retry" else []),
        *([some(report.requests, "request")] if report.requests else []),
        "resumed" if report.resumed else f"{took.total_seconds():,.1f} s",
    ]
    alerts = some(len(report.alerts), "alert")
    return Text.assemble(
        (f"{plain(report.source)}, run {report.run}: ", "bold"),
        (alerts, "bold red") if report.alerts else ("healthy", "bold green"),
        (f" ({', '.join(how)})", "dim"),
    )


def _items(report: Report) -> str:
    items = report.items
    others = {
        "skipped": items.skipped,
        "new": items.new,
        "back": items.returned,
        "unseen": items.unseen,
        "gone": items.gone,
        "listed but never read": items.unread,
    }
    parts = [f"{count:,} {what}" for what, count in others.items() if count]
    return ", ".join([f"{some(items.seen, 'item')} seen", *parts])


def _freshness(freshness: Freshness) -> Text:
    due = ", ".join(f"{n:,} {why}" for kind, why in _DUE.items() if (n := freshness.due.get(kind)))
    said = Text.assemble(("Freshness: ", "bold"), freshness.statement)
    return said.append(f"\nPages due: {due}." if due else "", "dim")


def _fields(report: Report) -> Table:
    trend = report.trend.field_coverage if report.trend.jobs > 1 else {}
    numbers = ["changed", "unchanged", "unknown", "held", "observed", *(["lately"] * bool(trend))]
    has_reasons = any(counts.reasons for counts in report.fields.values())
    shown = table("field", *numbers, *(["why unknown"] * has_reasons), right=numbers)
    for name, counts in report.fields.items():
        shown.add_row(
            plain(name),
            _count(counts.changed, "cyan"),
            _count(counts.unchanged, ""),
            _count(counts.unknown, "yellow"),
            _count(counts.held, "red"),
            percent(counts.coverage),
            *([Text(percent(trend.get(name)), "dim")] * bool(trend)),
            *([_reasons(counts)] * has_reasons),
        )
    return shown


def _count(count: int, style: str) -> Text:
    return Text(f"{count:,}", style if count else "dim")


def _reasons(counts: FieldCounts) -> str:
    reasons = [f"{count:,} {reason}" for reason, count in counts.reasons.items()]
    return ", ".join(reasons if len(reasons) <= 3 else [*reasons[:2], "…"])
