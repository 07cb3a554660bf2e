"""Time stocktake beside its peers, and check every tool's values. Linux only; needs nginx."""

import argparse
import json
import os
import platform
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from benchmarks.bench import HERE, PEERS_CACHE, Bench, ToolFailed
from benchmarks.cases import cluster, commands, market, mending, pages, postgres, rows, scale, web
from benchmarks.results import Target, Timing, target_table, timing_table

CASES = {
    case.__name__: case
    for case in (
        *(pages.crawl, pages.real, pages.slow, pages.addon),
        *(
            rows.first,
            rows.export,
            rows.api,
            rows.jsonl,
            rows.parquet,
            postgres.postgres,
            cluster.cluster,
        ),
        *(commands.commands, commands.calls, web.web, scale.growth, scale.shapes),
        *(market.many, market.compare),
        *(mending.mending, mending.history),
    )
}


def options():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="cases:\n" + "\n".join(f"  {name:10}{case.__doc__}" for name, case in CASES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help="default: all")
    add("--scale", type=float, default=1.0, help="share of the full sizes, such as 0.1")
    add("--alone", action="store_true", help="leave the peers out")
    add("--real-pages", type=Path, metavar="FOLDER", help="UTF-8 .html or .html.gz product pages")
    add("--peers", type=Path, metavar="VENV", help=f"has requirements.txt; default {PEERS_CACHE}")
    add("--earlier", type=Path, metavar="COMMAND", help="an earlier stocktake, to compare with")
    add("--output", type=Path, default=HERE / "output", metavar="FOLDER", help="for the tables")
    add("--keep", type=Path, metavar="FOLDER", help="work here, and keep the inputs and ledgers")
    chosen = parser.parse_args()
    if unknown := set(chosen.cases) - set(CASES):
        parser.error(f"no case {', '.join(sorted(unknown))}. Choose from: {', '.join(CASES)}")
    return chosen


def run_cases(bench, names):
    findings, failed = [], []
    for name in names:
        print(f"{name}: {CASES[name].__doc__}", file=sys.stderr)
        started = time.perf_counter()
        try:
            for finding in CASES[name](bench):
                findings.append(finding)
                if isinstance(finding, Timing):
                    took = f"{finding.cost.seconds:.2f} s"
                    print(f"  {finding.work}, {finding.tool}: {took}", file=sys.stderr)
        except ToolFailed as failure:
            print(f"  FAILED: {failure}", file=sys.stderr)
            failed.append(name)
        print(f"  ({time.perf_counter() - started:.0f} s with its preparation)", file=sys.stderr)
    return findings, failed


def main():
    chosen = options()
    with tempfile.TemporaryDirectory(prefix="stocktake-bench-") as temporary:
        scratch = (chosen.keep or Path(temporary)).resolve()
        scratch.mkdir(parents=True, exist_ok=True)
        bench = Bench(
            scratch, chosen.peers, chosen.scale, chosen.real_pages, chosen.alone, chosen.earlier
        )
        findings, failed = run_cases(bench, chosen.cases or CASES)
    timings = [finding for finding in findings if isinstance(finding, Timing)]
    targets = [finding for finding in findings if isinstance(finding, Target)]
    setting = (
        f"Scale {chosen.scale:g}, on {os.cpu_count()} {platform.machine()} cores, "
        f"Python {platform.python_version()}. Failed cases: {', '.join(failed) or 'none'}."
    )
    text = f"{setting}\n\n{timing_table(timings)}\n\n{target_table(targets)}\n"
    print(text)
    stem = chosen.output / "-".join(["speed", *chosen.cases])
    chosen.output.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".md").write_text(text)
    figures = {"setting": setting, "timings": timings, "targets": targets}
    stem.with_suffix(".json").write_text(json.dumps(figures, default=asdict, indent=1))
    print(f"Saved as {stem}.md and .json", file=sys.stderr)
    # dlt's losses are a finding. Any other wrong value makes its timing worthless.
    return bool(failed) or any(timing.wrong for timing in timings if "dlt" not in timing.tool)


if __name__ == "__main__":
    sys.exit(main())
