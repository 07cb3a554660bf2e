import csv
import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stocktake.deliver.export import write_export
from stocktake.deliver.tables import FORMATS, workbook
from stocktake.model.cells import defuse, restore
from stocktake.model.errors import UsageError
from stocktake.model.observation import encode_json
from stocktake.model.results import ExportRow
from stocktake.source import load_source

SOURCE = load_source(
    {
        "name": "shop",
        "item": {"key": "sku"},
        "fields": {
            "sku": {},
            "title": {},
            "price": {"type": "price"},
            "added": {"type": "date"},
            "tags": {"many": True},
        },
    }
)
NOON = datetime(2024, 3, 5, 12, tzinfo=UTC)
KEYS = ["00731", "731", "9007199254740993001", "9007199254740993002"]


def row(sku, unknown=None, **values):
    return ExportRow(
        key=sku,
        values=encode_json({"sku": sku} | values),
        status="live",
        unknown=unknown or {},
        last_seen_at=NOON.timestamp(),
    )


LAMP = row("A", title="Lamp", price=Decimal("19.99"), added="2024-03-05", tags=["x", "y"])
STALE = row("B", unknown={"price": NOON.timestamp(), "title": None}, price=7)


def written(format, *rows):
    file = io.BytesIO()
    write_export(SOURCE, [list(rows)], file, format)
    file.seek(0)
    return file


def first_column(format, file):
    if format == "jsonl":
        return [json.loads(line)["sku"] for line in file]
    if format == "csv":
        return [cells["sku"] for cells in csv.DictReader(io.TextIOWrapper(file, "utf-8-sig"))]
    if format == "parquet":
        return pyarrow.parquet.read_table(file)["sku"].to_pylist()
    return [cell.value for cell in openpyxl.load_workbook(file)["Items"]["A"][1:]]


@pytest.mark.parametrize("keys", [KEYS, []])
@pytest.mark.parametrize("format", FORMATS)
def test_keys_stay_intact_in_every_format(format, keys):
    assert first_column(format, written(format, *map(row, keys))) == keys


def test_a_json_row_has_its_fields_and_then_its_standing():
    assert list(json.loads(written("jsonl", STALE).read()).items()) == [
        *{"sku": "B", "title": None, "price": 7, "added": None, "tags": None}.items(),
        ("_status", "live"),
        ("_unknown", ["title", "price"]),
        ("_confirmed_at", {"title": None, "price": "2024-03-05T12:00:00.000Z"}),
        ("_last_seen_at", "2024-03-05T12:00:00.000Z"),
        ("_price_currency", None),
    ]


def test_parquet_has_decimals_dates_and_lists():
    table = pyarrow.parquet.read_table(written("parquet", LAMP, STALE))
    assert table.schema.field("price").type == pyarrow.decimal128(38, 9)
    lamp, stale = table.to_pylist()
    assert (lamp["price"], lamp["added"]) == (Decimal("19.99"), date(2024, 3, 5))
    assert (lamp["tags"], lamp["_last_seen_at"]) == (["x", "y"], NOON)
    assert dict(stale["_confirmed_at"]) == {"title": None, "price": NOON}


@pytest.mark.parametrize("price", [Decimal("0.000000000001"), 10**35])
def test_parquet_rounds_nothing(price):
    table = pyarrow.parquet.read_table(written("parquet", row("A", price=price)))
    assert table["price"].to_pylist() == [price]


def test_a_workbook_marks_what_was_not_confirmed():
    sheet = openpyxl.load_workbook(written("xlsx", LAMP, STALE))["Items"]
    assert (sheet["C2"].value, sheet["D2"].value) == (19.99, datetime(2024, 3, 5))
    assert [cell.fill.patternType for cell in sheet["C"][1:]] == [None, "solid"]
    assert sheet.freeze_panes == "B2"


def test_a_workbook_goes_on_past_a_sheets_last_row(monkeypatch):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 3)
    book = openpyxl.load_workbook(written("xlsx", *map(row, KEYS)))
    assert [sheet.max_row for sheet in book.worksheets[:2]] == [4, 2]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "@SUM(A1)", " =1", "'=1", "<r>x</r>"])
def test_text_is_never_a_formula(text):
    item = row("A", title=text, price=-5)
    cell = openpyxl.load_workbook(written("xlsx", item))["Items"]["B2"]
    assert (cell.value, cell.data_type) == (text, "s")
    (cells,) = csv.DictReader(io.TextIOWrapper(written("csv", item), "utf-8-sig"))
    assert cells["title"][0] in "'<"
    assert (restore(cells["title"]), cells["price"]) == (text, "-5")


def test_ordinary_text_is_left_alone():
    assert defuse("'tis 5-6") == restore("'tis 5-6") == "'tis 5-6"


@pytest.mark.parametrize("format", FORMATS)
def test_a_failed_export_leaves_the_old_file(tmp_path, format):
    def batches():
        yield [LAMP]
        raise RuntimeError

    path = tmp_path / f"items.{format}"
    path.write_text("yesterday")
    with pytest.raises(RuntimeError):
        write_export(SOURCE, batches(), path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "yesterday")]


def test_a_path_that_cant_be_written_is_named(tmp_path):
    with pytest.raises(UsageError, match="nowhere"):
        write_export(SOURCE, [], tmp_path / "nowhere" / "items.csv")


@pytest.mark.parametrize(
    ("late", "kind"), [(Decimal("0.000000000001"), pyarrow.decimal128(38, 12)), ("n/a", "string")]
)
def test_a_late_value_that_needs_another_type_retypes_the_whole_column(late, kind):
    file = io.BytesIO()
    write_export(SOURCE, iter([[LAMP], [row("B", price=late)], [STALE]]), file, "parquet")
    prices = pyarrow.parquet.read_table(file)["price"]
    assert prices.type == kind
    assert [type(late)(value) for value in ("19.99", late, "7")] == prices.to_pylist()


@settings(derandomize=True, max_examples=60)
@given(st.lists(st.none() | st.text(" \t\r\n\",=-'aé"), min_size=1, max_size=4))
def test_csv_gives_back_any_text_and_no_formula(titles):
    file = written("csv", *(row("A", title=title) for title in titles))
    cells = [line["title"] for line in csv.DictReader(io.TextIOWrapper(file, "utf-8", newline=""))]
    assert cells == [defuse(title or "") for title in titles]
