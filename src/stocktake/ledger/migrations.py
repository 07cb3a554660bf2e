"""Brings an older ledger up to date. A new format is a new step at the end of `MIGRATIONS`."""

from collections.abc import Callable
from itertools import groupby
from operator import itemgetter

from stocktake.ledger.codec import dump, load
from stocktake.ledger.database import Database
from stocktake.ledger.presence import PresenceStore
from stocktake.ledger.schema import TABLES, read_meta, write_meta
from stocktake.model.errors import LedgerError
from stocktake.model.items import Confirmation, Entry, Profile
from stocktake.model.presence import NO_DIGEST

_ADDED_IN_2 = {
    "runs": "seen_at {real}, first_evidence BIGINT",
    "items": "number BIGINT, segment TEXT, first_run BIGINT, first_evidence BIGINT, "
    "first_entry TEXT, first_crc BIGINT",
    "history": "currencies TEXT, unknown BIGINT NOT NULL DEFAULT 0, held BIGINT NOT NULL DEFAULT 0",
    "evidence": "file TEXT",
    "archived": "kept_until {real}",
}
_FILL_IN_2 = """
ALTER TABLE items RENAME COLUMN standing TO flags;
ALTER TABLE history RENAME COLUMN standing TO flags;
UPDATE runs SET seen_at = started_at, first_evidence = seen.earlier + 1 FROM (
    SELECT r.run, COALESCE(MAX(c.newest) OVER (
        ORDER BY r.run ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0) AS earlier
    FROM runs r LEFT JOIN (SELECT run, MAX(evidence) AS newest FROM history GROUP BY run) AS c
    ON c.run = r.run
) AS seen WHERE seen.run = runs.run;
UPDATE items SET number = p.number, segment = p.segment FROM (
    SELECT key, segment, ROW_NUMBER() OVER (ORDER BY key) - 1 AS number FROM presence
) AS p WHERE p.key = items.key;
UPDATE history SET unknown = 1, held = CASE WHEN flags LIKE '%"held":{{%' THEN 1 ELSE 0 END
WHERE flags LIKE '{{"unknown":%';
UPDATE history SET currencies = i.currencies FROM items i
WHERE i.key = history.key AND i.currencies IS NOT NULL;
UPDATE evidence SET file = url WHERE status IS NULL AND headers IS NULL AND hash IS NOT NULL
AND url NOT LIKE '%/%';
CREATE TABLE former_presence AS SELECT key, run, evidence, routes, sold_out FROM presence;
DROP TABLE presence; DROP TABLE layouts; DROP TABLE IF EXISTS expected;
DELETE FROM meta WHERE name = 'staging'
"""


def _to_format_2(db: Database) -> None:
    """Digests are made another way now, so the next run looks at every item afresh."""
    for table, columns in _ADDED_IN_2.items():
        for column in columns.split(", "):
            db.define(f"ALTER TABLE {table} ADD COLUMN {column}")
    db.define(f"{_FILL_IN_2}; {TABLES}")
    store = PresenceStore(db)
    for rows in db.scan(
        "SELECT i.number, i.status, i.segment, p.sold_out, p.routes, p.run, p.evidence, "
        "r.started_at, COALESCE(e.observed_at, r.started_at) FROM former_presence p "
        "JOIN items i ON i.key = p.key LEFT JOIN runs r ON r.run = p.run "
        "LEFT JOIN evidence e ON e.id = p.evidence"
    ):
        for number, status, segment, sold_out, routes, run, evidence, *times in rows:
            last = Confirmation(run, min(times), evidence) if run else None
            profile = Profile(status, segment, sold_out=bool(sold_out))
            store.whole.put(number, last, routes, NO_DIGEST, profile)
    store.save()
    _restore_currencies(db)
    db.define(
        "INSERT INTO unread (run, address, routes) SELECT (SELECT MAX(run) FROM runs "
        "WHERE kind IN ('collect', 'ingest', 'retry')), address, routes FROM strays; "
        "DROP TABLE strays; DROP TABLE former_presence"
    )


def _restore_currencies(db: Database) -> None:
    """Format 1 kept only an item's present currencies, and in each entry those that it replaced."""
    rows = db.rows(
        "SELECT key, run, currencies, entry FROM history "
        "WHERE entry LIKE '%\"currencies\":{%' AND currencies IS NOT NULL ORDER BY key, run DESC"
    )
    for _, changes in groupby(rows, itemgetter(0)):
        earlier: dict[str, str] = {}
        for key, run, present, entry in changes:
            earlier |= load(entry, Entry).currencies
            currencies = dump(load(present, dict[str, str]) | earlier)
            sql = "UPDATE history SET currencies = ? WHERE key = ? AND run < ?"
            db.execute(sql, [currencies, key, run])


MIGRATIONS: list[Callable[[Database], None]] = [_to_format_2]


def newest_format() -> int:
    return len(MIGRATIONS) + 1


def format_of(db: Database) -> int:
    """0 for a database that holds no ledger."""
    found = int(read_meta(db, "format") or 0) if db.has_table("presence") else 0
    if found > newest_format():
        raise LedgerError(
            f"{db.name} has format {found}, and this stocktake reads up to {newest_format()}. "
            "Upgrade stocktake."
        )
    return found


def migrate(db: Database, found: int) -> None:
    """Call it within a transaction, so that a ledger is never between two formats."""
    if not found:
        db.create()
        db.define(TABLES)
    for step in MIGRATIONS[found - 1 :] if found else ():
        step(db)
    write_meta(db, "format", str(newest_format()))
