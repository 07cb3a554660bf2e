"""Rows that are confirmed unread, or settled together, fare as if each were decided alone."""

import io
import json
import random

import msgspec
import pytest

import stocktake
from stocktake.decide.diff import Diff
from stocktake.decide.settle import Judge

SOURCE = """
name = "shop"
[item]
key = "sku"
segment = "kind"
[fields]
sku = {}
kind = {}
price = { type = "price", select = ["json:price", "json:cost"] }
note = { required = false, allow_empty = true }
shop = {}
"""


def days(seed):
    """Of a sloppy scraper."""
    rng = random.Random(seed)
    prices = {f"é{n}": 10 + n for n in range(60)}
    for day in range(5):
        prices |= {sku: prices[sku] + 1 for sku in rng.sample(sorted(prices), 4)}
        rows = []
        for n, (sku, price) in enumerate(prices.items()):
            row = {"sku": sku, "kind": f"kind {n % 3}", "shop": "one" if n != 41 else "two"}
            row |= {"cost" if n % 5 == 0 else "price": f"{'£' if n == 7 else '$'}{price}"}
            row |= [{}, {"note": None}, {"note": f"n{n}"}][n % 3] | {"at": rng.random() + day}
            slips = [[], [row | {"kind": None}], [row, row], [row, row | {"kind": "twin"}]]
            rows += rng.choices([[row], *slips, [row | {"Note": "respelled"}]], [30] + [1] * 5)[0]
        yield "".join(json.dumps(row) + "\n" for row in rows).encode()


def outcome(folder, seed):
    folder.mkdir()
    (source := folder / "shop.toml").write_text(SOURCE)
    told = []
    for day, text in enumerate(days(seed), 1):
        at = 1_700_000_000 + day * 86_400
        told.append(
            stocktake.ingest(source, io.BytesIO(text), complete=True, clock=lambda at=at: at)
        )
        told[-1].coverage = None  # sentinels are drawn by the items' numbers
    told += [list(stocktake.export(source, as_of=run, everything=True)) for run in (1, 3, 5)]
    told += [list(stocktake.changes(source)), [stocktake.why(source, f"é{n}") for n in range(20)]]
    assert stocktake.check(source).problems == []
    return json.loads(msgspec.json.encode(told))


@pytest.mark.parametrize("seed", range(3))
def test_they_change_no_report_export_feed_or_evidence(seed, tmp_path, monkeypatch):
    quick = outcome(tmp_path / "quick", seed)
    monkeypatch.setattr(Diff, "confirm", lambda _, digests, *__: list(range(len(digests))))
    monkeypatch.setattr(Judge, "speaks_for_alike", lambda *_: False)
    plain = outcome(tmp_path / "plain", seed)
    assert json.loads(json.dumps(quick).replace("/quick/", "/plain/")) == plain
