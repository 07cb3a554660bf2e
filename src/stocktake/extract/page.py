"""A response, parsed at most once and only as far as its selectors need."""

import codecs
import re
from functools import cached_property, partial
from typing import Any

import turbohtml
import webencodings
from turbohtml import Document

from stocktake.extract.addresses import absolute_url, canonical_url, is_home, site_of
from stocktake.extract.endings import Ending
from stocktake.extract.feeds import plain_xml
from stocktake.extract.jsonld import NOT_JSON, SCRIPTS, Graph, whole_json
from stocktake.extract.shadows import flatten
from stocktake.extract.state import State
from stocktake.model.currencies import currency_code
from stocktake.model.http import Response

_CHARSET = re.compile(r"charset\s*=\s*[\"']?([\w.:-]+)", re.IGNORECASE)
_CLOSED = re.compile(rb"</(?:html|body)\s*>(?:\s|<!--(?>.*?-->))*+\Z", re.IGNORECASE | re.DOTALL)
_JSON = re.compile(rb"(?:\xef\xbb\xbf)?\s*[{\[]")
_XML = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|rss|feed|rdf:RDF)\b")
_XHTML = re.compile(rb"(?:(?!<!\[CDATA\[).)*?<html", re.IGNORECASE | re.DOTALL)
_XML_ENCODING = re.compile(rb"\s*<\?xml[^>]*?encoding\s*=\s*[\"']([\w.:-]+)")
_PRICE_CURRENCY = re.compile(r'"priceCurrency"\s*:\s*"([A-Za-z]{3})"')
_PRODUCT_TAGS = 'meta[property="og:type"][content*=product i],[itemtype$="/Product"]'
_CURRENCY_TAGS = ("meta[itemprop=priceCurrency]", 'meta[property$="price:currency"]')


class Page:
    def __init__(self, response: Response) -> None:
        self.response = response
        body = response.body
        self.is_json = _JSON.match(body) is not None
        self.is_xml = _XML.match(body) is not None and not _XHTML.match(body[:2_000])
        self._surely_whole = self.is_json or self.is_xml or bool(_CLOSED.search(body[-600:]))
        self.malformed = False  # XML that did not parse

    @cached_property
    def json(self) -> Any:
        """The body as JSON, or `NOT_JSON`."""
        return whole_json(self.response.body.removeprefix(codecs.BOM_UTF8))

    @cached_property
    def document(self) -> Document:
        body = b"" if self.is_json else self.response.body
        # A byte order mark comes first, then the header, then the declaration (RFC 7303, 3.2).
        charset = _CHARSET.search(self.response.headers.get("content-type", ""))
        declared = _XML_ENCODING.match(body)
        encoding = charset[1] if charset else declared[1].decode() if declared else None
        if self.is_xml:
            try:
                text, _ = webencodings.decode(body, encoding or "utf-8", "strict")
                return turbohtml.parse_xml(plain_xml(text.lstrip()))
            except (turbohtml.HTMLParseError, ValueError, LookupError):
                self.malformed, body = True, b""
        located = not self._surely_whole
        parse = partial(
            turbohtml.parse,
            body,
            positions=False,
            source_locations=located,
            allow_declarative_shadow_roots=False,
        )
        try:
            document = parse(encoding=encoding)
        except LookupError:  # a label that names no encoding counts as none (WHATWG, 13.2.3.2)
            document = parse()
        flatten(document)
        return document

    @cached_property
    def state(self) -> State:
        return State(self.document)

    @cached_property
    def ending(self) -> Ending | None:
        """None unless this is HTML that stops without closing."""
        if self._surely_whole or not self.response.body:
            return None
        ending = Ending(self.document, self.response.body)
        return None if ending.closed else ending

    @property
    def is_cut(self) -> bool:
        return self.ending is not None and self.ending.cut

    @property
    def may_be_cut(self) -> bool:
        return self.ending is not None and not self.ending.finished

    @property
    def is_broken(self) -> bool:
        """Whether it starts as JSON or XML and doesn't parse, which is how those look when cut."""
        if self.is_xml:
            return self.document is not None and self.malformed
        return self.is_json and self.json is NOT_JSON

    @cached_property
    def has_templates(self) -> bool:
        return self.document.select_one("template") is not None

    @cached_property
    def graph(self) -> Graph:
        return Graph(script.text for script in self.document.select(SCRIPTS))

    @property
    def declares_product(self) -> bool:
        return bool(self.graph.of_type("Product") or self.document.select_one(_PRODUCT_TAGS))

    @cached_property
    def base(self) -> str:
        """The address that its links are relative to."""
        url = self.response.url
        tag = None if self.is_json else self.document.select_one("base[href]")
        return (absolute_url(tag.attr("href") or "", url) if tag else "") or url

    @cached_property
    def address(self) -> str:
        """The canonical address: the one it declares, if that can be believed, else its own."""
        own = canonical_url(self.response.url)
        tag = self.document.select_one("link[rel~=canonical i]")
        declared = canonical_url(tag.attr("href") or "", self.base) if tag else ""
        believable = declared and not is_home(declared) and site_of(declared) == site_of(own)
        return declared if believable else own

    @cached_property
    def currency(self) -> str | None:
        """The currency that its structured data declares, if that is one alone."""
        select = self.document.select
        named = {tag.attr("content") or "" for css in _CURRENCY_TAGS for tag in select(css)}
        for script in select(SCRIPTS):
            named.update(_PRICE_CURRENCY.findall(script.text))
        codes = {name.strip().upper() for name in named}
        return currency_code(codes.pop()) if len(codes) == 1 else None


NO_PAGE = Page(Response(""))  # what a row from outside stands on
