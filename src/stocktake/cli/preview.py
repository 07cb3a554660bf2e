"""`stocktake try`."""

import sys

import click

from stocktake.api.collect import preview
from stocktake.cli.options import ALERTS, db_option, json_option, print_json
from stocktake.cli.several import each_source
from stocktake.cli.show_preview import show_preview
from stocktake.cli.text import console


@click.command("try")
@each_source
@click.option("--items", type=click.IntRange(1), default=5, show_default=True, help="To read.")
@click.option(
    "--requests", type=click.IntRange(1), default=4, show_default=True, help="Down each route."
)
@db_option
@json_option
def try_command(source: str, items: int, requests: int, db: str | None, as_json: bool) -> None:
    """Preview a few items and each route. It neither reads nor writes a ledger.

    Exits with 3 if a route lists nothing, or a required field is on no item.
    """
    found = preview(source, items=items, requests=requests)
    if as_json:
        print_json(found)
    else:
        show_preview(console(), found)
    sys.exit(0 if found.healthy else ALERTS)
