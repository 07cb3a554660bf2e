"""`stocktake changes`."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from stocktake.api.history import changes
from stocktake.cli.options import db_option, json_option, sources_argument
from stocktake.cli.outcome import exit_on
from stocktake.cli.text import shown
from stocktake.deliver.feed import Changes
from stocktake.deliver.outputs import check_file
from stocktake.deliver.replace import replacing
from stocktake.model.errors import UsageError
from stocktake.model.observation import encode_json
from stocktake.model.results import Change
from stocktake.model.text import inert_json
from stocktake.source.folders import Sources, is_one

_LONGEST_POSITION = 1_000_000


@click.command("changes")
@sources_argument
@click.option("--since", metavar="RUN_OR_TIME", help="After a run or a time: 12, 2027-01-31 or 7d.")
@click.option(
    "--position",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A file that remembers how far the feed was read. It is updated once all is written.",
)
@click.option("--field", help="Only the changes to this field.")
@click.option("--jsonl", is_flag=True, help="Print a line of JSON for each change.")
@db_option
@json_option
def changes_command(
    sources: Sources,
    since: str | None,
    position: Path | None,
    field: str | None,
    jsonl: bool,
    db: str | None,
    as_json: bool,
) -> None:
    """Show the change feed, oldest first. An unknown is never a change."""
    if position:
        since = _saved_position(position, is_one(sources)) or since
    feed = changes(sources, since=since, field=field, db=db)
    if jsonl:
        sys.stdout.buffer.writelines(inert_json(encode_json(change)) + b"\n" for change in feed)
    elif as_json:
        _print_document(feed)
    else:
        _print_lines(feed)
    sys.stdout.flush()
    if position:
        with replacing(position) as file:
            file.write(f"{feed.bookmark}\n".encode())
    exit_on(feed.failures)


def _saved_position(file: Path, of_one: bool) -> str | None:
    """Refused now, a file that can't be updated doesn't have its changes printed twice."""
    check_file(file)
    if not os.access(file.resolve().parent, os.W_OK):
        raise UsageError(f"{file} can't be written: its folder is missing or read-only.")
    if not file.exists():
        return None
    with file.open(encoding="utf-8-sig", errors="replace") as opened:
        saved = opened.read(_LONGEST_POSITION).strip()
    if not re.fullmatch(r"\d+(@\S+)?" if of_one else r"[^\s=]+=\d+@\S+", saved):
        raise UsageError(
            f"{file} is not a position file of {'one source' if of_one else 'several sources'}. "
            "Name a file that doesn't exist yet, and it is made."
        )
    return saved


def _print_document(feed: Changes) -> None:
    out = sys.stdout.buffer
    head = {"since": feed.since, "position": feed.position, "bookmark": feed.bookmark}
    out.write(encode_json(head)[:-1] + b',"changes":[')
    out.writelines(
        b"," * bool(at) + inert_json(encode_json(change)) for at, change in enumerate(feed)
    )
    out.write(b"]}\n")


def _print_lines(feed: Iterable[Change]) -> None:
    run = None
    for change in feed:
        if (heading := f"{getattr(change, 'source', '')} run {change.run}".strip()) != run:
            click.secho(run := heading, bold=True)
        what: str = change.kind.replace("_", " ")
        if change.field:
            note = "" if change.kind == "changed" else f" ({change.kind})"
            before = shown(change.previous_value, currency=change.previous_currency)
            move = f"{before} → {shown(change.value, currency=change.currency)}"
            what = f"{shown(change.field)}: {move}{note}"
        sys.stdout.write(f"  {shown(change.key, 200)}  {what}\n")
    if run is None:
        click.echo("No changes.")
