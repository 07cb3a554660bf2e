import json

import pytest
from support import shop as faults
from support.job import kinds
from support.server import Reply, Server

import stocktake

WATCH = 'watch = [{ field = "price", when = "drops", by = 0.1 }, { when = "gone" }]'


@pytest.fixture
def inbox(monkeypatch):
    with Server() as server:
        server.messages, server.is_down = [], False

        def receive(seen):
            if not server.is_down:
                server.messages.append(json.loads(seen.body))
            return Reply(status=500 if server.is_down else 200)

        server.on("*", receive)
        monkeypatch.setenv("HOOK", server.url.replace("http://", "json://") + "/s3cret-path")
        yield server


@pytest.fixture
def job(collected, inbox):
    return collected(extra=f'[alerts]\nnotify = ["${{env.HOOK}}"]\n{WATCH}')


def test_an_alert_is_sent_when_it_opens_and_when_it_clears(job, inbox):
    job.shop.spoil(faults.no_price, *job.shop.skus[:10])
    job.run()
    job.run()
    job.shop.faults.clear()
    job.run()
    job.run()
    titles = [message["title"] for message in inbox.messages]
    assert titles == ["shop, run 2: 1 new alert", "shop, run 4: 1 cleared alert"]
    assert b"s3cret" not in (job.folder / "shop.db").read_bytes()


def test_chosen_changes_are_sent_and_an_unknown_never_is(job, inbox):
    job.shop.products["LS-1001"].reduce(20)
    job.shop.products["LS-1002"].reduce(5)
    job.shop.spoil(faults.cut_in_price, "LS-1003")
    del job.shop.products["LS-1004"]
    job.run()
    [message] = inbox.messages
    lines = message["message"].splitlines()
    assert [line.split(" went ")[0] for line in lines] == [
        "LS-1001 (Enamel kettle): price",
        "LS-1004 (Cloth notebook): gone",
    ]


def test_a_failed_message_costs_no_run_and_goes_with_the_next(job, inbox):
    inbox.is_down = True
    job.shop.products["LS-1001"].reduce(20)
    assert "not_notified" in kinds(job.quiet_run().notices)
    inbox.is_down = False
    job.quiet_run()
    job.quiet_run()
    assert ["LS-1001" in message["message"] for message in inbox.messages] == [True]


def test_a_title_mentions_no_one(job, inbox):
    job.edit(extra='[alerts]\nnotify = ["${env.HOOK}"]\nwatch = [{ field = "title" }]')
    job.shop.products["LS-1001"].title = "@everyone <!channel> [a](http://b)"
    job.run()
    said = inbox.messages[0]["message"]
    assert "everyone" in said
    assert not any(mark in said for mark in ("@everyone", "<!", "]("))


def test_a_bad_address_is_refused_before_any_request(new_job):
    job = new_job(extra='[alerts]\nnotify = ["nonsense"]')
    with pytest.raises(stocktake.SourceError, match=r"alerts.notify\[0\]"):
        job.run()
    assert job.shop.visits == []
