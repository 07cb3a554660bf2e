"""Variables in a source file, and mistakes in its [http] table."""

import html
import json
from urllib.parse import quote, quote_plus

import pytest
from support.fetching import source_for

from stocktake.collect.redaction import hidden
from stocktake.model.errors import SourceError
from stocktake.model.http import Response
from stocktake.source.secrets import Secrets

TOKEN = 'a+b/c= "é"&9'


def secrets(**environ):
    tables = {
        "routes": {
            "map": {"sitemap": "https://u:${env.TOKEN}@shop.example/${env.LAND}?k=${env.TOKEN}"}
        },
        "alerts": {"notify": ["${env.HOOK}"]},
    }
    proxy = "http://me:${env.PROXY}@proxy.example"
    source = source_for("", tables, headers={"Authorization": "Bearer ${env.TOKEN}"}, proxy=proxy)
    environ = {"PROXY": "open-sesame"} | environ
    return Secrets(source, {"TOKEN": TOKEN, "LAND": "us", "HOOK": "json://hook/key"} | environ)


def test_variables_are_filled_in_and_escaped_in_addresses():
    resolved, escaped = secrets().resolved, quote(TOKEN, safe="")
    assert resolved.http.headers == {"Authorization": f"Bearer {TOKEN}"}
    assert resolved.routes["map"].sitemap == f"https://u:{escaped}@shop.example/us?k={escaped}"
    assert secrets().fill("${env.LAND}/${page}") == "us/${page}"


@pytest.mark.parametrize(
    "spelling",
    [TOKEN, quote(TOKEN), quote_plus(TOKEN), json.dumps(TOKEN)[1:-1], html.escape(TOKEN)],
)
def test_every_spelling_is_hidden_and_comes_back(spelling):
    keeper, text = secrets(), f"before {spelling} after"
    stored = keeper.hide(text)
    assert stored.startswith("before ${env.TOKEN") and stored.endswith("} after")
    assert (keeper.hide(stored), keeper.reveal(stored)) == (stored, text)
    assert keeper.hide_bytes(text.encode()) == stored.encode()
    assert keeper.reveal_bytes(stored.encode()) == text.encode()


def test_a_short_value_does_not_spoil_ordinary_text():
    text = "Just us: /p?land=us&who=user"
    assert secrets().hide(text) == "Just us: /p?land=${env.LAND}&who=user"


def test_a_link_can_not_ask_for_a_secret_that_is_not_the_sites():
    assert secrets().hide("via open-sesame") == "via ${env.PROXY}"
    link = "/p?x=${env.HOOK}&y=${env.PROXY}"
    assert secrets().reveal(link) == link


def test_a_value_that_the_site_is_never_sent_does_not_spoil_its_addresses():
    assert secrets(HOOK="products").hide("/products/7") == "/products/7"


@pytest.mark.parametrize(
    ("value", "said"), [("", "TOKEN is empty"), ("sesame-1\n", "has a line break")]
)
def test_a_bad_variable_is_named_and_not_shown(value, said):
    with pytest.raises(SourceError, match=rf"http\.headers\.Authorization: .*{said}") as raised:
        _ = secrets(TOKEN=value).resolved
    assert "sesame" not in str(raised.value)


def test_a_missing_variable_matters_only_to_requests():
    keeper = Secrets(source_for("https://${env.HOST}"), {})
    assert keeper.hide("text") == "text"
    with pytest.raises(SourceError, match=r"routes\.sitemap\.sitemap: .*HOST is not set"):
        _ = keeper.resolved


@pytest.mark.parametrize(
    "http",
    [
        {"headers": {"X Key": "a"}},
        {"headers": {"Range": "bytes=0-9"}},
        {"hosts": ["https://cdn.example/"]},
        {"proxy": "socks5://ann:sesame@proxy.example"},
        {"wait_for": "b"},
        {"max_wait": "soon"},
        {"timeout": float("nan")},
    ],
    ids=lambda http: next(iter(http)),
)
def test_a_mistake_in_http_names_its_key(http):
    with pytest.raises(SourceError, match=rf"http\.{next(iter(http))}") as raised:
        source_for("https://shop.example", **http)
    assert "sesame" not in str(raised.value)


def sending(headers, url="https://shop.example/map", **environ):
    return Secrets(source_for("", {"routes": {"map": {"sitemap": url}}}, headers=headers), environ)


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("Authorization", "Bearer open-sesame"),
        ("Authorization", "Basic YW5uOm9wZW4tc2VzYW1l"),
        ("Cookie", "currency=dollars; session_id=open-sesame"),
        ("X-Api-Key", "open-sesame"),
    ],
)
@pytest.mark.parametrize("is_typed_in", [True, False])
def test_the_token_within_a_header_is_hidden(header, value, is_typed_in):
    keeper = sending({header: value if is_typed_in else "${env.GIVEN}"}, GIVEN=value)
    page = "var token = 'open-sesame', currency = 'dollars'"
    assert "sesame" not in keeper.hide(page) and "dollars" in keeper.hide(page)
    assert keeper.reveal(keeper.hide(page)) == page


def test_an_item_keeps_what_only_looks_like_a_secret():
    headers = {"X-Store": "${env.STORE}", "X-Token": "${env.PIN}", "Authorization": "${env.AUTH}"}
    environ = {"STORE": "100200", "PIN": "acmeshop", "AUTH": "Bearer a-long-real-token"}
    hide = sending(headers, "${env.SITE}/map", SITE="https://shop.example", **environ).hide_in_item
    item = b'["1002001",{"t":"acmeshop lamp","url":"https://shop.example/?s=100200","n":100200}]'
    assert hide(item) == item
    assert hide(b'"/1.jpg?t=acmeshop&u=a-long-real-token"') == (
        b'"/1.jpg?t=${env.PIN}&u=${env.AUTH|1}"'
    )


def test_a_number_that_looks_like_a_secret_leaves_a_record_whole():
    keeper = sending({"X-Store": "${env.STORE}"}, STORE="100200")
    assert hidden({"found": 100200, "at": "/100200/"}, keeper) == {
        "found": 100200,
        "at": "/${env.STORE}/",
    }


def test_a_token_that_the_site_issued_leaves_the_address_and_the_page():
    url = "https://shop.example/p?key=A-1&pageToken=second-page&access_token=open-sesame"
    kept = sending({}).hide_reply(Response(url, body=b"<a href='/q?t=open-sesame'>A-1</a>"))
    assert kept.url == url.replace("open-sesame", "hidden")
    assert kept.body == b"<a href='/q?t=hidden'>A-1</a>"
