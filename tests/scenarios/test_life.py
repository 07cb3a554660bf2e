"""When an item is live, unseen, gone or out of scope."""

import json
from dataclasses import replace

import pytest
from support.job import causes, kinds
from support.postgres import on_both_databases
from support.shop import ROUTES, redirect, rewrite, server_error, soft_404, status

import stocktake
from stocktake.demo.products import Product

pytestmark = on_both_databases

SKU = "LS-1003"


def test_an_unlisted_item_is_read_at_its_own_address(job):
    product = job.shop.products[SKU]
    product.listed, product.price = False, product.price + 1
    report = job.run()
    assert (job.statuses(), job.differences()) == ({}, {})
    assert (report.items.seen, report.routes["search"].found) == (30, 29)


def test_an_unlisted_404_is_gone_keeps_its_values_and_can_return(job):
    product = job.shop.products.pop(SKU)
    assert job.quiet_run().items.gone == 1
    assert job.statuses() == {SKU: "gone"}
    assert job.rows(everything=True)[SKU]["price"] == product.price
    assert job.quiet_run().items.gone == 0
    job.shop.products[SKU] = product
    items = job.quiet_run().items
    assert (items.returned, items.new, job.statuses()) == (1, 0, {})
    assert SKU in job.rows(as_of=1)
    assert SKU not in job.rows(as_of=2)


@pytest.mark.parametrize("code", [404, 410])
def test_a_listed_item_needs_two_404s_in_a_row(job, code):
    statuses = []
    for dead in True, False, True, True:
        job.shop.faults = {f"/products/{SKU}": status(code)} if dead else {}
        job.run()
        statuses.append(job.statuses().get(SKU, "live"))
    assert statuses == ["live", "live", "live", "gone"]


@pytest.mark.parametrize("fault", [soft_404, redirect("/products/LS-1030")])
def test_another_page_at_its_address_retires_it_only_unlisted_and_twice(job, fault):
    job.shop.spoil(fault, SKU)
    job.run()
    job.run()
    assert job.statuses() == {}
    job.shop.products[SKU].listed = False
    job.run()
    assert (job.statuses(), job.differences()) == ({SKU: "unseen"}, {})
    job.run()
    assert job.statuses() == {SKU: "gone"}


def test_an_unlisted_item_whose_page_fails_is_never_gone(job):
    job.shop.products[SKU].listed = False
    job.shop.spoil(server_error, SKU)
    assert [job.run().items.unseen for _ in range(3)] == [1, 1, 1]
    assert (job.statuses(), job.differences()) == ({SKU: "unseen"}, {})


def test_an_item_without_a_page_needs_two_complete_listings(collected):
    job = collected(routes=("api",))
    del job.shop.products[SKU]
    job.run()
    assert job.statuses() == {SKU: "unseen"}
    job.quiet_run()
    assert job.statuses() == {SKU: "gone"}


def test_a_listing_that_breaks_off_retires_nothing(collected):
    job = collected(routes=("api",))
    job.shop.intercept = lambda v, reply: (
        server_error(reply) if v.query.get("offset", "0") != "0" else reply
    )
    for _ in range(3):
        assert "route_incomplete" in kinds(job.run().alerts)
    assert (set(job.statuses().values()), job.differences()) == ({"unseen"}, {})


def test_a_new_cap_retires_nothing_until_a_review_takes_it_for_the_end(new_job):
    job = new_job(60, routes={"api": ROUTES["api"].replace('total = "json:total"', "")})
    job.shop.faults["/api/products"] = rewrite(r'"total":\d+,', "")
    job.quiet_run()
    job.shop.cap = 48
    for _ in range(3):
        [alert] = [alert for alert in job.run().alerts if alert.kind == "route_incomplete"]
    assert (set(job.statuses().values()), job.differences()) == ({"unseen"}, {})
    stocktake.review(job.source, verdict="accept", alert=alert.id, db=job.db, clock=job.clock)
    assert all(job.run().routes["api"].complete for _ in range(2))
    assert set(job.statuses().values()) == {"gone"}


def test_a_reply_that_says_it_is_partial_retires_nothing(new_job):
    job = new_job(routes={"api": ROUTES["api"] + 'complete_when = "json:answered == 5"'})
    job.shop.faults["/api/products"] = rewrite(r"^\{", '{"answered":5,')
    job.quiet_run()
    before = job.shop.truth()
    del job.shop.products[SKU]
    job.shop.faults["/api/products"] = rewrite(r"^\{", '{"answered":3,')
    for _ in range(3):
        assert "route_incomplete" in kinds(job.run().alerts)
    assert job.differences(before) == {}


@pytest.mark.parametrize("route", ["search", "api"])
def test_everything_vanishing_is_an_outage_until_reviewed(collected, route):
    job = collected(routes=(route,))
    before = job.shop.truth()
    job.shop.products.clear()
    for _ in range(3):
        assert ("_status", "outage") in causes(job.run())
    assert job.differences(before) == {}
    job.accept(field="_status")
    assert job.rows() == {}


def test_a_shop_that_is_down_changes_nothing(job):
    job.shop.intercept = lambda visit, reply: server_error(reply)
    assert not job.run().healthy
    assert job.differences() == {}
    job.shop.intercept = None
    assert job.quiet_run().items.new == 0


def test_sold_out_items_may_leave_the_listing(collected):
    job = collected(60)
    for product in job.shop.category("Garden"):
        product.in_stock = product.listed = False
    assert job.quiet_run().fields["stock"].unknown == 0


def test_a_long_sold_out_item_is_fetched_weekly(job):
    product = job.shop.products[SKU]
    product.in_stock = product.listed = False
    fetched = []
    for days in 1, 6.5, 1, 1, 6:
        assert job.quiet_run(after_days=days).fields["price"].coverage == 1
        fetched.append(job.shop.fetches(SKU))
    assert fetched == [1, 1, 0, 0, 1]


def test_dead_links_and_other_pages_count_in_no_coverage(new_job):
    job = new_job(routes={"sitemap": 'sitemap = "URL/sitemap.xml"'})
    job.shop.spoil(status(404), SKU)
    report = job.run()
    assert (report.items.seen, report.items.dead_links, report.items.not_items) == (29, 1, 1)
    assert (report.alerts, report.fields["price"].coverage) == ([], 1)


def test_two_items_under_one_key_overwrite_nothing(job):
    before = job.shop.truth()
    job.shop.products["twin"] = Product("twin", "Another thing", "Garden", 55)
    job.shop.spoil(rewrite('data-sku="twin"', f'data-sku="{SKU}"'), "twin")
    assert "key_collision" in kinds(job.run().alerts)
    assert job.differences(before) == {}


def test_one_item_at_two_addresses_is_one_item(job):
    before = job.shop.truth()
    job.shop.products["twin"] = replace(job.shop.products[SKU], sku="twin")
    job.shop.spoil(rewrite('data-sku="twin"', f'data-sku="{SKU}"'), "twin")
    assert "key_collision" not in kinds(job.run().alerts)
    assert job.differences(before) == {}


def test_an_item_that_moves_to_a_new_address_is_the_same_item(job):
    before = job.shop.truth()
    job.shop.products["moved"] = replace(job.shop.products.pop(SKU), sku="moved")
    job.shop.spoil(rewrite('data-sku="moved"', f'data-sku="{SKU}"'), "moved")
    for _ in range(2):
        assert job.run().alerts == []
    assert (job.differences(before), job.changes(since=1)) == ({}, [])


def test_keys_that_only_look_alike_stay_apart(new_job):
    job = new_job(routes=("api",))
    for price, key in enumerate(("00731", "731", str(2**62), str(2**62 + 1)), 20):
        job.shop.products[key] = Product(key, f"Item {key}", "Garden", price)
    job.quiet_run()
    exported = map(json.loads, job.command("export").stdout.splitlines())
    assert job.shop.differences(exported) == {}


@pytest.mark.parametrize("route", ["search", "api"])
def test_a_narrower_scope_retires_nothing_and_waits_for_review(collected, route):
    job = collected(routes=(route,))
    job.edit(routes={route: ROUTES[route].replace("params = {", 'params = { category = "Garden",')})
    for _ in range(3):
        assert "scope_changed" in kinds(job.run().alerts)
    assert job.differences() == {}
    job.accept()
    assert list(job.statuses().values()) == ["out_of_scope"] * 24
    assert job.run().alerts == []
    assert len(job.rows()) == 6


def test_a_mistyped_filter_can_be_undone(job):
    typo = ROUTES["search"].replace("params = {", 'params = { category = "Gardne",')
    job.edit(routes={"search": typo})
    job.run()
    job.edit()
    job.quiet_run()
    assert job.changes(since=1) == []


def test_a_count_that_is_a_little_high_is_only_a_notice(new_job):
    job = new_job(310, routes=("api",))
    job.shop.faults["/api/products"] = rewrite('"total":310', '"total":312')
    for _ in range(2):
        report = job.quiet_run()
        assert report.routes["api"].complete
        assert report.notices


def test_an_item_withdrawn_during_an_outage_is_retired_once_the_rest_return(job):
    products = dict(job.shop.products)
    job.shop.products.clear()
    job.run()
    del products[SKU]
    job.shop.products |= products
    job.quiet_run()
    assert job.statuses() == {SKU: "gone"}


def test_an_outage_is_not_over_when_a_few_items_return(job):
    before, products = job.shop.truth(), list(job.shop.products.items())
    job.shop.products.clear()
    job.run()
    job.shop.products.update(products[:12])
    assert ("_status", "outage") in causes(job.run())
    assert job.differences(before) == {}


def test_a_route_that_reads_nothing_closes_no_gap(collected):
    counted = ROUTES["sitemap"] + "list_only = true\nkey = '/products/(.+)'\n"
    job = collected(routes={"api": ROUTES["api"], "sitemap": counted})
    last = str(job.shop.page_size)
    job.shop.intercept = lambda visit, reply: (
        server_error(reply) if visit.query.get("offset") == last else reply
    )
    assert "route_incomplete" in kinds(job.run().alerts)
