"""`stocktake repair` and `replay`."""

import sys
from collections.abc import Iterator

import click

from stocktake.api.mending import repair, replay
from stocktake.cli.options import ALERTS, db_option, json_option, print_json
from stocktake.cli.several import each_source
from stocktake.model.mending import Repair, Replay
from stocktake.model.systems import shell_word
from stocktake.model.text import plain, some
from stocktake.repair.editing import as_toml


@click.command("repair")
@each_source
@click.option("--apply", is_flag=True, help="Edit the source file, and replay the archive.")
@db_option
@json_option
def repair_command(source: str, apply: bool, db: str | None, as_json: bool) -> None:
    """Find and prove new selectors for what a redesign broke. Sends no request.

    Exits with 3 if something is still broken.
    """
    found = repair(source, apply=apply, db=db)
    if as_json:
        print_json(found)
    else:
        click.echo("\n".join(map(plain, _repair_lines(found, source))))
    sys.exit(ALERTS if found.is_broken else 0)


@click.command("replay")
@each_source
@click.option("--field", metavar="NAME", help="Only this field.")
@click.option("--since", metavar="RUN_OR_TIME", help="Only the pages of later runs.")
@db_option
@json_option
def replay_command(
    source: str, field: str | None, since: str | None, db: str | None, as_json: bool
) -> None:
    """Read archived pages with today's fields, to fill what was unknown. Sends no request.

    Exits with 3 if a gate kept values out.
    """
    done = replay(source, field=field, since=since, db=db)
    if as_json:
        print_json(done)
    else:
        click.echo("\n".join(map(plain, _replay_lines(done, source))))
    sys.exit(ALERTS if done.alerts else 0)


def _replay_lines(done: Replay, file: str) -> Iterator[str]:
    pages = some(done.pages, "archived page")
    if done.run:
        yield f"Run {done.run} read {pages} again."
    else:
        yield (
            f"Nothing was recovered from {pages}." if done.pages else "There is nothing to replay."
        )
    for name, count in done.recovered.items():
        current = done.current.get(name, 0)
        yield f"  {name}: {some(count, 'value')} recovered, {current:,} of them current"
    for alert in done.alerts:
        yield f"{alert.message} {alert.next_step}"
    if done.run:
        yield f"To take it back: stocktake revert {shell_word(file)} {done.run}"


def _repair_lines(found: Repair, file: str) -> Iterator[str]:
    if not found.mends:
        yield "The archived pages show nothing to repair."
    for mend in found.mends:
        subject = mend.subject if mend.edits else f"{mend.subject} is left as it is"
        yield f"{subject}: {mend.finding}."
        for edit in mend.edits:
            for sign, value in ("-", edit.old), ("+", edit.new):
                if value is not None:
                    yield f"  {sign} {'.'.join(edit.key)} = {as_toml(value)}"
    if found.applied:
        yield f"Edited {file}."
    elif found.ready:
        yield f"Nothing was changed. To apply this: stocktake repair {shell_word(file)} --apply"
    if found.replay and (found.applied or found.replay.run):
        yield from _replay_lines(found.replay, file)
