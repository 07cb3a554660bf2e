import asyncio
import io
import json
import random
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest
from click.testing import CliRunner

import stocktake
from stocktake.cli import main
from stocktake.deliver.tables import FORMATS

SOURCE = """
name = "shop"
[item]
key = "sku"
[fields]
sku = {}
title = {}
price = { type = "price" }
note = { required = false, allow_empty = true }
"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "shop.toml").write_text(SOURCE)
    return tmp_path / "shop.toml"


def rows(count=40):
    return [
        {"sku": f"A{n}", "title": f"Lamp {n}", "price": 10.5 + n, "note": f"note {n}"}
        for n in range(count)
    ]


def jsonl(items, tail=""):
    return io.BytesIO(("".join(json.dumps(item) + "\n" for item in items) + tail).encode())


def parquet(items):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(items), file)
    return io.BytesIO(file.getvalue())


def spreadsheet(items):
    lines = [",".join(str(cell or "") for cell in item.values()) for item in items]
    return table("\n".join([",".join(items[0]), *lines, ""]))


def table(text):
    return io.BytesIO(text.encode())


def exported(source, **options):
    return {row["sku"]: row for row in stocktake.export(source, **options)}


def kinds(alerts):
    return [alert.kind for alert in alerts]


@pytest.mark.parametrize("given", [jsonl, list, pyarrow.Table.from_pylist])
def test_a_null_or_a_blank_overwrites_nothing_unless_the_source_allows_it(source, given):
    stocktake.ingest(source, given(rows()))
    today = rows()
    today[0] |= {"price": None, "title": " ", "note": None}
    today[1]["price"] = 12
    report = stocktake.ingest(source, given(today))
    first, second = exported(source)["A0"], exported(source)["A1"]
    assert (first["price"], first["title"], first["note"]) == (Decimal("10.5"), "Lamp 0", None)
    assert (first["_unknown"], second["price"]) == (["title", "price"], 12)
    counts = report.fields["price"]
    assert (counts.changed, counts.unchanged, counts.unknown) == (1, 38, 1)
    assert (report.healthy, report.routes["ingest"].found) == (True, 40)


def test_an_absent_column_is_unknown_even_where_empty_is_a_value(source):
    stocktake.ingest(source, jsonl(rows(1)))
    report = stocktake.ingest(source, table("sku,title,price\nA0,Lamp 0,10.50\n"))
    assert exported(source)["A0"]["note"] == "note 0"
    assert "absent_column" in kinds(report.notices)


def test_a_row_carries_its_own_evidence_and_reason(source):
    stocktake.ingest(source, jsonl([row | {"_observed_at": "2024-03-04"} for row in rows(4)]))
    today = rows(4)
    today[0] |= {"price": 11, "_source_url": "https://me:pw@shop.example/p?id=1&api_key=k3y"}
    today[0] |= {"_observed_at": "2024-03-05T12:00:00Z", "_http_status": 200}
    today[1] |= {"price": 1, "_http_status": 503}
    today[2] |= {"price": 1, "_reason": "timeout"}
    today[3] |= {"price": 1, "_unknown": {"price": "partial"}, "_empty": ["title"]}
    stocktake.ingest(source, jsonl(today), parser_version="v7")
    last = [stocktake.why(source, f"A{n}", "price").observations[-1] for n in range(4)]
    assert [one.reason for one in last] == ["ok", "http_error", "timeout", "partial"]
    assert last[0].source_url == "https://shop.example/p?id=1&api_key=hidden"
    assert last[0].observed_at == "2024-03-05T12:00:00.000Z"
    assert last[0].parser_version.startswith("v7+")
    assert exported(source)["A3"]["title"] is None


def test_a_failure_that_a_later_try_mended_does_not_block_the_change(source):
    stocktake.ingest(source, jsonl(rows(2)))
    today = [{"sku": "A0", "_reason": "timeout"}, rows(1)[0] | {"price": 11}, rows(2)[1]]
    assert stocktake.ingest(source, jsonl(today)).healthy
    assert exported(source)["A0"]["price"] == 11


def test_a_bad_row_is_reported_by_line_and_spoils_no_other(source):
    report = stocktake.ingest(source, jsonl([*rows(2), {"title": "No key"}], '{"sku": "B", "pri'))
    (alert,) = report.alerts
    assert (alert.kind, list(exported(source))) == ("bad_rows", ["A0", "A1"])
    assert "line 3: it has no `sku`" in alert.message
    assert "line 4: it is cut short" in alert.message


@pytest.mark.parametrize(
    ("count", "tail", "options", "gone"),
    [
        (39, "", {}, 0),
        (39, "", {"complete": True}, 1),
        (39, '{"sku": "A3', {"complete": True}, 0),
        (39, "", {"complete": True, "total": 40}, 0),
        (20, "", {"complete": True}, 0),
        (20, "", {"complete": True, "total": 20}, 20),
    ],
)
def test_only_two_whole_listings_retire_an_item(source, count, tail, options, gone):
    stocktake.ingest(source, jsonl(rows()))
    reports = [stocktake.ingest(source, jsonl(rows(count), tail), **options) for _ in range(2)]
    assert [report.items.gone for report in reports] == [0, gone]
    assert len(exported(source)) == 40 - gone


def test_a_table_cut_anywhere_writes_no_wrong_value(source):
    text = 'sku,title,price\nA1,"Lamp, é",129.99\nA12,Chair,45.50\n'
    stocktake.ingest(source, table(text))
    for end in range(text.index("\nA12"), len(text)):
        stocktake.ingest(source, table(text[:end]), complete=end % 2 == 0)
        values = [(row["title"], row["price"]) for row in stocktake.export(source)]
        assert values == [("Lamp, é", Decimal("129.99")), ("Chair", Decimal("45.5"))]


def test_a_new_parser_version_is_held_only_if_it_changes_much(source):
    stocktake.ingest(source, jsonl(rows()), parser_version="1")
    assert stocktake.ingest(source, jsonl(rows()), parser_version="2").healthy
    rounded = [row | {"price": int(row["price"])} for row in rows()]
    assert stocktake.ingest(source, jsonl(rounded), parser_version="3").fields["price"].held == 40


@pytest.mark.parametrize("given", [jsonl, parquet, spreadsheet])
def test_setting_rows_aside_early_changes_no_outcome(tmp_path, source, given):
    rng, catalog = random.Random(5), rows(30)
    for _ in range(12):
        for row in rng.sample(catalog, 2):
            row["price"] += 1
        today = [dict(row) for row in catalog if rng.random() < 0.93]
        for row in rng.sample(today, 2):
            row["price"] = None
        today += [rng.choice(today), rng.choice(today) | {"title": "Twin"}][: rng.randrange(3)]
        rng.shuffle(today)
        early = stocktake.ingest(source, given(today), complete=True)
        plain = stocktake.ingest(source, today, complete=True, db=tmp_path / "plain.db")
        assert (early.items, early.fields) == (plain.items, plain.fields)
        assert early.routes["ingest"].found == plain.routes["ingest"].found
        assert early.routes["ingest"].duplicates == plain.routes["ingest"].duplicates
        ours, theirs = (
            [list(row.values())[:-3] for row in stocktake.export(source, everything=True, db=db)]
            for db in (None, tmp_path / "plain.db")
        )
        assert ours == theirs


def test_several_files_are_the_routes_of_one_run(tmp_path, source):
    rng = random.Random(1)
    for name in "search", "sitemap":
        (tmp_path / f"{name}.jsonl").write_bytes(jsonl(rng.sample(rows(1000), 700)).read())
    report = stocktake.ingest(source, tmp_path / "search.jsonl", tmp_path / "sitemap.jsonl")
    assert {name: route.found for name, route in report.routes.items()} == {
        "search": 700,
        "sitemap": 700,
    }
    assert report.coverage.size.low <= 1000 <= report.coverage.size.high


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_reads_back_unchanged(tmp_path, source, format):
    keys = ["00731", "731", "9007199254740993001", "9007199254740993002"]
    prices = [Decimal("1.234"), Decimal("19.99"), 1299, Decimal("0.5")]
    items = [{"sku": k, "title": "=1+1 é", "price": p} for k, p in zip(keys, prices, strict=True)]
    stocktake.ingest(source, items)
    stocktake.export(source, tmp_path / f"out.{format}")
    report = stocktake.ingest(source, tmp_path / f"out.{format}")
    assert [report.fields[name].unchanged for name in ("sku", "title", "price")] == [4, 4, 4]


@pytest.mark.parametrize("text", ["", "sku,title\n", "id,title\n1,a\n", '{"id": 1}\n', "\0\1\2"])
def test_an_unusable_file_exits_with_2_and_writes_nothing(tmp_path, source, text):
    result = CliRunner().invoke(main, ["ingest", str(source), "-"], input=text)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [source])
    assert "standard input" in result.stderr


def test_the_command_reads_standard_input_and_prints_a_report(source):
    words = ["ingest", str(source), "-", "--column", "sku=Art", "--route", "feed", "--json"]
    result = CliRunner().invoke(main, words, input="Art;Title;Price\n1;Lamp;1.299,50\n")
    assert (result.exit_code, json.loads(result.stdout)["routes"]["feed"]["found"]) == (0, 1)
    result = CliRunner().invoke(main, ["export", str(source)])
    assert json.loads(result.stdout)["price"] == 1299.5


def test_an_export_never_replaces_its_ledger(tmp_path, source):
    stocktake.ingest(source, rows(1))
    with pytest.raises(stocktake.UsageError, match="is the ledger"):
        stocktake.export(source, tmp_path / "shop.db")


def test_it_works_within_an_event_loop_and_converts_to_arrow(source):
    items = [{"sku": "A", "title": "<script>", "price": 2}]
    assert asyncio.run(stocktake.ingest_async(source, items)).items.new == 1
    export = stocktake.export(source)
    assert pyarrow.table(export)["price"].to_pylist() == [2]
    report = stocktake.ingest(
        source, [items[0] | {"price": 2.5}, {"sku": "B", "price": "<script>"}]
    )
    feed = stocktake.changes(source)
    assert pyarrow.table(feed).select(["run", "previous_value", "value"]).to_pylist()[1] == {
        "run": 2,
        "previous_value": "2",
        "value": "2.5",
    }
    for result in export, report, feed, stocktake.why(source, "A"):
        assert "&lt;script&gt;" in result._repr_html_()
        assert "<script>" not in result._repr_html_()
