"""The arguments and options that commands share, and their JSON output."""

import sys
from typing import Any

import click

# For the shell to complete. The call checks the path itself, and says more of a wrong one.
PATH = click.Path(readable=False)
source_argument = click.argument("source", type=click.Path(dir_okay=False))
sources_argument = click.argument(
    "sources",
    type=PATH,
    metavar="SOURCE...",
    nargs=-1,
    required=True,
    # One file stays one, so that its output keeps its shape.
    callback=lambda context, option, given: given[0] if len(given) == 1 else given,
)
db_option = click.option(
    "--db",
    type=PATH,
    metavar="PATH_OR_URL",
    envvar="STOCKTAKE_DB",
    help="The ledger. By default, NAME.db beside the source file.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
as_of_option = click.option(
    "--as-of", metavar="RUN_OR_TIME", help="As a run left it: 12, 2027-01-31 or 7d."
)

GATHERED = "stocktake.documents"  # while it is set, several sources' JSON waits to be joined
ALERTS = 3  # the exit status of a command that finished, with something to act on


def print_json(document: Any) -> None:
    from stocktake.model.observation import encode_json
    from stocktake.model.text import inert_json

    context = click.get_current_context(silent=True)
    if context and GATHERED in context.meta:
        context.meta[GATHERED].append(document)
        return
    sys.stdout.buffer.write(inert_json(encode_json(document)) + b"\n")
    sys.stdout.buffer.flush()
