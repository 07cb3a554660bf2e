"""Looks through items with no index, since every run would pay to keep one.

A search reads a window of keys at a time, stops at a deadline, and says where to go on.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from stocktake.ledger import Ledger
from stocktake.ledger.items import ITEM
from stocktake.model.items import Item

PATIENCE = 0.1  # seconds that a search may take before it gives what it has
WINDOW = 1_000
IRREGULAR = "i.flags IS NOT NULL"
Condition: TypeAlias = tuple[str, Sequence[Any]]


def deadline(share: float = 1) -> Callable[[], bool]:
    """Tells whether this share of the patience has run out."""
    end = time.monotonic() + PATIENCE * share
    return lambda: time.monotonic() >= end


def windows(
    ledger: Ledger, among: str, conditions: Sequence[Condition], after: str
) -> Iterator[tuple[list[Item], str | None]]:
    """Each window's matches, and its last key: None for the last window."""
    where = " AND ".join([among, *(f"({sql})" for sql, _ in conditions)])
    given = [parameter for _, parameters in conditions for parameter in parameters]
    while True:
        last = ledger.db.value(
            f"SELECT i.key FROM items i WHERE {among} AND i.key > ? "
            f"ORDER BY i.key LIMIT 1 OFFSET {WINDOW - 1}",
            [after],
        )
        bounds = [after] if last is None else [after, last]
        window = "i.key > ?" if last is None else "i.key > ? AND i.key <= ?"
        sql = f"SELECT {ITEM} FROM items i WHERE {where} AND {window} ORDER BY i.key"
        yield ledger.items.from_rows(ledger.db.rows(sql, [*given, *bounds])), last
        if last is None:
            return
        after = last
