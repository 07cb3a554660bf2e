"""Undoing a run, backups, pruning, checking and status."""

import hashlib
import sqlite3
import threading
from contextlib import closing
from decimal import Decimal

import pytest
from support import shop as faults

import stocktake
from stocktake.model.times import DAY


def raise_prices(job, skus, by=1):
    for sku in skus:
        job.shop.products[sku].price += by


def test_revert_restores_values_arrivals_and_removals_as_new_history(job):
    arrival = job.shop.products.pop("LS-1030")
    job.run()
    before = job.shop.truth()
    raise_prices(job, job.shop.skus[:3])
    del job.shop.products["LS-1010"]
    job.shop.products[arrival.sku] = arrival
    job.run()
    after = job.rows(everything=True)

    done = stocktake.revert(job.source, 3)

    assert (done.run, done.values, done.statuses, done.superseded) == (4, 3, 2, 0)
    assert job.differences(before) == {}
    assert job.rows()["LS-1001"]["_unknown"] == ["price"]
    assert job.rows(everything=True, as_of=3) == after
    assert {change.kind for change in job.changes(3)} == {"reverted", "gone", "returned"}
    assert job.why("LS-1001")[-1].content_hash == job.why("LS-1001")[0].content_hash
    job.quiet_run()


def test_revert_keeps_what_a_later_run_changed_again(job):
    first = job.shop.truth()
    raise_prices(job, ["LS-1001", "LS-1002"])
    job.run()
    raise_prices(job, ["LS-1002"])
    job.run()
    assert stocktake.revert(job.source, 2).superseded == 1
    assert job.differences(job.shop.truth() | {"LS-1001": first["LS-1001"]}) == {}
    assert stocktake.revert(job.source, 2).run is None


def test_reverting_an_accepted_parser_holds_it_again_and_lets_the_old_one_pass(job):
    job.edit(fields={"price": '{ select = "span.price", type = "price", scale = 3 }'})
    job.run()
    stocktake.revert(job.source, job.accept().run)
    assert job.run().fields["price"].held == 30
    job.edit()
    job.quiet_run()


def test_reverting_the_first_run_empties_the_export(job):
    stocktake.revert(job.source, 1)
    assert job.rows() == {}
    job.quiet_run()


def test_reverting_a_run_that_does_not_exist(job):
    with pytest.raises(stocktake.UsageError, match="no run 7"):
        stocktake.revert(job.source, 7)


def test_a_backup_taken_during_a_run_restores_whole(job, tmp_path):
    before, taken = job.shop.truth(), []
    raise_prices(job, job.shop.skus[:5])

    def back_up(reply):
        taken.append(stocktake.backup(job.source, tmp_path / "copy.db"))
        return reply

    job.shop.spoil(back_up, "LS-1020")
    job.run()
    job.shop.faults.clear()
    assert [backup.run for backup in taken] == [1]
    live, job.db = job.db, tmp_path / "copy.db"
    assert stocktake.check(job.source, db=job.db).problems == []
    assert job.differences(before) == {}
    assert stocktake.backup(job.source, job.db, db=live).run == 2
    assert job.quiet_run().run == 3


@pytest.mark.parametrize("name", ["shop.db", "shop.toml"])
def test_a_backup_replaces_nothing_but_an_older_backup(job, name):
    with pytest.raises(stocktake.UsageError, match="not an older backup"):
        stocktake.backup(job.source, job.folder / name)
    job.quiet_run()


def stamp_pages(job, text):
    job.shop.on_items = faults.rewrite("</body>", f"<!-- {text} --></body>")


def test_after_prune_every_change_and_latest_reading_has_its_page(job):
    for day in range(3):
        stamp_pages(job, day)
        raise_prices(job, job.shop.skus[day : day + 2])
        job.run()
    job.shop.spoil(faults.server_error, "LS-1020")
    job.shop.spoil(faults.no_price, "LS-1021")
    stamp_pages(job, "last")
    job.run()

    assert stocktake.prune(job.source).pages_dropped > 60

    cited = {change.content_hash for change in job.changes(0)}
    for sku in job.shop.skus:
        cited |= {seen.content_hash for seen in job.why(sku) if seen.decision != "unknown"}
    for name in cited:
        assert hashlib.sha256(stocktake.page(job.source, name)).hexdigest() == name
    assert stocktake.check(job.source).problems == []


def test_other_pages_go_by_themselves_after_two_weeks(job):
    names = []
    for day, wait in enumerate((1, 10, 5)):
        stamp_pages(job, day)
        job.run(wait)
        names.append(job.why("LS-1020")[-1].content_hash)
    assert stocktake.page(job.source, names[1])
    with pytest.raises(stocktake.UsageError, match="pruned"):
        stocktake.page(job.source, names[0])


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        ("UPDATE bodies SET body = x'00' WHERE rowid = 9", "match their hash"),
        ("UPDATE items SET vals = '{}' WHERE key = 'LS-1004'", "LS-1004"),
        ("DELETE FROM evidence WHERE id = 9", "evidence is missing"),
        ("DELETE FROM items WHERE key = 'LS-1004'", "only in part"),
    ],
)
def test_check_names_the_damage(job, damage, said):
    with closing(sqlite3.connect(job.folder / "shop.db")) as db, db:
        db.execute(damage)
    done = job.command("check")
    assert done.returncode == 3
    assert said in done.stdout


def test_a_retry_fetches_only_the_unknown_and_is_no_second_sighting(new_job):
    job = new_job()
    job.shop.spoil(faults.server_error, "LS-1003")
    job.run()
    job.shop.spoil(faults.server_error, "LS-1001")
    job.shop.spoil(faults.status(404), "LS-1002")
    job.shop.products["LS-1001"].price += 1
    job.run()
    job.shop.faults = {"/products/LS-1002": faults.status(404)}

    report = job.run(0, retry=True)

    asked = {visit.path for visit in job.shop.visits} - {"/robots.txt"}
    assert asked == {f"/products/LS-100{n}" for n in (1, 2, 3)}
    assert (report.kind, report.items.new, report.items.gone) == ("retry", 1, 0)
    assert job.differences() == {}
    assert [sku for sku, row in job.rows().items() if row["_unknown"]] == ["LS-1002"]


def test_status_tells_job_success_from_field_coverage(collected):
    job = collected(extra='[alerts]\nevery = "1d"')
    job.shop.spoil(faults.no_price, *job.shop.skus[:15])
    job.run()
    [found] = stocktake.status(job.source, clock=job.clock)
    assert (found.health, found.job_success) == ("alerts", 1)
    assert (found.field_coverage["price"], found.latest_field_coverage["price"]) == (0.75, 0.5)
    [late] = stocktake.status(job.source, clock=lambda: job.clock() + 1.2 * DAY)
    assert late.health == "overdue"
    metrics = job.command("status", "--prometheus").stdout
    assert 'stocktake_field_coverage_ratio{field="price",source="shop"} 0.5\n' in metrics
    assert job.command("status").returncode == 3


def test_a_stopped_job_counts_against_job_success_and_is_resumed(job):
    stop = threading.Event()
    stop.set()
    with pytest.raises(stocktake.Interrupted):
        job.run(stop=stop)
    [found] = stocktake.status(job.source, clock=job.clock)
    assert (found.health, found.job_success) == ("failing", 0.5)
    assert job.quiet_run(after_days=0).resumed


def test_one_broken_source_hides_no_other(job):
    found = stocktake.status([job.source, job.folder / "missing.toml"], clock=job.clock)
    assert [one.health for one in found] == ["unreadable", "healthy"]


def test_the_feed_follows_a_saved_position_with_no_gap_or_repeat(job):
    follow = "changes", "--position", str(job.folder / "position")
    assert len(job.reported(*follow)["changes"]) == 30
    assert job.reported(*follow)["changes"] == []
    raise_prices(job, ["LS-1001"])
    job.run()
    [change] = job.reported(*follow)["changes"]
    assert Decimal(str(change["value"])) == job.shop.products["LS-1001"].price
