"""A redesign: its repair, the replay of its pages, and the history of a large catalog."""

import shutil

from benchmarks import nginx, storefront
from benchmarks.bench import ToolFailed
from benchmarks.catalog import Catalog
from benchmarks.crawls import Crawl
from benchmarks.loads import copy_of_ledger
from benchmarks.results import Target, Timing, count_wrong


def mending(bench):
    """10,000 pages of 70 KB lose the price's class; `repair`, and `replay` beside the crawl."""
    with nginx.serve(bench.folder("site")) as site:
        job = Crawl(bench, site, bench.scaled(10_000)).publish()
        folder = job.folder("stocktake")
        yield (crawl := job.stocktake("Crawl before a redesign", folder))
        shutil.rmtree(site.root / "p")
        job.publish(lambda n: storefront.page(n).replace('class="price"', 'class="amount"'))
        bench.stocktake(folder, "run", "source.toml")
    cost = bench.stocktake(folder, "repair", "source.toml")
    yield Timing("`repair`", "stocktake", job.count, cost)
    yield Target("`repair`: seconds", cost.seconds, at_most=10)
    source = folder / "source.toml"
    source.write_text(source.read_text().replace("span.price", "span.amount"))
    cost = bench.stocktake(folder, "replay", "source.toml")
    rows = (row for row in bench.exported(folder) if "price" not in row["_unknown"])
    if wrong := count_wrong(rows, job.count, job.truth):
        raise ToolFailed(f"`replay` left {wrong:,} items unknown or wrong.")
    yield Timing("`replay`", "stocktake", job.count, cost, wrong)
    yield Target("`replay`: times the crawl", crawl.cost.seconds / cost.seconds, at_least=1)


def history(bench):
    """`history` of 1,000,000 items beside their `export`."""
    catalog = Catalog(bench.scaled(1_000_000))
    folder = copy_of_ledger(bench, catalog)
    costs = {}
    for command in "export", "history --field price", "history":
        name, *options = command.split()
        costs[command] = bench.stocktake(folder, name, "source.toml", *options, "-o", "out.jsonl")
        with (folder / "out.jsonl").open("rb") as lines:
            yield Timing(f"`{command}`, by row", "stocktake", sum(1 for _ in lines), costs[command])
    ratio = costs["history --field price"].seconds / costs["export"].seconds
    yield Target("`history` of one field: time against `export`", ratio, at_most=1.5)
