import json
import threading
import time
from itertools import islice

import pytest
from click.testing import CliRunner
from support.shop import Shop, no_price

import stocktake
from stocktake.cli import main


@pytest.fixture
def shops(tmp_path, inbox):
    with Shop(20) as a, Shop(30) as b:
        for name, shop in ("a", a), ("b", b):
            path = shop.source(tmp_path, extra=f'[alerts]\nnotify = ["{inbox.address}"]')
            (tmp_path / f"{name}.toml").write_text(path.read_text().replace('"shop"', f'"{name}"'))
            path.unlink()
        yield a, b


def command(*words):
    return CliRunner().invoke(main, list(map(str, words)))


def test_a_folder_runs_as_one_with_the_worst_first_and_one_message(shops, tmp_path, inbox):
    assert stocktake.run(tmp_path).healthy
    (tmp_path / "c.toml").write_text("feilds = 1")
    shops[1].spoil(no_price, *shops[1].skus[:10])
    for _ in range(2):
        done = command("run", tmp_path)
    assert done.exit_code == 2
    assert [line.split()[0] for line in done.output.splitlines()[1:4]] == ["c.toml", "b", "a"]
    [message] = inbox.messages
    assert message["title"] == "2 sources: 2 new alerts"
    assert "feilds" in message["message"]


def test_sources_run_at_the_same_time(shops, tmp_path):
    both = threading.Barrier(2, timeout=10)

    def meet(reply):
        both.wait()
        return reply

    for shop in shops:
        shop.spoil(meet, shop.skus[0])
    assert stocktake.run([tmp_path / "a.toml", tmp_path / "b.toml"]).healthy
    assert not both.broken


def test_the_feed_of_a_folder_names_its_source_and_keeps_a_position(shops, tmp_path):
    words = "changes", tmp_path, "--jsonl", "--position", tmp_path / "position"
    stocktake.run(tmp_path)
    assert len(command(*words).stdout.splitlines()) == 50
    shops[1].products["LS-1001"].reduce(5)
    stocktake.run(tmp_path)
    [change] = map(json.loads, command(*words).stdout.splitlines())
    assert (change["source"], change["key"]) == ("b", "LS-1001")
    assert command(*words).stdout == ""


def test_commands_for_one_source_take_turns_over_a_folder(shops, tmp_path):
    stocktake.run(tmp_path / "b.toml")
    done = command("check", tmp_path, "--json")
    said = json.loads(done.stdout)
    assert [(one["source"], one["items"]) for one in said["sources"]] == [("b", 30)]
    assert ([one["source"] for one in said["failures"]], done.exit_code) == (["a"], 2)
    assert [one.health for one in stocktake.status(tmp_path)] == ["never_run", "healthy"]


def test_a_schedule_runs_only_the_sources_that_are_due(shops, tmp_path):
    stocktake.run(tmp_path / "a.toml", clock=time.time)
    (done,) = islice(stocktake.run_every(tmp_path, "1h"), 1)
    assert [report.source for report in done.reports] == ["b"]
