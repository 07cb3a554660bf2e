"""Barcode numbers. A UPC, an EAN and a GTIN-14 of one product all have the same spelling here."""

import re
from decimal import Decimal

from stocktake.extract.refusals import Unreadable, shown

_LENGTH = 14
_SHORTEST = 8  # a spreadsheet drops leading zeros, so any length from a GTIN-8 up may be a code
_LABEL = re.compile(r"^(?:gtin|ean|upc|isbn|jan)(?:-?(?:8|1[234]|a)(?=[\s:]))?", re.IGNORECASE)
_PADDING = re.compile(r"[\s:'\u2010-\u2015-]|[.,]0+$")
_SCIENTIFIC = re.compile(r"(\d)[.,](\d+)[eE]\+?(\d\d?)")


def read_gtin(text: str) -> str:
    """Fourteen digits, with a right check digit."""
    from stdnum.ean import calc_check_digit  # slow to import, and most sources have no code

    digits = text if text.isdigit() else _digits(text)
    if not (digits.isascii() and digits.isdigit() and _SHORTEST <= len(digits) <= _LENGTH):
        raise Unreadable(f"{shown(text)} is not a GTIN, which has 8 to 14 digits")
    if not digits.strip("0"):
        raise Unreadable(f"{shown(text)} is a placeholder, not a GTIN")
    if calc_check_digit(digits[:-1]) != digits[-1]:
        raise Unreadable(f"{shown(text)} has a wrong check digit")
    return digits.zfill(_LENGTH)


def _digits(text: str) -> str:
    if not (number := _SCIENTIFIC.fullmatch(text)):
        return _PADDING.sub("", _LABEL.sub("", text))
    if len(number[2]) < int(number[3]):
        raise Unreadable(f"a spreadsheet rounded it to {text}. Format the column as text")
    return f"{Decimal(text.replace(',', '.')).normalize():f}"
