import openpyxl
import pytest
from click.testing import CliRunner

import stocktake
from stocktake.cli import main
from stocktake.notify.targets import fitted

UPC = "036000291452"
MY_PRICE = 'my_price = { type = "price" }\n'
UNDER = '{ field = "price", when = "under", than = "my_price" }'


def row(sku, price="$100.00", stock="InStock", **more):
    return sku, None, price, stock, more


def keys(digest):
    return {kind: [news.key for news in lines] for kind, lines in digest.sections.items()}


@pytest.fixture
def week(market):
    same = [row(f"same-{at}") for at in range(30)]
    before = [*map(row, ["down", "far", "up", "out", "gone", "dark", "wobble"])]
    market.offer("a", *same, *before, row("back", stock="OutOfStock"), complete=True)
    after = [
        *(row("down", "$95.00"), row("far", "$80.00", title="<b>=1</b>"), row("up", "$110.00")),
        *(row("out", stock="OutOfStock"), row("back"), row("new"), row("dark", None)),
    ]
    market.offer("a", *same, *after, row("wobble", "$90.00"), complete=True)
    market.offer("a", *same, *after, row("wobble"), complete=True)
    return market


def test_a_digest_nets_the_period_and_puts_the_biggest_first(week):
    assert keys(stocktake.digest(week.folder, since="1d")) == {
        "drops": ["far", "down"],
        "rises": ["up"],
        "sold_out": ["out"],
        "back": ["back"],
        "new": ["new"],
        "gone": ["gone"],
        "unchecked": ["dark"],
    }


def test_the_page_and_the_workbook_keep_a_title_as_text(week):
    for ending in "html", "xlsx":
        stocktake.digest(week.folder, output=week.folder / f"digest.{ending}")
    page = (week.folder / "digest.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;=1" in page
    assert "80.00" in page
    sheet = openpyxl.load_workbook(week.folder / "digest.xlsx")["Price drops"]
    assert [cell.value for cell in sheet[2]][:5] == ["a", "far", "<b>=1</b>", 100, 80]


def test_a_reverted_run_is_no_news(market):
    market.offer("a", row("x"))
    market.offer("a", row("x", "$90.00"))
    stocktake.revert(market.path("a"), 2)
    assert not stocktake.digest(market.folder).drops
    assert not stocktake.digest(market.folder, since=2).rises


def test_a_source_that_cannot_be_read_needs_a_person(week):
    week.path("b").write_text("feilds = 1")
    done = CliRunner().invoke(main, ["digest", str(week.folder)])
    assert done.exit_code == 2
    assert "Needs you" in done.output
    assert "100.00 → $80.00" in done.output


def test_rivals_under_my_own_source_are_told_with_the_new_ones_first(market):
    market.offer("mine", ("M", UPC, "$50.00", "InStock"))
    for name, price in ("long", "$40.00"), ("now", "$55.00"), ("now", "$49.00"), ("high", "$60.00"):
        market.offer(name, ("R", UPC, price, "InStock"))
    found = stocktake.digest([market.path("mine"), market.folder], on="gtin").undercuts
    assert [(news.source, news.note) for news in found] == [("now", "new"), ("long", None)]


def test_a_rival_under_my_price_is_told_once_and_only_when_confirmed(market, inbox):
    extra = f'{MY_PRICE}[alerts]\nnotify = ["{inbox.address}"]\nwatch = [{UNDER}]'
    others = [row(f"same-{at}", my_price="90") for at in range(40)]
    days = [("$100.00",), ("$85.00", "OutOfStock"), ("$85.00", None), ("$85.00",), (None,)]
    told = []
    for day in [*days, ("$85.00",), ("$84.00",)]:
        market.offer("a", row("x", *day, my_price="90"), *others, extra=extra)
        told.append(sum("under my 90.00" in message["message"] for message in inbox.messages))
    assert told == [0, 0, 0, 1, 1, 1, 2]
    assert keys(stocktake.digest(market.folder))["undercuts"] == ["x"]


def test_back_in_stock_is_told_and_a_change_of_wording_is_not(market, inbox):
    extra = f'[alerts]\nnotify = ["{inbox.address}"]\nwatch = [{{ when = "back_in_stock" }}]'
    for stock in "LimitedAvailability", "InStock", "OutOfStock", "InStock":
        market.offer("a", row("x", stock=stock), extra=extra)
    assert [message["title"] for message in inbox.messages] == ["a, run 4: 1 change"]


def test_a_digest_goes_once_to_an_address_that_sources_share(market, inbox):
    for name in "ab":
        for price in "$100.00", "$90.00":
            market.offer(name, row("x", price), extra=f'[alerts]\nnotify = ["{inbox.address}"]')
    stocktake.digest(market.folder, send=True)
    [message] = inbox.messages
    assert message["title"].endswith(": 2 down")


def test_a_message_that_is_too_long_for_its_service_is_sent_shorter(market, inbox):
    inbox.longest = 2_000
    extra = f'[alerts]\nnotify = ["{inbox.address}"]\nwatch = [{{ field = "price" }}]'
    for day in 0, 1:
        rows = (row(f"{'long' * 30}-{at}", f"${100 + at + day * (at % 7)}.00") for at in range(30))
        market.offer("a", *rows, extra=extra)
    [message] = inbox.messages
    assert message["message"].endswith("more lines")


@pytest.mark.parametrize("size", [40, 100, 700, 5_000])
def test_lines_are_fitted_by_their_bytes(size):
    assert 0 < len(fitted(["é" * 300] * 5, size).encode()) <= size


@pytest.mark.parametrize(
    ("variant", "title"),
    [("S", "Shirt (S)"), ("Shirt, red", "Shirt, red"), ("Default Title", "Shirt"), (None, "Shirt")],
)
def test_a_variant_is_named_with_its_product(market, variant, title):
    for price in "$100.00", "$90.00":
        one = row("x", price, title="Shirt", variant=variant)
        market.offer("a", one, extra="variant = { required = false }")
    assert [news.title for news in stocktake.digest(market.folder).drops] == [title]


def test_a_price_that_is_kept_says_why(market):
    market.offer("a", row("x"))
    market.offer("a", row("x", "$10000.00"))
    assert stocktake.digest(market.folder).unchecked[0].note.endswith("price waits for review")
    stocktake.review(market.path("a"), verdict="reject")
    assert stocktake.digest(market.folder).unchecked[0].note.endswith("price was rejected")


@pytest.mark.parametrize(
    ("since", "said"),
    [("1d", "In the last day"), ("12h", "In the last 12 hours"), ("1", "Since run 1")],
)
def test_the_period_is_told_in_words(market, since, said):
    market.offer("a", row("x"))
    done = CliRunner().invoke(main, ["digest", str(market.folder), "--since", since])
    assert done.output == f"{said}: nothing changed.\n"


def test_a_price_in_another_currency_has_not_dropped(market):
    market.offer("a", row("x"))
    market.offer("a", row("x", "€90.00"))
    stocktake.review(market.path("a"), verdict="accept")
    assert [one["price"] for one in stocktake.export(market.path("a"))] == [90]
    assert keys(stocktake.digest(market.folder)) == {}
