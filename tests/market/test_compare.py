import csv
import json
import random
import time
from decimal import Decimal

import openpyxl
import pytest
from click.testing import CliRunner
from support.market import FIELDS

import stocktake
from stocktake.cli import main
from stocktake.market.compare import compared, index
from stocktake.market.offers import Offer
from stocktake.model.times import DAY

UPC, EAN, OTHER = "036000291452", "0036000291452", "5901234123457"


@pytest.fixture
def shops(market):
    market.offer("mine", ("M1", UPC, "$50.00", "InStock"), ("M2", OTHER, "$20.00", "InStock"))
    market.offer("fair", ("F1", EAN, "$45.00", "InStock"))
    return market


def command(*words):
    return CliRunner().invoke(main, list(map(str, words)))


@pytest.mark.parametrize(
    "spelling", [EAN, "00" + UPC, 36000291452, "36000291452.0", "0 36000 29145 2"]
)
def test_every_spelling_of_a_code_matches(shops, spelling):
    shops.offer(
        "plain", ("P1", spelling, "$40.00", "InStock"), fields=FIELDS.replace('type = "gtin", ', "")
    )
    assert shops.compare("mine", "plain")["M1"].cheapest == "plain"


@pytest.mark.parametrize(
    ("days", "note"),
    [
        ([("$30.00", "InStock"), (None, "InStock")], "unconfirmed"),
        ([("$30.00", "InStock"), ("$30.00", None)], "unconfirmed"),
        ([("$30.00", "Sold out")], "sold out"),
        ([("€30.00", "InStock")], "in EUR"),
        ([("CA$30.00", "InStock")], "in CAD"),
        ([("30.00", "InStock")], "no currency"),
    ],
)
def test_an_offer_that_cannot_be_taken_up_is_never_the_cheapest(shops, days, note):
    for day in days:
        shops.offer("low", ("L1", UPC, *day))
    row = shops.compare("mine", "low", "fair")["M1"]
    assert (row.cheapest, row.offers[1].note, row.gap) == ("fair", note, Decimal("-0.1"))


def test_a_source_that_has_stopped_running_confirms_nothing(shops):
    shops.offer("old", ("O1", UPC, "$30.00", "InStock"), clock=lambda: time.time() - 9 * DAY)
    assert shops.compare("mine", "old", "fair")["M1"].cheapest == "fair"


def test_a_field_says_which_dollar_a_price_is_in(shops):
    row = "C1", UPC, "$30.00", "InStock", {"currency": "CAD"}
    shops.offer("north", row, extra='currency = { type = "currency" }')
    assert shops.compare("mine", "north")["M1"].cheapest == "mine"


def test_no_match_and_several_are_listed(shops):
    shops.offer("twice", ("T1", UPC, "$48.00", "InStock"), ("T2", UPC, "$44.00", "InStock"))
    rows = shops.compare("mine", "fair", "twice")
    assert (rows["M1"].several, rows["M1"].unmatched, rows["M1"].cheapest) == (
        ["twice"],
        [],
        "twice",
    )
    assert rows["M2"].unmatched == ["fair", "twice"]
    shown = command("compare", shops.path("mine"), shops.folder, "--on", "gtin").output
    assert "No match anywhere: M2." in shown
    assert "Several matches: M1 (twice)." in shown


def test_my_field_may_have_another_name_at_the_rivals(shops):
    shops.offer("b", ("B1", None, "$9.00", "InStock", {"my_sku": " m2 "}), extra="my_sku = {}")
    assert shops.compare("mine", "b", on="sku=my_sku")["M2"].cheapest == "b"


def test_one_bad_rival_hides_no_other(shops):
    shops.path("bad").write_text("feilds = 1")
    done = command("compare", shops.path("mine"), shops.folder, "--on", "gtin", "--format", "jsonl")
    assert (done.exit_code, "bad.toml" in done.stderr) == (2, True)
    assert json.loads(done.stdout.splitlines()[0])["cheapest"] == "fair"


def test_a_wrong_field_is_named(shops):
    with pytest.raises(stocktake.UsageError, match="Did you mean `gtin`"):
        shops.compare("mine", "fair", on="gitn")


def test_the_files_have_columns_for_each_source(shops):
    found = stocktake.compare(shops.path("mine"), shops.path("fair"), on="gtin")
    for ending in "csv", "xlsx", "parquet":
        found.write(shops.folder / f"out.{ending}")
    first, second = csv.DictReader((shops.folder / "out.csv").read_text().splitlines())
    assert (first["fair price"], second["fair note"]) == ("45", "no match")
    book = openpyxl.load_workbook(shops.folder / "out.xlsx")
    assert [cell.value for cell in book["No match"][2]] == ["M2", "Kettle M2", "fair"]
    assert found.to_arrow()["cheapest"].to_pylist() == ["fair", "mine"]


@pytest.mark.parametrize("seed", range(20))
def test_the_cheapest_is_the_lowest_that_can_be_had(seed):
    draw = random.Random(seed).choice
    offers = [
        Offer(
            f"s{at}",
            "k",
            None,
            draw([None, 0, *range(1, 20)]),
            draw(["USD", "EUR"]) if at else "USD",
            draw(["InStock", "OutOfStock", "BackOrder"]),
            draw([True, True, False]),
        )
        for at in range(8)
    ]
    rivals = {offer.source: index([(offer, ["c"])]) for offer in offers[1:]}
    (row,) = compared([(offers[0], ["c"])], rivals)
    real = [o for o in offers if o.confirmed and o.price and o.currency == "USD"]
    real = [o for o in real if o.availability != "OutOfStock"]
    assert row.cheapest == (min(real, key=lambda o: o.price).source if real else None)
