"""Where a page shows a known value: in an element, an attribute or its data."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from turbohtml import Element, Text

from stocktake.draft import scripts
from stocktake.draft.page import lineage, squeezed
from stocktake.extract import FieldReader, Match
from stocktake.extract.jsonld import NOT_JSON
from stocktake.model.observation import Unknown
from stocktake.repair.examples import Example
from stocktake.source.fields import NUMERIC, Field

_MAX_SPOTS = 12  # of each kind, on one page
_MAX_DEPTH = 12
_SHORT = 200  # characters; a longer text holds more than a number, a date or a state
_UNREAD = "script", "style", "template", "noscript"
_NOT_VALUES = "style", "class"
_NAME = re.compile(r"[A-Za-z_@][\w-]*", re.ASCII)
_NUMBER = r"\d(?:[\d.,'\s]*\d)?"
_SCHEMA_TYPES = "Product", "ProductGroup", "BreadcrumbList"


class Spot(Struct, frozen=True):
    spec: Field  # with the options under which it reads as the value
    element: Element | None = None
    attribute: str | None = None
    path: str = ""  # the whole selector of a value in JSON


class Finder:
    """Tries whatever might be the value with the very code that a run would read it with."""

    def __init__(self, name: str, spec: Field, example: Example) -> None:
        self._name, self._spec, self._example = name, spec, example
        known = example.known[name]
        self._known = known[0] if isinstance(known, list) and known else known
        self._text = squeezed(str(self._known))
        self._readers: dict[tuple[object, ...], FieldReader] = {}

    def spots(self) -> Iterator[Spot]:
        for kind in self._in_data, self._in_elements, self._in_attributes:
            yield from islice(kind(), _MAX_SPOTS)

    def _in_data(self) -> Iterator[Spot]:
        for path, value in data_of(self._example):
            if spec := self._reading(str(value), Match({"value": value}), is_data=True):
                yield Spot(spec, path=path)

    def _in_elements(self) -> Iterator[Spot]:
        tried: set[Element] = set()
        for node in self._nodes():
            holder = node.parent
            if not (isinstance(node, Text) and isinstance(holder, Element)):
                continue
            if holder.tag in _UNREAD or not self._may_start(squeezed(node.data)):
                continue
            # The value may be spread over several elements, and an outer one may be named better.
            for element in lineage(holder, 3):
                text = element.text
                if element in tried or len(text) > 20 * (_SHORT + len(self._text)):
                    break
                tried.add(element)
                if spec := self._reading(squeezed(text), Match(element), is_own=element == holder):
                    yield Spot(spec, element)

    def _in_attributes(self) -> Iterator[Spot]:
        for node in self._nodes():
            for name in node.attrs if isinstance(node, Element) else ():
                text = "" if name in _NOT_VALUES else node.attr(name) or ""
                if spec := self._reading(text, Match({"value": text}), is_data=True):
                    yield Spot(spec, node, name)

    def _nodes(self) -> Iterator[Any]:
        scope = self._example.scope
        root = self._example.page.document if scope is None else scope.value
        if scope is None or isinstance(root, Element):
            yield root
            yield from root.descendants

    def _may_start(self, text: str) -> bool:
        if self._spec.type == "text" and text and self._text.startswith(text):
            return True
        return self._may_hold(text)

    def _may_hold(self, text: str) -> bool:
        """A quick look, which spares most of a page the real reading."""
        spec = self._spec
        if not text or spec.map:
            return 0 < len(text) <= _SHORT
        if spec.type == "text":
            return self._text in text
        if spec.type == "url":
            return len(text) > 1 and text.rpartition("/")[2][:4] in self._text and " " not in text
        if spec.type in NUMERIC and len(text) <= _SHORT:
            return self._text.partition(".")[0].strip("-0") in re.sub(r"\D", "", text)
        return len(text) <= _SHORT

    def _reading(
        self, text: str, scope: Match, *, is_data: bool = False, is_own: bool = True
    ) -> Field | None:
        """The field with the first options under which this reads as the known value."""
        if not self._may_hold(text) and (is_data or self._spec.type != "text"):
            return None
        for spec in self._options(text if is_own else "", is_data):
            found = self._reader(spec, is_data).read(self._example.page, scope)
            if not isinstance(found, Unknown) and found.value == self._known:
                return spec
        return None

    def _options(self, text: str, is_data: bool) -> Iterator[Field]:
        plain = replace(self._spec, pattern=None, scale=None)
        yield from (self._spec, plain)
        if plain.type in NUMERIC:
            yield from (replace(plain, locale=locale) for locale in ("en_US", "de_DE"))
            if is_data:
                yield replace(plain, scale=Decimal("0.01"))
        if len(text) <= _SHORT and (pattern := self._pattern(text, is_data)):
            yield replace(plain, pattern=pattern)

    def _pattern(self, text: str, is_data: bool) -> str | None:
        """By the words around the value. They hold no digit, as those differ from item to item."""
        if self._spec.type in NUMERIC:
            label = re.split(r"\d", text)[0].strip()
            has_words = not is_data and re.search(r"[^\W\d]{3}", label)
            return rf"^{re.escape(label)}\s*({_NUMBER})" if has_words else None
        before, found, after = (part.strip() for part in text.partition(self._text))
        if self._spec.type != "text" or not found or re.search(r"\d", before + after):
            return None
        return rf"^{re.escape(before)}\s*(.+?)\s*{re.escape(after)}$".replace("\\ ", " ")

    def _reader(self, spec: Field, is_data: bool) -> FieldReader:
        options = spec.pattern, spec.locale, spec.scale, is_data
        if options not in self._readers:
            select = "json:value" if is_data else ":scope"
            one = replace(spec, select=select, many=False, ordered=False, absent_when=None)
            self._readers[options] = FieldReader(self._name, one)
        return self._readers[options]


def data_of(example: Example) -> Iterator[tuple[str, Any]]:
    """Each value in the JSON of a page or row, with its selector."""
    page, scope = example.page, example.scope
    if scope is not None:
        yield from (("json:" + path, value) for path, value in leaves(scope.value))
    elif page.is_json:
        if page.json is not NOT_JSON:
            yield from (("json:" + path, value) for path, value in leaves(page.json))
    else:
        for kind in _SCHEMA_TYPES:
            for node in page.graph.of_type(kind)[:1]:
                for path, value in leaves(node):
                    yield f"jsonld:{kind}.{path.replace('[*]', '')}", value
        yield from ((way.select, value) for way, _, value in scripts.embedded(page.view))


def leaves(data: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """A list is read whole, and by position only from its ends."""
    if isinstance(data, dict) and depth < _MAX_DEPTH:
        for name, value in data.items():
            if _NAME.fullmatch(name):
                yield from leaves(value, f"{path}.{name}" if path else name, depth + 1)
    elif isinstance(data, list) and data and depth < _MAX_DEPTH:
        yield from leaves(data[0], f"{path}[*]", depth + 1)
        for at in (0, -1) if len(data) > 1 else ():
            yield from leaves(data[at], f"{path}[{at}]", depth + 2)
    elif isinstance(data, str | int | Decimal) and path:
        yield path, data
