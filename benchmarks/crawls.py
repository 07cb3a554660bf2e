"""One crawl by each tool: the same sitemap, selectors and concurrency, and the same check."""

import gzip
import json
import sys
from dataclasses import dataclass, field

from benchmarks import storefront
from benchmarks.bench import PEERS, items_in, measure
from benchmarks.results import Timing, count_wrong

CONCURRENCY = 32


@dataclass
class Crawl:
    bench: object
    site: object
    count: int
    fields: dict = field(default_factory=lambda: storefront.FIELDS)  # name -> (selector, type)
    truth: object = storefront.values

    def publish(self, page=storefront.page):
        (self.site.root / "p").mkdir()
        for number in range(self.count):
            packed = gzip.compress(page(number).encode(), 6)
            (self.site.root / "p" / f"{number}.html.gz").write_bytes(packed)
        entries = "".join(
            f"<url><loc>{self.site.url}/p/{number}.html</loc></url>\n"
            for number in range(self.count)
        )
        (self.site.root / "sitemap.xml").write_text(
            f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n{entries}</urlset>'
        )
        return self

    def folder(self, tool):
        """A place for one tool's state, with the job written for stocktake and for the peers."""
        folder = self.bench.folder(tool)
        sitemap = f"{self.site.url}/sitemap.xml"
        job = {"sitemap": sitemap, "concurrency": CONCURRENCY, "fields": self.fields}
        (folder / "job.json").write_text(json.dumps(job))
        known = self.truth(0)
        item = 'name = "bench"\n[item]\nkey = "sku"\n'
        if "category" in known:
            item += 'segment = "category"\n'
        selected = "".join(
            f"{name} = {{ select = {json.dumps(selector)}, type = '{kind}', "
            f"required = {json.dumps(name in known)} }}\n"
            for name, (selector, kind) in self.fields.items()
        )
        (folder / "source.toml").write_text(
            f"{item}[fields]\n{selected}[http]\nrate = inf\nconcurrency = {CONCURRENCY}\n"
            f'[routes.sitemap]\nsitemap = "{sitemap}"\n'
        )
        typed = "".join(f"{name}.type = '{kind}'\n" for name, (_, kind) in self.fields.items())
        (folder / "addon.toml").write_text(f"{item}[fields]\n{typed}")
        return folder

    def stocktake(self, work, folder=None, *options):
        folder = folder or self.folder("stocktake")
        cost = self.bench.stocktake(folder, "run", "source.toml", "--json", *options)
        return self._checked(work, "stocktake", cost, self.bench.exported(folder))

    def scrapy(self, work, *options, folder=None, tool="Scrapy"):
        folder = folder or self.folder("scrapy")
        cost = self.bench.peer(folder, "with_scrapy.py", *options)
        return self._checked(work, tool, cost, items_in(folder))

    def crawlee(self, work):
        folder = self.folder("crawlee")
        cost = self.bench.peer(folder, "with_crawlee.py")
        return self._checked(work, "Crawlee", cost, items_in(folder))

    def peers(self, work):
        return [] if self.bench.alone else [self.scrapy(work), self.crawlee(work)]

    def scrapy_beside_stocktake(self, work, *, addon):
        """The add-on needs both in one environment, so its baseline runs in that one too."""
        folder = self.folder("scrapy")
        cost = measure(folder, sys.executable, PEERS / "with_scrapy.py", *["--addon"] * addon)
        if not addon:
            return self._checked(work, "Scrapy", cost, items_in(folder))
        return self._checked(work, "Scrapy with the add-on", cost, self.bench.exported(folder))

    def _checked(self, work, tool, cost, rows):
        return Timing(work, tool, self.count, cost, count_wrong(rows, self.count, self.truth))
