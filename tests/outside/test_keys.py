"""Keys of several parts."""

import pytest

import stocktake
from stocktake.deliver.tables import FORMATS
from stocktake.extract import key_of

SOURCE = """
name = "shop"
scope = "Lamps in two countries"
[item]
key = ["sku", "country"]
[fields]
sku = {}
country = {}
price = { type = "price" }
"""
ROWS = [
    {"sku": sku, "country": country, "price": price}
    for sku, country, price in [("A", "DE", 10), ("A", "FR", 12), ("B", "DE", 20)]
]


@pytest.fixture
def source(tmp_path):
    (tmp_path / "shop.toml").write_text(SOURCE)
    return tmp_path / "shop.toml"


def test_each_combination_is_an_item_with_a_life_of_its_own(source):
    assert stocktake.ingest(source, ROWS, complete=True).alerts == []
    for _ in range(2):
        stocktake.ingest(source, [ROWS[0], ROWS[2] | {"price": 21}], complete=True)
    told = [(change.key, change.kind) for change in stocktake.changes(source, since=1)]
    assert told == [("B/DE", "changed"), ("A/FR", "gone")]
    assert stocktake.why(source, "A/DE").values == ROWS[0]


def test_a_row_that_lacks_a_part_names_no_item(source):
    report = stocktake.ingest(source, [*ROWS, {"sku": "C", "price": 5}])
    assert report.items.new == 3
    assert "it has no `country`" in report.alerts[0].message


def test_a_failure_is_recorded_by_all_the_parts(source):
    stocktake.ingest(source, ROWS)
    with stocktake.record(source) as run:
        run.observe(ROWS[1:])
        run.unknown(("A", "DE"), "timeout")
    assert stocktake.why(source, "A/DE", "price").observations[-1].reason == "timeout"


@pytest.mark.parametrize("format", FORMATS)
def test_a_delivery_verifies(source, tmp_path, format):
    stocktake.ingest(source, ROWS, complete=True, total=3)
    stocktake.deliver(source, tmp_path / "out", format=format)
    assert stocktake.verify(tmp_path / "out").ok


def test_no_two_combinations_share_a_key():
    parts = ["a", "a/b", "b", "/", "%2F", "%", "b/"]
    keys = {key_of({"x": x, "y": y}, "xy") for x in parts for y in parts}
    assert len(keys) == len(parts) ** 2


@pytest.mark.parametrize(
    ("key", "said"),
    [("[]", "name a field"), ('["sku", "sku"]', "once"), ('["sku", "land"]', "land")],
)
def test_a_bad_key_is_refused(source, key, said):
    source.write_text(SOURCE.replace('["sku", "country"]', key))
    with pytest.raises(stocktake.SourceError, match=said):
        stocktake.load_source(source)
