"""What a site wrote stays text."""

import re
from decimal import Decimal

import pytest
from support.postgres import on_both_databases

import stocktake
from stocktake.model.http import Response
from stocktake.model.routes import RouteOutcome, SliceOutcome
from stocktake.web.archived import MOST_BYTES, as_text
from stocktake.web.slice_tree import slice_tree

NASTY = "=1+1'\"></title></svg><xss onload=a()>`7`\x1b[31m\u202e%2F/../?#&amp;"
ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]")


@on_both_databases
def test_keys_titles_segments_and_addresses(tmp_path, db, visit):
    db = db or tmp_path / "shop.db"
    fields = {"sku": {}, "title": {}, "group": {}, "price": {"type": "price"}}
    item = {"key": "sku", "segment": "group"}
    source = {"name": "shop", "scope": NASTY, "item": item, "fields": fields}
    for factor in 1, 100:
        rows = [
            {
                "sku": f"{NASTY}{n}",
                "title": f"{NASTY}{factor if n < 2 else n}",
                "group": f"{NASTY}{n % 2}",
                "price": (n + 1) * factor,
                "_source_url": f"javascript:{NASTY}",
            }
            for n in range(24)
        ]
        stocktake.ingest(source, rows, route=NASTY, db=db)
    visitor = visit(source, db=db)
    showing = set()
    for path, page in visitor.crawl(most_alike=2):
        assert page.status == 200, path
        if "Content-Disposition" in page.headers:
            continue
        assert page.texts("xss, [onload], script:not([src])") == [], path
        assert all(link[0] in "/#" for link in page.values("[href]", "href")), path
        # A choice's value is sent back as it is, and is never shown.
        shown = re.sub(
            '(<option|<input type="hidden" name="\\w+") value="[^"]*"', "", page.body.decode()
        )
        assert not ACTIVE.search(shown), path
        if "<xss onload=a()>" in page.text:
            showing.add(path.partition("?")[0].removeprefix("/s/shop/"))
    assert showing >= {"", "items", "item", "evidence", "review", "runs/2", "changes", "segment"}
    segment = visitor.get("/s/shop/review").values(".chips a", "href")[0]
    assert "Accepted 12" in visitor.press(visitor.get(segment), "accept").text


@pytest.mark.parametrize(
    ("value", "body", "marked"),
    [
        (
            Decimal("1299.5"),
            "<p>1.299,50 or 1,299.5, not 11299.5 or 1299.55",
            ["1.299,50", "1,299.5"],
        ),
        (12, "<p>$12.00, 12, 112, 12.5 and 0.12", ["12.00", "12"]),
        ("a <b> (c", "<p>a\n &lt;b&gt; (c", ["a &lt;b&gt; (c"]),
        ("é", '{"title": "é"}', ["é"]),
        (7, '<p data-price="7">Call us', ["7"]),
        (None, "<p>–", []),
    ],
)
def test_the_value_is_marked(value, body, marked):
    text = as_text(Response("", body=body.encode()), value, None)
    assert re.findall("<mark>(.*?)</mark>", text.html) == marked


def test_a_page_is_read_in_its_own_encoding():
    reply = Response(
        "", body="<p>Чай".encode("cp1251"), headers={"content-type": "a; charset=cp1251"}
    )
    assert as_text(reply, None, "source").html == "&lt;p&gt;Чай"


@pytest.mark.parametrize(
    "body", [b"<div>" * 300_000, bytes(range(256)) * 5_000], ids=["deep", "binary"]
)
def test_a_huge_or_broken_page_is_cut_and_inert(body):
    text = as_text(Response("", body=body), None, None)
    assert text.is_cut
    assert len(text.html) < 6 * MOST_BYTES
    assert "<" not in text.html and not ACTIVE.search(text.html)


def test_an_error_and_a_search_repeat_their_input_as_text(job, visit):
    visitor = visit(job)
    for page in visitor.get("/s/shop/item", key=NASTY), visitor.get("/s/shop/items", q=NASTY):
        assert page.texts("xss") == []
        assert "\\x1b[31m\\u202e" in page.body.decode()


def test_slices_are_grouped_by_axis_and_not_by_comma():
    labels = "price 0 to 4", "price = 5, brand = A, B", "price = 5, brand = C"
    slices = [SliceOutcome(slice=s, found=1, stop="end", resolved="C" not in s) for s in labels]
    root = slice_tree(RouteOutcome(found=3, complete=False, slices=slices), ["price", "brand"])
    assert list(root.branches) == ["price 0 to 4", "price = 5"]
    assert list(root.branches["price = 5"].branches) == ["brand = A, B", "brand = C"]
    assert root.branches["price = 5"].unresolved == 1
