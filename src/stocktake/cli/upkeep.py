"""`stocktake revert`, `backup`, `prune` and `check`."""

import sys

import click

from stocktake.api.upkeep import backup, check, prune, revert
from stocktake.cli.options import ALERTS, db_option, json_option, print_json, source_argument
from stocktake.cli.several import each_source
from stocktake.model.text import plain, some


def _say(result: object, as_json: bool, *lines: str) -> None:
    if as_json:
        print_json(result)
    else:
        click.echo("\n".join(plain(line) for line in lines if line))


@click.command("revert")
@source_argument
@click.argument("run", type=int)
@db_option
@json_option
def revert_command(source: str, run: int, db: str | None, as_json: bool) -> None:
    """Take a run's changes back, as new history. Fix the cause before the next run."""
    done = revert(source, run, db=db)
    what = f"{some(done.values, 'value')} and the status of {some(done.statuses, 'item')}"
    what += f", and {some(done.recovered, 'recovered value')}" * bool(done.recovered)
    what += f", and the verdict on {some(done.verdicts, 'change')}" * bool(done.verdicts)
    _say(
        done,
        as_json,
        f"Run {done.run} took back {what}." if done.run else f"Run {run} has nothing to take back.",
        f"Kept {some(done.superseded, 'later change')}." if done.superseded else "",
    )


@click.command("backup")
@source_argument
@click.argument("path", type=click.Path(dir_okay=False))
@db_option
@json_option
def backup_command(source: str, path: str, db: str | None, as_json: bool) -> None:
    """Copy the ledger to one SQLite file, even during a run. It replaces only an older backup."""
    done = backup(source, path, db=db)
    _say(done, as_json, f"Wrote {done.path}: up to run {done.run}, {done.bytes / 1e6:,.1f} MB.")


@click.command("prune")
@each_source
@db_option
@json_option
def prune_command(source: str, db: str | None, as_json: bool) -> None:
    """Drop every page but each item's latest, and those that a change or a delivery cites."""
    done = prune(source, db=db)
    _say(done, as_json, f"Dropped {some(done.pages_dropped, 'page')}; kept {done.pages_kept:,}.")


@click.command("check")
@each_source
@db_option
@json_option
def check_command(source: str, db: str | None, as_json: bool) -> None:
    """Check the ledger, and the hash of every archived page. Exits with 3 if anything is wrong."""
    done = check(source, db=db)
    size = f"{some(done.runs, 'run')}, {some(done.items, 'item')}, {some(done.pages, 'page')}"
    verdict = "The ledger is damaged. Restore a backup." if done.problems else "The ledger is whole"
    _say(done, as_json, *done.problems, verdict if done.problems else f"{verdict}: {size}.")
    sys.exit(ALERTS if done.problems else 0)
