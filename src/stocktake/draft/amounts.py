"""Amounts of money as a page shows them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import islice

from turbohtml import Element

from stocktake.draft import words
from stocktake.draft.page import Line, Page, hints, lineage, squeezed
from stocktake.extract import read_price
from stocktake.extract.prices import currency_in

# A few characters beside the number may be a currency that is not in the list.
_BARE = re.compile(rf"[^\d%(+-]{{0,4}}({words.AMOUNT})[^\d%)]{{0,6}}")
_GROUPED_ONCE = re.compile(r"\d{1,3}([.,])\d{3}")
_SIGN_AS_MARK = re.compile(r"(?<=\d) ?€ ?(\d\d)(?![\d.,]| ?[%€])")  # 249€99
MAX_AMOUNTS = 1_000
_MAX_TEXT, _MAX_HOLDER = 120, 5_000


@dataclass(frozen=True)
class Amount:
    value: Decimal
    digits: str  # as written, separators included
    line: Line
    element: Element  # the smallest that holds the whole amount
    has_currency: bool


def amount_of(digits: str, around: str = "") -> Decimal | None:
    """As a run reads it. Where a run would ask for a `locale`, 1.299 is taken for thousands."""
    figure = re.sub(r"[\s'’]", "", digits)
    is_doubtful = _GROUPED_ONCE.fullmatch(figure)
    for decimal_mark in None, "," if "." in figure else ".":
        with suppress(ValueError):
            currency = currency_in(around) if is_doubtful else None
            return read_price(figure, decimal_mark, currency).amount
    return None


def locale_for(page: Page, amount: Amount) -> str | None:
    """A locale under which the amount reads as it was taken, if its separator could be either."""
    from babel import Locale, UnknownLocaleError
    from babel.numbers import get_decimal_symbol

    ambiguous = _GROUPED_ONCE.fullmatch(amount.digits)
    if not ambiguous and not re.search(r"\d\.\d{3}|,\d\d?$", amount.digits):
        return None
    if ambiguous:
        point = (ambiguous[1] == ",") == (amount.value >= 1000)
    else:
        point = bool(re.search(r",\d{3}\.", amount.digits))
    if point and ambiguous and amount.value >= 1000 and "$" in amount.element.text:
        return None
    try:
        declared = Locale.parse(page.language.replace("-", "_"))
        if get_decimal_symbol(declared) == ("." if point else ","):
            return str(declared)
    except (ValueError, UnknownLocaleError):
        pass
    if ambiguous or not point:
        return "en_US" if point else "de_DE"
    return None


@lru_cache(maxsize=16)
def amounts(page: Page) -> tuple[Amount, ...]:
    """Every number that has a currency beside it, or that the markup calls a price."""
    return tuple(islice(_amounts(page), MAX_AMOUNTS))


def _amounts(page: Page) -> Iterator[Amount]:
    seen: set[tuple[Element, Decimal]] = set()
    for line in page.lines:
        if len(line.text) <= _MAX_TEXT and re.search(r"\d", line.text):
            for amount in _in_line(page, line):
                if amount.value > 0 and (amount.element, amount.value) not in seen:
                    seen.add((amount.element, amount.value))
                    yield amount


def _in_line(page: Page, line: Line) -> Iterator[Amount]:
    own = _money(line.text)
    is_code = re.search(r"\d{8}", line.text) or words.SKU_LABEL.match(line.text)
    is_bare = _BARE.fullmatch(line.text) and not is_code
    if not (own or is_bare) or len(line.element.text) > _MAX_HOLDER:
        return
    own, line = _completed(own, line)
    if not own and _is_called_price(page, line):
        yield from _bare(line)
    for digits in own:
        if (value := amount_of(digits, line.text)) is not None:
            yield Amount(value, digits, line, line.element, has_currency=True)


def _completed(own: list[str], line: Line) -> tuple[list[str], Line]:
    """The line's amounts, with cents or a currency that are in elements of their own."""
    for element in lineage(line.element, 2):
        text = _joined(element)
        if text is None:
            break
        found = _money(text)
        if len(found) == 1 and _digits(own[0] if own else line.text) in _digits(found[0]):
            if own and len(_digits(found[0])) <= len(_digits(own[0])):
                continue
            return found, line._replace(element=_narrowest(line, element, found[0]))
    return own, line


def _bare(line: Line) -> Iterator[Amount]:
    """A number with no currency. Its cents may be in an element beside it."""
    texts = [(element, _joined(element) or "") for element in lineage(line.element, 1)]
    if "%" in texts[0][1]:  # a rate of tax, or a reduction
        texts = [(line.element, line.text)]
    found = [(element, bare[1]) for element, text in texts if (bare := _BARE.fullmatch(text))]
    if found:
        element, digits = max(found, key=lambda each: len(each[1]))
        if (value := amount_of(digits)) is not None:
            yield Amount(value, digits, line, element, has_currency=False)


def _is_called_price(page: Page, line: Line) -> bool:
    label = page.lines[line.at - 1].text if line.at else ""
    if len(label) < 20 and label.endswith(":") and words.PRICE_LABEL.search(label):
        return True
    return bool(words.PRICE_HINT.search(" ".join(map(hints, lineage(line.element, 1)))))


def _narrowest(line: Line, outer: Element, digits: str) -> Element:
    inner = lineage(line.element, 2)
    return next((e for e in inner if _digits(digits) in _digits(e.text)), outer)


def _money(text: str) -> list[str]:
    text = _SIGN_AS_MARK.sub(r",\1 €", text)
    found = (re.search(words.AMOUNT, money[0]) for money in words.MONEY.finditer(text))
    return [digits[0] for digits in found if digits]


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _joined(element: Element) -> str | None:
    """The element's text, with a point before cents that are set apart only by their markup."""
    text = last = ""
    for at, piece in enumerate(map(squeezed, element.stripped_strings)):
        if at > 8 or len(text) + len(piece) > _MAX_TEXT:
            return None
        if re.search(r"\d$", text) and re.match(r"\d", piece):
            # A name may end in a number too, as "Astra 2016" does.
            is_amount = _BARE.fullmatch(last) or words.MONEY.search(last)
            is_whole = is_amount and not re.search(r"[.,]\d\d?$", text)
            cents = is_whole and re.match(r"\d\d(?![\d.,]| \d)", piece)
            text += ("," if re.search(r"\.\d{3}$", text) else ".") if cents else " | "
        elif not re.search(r"\d[.,]?$", text) or not re.match(r"[.,\d]", piece):
            text += " "
        text, last = text + piece, piece
    return text.strip()
