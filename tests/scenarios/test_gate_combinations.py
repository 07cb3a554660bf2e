"""Gates that meet other rules: a fault on the day of an edit, a review in parts."""

import pytest
from support.job import causes, kinds
from support.postgres import on_both_databases
from support.shop import (
    no_structured_data,
    price_shown_as,
    rewrite,
)

import stocktake

pytestmark = on_both_databases

CONFIRMED = '{ select = ["span.price", "jsonld:Product.offers.price"], type = "price" }'
DATA_FIRST = '{ select = ["jsonld:Product.offers.price", "span.price"], type = "price" }'
WAS = '{ select = "del.was", type = "price", required = false, absent_when = "div.offer" }'
POSTAGE = {"price": '{ select = "span.postage", type = "price" }'}
NEIGHBOURS = rewrite(
    '<div class="offer">.*?</div>', '<aside><span class="price">$41.41</span></aside>'
)


def multiply(products, factor):
    for product in products:
        product.price *= factor


def test_one_drift_reviewed_in_parts_is_no_habit(collected):
    job = collected(110, routes=("api",))
    multiply(job.shop.products.values(), 3)
    expected = job.shop.truth()
    job.run()
    for segment in "Garden", "Kitchen":
        job.accept(segment=segment)
    assert job.run().fields["price"].held == 66
    job.accept()
    multiply(job.shop.products.values(), 3)
    assert causes(job.run()) == {("price", "drift")}
    assert job.differences(expected) == {}


def test_drift_accepted_run_after_run_is_usual_while_it_lasts(collected):
    job = collected(routes=("api",))
    for _ in range(2):
        multiply(job.shop.products.values(), 3)
        job.run()
        job.accept()
    for _ in range(9):
        multiply(job.shop.products.values(), 3)
        job.quiet_run()
    for _ in range(14):
        job.quiet_run()
    multiply(job.shop.products.values(), 3)
    assert causes(job.run()) == {("price", "drift")}


def test_a_confirmed_tenfold_move_waits_only_if_it_is_alone(collected):
    job = collected(fields={"price": CONFIRMED})
    multiply(job.shop.products.values(), 100)
    job.quiet_run()
    job.shop.products["LS-1001"].price *= 100
    assert job.run().fields["price"].held == 1


def test_a_tenfold_move_in_a_small_catalog_is_only_a_notice(collected):
    job = collected(5)
    job.shop.products["LS-1001"].price *= 10
    report = job.run()
    assert (report.alerts, kinds(report.notices)) == ([], {"waiting"})


@pytest.mark.parametrize(("left", "held"), [(0, 24), (3, 0)])
def test_everything_selling_out_is_held_though_some_were_already(new_job, left, held):
    job = new_job()
    for at, product in enumerate(job.shop.products.values()):
        product.in_stock = at < 24
    job.quiet_run()
    for at, product in enumerate(job.shop.products.values()):
        product.in_stock = at < left
    assert job.run().fields["stock"].held == held


@pytest.mark.parametrize("page_agrees", [True, False])
def test_a_fallback_selector_does_not_take_a_neighbours_price(new_job, page_agrees):
    job = new_job(fields={"price": DATA_FIRST})
    job.shop.on_items = None if page_agrees else rewrite('<div class="offer">.*?</div>', "")
    job.quiet_run()
    job.shop.on_items = None
    job.shop.spoil(lambda reply: NEIGHBOURS(no_structured_data(reply)), "LS-1001")
    assert causes(job.run()) == {("price", "place")}
    assert job.differences() == {}


def test_a_fallback_selector_is_trusted_where_it_used_to_agree(collected):
    job = collected(fields={"price": DATA_FIRST})
    job.shop.products["LS-1001"].price += 1
    job.shop.spoil(no_structured_data, "LS-1001")
    job.quiet_run()


def test_a_new_item_from_a_strange_template_still_has_its_key(job):
    job.shop.add_copy("new")
    job.shop.spoil(rewrite("<main.*</main>", r"<section>\g<0></section>"), "new")
    assert ("price", "place") in causes(job.run())
    assert job.rows()["new"]["price"] is None


def test_first_prices_wait_with_the_others_for_a_new_currency(collected):
    job = collected(fields={"was": WAS})
    job.shop.products["LS-1002"].reduce(10)
    job.shop.products["LS-1002"].currency = "EUR"
    job.run()
    assert job.rows()["LS-1002"]["was"] is None
    job.shop.add_copy("new")
    for product in job.shop.products.values():
        product.currency = "EUR"
    job.run()
    assert job.rows()["new"]["price"] is None
    job.accept()
    job.quiet_run()


@pytest.mark.parametrize(("shown", "held"), [(r"CA\g<0>", 0), ("US$77.00", 0), ("CA$77.00", 1)])
def test_another_dollar_is_held_when_the_amount_moves_with_it(new_job, shown, held):
    job = new_job()
    job.shop.on_items = no_structured_data
    job.quiet_run()
    job.shop.spoil(price_shown_as(shown), "LS-1001")
    assert job.run().fields["price"].held == held


def test_a_day_of_bare_dollars_does_not_forget_which_they_are(job):
    job.shop.on_items = no_structured_data
    job.quiet_run()
    job.shop.spoil(price_shown_as(r"CA\g<0>"), "LS-1001")
    assert causes(job.run()) == {("price", "currency")}


def test_a_rejected_parser_is_taken_only_by_name(job):
    job.edit(fields=POSTAGE)
    job.run()
    job.reject(field="price")
    before = job.shop.truth()
    job.shop.products["LS-1001"].price += 100
    job.run()
    job.accept()
    assert causes(job.run()) == {("price", "parser")}
    assert job.differences(before) == {}
    job.accept(field="price")
    assert max(row["price"] for row in job.rows().values()) < 20
    assert job.run().alerts == []


@pytest.mark.parametrize("verdict", ["accept", "reject"])
def test_a_verdict_on_a_parser_can_be_taken_back(job, verdict):
    job.edit(fields=POSTAGE)
    job.run()
    stocktake.revert(job.source, getattr(job, verdict)().run, db=job.db)
    assert causes(stocktake.review(job.source, db=job.db)) == {("price", "parser")}
    assert job.differences() == {}
    assert [group.count for group in job.accept().held] == [30]
    assert job.run().alerts == []


def test_a_reverted_removal_waits_for_review_again(collected):
    job = collected(routes=("api",))
    job.shop.products = {sku: job.shop.products[sku] for sku in job.shop.skus[:3]}
    job.run()
    stocktake.revert(job.source, job.accept().run, db=job.db)
    assert len(job.rows()) == 30
    assert [(group.field, group.count) for group in job.accept().held] == [("_status", 27)]


def test_a_repair_earns_nothing_from_items_that_have_no_value(new_job):
    job = new_job(fields={"was": WAS})
    for sku in job.shop.skus[:4]:
        job.shop.products[sku].reduce(10)
    job.quiet_run()
    job.shop.on_items = rewrite('class="(offer|was)"', r'class="new-\1"')
    job.run()
    mistyped = WAS.replace("div.offer", "div.new-offer").replace("del.was", "del.new-wos")
    job.edit(fields={"was": mistyped})
    assert causes(job.run()) == {("was", "parser")}
    job.edit(fields={"was": mistyped.replace("wos", "was")})
    assert job.quiet_run().fields["was"].changed == 0


def test_a_value_that_only_a_new_parser_can_read_is_a_correction(new_job):
    job = new_job()
    job.shop.spoil(rewrite('class="price"', 'class="cost"'), "LS-1001")
    job.run()
    job.edit(fields={"price": '{ select = ".price, .cost", type = "price" }'})
    job.run()
    job.accept()
    assert [(c.key, c.kind) for c in job.changes(since=1)] == [("LS-1001", "correction")]


def test_an_added_field_gets_the_notices_of_a_first_run(job):
    job.edit(fields={"ean": '{ select = ".ean", required = false }', "blurb": '"p.description"'})
    said = {(notice.kind, notice.field) for notice in job.quiet_run().notices}
    assert said == {("never_matches", "ean"), ("one_value", "blurb")}
    assert job.quiet_run().notices == []


def test_small_segments_are_held_with_the_large_one_that_moved_as_they_did(new_job):
    job = new_job(110, routes=("api",))
    for product in job.shop.category("Garden")[:8]:
        product.category = "Kitchen"
    job.quiet_run()
    before = job.shop.truth()
    multiply([*job.shop.category("Kitchen"), *job.shop.category("Garden")], 3)
    assert job.run().fields["price"].held == 44
    assert job.differences(before) == {}


def test_a_small_segment_in_another_unit_is_not_written_by_a_second_run(collected):
    job = collected(routes=("api",))
    before = job.shop.truth()
    multiply(job.shop.category("Garden"), 100)
    for _ in range(2):
        assert causes(job.run()) == {("price", "drift")}
    assert job.differences(before) == {}


def test_a_parser_that_spoils_only_some_items_is_held_run_after_run(new_job):
    job = new_job(fields={"was": WAS})
    job.shop.products["LS-1001"].reduce(10)
    job.quiet_run()
    job.edit(fields={"was": WAS.replace("del.was", "del.wos")})
    for _ in range(3):
        assert causes(job.run()) == {("was", "parser")}
    assert job.rows()["LS-1001"]["was"] is not None


def test_a_harmless_edit_passes_again_after_its_run_is_reverted(job):
    job.edit(fields={"price": '{ select = ".offer > span.price", type = "price" }'})
    stocktake.revert(job.source, job.quiet_run().run, db=job.db)
    job.quiet_run()


def test_a_repair_for_one_page_makes_its_place_known(job):
    job.shop.spoil(rewrite('class="price"', 'class="cost"'), "LS-1001")
    job.edit(fields={"price": '{ select = ".price, .cost", type = "price" }'})
    job.quiet_run()
    job.shop.products["LS-1001"].price += 1
    job.quiet_run()


def test_an_item_may_really_sell_out_while_the_catalog_seems_to(job):
    stocked = [product for product in job.shop.products.values() if product.in_stock]
    job.shop.on_items = rewrite(">In stock<", ">Sold out<")
    assert causes(job.run()) == {("stock", "drift")}
    job.shop.on_items, stocked[0].in_stock = None, False
    assert job.quiet_run().fields["stock"].changed == 1
