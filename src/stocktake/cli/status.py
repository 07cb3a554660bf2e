"""`stocktake status`."""

import sys

import click

from stocktake.api.status import status
from stocktake.cli.options import ALERTS, db_option, json_option, print_json, sources_argument
from stocktake.model.status import SourceStatus
from stocktake.source.folders import Sources

_STYLES = {"healthy": "green", "never_run": "dim", "alerts": "yellow"}


@click.command("status")
@sources_argument
@click.option("--prometheus", is_flag=True, help="Print Prometheus's text format, and exit 0.")
@db_option
@json_option
def status_command(sources: Sources, prometheus: bool, db: str | None, as_json: bool) -> None:
    """Show job success, field coverage, completeness and standing alerts, worst source first.

    Exits with 3 if a run is overdue, a job failed or an alert stands.
    """
    found = status(sources, db=db)
    if prometheus:
        from stocktake.deliver.prometheus import prometheus_text

        click.echo(prometheus_text(found), nl=False)
        return
    if as_json:
        print_json({"sources": found})
    else:
        _show(found)
    sys.exit(0 if all(one.health in ("healthy", "never_run") for one in found) else ALERTS)


def _show(found: list[SourceStatus]) -> None:
    from rich.text import Text

    from stocktake.cli.show_alerts import show_alerts
    from stocktake.cli.text import console, percent, plain, table
    from stocktake.coverage.shares import percent_range

    out, numbers = console(), ["seen", "jobs ok"]
    grid = table(
        "source", "", "last run (UTC)", *numbers, "worst field lately", "complete", right=numbers
    )
    for one in found:
        worst = min(one.field_coverage, key=one.field_coverage.__getitem__, default=None)
        share = one.field_coverage.get(worst or "")
        grid.add_row(
            plain(one.source),
            Text(one.health.replace("_", " "), _STYLES.get(one.health, "bold red")),
            (one.finished_at or "–")[:16].replace("T", " "),
            f"{one.items:,}",
            percent(one.job_success),
            percent(share) + (f" {plain(worst)}" if share is not None and share < 1 else ""),
            percent_range(one.completeness) if one.completeness else one.grade,
        )
    out.print(grid)
    for one in found:
        if any((one.problem, one.overdue, one.alerts, one.notices)):
            out.print(
                Text(f"\n{plain(one.source)}", "bold"), end="\n" * bool(one.problem or one.overdue)
            )
        if one.overdue:
            out.print(f"A run was due by {one.due_at or 'now'}. Check its schedule.")
        if one.problem:
            out.print(plain(one.problem))
        show_alerts(out, one.alerts, one.file)
        show_alerts(out, one.notices, one.file, notices=True)
