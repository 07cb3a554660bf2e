import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import xlsxwriter
from click.testing import CliRunner
from support.job import Job, kinds
from support.shop import Shop

import stocktake
from stocktake.cli import main
from stocktake.demo.market import Market
from stocktake.intake.address_lists import read_address_list
from stocktake.intake.files import Options

A, B = "https://a.example/p/1,2.html", "https://a.example/p/3?x=1;y,z"
OWN = {"my_sku": "{}", "my_price": '{ from = "row", type = "price", required = false }'}


@pytest.fixture
def job(tmp_path, db):
    with Shop(40) as shop:
        yield Job(shop, tmp_path, db, routes={"list": 'file = "watch.csv"'}, fields=OWN)


def watch(job, skus, more=""):
    rows = "".join(f"M{sku[-2:]};9,50;{job.shop.url}/products/{sku}\r\n" for sku in skus)
    text = f"Rivals\r\n\r\nMy SKU;My Price;URL\r\n{rows}{more}"
    (job.folder / "watch.csv").write_text(text, encoding="utf-8-sig")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.txt", f"{A}\n\n{B}\n"),
        ("list.txt", f"# rivals\r\n<{A}>\r\n- {B}"),
        ("list.csv", f'URL\n"{A}"\n"{B}"\n'),
        ("list.csv", f'sku,image,link\n1,https://a.example/1.jpg,"{A}"\n2,,"{B[8:]}"\n'),
        ("list.csv", f'sku,link\n1,"{A}"\n  \n2,"{B}"\n'),
        ("list.tsv", f"Rivals\n\n1\t{A}\n2\t{B}\n"),
        ("list.json", json.dumps([A, B])),
        ("list.jsonl", f'{{"url": "{A}"}}\n{{"url": "{B}"}}\n'),
    ],
)
def test_a_list_is_read_however_it_was_saved(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    listed = read_address_list(tmp_path / name, Options())
    assert ([entry.address for entry in listed.entries], listed.others) == ([A, B], [])


def test_columns_are_fields_and_an_address_taken_off_is_let_go(job):
    skus = job.shop.skus
    watch(job, skus[:30])
    assert job.run().coverage.completeness.low == 1
    assert (job.rows()["LS-1001"]["my_sku"], job.rows()["LS-1001"]["my_price"]) == ("M01", 9.5)
    watch(job, skus[25:35], "M99;;htp:/oops\r\n")
    report = job.run()
    assert (report.alerts, report.items.gone, sorted(job.rows())) == ([], 0, skus[25:35])
    assert "not_addresses" in kinds(report.notices)
    assert set(job.statuses().values()) == {"out_of_scope"}
    assert report.requests == 11
    watch(job, skus[:35])
    assert (job.run().alerts, job.statuses()) == ([], {})


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("My SKU;URL\r\n", "has no address"),
        (f"Article;URL\n1;{A}\n", "no column 'my_sku'"),
        (f"My SKU;One;Two\n1;{A};{A}\n", "columns 'One', 'Two'"),
    ],
)
def test_a_list_that_cannot_be_used_changes_nothing(job, text, said):
    watch(job, job.shop.skus[:5])
    job.run()
    (job.folder / "watch.csv").write_text(text)
    with pytest.raises(stocktake.SourceError, match=said):
        job.run()
    assert len(job.rows()) == 5


def test_credentials_go_to_no_host_that_only_the_list_names(job):
    job.edit(routes={"list": 'file = "watch.csv"'}, http={"headers.Authorization": '"Basic x"'})
    with Shop(3) as stranger:
        watch(job, job.shop.skus[:5], f"M9;;{stranger.url}/products/LS-1001\r\n")
        with pytest.raises(stocktake.SourceError, match="several hosts"):
            job.run()
        assert stranger.visits == []


def test_init_writes_a_source_for_each_shop_of_a_workbook(tmp_path):
    with Shop(6) as one, Shop(6) as two:
        with xlsxwriter.Workbook(tmp_path / "watch.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["SKU", "Price", "One", "Two"])
            for at, sku in enumerate([*one.skus[:4], "nothing"], 1):
                pages = [f"{shop.url}/products/{sku}" for shop in (one, two)]
                sheet.write_row(at, 0, [at, 500, *pages])
        shops = tmp_path / "shops"
        options = {"output": shops, "http": {"rate": 500}}
        draft = stocktake.init(tmp_path / "watch.xlsx", **options)
        assert list(draft.unread) == pages
        assert [report.items.seen for report in stocktake.run(shops).reports] == [4, 4]
        assert stocktake.init(tmp_path / "watch.xlsx", **options).requests == 0
    words = ["compare", str(tmp_path / "watch.xlsx"), str(shops), "--on", "my_sku"]
    assert "Add --currency" in CliRunner().invoke(main, words).output
    rows = stocktake.compare(tmp_path / "watch.xlsx", shops, on="my_sku", currency="USD")
    assert [len(row.offers) for row in rows] == [3, 3, 3, 3, 1]
    assert sum(row.cheapest != "mine" for row in rows) >= 3


@pytest.mark.parametrize("name", ["urls.csv", "urls.cvs", "urls", "my/urls.txt", "a.xlsx", "l.gz"])
def test_a_missing_file_is_never_looked_up_as_a_host(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("stocktake.fetch.Fetcher", None)
    with pytest.raises(stocktake.UsageError, match="There is no file"):
        stocktake.init(name)


def test_the_tutorial_s_morning_script_sends_a_digest(tmp_path, inbox):
    text = (Path(__file__).parents[2] / "docs/market-tutorial.md").read_text(encoding="utf-8")
    files = dict(re.findall(r'title="(\S+)"\n(.*?)```', text, re.DOTALL))
    for name, content in files.items():
        (tmp_path / name).write_text(re.sub(r'ntfys://[^"]+', inbox.address, content))
    with Market(tmp_path) as market:
        draft = stocktake.init(market.list, output=tmp_path / "shops", http={"rate": 500})
        stocktake.run(tmp_path / "shops")
        for file in map(Path, draft.sources):
            file.write_text(f'extends = "../common.toml"\n{file.read_text()}')
        market.next_day()
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(["sh", tmp_path / "morning.sh"], env=os.environ | {"PATH": path}, check=True)
    at_once, digest = inbox.messages
    assert "is under my" in at_once["message"]
    assert "LS-1001 (Enamel kettle): back in stock" in at_once["message"]
    page = (tmp_path / "digest.html").read_text(encoding="utf-8")
    assert re.search(r"/products/LS-1005\"[^>]*><bdi>Beech mallet</bdi></a>\s*<span", page)
    assert "3 down, 3 up, 3 sold out, 3 back, 1 unchecked" in digest["title"]
