import shutil
from contextlib import ExitStack

import jinja2
import pytest
from support.dashboard import Visitor
from support.job import Job
from support.shop import Shop, cut_in_price

flask = pytest.importorskip("flask")
pytest.importorskip("waitress")


@pytest.fixture
def visit():
    with ExitStack() as dashboards:

        def start(job_or_sources, **options):
            if isinstance(job := job_or_sources, Job):
                visitor = Visitor(job.source, db=job.db, clock=job.clock, **options)
            else:
                visitor = Visitor(job_or_sources, **options)
            dashboards.enter_context(visitor.dashboard)
            return visitor

        yield start


@pytest.fixture
def new_job(tmp_path, db):
    with Shop(30) as shop:
        yield Job(shop, tmp_path, db, routes=("search", "sitemap"))


@pytest.fixture
def job(new_job):
    new_job.run()
    return new_job


@pytest.fixture
def troubled(job):
    """LS-1001 costs 100 in run 2, is cut short in run 3, and costs 80 in run 4.

    In run 5 the shop gives every price in cents, and all 30 are held.
    """
    first = job.shop.products["LS-1001"]
    first.price = first.price * 0 + 100
    job.run()
    job.shop.spoil(cut_in_price, "LS-1001", "LS-1002", "LS-1003")
    job.run()
    job.shop.faults.clear()
    first.price -= 20
    job.run()
    for product in job.shop.products.values():
        product.price *= 100
    job.run()
    return job


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Fails on any script error, and on anything that the content policy had to block."""
    with browser.new_context() as context:
        page, complaints = context.new_page(), []
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda told: "Policy" in told.text and complaints.append(told.text))
        yield page
        assert complaints == []


@pytest.fixture(scope="session", autouse=True)
def templates_compiled_once(tmp_path_factory):
    cache = jinja2.FileSystemBytecodeCache(tmp_path_factory.mktemp("templates"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(flask.Flask, "jinja_options", {"bytecode_cache": cache})
        yield
