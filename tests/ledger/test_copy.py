"""A copy is whole and carries on where the original stood, or there is none."""

import json
import subprocess

import pytest
from support.job import COMMAND
from support.postgres import PASSWORD, on_both_databases, on_postgres
from support.shop import server_error

import stocktake
from stocktake.ledger.copy import TABLES
from stocktake.ledger.sqlite import SQLite
from stocktake.model.errors import LedgerError, UsageError


def eventful_days(job):
    job.quiet_run()
    job.shop.products["LS-1001"].price += 1
    del job.shop.products["LS-1002"]
    job.shop.spoil(server_error, "LS-1003")
    job.run()


def everything(job):
    whys = [job.why(sku) for sku in job.shop.skus]
    pages = [stocktake.page(job.source, why[0].content_hash, db=job.db) for why in whys]
    return job.rows(everything=True), job.rows(as_of=1), job.changes(since=0), whys, pages


def test_every_table_is_copied(opened):
    with opened() as ledger:
        tables = ledger.db.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
    assert {name for (name,) in tables} == {*TABLES, "archived", "bodies", "stores", "dropped"}


@on_postgres
def test_there_and_back_with_a_run_at_each_stop(job):
    address, job.db = job.db, None
    eventful_days(job)
    job.shop.faults.clear()
    for run, to in enumerate([address, str(job.folder / "back.db")], 2):
        expected = everything(job)
        copied = stocktake.copy(job.source, to, db=job.db)
        assert (copied.runs, copied.items, copied.pages_missing) == (run, 12, 0)
        job.db = to
        assert everything(job) == expected
        assert stocktake.check(job.source, db=to).problems == []
        job.shop.products["LS-1004"].price += 1
        report = job.quiet_run()
        assert (report.run, report.items.new, report.fields["price"].changed) == (run + 1, 0, 1)


@on_postgres
def test_the_command_copies_once_and_never_overwrites(job):
    address, job.db = job.db, None
    job.quiet_run()
    command = [*COMMAND, "copy", job.source, address, "--json"]
    first, second = (subprocess.run(command, capture_output=True, text=True) for _ in range(2))
    assert (first.returncode, json.loads(first.stdout)["items"]) == (0, 12)
    assert (second.returncode, "holds a ledger already" in second.stderr) == (2, True)
    assert PASSWORD not in first.stdout + second.stderr


@on_both_databases
def test_a_ledger_is_not_copied_onto_itself(job):
    job.quiet_run()
    with pytest.raises(UsageError, match="holds a ledger already"):
        stocktake.copy(job.source, job.db or job.folder / "shop.db", db=job.db)
    assert job.differences() == {}


def test_a_copy_that_reads_back_otherwise_is_discarded(job, monkeypatch):
    job.quiet_run()
    insert, to = SQLite.insert, str(job.folder / "copy.db")

    def spoiling(db, table, *rest):
        insert(db, table, *rest)
        if table == "items":
            db.execute("UPDATE items SET vals = '{}' WHERE key = 'LS-1005'")

    with monkeypatch.context() as patch, pytest.raises(LedgerError, match="discarded"):
        patch.setattr(SQLite, "insert", spoiling)
        stocktake.copy(job.source, to)
    assert len(stocktake.export(job.source, db=to)) == 0
    assert stocktake.copy(job.source, to).items == 12


@on_postgres
def test_a_backup_of_postgres_is_one_file_that_the_next_backup_replaces(job):
    path = job.folder / "backup.db"
    for run in 1, 2:
        job.quiet_run()
        assert stocktake.backup(job.source, path, db=job.db).run == run
    assert sorted(file.name for file in job.folder.iterdir()) == ["backup.db", "shop.toml"]
    expected, job.db = everything(job), str(path)
    assert everything(job) == expected
