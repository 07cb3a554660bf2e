"""Alerts and notices on a terminal, each with its next step."""

import re
from collections.abc import Iterable

import click
from click.core import ParameterSource
from rich.console import Console
from rich.table import Table
from rich.text import Text

from stocktake.cli.text import plain
from stocktake.model.alerts import Alert
from stocktake.model.systems import shell_word

_COMMAND = re.compile(r"`stocktake (run|try|review|why|export|changes|revert|status)\b")


def typed(command: str, source: str) -> str:
    """A command as the user would type it next: on the same source, and the same ledger."""
    words = ["stocktake", command, shell_word(source), *["KEY"] * (command == "why")]
    context = click.get_current_context(silent=True)
    if context and context.get_parameter_source("db") is ParameterSource.COMMANDLINE:
        db = context.params["db"]
        words += ["--db", "URL" if "://" in db else shell_word(db)]  # one may hold a password
    return plain(" ".join(words))


def show_alerts(
    console: Console, alerts: Iterable[Alert], source: str = "", *, notices: bool = False
) -> None:
    """Alerts that call for the same step share one line for it."""
    by_step: dict[str, list[Alert]] = {}
    for alert in alerts:
        by_step.setdefault(alert.next_step, []).append(alert)
    if not by_step:
        return
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    label = Text("notice", "blue") if notices else Text("ALERT", "bold red")
    for step, group in by_step.items():
        for alert in group:
            name = "" if notices else f" [{alert.id}]"
            grid.add_row(label, Text.assemble(plain(alert.message), (name, "dim")))
        if step:
            said = (
                _COMMAND.sub(lambda found: f"`{typed(found[1], source)}", step) if source else step
            )
            grid.add_row("", Text(f"→ {plain(said)}", "dim" if notices else "bold"))
    console.print()
    console.print(grid)
