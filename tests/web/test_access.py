import signal
import socket
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest
from support.dashboard import form_of

import stocktake
from stocktake.web.access import Access

TOKEN = "a-token-of-enough-letters"
REVIEW = "/s/shop/review"


def is_held(job):
    return bool(stocktake.review(job.source).held)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"host": "0.0.0.0"}, "needs a token"),
        ({"host": ""}, "needs a token"),
        ({"host": "::", "token": ""}, "needs a token"),
        ({"allow_hosts": ["stock.example"]}, "needs a token"),
        ({"token": "short"}, "16 characters"),
        ({"token": TOKEN, "allow_hosts": ["https://stock.example/"]}, "not a host name"),
        ({"port": 70_000}, "not a port"),
    ],
)
def test_unsafe_settings_are_refused(new_job, options, said):
    with pytest.raises(stocktake.UsageError, match=said):
        stocktake.serve(new_job.source, **options)


def test_several_sources_need_ledgers_and_names_of_their_own(new_job, visit):
    other = new_job.folder / "other.toml"
    other.write_text(new_job.source.read_text())
    assert "is called 'shop' too" in visit([new_job.source, other]).get("/").text
    other.write_text(other.read_text().replace('"shop"', '"other"'))
    with pytest.raises(stocktake.UsageError, match="ledger of one source"):
        stocktake.serve([new_job.source, other], db=new_job.folder / "shop.db")


def test_a_port_is_taken_until_the_dashboard_closes(new_job):
    with stocktake.serve(new_job.source, port=0) as first:
        port = urlsplit(first.url).port
        assert first.url == f"http://127.0.0.1:{port}/?token={first.token}"
        with pytest.raises(stocktake.StocktakeError, match="--port"):
            stocktake.serve(new_job.source, port=port)
    stocktake.serve(new_job.source, port=port).close()


def test_the_host_header_is_checked(new_job, visit):
    visitor = visit(new_job)
    for host in "localhost:1", "127.0.0.1", "[::1]:8377", "LOCALHOST":
        assert visitor.send("GET", "/", Host=host).status == 200
    for host in "evil.example", "localhost.evil.example", "127.0.0.1@evil.example", "192.0.2.1", "":
        for path in "/", "/static/page.css", "/nope":
            answer = visitor.send("GET", path, Host=host)
            assert (answer.status, b"shop" in answer.body) == (400, False)


def test_an_open_address_answers_to_addresses_and_named_hosts_only():
    access = Access("0.0.0.0", TOKEN, ["Stock.example:443"], read_only=False)
    assert all(map(access.answers_to, ["192.0.2.1:8377", "stock.example", socket.gethostname()]))
    assert not access.answers_to("evil.example")


def test_by_default_only_the_printed_address_opens_the_dashboard(new_job, visit):
    visitor = visit(new_job)
    visitor.cookie, token = "", visitor.dashboard.token
    assert [visitor.get("/").status, visitor.get("/", token="0" * 48).status] == [401, 401]
    with urlopen(visitor.dashboard.url) as reply:
        assert b"shop" in reply.read()
    moved = visitor.send("GET", f"/s/shop/items?q=a&token={token}", Sec_Fetch_Mode="navigate")
    assert moved.headers["Location"] == "/s/shop/items?q=a"
    assert visitor.get("/").status == 200
    assert token not in repr(visitor.dashboard)


def test_a_token_guards_every_page(troubled, visit):
    visitor = visit(troubled, token=TOKEN)
    for path in "/", REVIEW, "/s/other/", "/s/shop/download?key=LS-1001&field=price":
        page = visitor.get(path)
        assert (page.status, page.texts("h1")) == (401, ["Sign in"])
    assert visitor.send("GET", "/", Authorization=f"Bearer {TOKEN}").status == 200
    assert visitor.send("GET", "/", Authorization="Bearer é").status == 401
    assert visitor.post("/sign-in", {"token": "wrong"}).status == 401
    elsewhere = visitor.post("/sign-in", {"token": TOKEN, "wanted": "//evil.example"})
    assert elsewhere.headers["Location"] == "/"
    assert "HttpOnly" in elsewhere.headers["Set-Cookie"]
    assert TOKEN not in visitor.cookie
    form = form_of(visitor.get(REVIEW), "accept")
    visitor.cookie = ""
    assert visitor.post(*form).status == 401
    assert is_held(troubled)
    proxied = visitor.post(
        "/sign-in", {"token": TOKEN, "wanted": REVIEW}, Origin="https://a.example"
    )
    assert proxied.headers["Location"] == REVIEW
    assert "Secure" in proxied.headers["Set-Cookie"]


def test_a_change_needs_a_post_from_the_dashboards_own_page(troubled, visit):
    visitor = visit(troubled)
    action, form = form_of(visitor.get(REVIEW), "accept")
    assert visitor.get(action + "".join(f"&{k}={v}" for k, v in form.items())).status == 200
    assert visitor.post(action, form | {"csrf": ""}).status == 403
    assert visitor.post(action, form | {"csrf": "é" * 43}).status == 403
    for site in "cross-site", "same-site":
        assert visitor.post(action, form, Sec_Fetch_Site=site).status == 403
    assert visitor.post(REVIEW, form).status == 400
    assert visitor.send("POST", action, Content_Length="100000").status == 413
    assert is_held(troubled)


def test_read_only(troubled, visit):
    action, form = form_of(visit(troubled).get(REVIEW), "accept")
    visitor = visit(troubled, read_only=True)
    assert visitor.get(REVIEW).texts("button") == []
    assert "read-only" in visitor.post(action, form).text
    assert is_held(troubled)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_command_names_its_address_and_stops_cleanly(new_job, stop):
    with new_job.start("serve", "--port", "0") as process:
        try:
            assert "http://127.0.0.1:" in process.stdout.readline()
            process.send_signal(stop)
            assert process.communicate(timeout=60) == ("", "")
        finally:
            process.kill()
    assert process.returncode == 0
