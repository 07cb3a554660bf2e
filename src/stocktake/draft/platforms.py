"""Recognises a shop's platform, and takes its preset if the platform's API really answers."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import urljoin, urlsplit

from stocktake.discover import plan_route
from stocktake.draft import prices
from stocktake.draft.choose import choose
from stocktake.draft.markup import declared
from stocktake.draft.outline import Outline
from stocktake.draft.page import Page, site_of
from stocktake.draft.sitemaps import find_sitemap, spread
from stocktake.draft.trial import definition
from stocktake.draft.visit import Visit
from stocktake.extract import Extractor, Selector
from stocktake.model.http import Response
from stocktake.model.pages import Listing
from stocktake.source import load_source

# A WooCommerce shop is a WordPress site too, so the order matters.
_SIGNS = {
    "shopify": rb"cdn\.shopify\.com|/cdn/shop/|Shopify\.shop",
    "woocommerce": rb"plugins/woocommerce|woocommerce-(?:page|no-js|js)",
    "magento": rb"text/x-magento-init|data-mage-init",
    "vtex": rb"vtexassets\.com|vteximg\.com|vtex\.render-server",
    "wordpress": rb"https://api\.w\.org/",
    "vendure": rb"/shop-api\b",
}
# The names that WordPress itself and the usual SEO plugins give the sitemaps of a post type.
_SITEMAP_FILES = {
    "wordpress": r"posts-post-|/post-sitemap",
    "woocommerce": r"posts-product-|/product-sitemap",
}
_MARKET_PATH = re.compile(r"/[a-z]{2}(-[a-z]{2,4})?(?=/|$)", re.IGNORECASE)
_USUAL_STOCK = {"instock", "outofstock", "onbackorder"}


def may_be_vendure_api(response: Response) -> bool:
    """Vendure's server has no front page, and its API refuses a request with no query."""
    path = urlsplit(response.url).path.rstrip("/")
    return path.endswith("/shop-api") or (not path and response.status == 404)


def platform_of(page: Page) -> str | None:
    return next(
        (name for name, sign in _SIGNS.items() if re.search(sign, page.response.body)), None
    )


def shop_root(page: Page, platform: str | None) -> str:
    """The shop's address, with the folder of its installation or its market."""
    origin, path = urljoin(page.url, "/").rstrip("/"), urlsplit(page.url).path
    if platform == "shopify":
        market = _MARKET_PATH.match(_stated(page, r"routes\.root = .([\w/-]+)") or path)
        return origin + (market[0] if market else "")
    if platform == "vendure":
        return origin + path.rpartition("/shop-api")[0]
    link = page.document.select_one("link[rel='https://api.w.org/']")
    api = (link and page.target(link)) or origin
    return re.split(r"/wp-json|(?:/index\.php)?\?", api)[0].rstrip("/")


async def by_preset(visit: Visit, plain: Outline, page: Page) -> Outline | None:
    """The outline with the platform's preset, if that lists items."""
    name = plain.platform or ""
    for outline in _candidates(plain, page):
        reply = await _first_reply(visit, outline, "api")
        if reply and _read(outline, reply).readings:
            break
    else:
        plain.notes.append(_why_pages_are_read(name, page))
        return None
    if name == "woocommerce":
        await _fit_woocommerce(visit, outline, reply)
    elif name == "wordpress":
        _add_post_fields(outline, reply)
    elif name in ("shopify", "vtex"):
        _fit_currency(outline, reply, page)
    # WordPress keeps a slug in another script percent-encoded, so it would equal no decoded key.
    readings = _read(outline, reply).readings
    if name in _SITEMAP_FILES and not any("%" in str(r.values.get("slug")) for r in readings):
        await _add_sitemap(visit, outline, _SITEMAP_FILES[name])
    outline.comments["preset"] = "It supplies the fields, and the routes named `api`."
    outline.values = {key: value for key, value in readings[0].values.items() if value is not None}
    return outline


def _candidates(plain: Outline, page: Page) -> Iterator[Outline]:
    site = shop_root(page, plain.platform)
    preset = {"name": plain.platform or "", "site": site}
    # Shopify prices for the visitor's country, so a run from elsewhere must name this one.
    if country := _stated(page, r"Shopify\.country = .([A-Z]{2})\b"):
        preset["country"] = country
    elsewhere = []
    if plain.platform == "woocommerce":  # with plain permalinks, and before version 6.4
        elsewhere = ["?rest_route=/wc/store/v1/products", "wp-json/wc/store/products"]
    for routes in {}, *({"api": {"url": f"{site}/{path}"}} for path in elsewhere):
        yield replace(
            plain, preset=preset, item={}, fields={}, routes=routes, comments={}, notes=[]
        )


def _why_pages_are_read(name: str, page: Page) -> str:
    api = _stated(page, r"(https?://[\w.:/-]{1,200}/shop-api)\b") if name == "vendure" else None
    if api and site_of(api) != site_of(page.url):
        return f"Pages are read. They name a Vendure API on another host: to use it, give {api}"
    return f"This looks like {name}, but its API gave no items, so pages are read."


def _stated(page: Page, pattern: str) -> str | None:
    found = re.search(pattern.encode(), page.response.body)
    return found[1].decode() if found else None


async def _first_reply(visit: Visit, outline: Outline, route: str) -> Response | None:
    ask = plan_route(load_source(outline.tables("trial")), route, {}, time.time()).ask()
    return await visit.fetcher.get(ask.request) if ask else None


def _read(outline: Outline, reply: Response) -> Listing:
    return Extractor(load_source(outline.tables("trial"))).read_listing("api", reply)


def _found(reply: Response, path: str) -> list[Any]:
    return [match.value for match in Selector(path).find(Page(reply).parsed)]


def _fit_currency(outline: Outline, reply: Response, page: Page) -> None:
    """The page's currency, where the API names none."""
    if _read(outline, reply).readings[0].values.get("currency"):
        return
    shown = next((str(clue.value) for clue in declared(page, "currency")), None)
    if code := _stated(page, r'Shopify\.currency = \{"active":"([A-Z]{3})"') or shown:
        outline.preset["currency"] = code
    else:
        outline.notes.append('The API names no currency. Give the preset one: currency = "USD".')


async def _fit_woocommerce(visit: Visit, outline: Outline, reply: Response) -> None:
    for decimals in _found(reply, "json:[0].prices.currency_minor_unit"):
        if decimals in (0, 1, 3, 4):
            outline.preset["decimals"] = str(decimals)
    outline.item["segment"] = "category"
    # Plugins add stock states of their own, and the API's index lists them.
    index = await visit.get(reply.url.partition("/products")[0].partition("%2Fproducts")[0])
    listed = _found(index, "json:routes.*.endpoints.args.stock_status.items.enum[*]")
    states = {state for state in listed if re.fullmatch(r"[\w-]+", str(state))}
    if states - _USUAL_STOCK:
        outline.preset["stock"] = ",".join(sorted(map(str, states)))
    variations = await _first_reply(visit, outline, "api_variations")
    if variations and variations.status == 400:
        outline.without.append("api_variations")
        outline.notes.append(
            "This WooCommerce lists no variations, so a variable product has its lowest price. "
            "To read each size from its page, run init on one with --example title=NAME."
        )


def _add_post_fields(outline: Outline, reply: Response) -> None:
    """A catalog kept as posts has its prices in their text."""
    posts = [
        Page(
            Response(
                reply.url,
                body=f"<title>Post</title><h1>Post</h1>{text}</body>".encode(),
                headers={"content-type": "text/html; charset=utf-8"},
            )
        )
        for text in spread(_found(reply, "json:[*].content.rendered"), 10)
    ]
    choice = choose("price", posts, [prices.visible_prices(post) for post in posts], 3.2)
    if choice and choice.values.count(None) <= len(posts) // 5:
        way = replace(choice.ways[0], select=f"json:content.rendered >> {choice.ways[0].select}")
        optional = {"required": False} if None in choice.values else {}
        outline.fields["price"] = definition("price", way) | optional
    outline.fields["category"] = {"select": "json:categories[0]", "required": False}
    outline.comments["fields.category"] = "The id of the post's first category."
    outline.item["segment"] = "category"


async def _add_sitemap(visit: Visit, outline: Outline, files: str) -> None:
    """A second route that costs a request per file: an address ends in its item's slug."""
    sitemap = await find_sitemap(visit, outline.preset["site"])
    if sitemap is None or not any(re.search(files, child) for child in sitemap.files):
        outline.notes.append("No sitemap of the items was found.")
        return
    route = {"sitemap": sitemap.url, "files": files, "list_only": True}
    outline.routes["sitemap"] = route | {"key": r"/([^/]+?)(?:\.html)?/?$"}
    outline.item["key"] = "slug"
    outline.comments["item.key"] = "The sitemap shows slugs and not ids, so both routes go by them."
