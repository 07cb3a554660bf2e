"""What happens to the shop and to the source file, day by day."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle

from stocktake.demo import faults
from stocktake.demo.products import Product
from stocktake.demo.shop import Shop

_SOURCE = """\
name = "shop"
scope = "Every product in Larkspur Supply's web shop, in stock or not"

[http]
rate = inf  # the practice shop runs on this computer; the default is 2 requests a second
retries = 0

[item]
key = "sku"
segment = "category"

[fields]
sku = "main.product::attr(data-sku)"
title = "h1"
category = "a.category"
price = { select = "PRICE", type = "price" }
stock = { select = "p.stock", type = "availability" }

[routes.search]
url = "SHOP/search"
params = { page = "${page}", min_price = "${price.min}", max_price = "${price.max}" }
items = "li.card"
link = "a::attr(href)"
total = "p.total"

[routes.search.axes]
price = { min = 0, max = 1000, step = 0.01 }

[routes.sitemap]
sitemap = "SHOP/sitemap.xml"
match = "/products/"

[contract]
floor = 0.95
cadence = "daily"
"""


def source_text(shop: Shop, price_selector: str) -> str:
    return _SOURCE.replace("SHOP", shop.url).replace("PRICE", price_selector)


@dataclass(frozen=True)
class Event:
    title: str
    happens: Callable[[Shop], str]  # changes the shop, and says how
    price_selector: str = "span.price"
    repairs: bool = False  # `stocktake repair --apply` finds the selector, before the day's run


def _opening(shop: Shop) -> str:
    return f"The shop has {len(shop.products)} products, in its search and in its sitemap."


def _reductions(shop: Shop) -> str:
    reduced = list(shop.products.values())[::18]
    for product in reduced:
        product.reduce(15)
    return f"{len(reduced)} products are reduced by 15%."


def _bad_day(shop: Shop) -> str:
    kinds = faults.cut_in_price, faults.sign_in_wall, faults.challenge, faults.server_error
    hit = list(shop.products.values())[::7]
    shop.faults = {product.path: fault for product, fault in zip(hit, cycle(kinds))}
    return f"{len(hit)} pages come cut short, as a sign-in wall or a challenge, or as a 500."


def _redesign(shop: Shop) -> str:
    shop.faults = {}
    shop.redesigned = True
    for product in (reduced := on_opening_sale(shop)):
        product.reduce(25)
    return f"The price moves to span.amount, and {len(reduced)} products are reduced for one day."


def on_opening_sale(shop: Shop) -> list[Product]:
    return list(shop.products.values())[1::36]


def _bad_edit(shop: Shop) -> str:
    for product in on_opening_sale(shop):
        product.price, product.was = product.was or product.price, None
    return "A hurried fix points the price's selector at the postage."


def _repair(_: Shop) -> str:
    return "The fix is undone, and `stocktake repair --apply` is run. It sends no request."


def _cap(shop: Shop) -> str:
    shop.cap = 100
    return f"The search now stops after {shop.cap} results, with no error."


def _darkness(shop: Shop) -> str:
    shop.cap, shop.dark = None, {"Garden"}
    return "The cap is lifted. Garden drops out of the search and the sitemap, but is still sold."


def _delisting(shop: Shop) -> str:
    shop.dark = set()
    removed = shop.category("Workshop")[-3:]
    for product in removed:
        del shop.products[product.sku]
    return f"Garden is back, and {len(removed)} products are withdrawn: their pages answer 404."


STORY = (
    Event("The first collection", _opening),
    Event("Prices change", _reductions),
    Event("A bad day", _bad_day),
    Event("A redesign", _redesign),
    Event("A bad parser edit", _bad_edit, "span.postage"),
    Event("A proved repair", _repair, repairs=True),
    Event("A cap", _cap, "span.amount"),
    Event("A category goes dark", _darkness, "span.amount"),
    Event("A real delisting", _delisting, "span.amount"),
)
