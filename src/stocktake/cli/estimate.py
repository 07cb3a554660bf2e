"""`stocktake estimate` and `stocktake plan`."""

import sys
from typing import Any

import click
from rich.box import SIMPLE_HEAD
from rich.table import Table
from rich.text import Text

from stocktake.api import estimate as api
from stocktake.cli.options import ALERTS, PATH, json_option, print_json
from stocktake.cli.show_coverage import show_coverage
from stocktake.cli.text import console
from stocktake.coverage.planning import plan_route
from stocktake.coverage.shares import percent, percent_range
from stocktake.model.coverage import Plan


@click.command()
@click.argument("files", type=PATH, nargs=-1, required=True, metavar="FILE FILE [FILE]...")
@click.option("--total", type=int, help="The site's exact count, for the same scope.")
@click.option("--rough-size", type=int, help="A guess at the size, to check the overlap against.")
@click.option("--column", help="In a table, the ids' header or position. `line` takes whole lines.")
@click.option("--encoding", default="utf-8", help="Of files with no byte-order mark.")
@json_option
def estimate(files: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Estimate completeness from lists of ids, each found another way.

    A file has one id on each line, in the site's order, or is a CSV file or a workbook. Exits with
    3 when the lists support no estimate.
    """
    coverage = api.estimate(files, **options)
    if as_json:
        print_json(coverage)
    else:
        show_coverage(console(), coverage, in_full=True)
    sys.exit(0 if coverage.size else ALERTS)


@click.command()
@click.option("--size", type=int, required=True, help="The catalog's rough size.")
@click.option("--first", type=int, help="Items that the first route lists.")
@click.option(
    "--second", type=int, help="Items that the second would list. Default: several sizes."
)
@click.option("--budget", type=int, help="Requests to split between two routes.")
@click.option(
    "--per-request",
    type=(float, float),
    default=(1, 1),
    metavar="FIRST SECOND",
    help="Items that one request lists, on each route.",
)
@click.option("--probe", type=int, help="Live items that a random probe would draw.")
@click.option("--density", type=float, default=1.0, help="The share of ids that are live.")
@json_option
def plan(size: int, as_json: bool, **options: Any) -> None:
    """See what a second route or a probe would show, before spending requests on it."""
    planned = plan_route(size, **options)
    if as_json:
        print_json(planned)
        return
    terminal = console()
    if planned.routes:
        terminal.print(_routes(planned))
    terminal.print(_probes(planned))
    for warning in planned.warnings:
        terminal.print(Text.assemble(("Warning: ", "yellow"), warning))


def _table(title: str, *headers: str) -> Table:
    table = Table(title=title, title_justify="left", title_style="bold", box=SIMPLE_HEAD)
    for header in headers:
        table.add_column(header, justify="right")
    return table


def _routes(planned: Plan) -> Table:
    split = ["Requests"] if planned.routes[0].requests else []
    headers = "First", "Second", "Overlap", "Found", "Size", "Completeness"
    table = _table("Two routes, if they are independent", *split, *headers)
    for route in planned.routes:
        table.add_row(
            *(["{:,} + {:,}".format(*route.requests)] if route.requests else []),
            *(f"{count:,.0f}" for count in (route.first, route.second, route.overlap, route.found)),
            "–" if route.margin is None else f"±{route.margin:.1%}",
            percent_range(route.completeness) if route.completeness else "no estimate",
        )
    return table


def _probes(planned: Plan) -> Table:
    table = _table("A random probe", "Live items", "Requests", "Completeness", "With no miss")
    for probe in planned.probes:
        counts = f"{probe.size:,}", f"{probe.requests:,}"
        table.add_row(*counts, percent_range(probe.completeness), f"≥ {percent(probe.best_low)}")
    return table
