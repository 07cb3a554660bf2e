"""`stocktake backtest`."""

from itertools import pairwise
from typing import Any

import click
from rich.console import Console
from rich.text import Text

from stocktake.api.backtest import backtest
from stocktake.cli.options import PATH, json_option, print_json, source_argument
from stocktake.cli.text import console, plain, table
from stocktake.intake.files import FORMATS
from stocktake.model.alerts import parts_of
from stocktake.model.results import STATUS, Backtest, BacktestDay, HeldGroup
from stocktake.model.text import some


@click.command("backtest")
@source_argument
@click.argument("files", type=PATH, nargs=-1, required=True, metavar="FILE...")
@click.option("--accept", is_flag=True, help="Play an operator who accepts every alert.")
@click.option(
    "--complete/--incomplete", default=False, help="Whether each file lists the whole catalog."
)
@click.option("--column", multiple=True, metavar="FIELD=NAME", help="The file's name for a field.")
@click.option(
    "--format",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="By default, the content decides.",
)
@click.option("--encoding", default="utf-8", help="Of a file with no byte-order mark.")
@click.option("--sheet", metavar="NAME", help="By default, the one with the source's columns.")
@json_option
def backtest_command(
    source: str, files: tuple[str, ...], column: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Replay past snapshots, and show what would have been held and told, and on which day.

    Each FILE is one run, and a folder stands for its files. They are taken by the dates in their
    names, or else in order. The source's ledger is not touched, and nothing is sent.
    """
    if not all("=" in pair for pair in column):
        raise click.BadParameter("write FIELD=NAME.", param_hint="--column")
    columns = dict(pair.split("=", 1) for pair in column)
    found = backtest(source, *files, columns=columns, **options)
    if as_json:
        print_json(found)
    else:
        _show(console(), found)


def _show(out: Console, found: Backtest) -> None:
    grid = table("day", "file", "items", "held", "told", right=("items", "held"))
    for before, day in pairwise([BacktestDay(day=0, date=None, file=""), *found.days]):
        if told := _told(day, before):
            held = sum(group.count for group in day.held)
            counts = f"{day.items.seen:,}", f"{held:,}" if held else ""
            grid.add_row(day.date or str(day.day), plain(day.file), *counts, Text("\n").join(told))
    if grid.row_count:
        out.print(grid, "")
    alerted = sum(bool(day.alerts or day.refused) for day in found.days)
    fresh = sum(bool(day.new_alerts or day.refused) for day in found.days)
    left = sum(group.count for group in found.days[-1].held)
    out.print(
        f"{alerted:,} of {some(len(found.days), 'run')} would have needed someone, {fresh:,} of "
        f"them for something new. The last one holds {some(left, 'change')}."
    )


def _told(day: BacktestDay, before: BacktestDay) -> list[Text]:
    """What is new on this day."""
    if day.refused:
        return [Text.assemble(("REFUSED ", "bold red"), plain(day.refused))]
    news = [alert for alert in day.alerts if alert.id in day.new_alerts]
    told = [Text.assemble(("ALERT ", "bold red"), plain(alert.message)) for alert in news]
    known = {(part.field, part.cause) for part in parts_of(news)}
    known |= {(group.field, group.cause) for group in before.held}
    told += (_notice(group) for group in day.held if (group.field, group.cause) not in known)
    if not day.alerts and any(alert.kind == "held" for alert in before.alerts):
        told.append(Text("No alert stands now.", "dim"))
    return told


def _notice(group: HeldGroup) -> Text:
    what = some(group.count, "removal")
    if group.field != STATUS:
        what = f"{some(group.count, 'change')} to {group.field}"
    said = f"{what} held, such as {group.changes[0].key}. {group.why}"
    return Text.assemble(("notice ", "blue"), plain(said))
