from decimal import Decimal as D

import pytest
from support.reading import extractor, html, json_ld, outcome, reading, reply, value

from stocktake.extract import NORMALISER_VERSIONS
from stocktake.model.errors import SourceError

MISSING = "<selector_missing>"
PRICE = {"select": ".price", "type": "price"}
DATA = '{"a": {"b.c": 1, "list": [{"k": "x", "v": 2}, {"k": "y", "v": 3}]}, "html": "<i>4</i>"}'


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("a::text", "Lamp"),
        ("a::attr(href)", "/p>>1"),
        ('a[href="/p>>1"]', "Lamp"),
        ("xpath://a/@href", "/p>>1"),
        ("xpath://a/text()", "Lamp"),
        ("xpath:count(//a)", "1"),
        ('script >> json:a["b.c"]', "1"),
        ("script >> json:$.a.list[-1].v", "3"),
        ("script >> json:a.list.0.v", "2"),
        ("script >> json:a.list[k=y].v", "3"),
        ("script >> json:html >> i", "4"),
        ("script >> json:a.list[*].v", "<invalid>"),
        ("script >> json:a", "<invalid>"),
        ("script >> json:a.list[2].v", MISSING),
        ("json:a", MISSING),
    ],
)
def test_selector_kinds(selector, expected):
    content = f'<a href="/p>>1">Lamp</a><script>window.state = {DATA};</script>'
    assert value(selector, content) == expected


def test_headers_are_read_and_listed():
    reader = extractor({"sku": "header:X-Sku"})
    assert reader.headers == {"x-sku"}
    assert reader.read_page(reply(html("<p>a"), headers={"x-sku": "7"})).readings[0].key == "7"


@pytest.mark.parametrize(
    "blocks",
    [
        ['{"@type": "Product", "name": "two\nlines", "offers": {"price": 5}}'],
        ['{"broken', '// note\n{"@type": "Product", "offers": [{"price": "5.00"},], // end\n}'],
        ['<!-- [{"@type": ["Thing", "http://schema.org/Product"], "offers": {"price": 5}}] -->'],
        [
            {"@graph": [{"@type": "Product", "offers": {"@id": "#o"}}]},
            {"@id": "#o", "price": {"@value": "5"}},
        ],
        [
            {"@type": "ItemPage", "mainEntity": {"@type": "Product", "offers": {"price": 5}}},
            {
                "@type": "ItemList",
                "itemListElement": [{"@type": "Product", "offers": {"price": 9}}],
            },
        ],
    ],
)
def test_json_ld(blocks):
    spec = {"select": "jsonld:Product.offers.price", "type": "price"}
    assert value(spec, "".join(map(json_ld, blocks))) == 5


def test_json_ld_never_borrows_a_price():
    related = {"@type": "Product", "offers": {"@type": "Offer", "price": 9}}
    block = json_ld({"@type": "Product", "offers": {"lowPrice": 3}, "isRelatedTo": related})
    assert value("jsonld:Product.offers.price", block) == MISSING
    assert value("jsonld:Offer.price", block) == MISSING


def test_a_schema_org_thing_is_read_as_its_name():
    block = json_ld({"@type": "Product", "brand": {"@type": "Brand", "name": "A &amp; B"}})
    assert value("jsonld:Product.brand", block) == "A & B"


def test_several_matches_must_agree():
    assert str(value(PRICE, "<i class=price>49.50</i><i class=price>49.5</i>")) == "49.5"
    assert value(PRICE, "<i class=price>49.50</i><i class=price>4.95</i>") == "<invalid>"
    assert value(PRICE, "<i class=price>$5</i><i class=price>€5</i>") == "<invalid>"


def test_later_selectors_confirm_or_conflict():
    spec = {"select": ["jsonld:Product.offers.availability", "p"], "type": "availability"}
    block = json_ld({"@type": "Product", "offers": {"availability": "https://schema.org/InStock"}})
    agreed, disputed = (reading(spec, f"{block}<p>{say}</p>") for say in ("In stock", "Sold out"))
    assert agreed.layout.confirmed == ("x",)
    assert (disputed.layout.confirmed, disputed.layout.checks[0].agreed) == ((), False)
    assert disputed.values["x"] == "InStock"
    assert value(spec, "<p>Sold out</p>") == "OutOfStock"


def test_a_bad_first_match_is_not_healed_by_the_second():
    assert value(PRICE | {"select": ["b", "i"]}, "<b>$5 - $7</b><i>$9</i>") == "<invalid>"


@pytest.mark.parametrize(
    "badge",
    [
        "<p hidden>Sold out</p>",
        '<div style="display: none"><p>Sold out</p></div>',
        '<p class="badge hidden">Sold out</p>',
        "<template><p>Sold out</p></template>",
    ],
)
@pytest.mark.parametrize("select", ["p", "xpath://p/text()"])
def test_a_hidden_badge_is_not_read(badge, select):
    spec = {"select": select, "type": "availability"}
    assert value(spec, f"{badge}<p>In stock</p>") == "InStock"
    assert value(spec, badge) == MISSING


def test_hidden_text_is_read_on_request():
    assert value({"select": "p", "hidden": True}, "<p hidden>a</p>") == "a"
    assert value("p[hidden]", "<p hidden>a</p>") == "a"
    assert value("p", '<p class="hidden md:block">a</p>') == "a"


def test_many():
    one, other = "<i>b</i><i>a</i><i> </i>", "<i>a</i><i>b</i>"
    spec = {"select": "i", "many": True}
    assert value(spec, one) == value(spec, other) == ["a", "b"]
    assert value(spec | {"ordered": True}, one) == ["b", "a"]
    assert value(spec | {"pattern": r"\d+", "type": "integer"}, "<i>40, 8</i>") == [8, 40]
    assert value(spec, "") == MISSING
    assert value(spec | {"select": "i >> json:tags"}, '<i>{"tags": []}</i>') == []


def test_a_pattern_picks_among_matches_and_keeps_the_currency():
    assert value({"select": "li", "pattern": r"EAN: (\d+)"}, "<li>Red</li><li>EAN: 07</li>") == "07"
    read = reading(PRICE | {"pattern": r"for \D(\S+)"}, "<p class=price>6 for $1,221</p>")
    assert (read.values["x"], read.currencies) == (1221, {"x": "$"})


def test_a_pathological_pattern_gives_an_unknown():
    read = reading({"select": "p", "pattern": "(a|aa)+$"}, f"<p>{'a' * 80}b</p>")
    assert "takes too long" in read.unknown["x"].detail


def test_empty_needs_evidence():
    sale = PRICE | {"required": False, "absent_when": "div.pricing"}
    assert value(sale, '<div class="pricing"></div>') is None
    assert value(sale, '<div class="pricing"><i class="price">$4.50</i></div>') == D("4.5")
    assert value(sale, '<div class="pricing"><i class="price"></i></div>') == MISSING
    assert value(sale, "") == MISSING
    null = {"select": "i >> json:a"}
    assert value(null | {"required": False}, '<i>{"a": null}</i>') is None
    assert value(null | {"required": False}, "<i>{}</i>") == MISSING
    assert value(null, '<i>{"a": null}</i>') == MISSING


def place(content, spec=PRICE):
    return dict(reading(spec, content).layout.places)["x"].removeprefix("html>body>main>")


def test_places_ignore_emphasis_and_state_but_not_striking_out():
    usual = place('<div class="b a"><span class="price">$5</span></div>')
    assert usual == "div.a.b>span.price"
    for same in (
        '<div class="a b post-17 is-wide on-sale"><ins><span class="price">$5</span></ins></div>',
        '<div class="a b"><span class="price"><ins>$5</ins></span></div>',
        '<div class="a b"><ins class="price">$5</ins></div>',
    ):
        assert place(same) == usual
    assert place('<del><span class="price">$5</span></del>') == "del>span.price"
    assert place('<span class="price"><s>$5</s></span>') == "span.price>s"


def test_one_bad_field_spoils_no_other():
    fields = {"sku": "json:sku", "title": "json:title", "n": {"type": "number"}, "b": {}}
    body = b'{"sku": "A", "title": "Lamp \\ud83d", "n": NaN, "b": "raw\nbreak"}'
    (read,) = extractor(fields).read_page(reply(body)).readings
    assert [outcome(read, name) for name in fields] == ["A", "<invalid>", "<invalid>", "raw break"]


def test_a_version_follows_what_decides_the_value(monkeypatch):
    def version(**options):
        return extractor({"sku": "h1", "x": PRICE | options}).versions["x"]

    first = version()
    assert first == version(volatile=True, required=False, refresh="3d", select=[".price"])
    assert len({first, version(select=".p"), version(locale="de"), version(scale=0.01)}) == 4
    monkeypatch.setitem(NORMALISER_VERSIONS, "price", 99)
    assert version() != first


@pytest.mark.parametrize(
    ("spec", "key", "advice"),
    [
        ("//h1", "select", "xpath:"),
        ("jsnold:Product.name", "select", "jsonld:"),
        ("p:contains(a)", "select", "XPath"),
        ("xpath://[", "select", "invalid XPath"),
        ("json:a[", "select", "variants[0].price"),
        ("jsonld:.name", "select", "start with a type"),
        ("p >> ", "select", "empty"),
        ({"pattern": "("}, "pattern", "regular expression"),
        ({"pattern": "((a){999}){999}"}, "pattern", "simpler"),
        ({"locale": "klingon"}, "locale", "de_DE"),
        ({"absent_when": "a == b == c"}, "absent_when", "one comparison"),
        ({"type": "price", "currency": "bucks"}, "currency", "USD"),
        ({"type": "price", "map": {"Free": "nothing"}}, "map.Free", "not a number"),
        ({"scale": 0.01}, "scale", "type ="),
        ({"type": "number", "min": 2, "max": 1}, "min", "Swap"),
        ({"from": "parent"}, "from", "variants"),
    ],
)
def test_a_mistake_names_its_key_and_the_fix(spec, key, advice):
    with pytest.raises(SourceError) as raised:
        extractor({"sku": "h1", "x": spec})
    assert raised.value.key == f"fields.x.{key}"
    assert advice in raised.value.problem


def test_too_many_matches_are_refused_hidden_or_not():
    assert value("p", "<p>a</p>" * 10_000) == "a"
    assert value("p", "<p>a</p>" + "<p hidden>a</p>" * 10_000) == "<invalid>"
