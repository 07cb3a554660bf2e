"""What people come to ask, answered by clicks in a browser, on both databases."""

import os
import re
import shlex
from contextlib import nullcontext
from datetime import datetime
from decimal import Decimal

import pytest
from click.testing import CliRunner
from support.dashboard import Visitor
from support.job import Job
from support.postgres import PASSWORD, empty_database
from support.shop import Shop, cut_in_price, rewrite, server_error

import stocktake
from stocktake.cli import main
from stocktake.model.times import DAY

expect = pytest.importorskip("playwright.sync_api").expect
SHOP = "/s/shop/"


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def db(request):
    with empty_database() if request.param == "postgres" else nullcontext() as address:
        yield address


@pytest.fixture(scope="module")
def story(db, tmp_path_factory):
    """Nine runs, which no test adds to."""
    with Shop(30) as shop:
        job = Job(shop, tmp_path_factory.mktemp("story"), db, routes=("search", "sitemap"))
        products = shop.products
        products["LS-1002"].price, products["LS-1005"].price = Decimal(42), Decimal(110)
        products["LS-1002"].in_stock = False
        job.run()
        products["LS-1001"].price = Decimal(100)
        job.run()
        shop.add_copy("LS-2000")
        shop.spoil(server_error, "LS-2000")
        shop.spoil(cut_in_price, "LS-1003", "LS-1004")
        shop.spoil(rewrite(r'<h1>.*?</h1>(.*?"price">)[^<]*', r"\1Ask"), "LS-1009")
        removed = products.pop("LS-1006")
        job.run()
        shop.faults.clear()
        products["LS-1006"] = removed
        job.run()
        shop.dark = {"Garden"}
        job.run()
        products["LS-1005"].currency = "EUR"
        products["LS-1008"].price *= 1000
        job.run()
        job.ahead += 3 * DAY
        job.accept(cause="currency")
        job.ahead += DAY
        stocktake.revert(job.source, 7, db=db, clock=job.clock)
        job.reject(key="LS-1008")
        job.visitor = Visitor(job.source, db=db, clock=job.clock)
        with job.visitor.dashboard:
            yield job


def day_of(job, run):
    return job.visitor.get(f"{SHOP}runs/{run}").texts(".heading p")[0].split(", ")[2][:10]


def spelt(day):
    return f"{datetime.fromisoformat(day):%d %b %Y}".lstrip("0")


def go(page, visitor, path):
    page.goto(f"{visitor.url}{path}{'&' if '?' in path else '?'}token={visitor.dashboard.token}")


def click(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def texts(page, selector):
    page.wait_for_load_state()
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def events(page, story, key):
    go(page, story.visitor, f"{SHOP}item?key={key}")
    return texts(page, "#events tbody tr")


def test_what_happened_on_that_day(story, page):
    go(page, story.visitor, SHOP)
    click(page, "Days")
    page.get_by_label("Go to a day").fill(day_of(story, 3))
    page.get_by_role("button", name="Show").click()
    expect(page.locator(".tiles li")).to_have_text(
        ["0 changed", "4 unknown", "0 held", "0 new", "1 gone"]
    )
    click(page, "4 unknown")
    assert texts(page, "#found .sku") == ["LS-1003", "LS-1004", "LS-1009"]
    (unread,) = texts(page, "#unread tr")
    assert unread.startswith(f"{story.shop.url}/products/LS-2000 An error from the server")
    page.get_by_label("Unknown in").select_option("price")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("#found .reason").last).to_have_text("price: Not readable as its type")


def test_when_a_category_went_dark(story, page):
    go(page, story.visitor, SHOP)
    assert texts(page, "#segments tbody tr")[0] == "Garden 6 6 6 6 0 dark 0 dark"
    page.locator("#segments td a:has-text('dark')").first.focus()
    page.keyboard.press("Enter")
    expect(page.locator("#days tr:has(.pill)")).to_contain_text(
        re.compile(rf"{spelt(day_of(story, 5))} run 5.*went dark", re.DOTALL)
    )


def test_a_price_on_a_quiet_day_and_how_it_is_known(story, page, tmp_path):
    go(page, story.visitor, f"{SHOP}items")
    for asked in "42.00", f"{story.shop.url}/products/LS-1002?utm_source=mail":
        page.get_by_role("searchbox").fill(asked)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert texts(page, "#found .sku") == ["LS-1002"]
    go(page, story.visitor, f"{SHOP}item?key=LS-1001")
    page.get_by_label("What was it on").fill(day_of(story, 4))
    page.get_by_role("button", name="Show").click()
    expect(page.locator("[data-field=price]")).to_contain_text(
        f"100.00 USD First read on {spelt(day_of(story, 2))} in run 2, and seen unchanged on "
        f"{spelt(day_of(story, 4))} in run 4."
    )
    click(page, "Evidence for price")
    expect(page.locator(".page mark")).to_have_text("100.00")
    expect(page.locator("main")).to_contain_text("stands for this day")
    with page.expect_download() as saving:
        click(page, "Download a proof")
    saving.value.save_as(proof := tmp_path / saving.value.suggested_filename)
    verified = stocktake.verify(proof)
    assert verified.ok
    assert "As of run 4" in verified.statement


def test_each_event_of_an_item_has_a_row(story, page):
    told = " | ".join(events(page, story, "LS-1003"))
    assert re.search(
        "run 4 every field read again.*run 3 every field unknown The page was cut", told
    )
    assert re.search("run 4 returned.*run 3 gone", " | ".join(events(page, story, "LS-1006")))


def test_verdicts_have_their_own_dates_and_both_currencies(story, page):
    undone, accepted = events(page, story, "LS-1005")[:2]
    assert undone.startswith(spelt(day_of(story, 8)))
    assert "verdict: taken back 110.00 EUR → 110.00 USD" in undone
    assert accepted.startswith(spelt(day_of(story, 7)))
    assert "verdict: accepted 110.00 USD → 110.00 EUR" in accepted
    assert "verdict: rejected" in events(page, story, "LS-1008")[0]
    expect(page.locator("[data-field=price]")).to_contain_text("rejected in run 9")
    page.locator(".top").get_by_role("link", name="Review").click()
    expect(page.locator(".pile:not(.rejected) tbody")).to_contain_text(
        re.compile(r"110.00\sUSD\s+110.00\sEUR")
    )
    expect(page.locator(".pile.rejected .moved")).to_have_text("×1,000")


def test_a_command_runs_as_it_is_copied(story, page, monkeypatch):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    go(page, story.visitor, SHOP)
    assert PASSWORD not in page.content()
    monkeypatch.setitem(os.environ, "PGPASSWORD", PASSWORD)
    buttons = page.locator("#alerts button.copy").all()
    assert len(buttons) > 1
    for button in buttons:
        button.click()
        expect(button).to_have_text("Copied")
        _, *words = shlex.split(page.evaluate("navigator.clipboard.readText()"))
        done = CliRunner().invoke(main, words)
        assert done.exit_code in (0, 3), (words, done.output)


def test_the_list_of_sources_stays_current_under_keyboard_focus(story, page, tmp_path, visit):
    for name in "new", "newer":
        (tmp_path / f"{name}.toml").write_text(story.source.read_text().replace("shop", name, 1))
    typo = tmp_path / "typo.toml"
    typo.write_text(story.source.read_text().replace("shop", "typo", 1).replace("fields", "feilds"))
    page.clock.install()
    go(page, visit([story.source, tmp_path], db=story.db, clock=story.clock), "/")
    assert texts(page, ".who h2")[0] == "typo.toml Unreadable"
    page.get_by_role("link", name="shop", exact=True).focus()
    typo.write_text(typo.read_text().replace("feilds", "fields"))
    page.clock.fast_forward(60_000)
    expect(page.locator(".who h2").last).to_have_text("typo Not run yet")
    expect(page.get_by_role("link", name="shop", exact=True)).to_be_focused()


def test_every_count_is_the_length_of_the_list_that_it_opens(story):
    checked = 0
    for path in "runs", "runs/3", "runs/6":
        for link in story.visitor.get(SHOP + path).document.select("a.tally, .tiles a"):
            listed = story.visitor.whole(link.attrs["href"])
            rows = listed.texts("#found tbody tr, #unread tr, #changed tbody tr")
            assert len(rows) == int(link.text.split()[0]), link.attrs["href"]
            checked += 1
    assert checked > 30


def test_every_link_leads_to_a_page(story):
    answers = dict(story.visitor.crawl(most_alike=1))
    assert {path: answer.status for path, answer in answers.items() if answer.status != 200} == {}
    reached = {path.partition("?")[0].removeprefix(SHOP) for path in answers}
    assert reached >= {"", "items", "item", "evidence", "download", "review", "runs", "segment"}


def rows_source(name, db, tmp_path):
    fields = {"sku": {}, "price": {"type": "price"}}
    return {"name": name, "item": {"key": "sku"}, "fields": fields}, db or tmp_path / "rows.db"


def test_a_double_click_is_one_acceptance(db, tmp_path, page, visit):
    source, db = rows_source("many", db, tmp_path)
    for factor in 1, 100:
        rows = [{"sku": n, "price": (n + 1) * factor} for n in range(1_000)]
        stocktake.ingest(source, rows, db=db)
    go(page, visit(source, db=db), "/s/many/review")
    # The first request is left running, as when a browser drops it for the second.
    page.evaluate("""() => {
      const button = document.querySelector(".about .primary");
      fetch(button.form.action, {
        method: "POST", body: new URLSearchParams(new FormData(button.form, button)),
        keepalive: true, redirect: "manual", credentials: "include",
      });
    }""")
    page.locator(".about .primary").dblclick()
    told = re.compile(r"Accepted 1,000 changes\. Recorded as run 3\.")
    expect(page.get_by_role("status")).to_have_text([told], timeout=30_000)
    assert stocktake.changes(source, db=db).position == 3


def test_loaded_rows_keep_their_own_dates_and_their_file(db, tmp_path, page, visit):
    source, db = rows_source("loaded", db, tmp_path)
    for month, price in (1, 10), (4, 12), (7, 11):
        file = tmp_path / f"month-{month}.csv"
        file.write_text(f"sku,price,_observed_at\nA,{price},2025-{month:02}-15T12:00:00Z\n")
        stocktake.ingest(source, file, db=db)
    go(page, visit(source, db=db), "/s/loaded/item?key=A&on=2025-05-01")
    assert texts(page, ".axis span") == ["15 Jan 2025", "15 Jul 2025"]
    assert texts(page, ".large") == ["12.00"]
    click(page, "Evidence for price")
    expect(page.locator("#page")).to_contain_text(re.compile("loaded from the file .*month-4.csv"))


def test_a_retry_that_mends_a_bad_day_is_told(db, tmp_path, page, visit):
    with Shop(12) as shop:
        job = Job(shop, tmp_path, db)
        job.source.write_text(job.source.read_text().replace("shop", "retried", 1))
        job.run()
        shop.spoil(server_error, "LS-1001", "LS-1002")
        job.run()
        shop.faults.clear()
        job.run(after_days=0, retry=True)
    go(page, visit(job), "/")
    assert texts(page, ".who .pill, .coverage p") == [
        "Healthy",
        "100% all fields, after the retry in run 3",
    ]
