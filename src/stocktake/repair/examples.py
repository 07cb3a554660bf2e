"""What a repair is fitted on and proved by: a page of today, and what is known of its item."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from stocktake.draft import page as drafted
from stocktake.draft.amounts import Amount, amounts
from stocktake.extract import FieldReader, Match, Page, same_currency
from stocktake.extract.fields import Found
from stocktake.model.http import Response
from stocktake.model.observation import Unknown


class Archived(Page):
    """A page that can also be looked at as a visitor would, which is slow."""

    @cached_property
    def view(self) -> drafted.Page:
        return drafted.Page(self.response, self)

    @cached_property
    def amounts(self) -> list[Amount]:
        return list(amounts(self.view))


@dataclass(eq=False)
class Example:
    page: Archived
    scope: Match | None  # the item's row or variant; None for the whole page
    known: dict[str, Any]  # the accepted values; an empty field has no entry
    currencies: dict[str, str] = field(default_factory=dict)
    # The reply on which a field was last confirmed, if the archive still has it.
    fetch_earlier: Callable[[str], Response | None] = lambda name: None
    _earlier: dict[str, Archived | None] = field(default_factory=dict)

    def earlier(self, name: str) -> Archived | None:
        if name not in self._earlier:
            reply = self.fetch_earlier(name)
            self._earlier[name] = Archived(reply) if reply else None
        return self._earlier[name]

    def read(self, reader: FieldReader) -> Found | None:
        found = reader.read(self.page, self.scope)
        return None if isinstance(found, Unknown) or found.value is None else found

    def is_known(self, name: str, found: Found | None) -> bool:
        """Whether a reading is the known value, in the known currency."""
        if found is None:
            return name not in self.known
        currency = self.currencies.get(name)
        if currency and found.currency and not same_currency(currency, found.currency):
            return False
        return bool(found.value == self.known.get(name))
