"""`stocktake export` and `history`."""

import os
import sys

import click

from stocktake.api.export import stream_export
from stocktake.cli.options import PATH, as_of_option, db_option, sources_argument
from stocktake.cli.outcome import exit_on
from stocktake.deliver.tables import FORMATS, Output, choose_format
from stocktake.model.errors import UsageError
from stocktake.source.folders import Sources

_format_option = click.option(
    "--format",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="By default, what the output's name ends in, or else jsonl.",
)
_output_option = click.option(
    "--output",
    "-o",
    type=PATH,
    metavar="PATH",
    help="Replaced atomically. By default, standard output.",
)


def _target(output: str | None, format: str | None) -> Output:
    path = None if output == "-" else output
    if not path and sys.stdout.isatty() and choose_format(format) in ("parquet", "xlsx"):
        raise UsageError(f"A terminal can't show {format}. Name a file with --output.")
    return path or sys.stdout.buffer


@click.command()
@sources_argument
@_format_option
@_output_option
@click.option("--all", "everything", is_flag=True, help="Add the gone and out-of-scope items.")
@as_of_option
@db_option
def export(
    sources: Sources,
    format: str | None,
    output: str | None,
    everything: bool,
    as_of: str | None,
    db: str | None,
) -> None:
    """Write the accepted values, a row for each item.

    From several sources, or a folder of them, each row names its `_source`.
    """
    target = _target(output, format)
    failed = stream_export(
        sources, target, format=format, everything=everything, as_of=as_of, db=db
    )
    sys.stdout.buffer.flush()
    exit_on(failed)


@click.command("history")
@click.argument("words", type=PATH, metavar="SOURCE... [KEY]", nargs=-1, required=True)
@click.option("--field", metavar="NAME", help="Only this field.")
@click.option("--since", metavar="RUN_OR_TIME", help="Leave out what had ended by then.")
@_format_option
@_output_option
@db_option
def history_command(
    words: tuple[str, ...],
    field: str | None,
    since: str | None,
    format: str | None,
    output: str | None,
    db: str | None,
) -> None:
    """Write a row for each stretch of a field's life, those in which it was unknown too.

    KEY, or the address of an item's page, narrows it to one item.
    """
    from stocktake.api.history import history

    *sources, key = words
    if not sources or key.lower().endswith(".toml") or os.path.isdir(key):
        sources, key = list(words), ""
    target = _target(output, format)
    given = sources[0] if len(sources) == 1 else sources
    rows = history(given, key or None, field=field, since=since, db=db)
    rows.write(target, format)
    sys.stdout.buffer.flush()
    exit_on(rows.failures)
