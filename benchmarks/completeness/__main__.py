"""Simulate the estimates and alarms, and compare them with their targets. Needs numpy."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.completeness import alarms, blind, grades, published
from benchmarks.completeness.findings import table
from benchmarks.completeness.plot import plot

PARTS = "published", "grades", "blind", "alarms"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.completeness", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="default: all")
    parser.add_argument("--runs", type=int, default=2_000, help="for each cell; default 2000")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workers", type=int, help="default: one for each core")
    parser.add_argument("--plot", type=Path, metavar="SVG", help="draw the grades' results here")
    chosen = parser.parse_args()
    missed = 0
    for part in chosen.only or PARTS:
        print(f"## {part.title()}, {chosen.runs:,} runs, seed {chosen.seed}\n", flush=True)
        if part == "grades":
            with ProcessPoolExecutor(chosen.workers) as pool:
                cells = list(pool.map(grades.simulate, grades.jobs(chosen.seed, chosen.runs)))
            print(grades.by_scenario(cells), end="\n\n")
            findings = list(grades.findings(cells))
            if chosen.plot:
                chosen.plot.write_text(plot(cells), encoding="utf-8")
        else:
            simulation = {"published": published, "blind": blind, "alarms": alarms}[part]
            findings = simulation.findings(np.random.default_rng(chosen.seed), chosen.runs)
        rows = [finding.row() for finding in findings]
        print(table(["Figure", "Measured", "Target", "Holds"], rows), end="\n\n", flush=True)
        missed += sum(not finding.holds for finding in findings)
    print(f"Targets missed: {missed}")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
