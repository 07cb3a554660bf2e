from support.market import Market
from support.postgres import on_both_databases
from support.shop import cut_in_price

import stocktake
from stocktake.browse import scan

REVIEW = "/s/shop/review"


def price(job, sku="LS-1001"):
    return job.rows()[sku]["price"]


@on_both_databases
def test_accepting_writes_the_group_and_closes_its_alerts(troubled, visit):
    visitor = visit(troubled)
    page = visitor.get(REVIEW)
    assert page.texts(".pile h2") == ["30 changes to price held"]
    assert page.texts(".pile tbody tr")[0].startswith(
        "Enamel kettle LS-1001 80.00 USD 8,000.00 USD ×100"
    )
    after = visitor.press(page, "accept")
    assert after.texts(".flash") == ["Accepted 30 changes. Recorded as run 6."]
    assert "No change is held, and no alert is open" in after.text
    assert troubled.differences() == {}


def test_a_rejection_keeps_the_old_values_and_can_be_taken_back(troubled, visit):
    visitor = visit(troubled)
    after = visitor.press(visitor.get(REVIEW), "reject")
    assert after.texts(".flash") == ["Rejected 30 changes. Recorded as run 6."]
    assert after.texts(".pile h2") == ["30 changes to price rejected"]
    assert price(troubled) == 80
    after = visitor.press(after, "Undo run 6")
    assert after.texts(".pile h2") == ["30 changes to price held"]
    assert after.texts("#verdicts .pill") == ["rejected", "taken back"]
    after = visitor.press(visitor.press(after, "Reject LS-1001"), "Accept 1 change after all")
    assert after.texts(".pile h2") == ["29 changes to price held"]
    assert price(troubled) == 8000


def test_one_segment_can_be_accepted_alone(troubled, visit):
    visitor = visit(troubled)
    page = visitor.get(REVIEW, field="price", cause="drift", segment="Kitchen")
    after = visitor.press(page, "accept")
    assert after.texts(".pile h2") == ["24 changes to price held"]
    assert price(troubled) == 8000


def test_a_verdict_leaves_the_fields_other_causes_alone(job, visit):
    before = price(job, "LS-1002")
    job.shop.products["LS-1001"].price *= 20
    job.shop.products["LS-1002"].price += 1
    job.shop.products["LS-1002"].currency = "EUR"
    job.run()
    visitor = visit(job)
    page = visitor.get(REVIEW)
    assert page.texts(".pile h2") == ["1 change to price held", "1 change to price held"]
    after = visitor.press(page, "accept")
    assert after.texts(".pile h2") == ["1 change to price held"]
    assert list(job.differences()) == ["LS-1002"]
    assert price(job, "LS-1002") == before


def test_a_verdict_on_what_a_later_run_replaced_is_refused(troubled, visit):
    visitor = visit(troubled)
    page = visitor.get(REVIEW)
    troubled.shop.products["LS-1001"].price += 1
    troubled.run()
    assert "Run 6 finished after" in visitor.press(page, "accept").texts(".flash")[0]
    assert price(troubled) == 80


def test_removals_are_accepted_as_one_group(job, visit):
    job.shop.products.clear()
    job.run()
    visitor = visit(job)
    page = visitor.get(REVIEW)
    assert page.texts(".pile h2") == ["30 removals held"]
    visitor.press(page, "accept")
    assert set(job.statuses().values()) == {"gone"}


def test_an_alert_can_be_accepted(job, visit):
    job.shop.spoil(cut_in_price, *job.shop.skus[:6])
    first, *others = job.run().alerts
    visitor = visit(job)
    visitor.press(visitor.get(REVIEW), "accept")
    assert stocktake.review(job.source).alerts == others
    assert first.id in {notice.id for notice in job.run().notices}


def test_a_search_that_runs_out_of_time_claims_no_count(troubled, visit, monkeypatch):
    monkeypatch.setattr(scan, "PATIENCE", 0)
    monkeypatch.setattr(scan, "WINDOW", 2)
    visitor = visit(troubled)
    page = visitor.get(REVIEW)
    assert page.texts(".about button") == ["Accept all of them", "Reject all of them"]
    assert "30 changes to price held" in page.text
    onward, found = [f"{REVIEW}?field=price&cause=drift"], []
    while onward:
        page = visitor.get(onward[0])
        found += page.texts(".pile tbody .sku")
        onward = page.values("a[rel=next]", "href")
    assert found == troubled.shop.skus


def test_a_ready_repair_is_shown_and_applied(job, visit):
    job.shop.redesigned = True
    job.shop.products["LS-1001"].price = 99
    job.run()
    visitor = visit(job)
    (link,) = visitor.get("/").values(".why a[href$=repair]", "href")
    page = visitor.whole(link)
    assert page.texts(".edit code") == ["fields.price.select", "span.price", "span.amount"]
    assert "recovered 30 values" in visitor.press(page, "Apply").texts(".flash")[0]
    assert job.differences() == {}
    evidence = visitor.get("/s/shop/evidence", key="LS-1001", field="price", run=2)
    assert evidence.texts(".verdict, mark")[:1] == ["recovered 99.00 USD"]
    assert evidence.texts("mark") == ["99.00"]


def test_a_verdict_can_be_undone_where_it_is_announced_and_is_told_among_the_days(troubled, visit):
    visitor = visit(troubled)
    after = visitor.press(visitor.get(REVIEW), "accept")
    assert after.texts("#given button") == ["Undo"]
    assert visitor.get(REVIEW).texts("#given button") == []
    assert visitor.get("/s/shop/runs").texts("#runs .grow")[0] == "accepted 30 changes to price"


def test_fields_that_are_held_for_one_cause_are_settled_together(tmp_path, visit):
    market = Market(tmp_path)
    for factor in 1, 100:
        prices = {f"K{at}": f"${at * factor}.00" for at in range(10, 40)}
        rows = [(key, None, cost, "InStock", {"was": cost}) for key, cost in prices.items()]
        market.offer("shop", *rows, extra='was = { type = "price" }')
    visitor = visit(market.path("shop"))
    after = visitor.press(visitor.get(REVIEW), "Reject them together")
    assert after.texts(".pile h2") == ["30 changes to price rejected", "30 changes to was rejected"]
    after = visitor.press(visitor.press(after, "Undo run 3"), "Accept them together")
    assert "Nothing waits for review" in after.text


def test_a_variant_is_named_wherever_it_is_listed(tmp_path, visit):
    market, more = Market(tmp_path), {"title": "Throw", "variant": "Size: S"}
    for cost in "$10.00", "$11.00", "$1100.00":
        market.offer("shop", ("15", None, cost, "InStock", more), extra="variant = {}")
    visitor = visit(market.path("shop"))
    for path in "review", "items", "changes", "item?key=15":
        assert "Throw (Size: S)" in visitor.get(f"/s/shop/{path}").text
