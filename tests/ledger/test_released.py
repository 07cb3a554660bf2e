"""A saved ledger of each released format opens whole. Run this file to save the newest format."""

import json
import re
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

import stocktake
from stocktake.ledger.migrations import newest_format

SAVED = Path(__file__).parent / "released"
HELD = "LS-1004"


def trade(shop):
    shop.products["LS-1001"].price += 1
    del shop.products["LS-1002"]
    shop.products[HELD].price *= 10


def contents(source, db=None):
    """What a user can get out of the ledger, as plain JSON values."""
    rows = list(stocktake.export(source, everything=True, db=db))
    told = {
        "rows": rows,
        "first run": list(stocktake.export(source, as_of=1, db=db)),
        "changes": list(stocktake.changes(source, since=0, db=db)),
        "why": [stocktake.why(source, row["sku"], db=db) for row in rows],
        "held": stocktake.review(source, db=db).held,
    }
    return json.loads(msgspec.json.encode(told))


def holds(found, saved):
    """Later versions may say more."""
    if isinstance(saved, dict):
        return all(name in found and holds(found[name], saved[name]) for name in saved)
    if isinstance(saved, list):
        return len(found) == len(saved) and all(map(holds, found, saved))
    return found == saved


def unpacked(number, folder):
    with zipfile.ZipFile(SAVED / f"format-{number}.zip") as saved:
        saved.extractall(folder)
    return folder / "shop.toml"


def assert_whole(source, db=None):
    found = contents(source, db)
    for part, expected in json.loads(source.with_name("contents.json").read_text()).items():
        assert expected and holds(found[part], expected), part
    assert stocktake.check(source, db=db).problems == []


@pytest.mark.parametrize("number", range(1, newest_format() + 1))
def test_it_reads_as_it_did_and_carries_on(number, tmp_path):
    from support.job import Job
    from support.shop import Shop

    assert_whole(unpacked(number, tmp_path))
    with Shop(12) as shop:
        trade(shop)
        job = Job(shop, tmp_path)
        report = job.run(after_days=2)
        assert (report.run, report.items.new, [*job.differences()]) == (3, 0, ["LS-1004"])


@pytest.mark.parametrize("db", ["postgres"], indirect=True)
def test_format_1_migrates_in_postgresql_too(db, tmp_path):
    from stocktake.ledger.postgres import Postgres
    from stocktake.ledger.postgres_address import parse_address

    source = unpacked(1, tmp_path)
    types = {"TEXT": "{key}", "INTEGER": "BIGINT", "REAL": "{real}", "BLOB": "{blob}"}
    types["WITHOUT ROWID"] = ""
    with (
        closing(sqlite3.connect(tmp_path / "shop.db")) as file,
        closing(Postgres(parse_address(db), "shop", write=True)) as server,
    ):
        server.create()
        for kind, name, sql in file.execute("SELECT type, name, sql FROM sqlite_master").fetchall():
            if sql and kind != "view":
                server.define(re.sub("|".join(types), lambda word: types[word[0]], sql))
            if kind == "table":
                rows = file.execute(f"SELECT * FROM {name}").fetchall()
                server.insert(name, ", ".join(server.columns(name)), rows)
    assert_whole(source, db)


@pytest.mark.parametrize("step", ["_restore_currencies", "write_meta"])
def test_a_kill_during_the_migration_loses_nothing(step, tmp_path):
    source = unpacked(1, tmp_path)
    script = (
        "import os, sys, stocktake, stocktake.ledger.migrations as m; "
        f"m.{step} = lambda *_: os._exit(9); stocktake.export(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, source], check=False).returncode == 9
    assert_whole(source)


def test_the_past_gets_the_currencies_that_it_had(tmp_path):
    source = unpacked(1, tmp_path)
    with closing(sqlite3.connect(tmp_path / "shop.db")) as file, file:
        file.execute("""UPDATE items SET currencies = '{"price":"EUR"}' WHERE key = 'LS-1001'""")
        file.execute(
            """UPDATE history SET entry = json_set(entry, '$.currencies', json('{"price":"GBP"}'))
            WHERE key = 'LS-1001' AND run = 2"""
        )
    rows = (row for run in (1, 2) for row in stocktake.export(source, as_of=run))
    assert [row["_price_currency"] for row in rows if row["sku"] == "LS-1001"] == ["GBP", "EUR"]


def test_a_migrated_ledger_has_the_columns_of_a_new_one(tmp_path):
    source, new = unpacked(1, tmp_path), tmp_path / "new.db"
    stocktake.copy(source, new)
    sql = (
        "SELECT t.name, c.name FROM sqlite_master t LEFT JOIN pragma_table_info(t.name) c "
        "WHERE t.sql IS NOT NULL ORDER BY 1, 2"
    )
    with (
        closing(sqlite3.connect(tmp_path / "shop.db")) as old,
        closing(sqlite3.connect(new)) as copy,
    ):
        assert old.execute(sql).fetchall() == copy.execute(sql).fetchall()


def test_a_runs_changes_are_paged_without_sorting_them_all(tmp_path):
    stocktake.status(unpacked(1, tmp_path))
    sql = "SELECT * FROM versions WHERE changed = 1 AND run = 1 AND key > '' ORDER BY key LIMIT 9"
    with closing(sqlite3.connect(tmp_path / "shop.db")) as file:
        assert "TEMP B-TREE" not in str(file.execute(f"EXPLAIN QUERY PLAN {sql}").fetchall())


def test_a_backup_from_before_the_upgrade_is_replaced_like_any_other(tmp_path):
    source, backup = unpacked(1, tmp_path), tmp_path / "backup.db"
    with closing(sqlite3.connect(tmp_path / "shop.db")) as file:
        file.execute("VACUUM INTO ?", [str(backup)])
    assert [stocktake.backup(source, backup).run for _ in range(2)] == [2, 2]


def save():
    from support.job import Job
    from support.shop import Shop, server_error

    with Shop(12) as shop, tempfile.TemporaryDirectory() as folder:
        job = Job(shop, Path(folder))
        job.run(after_days=-1)
        trade(shop)
        shop.spoil(server_error, "LS-1003")
        job.run()
        SAVED.mkdir(exist_ok=True)
        path = SAVED / f"format-{newest_format()}.zip"
        with zipfile.ZipFile(path, "x", zipfile.ZIP_DEFLATED) as saved:
            saved.writestr("contents.json", json.dumps(contents(job.source)))
            for name in "shop.toml", "shop.db":
                saved.write(job.folder / name, name)


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))
    save()
