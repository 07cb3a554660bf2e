"""`stocktake why` and `stocktake page`."""

import sys

import click

from stocktake.api.history import page, why
from stocktake.cli.options import as_of_option, db_option, json_option, print_json, source_argument
from stocktake.model.results import Observed, Why

_HASH_DIGITS = 12


@click.command("why")
@source_argument
@click.argument("key")
@click.argument("field", required=False)
@as_of_option
@db_option
@json_option
def why_command(
    source: str, key: str, field: str | None, as_of: str | None, db: str | None, as_json: bool
) -> None:
    """Show an item's changes, its unknowns and its latest confirmation, with their evidence.

    KEY may also be the address of the item's page.
    """
    found = why(source, key, field, as_of=as_of, db=db)
    if as_json:
        print_json(found)
    else:
        _show(found)


def _show(found: Why) -> None:
    from rich.text import Text

    from stocktake.cli.text import console, plain, shown, table

    def outcome(event: Observed) -> Text:
        value = shown(event.held_value or event.value, currency=event.currency)
        if event.decision == "unknown":
            detail = f"{value}, {event.detail}" if event.held_value else event.detail
            return Text(f"unknown: {event.reason}" + f" ({plain(detail)})" * bool(detail), "yellow")
        if event.decision == "unchanged":
            return Text.assemble(value, (" confirmed", "dim"))
        before = f"{shown(event.previous_value, currency=event.previous_currency)} → "
        return Text(f"{before * (event.previous_value is not None)}{value}", "cyan")

    out = console()
    out.print(Text.assemble((plain(found.key), "bold"), f" is {found.status.replace('_', ' ')}"))
    grid = table("run", "observed (UTC)", "field", "", "HTTP", "page", right=["run"])
    shown_last = None
    for event in found.observations:
        when = event.observed_at[:19].replace("T", " ")
        cited = str(event.run), when, str(event.http_status or ""), event.content_hash or ""
        run, when, status, name = ("", "", "", "") if cited == shown_last else cited
        said = outcome(event)
        if event.verdict:
            said.append(f" {event.verdict.replace('taken_', 'verdict taken ')}", "bold")
        if event.recovered_by:
            said.append(f" recovered by run {event.recovered_by}", "bold")
        grid.add_row(run, when, plain(event.field), said, status, name[:_HASH_DIGITS])
        shown_last = cited
    out.print(grid)
    for url in dict.fromkeys(e.source_url for e in found.observations if e.source_url):
        out.print(Text(f"from {plain(url)}", "dim"), soft_wrap=True)


@click.command("page")
@source_argument
@click.argument("content_hash", metavar="HASH")
@db_option
def page_command(source: str, content_hash: str, db: str | None) -> None:
    """Print the archived body with this content hash, byte for byte.

    On a terminal, control characters are shown as escapes.
    """
    body = page(source, content_hash, db=db)
    if sys.stdout.isatty():
        from stocktake.cli.text import plain

        lines = body.decode(errors="replace").expandtabs().splitlines()
        click.echo("\n".join(map(plain, lines)))
    else:
        sys.stdout.buffer.write(body)
