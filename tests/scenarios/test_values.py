"""The decision table, from a page on the wire to a row of the export."""

import hashlib
from decimal import Decimal

import pytest
from support import shop as faults
from support.job import kinds
from support.postgres import on_both_databases
from support.shop import price_shown_as, rewrite

import stocktake
from stocktake.extract import NORMALISER_VERSIONS, normalise
from stocktake.extract.availability import read_stock

pytestmark = on_both_databases

WAS = '{ select = "del.was", type = "price", required = false, absent_when = "div.offer" }'
OPTIONAL_WAS = '{ select = "del.was", type = "price", required = false }'
FAULTS = [
    (faults.cut_in_price, "partial"),
    (faults.hang_up, "partial"),
    (faults.cut_gzip, "partial"),
    (faults.empty_body, "partial"),
    (faults.sign_in_wall, "auth_wall"),
    (faults.status(401), "auth_wall"),
    (faults.challenge, "blocked"),
    (faults.server_error, "http_error"),
    (faults.soft_404, "not_found"),
    (faults.status(404), "not_found"),
    (faults.redirect("/products/LS-1030"), "wrong_item"),
    (faults.no_price, "selector_missing"),
    (price_shown_as(" "), "invalid"),
    (price_shown_as("{{ price }}"), "invalid"),
    (price_shown_as("$0.00"), "invalid"),
    (price_shown_as("$20.00 $15.00"), "invalid"),
    (price_shown_as("3.350"), "invalid"),
    (price_shown_as('$20.00</span><span class="price">$15.00'), "invalid"),
]


def test_an_unchanged_run_adds_no_history(job):
    report = job.quiet_run()
    assert {(f.changed, f.unchanged, f.unknown) for f in report.fields.values()} == {(0, 30, 0)}
    assert job.changes(since=1) == []
    assert [(o.run, o.decision) for o in job.why("LS-1001")] == [(1, "changed"), (2, "unchanged")]


def test_a_change_is_written_with_the_page_that_showed_it(job):
    product, before = job.shop.products["LS-1002"], job.shop.truth()
    product.price += 3
    assert job.quiet_run().fields["price"].changed == 1
    change = job.why("LS-1002")[-1]
    assert (change.previous_value, change.value) == (product.price - 3, product.price)
    assert (change.source_url, change.http_status) == (job.shop.url + product.path, 200)
    page = stocktake.page(job.source, change.content_hash, db=job.db)
    assert hashlib.sha256(page).hexdigest() == change.content_hash
    assert f"${product.price}".encode() in page
    assert job.differences(before, as_of=1) == {}


def test_no_fault_overwrites_a_value_and_recovery_is_no_change(job):
    before, expected = job.shop.truth(), {}
    for sku, (fault, reason) in zip(job.shop.skus, FAULTS, strict=False):
        job.shop.spoil(fault, sku)
        expected[sku] = reason
    report = job.run()
    assert job.differences(before) == {}
    assert {sku: job.why(sku)[-1].reason for sku in expected} == expected
    assert {sku for sku, row in job.rows().items() if "price" in row["_unknown"]} == set(expected)
    assert (report.fields["price"].unknown, report.fields["price"].held) == (len(FAULTS), 0)
    assert "field_coverage" in kinds(report.alerts)
    job.shop.faults.clear()
    job.quiet_run()
    assert job.changes(since=1) == []
    assert not any(row["_unknown"] for row in job.rows().values())


def test_an_unknown_value_says_when_it_was_last_confirmed(job):
    second = job.quiet_run()
    job.shop.spoil(faults.no_price, "LS-1001")
    job.run()
    job.run()
    row = job.rows()["LS-1001"]
    assert list(row["_unknown"]) == ["price"]
    assert second.started_at <= row["_confirmed_at"]["price"] <= second.finished_at
    assert row["_last_seen_at"] > second.finished_at


def test_a_bad_field_does_not_spoil_its_neighbours(job):
    job.shop.products["LS-1001"].title = "Copper kettle, large"
    job.shop.spoil(price_shown_as("Call us"), "LS-1001")
    job.run()
    assert job.differences() == {}
    assert list(job.rows()["LS-1001"]["_unknown"]) == ["price"]


def test_a_passing_fault_is_retried_within_the_run(collected):
    job = collected(http={"retries": 1})
    for sku, fault in zip(job.shop.skus, (faults.hang_up, faults.cut_in_price), strict=False):
        job.shop.products[sku].price += 1
        job.shop.spoil(faults.times(1, fault), sku)
    assert job.quiet_run().fields["price"].changed == 2


def test_a_value_that_was_never_read_stays_missing_until_it_is(new_job):
    job = new_job()
    job.shop.spoil(faults.no_price, "LS-1001")
    job.run()
    row = job.rows()["LS-1001"]
    assert (row["price"], list(row["_unknown"])) == (None, ["price"])
    job.shop.faults.clear()
    job.quiet_run()
    first = job.why("LS-1001")[-1]
    assert (first.decision, first.previous_value) == ("changed", None)


def test_a_field_empties_only_on_evidence(new_job):
    job = new_job(fields={"was": WAS})
    ended, hidden = job.shop.products["LS-1001"], job.shop.products["LS-1002"]
    ended.reduce(10)
    hidden.reduce(10)
    job.quiet_run()
    ended.was = None
    job.shop.spoil(rewrite('<div class="offer">.*?</div>', ""), hidden.sku)
    job.run()
    rows = job.rows()
    assert (rows[ended.sku]["was"], list(rows[ended.sku]["_unknown"])) == (None, [])
    assert rows[hidden.sku]["was"] == hidden.was
    assert "was" in rows[hidden.sku]["_unknown"]


def test_an_optional_value_that_stays_away_is_kept_and_noticed(new_job):
    job = new_job(fields={"was": OPTIONAL_WAS})
    product = job.shop.products["LS-1001"]
    product.reduce(10)
    assert job.quiet_run().fields["was"].unknown == 0
    was, product.was = product.was, None
    noticed = ["unreadable" in kinds(job.quiet_run().notices) for _ in range(3)]
    assert noticed == [False, False, True]
    assert job.rows()[product.sku]["was"] == was


def test_a_304_stands_for_the_stored_page_and_never_for_a_cut_one(job):
    job.shop.products["LS-1001"].price += 1
    job.shop.spoil(faults.cut_in_price, "LS-1001")
    job.run()
    asked = [v for v in job.shop.visits if v.path.startswith("/products/")]
    assert all("if-none-match" in visit.headers for visit in asked)
    assert job.run().fields["price"].reasons == {"partial": 1}
    job.shop.faults.clear()
    assert job.quiet_run().fields["price"].changed == 1


def test_another_spelling_of_a_value_is_no_change(job):
    job.shop.on_items = rewrite(r"(\$\d+\.5)0|<h1>", lambda m: m[1] or "<h1>\n  ")
    job.quiet_run()
    assert job.changes(since=1) == []


@pytest.mark.parametrize(("ordered", "changed"), [("false", 0), ("true", 1)])
def test_the_order_of_many_values_matters_only_if_declared(collected, ordered, changed):
    job = collected(fields={"menu": f'{{ select = "nav a", many = true, ordered = {ordered} }}'})
    job.shop.spoil(rewrite(r"<nav>(<a.*?</a>)(.*?)</nav>", r"<nav>\2\1</nav>"), "LS-1001")
    assert job.quiet_run().fields["menu"].changed == changed


def test_selectors_that_disagree_are_reported(collected):
    both = '["jsonld:Product.offers.availability", "p.stock"]'
    job = collected(fields={"stock": f'{{ select = {both}, type = "availability" }}'})
    in_stock = next(sku for sku, product in job.shop.products.items() if product.in_stock)
    job.shop.spoil(rewrite("In stock", "Sold out"), in_stock)
    report = job.run()
    assert [(alert.kind, alert.keys) for alert in report.alerts] == [("conflict", (in_stock,))]
    assert report.fields["stock"].changed == 0


def test_the_page_wins_over_a_listing_row(new_job):
    cards = "".join(f"fields.{name} = {value}\n" for name, value in faults.CARD_FIELDS.items())
    job = new_job(routes={"rows": faults.ROUTES["cards"] + cards, "map": faults.ROUTES["sitemap"]})
    job.shop.spoil(price_shown_as("$77.77"), "LS-1001")
    report = job.run()
    assert job.rows()["LS-1001"]["price"] == Decimal("77.77")
    assert "routes_disagree" in kinds(report.notices)


def test_the_first_run_points_out_selectors_that_look_wrong(new_job):
    job = new_job(fields={"ean": '{ select = "span.ean", required = false }', "brand": '"a.logo"'})
    noticed = {(notice.kind, notice.field) for notice in job.quiet_run().notices}
    assert {("never_matches", "ean"), ("one_value", "brand")} <= noticed


def test_a_page_that_sets_a_cookie_and_redirects_to_itself_is_read(new_job):
    job = new_job()
    again = faults.status(302, Location="/products/LS-1001", Set_Cookie="seen=1; Path=/")

    def insist(visit, reply):
        lacking = visit.path == "/products/LS-1001" and "seen" not in visit.headers.get(
            "cookie", ""
        )
        return again(reply) if lacking else reply

    job.shop.intercept = insist
    job.quiet_run()


def test_field_coverage_is_told_apart_from_job_success(job):
    job.shop.redesigned = True
    trend = job.run().trend
    assert (trend.job_success, trend.field_coverage["price"]) == (1, 0.5)


def test_a_retry_may_read_a_page_that_still_lacks_a_value(job):
    job.shop.spoil(price_shown_as("Call us"), "LS-1001")
    job.run()
    assert job.run(retry=True).fields["price"].reasons == {"invalid": 1}


def test_an_upgrade_corrects_what_was_misread_and_holds_nothing(new_job, monkeypatch):
    job = new_job(fields={"stock": '{ select = "p.stock", type = "availability" }'})
    misread, sold, *_ = (p for p in job.shop.products.values() if p.in_stock)
    job.shop.spoil(rewrite("In stock", "In stock (0)"), misread.sku)
    with monkeypatch.context() as earlier:  # a release that looked for the words alone
        earlier.setitem(NORMALISER_VERSIONS, "availability", 1)
        earlier.setattr(normalise, "read_stock", lambda text: read_stock(text.removesuffix("(0)")))
        job.run()
    sold.in_stock = False
    assert job.run().alerts == []
    told = {change.key: change.kind for change in job.changes(since=1)}
    assert told == {misread.sku: "correction", sold.sku: "changed"}
