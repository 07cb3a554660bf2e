"""Items as each run left them, read by run or by item."""

from collections.abc import Iterator, Sequence

from stocktake.ledger.codec import load
from stocktake.ledger.database import Row
from stocktake.ledger.ledger import Ledger
from stocktake.model.items import Entry, Flags, Past
from stocktake.model.observation import decode_json

_COLUMNS = "SELECT key, run, status, vals, currencies, flags, evidence, entry FROM versions"


def _past(row: Row) -> Past:
    key, run, status, values, currencies, flags, evidence, entry = row
    values, currencies = decode_json(values), currencies and decode_json(currencies)
    flags = flags and load(flags, Flags)
    return Past(key, run, status, values, currencies, flags, evidence, load(entry, Entry))


def as_left_by(ledger: Ledger, run: int, keys: Sequence[str]) -> dict[str, Past]:
    """The items that were known by then."""
    latest = "SELECT MAX(run) FROM history WHERE key = h.key AND run <= ?"
    stored = _COLUMNS.replace("versions", "history h")
    rows = ledger.db.among(f"{stored} WHERE run = ({latest}) AND key IN ()", keys, run)
    others = set(keys).difference(row[0] for row in rows)
    rows += ledger.db.among(f"{_COLUMNS} WHERE +run <= ? AND key IN ()", others, run)
    return {row[0]: _past(row) for row in rows}


def changed_in(ledger: Ledger, run: int, *, or_confirmed: bool = False) -> Iterator[list[Past]]:
    changed = "TRUE" if or_confirmed else "changed = 1"
    sql = f"{_COLUMNS} WHERE {changed} AND run = ? AND key > ? ORDER BY key"
    for rows in ledger.db.batches(sql, [run]):
        yield list(map(_past, rows))


def past_of(ledger: Ledger, key: str, up_to: int) -> list[Past]:
    sql = f"{_COLUMNS} WHERE key = ? AND run <= ? ORDER BY run"
    return list(map(_past, ledger.db.rows(sql, [key, up_to])))


def marked_in(ledger: Ledger, run: int, mark: str, after: str, most: int) -> list[Past]:
    """The next items whose version in a run meets a condition that an index serves."""
    sql = f"{_COLUMNS} WHERE {mark} AND run = ? AND key > ? ORDER BY key LIMIT ?"
    return list(map(_past, ledger.db.rows(sql, [run, after, most])))
