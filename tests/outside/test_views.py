import io
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from support import postgres
from support.postgres import on_postgres

import stocktake

ODD = 'it\'s "odd"; {x}'
SOURCE = {"name": "shop", "item": {"key": "sku"}, "fields": {"sku": {}, "price": {"type": "price"}}}
DAY = 86_400


def query(sql):
    with closing(sqlite3.connect("file:shop.db?mode=ro", uri=True)) as ledger:
        return ledger.execute(sql).fetchall()


@pytest.fixture(autouse=True)
def two_days(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = [{"sku": "00731", "price": "9.50"}, {"sku": "B", "price": 20}]
    stocktake.ingest(SOURCE, first, clock=lambda: DAY)
    second = [{"sku": "00731", "price": 11, "_source_url": "https://shop.example/1"}, {"sku": "B"}]
    stocktake.ingest(SOURCE, second, clock=lambda: 2 * DAY)


def test_the_catalog_is_the_export():
    assert query("SELECT * FROM catalog ORDER BY sku") == [
        ("00731", 11, "00731", "live", None, "1970-01-03T00:00:00.000Z", None),
        ("B", 20, "B", "live", '{"price":"selector_missing"}', "1970-01-03T00:00:00.000Z", None),
    ]


def test_history_has_a_row_for_each_state_and_none_for_an_unknown():
    assert query("SELECT sku, price, _from_run, _to_run FROM catalog_history ORDER BY 1, 3") == [
        ("00731", 9.5, 1, 2),
        ("00731", 11, 2, None),
        ("B", 20, 1, None),
    ]


def test_changes_and_unknowns_have_a_row_for_each_field():
    assert query(
        "SELECT run, key, field, previous_value, value, source_url FROM field_changes"
    ) == [(2, "00731", "price", 9.5, 11, "https://shop.example/1")]
    assert query("SELECT * FROM unknown_values") == [
        ("B", "price", "selector_missing", 20, "1970-01-02T00:00:00.000Z", None)
    ]


def test_runs_state_their_coverage():
    assert query("SELECT run, kind, items_seen, items_new, alerts FROM run_summary") == [
        (1, "ingest", 2, 2, 0),
        (2, "ingest", 2, 0, 1),
    ]
    sql = "SELECT changed, unknown, coverage FROM field_coverage WHERE run = 2 AND field = 'price'"
    assert query(sql) == [(1, 1, 0.5)]


def test_a_new_field_of_any_name_becomes_a_column():
    source = SOURCE | {"fields": SOURCE["fields"] | {ODD: {}, "a.b": {}}}
    stocktake.ingest(source, [{"sku": "B", ODD: "x", "a.b": "y"}])
    column = ODD.replace('"', '""')
    assert query(f"""SELECT "{column}", "a.b" FROM catalog WHERE sku = 'B'""") == [("x", "y")]


@on_postgres
def test_postgresql_has_the_same_views(db):
    source = SOURCE | {"fields": SOURCE["fields"] | {ODD: {"required": False}}}
    for price in 9.5, 11:
        rows = [{"sku": "A", "price": price}, {"sku": "B", "price": 20 if price < 10 else None}]
        lines = "".join(json.dumps(row) + "\n" for row in [*rows, {"sku": "C", "price": 5}])
        report = stocktake.ingest(source, io.BytesIO(lines.encode()), db=db, clock=lambda: DAY)
    assert (report.items.seen, report.fields["price"].unchanged) == (3, 1)
    moment = datetime(1970, 1, 2, tzinfo=UTC)

    def ask(columns, view):
        return postgres.query(db, f"SELECT {columns} FROM stocktake_shop.{view} ORDER BY 1, 2")

    assert ask("sku, price, _last_seen_at", "catalog")[0] == ("A", 11, moment)
    assert ask("sku, price, _to_run", "catalog_history")[0] == ("A", Decimal("9.5"), 2)
    assert ask("key, previous_value, value", "field_changes") == [("A", "9.5", "11")]
    assert ask("*", "unknown_values") == [("B", "price", "selector_missing", "20", moment, None)]
    assert ask("run, items_new, alerts", "run_summary") == [(1, 3, 0), (2, 0, 1)]
    assert (2, "price", 1) in ask("run, field, unknown", "field_coverage")

    postgres.query(db, "CREATE VIEW stocktake_shop.mine AS SELECT sku FROM stocktake_shop.catalog")
    assert stocktake.ingest(SOURCE, [{"sku": "A", "price": 11}], db=db).run == 3
