"""Every word beside a price or a stock message is accounted for."""

import random
from decimal import Decimal as D

import pytest
from babel.numbers import format_compact_decimal
from support.reading import json_ld, listing, outcome, reading

from stocktake.extract import availability_of, read_price
from stocktake.model.currencies import currency_shown
from stocktake.model.observation import Check

INVALID = "<invalid>"
PRICE = {"select": ".price", "type": "price"}


def said(spec, content, head=""):
    """The value, with its wording if it has one."""
    one = reading(spec, content, head)
    wording = dict(one.layout.wordings).get("x") if one.layout else None
    return (outcome(one), wording) if wording else outcome(one)


def price(text, **options):
    return said(PRICE | options, f'<p class="price">{text}</p>')


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Now only $5 each!", 5),
        ("19,99 €* inkl. 19% MwSt., zzgl. Versand", D("19.99")),
        ("1,980円（税込）", 1980),
        ("Rp 31.500", 31500),
        ("COP $ 129.900", 129900),
        ("1.899,-", 1899),
        ("KD 1.250", D("1.25")),
        ("$99 ⁹⁹", D("99.99")),
        ("12,50 zł / szt.", D("12.5")),
        ("Was $120 Now $60", 60),
        ("De R$ 100,00 por R$ 80,00", 80),
        ("Regular price $20.00 Sale price $15.00 Unit price / per", 15),
        ("2,99 € (5,98 €/kg)", D("2.99")),
        ("$10 (Save $5)", 10),
        ("$39.50/mo", (D("39.5"), "/ mo")),
        ("Deposit £500", (500, "deposit")),
        ("€4,99 / 100 g", (D("4.99"), "/ # g")),
        ("月額980円", (980, "月額")),
        ("$5 shipping", (5, "shipping")),
        ("20% off $50", (50, "% off")),
        ("Was $20", (20, "was")),
        ("Was $60 Now $120", INVALID),
        ("$120 was $60 now", INVALID),
        ("$499 or $41/mo", INVALID),
        ("Save up to $50", INVALID),
        ("5 € Rabatt", INVALID),
        ("3 pcs", INVALID),
        ("Coming 2027", INVALID),
        ("12-May", INVALID),
        ("$XX.99", INVALID),
        ("£1.5m", INVALID),
        ("₹45 L", INVALID),
        ("3,5000원", INVALID),
        ("$1,2999", INVALID),
        ("€0,1234", D("0.1234")),
        ("$1.2345", D("1.2345")),
        ("🏷️ w cenie 15 zł", 15),
        ("Цена за 1 шт: 250 руб.", 250),
        ("1個 580円（税込・送料無料）", 580),
        ("$1 each", 1),
        ("1 kg 5 €", INVALID),
        ("5 € za 1 kg", (5, "za # kg")),
        ("Today's price: $15", 15),
        ("12 € HT l'unité", 12),
        ("9,900원 (부가세 별도)", 9900),
        ("Preis inkl. Versand: 25 €", 25),
        ("zzgl. Versand 4,90 €", (D("4.9"), "versand")),
        ("Free shipping for $25", (25, "free shipping for")),
    ],
)
def test_price_texts(text, expected):
    assert price(text) == expected


def test_a_currency_settles_thousands_only_beside_its_sign():
    chile = json_ld({"@type": "Product", "offers": {"priceCurrency": "CLP"}})
    assert said(PRICE, '<p class="price">$24.990</p>', chile) == 24990
    assert price("$24.990") == price("199.000", currency="SEK") == INVALID


def test_tomans_are_not_rials():
    assert currency_shown(read_price("۲۵٬۰۰۰ تومان").currency, "IRR") == "IRT"
    assert read_price("۲۵٬۰۰۰ تومان").amount == 25_000


def test_a_pattern_or_a_map_accounts_for_words():
    assert price("$39.50/mo", pattern="(.*)/mo") == D("39.5")
    assert price("Ask for $5 deal", map={"Ask for $5 deal": 5}) == 5


@pytest.mark.parametrize(
    "locale", ["en_GB", "en_IN", "de", "es", "pt", "fi", "pl", "ru", "tr", "id", "vi", "ja", "ko"]
)
def test_a_word_for_millions_is_applied_in_its_locale_and_refused_elsewhere(locale):
    for amount in 20_000, 3_000_000, 5_000_000_000:
        for length in "short", "long":
            text = format_compact_decimal(amount, format_type=length, locale=locale)
            if any(map(str.isalpha, text)):
                assert price(f"€{text}", locale=locale) in (amount, INVALID), text
                assert price(f"€{text}") == INVALID, text
    millions = format_compact_decimal(3_000_000, format_type="long", locale=locale)
    assert price(f"{millions} EUR", locale=locale) == 3_000_000


def test_millions_as_shops_write_them():
    texts = {"£1.5m": "en_GB", "1,5 Mio. €": "de_DE", "150万円": "ja_JP", "₹15 L": "en_IN"}
    assert [price(text, locale=locale) for text, locale in texts.items()] == [1_500_000] * 3 + [
        INVALID
    ]


def test_no_made_up_word_passes_unnoticed():
    rng = random.Random(12)
    for _ in range(300):
        word = "".join(rng.choices("bcdfghjklmnpqrstvwxz", k=6))
        words = rng.choice(["Now $5.00", "5,00 € inkl. MwSt.", "Price: £5 each"]).split()
        words.insert(rng.choice([0, len(words)]), word)
        assert word in read_price(" ".join(words)).wording
        assert availability_of(rng.choice([f"{word} in stock", f"Auf Lager, {word}"])) is None


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('<p class="price"><del>$20</del> <ins>$15</ins></p>', 15),
        ('<p class="price">RRP <i style="text-decoration: line-through">$20</i>$15</p>', 15),
        ('<p class="oldPrice"><b class="price">$20</b></p><b class="price">$15</b>', 15),
        ('<p><s><b class="price">$20</b></s><b>$15</b></p>', (20, "(struck out)")),
        ('<p><s class="price">$20</s> Sold out</p>', 20),
        ('<p class="has-old-price"><b class="price">$15</b><i>$20</i></p>', 15),
        ('<p class="price"><del>$20</del> Save $5</p>', INVALID),
    ],
)
def test_a_struck_price_is_not_the_price(content, expected):
    assert said(PRICE, content) == expected


def test_a_pattern_looks_at_the_current_price_first():
    assert price("<del>$20</del> $15 or $2/mo", pattern=r"\$(\d+)") == 15


def test_a_field_may_ask_for_the_struck_price():
    content = '<p><del>Was <b>$20</b></del><i class="old-price">$21</i><b>$15</b></p>'
    assert said({"select": "del", "type": "price"}, content) == 20
    assert said({"select": "i.old-price", "type": "price"}, content) == 21


def offered(path, offers, **options):
    spec = {"select": f"jsonld:Product.offers.{path}", "type": "price"} | options
    return said(spec, "", json_ld({"@type": "Product", "offers": offers}))


def test_offers_are_chosen_by_what_they_say():
    listed = {"price": 30, "priceType": "https://schema.org/StrikethroughPrice"}
    others = [listed, {"price": 18, "validForMemberTier": {"@id": "#gold"}}, {"price": 20}]
    for specifications in others, others[::-1]:
        assert offered("priceSpecification.price", {"priceSpecification": specifications}) == 20
    first = offered("priceSpecification[0].price", {"priceSpecification": others})
    assert first == (30, "(StrikethroughPrice)")
    asked = 'priceSpecification[priceType="https://schema.org/StrikethroughPrice"].price'
    assert offered(asked, {"priceSpecification": others}) == 30
    assert offered("price", [{"price": 9, "itemCondition": "UsedCondition"}, {"price": 20}]) == 20
    assert offered("price", [{"price": 9}, {"price": 20}]) == INVALID
    abroad = [{"price": 9, "priceCurrency": "GBP"}, {"price": 12, "priceCurrency": "USD"}]
    assert offered("price", abroad, currency="USD") == 12


def test_a_reading_says_which_selectors_agreed():
    spec = {"select": ["u", "b", "i"], "type": "price"}
    assert reading(spec, "<b>$5</b><i>$6</i>").layout.checks == (Check("x", 1, 2, False),)
    assert reading(spec, "<b>$5</b><i>$1/mo</i>").layout.checks == ()


@pytest.mark.parametrize(
    ("state", "texts"),
    [
        (
            "InStock",
            "Hurry, only 4 items left!|In stock (22 available)|Stock: Low|Skladem > 5 ks|残り3点"
            "|Sofort verfügbar, Lieferzeit: 1-3 Tage|Plus que 3 en stock|Lav lagerbeholdning"
            "|Quantity in stock: 4|Antal i lager 12|Quantity: In stock|Auf Lager & lieferbar"
            "|¡Últimas 2 unidades!|Товары доступны|Raktáron, szállítás 1-2 munkanap"
            "|在庫あり 通常1〜2営業日で発送|Stokta var, aynı gün kargo|Plus de 10 en stock"
            "|Verfügbarkeit: sofort|Em estoque - pronta entrega",
        ),
        (
            "OutOfStock",
            "In stock (0)|0 Stück auf Lager|None in stock|Slut i lager|Ikke længere på lager"
            "|Stokta kalmadı|Plus en stock|In stock: No|Mitte saadaval|Sold out - notify me"
            "|Cantidad disponible: 0|Сейчас в наличии нет|Ürün stoklarımızda kalmamıştır"
            "|Raktáron nincs|Товари відсутні|Produkty wyczerpane",
        ),
        (
            None,
            "Available Options|Available next week|Binnenkort op voorraad|Delivery available"
            "|Sold out: no|0 sold|Not many left|❌ In stock|Available in 3 colours|-1 in stock"
            "|Status: 404|Available on 15|Quantity in stock|Cantidad disponible|In stock:"
            "|Non ancora disponibile|Plus de produits disponibles|In stock Not in stock"
            "|Delivery is available|Verfügbare Varianten|Last 30 days|Limited to 2 pieces"
            "|3天内有货|2 gün içinde stokta|在庫あり 発送できません|Tükenmedi|Is it in stock"
            "|Stock. Delivery: immediate|Immediately|Variante: 3",
        ),
    ],
)
def test_stock_texts(state, texts):
    assert {text: availability_of(text) for text in texts.split("|")} == dict.fromkeys(
        texts.split("|"), state
    )


@pytest.mark.parametrize("style", ["display : none", "color:red;VISIBILITY:\thidden"])
def test_a_style_hides_however_it_is_spaced(style):
    stock = {"select": "p", "type": "availability"}
    content = f'<p style="float:none">In stock<b style="{style}">Sold out</b></p>'
    assert said(stock, content) == "InStock"
    assert said(stock, f'<div style="{style}">{content}</div>') == "<selector_missing>"


@pytest.mark.parametrize(
    ("start", "kind"),
    [
        ('<?xml version="1.0" encoding="windows-1251"?><html><body>', "text/html"),
        ('<?xml version="1.0"?><feed><body>', "text/xml; charset=windows-1251"),
    ],
)
def test_an_encoding_may_be_named_in_the_declaration_or_the_header(start, kind):
    end = "</body></html>" if "<html>" in start else "</body></feed>"
    body = f"{start}<p><b>Лампа</b></p>{end}".encode("cp1251")
    read = listing({"items": "p"}, body, {"sku": "b"}, headers={"content-type": kind})
    assert read.ids == ["Лампа"]
