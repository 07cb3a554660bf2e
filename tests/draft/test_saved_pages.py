"""What `init --page` makes of one page."""

import json
import tomllib
from decimal import Decimal
from pathlib import Path

import pytest
from click.testing import CliRunner

import stocktake
from stocktake.cli import main
from stocktake.extract import Extractor
from stocktake.model.http import Response

URL = "https://shop.example/p/oak-lamp"
BUY = "<button>Add to cart</button>"
CARDS = "".join(
    f'<li class="card"><a href="/p/{n}"><img src="{n}.jpg">Item {n}</a>'
    f'<span class="price">${n}.50</span></li>'
    for n in range(11, 16)
)


def html(body, head="", lang="en"):
    return (
        f'<!doctype html><html lang="{lang}"><head><title>Oak Lamp | Shop</title>{head}</head>'
        f"<body><header>Free shipping over $50.00</header><main><h1>Oak Lamp</h1>{body}</main>"
        "<footer>Tax ID 123456789</footer></body></html>"
    )


def json_ld(**product):
    data = {"@context": "https://schema.org", "@type": "Product", "name": "Oak Lamp"} | product
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def draft_of(page, url=URL, **options):
    Path("page.html").write_text(page, encoding="utf-8")
    return stocktake.init(url, page="page.html", **options)


def tables(draft):
    return tomllib.loads(Path(draft.source).read_text(encoding="utf-8"))


def read_with(draft, page):
    extractor = Extractor(stocktake.load_source(draft.source))
    response = Response(
        URL, body=page.encode(), headers={"content-type": "text/html;charset=utf-8"}
    )
    return extractor.read_page(response).readings[0].values


@pytest.mark.parametrize(
    ("body", "price"),
    [
        ('<span class="price">$19.99</span>', "19.99"),
        (
            '<p class="price"><del><i class="amount">$30</i></del><i class="amount">$24</i>',
            "24",
        ),
        (
            '<p>Was <span class="money">£40.00</span></p><p>Now <span class="money">£32.00</span>',
            "32",
        ),
        ('<p>Club chair</p><p class="price">$18.00</p>', "18"),
        ('<p><s>$30.00</s> <i>MSRP</i> <b class="price">$18.00</b></p>', "18"),
        ('<p class="regular-price">Regular price: $18.00</p>', "18"),
        (
            '<p>Member price <b class="price">$15</b><p>Regular price <b class="price">$18</b>',
            "18",
        ),
        ('<p class="price">$15.00 with Clubcard</p><p class="price">$18.00</p>', "18"),
        ('<p class="price">$1.50<small>/mo</small></p><p>or pay <b>$18.00</b></p>', "18"),
        ('<div class="price">24<sup>95</sup> €</div>', "24.95"),
        ('<div class="price">$<span>24</span><span class="cents">95</span></div>', "24.95"),
        ('<p class="price-old">40.00€</p><p class="price-tax">Ex Tax: 36.53€</p>', "40"),
        ('<p data-auto="old-price">1 529 ₽</p><p data-auto="price">899 ₽</p>', "899"),
        ('<p class="price">352,00 б.р.</p>', "352"),
        ('<div class="price">1 299,00 zł</div>', "1299"),
        ('<div class="price">Rp 1.250.000</div>', "1250000"),
        ('<div class="price">￥3,980<small>(税込)</small></div>', "3980"),
        ('<span class="price-badge">-20%</span><span class="price">$8.00</span>', "8"),
        ('<p>or $4.17/month</p><p class="cost">$50.00</p><p>Delivery $3.00</p>', "50"),
        ('<div class="css-1x9zk2"><span class="sc-fzXfMv">€75.00</span></div>', "75"),
        ('<span class="price" hidden>$1.00</span><span class="price">$7.00</span>', "7"),
        (f'<span class="price">$19.99</span>{BUY}<ul>{CARDS}</ul>', "19.99"),
        ("<table><tr><th>Price</th><td>CHF 1'450.00</td></tr></table>", "1450"),
        ('<meta itemprop="price" content="12.50"><span>12,50 €</span>', "12.5"),
    ],
)
def test_finds_the_price(body, price):
    assert draft_of(html(body + BUY)).values["price"] == Decimal(price)


@pytest.mark.parametrize(
    "body",
    [
        '<div class="price">24<sup>€95</sup></div>',
        '<div class="price"><span>24</span><span>,</span><span>95</span></div>',
        '<div class="price">24,95 <small>sis. alv 25%</small></div>',
        '<div class="price">£24.95 inc VAT (£20.79 ex VAT)</div>',
        '<div class="price">£24.95 ex VAT</div>',
        '<div class="price">£24.95 per m²</div>',
        '<div class="price">$24.95 (Save 20%)</div>',
        '<div class="price">$24.95 + free shipping</div>',
        '<div class="price">Our Price: $24.95 You Save: $6.01</div>',
        "<p>Was $49.99, Now $24.95</p>",
        "<p><span>de R$ 49,90</span> <b>por R$ 24,95</b> <i>em 3x de R$ 8,32</i></p>",
        "<p><span>Før 49,95 kr.</span> <b>Nu 24,95 kr.</b></p>",
        "<p><span>$49.90</span> <span>$24.95</span> <span>50% off</span></p>",
        "<p><span>Nettó ár: 19,65 €</span><br><span>Bruttó ár: 24,95 €</span></p>",
        "<table><tr><td>WX-220<td>M8<td>$24.95</table>",
        "<table><tr><td>Цена, руб.:<td>24.95</table>",
        '<div data-price="24.95"></div>',
        '<div typeof="Offer"><meta property="price" content="24.95"></div>',
        '<script>window.STATE = {"cart": {"price": 0}, "product": {"price": 24.95}};</script>',
        '<script type="application/ld+json">{"@type": "Product", "name": "12" Oak Lamp", '
        '"offers": {"price": "24.95"}}</script>',
        json_ld(offers={"price": "24.95"}) + json_ld(name="Bulb", offers={"price": "3.00"}),
    ],
)
def test_the_selector_for_an_awkward_price_reads_another_item_too(body):
    draft = draft_of(html(f"<p>SKU: OL-17</p>{body}{BUY}"))
    assert draft.values["price"] == Decimal("24.95")
    other = body.replace("24", "31").replace("49", "58")
    assert read_with(draft, html(f"<p>SKU: OL-18</p>{other}{BUY}"))["price"] == Decimal("31.95")


def test_a_number_that_ends_a_name_is_no_part_of_the_price():
    body = "<div><h2>Model of 2016</h2><h3>45 000 zł</h3></div>"
    assert draft_of(html(body + BUY)).values["price"] == 45000


@pytest.mark.parametrize(
    "body",
    [
        '<h2>You may also like</h2><div><a href="/p/1">Bulb</a><b class="price">$4.00</b></div>',
        "<script>track({name: 'Oak Lamp', price: 2495})</script>",
        '<div data-price="2495"></div>',
        "<p>Use code LAMP20 at checkout</p>",
    ],
)
def test_what_may_be_another_thing_is_left_out(body):
    assert draft_of(html(body)).values == {"title": "Oak Lamp"}


@pytest.mark.parametrize(
    ("body", "sku"),
    [
        ("<p>SKU: AC 1045</p>", "AC 1045"),
        ("<p>SKU: oak-lamp</p>", "oak-lamp"),
        ("<p>Артикул: КТ-1045</p>", "КТ-1045"),
        ("<p><b>Stok Kodu</b><i>(KZ-0091)</i></p>", "KZ-0091"),
        ('<span class="item-number">#118842</span>', "118842"),
        ("<p>Référence fabricant : ZZ-1</p><p>Référence : MF-22</p>", "MF-22"),
        ('<p class="skuInstallmentNumber">10x</p><p class="productReference">10457</p>', "10457"),
        ("<p>Model: M27Q</p>", "M27Q"),
        ("<p>Model: M27Q</p><p>SKU: 6401728</p>", "6401728"),
        ('<p data-product-id="5501">Rif. n. 7720</p><i data-item-code="7720"></i>', "7720"),
        (
            '<p data-product-id="550123">Product code: 39139</p>'
            '<link rel="canonical" href="/p/550123"><script>a = {productCode: 550123}</script>',
            "39139",
        ),
    ],
)
def test_finds_an_awkward_sku(body, sku):
    assert draft_of(html(f'<span class="price">$19.99</span>{body}')).values["sku"] == sku


@pytest.mark.parametrize(
    "body",
    [
        '<p class="price">List price: $18.00</p>',
        '<p class="price">Member price: $18.00</p>',
        '<p class="price">$18.00 per month</p>',
        '<p class="price">18,00 € monatlich</p>',
        json_ld(
            offers={"@type": "Offer", "price": "18.00", "validForMemberTier": {"name": "Gold"}}
        ),
    ],
)
def test_a_price_that_not_everyone_pays_once_is_not_drafted(body):
    assert "price" not in draft_of(html(body + BUY)).values


def test_structured_data_with_a_members_price_yields_to_the_plain_one():
    body = '<p>Club price <b class="club">$15.00</b></p><p class="price">$18.00</p>'
    head = json_ld(offers={"@type": "Offer", "price": "15.00"})
    assert draft_of(html(body + BUY, head)).values["price"] == 18


@pytest.mark.parametrize(
    ("body", "field", "value"),
    [
        ('<p>Brand: <a href="/acme">Acme</a></p>', "brand", "Acme"),
        ("<p>Hersteller: Acme GmbH</p>", "brand", "Acme GmbH"),
        ("<table><tr><th>Marque<td>Acme</table>", "brand", "Acme"),
        ('<p class="product__vendor">Acme</p>', "brand", "Acme"),
        ("<p>EAN: 4006381333931</p>", "gtin", "04006381333931"),
        ("<dl><dt>UPC</dt><dd>036000291452</dd></dl>", "gtin", "00036000291452"),
        (json_ld(gtin13="4006381333931"), "gtin", "04006381333931"),
        ("<p>EAN: 4006381333932</p>", "gtin", None),
    ],
)
def test_finds_the_brand_and_the_barcode(body, field, value):
    assert draft_of(html(f'<p class="price">$18.00</p>{body}')).values.get(field) == value


def test_a_code_with_a_space_is_not_cut_by_the_drafted_pattern():
    page = html('<p class="price">$18.00</p><ul><li>Product Code: OL-1742</li></ul>')
    assert read_with(draft_of(page), page.replace("OL-1742", "Lamp 7"))["sku"] == "Lamp 7"


def test_a_sold_out_page_does_not_get_its_neighbours_price():
    draft = draft_of(html(f'<p class="stock">Sold out</p><p>SKU: OL-17</p><ul>{CARDS}</ul>'))
    assert draft.values == {"sku": "OL-17", "title": "Oak Lamp", "availability": "OutOfStock"}
    assert any(note.startswith("No price was found") for note in draft.notes)


@pytest.mark.parametrize(
    "body",
    [
        "<p>SKU: OL-1742</p>",
        '<p>Artikelnummer: <span class="value">OL-1742</span></p>',
        "<table><tr><th>Colour<td>Red<tr><th>Product code<td>OL-1742</table>",
        '<form data-sku="OL-1742"></form>',
        '<span itemprop="productID" content="sku:OL-1742"></span>',
        '<script id="__NEXT_DATA__" type="application/json">'
        '{"props": {"related": [{"sku": "X-1"}], "product": {"sku": "OL-1742"}}}</script>',
        "<script>dataLayer.push({name: 'Oak Lamp', sku: 'OL-1742'})</script>",
    ],
)
def test_finds_the_sku_and_makes_it_the_key(body):
    draft = draft_of(html(f'<span class="price">$19.99</span>{body}'))
    assert draft.values["sku"] == "OL-1742"
    assert tables(draft)["item"]["key"] == "sku"
    other = html(f'<span class="price">$5.00</span>{body.replace("OL-1742", "ZZ-99")}')
    assert read_with(draft, other)["sku"] == "ZZ-99"


def test_structured_data_is_checked_by_the_visible_price():
    offer = {"price": "19.99", "priceCurrency": "USD", "availability": "https://schema.org/InStock"}
    draft = draft_of(html('<span class="price">$19.99</span>', json_ld(sku="A1", offers=offer)))
    assert tables(draft)["fields"]["price"]["select"] == [
        "jsonld:Product.offers.price",
        "span.price",
    ]
    assert draft.values == {
        "sku": "A1",
        "title": "Oak Lamp",
        "price": Decimal("19.99"),
        "currency": "USD",
        "availability": "InStock",
    }


def test_the_low_end_of_a_range_is_not_called_the_price():
    offers = {"@type": "AggregateOffer", "lowPrice": 5, "highPrice": 9}
    values = draft_of(html("<p>Choose a size</p>", json_ld(offers=offers))).values
    assert (values.get("price"), values["low_price"]) == (None, 5)


def test_stale_structured_data_is_left_out_and_said_so():
    draft = draft_of(html(f'<span class="price">$17.00</span>{BUY}', json_ld(offers={"price": 25})))
    assert tables(draft)["fields"]["price"]["select"] == "span.price"
    assert any("25" in note and "17" in note for note in draft.notes)


def test_an_ambiguous_separator_gets_a_locale_and_a_note():
    draft = draft_of(html('<span class="price">3.350 €</span>', lang="de-DE"))
    assert (draft.values["price"], tables(draft)["fields"]["price"]["locale"]) == (3350, "de_DE")
    assert any("de_DE" in note for note in draft.notes)


def test_selectors_outlive_a_rebuild():
    page = html('<span class="css-1x9zk2 Price_current__a8Xk2">$19.99</span>')
    draft = draft_of(page)
    rebuilt = page.replace("1x9zk2", "7qq1b0").replace("a8Xk2", "Zz01p").replace("19.99", "21.00")
    assert read_with(draft, rebuilt.replace("</h1>", "</h1><span>New</span>"))["price"] == 21


def test_examples_find_their_selectors():
    page = html(
        '<span class="price">$19.99</span><span class="trade">$15.00</span>'
        "<dl><dt>Finish</dt><dd>Oiled</dd><dt>Wood</dt><dd>Oak</dd></dl><p>Made in Wales today</p>"
    )
    draft = draft_of(page, examples={"price": "15", "finish": "Oiled", "origin": "Wales"})
    other = page.replace("15.00", "16.00").replace("Oiled", "Waxed").replace("Wales", "New Zealand")
    read = read_with(draft, other)
    assert (read["price"], read["finish"], read["origin"]) == (16, "Waxed", "New Zealand")


def test_an_example_that_is_not_there_writes_nothing():
    with pytest.raises(stocktake.UsageError, match="no selector reads"):
        draft_of(html('<span class="price">$19.99</span>'), examples={"price": "5.55"})
    assert not list(Path().glob("*.toml"))


@pytest.mark.parametrize(
    ("pager", "following"),
    [
        ('<a rel="next" href="?page=3">Onward</a>', "?page=3"),
        ('<a href="?page=1">Zurück</a><a href="?page=3">Nächste Seite</a>', "?page=3"),
        ('<p class="pager"><a href="?page=3">›</a><a href="?page=9">»»</a></p>', "?page=3"),
        (
            '<p class="pages"><a href="?page=1">1</a> <b>2</b> <a href="?page=3">3</a></p>',
            "?page=3",
        ),
        (
            '<p class="pages"><a href="?page=1">1</a><b>2</b><a href="?page=1">Previous</a></p>',
            None,
        ),
        ('<a class="next" href="#">Next</a><a href="/delivery">Next day delivery</a>', None),
        ('<a rel="next" href="https://other.example/?page=3">Next</a>', None),
    ],
)
def test_finds_the_next_page(pager, following):
    listing = "https://shop.example/lamps"
    draft = draft_of(html(f"<ul>{CARDS}</ul>{pager}"), f"{listing}?page=2")
    assert draft.next == (following and listing + following)
    assert "price" not in draft.values


def test_a_listing_gets_a_route():
    body = f'<p class="count">Showing 1–5 of 1,204</p><ul>{CARDS}</ul><a href="?page=2">Next</a>'
    draft = draft_of(html(body), "https://shop.example/lamps")
    extractor = Extractor(stocktake.load_source(draft.source))
    reply = Response("https://shop.example/lamps", body=html(body.replace("–", "-")).encode())
    listing = extractor.read_listing("listing", reply)
    assert (len(listing.links), listing.total.count) == (5, 1204)
    assert tables(draft)["routes"]["listing"]["params"] == {"page": "${page}"}


def test_no_file_is_overwritten():
    page = html('<span class="price">$19.99</span>')
    Path("shop.toml").write_text("mine")
    assert draft_of(page).source == "shop-2.toml"
    with pytest.raises(stocktake.UsageError, match="overwrites nothing"):
        draft_of(page, output="shop.toml")
    assert Path("shop.toml").read_text() == "mine"


def test_a_wall_is_reported_and_nothing_is_written():
    Path("page.html").write_text(
        "<html><title>Just a moment...</title><body>Checking your browser</body></html>"
    )
    done = CliRunner().invoke(main, ["init", URL, "--page", "page.html", "--json"])
    said = json.loads(done.stdout)
    assert (done.exit_code, said["health"], said["source"]) == (3, "blocked", None)
    assert "values" not in said


def test_a_sites_text_stays_text():
    page = html('<span class="price">$1.00</span><p>it\'s "x"\\: Red</p>').replace(
        "Oak Lamp", "[red]Oak\u202e"
    )
    Path("page.html").write_text(page)
    done = CliRunner().invoke(main, ["init", URL, "--page", "page.html", "--example", "hue=Red"])
    assert "[red]Oak" in done.stdout and "\u202e" not in done.stdout
    assert "hue" in stocktake.load_source("shop.toml").fields


def test_another_encoding_must_be_named():
    Path("page.html").write_bytes(html('<span class="price">£5.00</span>').encode("cp1252"))
    with pytest.raises(stocktake.UsageError, match="--encoding"):
        stocktake.init(URL, page="page.html")
    assert (
        stocktake.init(URL, page="page.html", encoding="windows-1252").values["currency"] == "GBP"
    )


@pytest.mark.parametrize("url", ["ftp://shop.example", "https://", "https://me:pw@shop.example/"])
def test_a_bad_address_is_refused(url):
    with pytest.raises(stocktake.UsageError):
        draft_of(html(""), url)


def test_the_shell_completes_commands_and_options():
    def completions(words):
        asked = {"COMP_WORDS": words, "COMP_CWORD": str(len(words.split()) - 1)}
        environment = asked | {"_STOCKTAKE_COMPLETE": "bash_complete"}
        return CliRunner().invoke(main, prog_name="stocktake", env=environment).stdout.split()

    assert "plain,init" in completions("stocktake ini")
    assert completions("stocktake init --exa") == ["plain,--example"]
