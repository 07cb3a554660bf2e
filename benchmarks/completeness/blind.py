"""A category drops out of every route and of the site's total, while its items stay live."""

from itertools import product

import numpy as np

from benchmarks.completeness.catalogs import SCENARIOS, collect
from benchmarks.completeness.findings import Finding
from stocktake.coverage.grades import grade
from stocktake.model.coverage import Counts, SegmentCounts

SEGMENTS = 10  # of one size
SIZES = 500, 20_000
SHARES = 0.8, 0.95, 0.99
KNOWN = 1 / 3  # of the dark category; the rest arrived after it went dark
METHODS = "corroborated", "cross_checked", "assumed"


def _run(rng, method, size, share, dark, remembers):
    """The stated lower end, or None, and the true completeness."""
    routes, each = 3 if method == "cross_checked" else 2, size // SEGMENTS
    segments = {}
    for number in range(SEGMENTS - dark):
        cells, found = collect(rng, SCENARIOS["indep"], each, share, routes)
        # An item that the routes miss today was as likely as any to be found last time.
        known = int(rng.binomial(each - found, 1 - (1 - share) ** routes))
        segments[str(number)] = SegmentCounts(cells=cells, unlisted=known * remembers)
    total = each * len(segments) if method == "corroborated" else None
    if dark and remembers:
        segments["dark"] = SegmentCounts(unlisted=int(rng.binomial(each, KNOWN)))
    counts = Counts(lists=tuple("abc"[:routes]), segments=segments, total=total)
    stated = grade(counts).completeness(counts.seen)
    return stated and stated.low, counts.seen / size


def findings(rng, runs):
    def results(method, dark, remembers=True):
        cells = product(SIZES, SHARES, range(runs))
        return [_run(rng, method, size, share, dark, remembers) for size, share, _ in cells]

    def wrong(results):
        return np.mean([low is not None and low > truth + 1e-12 for low, truth in results])

    for method in METHODS:
        refused = np.mean([low is None for low, _ in results(method, dark=False)])
        blind = wrong(results(method, dark=True, remembers=False))
        yield Finding(f"{method}: wrong, with no known items", blind, form=".2%")
        yield Finding(f"{method}: wrong", wrong(results(method, dark=True)), most=0.01, form=".2%")
        yield Finding(f"{method}: refused, with no dark category", refused, most=0.02, form=".2%")
