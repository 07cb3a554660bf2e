"""What every list says of an item, and how a search's words are matched to it."""

import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from stocktake.market.offers import Roles
from stocktake.model.currencies import currency_shown, same_currency
from stocktake.model.items import Item, Past
from stocktake.model.text import value_text
from stocktake.source import Source

_NUMBER = re.compile(r"[$€£¥]?(\d{1,3}(?:,\d{3})+|\d{1,30})(?:[.,](\d{1,30}))?[$€£¥]?")


def titler(source: Source) -> Callable[[Mapping[str, Any]], Any]:
    """Gives an item's title from its values, or None."""
    return Roles.of(source).title_of


def price_field(source: Source) -> str:
    return Roles.of(source).price or ""


def currency_of(source: Source, item: Item | Past, name: str) -> str | None:
    if not is_price(source, name) or name not in item.values:
        return None
    return currency_shown((item.currencies or {}).get(name), source.fields[name].currency)


def is_price(source: Source, name: str | None) -> bool:
    return name in source.fields and source.fields[name].type == "price"


def is_number(value: Any) -> bool:
    return type(value) in (int, Decimal)


def ratio(before: Any, after: Any, was_in: str | None, is_in: str | None) -> Decimal | None:
    """None unless they are amounts of the same thing."""
    is_alike = not (was_in and is_in) or same_currency(was_in, is_in)
    if is_alike and is_number(before) and is_number(after) and before > 0:
        return Decimal(after) / Decimal(before)
    return None


class Words:
    """All must be among an item's values: as text in any letter case, or as the same number."""

    def __init__(self, text: str) -> None:
        self._words = [(word, _as_number(word)) for word in text.lower().split()]

    def are_in(self, values: list[Any]) -> bool:
        text = "\n".join(map(value_text, values)).lower() if self._words else ""
        return all(
            word in text or (number is not None and number in filter(is_number, values))
            for word, number in self._words
        )

    def cores(self) -> list[str]:
        """Text that the JSON of a match must hold. Databases agree on the case of ASCII alone."""
        cores = (
            max(
                re.findall("[a-z0-9.-]+" if number is None else "[1-9]+", word), key=len, default=""
            )
            for word, number in self._words
        )
        return list(filter(None, cores))


def _as_number(word: str) -> Decimal | None:
    found = _NUMBER.fullmatch(word)
    return Decimal(f"{found[1].replace(',', '')}.{found[2] or 0}") if found else None
