"""`init`, then `run` with no edit, on sites whose scripts or forms bring the rows."""

import json
import shutil
import tomllib
from decimal import Decimal
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from support.server import Reply, Server

import stocktake

FAST = {"rate": float("inf"), "retries": 0}
LAMPS = [{"sku": f"KT-{100 + n}", "name": f"Lamp {n}", "price": 200.5 + n} for n in range(14)]
TRUTH = {lamp["sku"]: Decimal(str(lamp["price"])) for lamp in LAMPS}
SIZE = 6


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Server() as running:
        running.on("/", page("Lamps", '<nav><a href="/shop">Shop</a></nav>'))
        for lamp in LAMPS:
            shown = (
                f'<b class="price">${lamp["price"]}0</b><p>SKU: <i class="sku">{lamp["sku"]}</i>'
            )
            running.on(f"/p/{lamp['sku']}", page(lamp["name"], shown))
        yield running


def page(title, body):
    text = f"<html><head><title>{title}</title></head><body><h1>{title}</h1>{body}</body></html>"
    return Reply(text, headers={"Content-Type": "text/html; charset=utf-8"})


def asked(seen, name="page", first=1):
    return int(dict(parse_qsl(urlsplit(seen.target).query or seen.body.decode())).get(name, first))


def rows(number):
    return LAMPS[(number - 1) * SIZE : number * SIZE] if number > 0 else []


def cards(number):
    card = '<li class="card"><a href="/p/{sku}">{name}</a> ${price}0</li>'
    return "".join(card.format(**lamp) for lamp in rows(number))


def grid(number):
    return f'<ul class="grid">{cards(number)}</ul>'


def api(seen):
    return Reply(json.dumps({"products": rows(asked(seen)), "total": len(LAMPS)}))


def flight(*elements):
    stream = f"0:{json.dumps(['$', 'main', None, {'children': elements}])}\n"
    return f"<script>self.__next_f.push({json.dumps([1, stream])})</script>"


def flight_cards(lamps):
    return [["$", "$L1", lamp["sku"], {"product": lamp}] for lamp in lamps]


def drafted(server, **http):
    """The drafted file, once a run of it has given every price."""
    draft = stocktake.init(server.url, http=FAST | http)
    assert draft.source, draft.notes
    assert stocktake.run(draft.source).alerts == []
    assert {row["sku"]: row["price"] for row in stocktake.export(draft.source)} == TRUTH
    return tomllib.loads(Path(draft.source).read_text(encoding="utf-8"))


def nuxt_3(lamp):
    flat = [{"data": 1}, {f"lamp-{lamp['name'][5:]}": 2}, {"sku": 3, "name": 4, "price": 5}]
    text = json.dumps([*flat, *lamp.values()])
    return f'<script type="application/json" id="__NUXT_DATA__">{text}</script>'


NUXT_2 = "<script>window.__NUXT__=(function(a){{return {{data:[{{product:"
NUXT_2 += '{{sku:"{sku}",name:"{name}",price:a}}}}]}}}}({price}));</script>'
SHADOW = '<x-p><template shadowrootmode="open"><b class="price">${price}0</b><i class="sku">{sku}'


@pytest.mark.parametrize(
    "state",
    [
        lambda lamp: flight(["$", "$L1", None, {"product": lamp}], flight_cards(LAMPS[:2])),
        nuxt_3,
        lambda lamp: NUXT_2.format(**lamp),
        lambda lamp: f"<script>var shop = JSON.parse({json.dumps(json.dumps(lamp))})</script>",
        lambda lamp: SHADOW.format(**lamp) + "</i></template></x-p>",
    ],
    ids=["flight", "nuxt 3", "nuxt 2", "JSON.parse", "shadow"],
)
def test_item_pages_with_no_plain_price(server, state):
    server.on("/shop", page("Shop", f"<ul>{cards(1)}{cards(2)}{cards(3)}</ul>"))
    for lamp in LAMPS:
        server.on(f"/p/{lamp['sku']}", page(lamp["name"], state(lamp)))
    assert "browser" not in drafted(server)["http"]


@pytest.mark.parametrize(
    "state",
    [
        lambda lamps: flight(flight_cards(lamps)),
        lambda lamps: flight(["$", "$L1", None, {"products": lamps, "total": len(LAMPS)}]),
        lambda lamps: f"<script>window.shop = {{list: {lamps!r}, total: 14}}</script>",
    ],
    ids=["cards", "props", "literal"],
)
def test_a_listing_in_state(server, state):
    server.on("/shop", lambda seen: page("Shop", state(rows(asked(seen)))))
    assert drafted(server)["routes"]["api"]["params"] == {"page": "${page}"}


@pytest.mark.parametrize("body", ["<div id=app></div>", grid(1) + "<button>Load more</button>"])
def test_an_endpoint_is_found_in_a_script_file(server, body):
    code = "fetch('/api/cart/items');fetch('/api/products/delete?page=1');"
    code += "fetch('/api/recommended/products');fetch(`/api/products?page=${n}&q=${words}`)"
    server.on("/shop", page("Shop", body + '<script src="/app.js"></script>'))
    server.on("/app.js", Reply(code))
    server.on("/api/products", api)
    route = drafted(server)["routes"]["api"]
    assert (route["params"], route["total"]) == ({"page": "${page}"}, "json:total")
    assert {seen.path for seen in server.seen if "api" in seen.path} == {"/api/products"}


def test_an_endpoint_with_a_cursor(server):
    def reply(seen):
        number = asked(seen, "after", 70) - 69
        onward = str(70 + number) if rows(number + 1) else None
        return Reply(json.dumps({"items": rows(number), "pageInfo": {"endCursor": onward}}))

    server.on("/shop", page("Shop", '<div data-source="/api/items"></div>'))
    server.on("/api/items", reply)
    assert drafted(server)["routes"]["api"]["params"] == {"after": "${cursor}"}


def test_a_front_pages_selection_is_not_the_catalog(server):
    picks = f"<script>var home = {json.dumps({'picks': LAMPS[:3]})}</script>"
    server.on("/", page("Lamps", picks))
    assert stocktake.init(server.url, http=FAST).source is None


@pytest.mark.parametrize(
    "control",
    [
        '<button data-url="/more?page={}">Load more</button>',
        '<div hx-get="/more?page={}" hx-trigger="revealed"></div>',
    ],
)
def test_load_more_that_names_its_request(server, control):
    def more(number):
        return control.format(number + 1) if rows(number + 1) else ""

    server.on("/shop", page("Shop", "<p>14 products</p>" + grid(1) + more(1)))
    server.on("/more", lambda seen: Reply(cards(asked(seen)) + more(asked(seen))))
    assert "total" in drafted(server)["routes"]["listing"]


def test_a_bare_button_whose_script_asks_for_fragments(server):
    code = "<script>more.onclick = () => $.get('/shop/more?offset=' + shown)</script>"
    server.on("/shop", page("Shop", grid(1) + "<button id=more>Load more</button>" + code))
    server.on("/shop/more", lambda seen: Reply(cards(asked(seen, "offset", 0) // SIZE + 1)))
    assert drafted(server)["routes"]["listing"]["params"] == {"offset": "${offset}"}


def test_a_button_with_no_request_is_reported(server):
    server.on("/shop", page("Shop", grid(1) + "<button>Load more</button>"))
    assert any("was not found" in note for note in stocktake.init(server.url, http=FAST).notes)


@pytest.mark.parametrize("shows_rows", [True, False])
def test_a_listing_that_pages_by_a_form(server, shows_rows):
    forms = (
        '<form method="post" action="/buy"><input name="page"><button>Add to cart</button></form>'
    )
    forms += '<form method="post" action="/news"><input name="page"><input type="email"></form>'
    forms += '<form method="post"><input type="hidden" name="csrf" value="x"><select name="in">'
    forms += (
        '<option>all</select><input type="hidden" name="page" value="1"><button>Go</button></form>'
    )

    def reply(seen):
        number = asked(seen) if seen.method == "POST" else int(shows_rows)
        return page("Shop", grid(number) + forms)

    server.on("/shop", reply)
    assert drafted(server)["routes"]["listing"]["form"] == {"in": "all", "page": "${page}"}
    assert {seen.path for seen in server.seen if seen.method == "POST"} == {"/shop"}


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on PATH")
def test_a_browser_sees_the_request_and_the_file_needs_none(server):
    pytest.importorskip("playwright")
    code = """<script>fetch('/gr' + 'aphql', {method: 'POST', body: JSON.stringify(
        {query: 'query($skip: Int) {…}', variables: {skip: 0, brand: null}})})</script>"""

    def reply(seen):
        skip = json.loads(seen.body)["variables"]["skip"]
        return Reply(json.dumps({"data": {"items": LAMPS[skip : skip + SIZE], "total": 14}}))

    server.on("/shop", page("Shop", code))
    server.on("/graphql", reply)
    source = drafted(server, browser=True)
    assert source["routes"]["api"]["json"]["variables"] == {"skip": "${offset}"}
    assert "browser" not in source["http"]
