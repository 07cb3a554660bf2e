"""`init`, then `run` with no edit, against loopback sites."""

import json
import shutil
import tomllib
from decimal import Decimal
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from click.testing import CliRunner
from support.server import Reply, Server
from support.shop import Shop, no_structured_data, rewrite, status

import stocktake
from stocktake.cli import main

FAST = {"rate": float("inf"), "retries": 0}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server():
    with Server() as running:
        yield running


def tables(draft):
    return tomllib.loads(Path(draft.source).read_text(encoding="utf-8"))


def collected(draft):
    assert stocktake.run(draft.source).alerts == []
    return list(stocktake.export(draft.source))


def page(title, body, head=""):
    text = f"<html><head><title>{title}</title>{head}</head><body>{body}</body></html>"
    return Reply(text, headers={"Content-Type": "text/html; charset=utf-8"})


def query(seen):
    return dict(parse_qsl(urlsplit(seen.target).query))


@pytest.mark.parametrize("path", ["", "/search", "/search?page=2", "/products/LS-1003"])
def test_collects_the_whole_shop_from_any_of_its_addresses(path):
    with Shop(70) as shop:
        draft = stocktake.init(shop.url + path, http=FAST)
        assert draft.routes == ["listing", "sitemap"]
        assert draft.requests == len(shop.visits) <= 36
        assert tables(draft)["item"] == {"key": "sku", "segment": "category"}
        assert len(tables(draft)["fields"]["price"]["select"]) == 2
        assert shop.differences(collected(draft)) == {}


def test_reads_the_visible_page_where_there_is_no_structured_data():
    with Shop(70) as shop:
        shop.on_items = no_structured_data
        assert shop.differences(collected(stocktake.init(shop.url, http=FAST))) == {}


@pytest.mark.parametrize("path", ["", "/api/products"])
def test_gets_past_a_cap_with_no_sitemap(path):
    with Shop(130) as shop:
        shop.cap, shop.faults["/sitemap.xml"] = 48, status(404)
        draft = stocktake.init(shop.url + path, http=FAST)
        assert any("has a cap" in note for note in draft.notes)
        assert shop.differences(collected(draft)) == {}


def test_one_category_is_taken_as_the_scope():
    with Shop(130) as shop:
        category = shop.products["LS-1001"].category
        draft = stocktake.init(f"{shop.url}/search?category={category}", http=FAST)
        assert {row["sku"] for row in collected(draft)} == {p.sku for p in shop.category(category)}


def test_a_sitemap_alone_will_do():
    with Shop(40) as shop:
        shop.faults["/search"] = status(404)
        shop.faults["/"] = rewrite("<main.*</main>", "<h1>Welcome to our shop</h1>")
        draft = stocktake.init(shop.url, http=FAST)
        assert (draft.routes, "No listing was found." in draft.notes) == (["sitemap"], True)
        assert shop.differences(collected(draft)) == {}


def test_follows_the_menu_where_no_listing_has_everything(server):
    kinds = ["lamps", "mugs", "rugs", "vases", "pans"]
    menu = "".join(f'<li><a href="/{kind}">{kind}</a></li>' for kind in kinds)
    menu = f'<nav><ul class="menu">{menu}</ul></nav><a href="/logout">Leave</a>'
    server.on("/", page("Shop", f"{menu}<h1>Welcome</h1>"))
    for at, kind in enumerate(kinds):
        cards = ""
        for number in range(100 * at + 100, 100 * at + 107):
            name, price = f"{kind} {number}", f'<b class="price">${number}.00</b>'
            cards += f'<div class="card"><a href="/{kind}-{number}">{name}</a>{price}'
            cards += f'<a href="/{kind}?add-to-cart={number}">Add to cart</a></div>'
            item = f"{menu}<main><h1>{name}</h1>{price}<p>SKU: K{number}</p></main>"
            server.on(f"/{kind}-{number}", page(name, item))
        server.on(f"/{kind}", page(kind, f"{menu}<h1>{kind}</h1><div>{cards}</div>"))
    rows = collected(stocktake.init(server.url, http=FAST))
    assert len(rows) == 35
    assert all(row["sku"] == f"K{row['price']}" for row in rows)
    assert not [seen for seen in server.seen if "cart" in seen.target or "logout" in seen.target]


@pytest.mark.parametrize("address", ["/index.php?route=category&path={}", "/catalog/{}"])
def test_reaches_categories_that_only_a_subcategory_links_to(server, address):
    """The menu has two levels, and an item's address shows the category that led to it."""
    below = {"a": ["a1"], "a1": ["a2"], "a2": [], "b": []}
    numbers = {name: range(100 * at + 100, 100 * at + 104) for at, name in enumerate(below)}

    def links(names):
        return "".join(f'<li><a href="{address.format(n)}">Shop {n}</a></li>' for n in names)

    menu = f'<nav><ul class="menu">{links(["a", "a1", "b"])}</ul></nav>'

    def category(seen):
        name = query(seen).get("path") or seen.path.rpartition("/")[2]
        cards = "".join(
            f'<div class="card"><a href="/p/{n}?from={name}">Lamp {n}</a><b>${n}.00</b></div>'
            for n in numbers[name]
        )
        return page(name, f"{menu}<h1>{name}</h1><ul>{links(below[name])}</ul><div>{cards}</div>")

    server.on("/", page("Shop", f"{menu}<h1>Welcome</h1>"))
    for name in below:
        server.on(urlsplit(address.format(name)).path, category)
        for n in numbers[name]:
            body = f'<main><h1>Lamp {n}</h1><b class="price">${n}.00</b><p>SKU: K{n}</p></main>'
            server.on(f"/p/{n}", page(f"Lamp {n}", body))
    assert len(collected(stocktake.init(server.url, http=FAST))) == 16


def test_takes_a_platforms_preset_when_its_api_answers(server):
    server.on("/", page("Shop", "<h1>Shop</h1>", '<script src="//cdn.shopify.com/a.js"></script>'))
    variants = [{"id": n, "title": "One", "price": f"{n}.50", "available": True} for n in (1, 2, 3)]
    products = [{"id": 9, "handle": "lamp", "title": "Lamp", "variants": variants}]
    server.on(
        "/products.json",
        lambda seen: Reply(json.dumps({"products": products * (query(seen)["page"] == "1")})),
    )
    draft = stocktake.init(server.url, http=FAST)
    assert tables(draft)["preset"] == {"name": "shopify", "site": server.url}
    assert [row["price"] for row in collected(draft)] == [Decimal(f"{n}.5") for n in (1, 2, 3)]


def test_keeps_the_shopify_market_that_it_was_given(server):
    script = """<script>Shopify.shop = "a"; Shopify.country = "GB"; Shopify.routes.root = "/en-gb/";
        Shopify.currency = {"active":"GBP","rate":"0.8"};</script>"""
    server.on("/en-gb/", page("Shop", "<h1>Shop</h1>", script))
    variants = [{"id": 1, "title": "One", "price": "8.00", "available": True}]
    products = [{"id": 9, "handle": "lamp", "title": "Lamp", "variants": variants}]
    server.on("/en-gb/products.json", Reply(json.dumps({"products": products})))
    market = {"site": f"{server.url}/en-gb", "country": "GB", "currency": "GBP"}
    draft = stocktake.init(f"{server.url}/en-gb/", http=FAST)
    assert tables(draft)["preset"] == {"name": "shopify"} | market


@pytest.mark.parametrize("lists_variations", [True, False])
def test_woocommerce_counts_its_products_and_any_variations(server, lists_variations):
    def products(seen):
        kind = query(seen).get("type", "simple")
        if kind == "variation" and not lists_variations:
            return Reply('{"code": "rest_invalid_param"}', status=400)
        prices = {"price": "950", "regular_price": "950", "currency_code": "EUR"}
        rows = [
            {"id": n, "type": kind, "name": "Lamp", "permalink": f"{server.url}/p/{n}/"}
            | {"sku": "", "is_in_stock": True, "prices": prices}
            for n in (range(1, 31) if kind == "simple" else range(31, 43))
        ]
        shown = rows * (query(seen)["page"] == "1")
        return Reply(json.dumps(shown), headers={"X-WP-Total": str(len(rows))})

    server.on("/", page("Shop", '<h1 class="woocommerce-page">Shop</h1>'))
    server.on("/wp-json/wc/store/v1/products", products)
    report = stocktake.run(stocktake.init(server.url, http=FAST).source)
    assert (report.alerts, report.coverage.claimed) == ([], 42 if lists_variations else 30)


@pytest.mark.parametrize("path", ["/", "/shop-api"])
def test_a_vendure_server_has_no_pages(server, path):
    variant = {"id": "1", "priceWithTax": 950, "currencyCode": "EUR", "stockLevel": "IN_STOCK"}
    lists = [{"totalItems": 1, "items": [variant]}, {"totalItems": 0, "items": []}]
    products = [{"id": str(n), "name": "Lamp", "first": own} for n, own in enumerate(lists)]

    def shop_api(seen):
        if not seen.body:
            return Reply('{"errors": [{"message": "No query"}]}', status=400)
        shown = products[json.loads(seen.body)["variables"]["skip"] :]
        return Reply(json.dumps({"data": {"products": {"totalItems": 2, "items": shown}}}))

    server.on("/shop-api", shop_api)
    draft = stocktake.init(server.url + path, http=FAST)
    route = stocktake.run(draft.source).routes["api"]
    assert (route.found, route.complete, draft.values["price"]) == (2, True, Decimal("9.5"))


def test_reads_pages_when_a_platforms_api_is_closed():
    with Shop(40) as shop:
        shop.faults["/"] = rewrite(
            "</head>", '<script src="//cdn.shopify.com/a.js"></script></head>'
        )
        draft = stocktake.init(shop.url, http=FAST)
        assert "preset" not in tables(draft)
        assert shop.differences(collected(draft)) == {}


def test_a_catalog_kept_as_wordpress_posts(server):
    dates = dict.fromkeys(["date", "date_gmt", "modified_gmt"], "2020-01-01T00:00:00")
    posts = [
        {"id": n, "slug": f"gem-{n}", "link": f"{server.url}/gem-{n}/", "categories": [n % 2]}
        | {"title": {"rendered": f"Gem {n}"}, "content": {"rendered": f'<p class="price">${n}</p>'}}
        | dates
        for n in range(1, 8)
    ]
    root = f'<link rel="https://api.w.org/" href="{server.url}/wp-json/">'
    server.on("/", page("Gems", "<h1>Gems</h1>", root))
    server.on(
        "/wp-json/wp/v2/posts",
        lambda seen: Reply(
            json.dumps(posts * (query(seen)["page"] == "1")), headers={"X-WP-Total": "7"}
        ),
    )
    files = {"post": [post["link"] for post in posts], "page": [f"{server.url}/about/"]}
    index = "".join(
        f"<sitemap><loc>{server.url}/posts-{kind}-1.xml</loc></sitemap>" for kind in files
    )
    server.on("/sitemap.xml", Reply(f"<sitemapindex>{index}</sitemapindex>"))
    for kind, addresses in files.items():
        server.on(f"/posts-{kind}-1.xml", Reply("\n".join(addresses)))
    draft = stocktake.init(server.url, http=FAST)
    report = stocktake.run(draft.source)
    assert {name: route.found for name, route in report.routes.items()} == {"api": 7, "sitemap": 7}
    assert sorted(row["price"] for row in stocktake.export(draft.source)) == list(range(1, 8))


def test_obeys_robots(server):
    server.on("/robots.txt", Reply("User-agent: *\nDisallow: /\n"))
    draft = stocktake.init(server.url, http=FAST)
    assert (draft.health, draft.source) == ("robots", None)
    assert [seen.path for seen in server.seen] == ["/robots.txt"]


def test_a_site_can_not_write_a_variable_into_the_file(monkeypatch):
    monkeypatch.setenv("PRIVATE", "a-private-value")
    with Shop(40) as shop:
        shop.faults["/robots.txt"] = rewrite(r"sitemap\.xml", "sitemap.xml?k=${env.PRIVATE}")
        draft = stocktake.init(shop.url, http=FAST)
        assert "PRIVATE" not in Path(draft.source).read_text()
        assert shop.differences(collected(draft)) == {}


def test_a_secret_header_is_sent_and_not_written(server, monkeypatch):
    monkeypatch.setenv("TOKEN", "a-secret-token")
    rows = {"total": 2, "results": [{"id": 1, "name": "Lamp"}, {"id": 2, "name": "Mug"}]}
    server.on("/rows", Reply(json.dumps(rows)))
    header = "Authorization: Bearer ${env.TOKEN}"
    done = CliRunner().invoke(
        main, ["init", f"{server.url}/rows", "--rate", "inf", "--header", header]
    )
    assert (done.exit_code, "Lamp" in done.stdout) == (0, True)
    assert server.seen[-1].headers["Authorization"] == "Bearer a-secret-token"
    assert "a-secret-token" not in Path("shop.toml").read_text() + done.output


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on PATH")
def test_a_price_that_a_script_draws_is_found_in_a_browser():
    pytest.importorskip("playwright")
    drawn = rewrite(
        r'<span class="price">([^<]*)</span>',
        r'<span class="price"></span>'
        r'<script>document.currentScript.previousSibling.append("\1")'
        "</script>",
    )
    with Shop(4) as shop:
        shop.on_items = lambda reply: drawn(no_structured_data(reply))
        draft = stocktake.init(shop.url, http=FAST | {"browser": True})
        assert shop.differences(collected(draft)) == {}
