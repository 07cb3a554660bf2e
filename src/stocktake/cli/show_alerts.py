"""Alerts and notices on a terminal, each with its next step."""

import os
from collections.abc import Iterable
from pathlib import Path

import click
from click.core import ParameterSource
from rich.console import Console
from rich.table import Table
from rich.text import Text

from stocktake.cli.text import plain
from stocktake.model.alerts import Alert
from stocktake.model.systems import shell_word


def typed(command: str, source: str) -> str:
    """A command as the user would type it next: on the same source, and the same ledger."""
    return f"stocktake {command} {_words(source)}"


def _words(source: str) -> str:
    words = [shell_word(source)]
    context = click.get_current_context(silent=True)
    if context and context.get_parameter_source("db") is ParameterSource.COMMANDLINE:
        db = context.params["db"]
        words += ["--db", "URL" if "://" in db else shell_word(db)]  # one may hold a password
    return plain(" ".join(words))


def _step(alert: Alert, source: str) -> str:
    """A run names its source by the whole path. Here it is as the user typed it."""
    if not source:
        return alert.next_step
    whole = shell_word(str(Path(source).absolute()))
    step = alert.for_source(_words(source)).next_step.replace(whole, shell_word(source))
    return step.replace(f"--db {Path.cwd()}{os.sep}", "--db ")


def show_alerts(
    console: Console, alerts: Iterable[Alert], source: str = "", *, notices: bool = False
) -> None:
    """Alerts that call for the same step share one line for it."""
    by_step: dict[str, list[Alert]] = {}
    for alert in alerts:
        by_step.setdefault(_step(alert, source), []).append(alert)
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
            grid.add_row("", Text(f"→ {plain(step)}", "dim" if notices else "bold"))
    console.print()
    console.print(grid)
