"""Worker processes on this machine give what one process would have read."""

import itertools
import subprocess
import sys
import time

import psutil
import pytest
from support import shop as faults

from stocktake.collect import pool
from stocktake.model.staged import Visit


@pytest.fixture
def db():
    return None  # workers never touch the ledger


def workers_of(process):
    children = (child for child in process.children() if child.status() != psutil.STATUS_ZOMBIE)
    return [child for child in children if "popen_loky" in " ".join(child.cmdline())]


@pytest.fixture
def done_by_workers(monkeypatch):
    results, receive = [], pool.Executor._receive

    def noted(self, queue, done, seconds):
        results.extend(done.results.values())
        receive(self, queue, done, seconds)

    monkeypatch.setattr(pool.Executor, "_receive", noted)
    return results


def test_values_and_faults_are_read_alike(collected, done_by_workers):
    job = collected(60)
    for product in list(job.shop.products.values())[::10]:
        product.price += 1
    job.shop.spoil(faults.cut_in_price, "LS-1033")
    job.shop.spoil(faults.sign_in_wall, "LS-1032")
    report = job.run(workers=1)
    assert report.fields["price"].reasons == {"partial": 1, "auth_wall": 1}
    assert (report.fields["price"].changed, job.differences()) == (6, {})
    assert report.requests == len(job.shop.visits)
    assert [visit.path for visit in job.shop.visits].count("/robots.txt") == 1
    assert len(done_by_workers) >= 10
    unchanged = [v for v in done_by_workers if isinstance(v, Visit) and v.capture.status == 304]
    assert {visit.known for visit in unchanged} == {None}  # so none was parsed again


def test_the_rows_of_an_api_are_read_alike(new_job, done_by_workers):
    assert new_job(910, routes=("api",)).quiet_run(workers=1).items.new == 910
    assert done_by_workers


def test_the_rate_and_the_site_s_cookies_hold_on_workers(new_job, done_by_workers):
    job, times = new_job(40, http={"rate": 100}), []

    def watch(visit, reply):
        times.append(time.monotonic())
        if "/products/" not in visit.path:
            reply.headers["Set-Cookie"] = "market=de; Path=/"
        return reply

    job.shop.intercept = watch
    job.quiet_run(workers=1)
    assert done_by_workers
    assert (len(times) - 1) / (times[-1] - times[0]) <= 105
    pages = [visit for visit in job.shop.visits if "/products/" in visit.path]
    assert {visit.headers["cookie"] for visit in pages} == {"market=de"}


def test_a_killed_worker_costs_no_page(new_job):
    job, pages, killed = new_job(60), itertools.count(), []

    def kill(reply):
        if next(pages) == 10:
            killed.extend(worker.kill() for worker in workers_of(psutil.Process()))
        return reply

    job.shop.on_items = kill
    assert job.quiet_run(workers=1).items.new == 60
    assert killed


def test_a_script_is_not_run_again_and_its_workers_die_with_it(new_job, tmp_path):
    job, pages, workers = new_job(60), itertools.count(), []
    script = tmp_path / "script.py"
    (folder := tmp_path / "sources").mkdir()
    (folder / "pickle.py").write_text("print('the working folder was imported')")
    script.write_text(
        "import multiprocessing, sys, stocktake\n"
        "multiprocessing.set_start_method('spawn')\n"
        "print('began', flush=True)\n"
        "stocktake.run(sys.argv[1], workers=1)\n"
    )

    def kill(reply):
        if next(pages) == 30:
            workers.extend(workers_of(psutil.Process(process.pid)))
            process.kill()
        return reply

    job.shop.on_items = kill
    process = subprocess.Popen(
        [sys.executable, script, job.source], cwd=folder, stdout=subprocess.PIPE
    )
    assert process.communicate(timeout=60)[0] == b"began\n"  # it ends when no process holds it
    assert len(workers) == 1


@pytest.mark.parametrize(
    ("rate", "cpu", "running", "backlog", "is_high"),
    [
        (float("inf"), 0.09, 32, 5000, True),
        (float("inf"), 0.09, 32, 200, False),  # small
        (100, 0.09, 32, 5000, False),  # paced
        (float("inf"), 0.02, 32, 50_000, False),  # waiting for the site
        (float("inf"), 0.09, 1, 5000, False),  # one page leads to the next
    ],
)
def test_workers_start_only_if_that_pays(monkeypatch, rate, cpu, running, backlog, is_high):
    class Clock:
        monotonic, thread_time = iter([0, 0.1]).__next__, iter([0, cpu]).__next__

    monkeypatch.setattr(pool, "time", Clock)
    assert pool.Demand(rate).is_high(100, running, backlog) == is_high
