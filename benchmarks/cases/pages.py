"""Cases that crawl HTML pages."""

import gzip
import sys

from benchmarks import nginx
from benchmarks.bench import ToolFailed, ledger_bytes
from benchmarks.crawls import CONCURRENCY, Crawl
from benchmarks.results import Target, speedup

DELAY = 0.1
REAL_FIELDS = {
    "sku": ("#bench-sku", "text"),
    "price": ("#bench-price", "price"),
    "title": ("head > title", "text"),
    "heading": ("h1", "text"),
    "language": ("html::attr(lang)", "text"),
    "description": ('meta[name="description"]::attr(content)', "text"),
    "shared_title": ('meta[property="og:title"]::attr(content)', "text"),
    "image": ('meta[property="og:image"]::attr(content)', "text"),
}


def crawl(bench):
    """10,000 gzipped pages of 70 KB beside Scrapy and Crawlee; then again, answered by 304."""
    with nginx.serve(bench.folder("site")) as site:
        job = Crawl(bench, site, bench.scaled(10_000)).publish()
        folder = job.folder("stocktake")
        yield (first := job.stocktake("Crawl", folder))
        yield Target("Crawl: CPU ms a page", first.cost.cpu_seconds * 1000 / job.count, at_most=1.1)
        yield Target("Crawl: peak MB", first.cost.peak_mb, at_most=250)
        size = ledger_bytes(folder)
        yield Target("Crawl: KB of ledger and archive a page", size / job.count / 1000)
        site.statuses()
        yield (again := job.stocktake("Crawl again, 304", folder))
        _expect_304(site, job, "stocktake")
        # Evidence of the latest run and the one in progress has its room after the third run.
        sizes = [ledger_bytes(folder)]
        for _ in range(4):
            bench.stocktake(folder, "run", "source.toml")
            sizes.append(ledger_bytes(folder))
        once, steady = (sizes[1] - size) / 2 / job.count, (sizes[4] - sizes[1]) / 3 / job.count
        yield Target("Unchanged crawls 2 and 3: bytes added an item", once, at_most=20)
        yield Target("Later unchanged crawls: bytes added an item", steady, at_most=20)
        if bench.alone:
            return
        yield from (peers := job.peers("Crawl"))
        yield Target("Crawl: times the faster peer", speedup(first, *peers), at_least=4)

        folder = job.folder("scrapy")
        bench.peer(folder, "with_scrapy.py", "--cache", "--fill")
        site.statuses()
        cached = job.scrapy(again.work, "--cache", folder=folder, tool="Scrapy, HTTP cache")
        _expect_304(site, job, "Scrapy")
        yield cached
        # Without a cache, a peer's second crawl is the same work as its first.
        times = speedup(again, cached, *peers)
        yield Target("Crawl again: times the fastest peer, cached or not", times, at_least=12)


def _expect_304(site, job, tool):
    statuses = site.statuses()
    if statuses[304] < job.count:
        raise ToolFailed(f"{tool} did not ask about every page it had. Replies: {dict(statuses)}")


def real(bench):
    """The pages in --real-pages, gzipped and served as 1,000, beside Scrapy and Crawlee."""
    if bench.real_pages is None:
        print("Skipped: give --real-pages FOLDER.", file=sys.stderr)
        return
    originals = [
        (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode()
        for path in sorted(bench.real_pages.rglob("*.html*"))
    ]
    if not originals:
        raise ToolFailed(f"There are no .html or .html.gz files in {bench.real_pages}.")

    def truth(number):
        return {"sku": f"SKU-{number}", "price": 5 + number % 400}

    def page(number):
        # Each copy differs, so that no tool can skip one, and ends in two values that we can check.
        known = '<p id="bench-sku">{sku}</p><p id="bench-price">{price}.00 USD</p>'
        before, end, after = originals[number % len(originals)].rpartition("</body>")
        return before + known.format(**truth(number)) + end + after

    with nginx.serve(bench.folder("site")) as site:
        job = Crawl(bench, site, bench.scaled(1_000), REAL_FIELDS, truth).publish(page)
        yield (ours := job.stocktake("Real pages"))
        yield from (peers := job.peers("Real pages"))
    if peers:
        yield Target("Real pages: times the faster peer", speedup(ours, *peers), at_least=3)


def slow(bench):
    """A server that takes 100 ms a page."""
    with nginx.serve(bench.folder("site"), DELAY) as site:
        job = Crawl(bench, site, bench.scaled(10_000)).publish()
        yield (ours := job.stocktake("100 ms server"))
        yield from job.peers("100 ms server")
    over = ours.cost.seconds / (job.count * DELAY / CONCURRENCY) - 1
    yield Target("100 ms server: % over what the concurrency allows", over * 100, at_most=10)


def addon(bench):
    """Scrapy with and without the add-on."""
    with nginx.serve(bench.folder("site")) as site:
        job = Crawl(bench, site, bench.scaled(4_000)).publish()
        yield (plain := job.scrapy_beside_stocktake("Add-on", addon=False))
        yield (guarded := job.scrapy_beside_stocktake("Add-on", addon=True))
    lost = 1 - speedup(guarded, plain)
    yield Target("Add-on: % of Scrapy's pages a second lost", lost * 100, at_most=15)
