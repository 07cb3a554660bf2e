"""How long the dashboard's pages take, asked over loopback of a `stocktake serve` process."""

import http.client
import json
import re
import secrets
import statistics
import subprocess
import time
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from benchmarks.bench import STOCKTAKE, ToolFailed
from benchmarks.catalog import Catalog
from benchmarks.loads import file_of, ingest
from benchmarks.results import Target
from benchmarks.year_of_runs import add_year

LIMIT_MS = 300
TOKEN = secrets.token_hex(24)
PAGES = {
    "sources": "/",
    "overview": "/s/bench/",
    "overview of half a year ago": "/s/bench/?until=180",
    "days": "/s/bench/runs",
    "the first day": "/s/bench/runs/1",
    "a later day": "/s/bench/runs/180",
    "segment": "/s/bench/segment?segment=Category+1",
    "changes of a week": "/s/bench/changes",
    "largest drops of the year": "/s/bench/changes?start=2000-01-01&order=drop",
    "changes with no match": "/s/bench/changes?run=1&q=nothing",
    "items": "/s/bench/items",
    "search by key": "/s/bench/items?q=SKU-7",
    "search with no match": "/s/bench/items?q=nothing",
    "search in Cyrillic": "/s/bench/items?q=%D1%87%D0%B0%D0%B9",
    "search of a past day": "/s/bench/items?q=nothing&run=180",
    "items of a segment": "/s/bench/items?segment=Category+1",
    "a segment on a past day": "/s/bench/items?segment=Category+1&run=180",
    "unknown items": "/s/bench/items?unknown=price",
    "unknown items of a past day": "/s/bench/items?unknown=price&run=180",
    "item": "/s/bench/item?key=SKU-7",
    "item on a past day": "/s/bench/item?key=SKU-7&run=180",
    "evidence": "/s/bench/evidence?key=SKU-7&field=price&run=180",
    "review": "/s/bench/review",
    # These two are answered by a thread that goes on working, so they come last.
    "repair": "/s/bench/repair",
    "digest": "/digest",
}


def web(bench):
    """Each page on 1,000,000 items with a year of history, and then with all their prices held."""
    catalog = Catalog(bench.scaled(1_000_000))
    folder = catalog.write_source(bench.folder("year"))
    add_year(folder / "source.toml", file_of(bench, catalog, 0, "jsonl"), catalog.count)
    yield from pages_of(folder, f"{catalog.count:,} items, 365 runs")

    in_cents = folder / "cents.jsonl"
    with in_cents.open("w") as file:
        for row in catalog.rows(0):
            file.write(json.dumps(row | {"price": round(row["price"] * 100)}) + "\n")
    ingest(bench, folder, in_cents)
    yield from pages_of(folder, f"{catalog.count:,} held")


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
