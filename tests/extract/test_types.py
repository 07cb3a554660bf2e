from decimal import Decimal as D

import pytest
from support.reading import extractor, html, json_ld, reading, reply, value

from stocktake.extract import availability_of, canonical_url, same_currency
from stocktake.model.observation import encode_json

INVALID = "<invalid>"


def typed(kind, content, **options):
    return value({"select": "p", "type": kind} | options, f"<p>{content}</p>")


@pytest.mark.parametrize(
    ("content", "amount"),
    [
        ("$129.99", D("129.99")),
        ("$1,299", 1299),
        ("45,99", D("45.99")),
        ("1.299,00 €", 1299),
        ("1&nbsp;299,50 zł", D("1299.5")),
        ("CHF 1'299.–", 1299),
        ("₹1,23,456", 123456),
        ("Rs.99", 99),
        ("$.99", D("0.99")),
        ("12€99", D("12.99")),
        ("١٢٫٥٠ ر.س", D("12.5")),
        ("$&nbsp;<b>12.50</b>", D("12.5")),
        ("24<sup>95</sup>", D("24.95")),
        ("24 <sup>95</sup>", D("24.95")),
        ("$1,299<sup>99</sup>", D("1299.99")),
        ("1.299<sup>99</sup> €", D("1299.99")),
        ("<span>19</span><span>.</span><span>99</span>", D("19.99")),
        ("$119. 95", D("119.95")),
        ("£10.00 incl. 20% VAT", 10),
        ("<span>$5.00</span><span>$5.00</span>", 5),
        ("$5<span hidden>$9</span><script>7</script>", 5),
    ],
)
def test_prices(content, amount):
    read = typed("price", content)
    assert read == amount
    assert encode_json(read) == encode_json(amount)


@pytest.mark.parametrize(
    "content",
    [
        " ",
        "{{ offer.price }}",
        "$5.00 - $7.00",
        "$5 - 7",
        "$5/$7",
        "6 bottles for $21.50",
        "2 for $5",
        "3.350",
        "3.350 €",
        "1,299 €",
        "KWD 1,299",
        "<span>19</span><span>99</span>",
        "<span>2</span> <span>100</span>",
        "19<sup>1</sup>",
        "$0.00",
        "-5.00",
        "-$5.00",
        "$-5.00",
        "($5.00)",
        "Save $5",
        "$5 off",
        "$1.2k",
        "5万円",
        "99p",
        "50%",
        "$49+",
        "$..75",
        "1,2,3",
        "$5 / €5",
        "Call us on weekdays from 9",
        "9" * 60,
    ],
)
def test_doubtful_prices_are_unknown(content):
    assert typed("price", content) == INVALID


def test_a_locale_settles_separators():
    assert typed("price", "3.350", locale="de_DE") == 3350
    assert typed("price", "3.350", locale="en-US") == D("3.35")
    assert typed("price", "24<sup>95</sup>", locale="de_DE") == D("24.95")
    assert typed("price", "19.99", locale="de_DE") == INVALID


def test_a_locale_leaves_schema_org_values_alone():
    german = {"type": "price", "locale": "de_DE"}
    block = json_ld({"@type": "Product", "offers": {"price": "75.000"}})
    assert value(german | {"select": "jsonld:Product.offers.price"}, block) == 75
    tag = '<meta itemprop="price" content="75.000">'
    assert value(german | {"select": "meta::attr(content)"}, tag) == 75
    assert value(german | {"select": "i >> json:p"}, '<i>{"p": 75.000}</i>') == 75


def test_limits_scale_and_map():
    assert typed("price", "$0.00", min=0) == 0
    assert typed("price", "-$5.00", min=-10) == -5
    assert typed("price", "$11", max=10) == INVALID
    assert typed("price", "1999", scale=0.01) == D("19.99")
    assert typed("price", " FREE ", map={"Free": 0}) == 0
    assert typed("price", "$3", map={"Free": 0}) == 3
    assert typed("text", "17", map={"17": "Lamps"}) == "Lamps"
    assert typed("boolean", "Nein", map={"nein": False}) is False


def test_currencies():
    def currency(content, head=""):
        return reading({"select": "p", "type": "price"}, f"<p>{content}</p>", head).currencies

    declared = json_ld({"@type": "Product", "offers": {"priceCurrency": "CAD"}})
    assert currency("$5") == {"x": "$"}
    assert currency("$5 CAD") == currency("$5", declared) == currency("5", declared) == {"x": "CAD"}
    assert currency("€5", declared) == {"x": "€"}
    assert currency("5") is None
    assert typed("price", "$5", currency="USD") == 5
    assert typed("price", "1,299", currency="USD") == 1299
    assert typed("price", "€5", currency="USD") == typed("price", "C$5", currency="USD") == INVALID
    assert same_currency("$", "USD") and same_currency("EUR", "€")
    assert not same_currency("$", "€") and not same_currency("USD", "CAD")


@pytest.mark.parametrize(
    ("kind", "content", "expected"),
    [
        ("text", "\n Salt &amp;\n <b>Pepper</b><br>Mill\u200b ", "Salt & Pepper Mill"),
        ("text", "{{ product.title }}", INVALID),
        ("text", "${ products[0].title }", INVALID),
        ("text", "undefined", INVALID),
        ("text", "\x1b[32mLamp\x1b[0m", "Lamp"),
        ("text", "00731", "00731"),
        ("number", "1,250.5 kg", D("1250.5")),
        ("number", "0.125", D("0.125")),
        ("number", "−3 °C", -3),
        ("number", "1.5e3", 1500),
        ("number", "12 m²", 12),
        ("number", "1½", INVALID),
        ("number", "1.250", INVALID),
        ("number", "4.5 out of 5", INVALID),
        ("integer", "(1,204 reviews)", 1204),
        ("integer", "1.2k", INVALID),
        ("integer", "2.5", INVALID),
        ("integer", "9223372036854775809", 9223372036854775809),
        ("boolean", "Yes", True),
        ("boolean", "0", False),
        ("boolean", "maybe", INVALID),
        ("date", "2024-01-05", "2024-01-05"),
        ("date", "2024-01-05T10:00:00+01:00", "2024-01-05T09:00:00Z"),
        ("date", "Fri, 05 Jan 2024 10:00:00 GMT", "2024-01-05T10:00:00Z"),
        ("date", "1704448800", "2024-01-05T10:00:00Z"),
        ("date", "January 5th, 2024 3:05 pm", "2024-01-05T15:05:00"),
        ("date", "05.01.2024", "2024-01-05"),
        ("date", "1/25/2024", "2024-01-25"),
        ("date", "01/02/2024", INVALID),
        ("date", "2024-02-30", INVALID),
        ("date", "January 2024", INVALID),
        ("url", "../a b?utm_source=x#top", "https://shop.example/c/a%20b"),
        ("url", "javascript:void(0)", INVALID),
        ("currency", "eur", "EUR"),
        ("currency", "£5.00", "GBP"),
        ("currency", "$", INVALID),
        ("availability", "https://schema.org/SoldOut", "OutOfStock"),
        ("availability", "Ask us", INVALID),
    ],
)
def test_types(kind, content, expected):
    assert typed(kind, content) == expected


def test_dates_in_a_locale():
    assert typed("date", "01/02/2024", locale="en_US") == "2024-01-02"
    assert typed("date", "01/02/2024", locale="en_GB") == "2024-02-01"
    assert typed("date", "5. März 2024", locale="de_DE") == "2024-03-05"


@pytest.mark.parametrize(
    ("text", "state"),
    [
        ("In stock", "InStock"),
        ("Only 3 left in stock", "InStock"),
        ("10 in stock", "InStock"),
        ("0 in stock", "OutOfStock"),
        ("Not in stock", "OutOfStock"),
        ("Currently unavailable.", "OutOfStock"),
        ("Nicht auf Lager", "OutOfStock"),
        ("out_of_stock", "OutOfStock"),
        ("lowStock", "InStock"),
        ("Available on backorder", "BackOrder"),
        ("Out of stock (can be backordered)", "BackOrder"),
        ("3 in stock (can be backordered)", "InStock"),
        ("Back order due in 2 weeks", "BackOrder"),
        ("Pre-order ships in 2 weeks", "PreOrder"),
        ("Available on pre-order", "PreOrder"),
        ("Vorbestellung bald möglich", None),
        ("Pre-orders closed", None),
        ("Not yet available for pre-order", None),
        ("Will be discontinued soon", None),
        ("No longer available", "Discontinued"),
        ("Notify me when available", None),
        ("Not yet available", None),
        ("Almost sold out", "InStock"),
        ("In stock Sold out", None),
        ("Oak Lamp", None),
    ],
)
def test_availability(text, state):
    assert availability_of(text) == state


@pytest.mark.parametrize(
    ("link", "address"),
    [
        ("/p/Lamp", "https://shop.example/p/Lamp"),
        ("/p/../q/1", "https://shop.example/q/1"),
        ("HTTPS://Shop.Example:443/p?b=1&utm_medium=x&a=2#r", "https://shop.example/p?b=1&a=2"),
        ("/p/café", "https://shop.example/p/caf%C3%A9"),
        ("/p/caf%c3%a9%2Fx%7e", "https://shop.example/p/caf%C3%A9%2Fx~"),
        ("//user:secret@shop.example/p;jsessionid=9", "https://shop.example/p"),
        ("http://[::1]:8080/p", "http://[::1]:8080/p"),
        ("mailto:a@shop.example", ""),
        ("http://shop.example:99999/p", ""),
    ],
)
def test_addresses(link, address):
    assert canonical_url(link, "https://shop.example/c/") == address


def test_a_page_is_decoded_as_it_declares():
    body = html("<h1>Café €</h1>").encode("cp1252")
    for charset in "windows-1252", "no-such-charset":
        response = reply(body, headers={"content-type": f"text/html; charset={charset}"})
        assert extractor({"sku": "h1"}).read_page(response).readings[0].key == "Café €"
