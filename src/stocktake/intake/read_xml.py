"""XML with an element for each item: Google Merchant feeds, RSS, Atom and plain exports."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser
from xml.parsers import expat

import webencodings

from stocktake.extract.feeds import MERCHANT, ROW_NAMES, without_forbidden
from stocktake.intake.batch import BATCH_ROWS, BadRow, Record, Records, Unreadable
from stocktake.intake.marks import Marks
from stocktake.intake.names import Names
from stocktake.intake.text import ENCODING_FIX, MAX_ROW, codec_of

_DECLARED = re.compile(rb"\s*<\?xml[^>]*?encoding\s*=\s*[\"']([\w.:-]+)")
_NOT_DATA = re.compile(r"<!doctype\s+html|<html\b|<!ENTITY", re.IGNORECASE)
_FEEDS = "rss", "feed", "RDF"
_DEEPEST = 100


def read_xml(
    chunks: Iterable[bytes], names: Names, numeric: Mapping[str, str], encoding: str
) -> Iterator[Records]:
    """A child or an attribute is a column. What follows a fault in the XML can't be read."""
    items = _Items(names).of(_decoded(iter(chunks), encoding))
    rows = (one if isinstance(one, BadRow) else _members(one) for one in items)
    marks, start = Marks(numeric, commas_likely=False), 1
    empty: Record = {}  # XML leaves out what is empty, so what other items have is an empty cell
    while some := names.respell(list(islice(rows, BATCH_ROWS))):
        columns = set().union(*(row for row in some if isinstance(row, dict)))
        empty |= dict.fromkeys(name for name in columns if name[0] != "_" and names.find(name))
        some = [empty | row if isinstance(row, dict) else row for row in some]
        marks.settle(some)
        yield Records.of(range(start, start + len(some)), some, "item")
        start += len(some)


def _decoded(chunks: Iterator[bytes], encoding: str) -> Iterator[str]:
    first = next(chunks, b"")
    declared = _DECLARED.match(first) if encoding == "utf-8" else None
    codec = (declared and webencodings.lookup(declared[1].decode())) or codec_of(encoding)
    try:
        pieces = webencodings.iter_decode(chain([first], chunks), codec, "strict")[0]
        start = next(pieces, "").lstrip()
        if _NOT_DATA.search(start.partition("<![CDATA[")[0]):
            raise Unreadable("it is a web page, or XML that defines entities. Give plain XML.")
        yield from map(without_forbidden, chain([start], pieces))
    except UnicodeError as error:
        raise Unreadable(f"it is not valid text ({error}). {ENCODING_FIX}.") from None


class _Items:
    """Finds the items as they are parsed, and lets go of each."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._open: list[Element] = []
        self._kind: tuple[str, int] | None = None  # the items' tag and depth
        self._first: list[str] = []  # the columns of what might have been an item
        self._pending = 0  # characters since the last item

    def of(self, text: Iterable[str]) -> Iterator[Element | BadRow]:
        parser: XMLPullParser[Element] = XMLPullParser(["start", "end"])
        try:
            for piece in text:
                parser.feed(piece)
                self._pending += len(piece)
                yield from self._ended(parser.read_events())
                if self._pending > MAX_ROW or len(self._open) > _DEEPEST:
                    raise self._too_much()
            parser.close()
            yield from self._ended(parser.read_events())
        except ParseError as error:
            fault = f"line {error.position[0]}: {expat.ErrorString(error.code)}"
            if not self._kind:
                raise Unreadable(f"it is not well-formed XML ({fault}).") from None
            yield BadRow(f"the XML is cut short or malformed ({fault}), so the rest is not read")
        if not self._kind:
            raise self._names.no_key(self._first)

    def _too_much(self) -> Unreadable:
        if not self._kind:
            return self._names.no_key(self._first)
        return Unreadable(f"it has an item of over {MAX_ROW:,} characters, or nested too deeply.")

    def _ended(self, events: Iterable[Any]) -> Iterator[Element]:
        path = self._open
        for event, element in events:
            if event == "start":
                path.append(element)
                continue
            path.pop()
            kind = element.tag, len(path)
            if kind == self._kind or (not self._kind and path and self._is_item(element)):
                self._kind, self._pending = kind, 0
                yield element
                del path[-1][:]  # the parser is ahead, but its events hold what it has added

    def _is_item(self, element: Element) -> bool:
        """A feed's channel has a title and a link too, and a category may have an id."""
        is_feed = _local(self._open[0].tag) in _FEEDS
        is_named = _local(element.tag).lower() in ROW_NAMES
        if (is_feed and not is_named) or len(self._open) > _DEEPEST:
            return False
        columns = list(_members(element))
        if is_named or len(columns) > len(self._first):
            self._first = columns
        return self._names.score(columns) >= (1 if is_named else 2)


def _local(tag: str) -> str:
    return tag.rpartition("}")[2]


def _members(item: Element, depth: int = 0) -> Record:
    """By names without prefixes. Merchant's `g:id` goes before Atom's, and that before others'."""
    members: Record = {_local(name): value for name, value in item.attrib.items()}
    by_tag: dict[str, list[Any]] = {}
    for child in item:
        if child.get("rel", "alternate") == "alternate":  # Atom's other links are not the item's
            by_tag.setdefault(child.tag, []).append(_value(child, depth + 1))
    own = item.tag.removesuffix(_local(item.tag))
    for tag, values in by_tag.items():
        space, _, name = tag.rpartition("}")
        is_own = tag == own + name and f"{{{MERCHANT}}}{name}" not in by_tag
        if name not in members or is_own or space[1:] == MERCHANT:
            members[name] = values[0] if len(values) == 1 else values
    return members


def _value(element: Element, depth: int) -> Any:
    text = element.text or ""
    if len(element):
        if depth >= _DEEPEST:
            return None
        is_prose = text.strip() or element.get("type") == "xhtml"
        return "".join(element.itertext()) if is_prose else _members(element, depth)
    if not element.attrib:
        return text
    if not text.strip():
        return element.get("href") or _members(element, depth)
    currency = element.get("currency") or element.get("currencyID")
    return f"{text.strip()} {currency}" if currency else text
