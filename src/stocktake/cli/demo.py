"""The `demo` command."""

from __future__ import annotations

import sys
import textwrap
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stocktake.cli.options import PATH, json_option, print_json
from stocktake.model.systems import shell_word, wait_awake

if TYPE_CHECKING:
    from rich.console import Console

    from stocktake.demo import Day, Demo
    from stocktake.demo.score import Score
    from stocktake.model.report import Report

_OPENING = (
    "Two scrapers collect from one shop with the same selectors: one that overwrites its table, "
    "and stocktake. Each day, both are checked against what the shop really charges."
)


@click.command()
@click.option(
    "--output",
    "folder",
    type=PATH,
    metavar="DIR",
    help="A new folder for the source file, the ledger and the delivery. Default: stocktake-demo.",
)
@click.option("--keep-open", is_flag=True, help="Leave the shop open afterwards, until Ctrl-C.")
@click.option(
    "--market", is_flag=True, help="Open three shops, and write a list of their addresses."
)
@json_option
def demo(folder: str | None, keep_open: bool, market: bool, as_json: bool) -> None:
    """Collect for nine days from a practice shop, offline."""
    if market:
        _open_market(Path(folder or "."))
        return
    from stocktake.cli import text
    from stocktake.demo import run_demo
    from stocktake.demo.shop import Shop

    console = text.console(stderr=as_json)
    with Shop() as shop:
        played = run_demo(folder, shop=shop, on_day=None if as_json else partial(_day, console))
        if as_json:
            print_json(played)
        else:
            _ending(console, played)
        if keep_open:
            console.print(f"\nThe shop is open at {shop.url}, for `run` and `try`. Ctrl-C ends it.")
            with suppress(KeyboardInterrupt):
                wait_awake(threading.Event().wait)


def _open_market(folder: Path) -> None:
    from stocktake.demo.market import Market

    with Market(folder) as market, suppress(KeyboardInterrupt):
        click.echo(f"Three practice shops are open, and {market.list} lists their pages.")
        click.echo("Work in another terminal. Here, Enter starts a new day and Ctrl-C ends it all.")
        for day, _ in enumerate(sys.stdin, 2):
            market.next_day()
            click.echo(f"Day {day}: prices and stock have moved.")
        wait_awake(threading.Event().wait)


def _day(console: Console, day: Day) -> None:
    if day.number == 1:
        _say(console, _OPENING)
    console.print(f"\nDay {day.number}: {day.title}", style="bold")
    _say(console, day.event, label="")
    for label, said in _mending(day):
        _say(console, said, "cyan", label)
    _say(console, _verdict(day.overwriting), _colour(day.overwriting), "overwriting")
    ours = f"{_verdict(day.stocktake)} ({', '.join(_doings(day.report))})"
    _say(console, ours, _colour(day.stocktake), "stocktake")
    # The first alert that bears on the prices; `stocktake run` would list them all.
    for alert in [a for a in day.report.alerts if a.field in (None, "price")][:1]:
        _say(console, alert.message, "yellow", "alert")


def _mending(day: Day) -> Iterator[tuple[str, str]]:
    if not (day.repair and day.repair.replay):
        return
    for mend in day.repair.ready:
        yield "repair", f"{mend.edits[0].new} {mend.finding}"
    prices = ", then ".join(f"${row['value']:.2f} from {row['from'][:10]}" for row in day.recovered)
    count = day.repair.replay.recovered["price"]
    yield "replay", f"{count} prices of the two lost days recovered, the one-day sale among them"
    yield "history", f"{day.recovered[0]['key']} cost {prices}"


def _say(console: Console, said: str, style: str = "", label: str | None = None) -> None:
    margin = "" if label is None else f"  {label:13}" if label else "  "
    for line in textwrap.wrap(said, max(20, min(console.width, 100) - len(margin))):
        console.print(margin, style="dim", end="")
        console.print(line, style=style)
        margin = " " * len(margin)


def _colour(score: Score) -> str:
    return "red" if score.errors else "green"


def _verdict(score: Score) -> str:
    if score.marked and not score.errors:
        return f"{score.right} prices right, {score.marked} out of date and marked as unknown"
    if not score.errors:
        return f"all {score.right} prices right"
    faults = {
        "prices wrong": score.wrong,
        "prices erased": score.blank,
        "products lost": score.lost,
        "withdrawn products kept": score.withdrawn,
    }
    said = ", ".join(f"{count} {what}" for what, count in faults.items() if count)
    if example := score.example:
        said += f" ({example.sku} costs ${example.true:.2f}, stored as ${example.stored:.2f})"
    return said


def _doings(report: Report) -> Iterator[str]:
    price, search = report.fields["price"], report.routes["search"]
    counts = {
        "new": report.items.new,
        "changed": price.changed - report.items.new,
        "unknown and kept": price.unknown - price.held,
        "held": price.held,
        "gone": report.items.gone,
    }
    yield from (f"{count} {what}" for what, count in counts.items() if count > 0)
    if not any(counts.values()):
        yield "no change"
    if len(search.slices) > 1:
        yield "search sliced by price"
    if (unlisted := report.items.seen - search.found) > 0:
        yield f"{unlisted} read at their own addresses"


def _ending(console: Console, played: Demo) -> None:

    def errors(scores: list[Score]) -> str:
        return f"{sum(s.errors for s in scores)} on {sum(s.errors > 0 for s in scores)} days"

    coverage = played.days[-1].report.coverage
    console.print("\nThe delivery", style="bold")
    _say(console, coverage.statement if coverage else "", label="")
    theirs = errors([day.overwriting for day in played.days])
    ours = sum(day.stocktake.errors for day in played.days)
    console.print(f"\nErrors stored: overwriting {theirs}, stocktake {ours}.", style="bold")
    source, delivery = shell_word(played.source), shell_word(played.delivery)
    console.print(f"\nOpen {played.delivery}/contract.html, and explore the ledger:")
    for command in (
        f"why {source} LS-1001 price",
        f"history {source} LS-1002 --field price",
        f"changes {source} --since 1",
        f"export {source} --format csv --as-of 3",
        f"status {source}",
        f"verify {delivery}",
    ):
        console.print(f"  stocktake {command}", style="cyan", soft_wrap=True)
