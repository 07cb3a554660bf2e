"""`stocktake export`."""

import sys

import click

from stocktake.api.export import stream_export
from stocktake.cli.options import PATH, as_of_option, db_option, sources_argument
from stocktake.cli.outcome import exit_on
from stocktake.deliver.tables import FORMATS, choose_format
from stocktake.model.errors import UsageError
from stocktake.source.folders import Sources


@click.command()
@sources_argument
@click.option(
    "--format",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="By default, what the output's name ends in, or else jsonl.",
)
@click.option(
    "--output",
    "-o",
    type=PATH,
    metavar="PATH",
    help="Replaced atomically. By default, standard output.",
)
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
    path = None if output == "-" else output
    if not path and sys.stdout.isatty() and choose_format(format) in ("parquet", "xlsx"):
        raise UsageError(f"A terminal can't show {format}. Name a file with --output.")
    target = path or sys.stdout.buffer
    failed = stream_export(
        sources, target, format=format, everything=everything, as_of=as_of, db=db
    )
    sys.stdout.buffer.flush()
    exit_on(failed)
