"""What the gates hold, and the ordinary trade that they let through."""

from decimal import Decimal

import pytest
from support.job import causes, kinds
from support.postgres import on_both_databases
from support.shop import no_structured_data, price_shown_as, rewrite

pytestmark = on_both_databases

CONFIRMED = '{ select = ["span.price", "jsonld:Product.offers.price"], type = "price" }'
NEIGHBOURS_PRICE = rewrite(
    '<div class="offer">.*?</div>', '<aside class="also"><span class="price">$41.41</span></aside>'
)


def price(selector, more=""):
    return {"price": f'{{ select = "{selector}", type = "price"{more} }}'}


def multiply(products, factor):
    for product in products:
        product.price = (product.price * Decimal(factor)).quantize(Decimal("0.01"))


def test_a_bad_parser_is_held_until_it_is_undone(job):
    job.edit(fields=price("span.postage"))
    job.shop.products["LS-1001"].title = "Copper kettle, large"
    for _ in range(2):
        report = job.run()
        assert causes(report) == {("price", "parser")}
        assert (report.fields["price"].held, job.differences()) == (30, {})
    assert job.why("LS-1002")[-1].reason == "held"
    job.edit()
    assert job.quiet_run().fields["price"].changed == 0


def test_an_accepted_parser_writes_corrections(job):
    job.edit(fields=price("span.postage"))
    job.run()
    job.accept()
    assert max(row["price"] for row in job.rows().values()) < 12
    assert {change.kind for change in job.changes(since=2)} == {"correction"}
    report = job.run()
    assert (report.alerts, report.fields["price"].changed) == ([], 0)


def test_a_parser_that_misreads_one_page_is_held(new_job):
    job = new_job()
    job.shop.products["LS-1017"].price = Decimal("1299.00")
    job.quiet_run()
    job.edit(fields=price("span.price", ', pattern = "[0-9]+[.][0-9]+"'))
    assert causes(job.run()) == {("price", "parser")}
    assert job.differences() == {}


def test_a_harmless_edit_lets_real_changes_through(job):
    job.edit(fields=price("div.offer > span.price"))
    job.shop.products["LS-1001"].price += 1
    assert job.quiet_run().fields["price"].changed == 1


def test_a_new_field_is_filled_from_unchanged_pages(job):
    job.edit(fields={"postage": '{ select = "span.postage", type = "price" }'})
    assert job.quiet_run().fields["postage"].changed == 30


@pytest.mark.parametrize("noticed_first", [True, False])
def test_a_repair_passes_only_if_it_finds_the_known_values(job, noticed_first):
    before = job.shop.truth()
    job.shop.redesigned = True
    job.shop.products["LS-1001"].price += 1
    if noticed_first:
        assert job.run().fields["price"].reasons == {"selector_missing": 30}
    job.edit(fields=price("span.postage"))
    assert causes(job.run()) == {("price", "parser")}
    assert job.differences(before) == {}
    job.edit(fields=price("span.amount"))
    assert job.quiet_run().fields["price"].changed == 1


def test_one_price_from_a_strange_place_is_held(job):
    job.shop.spoil(NEIGHBOURS_PRICE, "LS-1001")
    for _ in range(2):
        assert causes(job.run()) == {("price", "place")}
        assert job.differences() == {}
    job.shop.faults.clear()
    job.quiet_run()


def test_a_reviewed_place_becomes_known(job):
    job.shop.spoil(NEIGHBOURS_PRICE, "LS-1001")
    job.run()
    job.accept()
    job.shop.spoil(NEIGHBOURS_PRICE, "LS-1002")
    assert job.run().alerts == []
    assert job.rows()["LS-1002"]["price"] == Decimal("41.41")


def test_a_rejected_value_stays_unwritten_and_silent(job):
    job.shop.spoil(NEIGHBOURS_PRICE, "LS-1001")
    job.run()
    job.reject()
    assert "rejected" in kinds(job.quiet_run().notices)


@pytest.mark.parametrize(("tag", "held"), [("ins", 0), ("strong", 0), ("del", 1), ("s", 1)])
def test_emphasis_makes_no_new_place_and_striking_out_does(job, tag, held):
    job.shop.products["LS-1001"].price -= 2
    wrapped = rewrite('<span class="price">.*?</span>', rf"<{tag}>\g<0></{tag}>")
    job.shop.spoil(wrapped, "LS-1001")
    counts = job.run().fields["price"]
    assert (counts.changed, counts.unknown) == (1 - held, held)


def test_a_new_theme_with_the_same_values_is_learnt(job):
    job.shop.on_items = rewrite("<main.*</main>", r"<section>\g<0></section>")
    job.shop.products["LS-1001"].price += 1
    job.quiet_run()


@pytest.mark.parametrize("factor", ["0.5", "0.8", "2"])
def test_a_sale_or_a_rise_is_written_with_a_notice(job, factor):
    multiply(job.shop.products.values(), factor)
    assert any(notice.field == "price" for notice in job.quiet_run().notices)


def test_a_change_of_unit_is_held_until_review(job):
    before = job.shop.truth()
    multiply(job.shop.products.values(), 100)
    for _ in range(2):
        assert causes(job.run()) == {("price", "drift")}
        assert job.differences(before) == {}
    job.accept()
    assert job.differences() == {}
    job.quiet_run()


def test_drift_stays_held_when_few_pages_can_be_read(job):
    before = job.shop.truth()
    multiply(job.shop.products.values(), 3)
    job.run()
    job.shop.spoil(price_shown_as("Call us"), *job.shop.skus[3:])
    job.run()
    assert job.differences(before) == {}


def test_a_second_selector_confirms_a_big_move(collected):
    job = collected(fields={"price": CONFIRMED})
    multiply(job.shop.products.values(), 3)
    job.quiet_run()
    before = job.shop.truth()
    multiply(job.shop.products.values(), 3)
    job.shop.on_items = no_structured_data
    assert causes(job.run()) == {("price", "drift")}
    assert job.differences(before) == {}


def test_only_the_segment_that_drifts_is_held(collected):
    job = collected(110, routes=("api",))
    job.shop.category("Kitchen")[0].price += 1
    expected = job.shop.truth()
    multiply(job.shop.category("Garden"), 3)
    assert [alert.segment for alert in job.run().alerts if alert.kind == "held"] == ["Garden"]
    assert job.differences(expected) == {}
    job.accept(segment="Garden")
    assert job.differences() == {}


def test_a_volatile_field_may_all_change(collected):
    job = collected(fields=price("span.price", ", volatile = true"))
    multiply(job.shop.products.values(), 3)
    job.quiet_run()


def test_a_category_may_be_restocked_but_the_catalog_may_not_flip(new_job):
    job = new_job(110)
    for product in job.shop.products.values():
        product.in_stock = product.category != "Garden"
    job.quiet_run()
    for product in job.shop.category("Garden"):
        product.in_stock = True
    assert job.quiet_run().fields["stock"].changed == 22
    for product in job.shop.products.values():
        product.in_stock = False
    assert [field for field, _ in causes(job.run())] == ["stock"]


def test_another_currency_is_held_though_the_amount_is_the_same(job):
    job.shop.products["LS-1001"].currency = "EUR"
    job.shop.products["LS-1002"].currency = "EUR"
    job.shop.products["LS-1002"].price -= 1
    report = job.run()
    assert (causes(report), report.fields["price"].held) == ({("price", "currency")}, 2)


def test_a_collapse_to_one_value_is_held(collected):
    job = collected(70, routes=("api",))
    before = job.shop.truth()
    for product in list(job.shop.products.values())[:24]:
        product.price = Decimal("99.00")
    assert causes(job.run()) == {("price", "collapse")}
    assert job.differences(before) == {}


def test_a_tenfold_move_waits_for_three_days(job):
    before = job.shop.truth()
    job.shop.products["LS-1001"].price *= 10
    for _ in range(3):
        report = job.run()
        assert (report.alerts, job.differences(before)) == ([], {})
        assert "waiting" in kinds(report.notices)
    job.quiet_run()


def test_a_tenfold_slip_that_the_shop_corrects_leaves_no_change(job):
    job.shop.spoil(price_shown_as("$9,999.00"), "LS-1001")
    job.quiet_run()
    job.shop.faults.clear()
    job.quiet_run()
    assert job.changes(since=1) == []


def test_sales_may_all_end_together(new_job):
    was = '{ select = "del.was", type = "price", required = false, absent_when = "div.offer" }'
    job = new_job(fields={"was": was})
    for product in job.shop.products.values():
        product.reduce(20)
    job.quiet_run()
    for product in job.shop.products.values():
        product.price, product.was = product.was, None
    assert job.quiet_run().fields["was"].changed == 30


def test_a_hold_ends_with_its_cause_though_its_item_is_unread(job):
    multiply(job.shop.products.values(), 100)
    job.run()
    multiply(job.shop.products.values(), "0.01")
    job.shop.spoil(price_shown_as("Call us"), "LS-1001")
    job.quiet_run()
    job.accept()
    assert job.differences() == {}
