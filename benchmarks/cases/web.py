"""How long the dashboard's pages take, asked over loopback of a `stocktake serve` process."""

import http.client
import json
import re
import secrets
import statistics
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from benchmarks.bench import HERE, STOCKTAKE, ToolFailed, measure
from benchmarks.catalog import Catalog
from benchmarks.loads import copy_of_ledger, ingest
from benchmarks.results import Target

LIMIT_MS = 300
TOKEN = secrets.token_hex(24)
PAGES = {
    "sources": "/",
    "overview": "/s/bench/",
    "overview of 365 runs": "/s/bench/?runs=365",
    "items": "/s/bench/items",
    "search by key": "/s/bench/items?q=SKU-7",
    "search with no match": "/s/bench/items?q=nothing",
    "search in Cyrillic": "/s/bench/items?q=%D1%87%D0%B0%D0%B9",
    "items of a segment": "/s/bench/items?segment=Category+1",
    "unknown items": "/s/bench/items?unknown=price",
    "item": "/s/bench/item?key=SKU-7",
    "evidence": "/s/bench/evidence?key=SKU-7&field=price",
    "review": "/s/bench/review",
    "runs": "/s/bench/runs",
    "run": "/s/bench/runs/2",
}
_YEAR = """
import sys, time, stocktake
sys.path.insert(0, {root!r})
from benchmarks.catalog import Catalog
for day in range(365):
    rows = list(Catalog({count}).rows(day))
    rows[7]["price"] = None if day % 5 == 3 else 10 + day % 7  # the item whose page is timed
    stocktake.ingest("source.toml", rows, clock=lambda: time.time() - (364 - day) * 86_400)
"""


def web(bench):
    """Each page on 1,000,000 items, then with all their prices held, and on 365 runs."""
    catalog = Catalog(bench.scaled(1_000_000))
    folder = copy_of_ledger(bench, catalog)
    yield from pages_of(folder, f"{catalog.count:,} items")

    in_cents = folder / "cents.jsonl"
    with in_cents.open("w") as file:
        for row in catalog.rows(0):
            file.write(json.dumps(row | {"price": round(row["price"] * 100)}) + "\n")
    ingest(bench, folder, in_cents)
    yield from pages_of(folder, f"{catalog.count:,} held")

    year = Catalog(bench.scaled(1_000))
    folder = year.write_source(bench.folder("year"))
    measure(folder, sys.executable, "-c", _YEAR.format(root=str(HERE.parent), count=year.count))
    yield from pages_of(folder, "365 runs")


def pages_of(folder, ledger):
    with _serving(folder) as connection:
        for name, path in PAGES.items():
            took = statistics.median(_milliseconds(connection, path) for _ in range(5))
            yield Target(f"dashboard, {ledger}, {name}: ms", took, at_most=LIMIT_MS)


@contextmanager
def _serving(folder):
    command = [STOCKTAKE, "serve", "source.toml", "--port", "0", "--token", TOKEN]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())
            if not address:
                raise ToolFailed("The dashboard did not start.")
            with closing(http.client.HTTPConnection(urlsplit(address[0]).netloc)) as connection:
                yield connection
        finally:
            server.terminate()


def _milliseconds(connection, path):
    started = time.perf_counter()
    connection.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}"})
    reply = connection.getresponse()
    reply.read()
    if reply.status != 200:
        raise ToolFailed(f"The dashboard answered {reply.status} for {path}.")
    return (time.perf_counter() - started) * 1000
