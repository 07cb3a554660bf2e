"""The user's own transport and parser, under the rules that hold for the built-in ones."""

import asyncio
import re
import time
from decimal import Decimal
from urllib.parse import parse_qsl, urlsplit

import pytest
from support import shop as faults
from support.job import causes

import stocktake
from stocktake import Response
from stocktake.demo.server import Reply, Visit


@pytest.fixture
def db():
    return None


def through(shop, sent):
    def transport(request):
        sent.append((time.monotonic(), request.url))
        address = urlsplit(request.url)
        reply = shop.answer(Visit(address.path, dict(parse_qsl(address.query)), {}))
        body, length = reply.body[: reply.hang_up_after], {"Content-Length": len(reply.body)}
        return Response(request.url, reply.status, body, reply.headers | length)

    return transport


def test_a_transport_keeps_to_robots_hosts_and_rate(new_job):
    job, sent = new_job(20, http={"rate": 100}), []
    robots = Reply(b"User-agent: *\nDisallow: /products/LS-1002")
    job.shop.intercept = lambda visit, reply: robots if visit.path == "/robots.txt" else reply
    job.shop.spoil(faults.status(302, Location="http://127.0.0.1:1/"), "LS-1003")
    job.shop.spoil(faults.cut_in_price, "LS-1004")
    report = job.run(transport=through(job.shop, sent))
    assert (report.requests, report.items.new) == (len(sent), 17)
    assert not [url for _, url in sent if "LS-1002" in url or not url.startswith(job.shop.url)]
    assert sent[-1][0] - sent[0][0] >= (len(sent) - 1) / 110
    evidence = job.why("LS-1001")[-1]
    assert b"LS-1001" in stocktake.page(job.source, evidence.content_hash)


def test_an_async_transport_s_errors_are_reasons(job):
    plain = through(job.shop, [])

    async def transport(request):
        await asyncio.sleep(0)
        if request.url.endswith("LS-1005"):
            raise ConnectionError("password=hunter2")
        return plain(request)

    assert job.run(transport=transport).fields["price"].reasons == {"network": 1}
    assert "hunter2" not in repr(job.why("LS-1005"))
    with pytest.raises(stocktake.UsageError, match=r"returns a stocktake\.Response"):
        job.run(transport=lambda request: b"<html>")


def reading(css_class, version):
    def parser(response):
        page = response.body.decode()
        price = re.search(f'class="{css_class}">([^<]+)', page)[1]
        return {"sku": re.search('data-sku="([^"]+)', page)[1], "price": price}

    parser.version = version
    return parser


@pytest.fixture
def parsed(new_job):
    job = new_job(fields={"sku": "{}", "price": '{ type = "price" }'})
    job.source = stocktake.load_source(job.source, parser=reading("price", 1))
    job.quiet_run()
    return job


def test_a_parser_s_failures_are_unknown(parsed):
    parsed.shop.spoil(faults.rewrite('class="price"', 'class="cost"'), "LS-1002")
    parsed.shop.spoil(faults.sign_in_wall, "LS-1003")
    assert parsed.run().fields["price"].reasons == {"invalid": 1, "auth_wall": 1}
    assert "raised TypeError" in parsed.why("LS-1002")[-1].detail
    assert parsed.differences() == {}


def test_a_changed_parser_is_tried_on_the_archive(parsed):
    parsed.source = stocktake.load_source(parsed.source, parser=reading("price", 2))
    parsed.shop.products["LS-1002"].price += 1
    assert parsed.quiet_run().fields["price"].changed == 1

    parsed.source = stocktake.load_source(parsed.source, parser=reading("postage", 3))
    assert causes(parsed.run()) == {("price", "parser")}
    assert parsed.differences() == {}


def test_a_parser_lists_variants(new_job):
    sizes = ["S", "M"]

    def parser(response):
        sku = re.search(b'data-sku="([^"]+)', response.body)[1].decode()
        return [{"sku": f"{sku}-{size}", "price": Decimal("9.50")} for size in sizes]

    fields = {"sku": "{}", "price": '{ type = "price" }'}
    job = new_job(5, fields=fields, routes=("sitemap",))
    with pytest.raises(stocktake.UsageError, match='variants = "parser"'):
        stocktake.run(stocktake.load_source(job.source, parser=parser))
    job.edit(fields=fields, routes=("sitemap",), item='variants = "parser"')
    job.source = stocktake.load_source(job.source, parser=parser)
    assert job.run().items.new == 10
    assert job.rows()["LS-1001-M"]["title"] == job.shop.products["LS-1001"].title
