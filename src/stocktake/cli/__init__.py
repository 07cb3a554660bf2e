"""The `stocktake` command. Each subcommand is a thin skin on one public call."""

import difflib
import errno
import gc
import importlib
import io
import os
import sys
from typing import Any

import click

from stocktake.model.errors import StocktakeError

# name -> (module, summary). A module is imported only when its command is used, which keeps
# `--help` quick.
COMMANDS = {
    "demo": ("demo", "Collect from a practice shop for several days, offline."),
    "init": ("init", "Look at a site and write a source file for it."),
    "try": ("preview", "Preview a few items and each route. Writes nothing."),
    "run": ("run", "Collect once, or resume an interrupted run."),
    "ingest": ("ingest", "Take another scraper's output as one run."),
    "export": ("export", "Write the accepted values."),
    "changes": ("changes", "Show the change feed."),
    "compare": ("market", "Put my items beside their matches at other shops."),
    "digest": ("market", "Tell what changed and what needs a person."),
    "history": ("export", "Write each field's life, as stretches of time."),
    "why": ("why", "Show an item's observations and their evidence."),
    "page": ("why", "Print an archived page, byte for byte."),
    "review": ("review", "Show held changes and standing alerts, and settle them."),
    "backtest": ("backtest", "Try the gates on your own past snapshots."),
    "status": ("status", "Show which sources are unhealthy, and why."),
    "repair": ("mending", "Find and prove new selectors after a redesign."),
    "replay": ("mending", "Read archived pages again with today's fields."),
    "revert": ("upkeep", "Take a run's changes back, as new history."),
    "backup": ("upkeep", "Make a consistent copy of the ledger."),
    "copy": ("copy", "Copy the ledger between SQLite and PostgreSQL, and check the copy."),
    "prune": ("upkeep", "Drop the archived pages that need not be kept."),
    "check": ("upkeep", "Check the ledger, and the hash of every archived page."),
    "estimate": ("estimate", "Estimate completeness from lists of ids."),
    "plan": ("estimate", "See what a second route or a probe would show."),
    "deliver": ("deliver", "Write the data with its coverage contract."),
    "proof": ("deliver", "Pack one value with its pages and the rule that read it."),
    "verify": ("deliver", "Check a delivery or a proof, as its buyer."),
    "serve": ("serve", "Show the dashboard."),
    "schema": ("init", "Print the source file's JSON Schema."),
}
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"stocktake.cli.{COMMANDS[cmd_name][0]}")
        commands = (value for value in vars(module).values() if isinstance(value, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        # Click would suggest only among commands that are loaded already.
        nearest = difflib.get_close_matches(args[0].lower(), COMMANDS, n=1)
        if nearest and args[0] not in COMMANDS and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}. Did you mean {nearest[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a locale may lack "é" or "→"
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except StocktakeError as error:
            show_error(error)
            ctx.exit(error.exit_status)
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            show_error(StocktakeError(f"The output can't be written ({error.strerror})."))
            # Python would try to write the rest again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(1)


def show_error(error: Exception) -> None:
    from stocktake.model.text import plain  # not for `--help`

    click.echo("Error: " + "\n".join(map(plain, str(error).split("\n"))), err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="stocktake")
def main() -> None:
    """Collect a catalog again and again, and never corrupt a value.

    \b
    Exit status: 0 healthy; 3 finished, with alerts or a missed contract;
    2 wrong usage or a bad input file; 1 could not finish.
    """
    # At the default, the collector walks every request in flight again and again.
    gc.set_threshold(10_000)
