"""`stocktake review`."""

import click
from rich.console import Console
from rich.text import Text

from stocktake.api.review import review
from stocktake.cli.options import db_option, json_option, print_json
from stocktake.cli.several import each_source
from stocktake.cli.show_alerts import show_alerts, typed
from stocktake.cli.text import console, plain, shown, table
from stocktake.model.alerts import Alert
from stocktake.model.results import HeldGroup, Review
from stocktake.model.text import some


@click.command("review")
@each_source
@click.option("--field", help="Only this field; removals are the field _status.")
@click.option("--segment", help="Only this segment.")
@click.option("--alert", metavar="ID", help="Only this alert, and the changes that it holds.")
@click.option("--cause", help="Only the changes held for this cause, such as drift.")
@click.option("--key", help="Only this item.")
@click.option("--rejected", is_flag=True, help="The values rejected earlier, to accept after all.")
@click.option("--accept", is_flag=True, help="Write the changes, and tolerate the alerts.")
@click.option("--reject", is_flag=True, help="Keep the old values, and ignore these ones.")
@click.option(
    "--examples", type=click.IntRange(0), default=8, show_default=True, help="Of each group."
)
@db_option
@json_option
def review_command(
    source: str,
    field: str | None,
    segment: str | None,
    alert: str | None,
    cause: str | None,
    key: str | None,
    rejected: bool,
    accept: bool,
    reject: bool,
    examples: int,
    db: str | None,
    as_json: bool,
) -> None:
    """Show held changes, before and after, and standing alerts, and settle them."""
    if accept and reject:
        raise click.UsageError("Give --accept or --reject, not both.")
    found = review(
        source,
        verdict="accept" if accept else "reject" if reject else None,
        field=field,
        segment=segment,
        alert=alert,
        cause=cause,
        key=key,
        rejected=rejected,
        examples=examples,
        db=db,
    )
    if as_json:
        print_json(found)
    elif found.verdict:
        _show_verdict(console(), found, source)
    else:
        _show_pending(console(), found, source, rejected)


def _show_pending(out: Console, found: Review, source: str, rejected: bool) -> None:
    command = typed("review", source)
    if not found.held and not found.alerts:
        out.print("No value is rejected." if rejected else "Nothing is held, and no alert stands.")
    for group in found.held:
        _show_group(out, group, "rejected" if rejected else "held")
    for group in found.rejected:
        _show_group(out, group, "rejected")
    show_alerts(out, _besides(found.alerts, found.held), source)
    show_alerts(out, _besides(found.notices, found.held), source, notices=True)
    if not rejected and (found.held or found.alerts):
        out.print(
            f"\nSettle all of this with `{command} --accept` or --reject, or a part with "
            "--field, --segment, --key or --alert."
        )
    if found.rejected or (rejected and found.held):
        out.print(f"\nTake a rejection back with `{command} --rejected --accept`.")


def _besides(alerts: list[Alert], groups: list[HeldGroup]) -> list[Alert]:
    told = {(group.field, group.cause) for group in groups}
    return [a for a in alerts if a.kind != "held" or (a.field, a.cause) not in told]


def _show_group(out: Console, group: HeldGroup, state: str) -> None:
    title = f"{plain(group.field)}: {some(group.count, 'change')} {state}."
    out.print(Text.assemble((title, "bold"), f" {plain(group.why)}"))
    grid = table("key", "segment", "before", "after", "page")
    for change in group.changes:
        after = shown(change.after)
        if group.cause == "currency" and change.currency:
            after.append(f" {plain(change.currency)}")
        cells = shown(change.key), shown(change.segment), shown(change.before), after
        grid.add_row(*cells, (change.content_hash or "")[:12])
    out.print(grid)
    if more := group.count - len(group.changes):
        out.print(Text(f"and {more:,} more", "dim"))


def _show_verdict(out: Console, found: Review, source: str) -> None:
    if found.run is None:
        out.print(f"There was nothing to {found.verdict}.")
        return
    done = "Accepted" if found.verdict == "accept" else "Rejected"
    for group in found.held:
        out.print(f"{done} {some(group.count, 'change')} to {plain(group.field)}.")
    for alert in found.alerts:
        out.print(f"{done} the alert {alert.id}.")
    undo = f"{typed('revert', source)} {found.run}"
    out.print(Text(f"Recorded as run {found.run}. `{undo}` takes it back.", "dim"))
