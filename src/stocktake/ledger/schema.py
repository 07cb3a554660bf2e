"""The ledger's tables. They are not an interface: the views of `views.py` are."""

from stocktake.ledger.database import Database, replacing

TABLES = """
CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- A job that was started. It has a run once it commits.
CREATE TABLE IF NOT EXISTS attempts (
    id {id} PRIMARY KEY, started_at {real} NOT NULL, run BIGINT, error TEXT
);

-- `seen_at` is the time of its observations, and `first_evidence` the lowest id among them.
CREATE TABLE IF NOT EXISTS runs (
    run {id} PRIMARY KEY, kind TEXT NOT NULL, started_at {real} NOT NULL,
    finished_at {real} NOT NULL, seen_at {real}, first_evidence BIGINT,
    parsers TEXT NOT NULL, fields TEXT NOT NULL, report TEXT NOT NULL
);

-- The parsers, places and scope that stood before a run changed them, for a revert.
CREATE TABLE IF NOT EXISTS former_rules (run {id} PRIMARY KEY, rules TEXT NOT NULL);

-- While `first_run` is set, the row is also the item's first version, and `history` has none.
-- Then `first_crc`, of `vals`, is what shows damage.
CREATE TABLE IF NOT EXISTS items (
    key {key} PRIMARY KEY, number BIGINT, vals TEXT NOT NULL, status TEXT NOT NULL, segment TEXT,
    address {key}, currencies TEXT, flags TEXT,
    first_run BIGINT, first_evidence BIGINT, first_entry TEXT, first_crc BIGINT
);
CREATE UNIQUE INDEX IF NOT EXISTS items_by_number ON items (number);
CREATE INDEX IF NOT EXISTS items_by_address ON items (address) WHERE address IS NOT NULL;
CREATE INDEX IF NOT EXISTS items_irregular ON items (key) WHERE flags IS NOT NULL;
CREATE INDEX IF NOT EXISTS items_as_new ON items (first_run, key) WHERE first_run IS NOT NULL;

-- What every run rewrites of every item: see `model/presence.py`.
CREATE TABLE IF NOT EXISTS presence (chunk {id} PRIMARY KEY, packed {blob} NOT NULL);
CREATE TABLE IF NOT EXISTS profiles (id {id} PRIMARY KEY, profile TEXT NOT NULL);

-- An item as a run left it, whenever an export would show a difference.
CREATE TABLE IF NOT EXISTS history (
    key {key} NOT NULL, run BIGINT NOT NULL, status TEXT NOT NULL, vals TEXT NOT NULL,
    currencies TEXT, flags TEXT, evidence BIGINT, entry TEXT NOT NULL, changed BIGINT NOT NULL,
    unknown BIGINT NOT NULL DEFAULT 0, held BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (key, run)
);
CREATE INDEX IF NOT EXISTS history_changes ON history (run, key) WHERE changed = 1;
CREATE INDEX IF NOT EXISTS history_unknown ON history (run, key) WHERE unknown = 1;
CREATE INDEX IF NOT EXISTS history_held ON history (run, key) WHERE held = 1;
CREATE INDEX IF NOT EXISTS history_gone ON history (run, key) WHERE status = 'gone';

-- The whole past. Only with equal types on both sides does SQLite merge them, and not sort.
CREATE VIEW versions AS
SELECT key, run, status, vals, currencies, flags, evidence, entry, changed, unknown, held
FROM history UNION ALL
SELECT key, first_run, CAST('live' AS TEXT), vals, currencies, flags, first_evidence,
    CAST(COALESCE(first_entry, '{{"new":true}}') AS TEXT),
    CAST(1 AS BIGINT), CAST(0 AS BIGINT), CAST(0 AS BIGINT)
FROM items WHERE first_run IS NOT NULL;

-- What the run `replay` found on the pages of the earlier `run`.
CREATE TABLE IF NOT EXISTS recovered (
    key {key} NOT NULL, field TEXT NOT NULL, run BIGINT NOT NULL, replay BIGINT NOT NULL,
    evidence BIGINT NOT NULL, value TEXT NOT NULL, currency TEXT, reason TEXT,
    PRIMARY KEY (key, field, run)
);

-- Addresses that a run listed and could not read, and at which no item was known.
CREATE TABLE IF NOT EXISTS unread (
    run BIGINT NOT NULL, address {key} NOT NULL, routes BIGINT NOT NULL,
    failure TEXT, status BIGINT, evidence BIGINT, PRIMARY KEY (run, address)
);

CREATE TABLE IF NOT EXISTS evidence (
    id {id} PRIMARY KEY, observed_at {real} NOT NULL, url TEXT, status BIGINT, hash {key},
    headers TEXT, route TEXT, file TEXT, cited BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS evidence_uncited ON evidence (id) WHERE cited = 0;

-- `dictionary` is the hash of the page that this one was compressed against.
CREATE TABLE IF NOT EXISTS archived (
    hash {key} PRIMARY KEY, stored_at {real} NOT NULL, dictionary TEXT,
    pinned BIGINT NOT NULL DEFAULT 0, store BIGINT, kept_until {real}
) {clustered};
CREATE INDEX IF NOT EXISTS archived_unpinned ON archived (stored_at) WHERE pinned = 0;
CREATE TABLE IF NOT EXISTS bodies (hash {key} PRIMARY KEY, body {blob} NOT NULL);

-- The last complete body of each address, with its validators.
CREATE TABLE IF NOT EXISTS pages (
    address {key} PRIMARY KEY, hash {key} NOT NULL, known {blob} NOT NULL
);

-- Each listed page's hint, since when it has been so, and whether the page was read whole since.
CREATE TABLE IF NOT EXISTS hints (
    address {key} PRIMARY KEY, hint BIGINT NOT NULL, since {real} NOT NULL, taken BIGINT NOT NULL
) {clustered};

-- The folders and buckets that have held bodies. `address` is as the source file spelled it.
CREATE TABLE IF NOT EXISTS stores (
    id {id} PRIMARY KEY, address TEXT NOT NULL, folder TEXT NOT NULL
);

-- Pages that the archive has let go of, and whose files are yet to be deleted.
CREATE TABLE IF NOT EXISTS dropped (hash {key} NOT NULL, dictionary TEXT, store BIGINT NOT NULL)
"""


def read_meta(db: Database, name: str) -> str | None:
    found: str | None = db.value("SELECT value FROM meta WHERE name = ?", [name])
    return found


def write_meta(db: Database, name: str, value: str) -> None:
    db.insert("meta", "name, value", [(name, value)], replacing("name", "value"))
