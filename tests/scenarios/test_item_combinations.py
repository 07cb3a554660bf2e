"""Which item is which, and which are gone, when routes disagree, keys change or scopes narrow."""

from dataclasses import replace
from decimal import Decimal

import pytest
from support.job import causes, kinds
from support.postgres import on_both_databases
from support.shop import (
    ROUTES,
    no_price,
    redirect,
    rewrite,
    server_error,
    status,
)

from stocktake.demo import markup

pytestmark = on_both_databases

ROWS = ROUTES["api"] + (
    'fields = { sku = "json:sku", price = { select = "json:price", type = "price" } }\n'
)


@pytest.mark.parametrize("fault", [no_price, server_error])
def test_an_overruled_route_does_not_win_when_the_page_slips(new_job, fault):
    job = new_job(routes={"search": ROUTES["search"], "rows": ROWS})
    job.shop.faults["/api/products"] = rewrite('"price":', '"price":1')
    assert [alert.kind for alert in job.run().alerts] == ["routes_disagree"]
    job.shop.spoil(fault, "LS-1001")
    for _ in range(2):
        assert job.run().fields["price"].unknown == 1
        assert job.differences() == {}
    del job.shop.faults["/products/LS-1001"]
    job.shop.products["LS-1001"].price += 1
    job.run()
    assert job.differences() == {}


def test_an_overruled_route_wins_only_once_the_first_really_lacks_the_item(new_job):
    second = ROUTES["api"].replace("products", "products?feed=2", 1)
    job = new_job(routes={"api": ROUTES["api"], "feed": second})
    first = [lambda reply: reply]

    def answer(visit, reply):
        if visit.path != "/api/products":
            return reply
        return (
            rewrite('"title":"', '"title":"x')(reply) if "feed" in visit.query else first[0](reply)
        )

    job.shop.intercept = answer
    assert [alert.kind for alert in job.run().alerts] == ["routes_disagree"]
    first[0] = status(503)
    job.run()
    assert job.differences() == {}
    first[0] = rewrite('"LS-1001"', '"other"')
    job.run()
    assert job.rows()["LS-1001"]["title"].startswith("x")


def test_a_twin_overwrites_nothing_while_the_items_own_page_fails(job):
    before = job.shop.truth()
    job.shop.add_copy("twin", title="Tin whistle", price=Decimal(44))
    job.shop.spoil(rewrite('data-sku="twin"', 'data-sku="LS-1001"'), "twin")
    assert "key_collision" in kinds(job.run().alerts)
    job.shop.spoil(server_error, "LS-1001")
    for _ in range(2):
        job.run()
        assert job.differences(before) == {}


def test_a_twin_does_not_overwrite_a_volatile_field(collected):
    volatile = {"price": '{ select = "json:price", type = "price", volatile = true }'}
    job = collected(routes=("api",), fields=volatile)
    before, products = job.shop.truth(), job.shop.products
    twin = replace(products["LS-1001"], title="Tin whistle", price=Decimal(44))
    job.shop.products = {"twin": twin, **products}
    assert "key_collision" in kinds(job.run().alerts)
    assert job.differences(before) == {}


def test_a_page_without_a_key_is_not_read_through_a_redirect_to_another_item(collected):
    job = collected(fields={"sku": '{ select = "::attr(data-sku)", from = "row" }'})
    job.shop.spoil(redirect("/products/LS-1002"), "LS-1001")
    assert job.run().fields["price"].reasons == {"wrong_item": 1}
    assert job.differences() == {}


def test_an_address_that_a_new_item_takes_over_lists_the_old_one_no_more(job):
    job.shop.spoil(rewrite('data-sku="LS-1001"', 'data-sku="heir"'), "LS-1001")
    job.shop.spoil(_page_of(job.shop, "LS-1003"), "LS-1002")
    for _ in range(2):
        job.run()
    assert job.statuses() == {"LS-1001": "gone"}
    assert "heir" in job.rows()


def _page_of(shop, sku):
    page = markup.item_page(shop.products[sku], shop.url, redesigned=False)
    return lambda reply: replace(reply, body=page.encode())


@pytest.mark.parametrize("route", ["search", "api"])
def test_an_undone_change_of_key_retires_nothing(collected, route):
    job = collected(routes=(route,))
    job.source.write_text(job.source.read_text().replace('key = "sku"', 'key = "title"'))
    assert "scope_changed" in kinds(job.run().alerts)
    job.edit(routes=(route,))
    for _ in range(3):
        assert kinds(job.run().alerts) == {"scope_changed"}
    job.accept()
    assert job.quiet_run().items.seen == 30
    assert "gone" not in {change.kind for change in job.changes(since=1)}


def test_a_narrower_listing_is_no_second_absence(collected):
    job = collected(routes=("api",))
    job.shop.products["LS-1002"].listed = False
    job.run()
    job.edit(routes={"api": ROUTES["api"].replace("{ ", '{ category = "Kitchen", ', 1)})
    job.run()
    assert "gone" not in job.statuses().values()


def test_after_an_outage_the_few_that_stay_away_are_simply_gone(job):
    products, job.shop.products = job.shop.products, {}
    assert ("_status", "outage") in causes(job.run())
    del products["LS-1001"]
    job.shop.products = products
    job.quiet_run()
    assert job.statuses() == {"LS-1001": "gone"}


@pytest.mark.parametrize(("count", "failing"), [(30, 15), (2, 0)])
def test_an_outage_may_be_tiny_or_mix_its_errors(collected, count, failing):
    job = collected(count)
    job.shop.spoil(status(403), *job.shop.skus[:failing])
    job.shop.products = {}
    assert ("_status", "outage") in causes(job.run())
    assert len(job.rows()) == count


def test_a_reviewed_closing_down_is_not_alerted_again_as_a_drop(collected):
    job = collected(70)
    job.shop.products = {sku: job.shop.products[sku] for sku in job.shop.skus[:5]}
    assert ("_status", "outage") in causes(job.run())
    job.accept()
    job.quiet_run()


def test_a_renaming_of_a_segment_is_no_drop(collected):
    job = collected(110, routes=("api",))
    for product in job.shop.category("Garden"):
        product.category = "Outdoors"
    job.quiet_run()


def test_sold_out_items_that_a_reviewed_scope_excludes_are_no_drop(new_job):
    job = new_job(50)
    for product in job.shop.category("Garden"):
        product.in_stock = False
    job.quiet_run()
    job.edit(routes={"search": ROUTES["search"].replace("{ ", '{ category = "Kitchen", ', 1)})
    job.run()
    job.accept()
    assert job.run().alerts == []


def test_an_undone_typo_in_a_filter_does_not_make_a_loss_normal(collected):
    job = collected(70)
    job.shop.dark.add("Garden")
    assert "segment_drop" in kinds(job.run().alerts)
    job.edit(routes={"search": ROUTES["search"].replace("{ ", '{ category = "Kitchn", ', 1)})
    job.run()
    job.edit()
    assert "segment_drop" in kinds(job.run().alerts)
