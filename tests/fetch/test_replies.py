"""Whole replies, cut ones, and the limits on them."""

import gzip
import itertools
import random
import time
import tracemalloc
import zlib
from email.utils import formatdate

import brotli
import pytest
import zstandard
from support.fetching import fetch, fetch_all, source_for
from support.server import Reply

from stocktake.fetch.decoding import decode, plain_gzip
from stocktake.model.http import Request

PAGE = b"<html><span>$129.99</span>" + random.Random(1).randbytes(40_000).hex().encode()
GZIP = {"Content-Encoding": "gzip"}


def test_a_page_comes_with_its_headers_but_not_its_session(server):
    server.on("/p", Reply(PAGE, headers={"ETag": 'W/"a"', "Set-Cookie": "session=1"}))
    response = fetch(server)
    assert (response.status, response.body, response.failure) == (200, PAGE, None)
    assert response.headers["etag"] == 'W/"a"'
    assert "set-cookie" not in response.headers
    assert server.seen[-1].headers["User-Agent"].startswith("stocktake/")


def test_repeated_and_undecodable_headers_are_text(server):
    head = b"HTTP/1.1 200 OK\r\nLink: <a>\r\nLink: <b>\r\nX-Name: caf\xe9\r\n"
    server.on("/p", Reply(raw=head + b"Content-Length: 0\r\n\r\n"))
    headers = fetch(server).headers
    assert (headers["link"], headers["x-name"]) == ("<a>, <b>", "caf\ufffd")


@pytest.mark.parametrize(
    ("status", "reason", "tries"),
    [
        (304, "http_error", 3),
        (400, "http_error", 1),
        (401, "auth_wall", 1),
        (403, "blocked", 3),
        (404, "not_found", 1),
        (410, "not_found", 1),
        (500, "http_error", 3),
    ],
)
def test_a_status_gives_a_reason(server, status, reason, tries):
    server.on("/p", Reply(status=status))
    response = fetch(server)
    assert (response.status, response.failure.reason, server.hits("/p")) == (status, reason, tries)


def test_a_304_answers_validators(server):
    server.on("/p", Reply(status=304, headers=GZIP))
    request = Request(f"{server.url}/p", headers=(("If-None-Match", 'W/"a"'),))
    [(response, _)] = fetch_all(source_for(server.url), [request])
    assert (response.status, response.failure) == (304, None)
    assert server.seen[-1].headers["If-None-Match"] == 'W/"a"'


def test_a_206_is_whole_unless_it_is_a_range_of_bytes(server):
    server.on("/rows", Reply(b"[]", 206, {"Content-Range": "items 0-9/50"}))
    server.on("/p", Reply(b"$12", 206, {"Content-Range": "bytes 0-2/7"}))
    assert fetch(server, "/rows").failure is None
    assert fetch(server).failure.reason == "partial"


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        ("gzip", gzip.compress(PAGE)),
        ("GZIP", gzip.compress(PAGE[:20]) + gzip.compress(PAGE[20:]) + b"\0\n"),
        ("deflate", zlib.compress(PAGE)),
        ("deflate", zlib.compress(PAGE, wbits=-15)),
        ("deflate, gzip", gzip.compress(zlib.compress(PAGE))),
        ("identity", PAGE),
    ],
    ids=["gzip", "members", "deflate", "raw", "stacked", "identity"],
)
def test_content_codings_are_undone(server, coding, body):
    server.on("/p", Reply(body, headers={"Content-Encoding": coding}))
    response = fetch(server)
    assert (response.body, response.failure) == (PAGE, None)


def test_a_compressed_stream_cut_anywhere_is_partial():
    first = gzip.compress(PAGE[:100])
    whole = first + gzip.compress(PAGE[100:300])
    for end in set(range(1, len(whole))) - {len(first)}:
        assert decode(whole[:end], "gzip", 10_000)[1].reason == "partial", end


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(PAGE[:15], promised=len(PAGE)), "partial"),
        (Reply(gzip.compress(PAGE)[:-4], headers=GZIP), "partial"),
        (Reply(PAGE, headers=GZIP), "partial"),
        (
            Reply(raw=b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n$12\r\n"),
            "partial",
        ),
        (Reply(b"?", headers={"Content-Encoding": "compress"}), "http_error"),
        (Reply(raw=b""), "network"),
        (Reply(raw=b"220 mail ready\r\n\r\n"), "network"),
        (Reply(headers={"X-Huge": "a" * 100_000}), "network"),
    ],
)
def test_a_broken_reply_is_a_reason(server, reply, reason):
    server.on("/p", reply)
    assert fetch(server).failure.reason == reason


def test_a_slow_drip_times_out(server):
    server.on("/p", Reply(time.sleep(0.02) or b"a" for _ in itertools.count()))
    assert fetch(server, timeout=0.3, retries=0, robots=False).failure.reason == "timeout"


@pytest.mark.parametrize(
    "reply",
    [
        Reply(itertools.repeat(b"a" * 65_536)),
        Reply(b"a", promised=10**12),
        Reply(gzip.compress(bytes(10_000_000)) * 100, headers=GZIP),
    ],
    ids=["endless", "announced", "bomb"],
)
def test_a_huge_body_is_refused_once_in_little_memory(server, reply):
    server.on("/p", reply)
    tracemalloc.start()
    response = fetch(server, max_mb=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "over 2 MB" in response.failure.detail
    assert (response.body, server.hits("/p")) == (b"", 1)
    assert peak < 12_000_000


def test_large_bodies_arrive_whole_together(server):
    server.on("*", Reply(bytes(9_000_000)))
    urls = [f"{server.url}/{n}" for n in range(4)]
    results = fetch_all(source_for(server.url, robots=False), urls, workers=4)
    assert [len(response.body) for response, _ in results] == [9_000_000] * 4


@pytest.mark.parametrize("part", [b"<p>", b"[],"])
def test_a_body_that_would_fill_the_memory_once_parsed_is_refused(server, part):
    server.on("/p", Reply(gzip.compress(part * 4_000_001, 1), headers=GZIP))
    response = fetch(server)
    assert "over 4,000,000 tags or values" in response.failure.detail
    assert (response.body, server.hits("/p")) == (b"", 1)
    assert fetch(server, max_mb=200).failure is None


CODINGS = {"gzip": gzip.compress, "br": brotli.compress, "zstd": zstandard.compress}


@pytest.mark.parametrize("coding", CODINGS)
def test_each_coding_is_asked_for_and_read(server, coding):
    server.on("/p", Reply(sent := CODINGS[coding](PAGE), headers={"Content-Encoding": coding}))
    response = fetch(server)
    assert (response.body, response.gzipped) == (PAGE, sent if coding == "gzip" else None)
    assert coding in server.to("/p")[0].headers["Accept-Encoding"]


@pytest.mark.parametrize("coding", CODINGS)
def test_a_stream_cut_anywhere_is_partial_and_a_bomb_is_capped(coding):
    whole = CODINGS[coding](PAGE[:300] * 3)
    assert {decode(whole[:n], coding, 10**6)[1].reason for n in range(1, len(whole))} == {"partial"}
    body, failure = decode(CODINGS[coding](bytes(5_000_000)), coding, 10**6)
    assert (body, "max_mb" in failure.detail) == (b"", True)


@pytest.mark.parametrize(
    "lines",
    [
        b"X-Note : a space before the colon\r\n",
        b"a line with no colon\r\n",
        b"X-Folded: one\r\n two\r\n",
        b"Content-Length: 2\r\n",
        b"".join(b"Set-Cookie: c%d=1\r\n" % n for n in range(300)),
    ],
    ids=["space", "no colon", "folded", "length twice", "300 headers"],
)
def test_headers_that_browsers_put_up_with(server, lines):
    server.on("/p", Reply(raw=b"HTTP/1.1 200 OK\r\n%sContent-Length: 2\r\n\r\nok" % lines))
    response = fetch(server)
    assert (response.body, response.failure) == (b"ok", None)


@pytest.mark.parametrize(
    ("lag", "headers", "age"),
    [(0, {}, 0), (0, {"Age": "600"}, 600), (7200, {}, 7200), (0, {"Age": "soon"}, 0)],
)
def test_a_reply_s_age(server, lag, headers, age):
    lines = {"Date": formatdate(time.time() - lag, usegmt=True), "Content-Length": "0"} | headers
    head = "".join(f"{name}: {value}\r\n" for name, value in lines.items())
    server.on("/p", Reply(raw=f"HTTP/1.1 200 OK\r\n{head}\r\n".encode()))
    assert fetch(server).age == pytest.approx(age, abs=30)


def test_a_server_s_slow_clock_ages_nothing(server):
    date = formatdate(time.time() - 7200, usegmt=True)
    server.on("*", Reply(raw=f"HTTP/1.0 200 OK\r\nDate: {date}\r\n\r\n".encode()))
    assert fetch(server).age == 0


def test_a_gzipped_file_is_inflated(server):
    server.on("/p", Reply(gzip.compress(PAGE), headers={"Content-Type": "application/gzip"}))
    assert fetch(server).body == PAGE


def test_of_its_cookies_a_reply_shows_only_a_currency(server):
    cookies = b"Set-Cookie: cart_currency=EUR; Path=/\r\nSet-Cookie: session=s3cret\r\n"
    server.on("/p", Reply(raw=b"HTTP/1.0 200 OK\r\n%s\r\nok" % cookies))
    assert fetch(server).headers == {"cookie": "cart_currency=EUR"}


def test_only_a_single_whole_gzip_stream_takes_the_quick_way():
    one, other = gzip.compress(b"a" * 50), gzip.compress(b"b" * 50)
    assert plain_gzip(one, 100) == b"a" * 50
    odd = [one + one, one + other, one + b"\0", *(one[:n] for n in range(len(one)))]
    assert {plain_gzip(body, 10**6) for body in odd} | {plain_gzip(one, 49)} == {None}
