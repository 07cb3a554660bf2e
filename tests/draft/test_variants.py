"""`init`, then `run` with no edit, on shops whose sizes each have a price and a stock."""

import json
from html import escape

import pytest
from support.server import Reply, Server

import stocktake

SIZES = {"S": (0, "InStock"), "M": (5, "OutOfStock"), "L": (9, "InStock")}
SHOWN = {"InStock": "In stock", "OutOfStock": "Sold out"}


def offers(n):
    """Every third product has sizes."""
    sizes = SIZES if n % 3 == 0 else {}
    own = {f"KT{n}-{size}": (100 + 10 * n + more, stock) for size, (more, stock) in sizes.items()}
    return own or {f"KT{n}": (100 + 10 * n, "InStock")}


def json_ld(**thing):
    return f'<script type="application/ld+json">{json.dumps(thing)}</script>'


def offer(price, stock):
    return {"@type": "Offer", "price": price, "priceCurrency": "USD", "availability": stock}


def plain(n):
    return f'<p>SKU: <b class="sku">KT{n}</b></p><p class="stock">In stock</p>'


def product_group(n):
    sizes = [{"@type": "Product", "sku": k, "offers": offer(*o)} for k, o in offers(n).items()]
    return json_ld(**{"@type": "ProductGroup", "hasVariant": sizes} if n % 3 == 0 else sizes[0])


def offer_list(n):
    own = [offer(*o) | ({"sku": k} if n % 3 == 0 else {}) for k, o in offers(n).items()]
    return json_ld(**{"@type": "Product", "sku": next(iter(offers(n))), "offers": own})


def form_attribute(n):
    data = [
        {"sku": k, "display_price": price, "is_in_stock": stock == "InStock"}
        | {"availability_html": "" if stock == "InStock" else "<p>Out of stock</p>"}
        for k, (price, stock) in offers(n).items()
    ]
    return plain(n) if n % 3 else f'<form data-product_variations="{escape(json.dumps(data))}">'


def state_in_cents(n):
    variants = [
        {"sku": k, "price": 100 * price, "available": stock == "InStock"}
        for k, (price, stock) in offers(n).items()
    ]
    state = json.dumps({"props": {"product": {"variants": variants}}})
    return f'<script id="__NEXT_DATA__" type="application/json">{state}</script>'


def table_rows(n):
    rows = "".join(
        f'<tr class="size"><td class="sku">{k}<td class="cost">${price}.00'
        f'<td class="stock">{SHOWN[stock]}'
        for k, (price, stock) in offers(n).items()
    )
    return plain(n) if n % 3 else f"<table>{rows}</table>"


@pytest.mark.parametrize(
    "markup", [product_group, offer_list, form_attribute, state_in_cents, table_rows]
)
def test_each_variant_is_an_item_beside_the_simple_products(markup, tmp_path):
    def page(title, body):
        text = f"<html><head><title>{title}</title></head><body><main>{body}</main></body></html>"
        return Reply(text, headers={"Content-Type": "text/html; charset=utf-8"})

    with Server() as server:
        server.on("/", page("Shop", "<h1>Welcome</h1>"))
        server.on("/sitemap.xml", Reply("\n".join(f"{server.url}/p/{n}" for n in range(7))))
        for n in range(7):
            shown = f'<h1>Lamp {n}</h1><p class="price">${100 + 10 * n}.00</p>'
            server.on(f"/p/{n}", page(f"Lamp {n}", shown + markup(n)))
        output = tmp_path / "shop.toml"
        draft = stocktake.init(server.url, output=output, http={"rate": float("inf")})
        assert stocktake.run(draft.source).alerts == []
    rows = list(stocktake.export(draft.source))
    expected = {key: each for n in range(7) for key, each in offers(n).items()}
    assert {row["sku"]: (row["price"], row["availability"]) for row in rows} == expected
    assert all(row["title"] == f"Lamp {row['sku'][2]}" for row in rows)
