"""Exact numbers from the ways that people write them."""

import re
import unicodedata
from decimal import Context, Decimal
from functools import cache
from typing import TYPE_CHECKING

from stocktake.extract.refusals import Unreadable, shown
from stocktake.source.table import Mistake

if TYPE_CHECKING:
    from babel import Locale

MAX_DIGITS = 40  # on each side of the decimal mark
MAX_TEXT = 500
EXACT = Context(prec=4 * MAX_DIGITS)
_TOO_LARGE = 10**MAX_DIGITS

MACHINE_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,40}\.?[0-9]{0,40}|\.[0-9]{1,40})(?:[eE][-+]?\d\d?)?")
# Digits with whatever groups them. A space groups only before exactly three digits.
FIGURE = re.compile(
    r"(?:(?<![^\W\d_])(?<![.,/])[.,])?(?:\d{1,3}(?: \d{3}(?!\d))+|\d+)(?:[.,'’]\d+)*"
)
MULTIPLIER = re.compile(
    r"[kKMB]\b| ?(?:[万萬億亿千만억]|(?i:k|mn|bn|mio|mln|mrd|mil|[mb]illion\w*|thousand"
    r"|lakhs?|lacs?|crores?|cr|тыс|млн|tys|triệu|tr|juta|jt|rb|ribu)\b)"
)
_MINUS = re.compile(r"(?<!\w)[-−–]\Z")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:_\d{3})+|[1-9]\d?(?:_\d\d)+_\d{3}")  # also lakhs: 1,23,456
_ASCII_MARKS = str.maketrans("٫٬，．’", ".,,.'", "\u200b\u200e\u200f\u061c\u202a\u202b\u202c")


def canonical(number: int | Decimal) -> int | Decimal:
    """One spelling per number: an int if whole, else no trailing zeros."""
    if isinstance(number, int):
        if -_TOO_LARGE < number < _TOO_LARGE:
            return number
    elif number.is_zero():
        return 0
    elif number.is_finite() and -MAX_DIGITS <= number.adjusted() < MAX_DIGITS:
        whole = int(number)
        return whole if whole == number else number.normalize(EXACT)
    raise Unreadable(f"not a finite number of at most {MAX_DIGITS} digits")


def plain_digits(text: str) -> str:
    """Text with the digits and separators of other scripts in ASCII."""
    if len(text) > MAX_TEXT:
        raise Unreadable(f"{shown(text)} is too long for a number: select a smaller element")
    if text.isascii():
        return text
    return re.sub(r"\d", lambda d: str(unicodedata.decimal(d[0])), text.translate(_ASCII_MARKS))


def read_figure(figure: str, decimal_mark: str | None, *, groups: str = "") -> Decimal:
    """The value of one `FIGURE`. With no locale, a mark in `groups` settles 1,299 as thousands."""
    marks = [character for character in figure if character in ".,"]
    mark = decimal_mark or _decimal_mark(figure, marks, groups)
    whole, _, decimals = figure.partition(mark)
    if separators := set(whole) - set("0123456789"):
        whole = whole.replace(separators.pop(), "_")
    if (decimals and not decimals.isdecimal()) or not (
        whole.isdecimal() or not whole or _GROUPED.fullmatch(whole)
    ):
        in_locale = " in this `locale`" if decimal_mark else ""
        raise Unreadable(f"{shown(figure)} is not how a number is written{in_locale}")
    return Decimal(f"{whole or 0}.{decimals or 0}".replace("_", ""))


def _decimal_mark(figure: str, marks: list[str], groups: str) -> str:
    if not marks:
        return "."
    last = marks[-1]
    other = "," if last == "." else "."
    if marks.count(last) > 1:
        return other
    whole, _, decimals = figure.partition(last)
    if len(decimals) > 3 and last in groups and whole.isdecimal() and whole[0] != "0":
        # 2,0000 is grouped by ten thousands, or has a digit too many.
        raise Unreadable(f"{shown(figure)} may have decimals or groups: set the field's `locale`")
    if len(decimals) != 3 or not whole.isdecimal() or len(whole) > 3 or whole[0] == "0":
        return last
    if last in groups:
        return other
    raise Unreadable(f"{shown(figure)} may have decimals or thousands: set the field's `locale`")


def read_number(text: str, decimal_mark: str | None = None, *, whole: bool = False) -> Decimal:
    """The one number in a text such as "1,250.5 kg"."""
    text = plain_digits(text)
    if "e" in text.lower() and MACHINE_NUMBER.fullmatch(text):
        return Decimal(text)
    figures = list(FIGURE.finditer(text))
    if len(figures) != 1:
        fix = "several numbers: add a `pattern`" if figures else "no number"
        raise Unreadable(f"{shown(text)} has {fix}")
    before, after = text[: figures[0].start()], text[figures[0].end() :]
    if MULTIPLIER.match(after) or any(c.isnumeric() and c not in "²³" for c in before + after):
        raise Unreadable(f"{shown(text)} is not written out in digits")
    number = read_figure(figures[0][0], decimal_mark, groups="," * whole)
    return number.copy_negate() if has_minus(before) else number


def has_minus(before: str) -> bool:
    return before.strip() in ("-", "−") or _MINUS.search(before) is not None


@cache
def locale_named(name: str) -> "Locale":
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(name.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        raise Mistake("", f'{name!r} is no locale. Write one like "en_US" or "de_DE".') from None


def decimal_mark_of(locale: str) -> str:
    from babel.numbers import get_decimal_symbol

    return get_decimal_symbol(locale_named(locale))
