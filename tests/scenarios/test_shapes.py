"""Catalogs that are not one plain page for each item."""

import json
from dataclasses import replace
from decimal import Decimal

import pytest
from support.job import causes, kinds
from support.shop import ROUTES, no_price, redirect, rewrite, server_error, status

import stocktake

VARIANT_FIELDS = {
    "sku": '"::attr(data-sku)"',
    "title": '{ select = "h1", from = "parent" }',
    "category": '{ select = "a.category", from = "parent" }',
    "price": '{ select = "b", type = "price" }',
    "stock": None,
}
ROW_PRICE = {"price": '{ select = "span.price", type = "price", from = "row" }'}
SLOW = {
    "sku": '{ select = "::attr(data-sku)", from = "row" }',
    "title": '{ select = "a", from = "row" }',
    "category": '{ select = "span.category", from = "row" }',
    "stock": None,
    "postage": '{ select = "span.postage", type = "price", refresh = "30d" }',
    **ROW_PRICE,
}


def sizes(counts):
    """Gives each page two variants, or as many as `counts` has for its SKU."""

    def listed(match):
        numbers = range(counts.get(match[1], 2))
        rows = "".join(f'<li data-sku="{match[1]}/{n}"><b>${20 + n}.00</b></li>' for n in numbers)
        return f'{match[0]}<ul class="sizes">{rows}</ul>'

    return rewrite('<main class="product" data-sku="(.*?)">', listed)


@pytest.fixture
def variants(new_job):
    job = new_job(fields=VARIANT_FIELDS, item='variants = "ul.sizes li"')
    job.counts = {"LS-1001": 3, "LS-1002": 60}
    job.shop.on_items = sizes(job.counts)
    report = job.run()
    assert (report.alerts, report.items.seen, report.routes["search"].found) == ([], 119, 30)
    return job


def test_a_variant_is_gone_when_its_parent_lacks_it_twice(variants):
    variants.counts["LS-1001"] = 2
    variants.run()
    assert variants.statuses() == {"LS-1001/2": "unseen"}
    assert variants.run().alerts == []
    assert variants.statuses() == {"LS-1001/2": "gone"}


def test_a_capped_list_of_variants_retires_none(variants):
    variants.counts["LS-1002"] = 50
    for _ in range(3):
        report = variants.run()
    assert "gone" not in variants.statuses().values()
    assert sum(bool(row["_unknown"]) for row in variants.rows().values()) == 10
    assert any("variant" in finding.message for finding in report.alerts + report.notices)


def test_a_parents_failure_or_removal_reaches_all_its_variants(variants):
    family = {f"LS-1001/{n}" for n in range(3)}
    variants.shop.spoil(server_error, "LS-1001")
    variants.run()
    assert {sku for sku, row in variants.rows().items() if row["_unknown"]} == family
    variants.shop.faults.clear()
    del variants.shop.products["LS-1001"]
    variants.run()
    assert variants.statuses() == dict.fromkeys(family, "gone")


def test_a_price_from_the_listing_is_written_though_the_page_fails(collected):
    job = collected(fields=ROW_PRICE)
    job.shop.products["LS-1001"].price += 1
    job.shop.spoil(server_error, "LS-1001")
    job.run()
    assert job.differences() == {}
    assert "price" not in job.rows()["LS-1001"]["_unknown"]


def test_a_slow_field_is_fetched_only_when_due(collected):
    job = collected(fields=SLOW)
    job.shop.products["LS-1001"].price += 50
    report = job.quiet_run()
    assert job.shop.fetches("LS-1001") == 0
    assert (report.fields["postage"].unknown, report.fields["postage"].coverage) == (0, None)
    assert job.quiet_run(after_days=30).fields["postage"].changed == 1


def test_items_keyed_by_address_survive_tracking_and_refuse_a_redirect(new_job):
    job = new_job()
    job.source.write_text(job.source.read_text().replace('key = "sku"', 'key = "url"'))
    job.quiet_run()
    job.shop.faults["/search"] = rewrite(r'href="/products/[^"]*', r"\g<0>?utm_source=mail#top")
    job.shop.spoil(redirect("/products/LS-1002"), "LS-1001")
    report = job.run()
    assert (report.items.new, job.differences()) == (0, {})
    assert report.fields["price"].reasons == {"wrong_item": 1}


def test_a_price_and_its_currency_are_held_and_accepted_together(collected):
    currency = {"currency": '{ select = "json:currency", type = "currency" }'}
    job = collected(routes=("api",), fields=currency)
    product, before = job.shop.products["LS-1001"], job.shop.truth()
    product.currency, product.price = "EUR", product.price - 3
    assert causes(job.run()) == {("price", "currency"), ("currency", "currency")}
    assert (job.differences(before), job.rows()["LS-1001"]["currency"]) == ({}, "USD")
    job.accept(field="price")
    assert (job.differences(), job.rows()["LS-1001"]["currency"]) == ({}, "EUR")
    job.quiet_run()


def test_a_json_null_empties_only_an_optional_field(new_job):
    was = '{ select = "json:was", type = "price", required = false }'
    job = new_job(routes=("api",), fields={"was": was})
    product = job.shop.products["LS-1001"]
    product.reduce(10)
    job.quiet_run()
    product.was = None
    job.shop.faults["/api/products"] = rewrite(f'"price":{product.price},', '"price":null,')
    job.run()
    row = job.rows()["LS-1001"]
    assert (row["was"], row["price"], list(row["_unknown"])) == (None, product.price, ["price"])


def test_a_row_that_loses_its_key_is_not_retired(collected):
    job = collected(routes=("api",))
    job.shop.faults["/api/products"] = rewrite('"sku":"LS-1003"', '"sku":null')
    for _ in range(3):
        job.run()
    assert job.statuses() == {"LS-1003": "unseen"}


@pytest.mark.parametrize("route", ["search", "api"])
def test_a_bad_edit_to_the_keys_parser_adds_and_retires_nothing(collected, route):
    job = collected(routes=(route,))
    wrong = {"search": '"h1"', "api": '"json:title"'}[route]
    job.edit(routes=(route,), fields={"sku": wrong})
    for _ in range(3):
        assert job.run().alerts
        assert job.differences() == {}
    job.edit(routes=(route,))
    job.quiet_run()
    assert job.changes(since=1) == []


def test_a_site_that_respells_every_key_retires_nothing_unreviewed(collected):
    job = collected(routes=("api",))
    job.shop.faults["/api/products"] = rewrite('"sku":"LS-', '"sku":"ls-')
    for _ in range(3):
        assert job.run().alerts
    assert "gone" not in job.statuses().values()


def test_a_retry_fetches_only_what_is_unknown(job):
    job.shop.products["LS-1001"].price += 1
    job.shop.spoil(server_error, "LS-1001")
    job.shop.spoil(no_price, "LS-1002")
    job.run()
    job.shop.faults.clear()
    job.quiet_run(after_days=0, retry=True)
    pages = {visit.path for visit in job.shop.visits} - {"/robots.txt"}
    assert pages == {"/products/LS-1001", "/products/LS-1002"}
    assert not any(row["_unknown"] for row in job.rows().values())
    assert stocktake.review(job.source).alerts == []


def test_an_accepted_alert_is_a_notice_until_it_worsens(job):
    job.shop.spoil(no_price, *job.shop.skus[:3])
    assert kinds(job.run().alerts) == {"field_coverage"}
    job.accept()
    assert "field_coverage" in kinds(job.quiet_run().notices)
    job.shop.spoil(no_price, *job.shop.skus[:9])
    assert kinds(job.run().alerts) == {"field_coverage"}


@pytest.mark.parametrize("given", ['key = "${env.SHOP_TOKEN}"', 'key = "tok-5f2a91c7e3-77"'])
def test_a_secret_reaches_the_site_and_no_file_or_output(new_job, monkeypatch, given):
    secret = "tok-5f2a91c7e3-77"
    monkeypatch.setenv("SHOP_TOKEN", secret)
    route = ROUTES["api"].replace("params = {", f"params = {{ {given},")
    job = new_job(routes={"api": route})
    job.shop.faults["/api/products"] = rewrite(r"^\{", f'{{"asked_with":"{secret}",')
    job.quiet_run(after_days=0)
    assert job.shop.visits[-1].query["key"] == secret
    job.shop.faults["/api/products"] = status(503)
    failed = job.command("run", "--json")
    first = job.why("LS-1001")[0]
    said = failed.stdout + failed.stderr + first.source_url
    assert (failed.returncode, secret in said) == (3, False)
    stored = [path.read_bytes() for path in job.folder.rglob("*.db*")]
    assert secret.encode() not in b"".join(
        [*stored, stocktake.page(job.source, first.content_hash)]
    )


def test_a_field_can_be_dropped_and_brought_back(job):
    job.edit(fields={"stock": None})
    job.quiet_run()
    assert "stock" not in job.rows()["LS-1001"]
    job.edit()
    job.quiet_run()
    assert all(row["stock"] for row in job.rows().values())


def test_a_new_items_price_from_a_strange_place_is_held(job):
    job.shop.add_copy("new", price=Decimal(7))
    job.shop.spoil(rewrite('<div class="offer">(.*?)</div>', r"<aside>\1</aside>"), "new")
    assert causes(job.run()) == {("price", "place")}
    assert job.rows()["new"]["price"] is None


def test_a_base_address_and_a_nul_byte_lose_no_card(new_job):
    job = new_job()
    relative = rewrite('href="/products/', 'href="')
    based = rewrite("<head>", '<head><base href="/products/">')
    nul = rewrite('<li class="card" data-sku="LS-1011"', "\0\\g<0>")
    job.shop.faults["/search"] = lambda reply: nul(based(relative(reply)))
    job.quiet_run()


def test_a_page_of_errors_in_a_listing_is_retried_and_is_no_end(new_job):
    job = new_job(60, routes=("api",), http={"retries": 1})
    left = [json.dumps({"errors": [{"message": "busy"}], "products": []}).encode()]

    def fail_once(visit, reply):
        return (
            replace(reply, body=left.pop()) if left and visit.query.get("offset") == "24" else reply
        )

    job.shop.intercept = fail_once
    assert job.quiet_run().routes["api"].complete
    assert left == []
