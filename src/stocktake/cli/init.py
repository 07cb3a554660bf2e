"""The `init` and `schema` commands."""

from __future__ import annotations

import json
import sys
from typing import TYPE_CHECKING, Any

import click

from stocktake.cli.options import ALERTS, json_option, print_json
from stocktake.model.systems import shell_word

if TYPE_CHECKING:
    from stocktake.draft.site import Draft


def _pairs(entries: tuple[str, ...], mark: str, option: str, form: str) -> dict[str, str]:
    split = [entry.partition(mark) for entry in entries]
    if not all(name.strip() and value.strip() for name, _, value in split):
        raise click.BadParameter(f"write it as {form}.", param_hint=option)
    return {name.strip(): value.strip() for name, _, value in split}


@click.command()
@click.argument("url", metavar="URL_OR_LIST")
@click.option("--page", type=click.Path(), help="Read this saved copy of URL, and send nothing.")
@click.option(
    "--encoding", default="utf-8", help="That of the saved copy or the list. Default: utf-8."
)
@click.option(
    "--output",
    type=click.Path(),
    help="The new file, or a list's folder. Default: named after the site, or shops.",
)
@click.option(
    "--example",
    "examples",
    metavar="FIELD=VALUE",
    multiple=True,
    help="A value that the page shows, to find its selector by. May be repeated.",
)
@click.option("--rate", type=float, help="Requests a second, now and in the file. Default: 2.")
@click.option(
    "--header",
    "headers",
    metavar="'NAME: VALUE'",
    multiple=True,
    help="Sent now, and written to the file. Give a secret as ${env.NAME}. May be repeated.",
)
@click.option("--browser", is_flag=True, help="Load pages in Chromium, now and in runs.")
@json_option
def init(
    url: str,
    page: str | None,
    encoding: str,
    output: str | None,
    examples: tuple[str, ...],
    rate: float | None,
    headers: tuple[str, ...],
    browser: bool,
    as_json: bool,
) -> None:
    """Look at a site and write a source file for it.

    Given a spreadsheet or a text file of addresses, write a source for each shop in it.
    """
    from stocktake.api import init as api
    from stocktake.cli.text import console

    wanted = _pairs(examples, "=", "--example", "price=19.99")
    http: dict[str, Any] = {} if rate is None else {"rate": rate}
    if headers:
        http["headers"] = _pairs(headers, ":", "--header", "'Accept-Language: de'")
    if browser:
        http["browser"] = True
    with console(stderr=True).status("Looking at the site"):
        draft = api.init(
            url, page=page, encoding=encoding, output=output, examples=wanted, http=http
        )
    if as_json:
        print_json(draft)
    elif draft.sources or draft.unread:
        _show_list(draft)
    else:
        _show(draft, live=page is None)
    sys.exit(0 if draft.source and not draft.unread else ALERTS)


def _show_list(draft: Draft) -> None:
    from stocktake.model.text import plain

    lines = [f"{file}: {said}" for file, said in draft.sources.items()] or ["Nothing was written."]
    if draft.unread:
        lines += "", f"Could not read {len(draft.unread):,}:"
        lines += (f"  {address}: {why}" for address, why in draft.unread.items())
    if draft.source:
        lines += "", f"Next: stocktake run {shell_word(draft.source)}"
    click.echo("\n".join(map(plain, lines)))


def _show(draft: Draft, live: bool) -> None:
    from rich.table import Table

    from stocktake.cli.text import console, plain, shown

    out = console()
    if draft.source is None:
        out.print("Nothing was written.", style="bold red")
    else:
        after = f", after {draft.requests} requests" if live else ""
        out.print(plain(f"Wrote {draft.source}{after}."), style="bold")
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim")
    grid.add_column(overflow="fold")
    found = {"platform": draft.platform, "routes": ", ".join(draft.routes)}
    for name, value in (found if live else found | draft.values | {"next": draft.next}).items():
        if value not in (None, ""):
            grid.add_row(plain(name), shown(value, 200))
    for note in draft.notes:
        grid.add_row("note", plain(note), style="yellow")
    out.print(grid)
    if draft.source and draft.routes and live:
        from stocktake.api.collect import preview
        from stocktake.cli.show_preview import show_preview

        out.print()
        trial = preview(draft.source, items=3, requests=2)
        trial.cost = None if draft.cost else trial.cost  # the notes have a better one
        show_preview(out, trial)
        out.print(f"\nNext: stocktake run {plain(shell_word(draft.source))}", style="cyan")


@click.command()
def schema() -> None:
    """Print the JSON Schema of a source file, for editors."""
    from stocktake.source.schema import source_schema

    click.echo(json.dumps(source_schema(), indent=2))
