"""Several sources' runs, as one table with the worst first."""

from rich.console import Console
from rich.text import Text

from stocktake.cli.show_alerts import show_alerts
from stocktake.cli.text import percent, plain, table
from stocktake.coverage.shares import percent_range
from stocktake.model.report import Report
from stocktake.model.text import some
from stocktake.operate.many import Reports


def show_reports(console: Console, done: Reports) -> None:
    numbers = ["run", "items", "new", "gone", "values changed", "held"]
    grid = table("source", "", *numbers, "worst field", "complete", right=numbers)
    for failure in done.failures:
        grid.add_row(plain(failure.source), Text("failed", "bold red"))
    for report in done.reports:
        alerts = some(len(report.alerts), "alert")
        state = Text(alerts, "yellow") if report.alerts else Text("healthy", "green")
        grid.add_row(plain(report.source), state, *_figures(report))
    console.print(grid)
    for failure in done.failures:
        console.print(Text(f"\n{plain(failure.source)}", "bold"))
        console.print("\n".join(map(plain, str(failure.error).split("\n"))))
    for report in done.reports:
        unsent = [notice for notice in report.notices if notice.kind == "not_notified"]
        if report.alerts or unsent:
            console.print(Text(f"\n{plain(report.source)}", "bold"), end="")
        show_alerts(console, report.alerts, done.files[report.source])
        show_alerts(console, unsent, done.files[report.source], notices=True)


def _figures(report: Report) -> list[str]:
    items, fields, coverage = report.items, report.fields.values(), report.coverage
    changed, held = sum(one.changed for one in fields), sum(one.held for one in fields)
    shares = {n: one.coverage for n, one in report.fields.items() if one.coverage is not None}
    worst = min(shares, key=shares.__getitem__, default="")
    complete = coverage.completeness if coverage else None
    return [
        *(f"{count:,}" for count in (report.run, items.seen, items.new, items.gone, changed, held)),
        percent(shares.get(worst)) + f" {plain(worst)}" * (shares.get(worst, 1) < 1),
        percent_range(complete) if complete else coverage.grade if coverage else "–",
    ]
