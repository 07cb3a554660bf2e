import json
import os
import random
import zipfile
from decimal import Decimal

import pytest
from support import s3
from support.job import Job
from support.shop import Shop, no_price, server_error

import stocktake
from stocktake import UsageError
from stocktake.deliver import buckets


@pytest.fixture
def job(tmp_path, db):
    with Shop(30) as shop:
        job = Job(shop, tmp_path, db, routes=("search", "sitemap"))
        job.run()
        yield job


def deliver(job, name, **options):
    contract = stocktake.deliver(job.source, job.folder / name, clock=job.clock, **options)
    lines = (job.folder / name / "data.jsonl").read_text().splitlines()
    checks = stocktake.verify(job.folder / name, clock=job.clock).checks
    assert [c.message for c in checks if not c.ok and c.name not in ("floors", "expiry")] == []
    return contract, {row["sku"]: row for row in map(json.loads, lines)}


def timeless(rows):
    return {k: row | {"_last_seen_at": 0, "_confirmed_at": 0} for k, row in rows.items()}


def forged(path, **members):
    with zipfile.ZipFile(path) as proof, zipfile.ZipFile(path.with_stem("forged"), "w") as copy:
        for name in proof.namelist():
            claim = name == "proof.json" and json.loads(proof.read(name)) | members
            copy.writestr(name, json.dumps(claim) if claim else proof.read(name))
    return stocktake.verify(path.with_stem("forged"))


def test_increments_add_up_to_the_whole(job):
    rng, shop = random.Random(3), job.shop
    contract, held = deliver(job, "whole")
    dark = shop.skus[0]
    for _ in range(5):
        shop.faults.clear()
        cut, spoiled, gone = rng.sample(shop.skus[1:], 3)
        shop.products[cut].reduce(5)
        shop.spoil(no_price, spoiled, dark)
        del shop.products[gone]
        job.run(after_days=3)
        contract, part = deliver(job, "part", since=contract.run)
        assert contract.increment.rows == len(part) <= 5
        held = {k: r for k, r in (held | part).items() if r["_status"] in ("live", "unseen")}
        assert timeless(held) == timeless(deliver(job, "whole")[1])
    assert held[dark]["price"] is None


def test_a_past_delivery_is_made_again(job):
    job.shop.spoil(server_error, "LS-1002")
    job.run()
    job.shop.faults.clear()
    job.run(after_days=0, retry=True)
    deliver(job, "then")
    job.shop.products["LS-1001"].reduce(5)
    job.run()
    deliver(job, "again", as_of=2)
    for name in "data.jsonl", "contract.json":
        assert (job.folder / "again" / name).read_bytes() == (
            job.folder / "then" / name
        ).read_bytes()
    contract, rows = deliver(job, "never-made", as_of=1)
    assert (contract.run, contract.met, rows["LS-1001"]["price"]) == (1, True, 110.99)


def test_after_an_outage_the_page_counts_the_rows_delivered(job):
    job.shop.intercept = lambda visit, reply: server_error(reply)
    job.run()
    assert len(deliver(job, "out")[1]) == 30
    assert "This delivery holds 30 items" in (job.folder / "out/contract.html").read_text()


def test_a_delivery_goes_straight_to_a_bucket(job, monkeypatch):
    with s3.serve() as bucket:
        for name, value in bucket.environment.items():
            monkeypatch.setenv(name, value)
        address = f"s3://{s3.BUCKET}/daily"
        for format in "jsonl", "csv":
            stocktake.deliver(job.source, address, format=format, clock=job.clock)
        assert bucket.names("daily") == [
            f"daily/{n}" for n in ("contract.html", "contract.json", "data.csv")
        ]
        assert stocktake.verify(address, clock=job.clock).ok


def test_a_bucket_is_not_tried_without_credentials(monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(buckets, "S3Folder", None)
    with pytest.raises(UsageError, match="needs credentials"):
        stocktake.verify("s3://feeds/daily")


def test_a_proof_for_a_quiet_day_names_the_page_that_stands_for_it(job, tmp_path):
    job.run()
    job.shop.products["LS-1001"].reduce(5)
    job.edit(
        routes=("search", "sitemap"), fields={"price": '{ select = ".offer span", type = "price" }'}
    )
    job.run()
    proof = stocktake.proof(job.source, "LS-1001", "price", path := tmp_path / "p.zip", as_of=2)
    assert (proof.value, proof.confirmed) == (Decimal("110.99"), True)
    assert [(one.role, one.run) for one in proof.evidence] == [("read", 1), ("confirmed", 2)]
    assert proof.rule["fields"]["price"]["select"] == "span.price"
    assert stocktake.verify(path).ok
    for lie in (
        {"value": 100},
        {"key": "LS-1002"},
        {"currency": "EUR"},
        {"evidence": []},
        {"rule": {}},
    ):
        assert not forged(path, **lie).ok


def test_a_proof_says_when_the_value_was_only_kept(job, tmp_path):
    job.shop.spoil(no_price, "LS-1001")
    job.run()
    proof = stocktake.proof(job.source, "LS-1001", "price", tmp_path / "p.zip")
    assert (proof.confirmed, "could not confirm" in proof.statement) == (False, True)


@pytest.mark.parametrize(
    ("routes", "fields"),
    [
        (("api",), None),
        (("search",), {"price": '{ select = "span.price", type = "price", from = "row" }'}),
    ],
)
def test_a_value_from_a_listing_is_proved_without_the_route_s_request(tmp_path, routes, fields):
    with Shop(30) as shop:
        stocktake.run(source := shop.source(tmp_path, routes, fields))
    proof = stocktake.proof(source, "LS-1007", "price", path := tmp_path / "p.zip")
    assert "params" not in str(proof.rule)
    assert stocktake.verify(path).ok
    assert not forged(path, key="LS-1008").ok


def test_an_ingested_value_has_no_page_to_prove_it(tmp_path):
    source = {"name": "s", "item": {"key": "sku"}, "fields": {"sku": {}, "title": {}}}
    (tmp_path / "rows.csv").write_text("sku,title\nA,Lamp\n")
    stocktake.ingest(source, tmp_path / "rows.csv", db=tmp_path / "s.db")
    with pytest.raises(UsageError, match=r"rows\.csv"):
        stocktake.proof(source, "A", "title", tmp_path / "p.zip", db=tmp_path / "s.db")
