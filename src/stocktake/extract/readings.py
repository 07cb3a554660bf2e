"""Puts the fields of a page or row together as readings, one for each item in it."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from operator import attrgetter
from typing import Any

from stocktake.extract.columns import Column
from stocktake.extract.conditions import headers_of
from stocktake.extract.fields import FieldReader, Found
from stocktake.extract.normalise import spelled
from stocktake.extract.page import Page
from stocktake.extract.refusals import under
from stocktake.extract.selectors import Match, Selector, selector
from stocktake.extract.totals import read_total
from stocktake.model.currencies import same_currency
from stocktake.model.observation import Layout, Reading, Unknown
from stocktake.source.fields import Item

MAX_KEY = 2_000  # characters; PostgreSQL can't index much more
_USUAL_CAP = 50  # APIs hand out 50, 100 or 250 variants, and say nothing of the rest


class Variants:
    def __init__(self, item: Item) -> None:
        with under("item.variants"):
            self.selector = Selector(item.variants or "")
        self._total = selector("item.variants_total", item.variants_total)
        self._cap = item.variants_cap
        self.headers = headers_of(self.selector, self._total)

    def may_be_capped(self, count: int, page: Page, parent: Match | None) -> bool:
        if (claimed := self.claimed(page, parent)) is not None:
            return count < claimed
        return count >= self._cap if self._cap else count > 0 and count % _USUAL_CAP == 0

    def claimed(self, page: Page, parent: Match | None) -> int | None:
        matches = self._total.find(page, parent) if self._total else ()
        totals = (read_total(match.value) for match in matches)
        return next((total.count for total in totals if total), None)


class ItemReader:
    """A reading whose key could not be read has the key ""."""

    def __init__(
        self, key: Sequence[str], fields: Iterable[FieldReader], variants: Variants | None = None
    ) -> None:
        self.key, self.fields, self.variants = key, list(fields), variants
        self._names = [field.name for field in self.fields]
        self._required = {field.name for field in self.fields if field.spec.required}
        # An item's field `currency` says what its prices are in, where they don't themselves.
        has_currency = any(f.name == f.spec.type == "currency" for f in self.fields)
        self._prices = [f.name for f in self.fields if has_currency and f.spec.type == "price"]

    def read_family(self, page: Page, parent: Match | None) -> tuple[list[Reading], bool]:
        """The items of a page or row, and whether it may have more variants than it shows."""
        if self.variants is None:
            return [self._reading([field.read(page, parent) for field in self.fields])], False
        shared = {f.name: f.read(page, parent) for f in self.fields if f.spec.origin == "parent"}
        scopes = self.variants.selector.rows(page, parent)
        whole = whole_rows(scopes, page)
        readings = [
            self._reading([shared.get(f.name) or f.read(page, scope) for f in self.fields])
            for scope in whole
        ]
        keys = list(map(attrgetter("key"), readings))
        has_none = len(scopes) < 2 and not any(keys)
        if has_none and (simple := self._simple(page, parent)):
            return [simple], self.variants.may_be_capped(0, page, parent) or page.may_be_cut
        capped = (
            self.variants.may_be_capped(len(scopes), page, parent)
            or not all(keys)
            or (parent is None and may_have_more(scopes, page))
        )
        return readings, capped

    def _simple(self, page: Page, parent: Match | None) -> Reading | None:
        """A product with no variants is the item itself, unless it is only their empty holder."""
        reading = self._reading([field.read(page, parent) for field in self.fields])
        is_html_page = parent is None and not page.is_json
        is_item = is_html_page or self._required <= reading.values.keys()
        return reading if reading.key and is_item else None

    def read_objects(self, rows: list[dict[str, Any]], page: Page) -> list[Reading]:
        """A reading for each JSON object, made column by column because that is much faster."""
        if not rows or not self.fields:
            return [Reading("", {}) for _ in rows]
        columns = [Column(field, rows, page) for field in self.fields]
        cells = zip(*(column.values for column in columns), strict=True)
        tables = map(dict, map(zip, repeat(self._names), cells))
        keys: Iterable[str] = repeat("")
        if len(self.key) == 1 and self.key[0] in self._names:
            column = columns[self._names.index(self.key[0])]
            keys = [
                key
                if type(key) is str and len(key) <= MAX_KEY
                else key_text(None if isinstance(column.irregular.get(at), Unknown) else key)
                for at, key in enumerate(column.values)
            ]
        readings = list(map(Reading, keys, tables))
        for name, column in zip(self._names, columns, strict=True):
            self._note_column(readings, name, column)
        for reading in readings if len(self.key) > 1 else ():
            reading.key = key_of(reading.values, self.key)
        return readings

    def _note_column(self, readings: list[Reading], name: str, column: Column) -> None:
        for reading, code in zip(readings, column.currencies, strict=False):
            if code:
                reading.currencies = (reading.currencies or {}) | {name: code}
        for at, result in column.irregular.items():
            _note(readings[at], name, result)
        if name in self._prices and not column.currencies:
            for reading in readings:
                _add_currency(reading, name)

    def _reading(self, results: list[Found | Unknown]) -> Reading:
        reading = Reading("", {})
        for name, result in zip(self._names, results, strict=True):
            if isinstance(result, Found):
                reading.values[name] = result.value
            _note(reading, name, result)
        for name in self._prices:
            _add_currency(reading, name)
        reading.key = key_of(reading.values, self.key)
        return reading


def key_text(value: Any) -> str:
    text = "" if value is None else spelled(value)
    return text if len(text) <= MAX_KEY else ""


def key_of(values: Mapping[str, Any], names: Sequence[str]) -> str:
    """Its parts joined by slashes, or "" if one is lacking. Only the first may hold its own."""
    first, *others = (key_text(values.get(name)) for name in names)
    parts = first, *(part.replace("%", "%25").replace("/", "%2F") for part in others)
    return key_text("/".join(parts)) if all(parts) else ""


def whole_rows(rows: list[Match], page: Page) -> list[Match]:
    """Without the row that a cut may have fallen in."""
    ending = page.ending
    return [row for row in rows if not ending.may_cut(row.element)] if ending else rows


def may_have_more(rows: list[Match], page: Page) -> bool:
    """Whether a cut may have taken some of the rows."""
    if page.ending is None:
        return False
    last = rows[-1].element if rows else None
    if last is None:
        return not rows and page.may_be_cut
    return page.ending.may_cut(last) or page.ending.may_cut_after(last)


def _add_currency(reading: Reading, price: str) -> None:
    code, own = reading.values.get("currency"), (reading.currencies or {}).get(price)
    is_priced = isinstance(code, str) and reading.values.get(price) is not None
    if is_priced and (own is None or same_currency(own, str(code))):
        reading.currencies = (reading.currencies or {}) | {price: str(code)}


def _note(reading: Reading, name: str, result: Found | Unknown) -> None:
    """Add whatever a result says besides its value."""
    if isinstance(result, Unknown):
        reading.values.pop(name, None)
        if reading.unknown is None:
            reading.unknown = {}
        reading.unknown[name] = result
        return
    if result.currency:
        reading.currencies = (reading.currencies or {}) | {name: result.currency}
    if result.place or result.checks or result.wording:
        old = reading.layout or Layout()
        reading.layout = Layout(
            (*old.places, (name, result.place)) if result.place else old.places,
            (*old.confirmed, name) if result.agreed else old.confirmed,
            old.checks + result.checks,
            (*old.wordings, (name, result.wording)) if result.wording else old.wordings,
        )
