"""The archive is read again: lost days come back, and `history` tells each field's life."""

import csv
import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from decimal import Decimal
from itertools import groupby

import pytest
from support.postgres import on_both_databases
from support.shop import no_structured_data, price_shown_as, rewrite, server_error

import stocktake
from stocktake.ledger import open_ledger

AMOUNT = {"price": '{ select = "span.amount", type = "price" }'}
POSTAGE = {"postage": '{ select = "span.postage", type = "price" }'}


def life(job, sku, field="price", **options):
    rows = stocktake.history(job.source, sku, field=field, db=job.db, **options)
    return [(row["value"], row["reason"]) for row in rows]


def replay(job, **options):
    job.shop.visits.clear()
    done = stocktake.replay(job.source, db=job.db, clock=job.clock, **options)
    assert job.shop.visits == []
    return done


def assert_the_view_agrees(job):
    source = stocktake.load_source(job.source)
    with open_ledger(source, job.db or str(job.folder / "shop.db")) as ledger:
        viewed = ledger.db.rows(
            "SELECT key, value, state, reason, currency, valid_to IS NULL FROM field_history "
            "WHERE field = 'price' ORDER BY key, valid_from"
        )
    assert [(key, Decimal(str(value)), *rest) for key, value, *rest in viewed] == [
        (row["key"], row["value"], row["state"], row["reason"], row["currency"], row["to"] is None)
        for row in stocktake.history(job.source, field="price", db=job.db)
    ]


@pytest.fixture
def redesigned(job):
    """Three days without prices. On the second, LS-1001 was reduced."""
    lamp = job.shop.products["LS-1001"]
    job.usual, job.shop.redesigned = lamp.price, True
    for lamp.price in job.usual, job.usual - 10, job.usual:
        job.run()
        job.shop.products["LS-1002"].price += 1
    job.shop.products["LS-1002"].price -= 1
    return job


@on_both_databases
def test_a_repair_recovers_the_days_between_and_can_be_reverted(redesigned):
    job, usual = redesigned, redesigned.usual
    before, lost = job.rows(), life(job, "LS-1001")
    assert lost == [(usual, None), (usual, "selector_missing")]
    done = stocktake.repair(job.source, apply=True, db=job.db, clock=job.clock).replay
    assert (done.run, done.recovered, done.current) == (5, {"price": 90}, {"price": 30})
    assert life(job, "LS-1001") == [(usual, None), (usual - 10, None), (usual, None)]
    assert_the_view_agrees(job)
    assert job.differences() == {}
    assert [(row["_unknown"], row["_last_seen_at"]) for row in job.rows().values()] == [
        ([], row["_last_seen_at"]) for row in before.values()
    ]
    recovered = [(one.run, one.value) for one in job.why("LS-1001") if one.recovered_by == 5]
    assert recovered == [(2, usual), (3, usual - 10), (4, usual)]
    assert job.rows(as_of=4) == before
    assert [change.key for change in job.changes(4)] == ["LS-1002"]
    assert stocktake.status(job.source, db=job.db)[0].alerts == []
    assert replay(job).run is None

    stocktake.revert(job.source, 5, db=job.db, clock=job.clock)
    assert (job.rows(), life(job, "LS-1001")) == (before, lost)
    assert replay(job).recovered == {"price": 90}
    job.quiet_run()
    assert stocktake.check(job.source, db=job.db).problems == []


def test_a_later_value_is_never_overwritten(redesigned):
    job, usual = redesigned, redesigned.usual
    job.edit(fields=AMOUNT)
    job.shop.products["LS-1001"].price += 5
    job.quiet_run()
    done = replay(job, since=2)
    assert (done.recovered, done.current) == ({"price": 60}, {})
    assert job.differences() == {}
    assert life(job, "LS-1001")[1:] == [
        (usual, "selector_missing"), (usual - 10, None), (usual, None), (usual + 5, None)
    ]  # fmt: skip


def test_a_value_from_before_a_failed_day_stands_but_is_not_confirmed(redesigned):
    job = redesigned
    job.shop.spoil(server_error, "LS-1002")
    job.run()
    stocktake.repair(job.source, apply=True)
    price = job.shop.products["LS-1002"].price
    assert (job.rows()["LS-1002"]["_unknown"].count("price"), job.differences()) == (1, {})
    assert life(job, "LS-1002")[-2:] == [(price, None), (price, "http_error")]
    assert_the_view_agrees(job)


def test_prices_that_have_moved_on_since_the_redesign_are_proved_by_its_first_day(job):
    job.shop.redesigned = True
    job.run()
    for product in job.shop.products.values():
        product.reduce(20)
    assert "A repair is ready for price" in job.run().alerts[0].message
    assert not stocktake.repair(job.source, apply=True).is_broken
    assert job.differences() == {}
    job.quiet_run()


@pytest.mark.parametrize("moment", ["before the file", "before the commit"])
def test_a_killed_repair_leaves_each_part_whole_and_the_next_one_finishes(redesigned, moment):
    job, text, rows = redesigned, redesigned.source.read_text(), redesigned.rows()
    script = f"""if True:
        import os, sys, stocktake
        renamed = os.replace
        def die(*paths):
            if {moment == "before the commit"}:
                renamed(*paths)
            os.kill(os.getpid(), 9)
        os.replace = die
        stocktake.repair(sys.argv[1], apply=True)"""
    assert subprocess.run([sys.executable, "-c", script, job.source]).returncode == -9
    assert job.rows() == rows
    assert (job.source.read_text() == text) == (moment == "before the file")
    assert job.command("repair", "--apply").returncode == 0
    assert life(job, "LS-1001")[1] == (job.usual - 10, None)


def test_a_faulty_day_is_held_by_the_gates(job):
    job.shop.redesigned = True
    job.shop.on_items = rewrite(r'(?<="amount">)\$([\d,]+)\.(\d\d)', r"$\1\2.00")
    job.run()
    job.shop.on_items = None
    job.run()
    done = stocktake.repair(job.source, apply=True).replay
    assert done.recovered == {"price": 30}
    assert [(alert.field, alert.cause) for alert in done.alerts] == [("price", "drift")]
    price = job.shop.products["LS-1001"].price
    assert life(job, "LS-1001") == [(price, None), (price, "selector_missing"), (price, None)]


def test_a_wrong_edit_is_not_replayed(redesigned):
    job, before = redesigned, redesigned.rows()
    job.edit(fields={"price": POSTAGE["postage"]})
    done = job.command("replay")
    assert (done.returncode, job.rows()) == (3, before)
    assert "price was not replayed" in done.stdout


def test_a_selector_that_now_reads_an_instalment_is_repaired(job):
    swap = price_shown_as(r'$9.50</span> <span class="amount">\g<0>')
    job.shop.on_items = lambda reply: no_structured_data(swap(reply))
    assert job.run().fields["price"].held == 30
    assert not stocktake.repair(job.source, apply=True).is_broken
    assert stocktake.review(job.source).held == []
    job.quiet_run()


def test_the_days_on_which_a_listing_had_no_rows_come_back(collected):
    job = collected(20, routes=("api",))
    job.shop.intercept = lambda visit, reply: rewrite('"products"', '"hits"')(reply)
    usual = job.shop.products["LS-1001"].price
    for job.shop.products["LS-1001"].price in usual - 1, usual:
        job.run()
    stocktake.repair(job.source, apply=True)
    assert life(job, "LS-1001") == [(usual, None), (usual - 1, None), (usual, None)]
    job.quiet_run()


def test_a_new_field_gets_a_past_from_pages_on_which_nothing_else_changed(job):
    usual = life(job, "LS-1001")
    job.shop.spoil(rewrite(r'(?<="postage">)[^<]*', "$2.50"), "LS-1001")
    job.run()
    job.shop.spoil(rewrite(r'<span class="postage">[^<]*', "<span>"), "LS-1001")
    job.run()
    job.run()
    job.edit(fields=POSTAGE)
    assert replay(job, field="postage").current == {"postage": 30}
    first, *rest = life(job, "LS-1001", "postage")
    assert first[1] is None
    assert rest == [(Decimal("2.5"), None), (Decimal("2.5"), "selector_missing")]
    assert [row["_unknown"] for row in job.rows().values()] == [["postage"]] + [[]] * 29
    assert life(job, "LS-1001") == usual


def test_a_recovered_value_ends_where_a_later_run_saw_none(job):
    lamp = job.shop.products["LS-1001"]
    usual = lamp.price
    lamp.reduce(10)
    job.run()
    lamp.was = None
    job.edit(fields={"was": '{ select = "del.was", type = "price", required = false }'})
    job.quiet_run()
    assert replay(job).current == {}
    assert life(job, "LS-1001", "was") == [(None, None), (usual, None), (None, None)]
    assert job.rows()["LS-1001"]["was"] is None


@on_both_databases
def test_history_tells_what_was_unknown_reverted_and_gone(job):
    lamp = job.shop.products["LS-1001"]
    usual = lamp.price
    job.shop.spoil(server_error, "LS-1001")
    job.run()
    job.run()
    job.shop.faults.clear()
    lamp.price += 1
    wrong = job.run().run
    stocktake.revert(job.source, wrong, db=job.db, clock=job.clock)
    del job.shop.products["LS-1001"]
    job.run()
    reasons = [None, "http_error", "reverted", "held", "gone"]
    assert life(job, "LS-1001") == [(usual, reason) for reason in reasons]
    assert life(job, "LS-1001", since=wrong + 1) == [(usual, "held"), (usual, "gone")]
    rows = list(stocktake.history(job.source, "LS-1001", field="price", db=job.db))
    assert [row["to"] for row in rows] == [row["from"] for row in rows[1:]] + [None]
    assert_the_view_agrees(job)


def test_history_is_a_snapshot_in_any_format_and_of_any_sources(job, tmp_path):
    rows = stocktake.history([job.source], field="price")
    job.shop.products["LS-1001"].price += 1
    job.run()
    table = rows.to_arrow()
    assert (table.num_rows, table["source"][0].as_py()) == (30, "shop")
    assert isinstance(table["value"][0].as_py(), Decimal)
    for format in "xlsx", "parquet", "csv":
        stocktake.history(job.source).write(tmp_path / f"all.{format}")
    with (
        (tmp_path / "all.csv").open() as file,
        closing(sqlite3.connect(tmp_path / "shop.db")) as db,
    ):
        viewed = db.execute("SELECT key, field, valid_from FROM field_history").fetchall()
        written = [(row["key"], row["field"], row["from"]) for row in csv.DictReader(file)]
    assert sorted((*row[:2], row[2][:16]) for row in viewed) == sorted(
        (*row[:2], row[2][:16]) for row in written
    )
    assert len(written) == 30 * 5 + 1
    with pytest.raises(stocktake.UsageError, match="Did you mean 'LS-1001'"):
        stocktake.history(job.source, "ls-1001")


@pytest.mark.parametrize("seed", range(2))
def test_after_a_repair_history_has_every_price_that_a_page_showed(collected, seed):
    job, chance = collected(16), random.Random(seed)
    products = list(job.shop.products.values())
    shown = {product.sku: [product.price] for product in products}
    for day in range(5):
        job.shop.redesigned = day > 0
        chance.choice(products).price += chance.choice([-2, 3])
        failing = chance.choice(products)
        job.shop.faults = {failing.path: server_error}
        job.run()
        for product in products:
            shown[product.sku].append(None if product is failing else product.price)
    assert stocktake.repair(job.source, apply=True).applied
    for sku, prices in shown.items():
        told = [None if reason else price for price, reason in life(job, sku)]
        assert told == [price for price, _ in groupby(prices)]
    assert_the_view_agrees(job)
