"""Reads an item's own page."""

from stocktake.extract.addresses import canonical_url, is_home
from stocktake.extract.conditions import Completeness
from stocktake.extract.endings import CUT
from stocktake.extract.health import (
    cut_short,
    damage,
    declared_wall,
    reported_errors,
    suspected_wall,
)
from stocktake.extract.page import Page
from stocktake.extract.readings import ItemReader, key_text
from stocktake.extract.refusals import under
from stocktake.model.observation import Reading, Unknown
from stocktake.model.pages import ItemPage
from stocktake.source import Source


class PageReader:
    def __init__(self, source: Source, items: ItemReader) -> None:
        self._items = items
        with under("item"):
            self._completeness = Completeness(
                source.item.complete_when, source.item.incomplete_when
            )
        self.headers = self._completeness.headers
        self._logs_in = source.login is not None
        key = source.fields.get(source.item.key)
        self._keyed_by_address = key is None or (source.item.key == "url" and not key.selectors)
        self._keyed_by_row = key is not None and key.origin == "row"
        self._required = [field.name for field in items.fields if field.spec.required]
        self._prices = [field.name for field in items.fields if field.spec.type == "price"]

    def read(self, page: Page) -> ItemPage:
        if failure := damage(page) or cut_short(page):
            # The fetcher has had its own tries at a request that failed.
            return ItemPage(failure=failure, retry=failure is not page.response.failure)
        readings, capped = self._items.read_family(page, None)
        lacking = [
            reading.unknown[name]
            for reading in readings
            if reading.unknown
            for name in self._required
            if name in reading.unknown
        ]
        keyed = self._keyed(readings, page)
        if failure := self._stand_in(keyed, page, is_full=not lacking):
            return ItemPage(
                failure=failure, retry=failure.reason not in ("not_found", "wrong_item")
            )
        if not keyed:
            return self._without_key(readings, page)
        is_cut = any(CUT in reading.unknown.values() for reading in keyed if reading.unknown)
        return ItemPage(keyed, variants_capped=capped, retry=bool(lacking) or is_cut)

    def _keyed(self, readings: list[Reading], page: Page) -> list[Reading]:
        if not self._keyed_by_address and not self._keyed_by_row:
            return [reading for reading in readings if reading.key]
        shown = [reading for reading in readings if self._looks_like_an_item(reading, page)]
        if self._keyed_by_address:
            for reading in shown:
                set_address(reading, page.address)
        return shown

    def _looks_like_an_item(self, reading: Reading, page: Page) -> bool:
        """Every page has an address, and most have a heading, so those alone make no item."""
        unknown = reading.unknown or {}
        missing = {name for name, why in unknown.items() if why.reason == "selector_missing"}
        if self._items.fields and all(value is None for value in reading.values.values()):
            return False
        lacks_most = 2 * len(missing.intersection(self._required)) > len(self._required)
        return not lacks_most or page.declares_product

    def _stand_in(self, keyed: list[Reading], page: Page, *, is_full: bool) -> Unknown | None:
        """Why this is not the item's page, if it is not."""
        has_own_key = bool(keyed) and not self._keyed_by_address and not self._keyed_by_row
        return (
            self._wall(keyed, page, is_full=is_full, has_own_key=has_own_key)
            or _reported(page)
            or (None if has_own_key else _sent_home(page))
            or self._incomplete(keyed, page)
        )

    def _wall(
        self, keyed: list[Reading], page: Page, *, is_full: bool, has_own_key: bool
    ) -> Unknown | None:
        is_whole_item = bool(keyed) and is_full
        wall = declared_wall(page)
        if wall and not (is_whole_item and self._outweighs(keyed[0], wall, has_own_key)):
            return wall
        if has_own_key or is_whole_item:
            return None
        return CUT if page.may_be_cut and not keyed else suspected_wall(page)

    def _incomplete(self, keyed: list[Reading], page: Page) -> Unknown | None:
        """With a login, a page that lacks what real ones have is taken for a lost session."""
        failure = self._completeness.objection(page) if keyed or self._logs_in else None
        return Unknown("auth_wall", failure.detail) if failure and self._logs_in else failure

    def _outweighs(self, reading: Reading, wall: Unknown, has_own_key: bool) -> bool:
        """Whether a page with every required field is an item that only has an alarming name."""
        is_priced = any(reading.values.get(name) for name in self._prices)
        if is_priced and has_own_key:
            return True
        # An error or a "not found" is often set in the shop's own layout. A challenge never is.
        is_rich = is_priced or len(self._required) > 2
        return is_rich and (
            wall.reason == "blocked" or (wall.reason == "auth_wall" and has_own_key)
        )

    def _without_key(self, readings: list[Reading], page: Page) -> ItemPage:
        parts = self._items.key
        key = next((n for r in readings for n in parts if n not in r.values), parts[0])
        why = next((r.unknown[key] for r in readings if r.unknown and key in r.unknown), None)
        if why is not None and why.reason != "selector_missing":
            return ItemPage(failure=Unknown(why.reason, f"`{key}`: {why.detail}"), retry=True)
        sought = "most of the required fields" if self._keyed_by_address else f"a key in `{key}`"
        failure = Unknown("selector_missing", f"the page doesn't show {sought}")
        # A page with every other required field is an item's, whatever became of its key.
        others = [name for name in self._required if name not in parts]
        is_item = len(others) > 1 and any(r.values.keys() >= set(others) for r in readings)
        return ItemPage(failure=failure, other_kind=not is_item, retry=is_item)


def _reported(page: Page) -> Unknown | None:
    errors = reported_errors(page, beside_data=True)
    return Unknown("partial", errors) if errors else None


def _sent_home(page: Page) -> Unknown | None:
    is_sent = page.response.redirected and is_home(canonical_url(page.response.url))
    return Unknown("wrong_item", "redirected to the front page") if is_sent else None


def set_address(reading: Reading, address: str) -> None:
    reading.key = key_text(address)
    reading.values = {"url": address} | reading.values
