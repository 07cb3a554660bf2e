"""A field's type and options: what was found goes in, and a value in its one spelling comes out."""

import html
import re
import unicodedata
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any, Literal, TypeAlias, TypeVar

from turbohtml import Element

from stocktake.extract.addresses import canonical_url
from stocktake.extract.availability import Stock, read_stock
from stocktake.extract.dates import read_date, spelled_date
from stocktake.extract.elements import text_of
from stocktake.extract.gtin import read_gtin
from stocktake.extract.numbers import EXACT, MACHINE_NUMBER, canonical, decimal_mark_of, read_number
from stocktake.extract.page import NO_PAGE, Page
from stocktake.extract.patterns import Pattern
from stocktake.extract.prices import currency_in, read_price
from stocktake.extract.refusals import NoMatch, Unreadable, shown, under
from stocktake.extract.selectors import Match
from stocktake.model.currencies import codes_of, currency_code, same_currency
from stocktake.model.observation import Value
from stocktake.source.fields import NUMERIC, Field, FieldType
from stocktake.source.table import Mistake

# Raise a type's number whenever some input would give another value than before. That changes the
# version of each field of the type, and what it now reads otherwise becomes a correction.
NORMALISER_VERSIONS: dict[FieldType, int] = {
    "text": 2,
    "price": 2,
    "number": 1,
    "integer": 1,
    "boolean": 1,
    "date": 1,
    "url": 1,
    "currency": 1,
    "availability": 2,
    "gtin": 1,
}
MAX_VALUE = 1_000_000  # characters
CURRENCY_MEMBERS = ("priceCurrency", "currency", "currency_code", "currencyCode")
TEMPLATE_MARKS = ("{{", "${", "{%", "<%", "[object Object]", "undefined")

# With a price's currency, and the words beside it that were not understood.
Valued: TypeAlias = tuple[Value, str | None, str]
_T = TypeVar("_T")

_TEMPLATE = re.compile(
    r"\{\{.*\}\}|\$\{ ?[\w.\[\]'\"]+ ?\}|\{%.*%\}|<%.*%>|\[object Object\]|\A\W?undefined\Z"
)
_PROSE = 200  # characters; a longer text that has such marks is about templates, not one of them
_CONTROLS = re.compile(
    r"(?:\x1b\[|\x9b)[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\x90\x9b-\x9f\u200b\ufeff\xad]"
)
_SURROGATES = re.compile(r"[\ud800-\udfff]")
_ENTITY = re.compile(r"&#?\w{1,32};")
_EXACT_FLOATS = 2**53
_BOOLEANS = dict.fromkeys(("true", "yes", "y", "t", "on", "1"), True)
_BOOLEANS |= dict.fromkeys(("false", "no", "n", "f", "off", "0"), False)
_LINKS = {"a": "href", "link": "href", "area": "href", "img": "src"}


def tidy(text: str) -> str:
    """White space collapsed, accents composed, and without the characters that can't be seen."""
    visible = text if text.isprintable() else _CONTROLS.sub("", text)
    return unicodedata.normalize("NFC", " ".join(visible.split()))


def unescaped(text: str) -> str:
    """Only whole references count, so that `?a=1&copy=2` stays as it is."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def spelled(value: Any) -> str:
    """A JSON or Python scalar as text."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float | Decimal):
        number = _exact(value)
        return str(number) if isinstance(number, int) else f"{number:f}"
    if isinstance(value, date):
        return spelled_date(value)
    kind = "an object" if isinstance(value, dict) else f"a {type(value).__name__}"
    raise Unreadable(f"found {kind}, not a value: select one of its members")


def _exact(number: int | float | Decimal) -> int | Decimal:
    if not isinstance(number, float):
        return canonical(number)
    if abs(number) >= _EXACT_FLOATS:
        raise Unreadable(f"{number} is a float that has lost digits: give it as text")
    return canonical(Decimal(str(number)))


class Normaliser:
    def __init__(self, spec: Field, *, wants_old: bool = False) -> None:
        """`wants_old` says that the field is for an earlier or a list price."""
        self.spec, self._wants_old = spec, wants_old
        self._numeric = spec.type in NUMERIC
        self._is_current = spec.type == "price" and not (wants_old or spec.many)
        with under("locale"):
            self.decimal_mark = decimal_mark_of(spec.locale) if spec.locale else None
        with under("pattern"):
            self._pattern = Pattern(spec.pattern) if spec.pattern is not None else None
        self.currency = spec.currency and (currency_code(spec.currency) or spec.currency)
        if self.currency and not codes_of(self.currency):
            raise Mistake("currency", f'{spec.currency!r} is unknown. Write a code like "USD".')
        self._read = _READERS.get(spec.type, _text)
        self._map: dict[str, Value] = {}
        for text, target in spec.map.items():
            try:
                self._map[tidy(text).casefold()] = self._target(target)
            except Unreadable as error:
                raise Mistake(f"map.{text}", f"is no {spec.type}: {error}.") from None

    def values(self, match: Match, page: Page) -> list[Valued]:
        """Usually one. None for a blank, and with `many` one for each match of the pattern."""
        found = match.value
        is_number = isinstance(found, int | float | Decimal) and not isinstance(found, bool)
        if is_number and self._numeric and not self._pattern:
            number = _exact(found)
            mapped = self._map.get(spelled(number)) if self._map else None
            value = self.bounded(number) if mapped is None else mapped
            return [(value, self._currency_of(None, match, page), "")]
        text = self._text_of(match)
        if not text:
            return []
        if not self._pattern:
            return [self._value(text, text, match, page)]
        if self._is_current and isinstance(found, Element):
            current = tidy(self._shown(found, "drop"))
            text = current if self._pattern.find(current) else text
        parts = filter(None, map(str.strip, self._pattern.find(text, every=self.spec.many)))
        values = [self._value(part, text, match, page) for part in parts]
        if not values:
            raise NoMatch(f"the pattern doesn't match {shown(text)}")
        return values

    def from_text(self, text: str, page: Page) -> Value:
        """Tidy text as a value, for the types that are not numbers."""
        return self._read(text, self.spec, page)

    def bounded(self, number: int | Decimal) -> int | Decimal:
        """A number scaled, spelled and checked against the field's limits."""
        spec = self.spec
        number = canonical(number)
        if spec.scale is not None:
            number = canonical(EXACT.multiply(number, spec.scale))
        if spec.type == "integer" and not isinstance(number, int):
            raise Unreadable(f"{number} is not a whole number")
        if spec.min is None and spec.type == "price" and number <= 0:
            raise Unreadable(f"a price of {number} is refused unless `min` allows it")
        if spec.min is not None and number < spec.min:
            raise Unreadable(f"{number} is below `min`")
        if spec.max is not None and number > spec.max:
            raise Unreadable(f"{number} is above `max`")
        return number

    def _text_of(self, match: Match) -> str:
        found = match.value
        if match.graph and isinstance(found, dict):  # a Brand or an ImageObject, as text or a URL
            found = found.get("url" if self.spec.type == "url" else "name", found)
        if isinstance(found, Element):
            text = self._shown(found, "label" if self._is_current and not self._pattern else "keep")
        else:
            text = unescaped(spelled(found)) if match.graph else spelled(found)
        if len(text) > MAX_VALUE and not self._pattern:
            raise Unreadable(f"over {MAX_VALUE:,} characters")
        if not text.isascii() and _SURROGATES.search(text):
            raise Unreadable(f"{shown(text)} is not valid Unicode")
        # Composing accents would make another address, and the server may know only this one.
        return text.strip() if self.spec.type == "url" else tidy(text)

    def _shown(self, element: Element, struck: Literal["keep", "label", "drop"]) -> str:
        if self.spec.type == "url" and (link := element.attr(_LINKS.get(element.tag, ""))):
            return link
        mark = (self.decimal_mark or ".") if self._numeric else None
        return text_of(element, mark, hidden=self.spec.hidden, struck=struck)

    def _value(self, text: str, whole: str, match: Match, page: Page) -> Valued:
        if self._map and (mapped := self._map.get(text.casefold())) is not None:
            return mapped, None, ""
        if len(text) < _PROSE and _TEMPLATE.search(text):
            raise Unreadable(f"{shown(text)} is a template that was not filled in")
        if self.spec.type == "availability":
            state, wording = _stock(text)
            return state, None, wording
        if not self._numeric:
            return self.from_text(text, page), None, ""
        return self._number(text, whole, match, page)

    def _number(self, text: str, whole: str, match: Match, page: Page) -> Valued:
        wording = ""
        is_machine_written = match.is_machine_written or not isinstance(match.value, str | Element)
        mark = currency_in(whole) if self._pattern and self.spec.type == "price" else None
        decimal_mark = None if is_machine_written else self.decimal_mark
        if is_machine_written and MACHINE_NUMBER.fullmatch(text):
            number = Decimal(text)
        elif self.spec.type == "price":
            assumed = mark or self.currency
            if assumed is None and "$" in text:  # $24.990 is plain in Chile
                assumed = _declared(match, page)
            number, own, wording = read_price(
                text, decimal_mark, assumed, self.spec.locale, wants_old=self._wants_old
            )
            mark = own or mark
        else:
            number = read_number(text, decimal_mark, whole=self.spec.type == "integer")
        return self.bounded(number), self._currency_of(mark, match, page), wording

    def _currency_of(self, mark: str | None, match: Match, page: Page) -> str | None:
        """The most exact currency that the page gives a price."""
        if self.spec.type != "price":
            return None
        if mark is None or len(codes_of(mark)) > 1:
            declared = _declared(match, page)
            if declared and (mark is None or same_currency(mark, declared)):
                mark = declared
        if mark and self.currency and not same_currency(mark, self.currency):
            raise Unreadable(f"the price is in {mark}, not {self.currency}")
        return mark

    def _target(self, target: Any) -> Value:
        text = tidy(spelled(target))
        if not self._numeric:
            return self.from_text(text, NO_PAGE)
        if not MACHINE_NUMBER.fullmatch(text):
            raise Unreadable(f"{shown(text)} is not a number")
        return canonical(Decimal(text))


def _declared(match: Match, page: Page) -> str | None:
    if match.element is not None:
        return page.currency
    return currency_among(match.owner) if match.owner else None


def _text(text: str, spec: Field, page: Page) -> Value:
    return text


def _boolean(text: str, spec: Field, page: Page) -> Value:
    return _known(_BOOLEANS.get(text.lower()), text, "true or false")


def _date(text: str, spec: Field, page: Page) -> Value:
    return read_date(text, spec.locale)


def _url(text: str, spec: Field, page: Page) -> Value:
    is_placeholder = text.startswith("#")
    return _known(
        None if is_placeholder else canonical_url(text, page.base) or None, text, "an address"
    )


def _currency(text: str, spec: Field, page: Page) -> Value:
    mark = text if codes_of(text) or currency_code(text) else currency_in(text) or ""
    return _known(currency_code(mark), text, "one currency")


def _availability(text: str, spec: Field, page: Page) -> Value:
    state, wording = _stock(text)
    return _known(None if wording else state, text, "an availability")


def _stock(text: str) -> Stock:
    if (flag := _BOOLEANS.get(text.lower())) is not None:
        return Stock("InStock" if flag else "OutOfStock")
    return _known(read_stock(text), text, "an availability")


_READERS: dict[FieldType, Callable[[str, Field, Page], Value]] = {
    "boolean": _boolean,
    "date": _date,
    "url": _url,
    "currency": _currency,
    "availability": _availability,
    "gtin": lambda text, spec, page: read_gtin(text),
}


def _known(value: _T | None, text: str, what: str) -> _T:
    if value is None:
        raise Unreadable(f"{shown(text)} is not {what}: add it to `map` if it should be")
    return value


def currency_among(members: dict[str, Any]) -> str | None:
    """The currency that a JSON object gives beside its price."""
    for name in CURRENCY_MEMBERS:
        if isinstance(code := members.get(name), str) and len(code) <= 4:
            return currency_code(code)
    return None
