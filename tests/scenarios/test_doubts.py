"""Values that are readable, and still need the rest of the catalog to speak for them."""

import sqlite3
from contextlib import closing
from itertools import count

import pytest
from support.job import causes
from support.shop import rewrite

import stocktake
from stocktake.source import load_source

PRICE = {"type": "price"}
CHECKED = {"select": ["json:price", "json:shown"], "type": "price"}


class Catalog:
    """Forty items in dollars, from another scraper."""

    def __init__(self, db, **fields):
        fields = {"sku": {}, "price": PRICE} | fields
        self.source = load_source({"name": "s", "item": {"key": "sku"}, "fields": fields})
        self.rows = [{"sku": f"A{n:02}", "price": f"${100 + n}.00"} for n in range(40)]
        self._where = {"db": db}
        self._days = count(1_800_000_000, 86_400)

    def clock(self):
        now = next(self._days)
        return lambda: now

    def run(self):
        return stocktake.ingest(self.source, self.rows, clock=self.clock(), **self._where)

    def accept(self, **which):
        stocktake.review(self.source, verdict="accept", clock=self.clock(), **which, **self._where)

    def item(self, n):
        return list(stocktake.export(self.source, **self._where))[n]

    def changes(self, since):
        return list(stocktake.changes(self.source, since=since, **self._where))


@pytest.fixture
def catalog(tmp_path):
    return lambda **fields: Catalog(tmp_path / "s.db", **fields)


def test_odd_wording_is_held_until_a_review_teaches_it(catalog):
    shop = catalog()
    shop.rows[0]["price"] = "From $90"
    report = shop.run()
    assert causes(report) == {("price", "wording")}
    assert "'from'" in report.alerts[0].message
    assert shop.item(0)["price"] is None
    shop.accept()
    shop.rows[1]["price"], shop.rows[2]["price"] = "From $95", "$9.50/mo"
    shop.run()
    assert [shop.item(n)["price"] for n in range(3)] == [90, 95, 102]


def test_odd_wording_confirms_nothing_and_accepting_it_is_no_change(catalog):
    shop = catalog()
    shop.run()
    shop.rows[0]["price"] = "Was $100.00"
    assert shop.run().fields["price"].held == 1
    shop.accept()
    assert shop.changes(since=1) == []
    assert shop.run().alerts == []


def test_a_label_on_most_items_passes_unless_it_comes_with_new_values(catalog):
    shop = catalog()
    for row in shop.rows:
        row["price"] = f"RRP {row['price']}"
    assert shop.run().alerts == []
    for row in shop.rows:
        row["price"] = row["price"].replace("RRP", "Trade")
    assert shop.run().alerts == []
    for n, row in enumerate(shop.rows):
        row["price"] = f"${90 + n}.00 deposit"
    assert causes(shop.run()) == {("price", "wording")}
    assert shop.item(0)["price"] == 100


def test_a_used_offer_does_not_take_a_new_ones_place(new_job):
    job = new_job(fields={"price": '{ select = "jsonld:Product.offers.price", type = "price" }'})
    used = rewrite('"price":', '"itemCondition": "https://schema.org/UsedCondition", "price":')
    job.shop.spoil(used, "LS-1001")
    job.quiet_run()
    job.shop.spoil(used, "LS-1002")
    job.shop.products["LS-1002"].price -= 1
    (alert,) = job.run().alerts
    assert (alert.cause, alert.keys) == ("wording", ("LS-1002",))


def test_a_large_first_run_is_gated_to_its_end(catalog):
    shop = catalog()
    shop.rows = [{"sku": f"A{n:04}", "price": "$5.00"} for n in range(5_100)]
    shop.rows[-2]["price"], shop.rows[-1]["price"] = "$5/mo", "¥500"
    assert causes(shop.run()) == {("price", "wording"), ("price", "currency")}


def test_selectors_that_usually_agree_check_each_other(catalog):
    shop = catalog(price=CHECKED)
    for row in shop.rows:
        row["shown"] = row["price"]
    shop.run()
    shop.rows[3]["shown"] = "$80.00"
    (alert,) = shop.run().alerts
    assert (alert.kind, alert.keys) == ("conflict", ("A03",))
    assert list(shop.item(3)["_unknown"]) == ["price"]
    for row in shop.rows:
        row["shown"] = "$80.00"
    assert shop.run().fields["price"].reasons == {"conflict": 40}


def test_selectors_that_never_agree_stay_fallbacks(catalog):
    shop = catalog(price=CHECKED)
    for row in shop.rows[:10]:
        row["shown"] = "$200.00"
    assert shop.run().alerts == shop.run().alerts == []
    assert shop.item(0)["price"] == 100


def test_a_minority_currency_is_held_on_a_first_run_and_for_new_items(catalog):
    shop = catalog()
    shop.rows[0]["price"] = "€100.00"
    assert causes(shop.run()) == {("price", "currency")}
    shop.accept()
    shop.rows += [{"sku": "B1", "price": "5 EUR"}, {"sku": "B2", "price": "¥900"}]
    shop.run()
    assert [shop.item(n)["price"] for n in (0, 40, 41)] == [100, 5, None]


@pytest.mark.parametrize(("options", "told"), [({}, [1, 1]), ({"allow_empty": True}, [1, 0])])
def test_an_optional_field_that_vanishes_is_told(catalog, options, told):
    shop = catalog(brand={"required": False} | options)
    for row in shop.rows:
        row["brand"] = row["sku"]
    shop.run()
    for row in shop.rows[2:]:
        row["brand"] = None
    assert [[a.kind for a in shop.run().alerts].count("field_vanished") for _ in told] == told


def test_a_delivery_with_a_vanished_field_misses_its_terms(catalog, tmp_path):
    shop = catalog(brand={"required": False})
    shop.rows = [row | {"brand": "Acme"} for row in shop.rows]
    shop.run()
    shop.rows = [row | {"brand": None} for row in shop.rows]
    shop.run()
    contract = stocktake.deliver(
        shop.source, tmp_path / "d", db=tmp_path / "s.db", clock=shop.clock()
    )
    assert any("brand is missing" in shortfall for shortfall in contract.shortfalls)


def test_an_item_that_stays_unreadable_is_named(catalog):
    shop = catalog()
    shop.run()
    shop.rows[7]["price"] = "Ask us"
    reports = [shop.run() for _ in range(4)]
    # Rows from outside have gaps as a matter of course, so it is a notice.
    named = [[n.keys for n in report.notices if n.kind == "unreadable"] for report in reports]
    assert named == [[], [], [("A07",)], [("A07",)]]


def test_an_amount_travels_with_its_currency(catalog, tmp_path):
    shop = catalog()
    for row in shop.rows:
        row["price"] = row["price"].replace("$", "£")
    shop.run()
    shop.rows[0]["price"], shop.rows[1]["price"] = "100,00 €", "£90.00"
    shop.run()
    shop.accept()
    assert {change.currency for change in shop.changes(None) if change.kind == "new"} == {"GBP"}
    moves = [(c.key, c.previous_currency, c.currency) for c in shop.changes(since=1)]
    assert moves == [("A01", "GBP", "GBP"), ("A00", "GBP", "EUR")]
    seen = stocktake.why(shop.source, "A00", "price", db=tmp_path / "s.db").observations
    assert [(one.previous_currency, one.currency) for one in seen] == [
        (None, "GBP"),
        ("GBP", "EUR"),  # held
        ("GBP", "EUR"),
    ]
    with closing(sqlite3.connect(tmp_path / "s.db")) as db:
        viewed = "SELECT key, previous_currency, currency FROM field_changes ORDER BY run"
        assert db.execute(viewed).fetchall() == moves
        viewed = "SELECT _price_currency FROM catalog ORDER BY _key LIMIT 2"
        assert db.execute(viewed).fetchall() == [("EUR",), ("GBP",)]
