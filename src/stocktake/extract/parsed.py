"""Reads an item's page with the user's own parser, for the fields that have no selector."""

from collections.abc import Iterable, Mapping

from stocktake.extract.endings import CUT
from stocktake.extract.fields import FieldReader, RecordField
from stocktake.extract.page import Page
from stocktake.extract.readings import ItemReader
from stocktake.extract.selectors import Match
from stocktake.model.errors import UsageError
from stocktake.model.http import Response
from stocktake.model.observation import Reading, Unknown
from stocktake.source import Source
from stocktake.source.table import Mistake

_BY_PARSER = "parser"  # as `[item] variants`


def parsed_fields(source: Source) -> set[str]:
    fields = source.fields.items() if source.parser else ()
    own = {name for name, spec in fields if not spec.selectors and spec.origin != "row"}
    return own - {"url"} if source.item.key == "url" else own


class ParsedItems(ItemReader):
    def __init__(self, source: Source, fields: Iterable[FieldReader]) -> None:
        self._parse, self._parsed = source.parser.read, parsed_fields(source)
        self._has_variants = source.item.variants is not None
        if source.item.variants not in (None, _BY_PARSER):
            raise Mistake("item.variants", f'the parser lists them, so write "{_BY_PARSER}".')
        readers = (RecordField(f.name, f.spec) if f.name in self._parsed else f for f in fields)
        super().__init__(source.item.key_fields, readers)

    def read_family(self, page: Page, parent: Match | None) -> tuple[list[Reading], bool]:
        rows = self._rows(page)
        shared = {f.name: f.read(page) for f in self.fields if f.name not in self._parsed}
        readings = [
            self._reading([shared.get(f.name) or f.read(page, Match(row)) for f in self.fields])
            for row in rows
        ]
        return readings, self._has_variants and not all(reading.key for reading in readings)

    def _rows(self, page: Page) -> list[dict[str, object]]:
        if page.may_be_cut:  # and nothing tells where in the page the parser looks
            return [dict.fromkeys(self._parsed, CUT)]
        # Only what the archive keeps, so that a replay gives the same values.
        live = page.response
        headers = {name: value for name, value in live.headers.items() if name == "content-type"}
        try:
            given = self._parse(Response(live.url, live.status, live.body, headers))
            rows = [given or {}] if given is None or isinstance(given, Mapping) else list(given)
        except Exception as error:
            why = Unknown("invalid", f"the parser raised {type(error).__name__}: {error}"[:200])
            return [dict.fromkeys(self._parsed, why)]
        if not all(isinstance(row, Mapping) for row in rows):
            raise UsageError("A parser returns a dict of values by field, a list of them, or None.")
        if len(rows) > 1 and not self._has_variants:
            fix = f'Set variants = "{_BY_PARSER}" in [item].'
            raise UsageError(f"The parser found {len(rows)} items on one page. {fix}")
        return [dict(row) for row in rows] or [{}]
