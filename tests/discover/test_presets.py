"""Each preset collects a catalog over its cap from a model of its back end."""

import json
import re
from datetime import datetime, timedelta
from decimal import Decimal
from urllib.parse import parse_qsl, urlsplit

import pytest
from support.listing import NOW

from stocktake.collect.listings import read_listing
from stocktake.discover import plan_route
from stocktake.extract import Extractor
from stocktake.model.errors import SourceError
from stocktake.model.http import Response
from stocktake.model.observation import decode_json, encode_json
from stocktake.source import load_source
from stocktake.source.presets import preset_names

SITE = "https://shop.example"
AS_HTML = "Salt &#038; <em>Pepper</em>"
PRICES = {n: Decimal(100 + n * 7_919 % 90_001) / 100 for n in range(1, 2_778)}


def priced(low=None, high=None, below=None):
    return [
        n
        for n, price in PRICES.items()
        if (low is None or price >= Decimal(low))
        and (high is None or price <= Decimal(high))
        and (below is None or price < Decimal(below))
    ]


def bounds(text):
    return re.findall(r"\d+(?:\.\d+)?", text)


def page(numbers, number, size, cap=None):
    return numbers[:cap][(int(number) - 1) * int(size) :][: int(size)]


def created(n):
    return (datetime(2015, 1, 1) + timedelta(hours=int(PRICES[n] * 100))).isoformat()


def shopify(path, query, body):
    if path == "/collections.json":
        return {"collections": [{"handle": h} for h in page(["0", "1", "2"], query["page"], 2)]}
    part = re.match(r"/collections/(\d)/products.json", path)
    numbers = [n for n in PRICES if not part or n % 3 == int(part[1])]
    rate, currency = (2, "PLN") if query.get("country") == "PL" else (1, "USD")
    offer = {"title": "Red", "available": True, "sku": "", "compare_at_price": None}
    products = [
        {"id": -n, "handle": "a", "title": "Lamp", "vendor": "Acme", "product_type": ""}
        | {"variants": [offer | {"id": n, "price": f"{PRICES[n] * rate:.2f}"}]}
        for n in page(numbers, query["page"], query["limit"])
    ]
    return {"products": products}, {"cookie": f"cart_currency={currency}"}


def woo_product(n, **changes):
    """As version 6.6 gives it: no slug and no brands. Every fifth is a variation."""
    cents = changes.pop("price", str(int(PRICES[n] * 100)))
    prices = {"price": cents, "regular_price": cents, "currency_code": "EUR"}
    kind = {"type": "simple", "parent": 0, "variation": ""}
    return (
        {"id": n, "name": AS_HTML, "sku": "", "permalink": f"{SITE}/lamp-{n}/", "categories": []}
        | (kind if n % 5 else {"type": "variation", "parent": n - 1, "variation": "Size: S"})
        | {"is_in_stock": n % 7 > 0, "is_on_backorder": False, "is_purchasable": True}
        | {"prices": prices | {"currency_minor_unit": 2}}
        | changes
    )


def woocommerce(path, query, body):
    """With sold-out items hidden."""
    shows_all = "outofstock" in query.get("stock_status", "")
    wants_variations = query.get("type") == "variation"
    numbers = [n for n in PRICES if (n % 5 == 0) == wants_variations and (shows_all or n % 7)]
    rows = [woo_product(n) for n in page(numbers, query["page"], query["per_page"])]
    return rows, {"x-wp-total": str(len(numbers))}


def vendure(path, query, body):
    """The first product has 120 variants, and a list stops at 100."""
    families = [list(PRICES)[:120], *([n] for n in list(PRICES)[120:])]
    lists = re.findall(r"(\w+): variantList\(options: {(?:skip: (\d+), )?take: 100}", body["query"])

    def variant(n):
        about = {"id": str(n), "sku": "", "name": "Red", "stockLevel": "LOW_STOCK"}
        return about | {"priceWithTax": int(PRICES[n] * 100), "currencyCode": "EUR"}

    def product(numbers):
        return {"id": "1", "name": "Lamp", "slug": "lamp"} | {
            alias: {"totalItems": len(numbers), "items": [*map(variant, numbers[at : at + 100])]}
            for alias, skip in lists
            for at in [int(skip or 0)]
        }

    shown = families[body["variables"]["skip"] :][:100]
    return {"data": {"products": {"totalItems": len(families), "items": [*map(product, shown)]}}}


def wordpress(path, query, body):
    rows = [
        {"id": n, "slug": "a", "link": f"{SITE}/{n}", "title": {"rendered": AS_HTML}}
        | dict.fromkeys(["date", "date_gmt", "modified_gmt"], created(n))
        for n in page(priced(), query["page"], query["per_page"])
    ]
    return rows or {"code": "rest_post_invalid_page_number"}, {"x-wp-total": str(len(PRICES))}


def magento(path, query, body):
    given = body["variables"]
    price = given.get("filter", {}).get("price", {})
    assert all(isinstance(bound, str) for bound in price.values())
    unseen = 1 if "search:" in body["query"] else 2  # visible only in the catalog, or in search
    numbers = [n for n in priced(price.get("from"), price.get("to")) if n % 50 != unseen]
    if not (shown := page(numbers, given["page"], given["pageSize"], 1_000)) and numbers:
        return {"errors": [{"message": "currentPage value is greater"}], "data": {"products": None}}

    def product(n):
        money = {"value": PRICES[n], "currency": "EUR"}
        prices = {"minimum_price": {"final_price": money, "regular_price": money}}
        about = {"sku": str(n), "name": "Lamp", "url_key": "lamp", "stock_status": "IN_STOCK"}
        return about | {"price_range": prices}

    return {"data": {"products": {"total_count": len(numbers), "items": [*map(product, shown)]}}}


def vtex(path, query, body):
    first, last = int(query["_from"]), int(query["_to"])
    assert last - first < 50 and last <= 2_500
    numbers = priced(*bounds(query.get("fq", "")))

    def product(n):
        offer = {"Price": PRICES[n], "IsAvailable": True}
        other = {"sellerDefault": False, "commertialOffer": {"Price": 0, "IsAvailable": False}}
        sellers = [other] * (n % 2) + [{"sellerDefault": n % 4 > 0, "commertialOffer": offer}]
        about = {"productId": f"p{n}", "productName": "Lamp", "link": f"{SITE}/{n}/p"}
        item = {"itemId": str(n), "name": "Red", "ean": "", "sellers": sellers}
        return about | {"brand": "Acme", "items": [item]}

    rows = [product(n) for n in numbers[first : last + 1]]
    return rows, {"resources": f"{first}-{last}/{len(numbers)}"}


def algolia(path, query, body):
    numbers = priced(*bounds("".join(body.get("numericFilters", []))))
    if body.get("distinct", True):
        numbers = list({n // 3: n for n in numbers}.values())
    shown = page(numbers, body["page"] + 1, body["hitsPerPage"], 1_000)
    hits = [{"objectID": str(n), "price": PRICES[n]} for n in shown]
    return {"hits": hits, "nbHits": len(numbers) if hits else 0, "exhaustive": {"nbHits": True}}


def elasticsearch(path, query, body):
    price = body["query"]["bool"]["filter"][0]["range"]["price"] if "query" in body else {}
    numbers = priced(price.get("gte"), below=price.get("lt"))
    if body["from"] + body["size"] > 1_000:
        return {"error": {"reason": "Result window is too large"}, "status": 400}
    shown = numbers[body["from"] :][: body["size"]]
    hits = [{"_id": str(n), "_source": {"price": PRICES[n]}} for n in shown]
    found = {"total": {"value": len(numbers), "relation": "eq"}, "hits": hits}
    return {"timed_out": False, "_shards": {"total": 5, "successful": 5}, "hits": found}


def meilisearch(path, query, body):
    low, below = bounds(" ".join(body.get("filter", []))) or (None, None)
    numbers = priced(low, below=below)[:1_000]
    hits = [{"id": n, "price": PRICES[n]} for n in page(numbers, body["page"], body["hitsPerPage"])]
    return {"hits": hits, "totalHits": len(numbers)}


def github(path, query, body):
    since, _, until = query["q"].partition("created:")[2].partition("..")
    numbers = [n for n in PRICES if since <= f"{created(n)}Z" <= (until or "9")]
    about = {"full_name": "a/b", "html_url": SITE, "stargazers_count": 1, "archived": False}
    shown = page(numbers, query["page"], query["per_page"], 1_000)
    items = [about | {"id": n, "created_at": f"{created(n)}Z"} for n in shown]
    return {"total_count": len(numbers), "incomplete_results": False, "items": items}


INDEX = {"site": SITE, "index": "shop"}
BACK_ENDS = {
    "algolia": (algolia, {"app": "APP", "key": "k", "index": "shop"}),
    "elasticsearch": (elasticsearch, INDEX),
    "github": (github, {"query": "topic:lamps"}),
    "magento": (magento, {"site": SITE}),
    "meilisearch": (meilisearch, INDEX),
    "opensearch": (elasticsearch, INDEX),
    "shopify": (shopify, {"site": SITE + "/"}),
    "vendure": (vendure, {"site": SITE}),
    "vtex": (vtex, {"site": SITE}),
    "woocommerce": (woocommerce, {"site": SITE}),
    "wordpress": (wordpress, {"site": SITE}),
}


def source(name, settings=None, **own):
    return load_source({"name": "shop", "preset": {"name": name} | (settings or {})} | own)


def collect(loaded, back_end, route="api"):
    planner, extractor, read = plan_route(loaded, route, {}, NOW), Extractor(loaded), {}
    while ask := planner.ask():
        parts = urlsplit(ask.request.url)
        body = ask.request.body and decode_json(ask.request.body)
        answer = back_end(parts.path, dict(parse_qsl(parts.query)), body)
        document, headers = answer if isinstance(answer, tuple) else (answer, {})
        headers |= {"content-type": "application/json"}
        response = Response(ask.request.url, 200, encode_json(document), headers)
        listing = read_listing(extractor, route, ask, response)
        read |= {int(reading.key): reading for reading in listing.readings}
        planner.receive(ask, response, listing)
    return planner.outcome(), read


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_collects_everything(name):
    back_end, settings = BACK_ENDS[name]
    lower_cap = {"routes": {"api": {"cap": 1_000}}} if name == "shopify" else {}
    loaded, read = source(name, settings, **lower_cap), {}
    for route in loaded.routes:
        outcome, more = collect(loaded, back_end, route)
        assert outcome.complete
        read |= more
    assert read.keys() == PRICES.keys()
    assert read[7].values.keys() >= {key for key, f in loaded.fields.items() if f.required}
    if "price" in loaded.fields:
        assert {n: reading.values["price"] for n, reading in read.items()} == PRICES
        assert not any(reading.unknown for reading in read.values())


def one_reply(name, route, document, headers=None):
    loaded = source(name, {"site": SITE})
    headers = {"content-type": "application/json"} | (headers or {})
    return Extractor(loaded).read_listing(
        route, Response(SITE, 200, encode_json(document), headers)
    )


@pytest.mark.parametrize(
    ("changes", "field", "value"),
    [
        ({"is_on_backorder": True}, "availability", "BackOrder"),
        ({"is_in_stock": False}, "availability", "OutOfStock"),
        ({"price": "0"}, "price", 0),
        ({"price": "0", "is_purchasable": False}, "price", None),
        ({"price": "950", "is_purchasable": False}, "price", Decimal("9.5")),
        ({}, "slug", "lamp-1"),
    ],
)
def test_what_a_woocommerce_product_means(changes, field, value):
    (reading,) = one_reply("woocommerce", "api", [woo_product(1, **changes)]).readings
    assert (reading.values[field], reading.unknown) == (value, None)


def test_a_variation_of_an_unpublished_product_is_counted_and_is_no_item():
    hidden = woo_product(10, permalink=f"{SITE}/?post_type=product&p=9&attribute_size=S")
    listing = one_reply("woocommerce", "api_variations", [woo_product(5), hidden])
    assert (listing.ids, [r.values["slug"] for r in listing.readings]) == (["5", "10"], ["5"])


def test_a_shopify_price_is_in_its_markets_currency():
    reading = collect(source("shopify", {"site": SITE, "country": "PL"}), shopify)[1][7]
    assert (reading.values["price"], reading.currencies) == (2 * PRICES[7], {"price": "PLN"})


def test_a_graphql_error_in_one_row_leaves_the_others_whole():
    reply = magento("", {}, {"query": "", "variables": {"page": 1, "pageSize": 3}})
    rows = reply["data"]["products"]["items"]
    rows[0], rows[1]["url_key"] = None, None
    errors = [{"message": "No", "path": ["products", "items", at, "url_key"]} for at in (0, 1)]
    listing = one_reply("magento", "api", reply | {"errors": errors})
    assert listing.failure.reason == "partial"
    assert [bool(reading.values) for reading in listing.readings] == [False, True]
    listing = one_reply("magento", "api", reply | {"errors": [*errors, {"message": "No"}]})
    assert not any(reading.values for reading in listing.readings)


def test_a_supplement_follows_changes_to_its_route():
    loaded = source("woocommerce", {"site": SITE}, routes={"api": {"params": {"per_page": 20}}})
    assert loaded.routes["api_variations"].params.items() >= {
        ("per_page", 20),
        ("type", "variation"),
    }
    with pytest.raises(SourceError, match="api_variations = false"):
        source("woocommerce", {"site": SITE}, routes={"api": False})


@pytest.mark.parametrize("name", ["woocommerce", "wordpress"])
def test_a_title_that_comes_as_html_is_read_as_text(name):
    back_end, settings = BACK_ENDS[name]
    assert collect(source(name, settings), back_end)[1][7].values["title"] == "Salt & Pepper"


def test_a_reply_from_some_of_the_shards_is_partial():
    def three_of_five(path, query, body):
        reply = elasticsearch(path, query, body)
        return reply | {"_shards": {"total": 5, "successful": 3, "failed": 0}}

    outcome, read = collect(source("opensearch", INDEX), three_of_five)
    assert (outcome.complete, outcome.claimed, read[7].values) == (False, None, {})


def test_woocommerce_prices_in_other_minor_units_are_not_misread():
    outcome, read = collect(source("woocommerce", {"site": SITE, "decimals": 0}), woocommerce)
    assert (outcome.complete, read[7].values) == (False, {})


def test_the_file_is_laid_over_the_preset():
    fields = {"handle": False, "grams": "json:grams", "sku": {"required": True}}
    routes = {"api": {"params": {"limit": 50}}, "map": {"sitemap": f"{SITE}/sitemap.xml"}}
    loaded = source("shopify", {"site": SITE}, fields=fields, routes=routes)
    assert "handle" not in loaded.fields and "grams" in loaded.fields
    assert (loaded.fields["sku"].select, loaded.fields["sku"].required) == ("json:sku", True)
    assert json.dumps(loaded.routes["api"].params) == '{"limit": 50, "page": "${page}"}'
    assert list(loaded.routes) == ["api", "map"]


@pytest.mark.parametrize(
    ("preset", "said"),
    [
        ("shopify", "preset: write it as"),
        ({"name": "shopfy"}, "Did you mean `shopify`?"),
        ({"name": "shopify"}, "preset.site: is missing. Add its address"),
        ({"name": "shopify", "sit": SITE}, "preset.sit: unknown key. Did you mean `site`?"),
        ({"name": "shopify", "site": "shop.example"}, "preset.site: write a whole address"),
    ],
)
def test_a_mistake_names_its_key(preset, said):
    with pytest.raises(SourceError, match=re.escape(said)):
        load_source({"name": "shop", "preset": preset})
