"""XML feeds through `init`, `run` and `ingest`."""

import tomllib
from decimal import Decimal

import pytest

import stocktake
from stocktake.extract import Extractor, feeds
from stocktake.model.http import Response
from stocktake.source import load_source

URL = "http://127.0.0.1:9/feed.xml"
SPACES = 'xmlns:g="http://base.google.com/ns/1.0"'


def item(n, tag="item", sale=""):
    link = f"<link>{URL}/{n}</link>"
    if tag == "entry":
        link = f'<id>tag:{n}</id><link rel="edit" href="{URL}"/><link href="{URL}/{n}"/>'
    return (
        f"<{tag}><g:id>0{n}</g:id><title><![CDATA[Mug {n} & <lid>]]></title>{link}"
        "<description><![CDATA[<html>A mug\x0b</html>]]></description>"
        f"<g:shipping><g:price>4.95 EUR</g:price></g:shipping><g:price>{20 + n}.00 EUR</g:price>"
        f"{sale and f'<g:sale_price>{sale}</g:sale_price>'}"
        f"<g:availability>in_stock</g:availability></{tag}>"
    )


def rss(items):
    return f"<rss {SPACES}><channel><title>Shop</title>{''.join(items)}</channel></rss>"


def atom(items):
    return f'<feed {SPACES} xmlns="http://www.w3.org/2005/Atom">{"".join(items)}</feed>'


def listed(tables, text):
    return Extractor(load_source(tables)).read_listing("feed", Response(URL, body=text.encode()))


def source(select, items="item"):
    fields = {"id": "g|id", "found": select}
    route = {"url": URL, "items": items}
    return {"name": "s", "item": {"key": "id"}, "fields": fields, "routes": {"feed": route}}


def drafted(text, folder):
    (page := folder / "feed.xml").write_text(text)
    stocktake.init(URL, page=page, output=folder / "s.toml")
    return tomllib.loads((folder / "s.toml").read_text())


@pytest.mark.parametrize(
    ("select", "expected"),
    [
        ("xpath:./g:price", "21.00 EUR"),
        ("xpath:./*[local-name()='price']", "21.00 EUR"),
        ("xpath:./*[name()='g:price']", "21.00 EUR"),
        ("xpath:child::g:shipping/g:price", "4.95 EUR"),
        (":scope > g|price", "21.00 EUR"),
        (r":scope > g\:price", "21.00 EUR"),
        ("xpath:./*[local-name()='title']/text()", "Mug 1 & <lid>"),
    ],
)
def test_prefixes_default_namespaces_and_cdata(select, expected):
    (reading,) = listed(source(select, "xpath://entry"), atom([item(1, "entry")])).readings
    assert (reading.key, reading.values["found"]) == ("01", expected)


@pytest.mark.parametrize(("wrap", "tag"), [(rss, "item"), (atom, "entry")])
def test_one_draft_serves_run_and_ingest(wrap, tag, tmp_path):
    text = wrap([item(0, tag, "15.00 EUR"), item(1, tag), item(2, tag)])
    tables = drafted(text, tmp_path)
    readings = listed(tables, text).readings
    assert [one.values["sale_price"] for one in readings] == [15, None, None]
    assert readings[1].values == {
        "id": "01",
        "title": "Mug 1 & <lid>",
        "link": f"{URL}/1",
        "price": Decimal(21),
        "sale_price": None,
        "availability": "InStock",
    }
    assert stocktake.ingest(tmp_path / "s.toml", tmp_path / "feed.xml").alerts == []
    rows = list(stocktake.export(tmp_path / "s.toml"))
    assert [{n: row[n] for n in tables["fields"]} for row in rows] == [r.values for r in readings]
    assert [row["_unknown"] for row in rows] == [[]] * 3


def test_a_plain_export_is_drafted(tmp_path):
    rows = "".join(
        f'<Line code="K{n}"><Name>Mug</Name><Price>{n}.90</Price></Line>' for n in (4, 5)
    )
    text = f'<?xml version="1.0"?><Prices><Lines>{rows}</Lines></Prices>'
    readings = listed(drafted(text, tmp_path), text).readings
    assert {one.key: str(one.values["Price"]) for one in readings} == {"K4": "4.9", "K5": "5.9"}


@pytest.mark.parametrize("piece", [100, 700, 1_500])
@pytest.mark.parametrize("spoil", ["", "<![CDATA[</item>]]>", "&"])
def test_a_long_feed_reads_the_same_in_pieces(monkeypatch, piece, spoil):
    text = rss(map(item, range(20))).replace("<g:id>09", f"<note>{spoil}</note><g:id>09")
    whole = listed(source("xpath:./g:price"), text)
    assert len(whole.readings) == (0 if spoil == "&" else 20)
    monkeypatch.setattr(feeds, "PIECE", piece)
    assert listed(source("xpath:./g:price"), text) == whole
    assert len(list(feeds.pieces(text.encode()))) > 3
