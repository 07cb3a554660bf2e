"""How often extraction is right on saved pages, prices and sitemaps.

python benchmarks/accuracy_pages.py --pages DIR... --walls DIR --prices FILE --sitemaps DIR
"""

import argparse
import gzip
import json
from collections import Counter
from decimal import Decimal
from pathlib import Path

from stocktake.extract import Extractor, page_health, read_price
from stocktake.model.http import Response
from stocktake.source import load_source

ADDRESS = "https://shop.example/"


def judge_pages(folder: Path, *, are_walls: bool, verbose: bool) -> None:
    verdicts: Counter[str] = Counter()
    for path in sorted(folder.rglob("*.html*")):
        body = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        wall = page_health(Response(ADDRESS, body=body))
        verdicts[wall.reason if wall else "ok"] += 1
        if verbose and bool(wall) != are_walls:
            print(f"  {path.name}: {wall}")
    walls = verdicts.total() - verdicts["ok"]
    print(f"{folder.name}: {walls} of {verdicts.total()} called a wall {dict(verdicts)}")


def judge_prices(file: Path, *, verbose: bool) -> None:
    """Each case has `text` and `amount`, and may have `decimal_separator` and `group`."""
    verdicts: Counter[str] = Counter()
    for case in json.loads(file.read_text(encoding="utf-8")):
        # In price-parser's cases, this group expects an amount from text that has no number.
        if case.get("group") == "EXAMPLES_XFAIL_CURRENCIES_TO_BE_ADDED":
            continue
        expected = None if case["amount"] is None else Decimal(case["amount"])
        try:
            amount, _, wording = read_price(case["text"] or "", case.get("decimal_separator"))
            verdict, said = "right" if amount == expected else "wrong", f"{amount} {wording}"
            if wording or amount < 0:
                verdict = "right" if expected is None else "refused for its wording or sign"
        except ValueError as refusal:
            said = str(refusal)
            verdict = "refused as ambiguous" if "`locale`" in said else "refused otherwise"
            if expected is None:
                verdict = "right"
        verdicts[verdict] += 1
        if verbose and verdict != "right":
            print(f"  {verdict}: {case['text']!r} is {expected}: {said}")
    wrong = verdicts["wrong"] / verdicts.total()
    print(f"prices: {verdicts.total()} cases, {wrong:.2%} wrong {dict(verdicts)}")


def judge_sitemaps(folder: Path, *, verbose: bool) -> None:
    source = {"name": "maps", "item": {"key": "url"}, "fields": {"title": "h1"}}
    extractor = Extractor(load_source(source | {"routes": {"map": {"sitemap": ADDRESS}}}))
    paths = sorted(folder.glob("*/*"))
    read = 0
    for path in paths:
        listing = extractor.read_sitemap("map", Response(ADDRESS, body=path.read_bytes()))
        found = len(listing.links) + len(listing.follow)
        read += found > 0 and not listing.failure and listing.rows == len(listing.links)
        if verbose:
            print(f"  {path.name}: {found} addresses, {listing.failure or 'whole'}")
    print(f"sitemaps: {read} of {len(paths)} read whole")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=Path, nargs="*", default=[], help="folders of real pages")
    parser.add_argument("--walls", type=Path, help="a folder of logins, challenges and errors")
    parser.add_argument("--prices", type=Path, help="a JSON list of price cases")
    parser.add_argument("--sitemaps", type=Path, help="a folder of folders of sitemaps")
    parser.add_argument("--verbose", action="store_true", help="list the misses")
    options = parser.parse_args()
    for folder in options.pages:
        judge_pages(folder, are_walls=False, verbose=options.verbose)
    if options.walls:
        judge_pages(options.walls, are_walls=True, verbose=options.verbose)
    if options.prices:
        judge_prices(options.prices, verbose=options.verbose)
    if options.sitemaps:
        judge_sitemaps(options.sitemaps, verbose=options.verbose)


if __name__ == "__main__":
    main()
