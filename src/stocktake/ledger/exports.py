"""The accepted values, now or as an earlier run left them."""

from collections.abc import Iterator
from itertools import compress, repeat

from stocktake.ledger.codec import decoder
from stocktake.ledger.database import Database
from stocktake.ledger.items import ACTIVE
from stocktake.ledger.runs import Runs
from stocktake.model.items import Flags
from stocktake.model.results import ExportRow

_COLUMNS = "SELECT key, vals, status, flags, currencies"
_decode_flags = decoder(Flags)
_decode_currencies = decoder(dict[str, str])
_NOTHING_UNKNOWN: dict[str, float | None] = {}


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
        # Column by column, and then the few irregular items.
        keys, values, statuses, flags, currencies = zip(*batch, strict=True)
        marks = {text: text and _decode_currencies(text) for text in set(currencies)}
        regular = repeat(_NOTHING_UNKNOWN), repeat(seen_at), map(marks.get, currencies)
        exported = list(map(ExportRow, keys, map(str.encode, values), statuses, *regular))
        for row, text in compress(zip(exported, flags, strict=True), flags):
            row.unknown, row.last_seen_at = _irregular(_decode_flags(text), seen_at)
        yield exported


def _irregular(flags: Flags, seen_at: float | None) -> tuple[dict[str, float | None], float | None]:
    confirmed = flags.confirmed
    unknown = {name: confirmed[name].at if name in confirmed else None for name in flags.unknown}
    return unknown, flags.seen_at or seen_at
