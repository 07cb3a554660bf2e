"""Run stocktake daily for a simulated year, and count false alerts, faults caught and cost."""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from benchmarks.results import Target, target_table
from benchmarks.year.incidents import calendar
from benchmarks.year.market import Market
from benchmarks.year.runner import collect
from benchmarks.year.site import Site
from stocktake.model.times import DAY

WEEK = 7


@dataclass
class Day:
    number: int
    incident: object
    alerts: list
    cpu_seconds: float
    ledger_mb: float
    wrong: int


def count_wrong(rows, earlier, market):
    """Prices that are neither today's true one nor flagged and kept from the day before."""
    return sum(
        price != (earlier.get(sku, (None,))[0] if unknown else market.products[sku].price)
        for sku, (price, unknown) in rows.items()
        if sku in market.products
    )


def simulate(folder, chosen):
    market = Market(chosen.items, chosen.seed)
    planted, source = calendar(chosen.days, pages=chosen.pages), folder / "year.toml"
    rows, start = {}, time.time() - chosen.days * DAY
    # The collector has a process of its own, so that its CPU time is apart from the shop's.
    with (
        ProcessPoolExecutor(1, get_context("spawn")) as collector,
        Site(market, pages=chosen.pages) as site,
    ):
        for number in range(1, chosen.days + 1):
            market.trade(number)
            site.open_day()
            incident, since = planted.get(number, (None, 0))
            if incident:
                incident.plant(site, since)
            source.write_text(site.source_text())
            report, cpu, today = collector.submit(collect, source, start + number * DAY).result()
            is_covered = chosen.pages and incident and incident.sitemap_covers
            alerts = report.alerts + (report.notices if is_covered else [])
            wrong, rows = count_wrong(today, rows, market), rows | today
            size = sum(path.stat().st_size for path in folder.glob("year.db*")) / 1e6
            for alert in [] if incident else alerts:
                print(f"Day {number}, false alert: {alert.kind}: {alert.message}", file=sys.stderr)
            if wrong:
                print(f"Day {number}: {wrong} wrong prices", file=sys.stderr)
            yield Day(number, incident, alerts, cpu, size, wrong)


def catches(days):
    """incident -> (its day, the alert's kind) of the first alert that names it, or None."""
    caught = {}
    for day in days:
        if day.incident and not caught.get(day.incident):
            first = next(other.number for other in days if other.incident is day.incident)
            kinds = [alert.kind for alert in day.alerts if alert.kind in day.incident.alerts]
            caught[day.incident] = (day.number - first + 1, kinds[0]) if kinds else None
    return caught


def figures(days, caught):
    quiet = [day for day in days[1:] if not day.incident]
    early, late = (median(d.cpu_seconds for d in week) for week in (quiet[:WEEK], quiet[-WEEK:]))
    last = days[-1]
    return [
        Target(
            f"False alerts in {len(quiet)} quiet runs",
            sum(len(d.alerts) for d in [days[0], *quiet]),
            at_most=2,
        ),
        Target("Faults caught", sum(map(bool, caught.values())), at_least=len(caught)),
        Target("Wrong prices, over all runs", sum(day.wrong for day in days), at_most=0),
        Target("CPU seconds of run 2", days[1].cpu_seconds),
        Target(f"CPU seconds of run {last.number}", last.cpu_seconds),
        Target("CPU, median of the last week over that of the first", late / early, at_most=1.2),
        *(
            Target(f"Ledger MB after run {day.number}", day.ledger_mb)
            for day in (days[0], days[29], days[len(days) // 2], last)
        ),
    ]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.year", description=__doc__)
    add = parser.add_argument
    add("--pages", action="store_true", help="read item pages, in place of a JSON API's rows")
    add("--items", type=int, help="default: 10,000, or 310 with --pages")
    add("--days", type=int, default=365, help="at least 100")
    add("--seed", type=int, default=1)
    add("--keep", type=Path, metavar="FOLDER", help="a new folder in which to leave the ledger")
    chosen = parser.parse_args()
    chosen.items = chosen.items or (310 if chosen.pages else 10_000)
    if chosen.days < 100 or chosen.items < 300:
        parser.error("the faults need at least 100 days and 300 items")
    with tempfile.TemporaryDirectory(prefix="stocktake-year-") as temporary:
        if chosen.keep:
            chosen.keep.mkdir(parents=True)
        days = list(simulate(chosen.keep or Path(temporary), chosen))
    caught = catches(days)
    for incident, catch in caught.items():
        print(f"{incident.name:50}", "{1}, on day {0}".format(*catch) if catch else "MISSED")
    targets = figures(days, caught)
    print(f"\n{target_table(targets)}")
    return not all(target.met for target in targets)


if __name__ == "__main__":
    sys.exit(main())
