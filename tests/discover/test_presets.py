"""Each preset collects a catalog over its cap from a model of its back end."""

import json
import re
from datetime import datetime, timedelta
from decimal import Decimal
from urllib.parse import parse_qsl, urlsplit

import pytest
from support.listing import NOW

from stocktake.collect.walking import read_listing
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
    offer = {"title": "Red", "available": True}
    products = [
        {"id": -n, "handle": "a", "title": "Lamp"}
        | {"variants": [offer | {"id": n, "price": str(PRICES[n])}]}
        for n in page(numbers, query["page"], query["limit"])
    ]
    return {"products": products}


def woocommerce(path, query, body):
    def product(n):
        prices = {"price": str(int(PRICES[n] * 100)), "currency_code": "EUR"}
        about = {"id": n, "name": AS_HTML, "permalink": f"{SITE}/{n}", "is_in_stock": True}
        return about | {"prices": prices | {"currency_minor_unit": 2}}

    rows = [product(n) for n in page(priced(), query["page"], query["per_page"])]
    return rows, {"x-wp-total": str(len(PRICES))}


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
    numbers = priced(price.get("from"), price.get("to"))
    if not (shown := page(numbers, given["page"], given["pageSize"], 1_000)) and numbers:
        return {"errors": [{"message": "currentPage value is greater"}], "data": {"products": None}}

    def product(n):
        money = {"value": PRICES[n], "currency": "EUR"}
        prices = {"minimum_price": {"final_price": money, "regular_price": money}}
        return {"sku": str(n), "name": "Lamp", "stock_status": "IN_STOCK", "price_range": prices}

    return {"data": {"products": {"total_count": len(numbers), "items": [*map(product, shown)]}}}


def vtex(path, query, body):
    first, last = int(query["_from"]), int(query["_to"])
    assert last - first < 50 and last <= 2_500
    numbers = priced(*bounds(query.get("fq", "")))

    def product(n):
        sellers = [{"commertialOffer": {"Price": PRICES[n], "IsAvailable": True}}]
        about = {"productId": f"p{n}", "productName": "Lamp", "link": f"{SITE}/{n}/p"}
        return about | {"items": [{"itemId": str(n), "name": "Red", "sellers": sellers}]}

    rows = [product(n) for n in numbers[first : last + 1]]
    return rows, {"resources": f"{first}-{last}/{len(numbers)}"}


def algolia(path, query, body):
    numbers = priced(*bounds("".join(body.get("numericFilters", []))))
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
    "vtex": (vtex, {"site": SITE}),
    "woocommerce": (woocommerce, {"site": SITE}),
    "wordpress": (wordpress, {"site": SITE}),
}


def source(name, settings=None, **own):
    return load_source({"name": "shop", "preset": {"name": name} | (settings or {})} | own)


def collect(loaded, back_end):
    planner, extractor, read = plan_route(loaded, "api", {}, NOW), Extractor(loaded), {}
    while ask := planner.ask():
        parts = urlsplit(ask.request.url)
        body = ask.request.body and decode_json(ask.request.body)
        answer = back_end(parts.path, dict(parse_qsl(parts.query)), body)
        document, headers = answer if isinstance(answer, tuple) else (answer, {})
        headers |= {"content-type": "application/json"}
        response = Response(ask.request.url, 200, encode_json(document), headers)
        listing = read_listing(extractor, "api", ask, response)
        read |= {int(reading.key): reading for reading in listing.readings}
        planner.receive(ask, response, listing)
    return planner.outcome(), read


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_collects_everything(name):
    back_end, settings = BACK_ENDS[name]
    lower_cap = {"routes": {"api": {"cap": 1_000}}} if name == "shopify" else {}
    loaded = source(name, settings, **lower_cap)
    outcome, read = collect(loaded, back_end)
    assert (outcome.complete, outcome.found, read.keys()) == (True, len(PRICES), PRICES.keys())
    assert read[7].values.keys() >= {key for key, f in loaded.fields.items() if f.required}
    if "price" in loaded.fields:
        assert {n: reading.values["price"] for n, reading in read.items()} == PRICES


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
