from datetime import date
from decimal import Decimal as D

from support.reading import extractor, outcome

from stocktake.model.observation import Complete, Unknown

MISSING = "<selector_missing>"


def column(spec, *cells):
    records = [{"sku": "a", "x": cell} for cell in cells]
    return [outcome(one) for one in extractor({"sku": {}, "x": spec}).read_records(records)]


def test_nothing_is_unknown_unless_it_is_allowed():
    spec = {"type": "price", "required": False}
    assert column(spec, None, "", " ", []) == [MISSING] * 4
    assert column(spec | {"allow_empty": True}, None, "", []) == [None] * 3
    reader = extractor({"sku": {}, "x": {"allow_empty": True}})
    assert outcome(reader.read_records([{"sku": "a"}])[0]) == MISSING


def test_cells_of_every_kind():
    cells = 19.9, "19.90", D("19.900"), ["$19.90"], Complete(19.9)
    assert list(map(str, column({"type": "price"}, *cells))) == ["19.9"] * 5
    assert column({"type": "price"}, True, 0, float("nan"), {}) == ["<invalid>"] * 4
    assert column({}, 731, 731.0, "00731", 2.0**63) == ["731", "731", "00731", "<invalid>"]
    assert column({}, "Cafe\u0301", "Café") == ["Café", "Café"]
    assert column({"type": "url"}, "http://a.b/e\u0301") == ["http://a.b/e%CC%81"]
    assert column({"type": "date"}, date(2024, 1, 5)) == ["2024-01-05"]
    assert column({"many": True}, {"b", "a"}, "a") == [["a", "b"], ["a"]]
    assert column({}, Unknown("timeout"), Complete(None)) == ["<timeout>", None]


def test_selectors_for_pages_give_way_to_columns():
    fields = {"sku": {"select": "h1", "pattern": r"SKU (\d+)"}, "n": "json:a.b[0].c"}
    reader = extractor(fields)
    (one,) = reader.read_records([{"sku": "7", "a": {"b": [{"c": "x"}]}}])
    assert one.values == {"sku": "7", "n": "x"}
    assert reader.columns == {"sku": "sku", "n": "a"}


def test_a_record_without_a_key():
    reader = extractor({"title": {}}, {"key": "url"})
    good, bad = reader.read_records([{"url": "https://Shop.example/p#a"}, {"url": "p"}])
    assert (good.key, bad) == ("https://shop.example/p", None)
    assert reader.why_no_key({"url": "p"})[1].reason == "invalid"
