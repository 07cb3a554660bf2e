import itertools
import os
import threading
import time

import pytest
from support import shop as faults
from support.cluster import Cluster
from support.fetching import source_for
from support.job import Job
from support.postgres import query, shared_server
from support.server import Reply, Server, redirect
from support.shop import Shop

import stocktake

pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started.add_workers(2, SHOP_TOKEN="the-workers-own")


@pytest.fixture
def shop():
    with Shop(130) as opened:
        yield opened


def without_times(rows):
    return {sku: row | {"_last_seen_at": 0, "_confirmed_at": 0} for sku, row in rows.items()}


def test_hints_and_their_audit_work_through_a_cluster(cluster, shop, tmp_path):
    routes = {"search": faults.ROUTES["search"] + 'hint = "span.price"\n'}
    job = Job(shop, tmp_path, routes=routes, extra="[contract]\ncurrent_floor = 0.8\n")
    job.quiet_run(cluster=cluster.address)
    shop.products[shop.skus[0]].price += 1
    fresh = job.quiet_run(cluster=cluster.address).freshness
    assert (fresh.due, fresh.sampled, fresh.skipped) == ({"hint": 1}, 30, 99)
    for sku in shop.skus[::2]:
        shop.products[sku].in_stock ^= True
    assert job.run(cluster=cluster.address).fields["stock"].changed == 65


def test_the_export_equals_a_single_process_s(cluster, shop, tmp_path):
    alone, together = (Job(shop, tmp_path, str(tmp_path / name)) for name in ("a.db", "b.db"))
    for day in range(3):
        shop.on_items = faults.rewrite("</body>", f"<!-- {day} {'filler ' * 400}--></body>")
        ours, theirs = alone.run(), together.run(cluster=cluster.address)
        assert (theirs.items, theirs.fields) == (ours.items, ours.fields)
        assert theirs.requests == len(shop.visits)
        assert without_times(together.rows()) == without_times(alone.rows())
        shop.products[shop.skus[day]].price += 1
        shop.spoil(faults.cut_in_price, shop.skus[10 + day])
        del shop.products[shop.skus[20]]
    assert stocktake.check(together.source, db=together.db).problems == []


def arrivals(shop):
    times = []
    shop.intercept = lambda visit, reply: times.append(time.monotonic()) or reply
    return times


def test_the_rate_holds_across_workers(cluster, shop, tmp_path):
    times = arrivals(shop)
    Job(shop, tmp_path, http={"rate": 50}).quiet_run(cluster=cluster.address)
    assert (len(times) - 1) / (times[-1] - times[0]) <= 52


def test_retry_after_pauses_every_worker(cluster, shop, tmp_path):
    times = arrivals(shop)
    shop.on_items = faults.slow(0.02)
    refused, refuse = [], faults.status(429, Retry_After="2")
    once = faults.times(1, lambda reply: refused.append(time.monotonic()) or refuse(reply))
    shop.spoil(once, "LS-1020")
    Job(shop, tmp_path, http={"retries": 1, "backoff": 0.01}).quiet_run(cluster=cluster.address)
    later = [at - refused[0] for at in times if at > refused[0]]
    assert sum(delay < 1.9 for delay in later) < 30 < len(later)  # only those already under way


def test_workers_use_their_own_secrets(cluster, shop, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "the-coordinators")
    monkeypatch.setenv("ONLY_HERE", "no-worker-needs-this")
    extra = '[archive]\nstore = "${env.ONLY_HERE}"'
    job = Job(shop, tmp_path, http={"headers": '{ X-Token = "${env.SHOP_TOKEN}" }'}, extra=extra)
    job.quiet_run(cluster=cluster.address)
    sent = {visit.headers["x-token"] for visit in shop.visits if "/products/" in visit.path}
    assert sent == {"the-workers-own"}

    job.edit(http={"headers": '{ X-Token = "${env.ONLY_HERE}" }'})
    with pytest.raises(stocktake.UsageError, match=r"On the worker .*ONLY_HERE is not set"):
        job.run(cluster=cluster.address)


def at_page(shop, number, act):
    pages = itertools.count()
    shop.on_items = lambda reply: (next(pages) == number and act()) or faults.slow(0.01)(reply)


def test_a_stopped_run_loses_only_a_second_s_work(cluster, shop, tmp_path):
    job, stop = Job(shop, tmp_path, http={"concurrency": 4}), threading.Event()
    pages, slow = itertools.count(), faults.slow(0.1)
    shop.on_items = lambda reply: (next(pages) == 100 and stop.set()) or slow(reply)
    with pytest.raises(stocktake.Interrupted):
        job.run(cluster=cluster.address, stop=stop)
    shop.on_items = faults.slow(0)
    # 30 were left, and four slots read at most 40 a second. The rest are the listings.
    assert job.quiet_run(after_days=0).requests <= 30 + 40 + 10


def restart_postgres(job):
    query(job.db, "CHECKPOINT")  # staged work reaches the disk within a second anyway
    shared_server().stop("immediate")
    shared_server().start()


@pytest.mark.parametrize(
    ("db", "victim"), [("sqlite", "coordinator"), ("postgres", "database")], indirect=["db"]
)
def test_a_run_that_was_cut_short_counts_each_change_once(cluster, shop, tmp_path, db, victim):
    job, reached, released = Job(shop, tmp_path, db), threading.Event(), threading.Event()
    job.quiet_run(after_days=0)
    before = shop.truth()
    for product in list(shop.products.values())[::10]:
        product.price += 1
    at_page(shop, 100, lambda: reached.set() or not released.wait(60))
    with job.start("run", "--cluster", cluster.address) as process:
        assert reached.wait(120)
        process.kill() if victim == "coordinator" else restart_postgres(job)
        released.set()
        assert "Traceback" not in process.communicate(timeout=120)[1]
    assert job.differences(before) == {}
    report = job.quiet_run(after_days=0, cluster=cluster.address)
    price = report.fields["price"]
    assert (report.run, report.resumed, price.changed, price.unchanged) == (2, True, 13, 117)
    assert len(job.changes(since=1)) == 13
    assert stocktake.check(job.source, db=db).problems == []


def test_what_goes_wrong_with_a_cluster(shop, tmp_path):
    job = Job(shop, tmp_path)
    with Cluster(tmp_path) as own:
        stop = threading.Event()
        threading.Timer(0.5, stop.set).start()
        with pytest.raises(stocktake.Interrupted):  # while it waits for a worker
            job.run(cluster=own.address, stop=stop)

        own.add_workers(2)
        at_page(shop, 30, own.workers[0].kill)
        report = job.quiet_run(cluster=own.address)
        assert (report.items.new, report.fields["price"].changed) == (130, 130)

        other = tmp_path / "site" / "stocktake-9.9.dist-info"
        other.mkdir(parents=True)
        (other / "METADATA").write_text("Name: stocktake\nVersion: 9.9\n")
        own.add_workers(1, PYTHONPATH=str(other.parent))
        with pytest.raises(stocktake.UsageError, match=r"has stocktake 9\.9"):
            job.run(cluster=own.address)
        own.workers[-1].terminate()
        own.workers[-1].wait()

        at_page(shop, 30, own.scheduler.kill)
        with pytest.raises(stocktake.StocktakeError, match="next run resumes"):
            job.run(cluster=own.address)
    assert job.quiet_run().run == 2


def test_each_worker_logs_in_for_itself(cluster, tmp_path):
    logins = itertools.count()

    def log_in(seen):
        if seen.method == "GET":
            return Reply('<form method="post"><input name="password"></form>')
        assert seen.body == b"password=open-sesame"
        return redirect("/home", 303, Set_Cookie=f"session={next(logins)}")

    def page(seen):
        if "session=" not in seen.headers.get("Cookie", ""):
            return redirect("/login")
        return Reply(f"<html><body><h1>{seen.path}</h1></body></html>")

    with Server() as server:
        links = "".join(f"<url><loc>{server.url}/p/{n}</loc></url>" for n in range(40))
        server.on("/sitemap.xml", Reply(f"<urlset>{links}</urlset>"))
        server.on("/robots.txt", Reply())
        server.on("/login", log_in)
        server.on("*", page)
        login = {"url": f"{server.url}/login", "form": {"password": "open-sesame"}}
        source = source_for(server.url, {"login": login})
        report = stocktake.run(source, db=tmp_path / "a.db", cluster=cluster.address)
        sessions = {seen.headers["Cookie"] for seen in server.seen if "/p/" in seen.path}
    assert (report.items.new, sessions) == (40, {"session=1", "session=2"})


def test_a_parser_is_sent_to_the_workers(cluster, shop, tmp_path):
    job = Job(shop, tmp_path, fields={"reader": '{ type = "integer" }'})
    job.source = stocktake.load_source(job.source, parser=lambda _: {"reader": os.getpid()})
    job.run(cluster=cluster.address)
    assert {row["reader"] for row in job.rows().values()} == {w.pid for w in cluster.workers}
