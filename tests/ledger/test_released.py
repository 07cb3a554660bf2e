"""A saved ledger of each released format opens whole. Run this file to save the newest format."""

import json
import sys
import tempfile
import zipfile
from pathlib import Path

import msgspec
import pytest

import stocktake
from stocktake.ledger.migrations import newest_format

SAVED = Path(__file__).parent / "released"
HELD = "LS-1004"


def trade(shop):
    shop.products["LS-1001"].price += 1
    del shop.products["LS-1002"]
    shop.products[HELD].price *= 10


def contents(source):
    """What a user can get out of the ledger, as plain JSON values."""
    rows = list(stocktake.export(source, everything=True))
    told = {
        "rows": rows,
        "first run": list(stocktake.export(source, as_of=1)),
        "changes": list(stocktake.changes(source, since=0)),
        "why": [stocktake.why(source, row["sku"]) for row in rows],
        "held": stocktake.review(source).held,
    }
    return json.loads(msgspec.json.encode(told))


def holds(found, saved):
    """Later versions may say more."""
    if isinstance(saved, dict):
        return all(name in found and holds(found[name], saved[name]) for name in saved)
    if isinstance(saved, list):
        return len(found) == len(saved) and all(map(holds, found, saved))
    return found == saved


@pytest.mark.parametrize("number", range(1, newest_format() + 1))
def test_it_reads_as_it_did_and_carries_on(number, tmp_path):
    from support.job import Job
    from support.shop import Shop

    with zipfile.ZipFile(SAVED / f"format-{number}.zip") as saved:
        saved.extractall(tmp_path)
    source = tmp_path / "shop.toml"
    found = contents(source)
    for part, expected in json.loads((tmp_path / "contents.json").read_text()).items():
        assert expected and holds(found[part], expected), part
    assert stocktake.check(source).problems == []
    with Shop(12) as shop:
        trade(shop)
        job = Job(shop, tmp_path)
        report = job.run(after_days=2)
        assert (report.run, report.items.new, [*job.differences()]) == (3, 0, ["LS-1004"])


def save():
    from support.job import Job
    from support.shop import Shop, server_error

    with Shop(12) as shop, tempfile.TemporaryDirectory() as folder:
        job = Job(shop, Path(folder))
        job.run(after_days=-1)
        trade(shop)
        shop.spoil(server_error, "LS-1003")
        job.run()
        SAVED.mkdir(exist_ok=True)
        path = SAVED / f"format-{newest_format()}.zip"
        with zipfile.ZipFile(path, "x", zipfile.ZIP_DEFLATED) as saved:
            saved.writestr("contents.json", json.dumps(contents(job.source)))
            for name in "shop.toml", "shop.db":
                saved.write(job.folder / name, name)


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))
    save()
