"""Selectors are found and proved from plain pages and known values."""

import json
import random
from decimal import Decimal

import pytest

from stocktake.extract import FieldReader
from stocktake.model.http import Response
from stocktake.repair.examples import Archived, Example
from stocktake.repair.fields import mend_field
from stocktake.source.fields import Field

PRICE = Field(select="span.price", type="price")
FAR = "<p>text</p>" * 20
_chance = random.Random(1)
PRICES = [Decimal(_chance.randrange(2_000, 90_000)) / 100 for _ in range(30)]


def reply(body, head=""):
    if not isinstance(body, str):
        return Response("http://shop.test/p", 200, json.dumps(body, default=float).encode())
    page = f"<html><head>{head}</head><body><main><h1>Lamp</h1>{body}</main></body></html>"
    return Response("http://shop.test/p", 200, page.encode())


def examples(page, values=PRICES, name="price", earlier=None):
    """`page` takes an item's number and known value, and gives a body, or a body and a head."""
    earlier = earlier or (lambda at, value: f'<span class="price">${value}</span>')

    def one(at, value):
        made = page(at, value)
        now = reply(*made) if isinstance(made, tuple) else reply(made)
        known = {} if value is None else {name: value}
        return Example(Archived(now), None, known, {}, lambda _: reply(earlier(at, value)))

    return [one(at, value) for at, value in enumerate(values)]


def mended(page, old=PRICE, name="price", **options):
    return mend_field(name, old, examples(page, name=name, **options))


def cut(price):
    return round(price * Decimal("0.8"), 2)


def data(**offer):
    product = json.dumps({"@type": "Product", "offers": offer}, default=str)
    return f'<script type="application/ld+json">{product}</script>'


@pytest.mark.parametrize(
    ("page", "select"),
    [
        ('<b class="_x9f3a1">${}</b><i class="cost">${}</i>', "i.cost"),
        ('<p><i>${}</i></p><b class="_x9f3a1">${}</b>', "b._x9f3a1"),
        ('<b class="Price_now__3xK9a">${}</b>', "b[class*='Price_now__']"),
        ('<p class="buy"><b>$</b>{}</p><p class="monthly">$9.50</p>', "p.buy"),
        ("<p>In stock</p><p>${}</p><p>$4.95</p>", "body > main:nth-of-type(1) > p:nth-of-type(2)"),
    ],
)
def test_the_most_lasting_selector_is_chosen(page, select):
    verdict = mended(lambda at, price: page.replace("{}", str(price)))
    assert verdict.spec.selectors == (select,)
    assert verdict.said == "reproduces 30 of 30 known prices"


def test_structured_data_comes_first_and_the_visible_price_checks_it():
    verdict = mended(lambda at, price: (f'<b class="cost">${price}</b>', data(price=price)))
    assert verdict.spec.selectors == ("jsonld:Product.offers.price", "b.cost")


def test_data_that_has_gone_stale_loses_to_what_visitors_see():
    def page(at, price):
        return f'<b class="cost">${price + 5 * (at % 10 == 9)}</b>', data(price=price)

    verdict = mended(page)
    assert verdict.spec.selectors == ("b.cost",)
    assert verdict.said.endswith("27 of 30 known prices; the other 3 moved by a usual amount")


def test_options_are_mended_with_the_selector():
    cents = mended(lambda at, price: {"item": {"cents": int(price * 100)}})
    assert (cents.spec.select, cents.spec.scale) == ("json:item.cents", Decimal("0.01"))
    codes = [f"LS-{n}" for n in range(1001, 1013)]
    sku = mended(lambda at, code: f'<p class="ref">Code: {code}</p>', Field(), "sku", values=codes)
    assert (sku.spec.select, sku.spec.pattern) == ("p.ref", r"^Code:\s*(.+?)\s*$")


def test_a_reduced_price_with_an_element_of_its_own_takes_two_selectors():
    def page(at, price):
        if at % 3:
            return f'<b class="full">${price}</b>'
        return f'<b class="full">${price + 9}</b><h2>Offer</h2><i class="deal">${price}</i>'

    assert mended(page).spec.selectors == ("i.deal", "b.full")


@pytest.mark.parametrize(
    ("page", "why"),
    [
        ("<s>${known}</s> <b>${now}</b>", "is struck out"),
        ('<i style="text-decoration: line-through">${known}</i>', "is struck out"),
        ('<i class="rrp">${known}</i>', "old or list price"),
        ("<p>List price: <i>${known}</i></p>", "old or list price"),
        ('<i class="_a1b2c3">${known}</i><i class="_d4e5f6">${now}</i>', "new, lower price"),
        ('<p>Now <b class="_d4e5f6">${now}</b></p><i class="regular">${known}</i>', "lower price"),
        ('<i class="_a1b2c3">${known}</i>' + FAR + '<i class="_d4e5f6">${now}</i>', "lower price"),
        ('<div class="related-items"><b class="cost">${known}</b></div>', "about other items"),
        ("<p>Instalments of $9.50</p>", "don't show the known values"),
    ],
)
def test_a_perfect_match_that_is_not_the_price_is_refused(page, why):
    verdict = mended(lambda at, price: page.format(known=price, now=cut(price)))
    assert verdict.spec is None
    assert why in verdict.said


def test_data_that_still_has_the_price_before_a_sale_is_refused():
    page = mended(lambda at, price: (f"<s>${price}</s><b>${cut(price)}</b>", data(price=price)))
    api = mended(lambda at, price: {"base_price": price, "final_price": cut(price)})
    unseen = mended(lambda at, price: (f"<b>${price - at % 7 - 1}</b>", data(price=price)))
    assert (page.spec, api.spec, unseen.spec) == (None, None, None)


def test_data_does_not_overrule_what_the_old_selector_still_shows():
    verdict = mended(
        lambda at, price: (f'<span class="price">${price * 3}</span>', data(price=price))
    )
    assert (verdict.spec, verdict.said[-25:]) == (None, "visitors are shown others")


def test_a_list_price_loses_to_the_price_although_it_matches_better():
    def page(at, price):
        now = cut(price) if at % 10 == 9 else price
        return f'<i class="price-a">${price}</i>{FAR}<i class="now">${now}</i>'

    assert mended(page).spec.selectors == ("i.now",)


def test_lower_amounts_that_are_no_reduction_do_not_object():
    def beside(price):
        return f"<i>${cut(price)}</i> <i>4 payments of ${round(price / 4, 2)}</i> <i>$19.00</i>"

    verdict = mended(
        lambda at, price: f'<b class="cost">${price}</b>{beside(price)}',
        earlier=lambda at, price: f'<span class="price">${price}</span><i>${cut(price)}</i>',
    )
    assert verdict.spec.selectors == ("b.cost",)


@pytest.mark.parametrize("name", ["list_price", "before"])
def test_a_field_that_is_meant_to_read_the_old_price_still_does(name):
    verdict = mended(
        lambda at, price: f'<s class="then">${price}</s><b>${cut(price)}</b>',
        Field(select="del", type="price"),
        name,
        earlier=lambda at, price: f"<del>${price}</del><b>${cut(price)}</b>",
    )
    assert verdict.spec.selectors == ("s.then",)


def test_what_holds_only_on_the_pages_it_was_fitted_on_is_no_proof():
    verdict = mended(lambda at, price: f'<b class="cost">${price + (at >= 10)}</b>')
    assert (verdict.spec, verdict.said) == (None, "`b.cost` gives back only 10 of 30 known values")


def test_a_fixed_text_is_no_proof_of_a_value_that_most_items_share():
    stock = Field(select="p.stock", type="availability")
    values = ["OutOfStock" if at % 10 == 5 else "InStock" for at in range(30)]
    fixed = mended(lambda at, _: "<label>In stock</label>", stock, "stock", values=values)
    assert "nearly all items share" in fixed.said

    def page(at, state):
        return f'<p>In stock</p><b class="state">{"In stock" if at % 10 != 5 else "Sold out"}</b>'

    assert mended(page, stock, "stock", values=values).spec.selectors == ("b.state",)


def test_the_old_selector_stays_while_some_pages_need_it():
    broken = examples(lambda at, price: f'<b class="cost">${price}</b>')
    sound = examples(lambda at, price: f'<span class="price">${price}</span>')
    assert mend_field("price", PRICE, broken, sound).spec.selectors == ("span.price", "b.cost")


@pytest.mark.parametrize("seed", range(12))
def test_whatever_is_proved_reads_todays_price_on_every_page(seed):
    chance = random.Random(seed)
    share = chance.choice([0, 0.1, 0.3, 0.6, 1])
    today = [cut(price) if chance.random() < share else price for price in PRICES]
    names = [f"_{chance.randrange(16**6):06x}" for _ in range(4)]
    parts = [
        lambda at: f'<b class="{names[0]}">${today[at]}</b>',
        lambda at: f'<b class="{names[1]}">${PRICES[at]}</b>',
        lambda at: f"<s>${PRICES[at]}</s>" * (today[at] != PRICES[at]),
        lambda at: f'<b class="{names[2]}">${PRICES[at] * 3}</b>',
        lambda at: f'<b class="{names[3]}">$4.95</b>',
    ]
    parts = chance.sample([parts[0], *chance.sample(parts[1:], 2)], 3)
    gap = chance.choice(["", FAR])
    shown = examples(lambda at, _: gap.join(part(at) for part in parts))
    spec = mend_field("price", PRICE, shown).spec
    assert spec or share
    if spec:
        assert [one.read(FieldReader("price", spec)).value for one in shown] == today
