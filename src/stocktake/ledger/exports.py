"""The accepted values, now or as an earlier run left them."""

from collections.abc import Iterator
from functools import lru_cache

from stocktake.ledger.codec import decoder
from stocktake.ledger.database import Database
from stocktake.ledger.items import ACTIVE
from stocktake.ledger.runs import Runs
from stocktake.model.items import Flags
from stocktake.model.results import ExportRow

_COLUMNS = "SELECT key, vals, status, flags, currencies"
_decode_flags = decoder(Flags)
_decode_currencies = lru_cache(256)(decoder(dict[str, str]))  # a catalog has few


def export_batches(
    db: Database, runs: Runs, run: int | None, everything: bool
) -> Iterator[list[ExportRow]]:
    """In the order of their keys."""
    if run is None or run == runs.latest():
        rows = f"{_COLUMNS} FROM items WHERE TRUE"
    else:
        rows = (
            f"SELECT * FROM ({_COLUMNS} FROM history h WHERE run = "
            f"(SELECT MAX(run) FROM history WHERE key = h.key AND run <= {run}) "
            f"UNION ALL {_COLUMNS} FROM items WHERE +first_run <= {run}) AS was WHERE TRUE"
        )
    wanted = "" if everything else f"AND status IN {ACTIVE}"
    full = runs.latest_full(run)
    seen_at = full.seen_at if full else None
    for batch in db.batches(f"{rows} {wanted} AND key > ? ORDER BY key"):
        yield [
            ExportRow(
                key,
                values.encode(),
                status,
                *_irregular(_decode_flags(flags), seen_at) if flags else ({}, seen_at),
                currencies and _decode_currencies(currencies),
            )
            for key, values, status, flags, currencies in batch
        ]


def _irregular(flags: Flags, seen_at: float | None) -> tuple[dict[str, float | None], float | None]:
    confirmed = flags.confirmed
    unknown = {name: confirmed[name].at if name in confirmed else None for name in flags.unknown}
    return unknown, flags.seen_at or seen_at
