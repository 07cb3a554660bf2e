"""Names the rules that a run reads and decides by, and rebuilds an earlier run's parsers."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from stocktake.extract import NORMALISER_VERSIONS, Extractor
from stocktake.extract.parsed import parsed_fields
from stocktake.model.memory import Parser
from stocktake.model.observation import encode_json
from stocktake.model.staged import digest_of
from stocktake.source import Source
from stocktake.source.fields import Field


def _written(spec: Field) -> dict[str, Any]:
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(spec))
    return plain


def parsers_of(source: Source, extractor: Extractor) -> dict[str, Parser]:
    parsed = parsed_fields(source)
    return {
        name: Parser(
            extractor.versions[name],
            NORMALISER_VERSIONS[spec.type],
            _written(spec),
            {r: _written(t.fields[name]) for r, t in source.routes.items() if name in t.fields},
            source.item.variants,
            source.parser.version if name in parsed else "",
        )
        for name, spec in source.fields.items()
    }


def salt_of(source: Source, parsers: Mapping[str, Parser]) -> int:
    """Changes with anything that could give an unchanged page or row another outcome."""
    rules = [
        (name, parsers[name].version, s.required, s.volatile) for name, s in source.fields.items()
    ]
    item = source.item
    about_pages = item.variants, item.complete_when, item.incomplete_when
    return digest_of(
        encode_json([rules, item.named_by, item.segment, about_pages, list(source.routes)])
    )


def as_it_was(source: Source, earlier: Mapping[str, Parser]) -> Source:
    """The source, with these fields read as they were before."""
    fields = source.fields | {n: msgspec.convert(p.definition, Field) for n, p in earlier.items()}
    routes = {}
    for route_name, route in source.routes.items():
        own = {name: spec for name, spec in route.fields.items() if name not in earlier}
        for name, parser in earlier.items():
            if route_name in parser.by_route:
                own[name] = msgspec.convert(parser.by_route[route_name], Field)
        routes[route_name] = replace(route, fields=own)
    item = replace(source.item, variants=next(iter(earlier.values())).variants)
    return replace(source, fields=fields, routes=routes, item=item)
