"""Many shops as one."""

import gzip
import json

from stdnum.ean import calc_check_digit

from benchmarks import nginx
from benchmarks.results import Target, Timing

PAGE = """<!doctype html><html><head><title>Article {n}</title></head><body><h1>Article {n}</h1>
<p class="sku">SKU-{n}</p><span class="price">${price}.50</span><p class="stock">In stock</p>
<p>{filler}</p></body></html>"""
WATCHED = """item.key = "sku"
[fields]
sku = "p.sku"
title = "h1"
price = { select = "span.price", type = "price" }
availability = { select = "p.stock", type = "availability" }
my_price = { from = "row", type = "price" }
[routes.list]
file = "watch.csv"
"""
FED = """item.key = "sku"
[fields]
sku = {}
title = {}
gtin = { type = "gtin" }
price = { type = "price" }
availability = { type = "availability" }
"""


def many(bench):
    """200 shops with 500 watched pages each, at the default pace, in one command."""
    pages, folder = bench.scaled(500), bench.folder("many")
    (folder / "shops").mkdir()
    (folder / "common.toml").write_text(WATCHED)
    with nginx.serve(bench.folder("site"), hosts=200) as site:
        (site.root / "p").mkdir()
        for n in range(pages):
            page = PAGE.format(n=n, price=10 + n, filler="Made to be mended. " * 500)
            (site.root / "p" / f"{n}.html.gz").write_bytes(gzip.compress(page.encode()))
        rows = (f"${10 + n},{url}/p/{n}.html\n" for url in site.urls for n in range(pages))
        (folder / "watch.csv").write_text("My price,URL\n" + "".join(rows))
        for at, url in enumerate(site.urls):
            own = f'name = "s{at}"\nextends = "../common.toml"\nroutes.list.host = "{url}"\n'
            (folder / "shops" / f"s{at}.toml").write_text(own)
        cost = bench.stocktake(folder, "run", "shops", "--json")
    reports = json.loads((folder / "stdout.txt").read_text())["reports"]
    count = pages * len(site.urls)
    missing = count - sum(report["items"]["seen"] for report in reports)
    yield Timing("200 sources", "stocktake", count, cost, missing)
    # At two requests a second, no shop alone can take less than this.
    yield Target("200 sources: time over one shop's", cost.seconds / (pages / 2), at_most=1.2)
    yield Target("200 sources: MB", cost.peak_mb, at_most=500)
    status = bench.stocktake(folder, "status", "shops")
    yield Target("`status` of 200 sources: seconds", status.seconds, at_most=1)
    for command in "digest shops --output digest.html", "export shops --output all.csv":
        cost = bench.stocktake(folder, *command.split())
        yield Timing(f"`{command.split()[0]}` of 200 sources", "stocktake", count, cost)


def compare(bench):
    """`compare` of five sources with 100,000 items each."""
    count, folder, names = bench.scaled(100_000), bench.folder("compare"), "abcde"
    for at, name in enumerate(names):
        (folder / f"{name}.toml").write_text(f'name = "{name}"\n{FED}')
        rows = (json.dumps(_offer(name, at, n)) + "\n" for n in range(at * 99, at * 99 + count))
        (folder / "rows.jsonl").write_text("".join(rows))
        bench.stocktake(folder, "ingest", f"{name}.toml", "rows.jsonl")
    words = "compare", *(f"{name}.toml" for name in names), "--on", "gtin"
    for form, options in ("table", []), *((f, ["--output", f"out.{f}"]) for f in ("jsonl", "csv")):
        cost = bench.stocktake(folder, *words, *options)
        yield Timing(f"`compare` as {form}", "stocktake", count * len(names), cost)
        yield Target(f"`compare` as {form}: seconds", cost.seconds, at_most=10)


def _offer(name, at, number):
    code = str(400_000_000_000 + number)
    return {
        "sku": f"{name}-{number}",
        "title": f"Article {number}",
        "gtin": code + calc_check_digit(code),
        "price": f"${10 + number * (at + 3) % 97}.50",
        "availability": "InStock" if (number + at) % 9 else "OutOfStock",
    }
