"""The second day of a million rows in PostgreSQL, beside the same in SQLite."""

from contextlib import closing

from benchmarks import nginx
from benchmarks.bench import items_in
from benchmarks.catalog import Catalog
from benchmarks.loads import file_of, side_by_side, wrong_on
from benchmarks.results import Target, Timing
from tests.support.postgres import Server


def postgres(bench):
    """A second run and a second `ingest` of 1,000,000 items, in PostgreSQL beside SQLite."""
    # The server has its default settings. Its CPU time and memory are not in the costs.
    with closing(Server()) as server, nginx.serve(bench.folder("site")) as site:
        listed = Catalog(bench.scaled(1_000_000) + 7, unknown_percent=0)  # round may be a cap

        def collect(day):
            listed.write_api(site.root, day)
            return "run", "source.toml"

        yield from _compare(bench, server, "JSON API", listed, collect, api=site.url)
        scraped = Catalog(listed.count)

        def ingest(day):
            return "ingest", "source.toml", file_of(bench, scraped, day, "jsonl")

        yield from _compare(bench, server, "Ingest JSON Lines", scraped, ingest)


def _compare(bench, server, name, catalog, command_on, api=None):
    ledgers = {"SQLite": "bench.db", "PostgreSQL": server.new_database()}
    folders = {kind: catalog.write_source(bench.folder(kind), api) for kind in ledgers}

    def step(kind, *command):
        return lambda: bench.stocktake(folders[kind], *command, "--db", ledgers[kind])

    first = command_on(0)
    side_by_side(*(step(kind, *first, "--json") for kind in ledgers))
    second, seconds = command_on(1), {}
    for kind in ledgers:
        cost = step(kind, *second, "--json")()
        step(kind, "export", "source.toml", "--output", "items.jsonl")()
        wrong = wrong_on(1, catalog, items_in(folders[kind]))
        yield Timing(f"{name}, second run", f"stocktake on {kind}", catalog.count, cost, wrong)
        seconds[kind] = cost.seconds
    ratio = seconds["PostgreSQL"] / seconds["SQLite"]
    yield Target(f"{name}: PostgreSQL's time over SQLite's", ratio, at_most=2)
