"""The accepted values, now or as an earlier run left them."""

from collections.abc import Iterator
from functools import lru_cache

from stocktake.ledger.codec import decoder
from stocktake.ledger.database import Database
from stocktake.ledger.items import ACTIVE
from stocktake.ledger.runs import Runs
from stocktake.model.items import Standing
from stocktake.model.results import ExportRow

_COLUMNS = "SELECT key, vals, status, standing"
_decode_standing = decoder(Standing)
_decode_currencies = lru_cache(256)(decoder(dict[str, str]))  # a catalog has few


def export_batches(
    db: Database, runs: Runs, run: int | None, everything: bool
) -> Iterator[list[ExportRow]]:
    """In the order of their keys."""
    if run is None or run == runs.latest():
        rows = f"{_COLUMNS}, currencies FROM items WHERE TRUE"
    else:
        rows = (
            f"{_COLUMNS}, (SELECT currencies FROM items WHERE key = h.key) "
            "FROM history h WHERE run = "
            f"(SELECT MAX(run) FROM history WHERE key = h.key AND run <= {run})"
        )
    wanted = "" if everything else f"AND status IN {ACTIVE}"
    full = runs.latest_full(run)
    seen_at = full.started_at if full else None
    for batch in db.batches(f"{rows} {wanted} AND key > ? ORDER BY key"):
        yield [
            ExportRow(
                key,
                values.encode(),
                status,
                *_irregular(_decode_standing(standing), seen_at) if standing else ({}, seen_at),
                currencies and _decode_currencies(currencies),
            )
            for key, values, status, standing, currencies in batch
        ]


def _irregular(
    standing: Standing, seen_at: float | None
) -> tuple[dict[str, float | None], float | None]:
    confirmed = standing.confirmed
    unknown = {name: confirmed[name].at if name in confirmed else None for name in standing.unknown}
    return unknown, standing.seen_at or seen_at
