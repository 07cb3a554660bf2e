"""Turns a route's rows, or a sitemap's addresses, into the items that they name."""

from contextlib import suppress
from datetime import date
from urllib.parse import unquote

from msgspec.structs import replace
from turbohtml import Element

from stocktake.extract.addresses import canonical_url
from stocktake.extract.elements import text_of
from stocktake.extract.fields import FieldReader, Found
from stocktake.extract.links import targets
from stocktake.extract.normalise import tidy
from stocktake.extract.page import NO_PAGE, Page
from stocktake.extract.patterns import Pattern
from stocktake.extract.readings import ItemReader, Variants, key_text
from stocktake.extract.refusals import Unreadable, under
from stocktake.extract.selectors import Match, Selector, selector
from stocktake.model.observation import Reading, Value
from stocktake.model.pages import Listing
from stocktake.source import Source
from stocktake.source.fields import Field, FieldType
from stocktake.source.routes import Route
from stocktake.source.table import Mistake


class RowReader:
    def __init__(
        self,
        source: Source,
        route: Route,
        shared: dict[str, FieldReader],
        variants: Variants | None,
    ) -> None:
        self._route = route
        self._key = key = source.item.key
        self._link = selector("link", route.link)
        hints = (route.hint,) if isinstance(route.hint, str) else route.hint or ()
        with under("hint"):
            self._hints = [Selector(text) for text in hints if self._link]
        self._match = _pattern("match", route.match)
        self._key_pattern = _pattern("key", route.key)
        if key not in shared and not (route.link or route.sitemap):
            raise Mistake("link", 'is missing, and with key = "url" it is what names a row.')
        own = _own_fields(source, route)
        fields = shared | own
        asked = self._asked(fields, source)
        self._items = ItemReader(source.item.key_fields, asked, None if self._link else variants)
        self._axes = _axis_fields(route, fields)
        self._key_type = FieldReader(key, _typed_like(shared[key].spec)) if key in shared else None
        self.headers = {name for field in own.values() for name in field.headers}

    def _asked(self, fields: dict[str, FieldReader], source: Source) -> list[FieldReader]:
        route = self._route
        asked = [f for f in fields.values() if f.name in route.fields or self._asks(f, source)]
        if route.list_only:
            return [] if route.key else [f for f in asked if f.name in source.item.key_fields]
        return asked

    def _asks(self, field: FieldReader, source: Source) -> bool:
        """Whether a field of [fields] is to be read from this route's rows."""
        if self._link or field.spec.origin in ("row", "page"):
            return field.spec.origin == "row"
        # CSS that was written for the items' pages says nothing of an API's rows.
        has_pages = any(r.link or r.sitemap for r in source.routes.values() if not r.list_only)
        last_step = (self._route.items or "").rpartition(">>")[2].strip()
        is_json = last_step.startswith(("json", "js:", "flight:"))
        reads_json = any(one.kinds[0] in ("json", "header") for one in field.selectors)
        return not has_pages or reads_json == is_json

    def read(self, rows: list[Match], page: Page, listing: Listing) -> None:
        if self._link:
            rows = self._read_linked(rows, page, listing)
        elif self._items.variants:
            self._read_families(rows, page, listing)
        else:
            listing.readings = [one for one in self._readings(rows, page) if one.key]
            listing.ids = [reading.key for reading in listing.readings]
            if self._match:  # rows that it leaves out still count towards the site's total
                listing.readings = list(filter(self._is_wanted, listing.readings))
        for field in self._axes.values():
            if values := self._axis_values(field, rows, page, listing):
                listing.axis_values[field.name] = values
        if self._route.list_only:
            listing.readings = [Reading(reading.key, {}) for reading in listing.readings]

    def add_links(self, links: list[str], listing: Listing) -> list[int]:
        """Add the links that are items', and say which those were. "" is an unreadable one."""
        kept = []
        for at, link in enumerate(links):
            with suppress(Unreadable):
                if link and self._match and not self._match.find(link):
                    listing.rows -= 1
                    listing.passed_over.append(link)
                elif link:
                    kept.append(at)
        listing.links = [links[at] for at in kept]
        listing.ids = list(listing.links)
        if self._route.list_only and not self._items.fields:
            for link in listing.links:
                if key := self._key_in(link):
                    listing.readings.append(Reading(key, {}))
                    listing.reading_links.append(link)
        return kept

    def _is_wanted(self, reading: Reading) -> bool:
        with suppress(Unreadable):
            if self._match and (address := reading.values.get("url")):
                return bool(self._match.find(str(address)))
        return True

    def _read_linked(self, rows: list[Match], page: Page, listing: Listing) -> list[Match]:
        assert self._link is not None
        links = []
        for row in rows:
            found = filter(
                None, (canonical_url(t, page.base) for t in targets(self._link, page, row))
            )
            links.append(self._best(list(found)))
        rows = [rows[at] for at in self.add_links(links, listing)]
        if self._hints:
            listing.hints = [self._hint_in(row, page) for row in rows]
        if self._items.fields:
            listing.readings = self._readings(rows, page)
            listing.reading_links = list(listing.links)
        return rows

    def _hint_in(self, row: Match, page: Page) -> str:
        """Empty if nothing matches. A badge with no text counts by being there."""
        found = (match.value for one in self._hints for match in one.find(page, row))
        return "".join(repr(tidy(text_of(v)) if isinstance(v, Element) else v) for v in found)

    def _best(self, links: list[str]) -> str:
        """A card also links to its brand or its basket: `match` says which link is the item's."""
        with suppress(Unreadable):
            for link in links if self._match and len(links) > 1 else ():
                if self._match and self._match.find(link):
                    return link
        return links[0] if links else ""

    def _read_families(self, rows: list[Match], page: Page, listing: Listing) -> None:
        for row in rows:
            family, capped = self._items.read_family(page, row)
            family = [reading for reading in family if reading.key]
            if family:
                listing.readings += family
                listing.ids.append(family[0].key)
                if capped:
                    listing.variants_capped.append(family[0].key)
            elif self._items.variants and self._items.variants.claimed(page, row) == 0:
                listing.ids.append(repr(row.value))  # no item, and yet in the site's total

    def _readings(self, rows: list[Match], page: Page) -> list[Reading]:
        objects = [row.value for row in rows if type(row.value) is dict and row.graph is None]
        if len(objects) == len(rows):
            return self._items.read_objects(objects, page)
        return [self._items.read_family(page, row)[0][0] for row in rows]

    def _axis_values(
        self, field: FieldReader, rows: list[Match], page: Page, listing: Listing
    ) -> list[Value]:
        if field in self._items.fields:
            values = [reading.values.get(field.name) for reading in listing.readings]
        else:
            results = (field.read(page, row) for row in rows)
            values = [result.value for result in results if isinstance(result, Found)]
        if field.spec.many:
            return [one for value in values if isinstance(value, list) for one in value]
        return [value for value in values if value is not None]

    def _key_in(self, link: str) -> str:
        if self._key_pattern is None:
            return key_text(link) if self._key == "url" else ""
        try:
            text = unquote("".join(self._key_pattern.find(link)))
        except Unreadable:
            return ""
        if self._key_type is None:
            return key_text(text)
        found = self._key_type.read(NO_PAGE, Match({self._key: text}))
        return key_text(found.value) if isinstance(found, Found) else ""


def _pattern(key: str, text: str | None) -> Pattern | None:
    with under(key):
        return None if text is None else Pattern(text)


def _own_fields(source: Source, route: Route) -> dict[str, FieldReader]:
    own = {}
    for name, spec in route.fields.items():
        inherited = "parent" if source.fields[name].origin == "parent" else None
        with under(f"fields.{name}"):
            own[name] = FieldReader(name, replace(spec, origin=spec.origin or inherited))
    return own


def _axis_fields(route: Route, fields: dict[str, FieldReader]) -> dict[str, FieldReader]:
    """Where a row shows its value on each axis: at `select`, or in the field of that name."""
    axes = {name: field for name, field in fields.items() if name in route.axes}
    for name, axis in route.axes.items():
        if axis.is_range and axis.select:
            kind: FieldType = "date" if isinstance(axis.min, str | date) else "number"
            like = axes[name].spec if name in axes else Field(type=kind)
            with under(f"axes.{name}"):
                axes[name] = FieldReader(name, _typed_like(like, axis.select))
    return axes


def _typed_like(spec: Field, select: str | tuple[str, ...] = ()) -> Field:
    """A field's type, without what belongs to the place that it is usually read from."""
    return Field(select=select, type=spec.type, locale=spec.locale)
