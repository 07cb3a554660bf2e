"""The whole past, item by item, for `history`."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from stocktake.ledger.codec import load
from stocktake.ledger.database import Database, Row


class Timeline(NamedTuple):
    """Of the items in one range of keys, each in the order of key and run."""

    versions: list[Row]  # key, run, time, vals, currencies, flags, status, entry
    recovered: list[Row]  # key, run, time, field, value, currency, reason


class RunFields(NamedTuple):
    kind: str
    at: float  # the time of whatever has no page behind it
    fields: Collection[str]  # those that it had


def run_fields(db: Database) -> dict[int, RunFields]:
    rows = db.rows("SELECT run, kind, COALESCE(seen_at, started_at), parsers FROM runs")
    return {run: RunFields(kind, at, load(text, dict)) for run, kind, at, text in rows}


def timelines(db: Database, up_to: int, key: str | None = None) -> Iterator[Timeline]:
    """A time is that of the page behind it, and None where there is none."""
    only = ("key = ? AND", [key]) if key is not None else ("", [])
    for items in db.batches(
        "SELECT key, first_run, e.observed_at, vals, currencies, NULL, i.status, NULL FROM items i "
        f"LEFT JOIN evidence e ON e.id = first_evidence WHERE {only[0]} key > ? ORDER BY key",
        only[1],
    ):
        span = [items[0][0], items[-1][0], up_to]
        versions = [row for row in items if row[1] and row[1] <= up_to]
        if len(versions) < len(items):
            versions += db.rows(
                "SELECT key, run, e.observed_at, vals, currencies, flags, h.status, entry "
                "FROM history h LEFT JOIN evidence e ON e.id = h.evidence "
                "WHERE key BETWEEN ? AND ? AND run <= ?",
                span,
            )
            versions.sort(key=_key_and_run)
        recovered = db.rows(
            "SELECT key, run, e.observed_at, field, value, currency, reason FROM recovered r "
            "LEFT JOIN evidence e ON e.id = r.evidence "
            "WHERE key BETWEEN ? AND ? AND replay <= ?",
            span,
        )
        yield Timeline(versions, recovered)


def _key_and_run(row: Row) -> tuple[str, int]:
    return row[0], row[1]
