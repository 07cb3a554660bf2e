import gzip
import io
import json
import random
import tracemalloc
from datetime import date, datetime
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter

from stocktake.intake.batch import BadRow
from stocktake.intake.files import Options, opened
from stocktake.intake.names import Names
from stocktake.intake.read_xml import read_xml
from stocktake.intake.text import blocks
from stocktake.model.errors import UsageError
from stocktake.model.observation import Unknown

CSV = 'sku,title,unit_price\n00731,"Café lamp, big",12.50\n731,Chair,7\n'
CELLS = [
    {"sku": "00731", "title": "Café lamp, big", "unit_price": "12.50"},
    {"sku": "731", "title": "Chair", "unit_price": "7"},
]
ITEMS = [{"sku": f"A{n}", "title": "Café [1], {big}", "unit_price": n} for n in range(4)]
LINES = "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in ITEMS)


def batches(data, aliases=None, **options):
    names = Names("sku", ["sku", "title", "unit_price"], aliases or {})
    with opened(io.BytesIO(data.encode() if isinstance(data, str) else data)) as file:
        return list(file.batches(names, {"unit_price": "price"}, Options(**options)))


def read(data, **options):
    """The records, and the numbers of the bad lines."""
    rows = [
        pair
        for batch in batches(data, **options)
        for pair in zip(batch.numbers, batch.parse(range(len(batch.numbers))), strict=True)
    ]
    good = [row for _, row in rows if not isinstance(row, BadRow)]
    return good, [number for number, row in rows if isinstance(row, BadRow)]


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return file.getvalue()


def parquet(**columns):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), file)
    return file.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        CSV,
        CSV.rstrip(),
        CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.encode("utf-8-sig"),
        CSV.encode("utf-16"),
        gzip.compress(CSV.encode(), mtime=0),
        "Price list, March\nsku,all\n\n" + CSV,
        CSV.replace("\n731", "\n\n  \n,,\n731"),
        CSV.replace("\n731", "\nsku,title,unit_price\n731"),
        CSV.replace("sku,title,unit_price", "SKU ,Title,Unit Price"),
        CSV.replace("\n", ",\n"),
        CSV + "Total,,19.50\n",
        f"```csv\n{CSV}```\n",
        'sep=;\nsku;title;unit_price\n00731;Café lamp, big;12.50\n"731";Chair;7\n',
        "sku\ttitle\tunit_price\n00731\tCafé lamp, big\t12.50\n731\tChair\t7\n",
        'unit_price, other, title, sku\n12.50, x, "Café lamp, big", 00731\n7, y, Chair, 731\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved):
    assert read(saved) == (CELLS, [])


def test_an_encoding_without_a_mark_is_named_and_never_guessed():
    with pytest.raises(UsageError, match=r"line 2 .* --encoding"):
        read(CSV.encode("cp1252"))
    assert read(CSV.encode("cp1252"), encoding="cp1252") == (CELLS, [])


@pytest.mark.parametrize("bad", ["B,Lamp, big,5", "B,Lamp, big,", "B,5", 'B,"Lamp,5', 'B,"A" b,5'])
def test_a_bad_row_of_a_table_spoils_no_other(bad):
    assert read(CSV.replace("00731", f"{bad}\n00731")) == (CELLS, [2])


def test_lines_are_counted_through_cells_that_span_several():
    assert read('sku,title\nA,"one\ntwo"\nB,x,y\n')[1] == [4]


@pytest.mark.parametrize("cell", ["#N/A", "#DIV/0!", "#WERT!", "#####", "4.00638E+12"])
def test_what_a_spreadsheet_left_in_a_values_place_is_unknown(cell):
    assert read(f"sku,title\nA,{cell}\nB,#FF0000\n")[0][0]["title"].reason == "invalid"


def test_an_item_may_be_called_total():
    assert read("sku,title,unit_price\nTotal,Toothpaste,3\n")[0][0]["sku"] == "Total"


def test_a_key_that_a_spreadsheet_rounded_names_no_item():
    assert read("sku,title\n1.23457E+18,Lamp\n") == ([], [2])
    assert read(workbook(A=[["sku", "title"], [1234567890123456789, "Lamp"]])) == ([], [2])


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["1,2995E+03"], Decimal("1299.5")),
        (["1,250", "4,5"], "1,2500"),
        (["1.250", "4,50 €"], "1250"),
        (["1,250", "1,004.50"], "1250"),
        (["1.250", "0.125"], "1.2500"),
    ],
)
def test_a_columns_other_numbers_settle_its_decimal_mark(cells, first):
    rows, _ = read("sku;unit_price\n" + "".join(f"A;{cell}\n" for cell in cells))
    assert rows[0]["unit_price"] == first


@pytest.mark.parametrize("others", ["", "B;4,5\nC;4.5\n"])
def test_a_decimal_mark_that_nothing_settles_is_unknown(others):
    rows, _ = read(f"sku;unit_price\nA;1,250\n{others}")
    assert rows[0]["unit_price"].reason == "invalid"


def test_only_a_table_with_no_last_line_end_may_be_cut_in_its_last_cell():
    assert [batch.open_end for batch in batches(CSV)] == [None]
    assert [batch.open_end for batch in batches(CSV.rstrip())] == ["unit_price"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "is empty"),
        ("id,title\n1,Lamp\n", "no column `sku`.*--column sku=NAME"),
        ("sku,Title,TITLE\n1,a,b\n", "could both be `title`"),
        (parquet(sku=["A"])[:-9], "cut short"),
        (workbook(A=[["sku"]])[:-99], "cut short"),
        (workbook(May=[["sku"], ["A"]], June=[["sku"], ["A"]]), "--sheet"),
    ],
    ids=range(6),
)
def test_a_file_that_cant_be_used_is_refused_with_its_cause(data, cause):
    with pytest.raises(UsageError, match=cause):
        read(data)


def test_a_column_can_be_given_another_name():
    aliases = {"sku": "Art.-Nr.", "title": "sku"}
    assert read("Art.-Nr.,sku\n1,Lamp\n", aliases=aliases)[0] == [{"sku": "1", "title": "Lamp"}]
    assert read('{"Art.-Nr.":1,"sku":"a"}', aliases=aliases)[0] == [{"sku": 1, "title": "a"}]


@pytest.mark.parametrize(
    "saved",
    [
        LINES,
        LINES.rstrip(),
        LINES.replace("\n", "\r\n \r\n"),
        LINES.replace("\n", ",\n"),
        LINES.replace("sku", "SKU").replace("unit_price", "unitPrice"),
        LINES.encode("utf-16"),
        f"// from the shop\n{LINES}",
        json.dumps(ITEMS),
        json.dumps(ITEMS, indent=2),
        json.dumps(ITEMS[:2]) + "\n" + json.dumps(ITEMS[2:]),
        json.dumps({"data": {"products": ITEMS}, "total": 4}, indent=1),
        "\n".join(json.dumps(item, indent=2) for item in ITEMS),
    ],
)
def test_json_reads_the_same_however_it_was_saved(saved):
    assert read(saved) == (ITEMS, [])


@pytest.mark.parametrize(
    "bad", [b'{"sku": "B", "ti', b"7", b'{"sku": "\xe9"}', rb'{"sku": "\ud800"}', b"[" * 9_999]
)
@pytest.mark.parametrize("at", [1, 2, 4])
def test_a_bad_json_line_spoils_no_other(bad, at):
    lines = LINES.encode().splitlines()
    lines.insert(at, bad)
    assert read(b"\n".join(lines)) == (ITEMS, [at + 1])


def test_a_bad_row_of_an_array_spoils_no_other():
    rows = [json.dumps(item) for item in ITEMS]
    assert read("[\n" + ",\n".join([rows[0], '{"sku": oops}', *rows[1:]]) + "\n]") == (ITEMS, [3])


def test_an_array_cut_anywhere_gives_whole_rows_and_says_that_it_is_cut():
    text = json.dumps(ITEMS, indent=1)
    for end in range(1, len(text)):
        rows, bad = read(text[:end])
        assert rows == ITEMS[: len(rows)]
        assert bad


def test_a_long_array_is_read_across_blocks():
    rng = random.Random(1)
    items = [{"sku": n, "title": "é" * rng.randrange(300)} for n in range(5_000)]
    assert read(json.dumps(items, indent=2)) == (items, [])


def test_an_array_on_one_line_streams():
    items = [{"sku": n, "title": "a}" * 200, "more": {"x": 1.0}} for n in range(9_000)]
    assert read(json.dumps(items)) == (items, [])
    assert len(list(blocks([b'[{"a": "%s"},' % bytes(10**6)] * 3, "utf-8"))) == 4


def test_a_cut_gzip_file_says_so():
    packed = gzip.compress(LINES.encode())
    rows, bad = read(packed[:-8])
    assert (rows, len(bad)) == (ITEMS, 1)


def test_json_numbers_are_exact_and_nan_is_unknown():
    rows, _ = read('{"sku": 9007199254740993001, "unit_price": 0.1}\n{"sku": 1, "title": NaN}')
    assert rows[0] == {"sku": 9007199254740993001, "unit_price": Decimal("0.1")}
    assert rows[1]["title"].reason == "invalid"


def test_a_workbooks_table_is_found_and_its_cells_keep_their_kinds():
    table = [[], ["", "Price list"], ["", "SKU", "Title", "Unit price"]]
    table += [["", "00731", date(2024, 3, 5), 0.1 + 0.2], [], ["", 731, "Chair", 7]]
    assert read(workbook(Notes=[["sku"], ["the code"]], Data=table)) == (
        [
            {"sku": "00731", "title": date(2024, 3, 5), "unit_price": Decimal("0.3")},
            {"sku": 731, "title": "Chair", "unit_price": 7},
        ],
        [],
    )


def test_a_workbooks_rows_are_numbered_as_the_sheet_shows_them():
    (batch,) = batches(workbook(Data=[[], [], ["sku"], ["A"]]))
    assert (batch.unit, batch.numbers) == ("sheet 'Data', row", [4])


def test_parquet_floats_are_read_as_they_print():
    prices = pyarrow.array([19.99, None, float("nan")], pyarrow.float32())
    rows, _ = read(parquet(SKU=[731.0, 2.0, 3.0], unit_price=prices, other=[[1], [], []]))
    assert rows[:2] == [
        {"sku": 731, "unit_price": Decimal("19.99")},
        {"sku": 2, "unit_price": None},
    ]
    assert isinstance(rows[2]["unit_price"], Unknown)


def test_parquet_rows_are_spelled_alike_only_when_they_are_alike():
    (batch,) = batches(
        parquet(
            sku=["A", "A", "A", "A", "AB", "A"],
            title=["B", "B", "", None, "", "B"],
            unit_price=pyarrow.array([-2, None, 1, 1, -2, -2], pyarrow.int8()),
        )
    )
    *different, repeat = batch.spellings()
    assert len(set(different)) == 5
    assert repeat == different[0]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        (pyarrow.array(["a"] * 3, pyarrow.string_view()), "a"),
        (pyarrow.array(["a"] * 3).dictionary_encode(), "a"),
        (pyarrow.array([b"a"] * 3), "a"),
        (pyarrow.array([None] * 3), None),
        (pyarrow.array([["a"]] * 3), ["a"]),
        (pyarrow.array([Decimal("1.50")] * 3), Decimal("1.5")),
        (pyarrow.array([1_001] * 3, pyarrow.timestamp("ns")), datetime(1970, 1, 1, microsecond=1)),
        (pyarrow.array([bytes(16)] * 3, pyarrow.uuid()), "00000000-0000-0000-0000-000000000000"),
    ],
    ids=lambda given: str(getattr(given, "type", "")),
)
def test_parquet_columns_of_any_layout_are_read(column, value):
    (batch,) = batches(parquet(sku=["A", "B", "C"], title=column))
    assert batch.parse([0, 2]) == [{"sku": "A", "title": value}, {"sku": "C", "title": value}]
    assert not batch.spellings or len(set(batch.spellings())) == 3


@pytest.mark.parametrize("aside", ["Prices exclude VAT,,", "(2 rows),,", "---,---,---"])
def test_a_note_or_a_ruled_line_is_not_an_item(aside):
    assert read(f"{CSV}{aside}\n") == (CELLS, [])
    assert "line 4" in batches(f"{CSV}{aside}\n")[0].remarks[0]


def test_among_keys_with_spaces_a_row_of_only_a_key_is_an_item():
    rows, _ = read("sku,title,unit_price\nOak lamp,x,1\nStool,y,2\nSteel lamp,,\n")
    assert [row["sku"] for row in rows] == ["Oak lamp", "Stool", "Steel lamp"]


def test_a_subtotal_does_not_hide_that_the_last_cell_may_be_cut():
    assert batches(f"{CSV}Subtotal,,19.50\n8,Stool,1")[-1].open_end == "unit_price"
    assert batches(f"{CSV}Total,,19.50")[-1].open_end is None


def test_a_database_null_is_not_text():
    rows, _ = read("sku,title\nA,NULL\nB,\\N\nC,NaN\nD,None\nE,NA\n")
    invalid = Unknown("invalid", "NaN is not a value")
    assert [row["title"] for row in rows] == [None, None, invalid, "None", "NA"]


def test_a_key_that_is_guarded_from_excel_is_read_as_it_shows():
    rows, _ = read('sku,title\n="007",x\n"=""008""",\'="y"\n')
    assert rows == [{"sku": "007", "title": "x"}, {"sku": "008", "title": '="y"'}]


@pytest.mark.parametrize(
    ("name", "data", "said"),
    [
        ("items.zip", b"PK\x03\x04", "Unpack it"),
        ("items.csv.xz", b"\xfd7zXZ", "Unpack it"),
        ("items.xls", b"<html><table><tr><td>sku</td></tr></table></html>", "a web page"),
        ("items.csv", "sku,title\nA,x\n".encode("utf-16-le"), "--encoding"),
        ("items.json", b'{"sku":{"0":"A","1":"B"}}', "by column"),
        ("items.json", b'{\n "sku": {\n  "0": "A"\n }\n}', "by column"),
    ],
)
def test_a_file_of_another_kind_is_refused_for_what_it_is(tmp_path, name, data, said):
    (tmp_path / name).write_bytes(data)
    with opened(tmp_path / name) as file, pytest.raises(UsageError, match=said):
        list(file.batches(Names("sku", ["sku"], {}), [], Options()))


def test_a_further_header_names_the_rows_below_it():
    joined = "sku,unit_price,title\nA,10,Lamp\nTitle,SKU,kg,Unit price\nDesk,B,3,40\n"
    rows = [{"sku": "A", "title": "Lamp", "unit_price": "10"}]
    assert read(joined) == ([*rows, {"sku": "B", "title": "Desk", "unit_price": "40"}], [])


def test_a_cell_that_spills_into_an_unnamed_column_spoils_its_row():
    good, bad = read("sku,title,unit_price,\nA,Lamp,10,\nB,Sofa,1,299\nC,Desk,11,\n")
    assert ([row["sku"] for row in good], bad) == (["A", "C"], [3])
    assert read("sku,unit_price,\nA,10,new\nB,11,old\nC,12,\n")[1] == []


@pytest.mark.parametrize("word", ["nan", "<NA>", "null", "NaT", "undefined"])
def test_a_null_that_is_spelled_out_is_no_text(word):
    (row,), _ = read(f"sku,title\nA,{word}\n")
    assert not isinstance(row["title"], str)


@pytest.mark.parametrize(
    ("price", "weight", "expected"),
    [("1.299 €", "30.5", "1.299 €"), ("1.299", "30.5", None), ("1.299", '"30,5"', "1299")],
)
def test_another_columns_decimal_mark_never_shrinks_a_price(price, weight, expected):
    names, types = Names("sku", ["sku", "price", "kg"], {}), {"price": "price", "kg": "number"}
    with opened(io.BytesIO(f"sku,price,kg\nA,{price},{weight}\n".encode())) as file:
        (batch,) = file.batches(names, types, Options())
    cell = batch.parse([0])[0]["price"]
    assert (None if isinstance(cell, Unknown) else cell) == expected


def feed(body, root="rss"):
    spaces = 'xmlns:g="http://base.google.com/ns/1.0" xmlns:media="urn:media"'
    atom = 'xmlns="http://www.w3.org/2005/Atom"' if root == "feed" else ""
    return f"<{root} {spaces} {atom}><sku>the feed's</sku><title>Shop</title>{body}</{root}>"


ITEM = (
    "<item><g:sku>00731</g:sku><media:title>Photo</media:title>"
    "<title><![CDATA[Café & lid]]></title>"
    "<g:shipping><g:unit_price>4.95 EUR</g:unit_price></g:shipping>"
    "<g:unit_price>20.00 EUR</g:unit_price></item>"
)


@pytest.mark.parametrize(
    "saved",
    [
        feed(f"<channel>{ITEM}</channel>"),
        feed(ITEM.replace("item>", "entry>").replace("<title>", "<sku>tag:1</sku><title>"), "feed"),
        gzip.compress(feed(ITEM).encode(), mtime=0),
        feed(ITEM).encode("utf-16"),
        f'\n<?xml version="1.0" encoding="ISO-8859-1"?>{feed(ITEM)}'.encode("latin-1"),
        '<Stock><Line sku="00731"><Title>Café &amp; lid</Title>'
        '<UnitPrice currency="EUR">20.00</UnitPrice></Line></Stock>',
    ],
)
def test_xml_feeds(saved):
    (row,), bad = read(saved)
    assert (row["sku"], row["title"], row["unit_price"]) == ("00731", "Café & lid", "20.00 EUR")
    assert not bad


def test_a_cut_feed_gives_its_whole_items_and_a_bad_row():
    whole = feed(f"<channel>{ITEM * 3}</channel>")
    for cut in range(whole.index("</item>") + 7, len(whole)):
        good, bad = read(whole[:cut])
        assert (len(good), len(bad)) == (whole[:cut].count("</item>"), 1)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><a><item><sku>&b;</sku></item></a>', "entities"),
        (feed("<item><id>1</id></item>"), "no column `sku`.*'id'"),
        ("<a>" * 5_000, "no column|well-formed"),
    ],
)
def test_xml_that_is_no_feed_is_refused(saved, cause):
    with pytest.raises(UsageError, match=cause):
        read(saved)


def test_a_feed_is_read_in_flat_memory(monkeypatch):
    monkeypatch.setattr("stocktake.intake.read_xml.BATCH_ROWS", 100)

    def peak(count):
        tracemalloc.start()
        chunks = [b"<rss xmlns:g='g' xmlns:media='m'>", *[ITEM.encode() * 50] * count, b"</rss>"]
        assert sum(len(b.numbers) for b in read_xml(chunks, Names("sku", ["sku"], {}), {}, "utf-8"))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)  # imports
    assert peak(30) < 1.3 * peak(10)
