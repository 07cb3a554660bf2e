"""What pages keep for their scripts, and declarative shadow DOM."""

import json
import random
from decimal import Decimal
from itertools import pairwise

import pytest
from support.reading import html, listing, reply, value

from stocktake.extract import Page, Selector

MISSING = "<selector_missing>"


def found(select, content):
    return [match.value for match in Selector(select).find(Page(reply(html(content))))]


def price(select, content):
    return str(value({"select": select, "type": "price"}, content))


def pushed(stream, cuts=()):
    edges = [0, *sorted(cuts), len(stream)]
    chunks = [[1, stream[start:end]] for start, end in pairwise(edges)]
    calls = [f"self.__next_f.push({json.dumps(chunk)})" for chunk in chunks]
    opening = "(self.__next_f=self.__next_f||[]).push([0])"
    return "".join(f"<script>{call}</script>" for call in [opening, *calls])


def row(name, data):
    return f"{name}:{json.dumps(data)}\n"


def element(props, key=None):
    return ["$", "$L1", key, props]


TEXT = "$5 Größe 灯\n2:[]\n"
LAMP = {"price": 24.5, "text": "$a", "note": "$$5 off", "gone": "$undefined", "tags": "$Wb"}
STREAM = (
    '1:I[77,[],"Buy"]\n:HL["/a.css","style"]\n'
    + f"a:T{len(TEXT.encode()):x},{TEXT}"
    + row("0", element({"children": [element({"product": LAMP}), "$L2", ["$L3", "$L4"]]}))
    + row("b", ["oak"])
    + row("2", element({"again": "$0:props:children:0:props:product", "at": "$D2026-01-02"}))
    + row("3", element({"children": element({"product": {"price": 1}})}, key="x"))
    + row("4", element({"children": element({"product": {"price": 2}})}, key="y"))
)


def test_flight_data_reads_the_same_wherever_its_chunks_are_cut():
    lamp = {"price": Decimal("24.5"), "text": TEXT, "note": "$5 off", "tags": ["oak"]}
    for seed in range(40):
        page = pushed(STREAM, random.Random(seed).sample(range(len(STREAM)), seed % 9))
        assert (
            found("flight:[@listed=false].product", page) == found("flight:again", page) == [lamp]
        )
        assert found("flight:at", page) == ["2026-01-02"]


def test_a_card_never_stands_in_for_the_item():
    assert found("flight:[@listed=true].product.price", pushed(STREAM)) == [1, 2]
    assert price("flight:[@listed=false].product.price", pushed(STREAM)) == "24.5"
    assert price("flight:product.price", pushed(STREAM)).startswith("<")


def test_cut_flight_data_gives_no_other_value():
    for end in range(len(STREAM)):
        page = pushed(STREAM[:end])
        assert found("flight:[@listed=false].product.price", page) in ([], [Decimal("24.5")])


def test_references_in_a_circle_or_beyond_all_size_end():
    circle = row("0", element({"a": "$1", "b": "$2"})) + row("1", "$1") + row("2", {"c": "$2"})
    assert found("flight:b", pushed(circle)) == [{}]
    doubling = "".join(row(f"{n:x}", [f"${n + 1:x}"] * 2) for n in range(1, 60))
    assert found("flight:a", pushed(row("0", element({"a": "$1"})) + doubling)) == []
    assert found("#__NUXT_DATA__ >> json:@", nuxt([[n + 1] * 2 for n in range(60)])) == []


def nuxt(flat):
    return f'<script type="application/json" id="__NUXT_DATA__">{json.dumps(flat)}</script>'


def test_a_nuxt_payload_is_read_by_value_and_never_by_index():
    flat = [["ShallowReactive", 1], {"data": 2}, {"$fHash": 3}]
    flat += [{"price": 4, "left": 5, "was": -1, "sizes": 7, "self": 3, "odd": 9, "far": 99}, 24.5]
    flat += [["EmptyRef", 6], "0", ["Set", 8], "M", ["SiteOwnType", 4]]
    lamp = {"price": Decimal("24.5"), "left": 0, "sizes": ["M"]}
    assert found("script#__NUXT_DATA__ >> json:data.*", nuxt(flat)) == [lamp]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("window.shop = {item: {price: 24.5, name: 'Joe\\'s',},};", "24.5"),
        ("var a = {b: 1}, re = /[{']/; const shop = {/* x */ item: {'price': .5}}", "0.5"),
        (r"""self["shop"] = JSON.parse('{\u0022item\u0022:{"price":24.5}}')""", "24.5"),
        ("(function () { shop.item = {price: '24.50', at: f(1)} })()", "24.5"),
        ("shop=(function(a,b){a.price=b;a.me=a;return {item:a}}({},24.5));", "24.5"),
        ("shop=(function(a,b){return {item:{price:b}}})(null,24.5);", "24.5"),
        ("shop=(function(a){a=a*2;return {item:{price:a}}}(24.5));", MISSING),
        ("shop = {item: {price: 2 * 12}}", MISSING),
        ("shop = {item: {price: p1}}", MISSING),
        ("shop = {item: {price: '24' + cents}}", MISSING),
        ("shop = {item: {price: `${whole}.50`}}", MISSING),
        ("shop = {item: {price: 010}}", MISSING),
        ("shop = {item: {price: 24", MISSING),
        ("// shop = {item: {price: 24}}", MISSING),
    ],
)
def test_only_what_a_script_spells_out_is_read(code, expected):
    assert price("js:shop.item.price", f"<script>{code}</script>") == expected


def test_a_name_with_two_values_has_neither():
    code = "if (member) shop = {price: 5}; else shop = {price: 7}"
    assert price("js:shop.price", f"<script>{code}</script>").startswith("<")


def test_arguments_and_a_scripts_first_object_are_read():
    code = "<script id=s>var s = {a: {price: 3}}; dataLayer.push({item: {price: 4}})</script>"
    assert price("js:dataLayer.push.item.price", code) == "4"
    assert price("script#s >> json:a.price", code) == "3"


def test_rows_come_from_state():
    page = html("<h1>Lamps</h1><script>shop = {rows: [{sku: 'A'}, {sku: 'B'}], n: 2}</script>")
    read = listing({"items": "js:shop.rows", "total": "js:shop.n"}, page)
    assert (read.ids, read.total.count, read.failure) == (["A", "B"], 2, None)


def test_damaged_scripts_raise_nothing():
    chance = random.Random(1)
    whole = "shop=(function(a,b){a.x=new Date(9);b[0]=JSON.parse('[1]');return {a:a,b:b}}({},[]))"
    pages = {
        "js:shop": (whole, "<script>{}</script>".format),
        "flight:product": (STREAM, pushed),
    }
    for select, (text, wrap) in pages.items():
        assert found(select, wrap(text))
        for _ in range(300):
            at = chance.randrange(len(text))
            damaged = text[:at] + chance.choice('()[]{}"$\\,:0') + text[at + chance.randrange(4) :]
            assert all(isinstance(one, dict | list | str) for one in found(select, wrap(damaged)))


def shadow(inside, light="", mode="open"):
    return f'<x-p><template shadowrootmode="{mode}">{inside}</template>{light}</x-p>'


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (shadow('<b class="price">$24.50</b>', mode="closed"), "24.5"),
        (shadow('<style>b{}</style><b class="price">$<slot>0</slot></b>', "24.50"), "24.5"),
        (shadow('<b class="price"><slot name="p">$9</slot></b>', "<i>$1</i>"), "9"),
        (shadow('<b class="price"><slot name="p">$9</slot></b>', '<i slot="p">$1</i>'), "1"),
        (shadow(shadow('<b class="price"><slot></slot></b>', "<slot></slot>"), "$7"), "7"),
        (shadow("Sold out", '<b class="price">$7</b>'), MISSING),
        ('<template><b class="price">$7</b></template>', MISSING),
    ],
)
def test_shadow_roots_read_as_a_browser_draws_them(content, expected):
    assert price("b.price", content) == expected
