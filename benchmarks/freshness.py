"""What hints save, and whether the stated freshness holds: `python -m benchmarks.freshness`.

A simulated shop is collected once a day, with no HTTP and no ledger. Which pages are due, the
sample, the looks and the interval are all stocktake's own code. The truth is known.
"""

import argparse
import math
import random
from statistics import mean

from msgspec.structs import replace

from stocktake.freshness import audit, choice
from stocktake.model.freshness import Freshness
from stocktake.model.items import Confirmation, Item
from stocktake.model.observation import Reading
from stocktake.model.times import DAY, duration
from stocktake.source.contract import Contract

TERMS = Contract()
FLOOR, SPAN = TERMS.current_floor, duration(TERMS.max_page_age)
FIELDS = "price", "stock"
PRICES, ROWS, DAYS = 0.02, 25, 30  # the share that change in a day; rows on a listing page
KINDS = {
    "right": "it changes with the price",
    "late": "it shows a change after 0 to 2 days",
    "noisy": "it misses 20% of changes, and 5% of hints change for nothing each day",
    "frozen": "it stops changing on day 10",
    "blind": "0.5% of items change their stock each day, unseen",
    "variants": "blind, with 1 to 12 items on a page, which change together",
}


class Page:
    def __init__(self, number, variants):
        self.items = [Item(f"{number}-{n}", {}) for n in range(variants)]
        self.values = {"price": 0, "stock": 0}
        self.hint, self.taken = 0, None

    def read(self, now):
        self.taken = self.hint
        for item in self.items:
            item.values, item.last = dict(self.values), Confirmation(1, now, 1)


class Catalog:
    def __init__(self, size, kind, seed):
        self.kind, self.rng, self.day = kind, random.Random(f"{size} {kind} {seed}"), 0
        self.pages, self.size, self.late = [], 0, []
        while self.size < size:
            variants = self.rng.choice([1, 1, 2, 4, 12]) if kind == "variants" else 1
            self.pages.append(Page(len(self.pages), variants))
            self.pages[-1].read(0)
            self.size += variants
        self.listing = math.ceil(len(self.pages) / ROWS)

    def some(self, share):
        return [page for page in self.pages if self.rng.random() < share]

    def trade(self):
        kind, rng = self.kind, self.rng
        self.day += 1
        for page in self.some(PRICES):
            page.values["price"] += 1
            if kind == "late":
                self.late.append((self.day + rng.randrange(3), page))
            elif not (
                rng.random() < 0.2 if kind == "noisy" else kind == "frozen" and self.day >= 10
            ):
                page.hint += 1
        for page in self.some(0.05) if kind == "noisy" else ():
            page.hint += 1
        for page in self.some(0.005) if kind in ("blind", "variants") else ():
            page.values["stock"] += 1
        for page in [page for day, page in self.late if day == self.day]:
            page.hint += 1

    def run(self):
        """Its requests as a share of a full run's, its statement, and the true share."""
        now, spared = self.day * DAY, set()
        for page in self.pages:
            if choice.why_due(page.items, page.hint == page.taken, SPAN, now + DAY):
                page.read(now)
            else:
                spared.add(page)
        counts = self.audit(spared, now)
        current = sum(len(page.items) for page in self.pages if page.items[0].values == page.values)
        full = self.listing + len(self.pages)
        return (full - len(spared)) / full, counts, current / self.size

    def audit(self, spared, now):
        eligible = [(item.key, item, page) for page in spared for item in page.items]
        most, seed = audit.most_sampled(self.size, FLOOR), self.rng.getrandbits(62)
        order = choice.drawn(eligible, most, seed)
        counts = Freshness(eligible=len(eligible), items=self.size)
        while size := audit.next_size(counts, FLOOR):
            sample = order[:size]
            stale = sum(
                bool(choice.stale_fields(item, Reading(key, page.values), (), FIELDS))
                for key, item, page in sample
            )
            left = spared - {page for _, _, page in sample}
            skipped = sum(len(page.items) for page in left)
            counts = replace(counts, skipped=skipped, sampled=size, stale=stale)
        counts = audit.verdict(counts, FLOOR)
        fetched = (
            {page for _, _, page in order[: counts.sampled]} if counts.trusted else set(spared)
        )
        for page in fetched:
            page.read(now)
        spared -= fetched
        return counts

    def days(self, count):
        runs = []
        for _ in range(count):
            self.trade()
            runs.append(self.run())
        return runs


def requests(seeds):
    print("| Items | Days 1 to 30 | With day 0, the first run | Days 31 to 90 | The busiest day |")
    print("|---|---|---|---|---|")
    for size in 6_000, 50_000:
        shares = [[run[0] for run in Catalog(size, "right", s).days(3 * DAYS)] for s in seeds]
        month = mean(mean(days[:DAYS]) for days in shares)
        later = mean(mean(days[DAYS:]) for days in shares)
        figures = month, (1 + month * DAYS) / (1 + DAYS), later, max(map(max, shares))
        print(f"| {size:,} |", *(f"{share:.1%} |" for share in figures), flush=True)


def validity(seeds, size):
    print("| Hint | Runs | Lower end above the truth | Fetched the rest | Requests | Mean truth |")
    print("|---|---|---|---|---|---|")
    for kind, said in KINDS.items():
        runs = [run for seed in seeds for run in Catalog(size, kind, seed).days(DAYS)]
        figures = (
            mean(counts.current.low > truth for _, counts, truth in runs),
            mean(not counts.trusted for _, counts, _ in runs),
            mean(share for share, _, _ in runs),
            mean(truth for _, _, truth in runs),
        )
        print(f"| {kind}: {said} | {len(runs):,} |", *(f"{f:.2%} |" for f in figures), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1_000, help="the first one")
    parser.add_argument("--seeds", type=int, default=20, help="for each kind of hint")
    parser.add_argument("--size", type=int, default=3_000, help="for each kind of hint")
    options = parser.parse_args()
    validity(range(options.seed, options.seed + options.seeds), options.size)
    print()
    requests([options.seed])


if __name__ == "__main__":
    main()
