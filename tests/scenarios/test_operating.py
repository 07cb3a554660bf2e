"""What befalls a source over a year: edits, copies, restores, reverts and jobs that can't start."""

import json
import shutil
import sqlite3
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

import stocktake
from stocktake.cli import main
from stocktake.model.text import inert_json

SOURCE = 'name = "s"\n[item]\nkey = "sku"\n[fields]\nsku = {}\nprice = { type = "price" }\n'


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "s.toml"
    path.write_text(SOURCE)
    return path


def load(source, **prices):
    return stocktake.ingest(source, [{"sku": k, "price": p, "cost": p} for k, p in prices.items()])


def prices(source, field="price"):
    return {row["sku"]: row[field] for row in stocktake.export(source)}


def test_bad_runs_in_a_row_are_reverted_newest_first(source):
    load(source, A=10, B=10)
    load(source, A=11, B=11, C=1)
    load(source, A=12, B=11, C=1)
    load(source, A=11, B=13, C=1)
    for run in 4, 3, 2:
        assert stocktake.revert(source, run).superseded == 0
    assert prices(source) == {"A": 10, "B": 10}


def test_a_change_that_trade_undid_and_a_reverted_revert_both_stand(source):
    for price in 10, 11, 12, 11:
        load(source, A=price)
    assert stocktake.revert(source, 2).superseded == 1
    stocktake.revert(source, stocktake.revert(source, 4).run)
    assert (stocktake.revert(source, 3).superseded, prices(source)) == (1, {"A": 11})


def test_a_field_can_be_renamed_even_while_it_is_held(source):
    items = {f"A{n}": 20 + n for n in range(40)}
    load(source, **items)
    assert load(source, **{k: p * 100 for k, p in items.items()}).fields["price"].held
    source.write_text(SOURCE.replace("price = ", "cost = "))
    for _ in range(2):
        assert load(source, **items).alerts == []
    assert prices(source, "cost") == items
    assert stocktake.status(source)[0].health == "healthy"
    assert stocktake.check(source).problems == []


def test_a_copied_file_with_the_same_name_is_refused_until_the_first_is_gone(source):
    load(source, A=10)
    copy = shutil.copy(source, source.with_name("outlet.toml"))
    for call in (lambda: load(copy, A=12)), (lambda: prices(copy)):
        with pytest.raises(stocktake.SourceError, match=r"s\.toml is called 's' too"):
            call()
    assert stocktake.status(source)[0].health == "healthy"
    source.unlink()
    load(copy, A=11)
    assert prices(copy) == {"A": 11}


def test_a_copied_folder_is_a_source_of_its_own(source, tmp_path_factory):
    load(source, A=10)
    copy = shutil.copytree(source.parent, tmp_path_factory.mktemp("other") / "copy") / "s.toml"
    copy.write_text('scope = "The outlet"\n' + SOURCE)
    load(copy, A=11)
    assert (prices(source), prices(copy)) == ({"A": 10}, {"A": 11})


def test_a_job_that_can_not_start_shows_in_status(job, monkeypatch):
    text = job.source.read_text()
    job.source.write_text(text.replace("[http]", '[http]\nheaders = { X-Key = "${env.NO_KEY}" }'))
    with pytest.raises(stocktake.SourceError):
        job.run()
    (found,) = stocktake.status(job.source)
    assert (found.health, found.job_success) == ("failing", 0.5)
    assert "NO_KEY is not set" in found.problem
    monkeypatch.setenv("NO_KEY", "now-it-is")
    job.quiet_run()
    assert stocktake.status(job.source)[0].health == "healthy"


def test_a_feed_file_that_is_missing_shows_in_status(source):
    load(source, A=10)
    with pytest.raises(stocktake.UsageError):
        stocktake.ingest(source, source.with_name("tonight.csv"))
    assert "tonight.csv" in stocktake.status(source)[0].problem


def test_a_file_that_is_no_ledger_is_left_alone(source):
    other = source.with_name("x.csv")
    other.write_text("sku,price\nA,1\n" * 20)
    with pytest.raises(stocktake.UsageError, match="not a stocktake ledger"):
        stocktake.ingest(source, other, db=other)
    assert sorted(path.name for path in source.parent.iterdir()) == ["s.toml", "x.csv"]


def test_an_old_sqlite_is_refused(source, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(stocktake.LedgerError, match=r"needs 3\.35 or later"):
        load(source, A=10)


def test_a_reader_who_is_ahead_of_a_restored_ledger_is_told(source):
    load(source, A=10)
    before = stocktake.changes(source).bookmark
    backup = stocktake.backup(source, source.with_name("backup.db")).path
    load(source, A=11)
    ahead = stocktake.changes(source).bookmark
    for price in 12, 13:
        with pytest.raises(stocktake.UsageError, match="after a restore"):
            stocktake.changes(source, since=ahead, db=backup)
        stocktake.ingest(source, [{"sku": "A", "price": price}], db=backup)
    assert [c.value for c in stocktake.changes(source, since=before, db=backup)] == [12, 13]


def test_runs_keep_their_order_when_the_clock_is_set_back(source):
    for day, price in (3, 10), (4, 11), (1, 12):
        at = 1_700_000_000 + day * 86_400
        stocktake.ingest(source, [{"sku": "A", "price": price}], clock=lambda at=at: at)
    assert [row["price"] for row in stocktake.export(source, as_of="2023-11-18T10:00Z")] == [10]
    assert [c.value for c in stocktake.changes(source, since="2023-11-18T10:00Z")] == [11, 12]


def test_a_delivery_needs_a_value_in_each_required_field(source):
    load(source, A=10)
    source.write_text(SOURCE.replace("price = ", "cost = "))
    with pytest.raises(stocktake.UsageError, match="did not read `cost`"):
        stocktake.deliver(source, source.with_name("out"))
    with stocktake.record(source) as run:
        run.observe({"sku": "A", "cost": stocktake.Complete(None)})
    (missed,) = stocktake.deliver(source, source.with_name("out")).shortfalls
    assert "no item has a value" in missed
    checks = stocktake.verify(source.with_name("out")).checks
    assert [check.name for check in checks if not check.ok] == ["floors"]


@pytest.mark.parametrize("complete", [True, False])
def test_a_new_key_does_not_deliver_each_item_twice(source, complete):
    rows = [{"sku": f"A{n}", "price": 20 + n, "ean": f"40{n}"} for n in range(30)]
    stocktake.ingest(source, rows, complete=complete)
    source.write_text(SOURCE.replace('key = "sku"', 'key = "ean"') + "ean = {}\n")
    stocktake.ingest(source, rows, complete=complete)
    out = source.with_name("out")
    assert not stocktake.deliver(source, out).met
    assert len((out / "data.jsonl").read_text().splitlines()) == 30


@pytest.mark.parametrize("address", ["gopher://ann:sesame@127.0.0.1/x", "ftp://127.0.0.1/x.csv"])
def test_an_address_is_no_place_for_output(source, address, monkeypatch):
    monkeypatch.chdir(source.parent)
    load(source, A=10)
    for call in stocktake.export, stocktake.deliver, stocktake.backup:
        for output in address, Path(address):
            with pytest.raises(stocktake.UsageError, match="is an address") as raised:
                call(source, output)
            assert "sesame" not in str(raised.value)
    assert not list(source.parent.glob("*:"))


def test_no_command_prints_a_terminals_escape(source):
    key = "A\x9b31m\x9d0;title\x9c"
    stocktake.ingest(source, [{"sku": key, "price": 5}])
    (stored,) = prices(source)
    commands = ["export"], ["export", "--format=csv"], ["changes", "--jsonl"], ["changes", "--json"]
    for name, *options in *commands, ["why", stored, "--json"]:
        printed = CliRunner().invoke(main, [name, str(source), *options]).stdout
        assert "title" in printed and not set(printed) & set("\x9b\x9c\x9d")
    # An earlier release stored them, and JSON can keep them without letting them act.
    escaped = inert_json(json.dumps(key, ensure_ascii=False).encode())
    assert escaped.isascii() and json.loads(escaped) == key


def test_a_session_cookie_that_a_page_repeats_is_not_archived(new_job):
    job, session = new_job(), "f3a9c27d41b8e605aa17"

    def echo(visit, reply):
        body = reply.body.replace(b"</main>", f"<!-- {session} --></main>".encode())
        return replace(reply, body=body, headers=reply.headers | {"Set-Cookie": f"SID={session}"})

    job.shop.intercept = echo
    job.run()
    assert b"<!-- hidden -->" in stocktake.page(
        job.source, job.why("LS-1001")[0].content_hash, db=job.db
    )


def load_text(source, text, **options):
    (path := source.with_name("tonight.csv")).write_text(text)
    return stocktake.ingest(source, path, **options)


def test_keys_that_lost_their_zeros_double_no_item(source, db):
    load_text(source, "sku,price\n00731,10\n10001,10\n", db=db)
    (alert, *_) = load_text(source, "sku,price\n731,11\n10001,10\n", db=db).alerts
    assert "731 is 00731 without the leading zeros" in alert.message
    assert len(stocktake.export(source, db=db)) == 2
    load_text(source, "sku,price\n00731,10\n731,11\n10001,10\n", db=db)
    assert len(stocktake.export(source, db=db)) == 3


def test_a_word_for_nothing_overwrites_no_text(source):
    source.write_text(SOURCE + "region = {}\n")
    load_text(source, "sku,price,region\nA,1,EU\nB,2,NA\n")
    for _ in range(2):
        load_text(source, "sku,price,region\nA,1,None\nB,2,NA\n")
        rows = [(row["region"], row["_unknown"]) for row in stocktake.export(source)]
        assert rows == [("EU", ["region"]), ("NA", [])]


@pytest.mark.parametrize(
    ("endings", "accepted"),
    [
        (["20\n", "25", "25", "25"], [20, 20, 20, 25]),
        (["20", "25", "31"], [20, 25, 31]),
        (["129", "12", "129", "12"], [129] * 4),
        (["20", "20\n", "3"], [20] * 3),
    ],
)
def test_a_last_cell_with_no_line_end(source, endings, accepted):
    for ending, price in zip(endings, accepted, strict=True):
        load_text(source, f"sku,price\nA,10\nB,{ending}")
        assert prices(source)["B"] == price
