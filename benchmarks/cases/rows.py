"""Cases of a million rows: a first day beside an earlier stocktake, a second beside dlt."""

from functools import partial

from benchmarks import nginx
from benchmarks.bench import ledger_bytes
from benchmarks.catalog import Catalog
from benchmarks.loads import dlt_timing, file_of, ingest_timing, side_by_side, wrong_on
from benchmarks.results import Target, Timing, speedup

_SETTINGS = [()]  # add ("--defaults",) to time dlt untuned too, which takes eight times as long


def first(bench):
    """A first `ingest` of 1,000,000 rows and the ledger's size, beside the `--earlier` version."""
    work, catalog = "Ingest JSON Lines, first run", Catalog(bench.scaled(1_000_000))
    load = "ingest", "source.toml", file_of(bench, catalog, 0, "jsonl"), "--json"
    folder = catalog.write_source(bench.folder("stocktake"))
    cost, size = bench.stocktake(folder, *load), ledger_bytes(folder)
    wrong = wrong_on(0, catalog, bench.exported(folder))
    yield (ours := Timing(work, "stocktake", catalog.count, cost, wrong))
    yield Target("First run: peak MB", cost.peak_mb, at_most=400)
    if bench.earlier:
        folder = catalog.write_source(bench.folder("earlier"))
        cost = bench.earlier_stocktake(folder, *load)
        yield (earlier := Timing(work, "the earlier stocktake", catalog.count, cost))
        yield Target(f"{work}: times the earlier version", speedup(ours, earlier), at_least=3)
        share = size / ledger_bytes(folder)
        yield Target("Ledger after a first run: share of the earlier size", share, at_most=0.67)


def export(bench):
    """`export` of 1,000,000 items to CSV and to Parquet, beside the `--earlier` version."""
    catalog = Catalog(bench.scaled(1_000_000))
    tools = {"stocktake": bench.stocktake}
    tools |= {"the earlier stocktake": bench.earlier_stocktake} if bench.earlier else {}
    folders = {tool: catalog.write_source(bench.folder("export")) for tool in tools}
    load = "ingest", "source.toml", file_of(bench, catalog, 0, "jsonl")
    side_by_side(*(partial(call, folders[tool], *load) for tool, call in tools.items()))
    for kind in "csv", "parquet":
        work, words = f"Export to {kind}", ("export", "source.toml", "--output", f"out.{kind}")
        ours, *earlier = timings = [
            Timing(work, tool, catalog.count, call(folders[tool], *words))
            for tool, call in tools.items()
        ]
        yield from timings
        if earlier:
            yield Target(
                f"{work}: times the earlier version", speedup(ours, *earlier), at_least=2.5
            )


def api(bench):
    """A JSON API of 1,000,000 rows, 2% changed, beside dlt's REST source."""
    work = "JSON API, second run"
    catalog = Catalog(bench.scaled(1_000_000) + 7, unknown_percent=0)  # a round total may be a cap
    with nginx.serve(bench.folder("site")) as site:
        folder, load = bench.folder("stocktake"), ("api", site.url)
        catalog.write_source(folder, api=site.url)
        run = partial(bench.stocktake, folder, "run", "source.toml", "--json")
        catalog.write_api(site.root, day=0)
        theirs = _first_loads(bench, _SETTINGS, load, run)
        catalog.write_api(site.root, day=1)
        cost = run()
        wrong = wrong_on(1, catalog, bench.exported(folder))
        yield (ours := Timing(work, "stocktake", catalog.count, cost, wrong))
        yield Target("JSON API: peak MB", cost.peak_mb, at_most=400)
        yield from _second_loads(bench, catalog, theirs, load, ours, times=3)


def jsonl(bench):
    """`ingest` of 1,000,000 rows, each with a time, 2% changed and 3% unknown, beside dlt."""
    return _ingest(bench, "jsonl", "Ingest JSON Lines", _SETTINGS, times=4)


def parquet(bench):
    """The same rows from Parquet, beside dlt from Arrow."""
    return _ingest(bench, "parquet", "Ingest Parquet", _SETTINGS, times=1)


def _ingest(bench, kind, name, settings, times):
    catalog = Catalog(bench.scaled(1_000_000))
    yield (ours := ingest_timing(f"{name}, second run", bench, catalog, kind))
    yield Target(f"{name}: peak MB", ours.cost.peak_mb, at_most=400)
    first, second = ((kind, file_of(bench, catalog, day, kind)) for day in (0, 1))
    theirs = _first_loads(bench, settings, first)
    yield from _second_loads(bench, catalog, theirs, second, ours, times)


def _first_loads(bench, settings, load, *beside):
    """dlt's options -> the folder in which it has loaded the first day with them."""
    folders = {} if bench.alone else {options: bench.folder("dlt") for options in settings}
    if folders:
        bench.peers_python  # noqa: B018 - installed once, before the threads ask for it
    peer = "with_dlt.py", *load
    side_by_side(*beside, *(partial(bench.peer, at, *peer, *o) for o, at in folders.items()))
    return folders


def _second_loads(bench, catalog, folders, load, ours, times):
    for options, folder in folders.items():
        yield (peer := dlt_timing(ours.work, bench, catalog, folder, *load, *options))
        yield Target(f"{ours.work}: times {peer.tool}", speedup(ours, peer), at_least=times)
