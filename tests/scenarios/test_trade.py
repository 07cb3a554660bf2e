"""Catalogs with a rhythm of their own: quiet on their trade, and loud on one mistake."""

import json
import random
import shlex

import pytest
from click.testing import CliRunner
from support.job import causes, kinds

import stocktake
from stocktake.cli import main
from stocktake.model.times import DAY

SOURCE = """name = "feed"
[item]
key = "sku"
segment = "shelf"
[fields]
sku = {}
shelf = {}
title = {}
price = { type = "price" }
was = { type = "price", required = false, allow_empty = true }
offer = { required = false, allow_empty = true }
"""


class Feed:
    """Another scraper's rows, one file a day."""

    def __init__(self, folder, size=300):
        self.source, self.now, self.rng = folder / "feed.toml", 1.7e9, random.Random(7)
        self.source.write_text(SOURCE)
        self.rows = [self.new(at) for at in range(size)]

    def new(self, at):
        price = round(round(self.rng.lognormvariate(3.5, 0.8)) + 4.99, 2)
        return {"sku": f"A{at}", "shelf": f"S{at % 6}", "title": f"Lamp {at}", "price": price}

    def day(self, rows=None):
        self.now += DAY
        rows = self.rows if rows is None else rows
        return stocktake.ingest(self.source, rows, complete=True, clock=lambda: self.now)

    def review(self, verdict=None, **which):
        return stocktake.review(self.source, verdict=verdict, clock=lambda: self.now + 1, **which)

    def prices(self):
        return {row["sku"]: row["price"] and float(row["price"]) for row in self.exported()}

    def exported(self):
        return stocktake.export(self.source)

    def scaled(self, factor, count=None):
        """`factor` may be a function, which gives one for each row."""
        pick = factor if callable(factor) else lambda: factor
        moved = [row | {"price": round(row["price"] * pick(), 2)} for row in self.rows[:count]]
        return moved + self.rows[len(moved) :]

    def is_written(self, rows):
        return self.prices() == {row["sku"]: row["price"] for row in rows}


@pytest.fixture
def feed(tmp_path):
    made = Feed(tmp_path)
    assert made.day().alerts == []
    return made


@pytest.mark.parametrize(("factor", "count"), [(100, 5), (0.01, 120), (3, 20), (1 / 12, 300)])
def test_a_group_that_moves_by_one_factor_is_held_however_long_it_lasts(feed, factor, count):
    feed.rows[-1]["price"] = 40
    for _ in range(5):
        report = feed.day(feed.scaled(factor, count))
        assert (causes(report), len(report.alerts)) == ({("price", "drift")}, 1)
    assert report.fields["price"].held >= count
    assert all(feed.prices()[row["sku"]] == row["price"] for row in feed.rows[:-1])
    assert feed.day().alerts == []


def test_a_hold_covers_no_later_change_and_hides_no_new_fault(feed):
    rows = feed.scaled(100, 30)
    (first,) = feed.day(rows).alerts
    rows[40] = rows[40] | {"price": rows[40]["price"] + 1}
    assert [alert.id for alert in feed.day(rows).alerts] == [first.id]
    assert feed.prices()["A40"] == rows[40]["price"]
    rows[100:125] = [row | {"price": row["price"] * 3} for row in rows[100:125]]
    report = feed.day(rows)
    assert (report.fields["price"].held, report.alerts[0].id != first.id) == (55, True)


@pytest.mark.parametrize("count", [100, 300])
@pytest.mark.parametrize("paid", [(0.3, 0.5, 0.7), (0.1, 0.2, 0.25, 0.4), None])
def test_a_deep_sale_and_its_end_are_written(feed, paid, count):
    sale = feed.scaled(lambda: feed.rng.choice(paid) if paid else feed.rng.uniform(0.3, 0.9), count)
    for rows in sale, feed.rows:
        assert feed.day(rows).alerts == []
        assert feed.is_written(rows)


def test_a_list_price_vouches_for_a_sale_by_one_factor(feed):
    sale = [
        new | {"was": old["price"]} for new, old in zip(feed.scaled(0.3), feed.rows, strict=True)
    ]
    for rows in sale, [row | {"was": None} for row in feed.rows]:
        assert feed.day(rows).alerts == []
        assert feed.is_written(rows)


def test_the_end_of_an_accepted_sale_needs_no_review(feed):
    assert feed.day(feed.scaled(0.3, 60)).alerts
    feed.review("accept")
    assert feed.day().alerts == []


def test_where_deep_sales_are_usual_one_more_is_trade_and_cents_are_not(feed):
    feed.day(feed.scaled(lambda: feed.rng.choice((0.2, 0.25, 0.4, 0.5)), 80))
    feed.day()
    assert feed.day(feed.scaled(0.25, 140)).alerts == []
    feed.day()
    assert feed.day(feed.scaled(100, 8)).fields["price"].held == 8


def test_a_sale_that_was_held_is_written_once_others_show_that_they_are_usual(feed):
    rows = feed.scaled(0.25, 40)
    assert feed.day(rows).fields["price"].held == 40
    rows[50:90] = feed.scaled(lambda: feed.rng.choice((0.15, 0.2, 0.3, 0.4)))[50:90]
    assert feed.day(rows).alerts == []
    assert feed.is_written(rows)


def test_prices_of_other_items_are_held(feed):
    prices = [row["price"] for row in feed.rows]
    feed.day([row | {"price": prices[at - 1]} for at, row in enumerate(feed.rows)])
    assert feed.is_written(feed.rows)


def test_real_prices_that_replace_a_placeholder_are_a_repair(tmp_path):
    feed = Feed(tmp_path)
    feed.day([row | {"price": 9999, "title": "Loading"} for row in feed.rows])
    assert feed.day().alerts == []
    assert feed.is_written(feed.rows)


def test_rivals_may_match_a_price(tmp_path):
    feed = Feed(tmp_path)
    feed.day([row | {"price": 1.4 + at / 1000} for at, row in enumerate(feed.rows)])
    assert feed.day([row | {"price": 1.559} for row in feed.rows]).alerts == []


def test_a_small_catalog_may_not_collapse(tmp_path):
    feed = Feed(tmp_path, 12)
    feed.day()
    report = feed.day([row | {"price": 6.95, "title": "Cookies"} for row in feed.rows])
    assert causes(report) == {("price", "collapse"), ("title", "collapse")}
    assert len(report.alerts) == 1


def test_text_that_changes_often_is_trade(feed):
    for day in range(8):
        for row in feed.rows:
            if feed.rng.random() < 0.1 or not day or (day == 7 and row["shelf"] == "S1"):
                row["offer"] = f"{feed.rng.randrange(10**6)} points"
        assert feed.day().alerts == []


def test_a_time_in_a_text_column_may_move_on(feed):
    for day in 1, 2:
        rows = [
            row | {"offer": f"2026-03-0{day}T10:{at % 60:02}"} for at, row in enumerate(feed.rows)
        ]
        assert feed.day(rows).alerts == []


def test_a_lone_tenfold_move_alerts_only_where_it_is_unheard_of(feed):
    for factor in 1.1, 1, 1.1, 1:
        feed.day(feed.scaled(factor))
    slip = feed.scaled(0.05, 1)
    assert [len(feed.day(slip).alerts) for _ in range(3)] == [1, 0, 0]
    assert feed.is_written(feed.rows)
    feed.day(slip)
    assert feed.is_written(slip)


def test_a_cut_file_is_told_once_each_time_and_its_third_sighting_is_the_new_level(feed):
    for _ in range(3):
        (alert,) = feed.day(feed.rows[:200]).alerts
        assert (alert.kind, alert.cause, len(alert.keys)) == ("segment_drop", "unknown", 3)
        assert feed.day(feed.rows[:200]).alerts == []
        assert "segment_drop" in kinds(stocktake.status(feed.source)[0].notices)
        assert len(feed.prices()) == 300
        feed.day()
    assert [len(feed.day(feed.rows[:200]).alerts) for _ in range(5)] == [1, 0, 0, 0, 0]
    assert len(feed.prices()) == 200


def test_a_missing_segment_is_retired_only_by_a_review(feed):
    rest = [row for row in feed.rows if row["shelf"] != "S2"]
    assert [len(feed.day(rest).alerts) for _ in range(6)] == [1, 0, 0, 0, 0, 0]
    assert len(feed.prices()) == 300
    assert [(group.field, group.count) for group in feed.review("accept").held] == [("_status", 50)]
    assert feed.is_written(rest)


def test_what_was_sold_while_a_segment_was_missing_is_retired_on_its_return(feed):
    feed.day([row for row in feed.rows if row["shelf"] not in ("S1", "S2", "S3")])
    back = [row for row in feed.rows[12:] if row["shelf"] not in ("S2", "S3")]
    assert [len(feed.day(back).alerts) for _ in range(5)] == [0] * 5
    assert "A1" not in feed.prices() and "A2" in feed.prices()


def test_high_turnover_is_trade_and_a_change_of_keys_is_not(feed):
    serial, alerts = iter(range(1_000, 10_000)), []
    for _ in range(12):
        share = feed.rng.uniform(0.03, 0.15)
        feed.rows = [row for row in feed.rows if feed.rng.random() > share]
        feed.rows += [feed.new(next(serial)) for _ in range(feed.rng.randint(15, 40))]
        alerts += feed.day().alerts
    assert alerts == []
    assert len(feed.prices()) < 1.2 * len(feed.rows)
    respelled = [row | {"sku": row["sku"].lower()} for row in feed.rows[:180]]
    assert kinds(feed.day(respelled + feed.rows[180:]).alerts) == {"keys_replaced"}


def test_a_surprise_is_told_once_and_again_when_it_worsens(feed):
    def with_twins(count):
        return feed.day([*feed.rows, *(row | {"title": "Stool"} for row in feed.rows[:count])])

    assert [len(with_twins(count).alerts) for count in (1, 1, 0, 2, 12, 12)] == [1, 0, 0, 0, 1, 0]
    assert kinds(feed.review().notices) == {"key_collision"}


def test_a_patchy_field_is_told_once_and_a_lost_one_stands(feed):
    def without(count):
        return feed.day([row | {"price": None} for row in feed.rows[:count]] + feed.rows[count:])

    assert [len(without(n).alerts) for n in (30, 31, 29, 90, 90, 300, 300)] == [1, 0, 0, 1, 0, 1, 1]


def test_one_cause_is_one_alert_whose_command_works_as_printed(feed, monkeypatch):
    (alert,) = feed.day([{"sku": row["sku"], "shelf": row["shelf"]} for row in feed.rows]).alerts
    assert [part.field for part in alert.each] == ["title", "price"]
    assert len(alert.keys) == 3 and all(key in alert.message for key in alert.keys)
    monkeypatch.chdir("/")
    command = shlex.split(alert.next_step.split("`")[1])
    assert CliRunner().invoke(main, command[1:]).exit_code == 0


@pytest.mark.parametrize("way", ["revert", "accept"])
def test_a_rejection_shows_on_its_items_and_can_be_taken_back(feed, way):
    rows = feed.scaled(3, 30)
    feed.day(rows)
    feed.now += 3600
    run = feed.review("reject").run
    last = stocktake.why(feed.source, "A1", "price").observations[-1]
    assert (last.run, last.verdict, last.observed_at) == (
        run,
        "rejected",
        "2023-11-16T23:13:21.000Z",
    )
    assert feed.day(rows).alerts == []
    assert [group.count for group in feed.review().rejected] == [30]
    if way == "revert":
        stocktake.revert(feed.source, run, clock=lambda: feed.now + 1)
        assert [group.count for group in feed.review().held] == [30]
    feed.review("accept", rejected=way == "accept")
    assert feed.is_written(rows)


def test_a_reverted_acceptance_is_reviewed_again_and_counts_once(feed):
    rows = feed.scaled(3, 30)
    feed.day(rows)
    for _ in range(2):
        stocktake.revert(feed.source, feed.review("accept").run, clock=lambda: feed.now + 1)
        assert [group.count for group in feed.review().held] == [30]
        assert kinds(feed.review().alerts) == {"held"}
        assert feed.is_written(feed.rows)
    feed.review("accept")
    assert feed.review("accept").run is None
    feed.rows = rows
    assert feed.day(feed.scaled(3, 30)).fields["price"].held == 30


def test_an_accepted_alert_stands_again_once_that_is_reverted(feed):
    blank = [row | {"price": None} for row in feed.rows]
    feed.day(blank)
    run = feed.review("accept").run
    assert feed.day(blank).alerts == []
    stocktake.revert(feed.source, run, clock=lambda: feed.now + 1)
    assert kinds(feed.review().alerts) == kinds(feed.day(blank).alerts) == {"field_coverage"}


def test_a_backtest_names_the_day_and_leaves_no_ledger(tmp_path):
    feed, folder = Feed(tmp_path, 60), tmp_path / "past"
    folder.mkdir()
    for day, rows in enumerate([feed.rows, feed.scaled(100, 9), feed.scaled(100, 9), feed.rows], 8):
        (folder / f"feed-2026-03-{day:02}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "feed-2026-03-12.jsonl").write_text("<html>")
    days = stocktake.backtest(feed.source, folder).days
    assert [(len(day.alerts), len(day.new_alerts)) for day in days[:4]] == [
        (0, 0),
        (1, 1),
        (1, 0),
        (0, 0),
    ]
    assert (days[1].date, days[1].held[0].count, bool(days[4].refused)) == ("2026-03-09", 9, True)
    said = CliRunner().invoke(main, ["backtest", str(feed.source), str(folder)]).output
    assert "2026-03-09" in said and "2026-03-10" not in said and "3 of 5 runs" in said
    assert sorted(path.name for path in tmp_path.iterdir()) == ["feed.toml", "past"]
