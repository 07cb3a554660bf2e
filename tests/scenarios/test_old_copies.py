"""What a cache or a lagging mirror sends, and whose request a stored page stands for."""

import gzip
from dataclasses import replace

import pytest

import stocktake

SKU = "LS-1002"
EARLIER, LATER = "Sun, 01 Dec 2024 10:00:00 GMT", "Sat, 04 Jan 2025 10:00:00 GMT"


@pytest.fixture
def db():
    return None


def serve(job, price, **headers):
    job.shop.products[SKU].price = price
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    job.shop.spoil(lambda reply: replace(reply, headers=named), SKU)
    job.run()
    row = job.rows()[SKU]
    return row["price"], row["_unknown"]


def test_a_cached_copy_counts_from_when_it_was_made(job):
    assert serve(job, 50) == (50, [])
    assert serve(job, 45, Age="200000")[0] == 50
    assert job.why(SKU)[-1].reason == "stale"
    assert serve(job, 55, Age="600") == (55, [])


def test_an_earlier_last_modified_stands_only_once_it_has_lasted(job):
    assert serve(job, 50, Last_Modified=LATER) == (50, [])
    assert [serve(job, 45, Last_Modified=EARLIER)[0] for _ in range(4)] == [50, 50, 50, 45]


def test_validators_belong_to_the_request_that_got_them(job, monkeypatch):
    def are_sent():
        job.run()
        return any("if-none-match" in visit.headers for visit in job.shop.visits)

    assert are_sent()
    job.edit(http={"headers": '{ Accept-Language = "${env.SHOP_LANGUAGE}" }'})
    monkeypatch.setenv("SHOP_LANGUAGE", "de")
    assert [are_sent(), are_sent()] == [False, True]
    monkeypatch.setenv("SHOP_LANGUAGE", "fr")
    assert not are_sent()


def test_a_gzipped_page_is_archived_and_read_back(new_job):
    job, sent = new_job(5), []

    def compress(reply):
        sent.append(reply.body)
        return replace(reply, body=gzip.compress(reply.body), headers={"Content-Encoding": "gzip"})

    job.shop.on_items = compress
    job.quiet_run()
    assert stocktake.page(job.source, job.why(SKU)[-1].content_hash) in sent
    assert stocktake.check(job.source).problems == []
