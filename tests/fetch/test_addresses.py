"""Allowed hosts, redirects, cookies and proxies."""

from base64 import b64encode

import pytest
from support.fetching import fetch, fetch_all, source_for
from support.server import Reply, redirect

from stocktake.fetch.addresses import Addresses, Refused
from stocktake.model.http import Request


def locate(address, named="https://shop.example", **http):
    return Addresses(source_for(named, **http)).locate(address)[1]


@pytest.mark.parametrize(
    ("address", "sent"),
    [
        ("https://WWW.Shop.example:443/A#top", "https://www.shop.example/A"),
        ("http://shop.example?q=1", "http://shop.example/?q=1"),
        ("https://shop.example/é b?c=a%2Fb%7E+", "https://shop.example/%C3%A9%20b?c=a%2Fb%7E+"),
        ("https://shop.example/a\r\nX: y", "https://shop.example/a%0D%0AX:%20y"),
        ("https://shop.example/a/../b?c=/..", "https://shop.example/b?c=/.."),
        ("https://shop.example//a//.b?", "https://shop.example//a//.b?"),
        ("https://anyone:pw@shop.example/", "https://shop.example/"),
        ("https://a.b.cdn.example/", "https://a.b.cdn.example/"),
        ("https://bücher.example:8443/", "https://xn--bcher-kva.example:8443/"),
    ],
)
def test_an_allowed_address_keeps_its_spelling(address, sent):
    assert locate(address, hosts=["*.cdn.example", "bücher.example:8443"]) == sent


@pytest.mark.parametrize(
    "address",
    [
        "https://other.example/",
        "https://api.shop.example/",
        "https://shop.example:8443/",
        "https://shop.example.other.example/",
        "https://shop.example@other.example/",
        "https://other.example\\@shop.example/",
        "https://notcdn.example/",
        "https://shop.example:99999/",
        "https://[broken/",
        "ftp://shop.example/",
        "https://shop.example/" + "a" * 40_000,
        "",
    ],
    ids=lambda address: address[:50],
)
def test_any_other_address_is_refused(address):
    with pytest.raises(Refused):
        locate(address, hosts=["*.cdn.example"])


def test_credentials_never_go_from_https_to_http():
    key = {"headers": {"X-Key": "secret"}}
    assert locate("http://shop.example/p", **key) == "https://shop.example/p"
    assert locate("http://shop.example/p", "http://shop.example", **key) == "http://shop.example/p"


def test_a_redirect_to_another_host_needs_that_host_named(server, other):
    server.on("/p", redirect(f"{other.url}/p"))
    other.on("/p", Reply("there"))
    refused = fetch(server, headers={"X-Key": "secret"})
    assert other.host in refused.failure.detail
    assert (refused.status, other.seen) == (302, [])
    followed = fetch(server, hosts=[other.host])
    assert (followed.body, followed.url, followed.redirected) == (b"there", f"{other.url}/p", True)


def test_a_page_that_sets_a_cookie_and_redirects_to_itself_is_read(server):
    first = redirect("/p", Set_Cookie="seen=a/b==")
    server.on("/p", lambda seen: Reply("item") if seen.headers["Cookie"] == "seen=a/b==" else first)
    assert fetch(server).body == b"item"


@pytest.mark.parametrize(("location", "hits"), [("/p", 11), ("http://[broken", 1), ("", 1)])
def test_a_redirect_that_leads_nowhere_is_an_error(server, location, hits):
    server.on("/p", redirect(location))
    assert (fetch(server).failure.reason, server.hits("/p")) == ("http_error", hits)


@pytest.mark.parametrize(
    ("status", "method", "body"),
    [(301, "POST", b"{}"), (302, "POST", b"{}"), (303, "GET", b""), (307, "POST", b"{}")],
)
def test_a_redirected_post(server, status, method, body):
    server.on("/p", redirect("/q", status))
    fetch_all(source_for(server.url), [Request(f"{server.url}/p", b"{}")])
    assert server.to("/p")[0].headers["Content-Type"] == "application/json"
    assert [(seen.method, seen.body) for seen in server.to("/q")] == [(method, body)]


@pytest.mark.parametrize(("location", "method"), [("/results", "GET"), ("/p/", "POST")])
def test_a_form_is_sent_again_only_to_the_same_page(server, location, method):
    server.on("/p", redirect(location))
    form = (("Content-Type", "application/x-www-form-urlencoded"),)
    fetch_all(source_for(server.url), [Request(f"{server.url}/p", b"page=1", form)])
    assert [seen.method for seen in server.to(location)] == [method]


def test_validators_do_not_follow_a_redirect(server):
    server.on("/p", redirect("/another"))
    since = (("If-Modified-Since", "Mon, 04 Jan 2027 00:00:00 GMT"),)
    fetch_all(source_for(server.url), [Request(f"{server.url}/p", headers=since)])
    assert "If-Modified-Since" not in server.to("/another")[0].headers


def test_a_password_in_an_address_goes_to_that_host_alone(server, other):
    server.on("/p", redirect(f"{other.url}/p"))
    source = source_for(f"http://ann:p%40ss@{server.host}", hosts=[other.host])
    fetch_all(source, [f"{server.url}/p"])
    assert server.to("/p")[0].headers["Authorization"] == f"Basic {b64encode(b'ann:p@ss').decode()}"
    assert "Authorization" not in other.to("/p")[0].headers


def test_everything_goes_through_the_proxy(server, other):
    other.on("/p", Reply("by proxy"))
    assert fetch(server, proxy=f"http://ann:secret@{other.host}").body == b"by proxy"
    assert [seen.target for seen in other.seen] == [f"{server.url}/robots.txt", f"{server.url}/p"]
    assert other.seen[0].headers["Proxy-Authorization"].startswith("Basic ")
    assert not server.seen


def test_a_tunnel_shows_the_proxy_no_header_and_its_refusal_no_password(server, other):
    other.on("*", Reply(status=407))
    url = f"https://{server.host}"
    source = source_for(url, proxy=f"http://ann:secret@{other.host}", headers={"X-Key": "key"})
    [(response, _)] = fetch_all(source, [f"{url}/p"])
    assert other.seen[0].method == "CONNECT"
    assert "X-Key" not in other.seen[0].headers
    assert response.failure.detail.endswith("the proxy answered HTTP 407")
