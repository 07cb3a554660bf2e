"""What the ledger's logic relies on, in each database."""

import random

import pytest
from support.postgres import on_both_databases

from stocktake.ledger import migrations
from stocktake.ledger.database import BATCH, replacing
from stocktake.ledger.ledger import NoLedger
from stocktake.ledger.schema import read_meta, write_meta
from stocktake.model.errors import LedgerBusy, LedgerError, UsageError

pytestmark = on_both_databases

LONG = "".join(random.Random(0).choices("abcdef0123456789é𝄞", k=9_000))
KEYS = [
    *("a", "B", "_x", "a b", "ab", "A-1", "é", "z", "日本", "𝄞", "\uffff", "007", "7", "NULL"),
    *("it's", 'say "x"', "back\\slash", "{a,b}", "?", "$1", "100%", "tab\there", "line\nend", " "),
    *("n\0", "n\0a", "n\x01", "n\x01\x01", "n\x02", "n", "\\u0000", "\x01\x03" + "0" * 64),
    *(LONG, "\0" + LONG),
]
LINKS = "SELECT address, routes FROM links"
IN_ORDER = f"{LINKS} WHERE address > ? ORDER BY address"


def add(db, keys, routes=1, conflict=""):
    db.define("CREATE TABLE IF NOT EXISTS links (address {key} PRIMARY KEY, routes BIGINT)")
    with db.transaction():
        db.insert("links", "address, routes", [(key, routes) for key in keys], conflict)


def test_any_text_is_kept_found_and_ordered_by_its_bytes(opened):
    with opened() as ledger:
        db = ledger.db
        add(db, KEYS)
        assert [key for batch in db.batches(IN_ORDER) for key, _ in batch] == sorted(KEYS)
        assert sorted(db.among(f"{LINKS} WHERE address IN ()", KEYS)) == sorted(db.rows(LINKS))
        for key in KEYS:
            assert db.rows(f"{LINKS} WHERE address = ?", [key]) == [(key, 1)]
            write_meta(db, "note", key)
            assert read_meta(db, "note") == key


def test_long_keys_that_differ_only_at_the_end_stay_apart(opened):
    with opened() as ledger:
        add(ledger.db, [LONG + "1", LONG + "2"])
        add(ledger.db, [LONG + "2"], 2, replacing("address", "address, routes"))
        assert dict(ledger.db.rows(LINKS)) == {LONG + "1": 1, LONG + "2": 2}


def test_numbers_come_back_exactly(opened):
    with opened() as ledger:
        db, moment = ledger.db, 1_799_999_999.123_456_7
        add(db, "ab", 1 << 60)
        ledger.runs.begin_attempt(moment)
        total = db.value("SELECT SUM(routes) FROM links WHERE routes > ?", [0])
        assert (total, type(total)) == (1 << 61, int)
        assert db.value("SELECT started_at FROM attempts") == moment


def test_batches_give_each_row_once_while_it_is_rewritten(opened):
    keys = [f"{n:05}" for n in range(2 * BATCH + 1)]
    with opened() as ledger:
        add(ledger.db, keys)
        given = []
        for batch in ledger.db.batches(IN_ORDER):
            given += [key for key, _ in batch]
            add(ledger.db, given, 2, replacing("address", "address, routes"))
        assert given == keys
        assert len(ledger.db.among(f"{LINKS} WHERE routes = ? AND address IN ()", keys, 2)) == len(
            keys
        )


def test_a_failed_transaction_leaves_nothing_and_the_next_one_works(opened):
    with opened() as ledger:
        db = ledger.db
        add(db, [])
        with pytest.raises(LedgerError), db.transaction():
            db.insert("links", "address, routes", [("a", 1)], "ON CONFLICT DO NOTHING")
            db.insert("links", "address, routes", [("a", 2)])
        add(db, "b", conflict="ON CONFLICT DO NOTHING")
        assert db.rows(LINKS) == [("b", 1)]


def test_a_reader_keeps_its_moment_and_cannot_write(opened):
    with opened() as writer:
        add(writer.db, "a")
        with opened(write=False) as reader:
            assert reader.db.rows(LINKS) == [("a", 1)]
            add(writer.db, "b")
            assert reader.db.rows(LINKS) == [("a", 1)]
        with pytest.raises(LedgerError, match=r"read-?only"), opened(write=False) as reader:
            reader.db.execute("DELETE FROM links")


def test_one_writer_at_a_time_for_each_source(opened):
    with opened():
        with pytest.raises(LedgerBusy, match="Another run"), opened():
            pass
        with opened("other") as other:
            add(other.db, "a")
    with opened() as ledger:
        assert not ledger.db.has_table("links")


def test_reading_makes_no_ledger(opened):
    for _ in range(2):
        with pytest.raises(NoLedger, match="stocktake run"), opened(write=False):
            pass


def test_an_older_ledger_is_migrated_even_by_a_reader(opened):
    with opened() as ledger:
        add(ledger.db, "a")
    step = "ALTER TABLE links ADD COLUMN tries INTEGER NOT NULL DEFAULT 3"
    migrations.MIGRATIONS.append(lambda db: db.define(step))
    try:
        with opened(write=False) as ledger:
            assert ledger.db.rows("SELECT address, tries FROM links") == [("a", 3)]
    finally:
        migrations.MIGRATIONS.pop()
    with pytest.raises(LedgerError, match="Upgrade stocktake"), opened():
        pass


def test_a_migration_that_fails_changes_nothing(opened):
    with opened() as ledger:
        add(ledger.db, [])
    migrations.MIGRATIONS.append(lambda db: db.define("DROP TABLE links; DROP TABLE absent"))
    try:
        with pytest.raises(LedgerError), opened():
            pass
    finally:
        migrations.MIGRATIONS.pop()
    with opened() as ledger:
        assert ledger.db.has_table("links")


def test_tables_that_are_no_ledger_are_left_alone(opened):
    with opened() as ledger:
        ledger.db.execute("DROP TABLE presence")
    with pytest.raises(UsageError, match="not a stocktake ledger"), opened():
        pass
