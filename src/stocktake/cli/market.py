"""`stocktake compare` and `stocktake digest`."""

import sys
from collections import Counter
from typing import Any

import click

from stocktake.api import market
from stocktake.cli.options import PATH, db_option, json_option, print_json, sources_argument
from stocktake.cli.outcome import exit_on
from stocktake.deliver.tables import FORMATS
from stocktake.market.compare import Compared
from stocktake.market.comparison import Comparison, side_by_side
from stocktake.market.digest_forms import headline, message_lines, money, period, signed
from stocktake.market.offers import Offer, is_same_currency
from stocktake.model.errors import UsageError
from stocktake.model.text import plain, some
from stocktake.source.folders import Sources

_SHOWN_ROWS, _SHOWN_SOURCES, _SHOWN_KEYS = 40, 5, 5
_ON_HELP = "The field that matches items: gtin, or mine and then theirs, as in sku=my_sku."


@click.command()
@click.argument("mine", type=PATH)
@click.argument("rivals", type=PATH, metavar="RIVAL...", nargs=-1, required=True)
@click.option("--on", metavar="FIELD", required=True, help=_ON_HELP)
@click.option("--currency", metavar="CODE", help="That of my prices, where they don't say.")
@click.option(
    "--format",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="By default, what the output's name ends in, or else a table to read.",
)
@click.option("--output", "-o", type=PATH, metavar="PATH", help="Replaced atomically.")
@db_option
def compare(
    mine: str, rivals: tuple[str, ...], output: str | None, format: str | None, **options: Any
) -> None:
    """Put each of my items beside its matches, and name the cheapest.

    MINE is a source, or a spreadsheet of my prices. An offer that is unconfirmed,
    sold out or in another currency is never the cheapest.
    """
    path = None if output == "-" else output
    if not path and sys.stdout.isatty() and format in ("parquet", "xlsx"):
        raise UsageError(f"A terminal can't show {format}. Name a file with --output.")
    target = path or (sys.stdout.buffer if format or output else None)
    comparison = market.compare(mine, *rivals, output=target, format=format, **options)
    if target is None:
        _show(comparison)
    exit_on(comparison.failures)


@click.command()
@sources_argument
@click.option(
    "--since",
    metavar="RUN_OR_TIME",
    default="1d",
    show_default=True,
    help="After a run or a time: 12, 2027-01-31 or 7d.",
)
@click.option("--on", metavar="FIELD", help=f"Take the first source for mine. {_ON_HELP}")
@click.option("--output", "-o", type=PATH, metavar="FILE", help="A .html, .xlsx or .txt file.")
@click.option("--send", is_flag=True, help="Send it to each address in the sources' `notify`.")
@db_option
@json_option
def digest(sources: Sources, as_json: bool, **options: Any) -> None:
    """Tell what changed and what needs a person, as one page, workbook or message."""
    made = market.digest(sources, **options)
    if as_json:
        print_json(made)
    elif options["output"]:
        click.echo(plain(f"Wrote {options['output']}: {headline(made)}."))
    else:
        click.secho(plain(f"{period(made)}: {headline(made)}."), bold=True)
        for line in message_lines(made, most=10):
            click.secho(line, bold=not line.startswith(" "))
    sys.exit(UsageError.exit_status * any(one.health == "unreadable" for one in made.sources))


def _show(comparison: Comparison) -> None:
    from stocktake.cli.text import console, shown, table

    rows, names, currency = list(comparison), comparison.sources, comparison.currency
    is_wide = len(names) <= _SHOWN_SOURCES  # or else only mine and the lowest fit
    prices = names if is_wide else [names[0], "lowest"]
    grid = table("key", "title", *prices, "gap", "cheapest", right=[*prices, "gap"])
    for row in sorted(rows, key=_most_undercut_first)[:_SHOWN_ROWS]:
        cells = side_by_side(row, names)
        cells = cells if is_wide else [cells[0], (row.lowest, None)]
        grid.add_row(
            shown(row.key, 24),
            shown(row.title, 32),
            *(_price(offer, note, currency, row) for offer, note in cells),
            signed(row.gap),
            shown(row.cheapest),
        )
    out = console()
    out.print(grid)
    if len(rows) > _SHOWN_ROWS:
        out.print(f"and {len(rows) - _SHOWN_ROWS:,} more: write them all with --output FILE.xlsx")
    out.print()
    for line in _summary(rows, comparison) + _currency_advice(rows, currency):
        out.print(plain(line))


def _most_undercut_first(row: Compared) -> tuple[bool, Any]:
    return (gap := row.gap) is None, gap or 0


def _price(offer: Offer | None, note: str | None, currency: str | None, row: Compared) -> Any:
    from rich.text import Text

    if not offer:
        return Text("–", "dim")
    is_foreign = not is_same_currency(offer.currency, currency)
    amount = money(offer.price, offer.currency if is_foreign else None)
    said = f" ({note})" if note and note != f"in {offer.currency}" else ""
    return Text(plain(amount + said), "dim" if offer.note else "bold" * (offer is row.lowest))


def _summary(rows: list[Compared], comparison: Comparison) -> list[str]:
    wins = Counter(row.cheapest for row in rows if row.cheapest and len(row.offers) > 1)
    priced = f", in {comparison.currency}" if comparison.currency else ""
    winners = ", ".join(f"{name} {count:,}" for name, count in wins.most_common(_SHOWN_SOURCES))
    lines = [f"{some(len(rows), 'item')}{priced}. Cheapest where matched: {winners or 'none'}."]
    alone = [row.key for row in rows if len(row.offers) == 1 and not row.several]
    several = [f"{row.key} ({', '.join(row.several)})" for row in rows if row.several]
    for what, keys in ("No match anywhere", alone), ("Several matches", several):
        more = f" and {len(keys) - _SHOWN_KEYS:,} more" if len(keys) > _SHOWN_KEYS else ""
        lines += [f"{what}: {', '.join(keys[:_SHOWN_KEYS])}{more}."] * bool(keys)
    return lines


def _currency_advice(rows: list[Compared], mine: str | None) -> list[str]:
    named = {bool(offer.currency) for row in rows for offer in row.offers if offer.price}
    if len(named) < 2:
        return []
    if not mine:
        return ["Your prices name no currency, so no rival's can be lower. Add --currency CODE."]
    return ['Give a rival whose prices name no currency one, as in currency = "EUR".']
