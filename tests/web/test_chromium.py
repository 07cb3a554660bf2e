import pytest
from support.shop import rewrite

import stocktake
from stocktake.browse import scan

playwright = pytest.importorskip("playwright.sync_api")

CUT_OFF_OR_TINY = """() => [
  ...[...document.querySelectorAll("nav a, table:not(.matrix table)")]
    .filter((one) => one.getBoundingClientRect().right > innerWidth),
  ...[...document.querySelectorAll(".matrix td a, .matrix thead a, button, nav a")]
    .filter((one) => Math.min(one.offsetWidth, one.offsetHeight) < 24),
].map((one) => one.outerHTML.slice(0, 200))"""


def signed_in(page, visitor):
    page.goto(visitor.dashboard.url)
    return visitor.url


def test_a_held_change_is_accepted_by_keyboard_after_signing_in(troubled, visit, page):
    def tab_to(label):
        for _ in range(80):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent") == label:
                with page.expect_navigation():
                    return page.keyboard.press("Enter")
        pytest.fail(f"The keyboard does not reach {label!r}")

    token = "a-token-of-enough-letters"
    page.goto(visit(troubled, token=token).url + "/s/shop/")
    page.get_by_label("token").fill(token)
    tab_to("Sign in")
    tab_to("Review the changes")
    tab_to("Accept 30 changes")
    playwright.expect(page.get_by_role("status")).to_contain_text("Accepted 30 changes")
    assert troubled.differences() == {}


def test_an_archived_page_runs_and_loads_nothing(job, visit, page):
    lure = f"{job.shop.url}/lure"
    extras = (
        f'</pre><img src="{lure}"><link rel="stylesheet" href="{lure}"><iframe src="{lure}">'
        f'</iframe><script>document.title = "ran"; fetch("{lure}")</script></main>'
    )
    job.shop.spoil(rewrite("</main>", extras), "LS-1001")
    job.run()
    url, asked = signed_in(page, visit(job)), []
    page.on("request", lambda request: asked.append(request.url))
    for view in "text", "source":
        page.goto(f"{url}/s/shop/evidence?key=LS-1001&field=price&view={view}")
        assert page.title().startswith("Evidence")
    assert f'<img src="{lure}">' in page.inner_text(".page")
    assert all(address.startswith(url + "/") for address in asked)
    assert "/lure" not in [visited.path for visited in job.shop.visits]


def test_every_page_fits_a_phone_and_turns_dark(troubled, visit, page):
    troubled.shop.products["LS-1001"].title = "W" * 300
    troubled.shop.products["LS-1001"].category = "M" * 300
    troubled.run()
    url = signed_in(page, visit(troubled))
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    paths = "", "items", "item?key=LS-1001", "evidence?key=LS-1001&field=title", "review", "runs/6"
    paths += "changes", "repair", "runs", "segment?segment=Garden"
    for path in "/", "/digest", *(f"/s/shop/{path}" for path in paths):
        page.goto(url + path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
        assert page.evaluate(CUT_OFF_OR_TINY) == [], path
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(15, 18, 24)"
    stocktake.deliver(troubled.source, troubled.folder / "out", clock=troubled.clock)
    page.goto((troubled.folder / "out" / "contract.html").as_uri())
    assert page.evaluate(CUT_OFF_OR_TINY) == []


def test_a_long_search_goes_on_by_itself(tmp_path, visit, page, monkeypatch):
    monkeypatch.setattr(scan, "PATIENCE", 0)
    monkeypatch.setattr(scan, "WINDOW", 20)
    source = {"name": "shop", "item": {"key": "sku"}, "fields": {"sku": {}, "title": {}}}
    rows = [{"sku": f"{n:03}", "title": "rare" if n in (44, 89) else "usual"} for n in range(300)]
    stocktake.ingest(source, rows, db=tmp_path / "shop.db")
    page.goto(signed_in(page, visit(source, db=tmp_path / "shop.db")) + "/s/shop/items")
    page.keyboard.press("/")
    page.keyboard.type("rare\n")
    playwright.expect(page.locator("#found tbody th")).to_have_text(
        ["rare 044", "rare 089"], timeout=30_000
    )
    page.goto(page.url.partition("/items")[0] + "/changes?run=1&order=title")
    playwright.expect(page.locator("h2")).to_have_text("300 changes", timeout=30_000)
