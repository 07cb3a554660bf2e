"""Text for a terminal. What a site wrote must never act as markup or as an escape."""

import re
from collections.abc import Collection
from decimal import Decimal
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from stocktake.coverage import shares
from stocktake.model.observation import encode_json
from stocktake.model.text import plain

__all__ = ["console", "percent", "plain", "shown", "table"]


def shown(value: Any, most: int = 60, currency: str | None = None) -> Text:
    """A field's value, in a table's cell."""
    if value is None:
        return Text("–", "dim")
    if isinstance(value, Decimal):
        value = format(value, "f")
    text = plain(value if isinstance(value, str) else encode_json(value).decode())
    text += f" {plain(currency)}" if currency else ""
    return Text(text if len(text) <= most else f"{text[: most - 1]}…")


def percent(share: float | None) -> str:
    return "–" if share is None else shares.percent(share)


class _Console(Console):
    def print(self, *objects: Any, **options: Any) -> None:
        if self.is_terminal:
            super().print(*objects, **options)
            return
        with self.capture() as captured:
            super().print(*objects, **options)
        self.file.write(re.sub(r" +\n", "\n", captured.get()))  # tables pad their lines


def console(*, stderr: bool = False) -> Console:
    """It reads no markup in strings. Style with `rich.text.Text`."""
    made = _Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = max(made.width, 120)  # a log or a mail from cron
    return made


def table(*columns: str, right: Collection[str] = ()) -> Table:
    made = Table(box=None, pad_edge=False, header_style="bold")
    for name in columns:
        made.add_column(plain(name), justify="right" if name in right else "left", overflow="fold")
    return made
