"""What changed: in one source, in all of them, and between them."""

import csv
import io
import time
from datetime import UTC, datetime

import pytest
from support.postgres import on_both_databases

import stocktake
from stocktake.browse import changes, scan
from stocktake.model.times import DAY

CHANGES = "/s/shop/changes"
NOW = time.time()


def source(name):
    fields = {"sku": {}, "title": {}, "group": {}, "price": {"type": "price", "currency": "EUR"}}
    return {"name": name, "item": {"key": "sku", "segment": "group"}, "fields": fields}


def load(name, db, days_ago, prices):
    rows = [
        {"sku": f"{n:03}", "title": f"=Thing {n}", "group": "AB"[n % 2], "price": price}
        for n, price in prices.items()
    ]
    stocktake.ingest(source(name), rows, db=db, complete=True, clock=lambda: NOW - days_ago * DAY)


def date(days_ago):
    return f"{datetime.fromtimestamp(NOW - days_ago * DAY, UTC):%Y-%m-%d}"


def keys(page):
    return page.texts("#changed .sku")


@pytest.fixture
def shop(tmp_path, db, visit):
    """Items 0 to 59 rise 40 days ago. Two fall 3 days ago, and one is new today."""
    db, prices = db or tmp_path / "shop.db", {n: 100 + n for n in range(400)}
    for days_ago, moved in [
        (41, {}),
        (40, {n: 101 + n + n % 7 for n in range(60)}),
        (3, {100: 150, 101: 180.9}),
        (0, {400: 5}),
    ]:
        prices |= moved
        load("shop", db, days_ago, prices)
    return visit(source("shop"), db=db)


@on_both_databases
def test_any_period_is_filtered_sorted_paged_and_downloaded(shop, monkeypatch):
    monkeypatch.setattr(scan, "PATIENCE", 0)
    page = shop.whole(CHANGES)
    assert keys(page) == ["400", "100", "101"]
    assert "price 200.00 EUR 150.00 EUR −25.0%" in page.texts("#changed tbody tr")[1]
    assert page.texts(".chips a") == ["All 3", "Price drop 2", "New 1"]
    ever = {"end": date(0)}
    for query, expected in [
        ({"start": date(3), "end": date(3)}, ["100", "101"]),
        ({"kind": "drop", "segment": "B", **ever}, ["101"]),
        ({"q": "thing 180.90", **ever}, ["101"]),
        ({"field": "title", **ever}, ["400"]),
        ({"run": 3, "order": "rise"}, ["101", "100"]),
    ]:
        assert keys(shop.whole(CHANGES, **query)) == expected, query
    first = shop.whole(CHANGES, order="drop", **ever)
    rest = shop.whole(first.values("a[rel=next]", "href")[0])
    assert keys(first)[:2] == ["100", "101"]
    assert keys(rest)[-2:] == ["006", "400"]
    saved = shop.get(first.values("a[download]", "href")[0])
    rows = list(csv.DictReader(io.StringIO(saved.body.decode())))
    assert [row["key"] for row in rows] == keys(first) + keys(rest)
    assert len(rows) == 63
    told = [rows[0][name] for name in ("title", "before", "after", "currency", "change")]
    assert told == ["'=Thing 100", "200", "150", "EUR", "-0.2500"]


def test_a_download_has_more_than_can_be_paged_through(shop, monkeypatch):
    monkeypatch.setattr(changes, "KEPT", 10)
    assert "Narrow the period" in shop.whole(CHANGES, run=1).text
    assert shop.get(f"{CHANGES}/download", run=1, format="jsonl").body.count(b"\n") == 400
    assert shop.get(f"{CHANGES}/download", format="xlsx").body.startswith(b"PK")


def test_the_digest_and_the_comparison(tmp_path, visit, monkeypatch):
    monkeypatch.chdir(tmp_path)
    load("mine", None, 5, {1: 10, 2: 20, 3: 30})
    load("rival", None, 5, {1: 11, 2: 21})
    load("rival", None, 0, {1: 11, 2: 18})
    visitor = visit([source("mine"), source("rival")])
    page = visitor.whole("/digest")
    assert page.texts("#drops tbody tr") == ["=Thing 2 002 rival 21.00 EUR 18.00 EUR −14.3%"]
    assert visitor.get(page.values("#drops a", "href")[0]).texts(".large") == ["18.00 EUR"]
    assert visitor.get(page.values("a[download]", "href")[0]).body.startswith(b"PK")
    page = visitor.whole("/compare")
    counts = ["All 3", "A rival is cheaper 1", "Mine is cheapest 1", "No match 1"]
    assert page.texts(".chips a") == counts
    assert page.texts("tbody tr")[0] == "=Thing 2 002 −10.0% 20.00 EUR 18.00 EUR (cheapest)"
    assert visitor.get(page.values("a[download]", "href")[0]).body.count(b"\n") == 4
    assert visitor.whole("/compare", mine="rival").texts(".chips a")[0] == "All 2"
