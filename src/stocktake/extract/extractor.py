"""Everything that one source file says about reading, checked and ready to use."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import msgspec
from msgspec.structs import replace

from stocktake.extract import feeds
from stocktake.extract.fields import FieldReader, RecordField
from stocktake.extract.items import PageReader
from stocktake.extract.listings import ListingReader
from stocktake.extract.normalise import NORMALISER_VERSIONS
from stocktake.extract.page import NO_PAGE, Page
from stocktake.extract.parsed import ParsedItems, parsed_fields
from stocktake.extract.readings import ItemReader, Variants
from stocktake.extract.refusals import under
from stocktake.extract.rows import RowReader
from stocktake.model.errors import SourceError
from stocktake.model.http import Response
from stocktake.model.observation import Reading, Unknown
from stocktake.model.pages import ItemPage, Listing
from stocktake.source import Source
from stocktake.source.fields import Field
from stocktake.source.table import Mistake

_ADDRESS = Field(type="url")


class Extractor:
    """Equal bytes give equal readings. A site's failure is part of the result, and never raises."""

    def __init__(self, source: Source) -> None:
        self._source = source
        try:
            self._prepare(source)
        except Mistake as mistake:
            raise SourceError(source.file, mistake.key, mistake.problem) from None
        self.versions = {name: _version(source, name) for name in source.columns}

    def _prepare(self, source: Source) -> None:
        key = source.item.key
        fields = {}
        for name, spec in source.fields.items():
            with under(f"fields.{name}"):
                _check(source, name, spec)
                fields[name] = FieldReader(
                    name, _as_address(spec) if name == key == "url" else spec
                )
        variants = None if source.item.variants is None else Variants(source.item)
        _check_key(source)
        on_page = [
            reader
            for name, reader in fields.items()
            if reader.spec.origin != "row" and (reader.spec.selectors or not name == key == "url")
        ]
        items = (
            ParsedItems(source, on_page)
            if source.parser
            else ItemReader(source.item.key_fields, on_page, variants)
        )
        self._pages = PageReader(source, items)
        self._listings = {}
        for name, route in source.routes.items():
            with under(f"routes.{name}"):
                self._listings[name] = ListingReader(
                    route, RowReader(source, route, fields, variants)
                )
        self.page_fields = [
            name for name in source.columns if source.fields.get(name, _ADDRESS).origin != "row"
        ]
        readers = [*fields.values(), *self._listings.values(), self._pages, variants]
        self.headers = frozenset(name for reader in readers if reader for name in reader.headers)

    def read_page(self, response: Response) -> ItemPage:
        return self._pages.read(Page(response))

    def read_listing(self, route: str, response: Response) -> Listing:
        read, page = self._listings[route].read, Page(response)
        is_long = page.is_xml and len(response.body) > 2 * feeds.PIECE and not response.failure
        if is_long and feeds.can_split(self._source, self._source.routes[route]):
            return feeds.read_in_pieces(lambda part: read(Page(part)), response) or read(page)
        return read(page)

    def read_sitemap(self, route: str, response: Response) -> Listing:
        return self._listings[route].read_sitemap(response)

    def read_facet(self, route: str, axis: str, response: Response) -> Listing:
        return self._listings[route].read_facet(axis, Page(response))

    def read_records(self, records: Iterable[Mapping[str, Any]]) -> list[Reading | None]:
        """A reading for each row from outside, or None where `why_no_key` has the reason."""
        rows = [record if type(record) is dict else dict(record) for record in records]
        return [one if one.key else None for one in self._records.read_objects(rows, NO_PAGE)]

    def why_no_key(self, record: Mapping[str, Any]) -> tuple[str, Unknown]:
        """The field at fault, and its fault."""
        (reading,) = self._records.read_objects([dict(record)], NO_PAGE)
        too_long = Unknown("invalid", "the key is empty or too long")
        names = self._source.item.key_fields
        name = next((name for name in names if reading.values.get(name) is None), names[0])
        return name, (reading.unknown or {}).get(name, too_long)

    @cached_property
    def columns(self) -> dict[str, str]:
        """The member of a row from outside that each field reads."""
        return {field.name: field.column for field in self._record_fields}

    @cached_property
    def members(self) -> set[str | None]:
        """All that are read of such a row. None stands for a path that could lead anywhere."""
        return {one.first_name for field in self._record_fields for one in field.selectors}

    @cached_property
    def _records(self) -> ItemReader:
        return ItemReader(self._source.item.key_fields, self._record_fields)

    @cached_property
    def _record_fields(self) -> list[RecordField]:
        source = self._source
        specs = {name: source.fields.get(name, _ADDRESS) for name in source.columns}
        if source.item.key == "url":
            specs["url"] = _as_address(specs["url"])
        return [RecordField(name, spec) for name, spec in specs.items()]


def _as_address(spec: Field) -> Field:
    return replace(spec, type="url") if spec.type == "text" else spec


def _check_key(source: Source) -> None:
    parts = [source.fields[name] for name in source.item.key_fields if name in source.fields]
    if source.item.variants is not None and all(part.origin == "parent" for part in parts):
        raise Mistake("item.key", "with `variants`, name a field of the variant itself.")
    if len(parts) < 2 or not source.routes:
        return
    if len({part.origin == "row" for part in parts}) > 1:
        raise Mistake("item.key", 'its parts are read together. Give all `from = "row"`, or none.')
    if "url" in source.item.key_fields and not source.fields["url"].selectors:
        raise Mistake("fields.url", "as a part of the key, it needs a selector.")
    for name in (name for name, route in source.routes.items() if route.key):
        raise Mistake(f"routes.{name}.key", "reads one part, and the key has several. Remove it.")


def _check(source: Source, name: str, spec: Field) -> None:
    if name in source.item.key_fields and spec.many:
        raise Mistake("many", "an item has one key. Remove `many`, or choose another key.")
    if spec.origin == "parent" and source.item.variants is None:
        raise Mistake(
            "from", 'only variants have a parent. Add [item] variants, or remove "parent".'
        )


def _version(source: Source, name: str) -> str:
    spec = source.fields.get(name, _ADDRESS)
    own = {
        _definition(route.fields[name]) for route in source.routes.values() if name in route.fields
    }
    parts = [_definition(spec), *sorted(own), (source.item.variants or "").encode()]
    if name in parsed_fields(source):
        parts.append(source.parser.version.encode())
    digest, normaliser = hashlib.sha256(b"\n".join(parts)), NORMALISER_VERSIONS[spec.type]
    return digest.hexdigest()[:12] + f".{normaliser}" * (normaliser > 1)


def _definition(spec: Field) -> bytes:
    """What decides a field's value. When and whether it is needed does not."""
    reading = replace(spec, select=spec.selectors, volatile=False, refresh=None, required=True)
    return msgspec.json.encode([reading, 1], order="sorted")  # as ledgers already have it
