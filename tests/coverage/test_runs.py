"""Coverage and the standing watch, in whole runs against the practice shop."""

import json
import random
from dataclasses import replace

import pytest
from support.shop import ROUTES, Reply, Shop, redirect, rewrite, server_error, soft_404, status

import stocktake

NO_TOTAL = ROUTES["search"].replace('total = "p.total"\n', "")
BOTH = "search", "sitemap"
FLOOR = "[contract]\nfloor = 0.9\n"


@pytest.fixture
def shop():
    with Shop(210) as opened:
        for product in opened.products.values():
            product.in_stock = True
        yield opened


def probe(size=100):
    return f'[probe]\nurl = "URL/products/LS-${{id}}"\nmin = 951\nmax = 1250\nsize = {size}\n'


def of_kind(findings, kind):
    return [finding for finding in findings if finding.kind == kind]


def hide(shop, skus, listed=False, mapped=False):
    for sku in skus:
        shop.products[sku].listed, shop.products[sku].mapped = listed, mapped


def test_two_routes_and_a_total(shop, tmp_path):
    report = stocktake.run(shop.source(tmp_path, BOTH, extra=FLOOR))
    coverage = report.coverage
    assert (coverage.grade, coverage.seen, coverage.claimed) == ("corroborated", 210, 210)
    assert (coverage.sitemap, coverage.completeness.low) == (210, 0.9859)
    assert sum(segment.seen for segment in coverage.segments.values()) == 210
    assert (coverage.sentinels.checked, coverage.sentinels.found) == (50, 50)
    assert report.healthy


def test_one_listing_in_two_orders_is_one_route(shop, tmp_path):
    again = ROUTES["search"].replace("params = {", 'params = { sort = "new",')
    source = shop.source(tmp_path, {"search": ROUTES["search"], "newest": again}, extra=FLOOR)
    report = stocktake.run(source)
    assert report.coverage.counts.lists == ("search + newest",)
    assert "takes 2 independent routes" in of_kind(report.alerts, "contract")[0].message


def test_a_filtered_routes_total_is_not_the_catalogs(shop, tmp_path):
    routes = {
        name: ROUTES["search"].replace("params = {", f'params = {{ category = "{name}",')
        for name in ("Garden", "Kitchen")
    }
    coverage = stocktake.run(shop.source(tmp_path, routes)).coverage
    assert (coverage.grade, coverage.claimed) == ("unmeasured", None)


def test_an_item_that_was_never_read_is_missed_and_a_dead_link_is_not(shop, tmp_path):
    shop.spoil(server_error, *shop.skus[:20])
    shop.spoil(lambda reply: replace(reply, status=404), *shop.skus[20:30])
    coverage = stocktake.run(shop.source(tmp_path, BOTH)).coverage
    assert (coverage.grade, coverage.seen, coverage.size.low) == ("corroborated", 180, 200)


@pytest.mark.parametrize("answer", [status(404), soft_404, redirect("/about")])
def test_removed_items_that_the_sitemap_still_names_count_for_nothing(shop, tmp_path, answer):
    source = shop.source(tmp_path, BOTH, extra=FLOOR)
    stocktake.run(source)
    hide(shop, shop.skus[:8], mapped=True)
    shop.spoil(answer, *shop.skus[:8])
    report = stocktake.run(source)
    assert (report.alerts, report.coverage.seen, report.coverage.sitemap) == ([], 202, 202)
    assert stocktake.deliver(source, tmp_path / "out").met
    assert stocktake.verify(tmp_path / "out").ok


def test_a_route_that_has_only_the_head_of_the_other_is_refused(shop, tmp_path):
    hide(shop, shop.skus[105:], listed=True)
    routes = {"search": NO_TOTAL, "sitemap": ROUTES["sitemap"]}
    coverage = stocktake.run(shop.source(tmp_path, routes)).coverage
    assert coverage.grade == "refused"
    assert "100% of the first third of search and 0% of its last" in coverage.reason


def test_a_total_may_count_sold_out_items_that_its_route_drops(shop, tmp_path):
    source = shop.source(tmp_path, ("search",))
    stocktake.run(source)
    shop.faults["/search"] = rewrite(r'(class="total">\D*)\d+', r"\g<1>210")
    skus = list(shop.products)
    hide(shop, skus[:19])
    for sku in skus[:19]:
        shop.products[sku].in_stock = False
    report = stocktake.run(source)
    assert (report.alerts, report.coverage.grade) == ([], "corroborated")
    assert "sold out" in of_kind(report.notices, "route_incomplete")[0].message
    hide(shop, skus[19:29])
    assert of_kind(stocktake.run(source).alerts, "route_incomplete")


def test_sold_out_items_that_leave_the_search_are_no_loss(shop, tmp_path):
    source = shop.source(tmp_path, BOTH, extra=FLOOR)
    stocktake.run(source)
    for place, product in enumerate(shop.category("Garden")):
        product.in_stock, product.listed, product.mapped = False, False, bool(place % 2)
    report = stocktake.run(source)
    assert report.alerts == []
    assert (report.coverage.grade, report.coverage.seen) == ("corroborated", 210)


def test_a_dark_category_alerts_until_it_is_back(shop, tmp_path):
    source = shop.source(tmp_path)
    stocktake.run(source)
    shop.dark.add("Garden")
    for _ in range(2):
        report = stocktake.run(source)
        drops = of_kind(report.alerts, "segment_drop")
        assert [(drop.segment, drop.cause) for drop in drops] == [("Garden", "collection")]
        assert of_kind(report.notices, "sentinel") and report.coverage.refuted
    shop.dark.clear()
    assert stocktake.run(source).alerts == []


def test_a_real_delisting_alerts_once_and_refills_the_panel(shop, tmp_path):
    source = shop.source(tmp_path)
    stocktake.run(source)
    for product in shop.category("Garden"):
        del shop.products[product.sku]
    report = stocktake.run(source)
    assert [(alert.kind, alert.cause) for alert in report.alerts] == [("segment_drop", "source")]
    assert report.coverage.sentinels.found == 50
    assert stocktake.run(source).alerts == []


def test_unseen_rows_earn_no_credit(shop, tmp_path):
    source = shop.source(tmp_path, ["api"])
    stocktake.run(source)
    shop.cap = 120
    report = stocktake.run(source)
    assert (report.coverage.grade, report.coverage.seen) == ("refused", 120)
    assert {alert.cause for alert in of_kind(report.alerts, "segment_drop")} == {"unknown"}
    assert of_kind(report.alerts, "count_ratio")


def test_a_gap_that_the_sitemap_closes_is_a_notice(shop, tmp_path):
    source = shop.source(tmp_path, BOTH)
    stocktake.run(source)
    shop.cap = 144
    report = stocktake.run(source)
    assert not of_kind(report.alerts, "count_ratio")
    assert "The sitemap names 210" in of_kind(report.notices, "count_ratio")[0].message


def test_a_named_sentinel(shop, tmp_path):
    source = shop.source(tmp_path, item='sentinels = ["LS-1003", "LS-9"]')
    (alert,) = stocktake.run(source).alerts
    assert (alert.kind, alert.keys) == ("sentinel", ("LS-9",))


def test_only_a_probe_sees_what_every_route_and_the_total_hide(shop, tmp_path):
    hide(shop, random.Random(1).sample(shop.skus, 60))
    blind = stocktake.run(shop.source(tmp_path, BOTH), db=tmp_path / "blind.db").coverage
    assert "to 100% of the items the site counts" in blind.statement
    source = shop.source(tmp_path, BOTH, extra=probe())
    first = stocktake.run(source).coverage
    found = first.counts.probe
    assert (first.grade, found.draws.live) == ("measured", 100)
    assert first.completeness.low < 0.85
    assert first.seen == 150 + found.added == len(stocktake.export(source))
    assert found.added == found.draws.live - found.draws.collected > 0
    assert stocktake.run(source).coverage.seen > first.seen


def test_a_probe_of_the_whole_range_finds_everything(shop, tmp_path):
    hide(shop, shop.skus[:30])
    shop.spoil(server_error, shop.skus[0])
    coverage = stocktake.run(shop.source(tmp_path, extra=probe(400))).coverage
    assert (coverage.grade, coverage.seen, coverage.size.high) == ("measured", 209, 210)


def test_a_probe_keeps_to_the_scope(shop, tmp_path):
    route = ROUTES["search"].replace("params = {", 'params = { category = "Garden",')
    extra = probe(400) + 'where = { category = ["Garden"] }\n'
    coverage = stocktake.run(shop.source(tmp_path, {"garden": route}, extra=extra)).coverage
    assert (coverage.seen, coverage.completeness.low) == (len(shop.category("Garden")), 1)


def test_a_probe_beside_a_route_of_rows_keeps_its_finds(shop, tmp_path):
    def one_product(visit, reply):
        product = shop.products.get(visit.path.removeprefix("/products/"))
        if not product:
            return reply
        row = {name: str(getattr(product, name)) for name in ("sku", "title", "category", "price")}
        return Reply(json.dumps(row).encode(), content_type="application/json")

    shop.intercept = one_product
    hide(shop, shop.skus[:30])
    source = shop.source(tmp_path, ["api"], extra=probe(400))
    for _ in range(3):
        report = stocktake.run(source)
        assert (report.coverage.grade, report.coverage.seen, report.alerts) == ("measured", 210, [])


def test_rows_from_outside_are_held_to_their_total(tmp_path):
    source = {"name": "rows", "item": {"key": "sku"}, "fields": {"sku": {}}}
    rows, ledger = tmp_path / "rows.jsonl", tmp_path / "rows.db"
    rows.write_text("".join(f'{{"sku": "S{number}"}}\n' for number in range(310)))
    assert stocktake.ingest(source, rows, total=310, db=ledger).coverage.grade == "corroborated"
    report = stocktake.ingest(source, rows, total=340, db=ledger)
    assert "shortfall of 30" in report.coverage.reason
    assert of_kind(report.alerts, "count_ratio")
    assert stocktake.deliver(source, tmp_path / "out", db=ledger).access is None
    assert stocktake.verify(tmp_path / "out").ok


def test_a_total_of_parents_is_scaled_to_variants(shop, tmp_path):
    def with_sizes(visit, reply):
        if visit.path != "/api/products":
            return reply
        page = json.loads(reply.body)
        for row in page["products"]:
            row["sizes"] = [{"sku": f"{row['sku']}-{size}"} for size in "SML"]
        return replace(reply, body=json.dumps(page).encode())

    shop.intercept = with_sizes
    fields = {
        "title": None,
        "price": None,
        "category": '{ select = "json:category", from = "parent" }',
    }
    source = shop.source(tmp_path, ["api"], fields, item='variants = "json:sizes"')
    coverage = stocktake.run(source).coverage
    assert (coverage.grade, coverage.seen, coverage.counts.parents) == ("corroborated", 630, 210)
