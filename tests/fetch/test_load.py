"""Pace, retries and breakers: how much a site is asked."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.fetching import fetch, fetch_all, source_for, using
from support.server import Reply

from stocktake.fetch import LocalPace, shared_hosts
from stocktake.model.http import Request
from stocktake.model.pages import Listing
from stocktake.model.statuses import retry_after


def pages(server, count):
    return [f"{server.url}/p/{n}" for n in range(count)]


def number(seen):
    return int(seen.path.rpartition("/")[2])


def gaps(signals, interval):
    """The wait before each request, when each is answered at once with its signal."""
    now, waits = 0.0, []
    pace = LocalPace(lambda: now)

    async def main():
        nonlocal now
        for signal in signals:
            waits.append(0.0)
            while wait := await pace.claim("shop", interval):
                waits[-1] += wait
                now += wait + 1e-9
            await pace.report("shop", signal, 0)

    asyncio.run(main())
    return waits[1:]


def test_the_pace_backs_off_and_recovers():
    waits = gaps(["well", *["failing"] * 3, *["well"] * 4], 0.5)
    assert waits == pytest.approx([0.5, 1, 2, 2, 1, 0.5, 0.5], abs=0.01)
    waits = gaps(["limited"] * 12 + ["well"] * 200, 0)
    assert (max(waits), waits[-1]) == (pytest.approx(10), 0)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "120"}, 120),
        ({"retry-after": "Thu, 01 Jan 1970 00:01:00 GMT"}, 50),
        ({"retry-after": "Sun Nov  6 08:49:37 1994", "date": "Sun, 06 Nov 1994 08:49:30 GMT"}, 7),
        ({"retry-after": "Thu, 01 Jan 1970 00:00:00 GMT"}, 0),
        ({"retry-after": "9" * 5_000}, 1e9),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "-1"}, None),
        ({}, None),
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after(headers, now=10) == seconds


def test_rate_and_concurrency_hold_and_queueing_is_not_a_timeout(server):
    server.on("*", Reply(delay=0.2))
    source = source_for(server.url, concurrency=2, timeout=1, retries=0, robots=False)
    assert not any(page.failure for _, page in fetch_all(source, pages(server, 14), workers=14))
    assert server.most_at_once == 2
    server.on("*", Reply())
    started = time.monotonic()
    fetch_all(source_for(server.url, rate=20), pages(server, 6), workers=6)
    assert server.seen[-1].at - started > 0.29


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_pauses_the_whole_host(server, status):
    server.on("*", Reply(status=status, headers={"Retry-After": "1"}), Reply())
    source = source_for(server.url, concurrency=1, robots=False)
    assert not any(page.failure for _, page in fetch_all(source, pages(server, 3), workers=3))
    assert server.seen[1].at - server.seen[0].at >= 0.99


def test_a_very_long_retry_after_ends_the_asking(server):
    server.on("*", Reply(status=429, headers={"Retry-After": "86400"}))
    results = fetch_all(source_for(server.url, robots=False), pages(server, 5))
    assert {page.failure.reason for _, page in results} == {"rate_limited"}
    assert (len(server.seen), results[0][0].status) == (1, 429)


def test_what_the_reader_doubts_is_asked_again(server):
    server.on("/p", Reply(status=502), Reply("no price"), Reply("$5"))
    assert fetch(server).body == b"$5"


def test_a_page_with_some_fields_beats_a_later_failure(server):
    server.on("/p", Reply("no price"), Reply(status=500))
    assert (fetch(server).body, server.hits("/p")) == (b"no price", 3)


def test_an_error_that_ends_a_listing_is_not_retried(server):
    server.on("/p", Reply(status=500))
    fetch_all(source_for(server.url), [f"{server.url}/p"], read=lambda _: Listing(ended=True))
    assert server.hits("/p") == 1


def test_a_redesign_does_not_triple_the_load(server):
    server.on("*", Reply("no price"))
    fetch_all(source_for(server.url, robots=False), pages(server, 300), workers=4)
    assert 300 < len(server.seen) < 400


def test_many_retries_go_on_while_they_help(server):
    server.on("*", lambda seen: Reply("no price" if server.hits(seen.path) == 1 else "$5"))
    results = fetch_all(source_for(server.url, robots=False), pages(server, 100), workers=4)
    assert {response.body for response, _ in results} == {b"$5"}


def test_a_host_that_dies_is_given_up(server):
    server.on("*", *[Reply()] * 5, Reply(status=503))
    results = fetch_all(source_for(server.url, robots=False), pages(server, 2_000), workers=8)
    assert [page.failure is None for _, page in results].count(True) == 5
    assert results[-1][1].failure.detail == "not asked, as the host is down: HTTP 503"
    assert len(server.seen) < 40


def test_a_restart_is_outlasted(server):
    server.on("*", Reply(), *[Reply(status=503)] * 23, Reply())
    results = fetch_all(source_for(server.url, robots=False), pages(server, 60))
    assert not any(page.failure for _, page in results[8:])


@pytest.mark.parametrize("broken", [range(1, 11), range(10)])
def test_a_stretch_of_broken_pages_does_not_cost_the_others(server, broken):
    server.on("/robots.txt", Reply())
    server.on("*", lambda seen: Reply(status=500 if number(seen) in broken else 200))
    results = fetch_all(source_for(server.url), pages(server, 20))
    assert [at for at, (_, page) in enumerate(results) if page.failure] == list(broken)


def test_a_429_that_names_no_time_is_outlasted(server):
    server.on("/p", *[Reply(status=429)] * 4, Reply(b"ok"))
    assert fetch(server, backoff=0.01, retries=2).body == b"ok"


def test_a_403_with_a_spent_quota_is_a_rate_limit(server):
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 3600)}
    server.on("/p", Reply(status=403, headers=spent))
    assert (fetch(server).failure.reason, server.hits("/p")) == ("rate_limited", 1)


def test_the_sources_of_a_process_share_a_host(server):
    server.on("/robots.txt", Reply("User-agent: *\nCrawl-delay: 0.03"))
    server.on("/p", Reply(b"ok"))
    with shared_hosts(), ThreadPoolExecutor(4) as threads:
        list(
            threads.map(
                lambda _: fetch_all(source_for(server.url), [f"{server.url}/p"] * 3), "abcd"
            )
        )
    assert (server.hits("/robots.txt"), server.hits("/p")) == (1, 12)
    assert server.seen[-1].at - server.seen[0].at >= 12 * 0.03 * 0.9


def test_one_source_s_retry_after_holds_for_the_next(server):
    server.on("/p", Reply(status=429, headers={"Retry-After": "3600"}))
    with shared_hosts():
        reasons = [fetch(server, path).failure.reason for path in ("/p", "/q")]
    assert (reasons, server.hits("/q")) == (["rate_limited"] * 2, 0)


def test_slots_are_lent_within_one_turn_of_the_queue(server):
    server.on("/p", Reply(b"ok", delay=0.005))

    async def work(fetcher):
        async def ask():
            for _ in range(6):
                await fetcher.get(Request(f"{server.url}/p"))

        await fetcher.get(Request(f"{server.url}/p"))
        asking = asyncio.gather(*(ask() for _ in range(12)))
        await asyncio.sleep(0)
        await fetcher.client.lend(3)
        sent, server.most_at_once = fetcher.requests, 0
        await asking
        return sent

    assert using(source_for(server.url, concurrency=4), work) <= 16
    assert server.most_at_once == 1
