"""XML as feeds write it: with namespaces and CDATA, and often too long for one tree."""

import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from stocktake.model.http import Response
from stocktake.model.observation import Layout
from stocktake.model.pages import Listing
from stocktake.source import Source
from stocktake.source.routes import Route

MERCHANT = "http://base.google.com/ns/1.0"
ROW_NAMES = "item", "entry", "product", "offer", "row", "record", "article"
PIECE = 1_000_000  # bytes; their tree takes about eight times as much
# The text within a comment, a CDATA section or a quoted value is not markup.
_ASIDE = re.compile(r"<!\[CDATA\[(.*?)(\]\]>|\Z)|<!--.*?(?:-->|\Z)", re.DOTALL)
_DEFAULT_SPACE = re.compile(
    r"""(<[\w:.-]++(?:\s++(?!xmlns\s*=)[\w:.-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'))*+)"""
    r"""\s++xmlns\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+')"""
)
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")  # shops paste these into descriptions
_QUOTED = r"""("[^"]*"|'[^']*')"""
_XPATH_NAME = re.compile(
    rf"{_QUOTED}|(?<![\w.$-])([^\W\d][\w.-]*:[^\W\d][\w.-]*+)(?!\s*\()|local-name\(\.?\)"
)
_LOCAL_NAME = (
    "substring(name(), string-length(substring-before(name(), ':')) + 1 + contains(name(), ':'))"
)
_CSS_NAME = re.compile(rf"{_QUOTED}|(?<=\w)\|(?=\w)")
_CLOSING = re.compile(rb"</([\w:.-]+)\s*>")
# A selector that counts rows, or looks at the neighbouring ones, needs them all in one tree.
_LOOKS_AROUND = re.compile(
    r"preceding|following|position\(|last\(|count\(|\[\d|-child|-of-type|[~+]"
)


def without_forbidden(text: str) -> str:
    return _FORBIDDEN.sub(" ", text)


def plain_xml(text: str) -> str:
    """Without what makes `//entry` and `text()` find nothing: default namespaces and CDATA."""

    def as_text(aside: re.Match[str]) -> str:
        if not aside[2]:
            return aside[0]
        return aside[1].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    text = _ASIDE.sub(as_text, without_forbidden(text))
    # Most feeds have one, on the root, and the search for others is slow.
    count = len(re.findall(r"xmlns\s*=", text))
    return _DEFAULT_SPACE.sub(r"\1", text, count=count) if count else text


def xpath_with_prefixes(path: str) -> str:
    """`g:price` is the name as the document spells it. The parser knows no prefixes."""
    return _XPATH_NAME.sub(
        lambda found: found[1] or (f"*[name()='{found[2]}']" if found[2] else _LOCAL_NAME), path
    )


def css_with_prefixes(css: str) -> str:
    return _CSS_NAME.sub(lambda found: found[1] or "\\:", css)


def can_split(source: Source, route: Route) -> bool:
    fields = [*source.fields.values(), *route.fields.values()]
    selectors = [route.items, route.link, *(one for field in fields for one in field.selectors)]
    return not any(map(_LOOKS_AROUND.search, filter(None, selectors)))


def pieces(body: bytes) -> Iterator[bytes]:
    """The document with none of its rows, and then with each stretch of them in turn."""
    closing = [found[1] for found in _CLOSING.finditer(body[-2_000:])][::-1]
    tag = next((tag for tag in closing if body.count(b"</%s>" % tag) > 1), None)
    first = tag and re.search(rb"<%s[\s>]" % re.escape(tag), body)
    if not tag or not first:
        return
    close = b"</%s>" % tag
    start, end = first.start(), body.rindex(close) + len(close)
    head, tail = body[:start], body[end:]
    yield head + tail
    while start < end:
        stop = body.index(close, min(start + PIECE, end - len(close))) + len(close)
        yield head + body[start:stop] + tail
        start = stop


def read_in_pieces(read: Callable[[Response], Listing], response: Response) -> Listing | None:
    """None if the feed is not simply a row of items, or has a fault. It is then read whole."""
    parts = (read(replace(response, body=piece)) for piece in pieces(response.body))
    frame, whole = next(parts, None), next(parts, None)
    if not frame or not whole or frame.rows or whole.failure:
        return None
    layouts: dict[Layout | None, Layout | None] = {}
    for part in parts:
        for reading in part.readings:  # they are half of a reading's size, and nearly all alike
            reading.layout = layouts.setdefault(reading.layout, reading.layout)
        if part.failure or (part.total, part.next_url) != (whole.total, whole.next_url):
            return None
        whole.rows += part.rows
        whole.cursor = part.cursor
        whole.follow = list(dict.fromkeys(whole.follow + part.follow))
        for name in (
            "ids",
            "passed_over",
            "links",
            "hints",
            "readings",
            "reading_links",
            "variants_capped",
        ):
            getattr(whole, name).extend(getattr(part, name))
        for name, values in part.axis_values.items():
            whole.axis_values.setdefault(name, []).extend(values)
    return whole
