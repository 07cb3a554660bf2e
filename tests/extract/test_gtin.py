from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stdnum import ean

from stocktake import load_source
from stocktake.extract import Extractor

SOURCE = {"name": "s", "item": {"key": "sku"}, "fields": {"sku": {}, "gtin": {"type": "gtin"}}}
EXTRACTOR = Extractor(load_source(SOURCE))


def read(cell):
    (reading,) = EXTRACTOR.read_records([{"sku": "A", "gtin": cell}])
    return reading.values.get("gtin") or reading.unknown["gtin"]


@pytest.mark.parametrize(
    "cell",
    [
        "012345678905",
        "0012345678905",
        "00012345678905",
        "12345678905",
        12345678905,
        12345678905.0,
        Decimal("12345678905.00"),
        "12345678905.0",
        "1.2345678905E+10",
        "0 12345 67890 5",
        "0-12345-67890-5",
        "'012345678905",
        "UPC: 012345678905",
        "EAN-13 0012345678905",
    ],
)
def test_one_product_has_one_spelling(cell):
    assert read(cell) == "00012345678905"


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("4006381333932", "check digit"),
        ("4.00638E+12", "rounded"),
        ("4,00638E+12", "rounded"),
        ("0000000000000", "placeholder"),
        ("17", "8 to 14"),
        ("Does not apply", "8 to 14"),
        ("4006381333931 4006381333931", "8 to 14"),
    ],
)
def test_a_damaged_code_is_unknown(cell, said):
    assert read(cell).reason == "invalid"
    assert said in read(cell).detail


@settings(derandomize=True, max_examples=50)
@given(st.integers(10**7, 10**13 - 1), st.integers(1, 9))
def test_only_the_right_check_digit_passes(body, error):
    check = int(ean.calc_check_digit(str(body)))
    assert read(f"{body}{check}") == f"{body}{check}".zfill(14)
    assert read(f"{body}{(check + error) % 10}").reason == "invalid"
