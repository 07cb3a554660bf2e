import hashlib
import threading
from decimal import Decimal

import pytest
from support.job import Job
from support.postgres import on_both_databases
from support.shop import ROUTES, Shop, cut_in_price, sign_in_wall

import stocktake
from stocktake.browse import scan

SHOP = "/s/shop/"


def renamed(job, name, extra=""):
    path = job.folder / f"{name}.toml"
    path.write_text(job.source.read_text().replace('"shop"', f'"{name}"', 1) + extra)
    return path


def keys(page):
    return [name.split()[-1] for name in page.texts("#found tbody th")]


def test_sources_come_worst_first_and_a_broken_one_hides_no_other(job, visit):
    late = renamed(job, "late", '\n[alerts]\nevery = "1h"\n')
    fine, broken, new = (renamed(job, name) for name in ("fine", "broken", "new"))
    stocktake.run(late)
    stocktake.run(fine, clock=job.clock)
    job.shop.spoil(cut_in_price, *job.shop.skus[:6])
    job.run()
    visitor = visit([fine, new, job.source, late, broken], clock=job.clock)
    broken.write_text("name = ")
    page = visitor.get("/")
    assert page.texts("h1") == ["3 of 5 sources need you"]
    assert page.texts(".who h2") == [
        "broken.toml Unreadable",
        "late Overdue",
        "shop 1 alert",
        "new Not run yet",
        "fine Healthy",
    ]
    assert page.texts(".sources > :nth-child(3) .figure b")[:2] == ["100%", "80%"]
    assert len(page.texts(".sources > :nth-child(3) .why li")) == 1
    assert "broken.toml" in visitor.get("/s/broken/").text


def test_a_source_that_never_ran_says_what_to_do_and_gets_no_ledger(new_job, visit):
    visitor = visit(new_job)
    for path in (
        "",
        "items",
        "changes",
        "review",
        "repair",
        "runs",
        "runs/1",
        "item?key=a",
        "evidence",
    ):
        page = visitor.get(SHOP + path)
        assert (page.status, page.texts("h1")) == (200, ["shop has no finished run yet"])
    assert [path.name for path in new_job.folder.iterdir()] == ["shop.toml"]


def test_a_run_that_found_nothing_has_every_page(new_job, visit):
    new_job.shop.products.clear()
    new_job.run()
    visitor = visit(new_job)
    assert {answer.status for _, answer in visitor.crawl()} == {200}
    assert "No run has found an item yet" in visitor.get(SHOP + "items").text


def test_the_overview(troubled, visit):
    page = visit(troubled).get(SHOP)
    assert page.texts("#fields tr:nth-child(4) td") == ["100%", "100%", "90%", "100%", "0%"]
    assert page.texts("#unknowns li") == ["A change was held for review price of 30 items"]
    assert "Expires in 8 days" in " ".join(page.texts("#completeness dl > *"))
    assert page.texts("#routes summary > b") == ["search", "sitemap"]
    assert len(page.texts("#alerts .next")) == 1


def test_an_item_plots_its_values_and_its_unknown_stretches(troubled, visit):
    page = visit(troubled).get(SHOP + "item", key="LS-1001")
    told = [title.partition(": ")[2] for title in page.texts('.history[height="96"] title')]
    assert told[1:] == ["100.00", "The page was cut short", "80.00", "A change was held for review"]
    starts = page.values('.history[height="96"] rect.unknown', "x")
    assert [round(float(x[:-1])) for x in starts] == [47, 94]


def test_a_category_that_is_withdrawn_is_delisted(job, visit):
    for product in job.shop.category("Garden"):
        del job.shop.products[product.sku]
    job.run()
    job.accept()
    job.run()
    rows = visit(job).get(SHOP + "segment", segment="Garden").document.select("#days tbody tr")
    gone = [int(row.select("[data-label=Gone]")[0].text) for row in rows]
    assert sum(gone) == 6
    assert sum("delisted" in row.text for row in rows) == 1


def test_a_file_that_joins_the_folder_is_shown(job, visit):
    visitor = visit(job.folder, clock=job.clock)
    renamed(job, "later")
    assert visitor.get("/s/later/").texts("h1") == ["later has no finished run yet"]
    assert visitor.get("/").texts(".who h2") == ["later Not run yet", "shop Healthy"]


def test_evidence_shows_the_page_that_a_value_was_read_from(troubled, visit):
    visitor, which = visit(troubled), {"key": "LS-1001", "field": "price"}
    page = visitor.get(SHOP + "evidence", run=2, **which)
    assert page.texts("mark") == ["100.00"]
    assert "<h1>" in visitor.get(SHOP + "evidence", run=2, view="source", **which).text
    saved = visitor.get(SHOP + "download", run=2, **which)
    assert hashlib.sha256(saved.body).hexdigest() in page.text
    assert saved.headers["Content-Type"] == "application/octet-stream"
    assert saved.headers["Content-Disposition"].startswith("attachment")
    assert "The page was cut short" in visitor.get(SHOP + "evidence", run=3, **which).text
    assert visitor.get(SHOP + "evidence", **which).texts("mark") == ["8,000.00"]


@on_both_databases
def test_search(job, visit):
    products = job.shop.products
    products["LS-1004"].title = 'ÉTÉ "100%" wool_blend'
    products["LS-1005"].title = "Чайник like LS-1009"
    products["LS-1010"].price = Decimal("1299.50")
    del products["LS-1006"]
    job.shop.spoil(sign_in_wall, "LS-1007")
    job.run()
    job.accept(field="price")
    visitor = visit(job)
    for query, expected in [
        ({"q": "été"}, ["LS-1004"]),
        ({"q": 'WOOL_ "100%"'}, ["LS-1004"]),
        ({"q": "%"}, ["LS-1004"]),
        ({"q": "чайник"}, ["LS-1005"]),
        ({"q": "title"}, []),
        ({"q": "$1,299.50"}, ["LS-1010"]),
        ({"q": "1299,5", "run": 1}, []),
        ({"q": "LS-1006", "run": 1, "status": "live"}, ["LS-1006"]),
        ({"q": "\x00' OR 1=1 --"}, []),
        ({"q": "LS-1009"}, ["LS-1009", "LS-1005"]),
        ({"q": f"{job.shop.url}/products/LS-1008"}, ["LS-1008"]),
        ({"status": "gone"}, ["LS-1006"]),
        ({"unknown": "price"}, ["LS-1007"]),
        ({"unknown": "*", "reason": "auth_wall"}, ["LS-1007"]),
        ({"reason": "timeout"}, []),
        ({"segment": "Garden"}, [product.sku for product in job.shop.category("Garden")]),
    ]:
        assert keys(visitor.get(SHOP + "items", **query)) == expected, query


@on_both_databases
@pytest.mark.parametrize("patience", [0, 60])
def test_paging_gives_each_match_once(tmp_path, db, visit, monkeypatch, patience):
    monkeypatch.setattr(scan, "PATIENCE", patience)
    monkeypatch.setattr(scan, "WINDOW", 20)
    source = {"name": "shop", "item": {"key": "sku"}, "fields": {"sku": {}, "title": {}}}
    rows = [{"sku": f"{n:03}", "title": "odd" if n % 2 else "even"} for n in range(240)]
    db = db or tmp_path / "shop.db"
    stocktake.ingest(source, rows, db=db)
    visitor, onward, found = visit(source, db=db), [SHOP + "items?q=odd"], []
    while onward:
        page = visitor.get(onward[0])
        found += keys(page)
        onward = page.values("a[rel=next]", "href")
    assert found == [row["sku"] for row in rows[1::2]]


def test_a_wrong_address_says_what_is_wrong(job, visit):
    visitor = visit(job)
    for path, status, said in [
        ("/s/other/", 404, "No source has this name"),
        (SHOP + "item?key=nope", 404, "no item with the sku"),
        (SHOP + "evidence?key=LS-1001&field=nope", 404, "no such observation"),
        (SHOP + "runs/" + "9" * 30, 404, "The latest is 1"),
        (SHOP + "runs?from=-1", 400, "whole number"),
        (SHOP + "runs?on=yesterday", 400, "such as 2027-01-31"),
        (SHOP + "items?on=1999-01-01", 404, "Nothing had been collected"),
        (SHOP + "changes?run=7", 404, "The latest is 1"),
        (SHOP + "changes?order=nope", 400, "newest, oldest"),
        ("/compare", 404, "two sources"),
        (SHOP + "items?status=nope", 400, "live, unseen"),
        (SHOP + "items?unknown=nope", 400, "sku, title"),
        (SHOP + "items?q=" + "a" * 2001, 400, "2,000 characters"),
    ]:
        page = visitor.get(path)
        assert (page.status, said in page.text) == (status, True), path


def test_it_reads_while_a_run_writes(troubled, visit):
    visitor, fetching, looked = visit(troubled), threading.Event(), threading.Event()

    def hold_up(_, reply):
        fetching.set()
        looked.wait(60)
        return reply

    troubled.shop.intercept = hold_up
    running = threading.Thread(target=troubled.run)
    running.start()
    try:
        assert fetching.wait(60)
        assert "Run 5" in visitor.get(SHOP).text
        refused = visitor.press(visitor.get(SHOP + "review"), "accept")
    finally:
        looked.set()
        running.join()
    assert "nothing was settled" in refused.texts(".flash")[0]
    assert "Run 6" in visitor.get(SHOP).text


def test_a_skipped_page_is_never_shown_as_seen(tmp_path, visit):
    with Shop(60) as shop:
        routes = {"search": ROUTES["search"] + 'hint = "span.price"'}
        job = Job(shop, tmp_path, routes=routes, extra="[contract]\ncurrent_floor = 0.5")
        job.run()
        report, fetched = job.run(), {one.path.rpartition("/")[2] for one in shop.visits}
        job.run()
    visitor, skipped = visit(job), sorted(set(shop.skus) - fetched)
    page = visitor.get(SHOP + "runs/2")
    assert page.texts(".tiles .skipped") == [f"{len(skipped)} skipped"]
    assert report.freshness.statement in page.text
    assert keys(visitor.get(SHOP + "items", run=2, only="skipped")) == skipped[:50]
    assert fetched.issuperset(keys(visitor.get(SHOP + "items", run=2, only="seen")))
    for path in "item", "evidence":
        told = visitor.get(SHOP + path, key=skipped[0], field="price", run=2).texts(".account")
        assert "Not read again since" in told[0]
        assert "run 2" not in told[0]
