"""Drafts a source for an XML feed: Google Merchant, RSS, Atom or a plain export."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import islice
from typing import Any

from msgspec.structs import replace
from turbohtml import Element, Node

from stocktake.draft.outline import Outline
from stocktake.draft.trial import read_route
from stocktake.extract.feeds import MERCHANT, ROW_NAMES, pieces
from stocktake.extract.page import Page
from stocktake.model.http import Response

_SAMPLE = 1_000
_KEYS = re.compile(r"(?:item|product|article)?_?(?:id|sku|code|guid)|ean|gtin|link|url", re.I)
_PRICES = re.compile(r"(?:\w*_|item|unit)?price(?:_vat)?|amount", re.IGNORECASE)
_TEXTS = re.compile(
    r"title|(?:item|product)?_?name|brand|mpn|condition|product_type|item_group_id"
    r"|sale_price_effective_date|published|updated|pubDate",
    re.IGNORECASE,
)
_TYPES = {"availability": "availability", "gtin": "gtin", "link": "url", "url": "url"}
_ESSENTIAL = "title", "price", "availability"


def draft_feed(outline: Outline, response: Response, examples: Mapping[str, str]) -> bool:
    """Whether the reply is a feed. Its fields are named as `ingest` names them, to serve both."""
    if not Page(response).is_xml:
        return False
    response = _first_part(response)
    rows = _rows(Page(response))
    if not rows:
        return False
    paths = _paths(rows, response.body)
    texts = {name: [_text(row, path) for row in rows] for name, path in paths.items()}
    key = _key(texts)
    if not key:
        outline.notes.append(
            f"This feed's <{rows[0].tag}> elements have no id that tells them apart."
        )
        return True
    outline.item, outline.scope = {"key": key}, f"Every item in the feed at {outline.url}"
    outline.fields = _fields(key, paths, texts, examples)
    _add_route(outline, response, rows[0].tag)
    if "sale_price" in outline.fields:
        outline.notes.append("`price` is the regular price. During a sale, `sale_price` applies.")
    return True


def _first_part(response: Response) -> Response:
    part = next(islice(pieces(response.body), 1, None), None)
    first = replace(response, body=part or response.body)
    return response if Page(first).is_broken else first


def _rows(page: Page) -> list[Element]:
    """The outermost elements that are named as items are, or else that repeat and hold values."""
    level = _children(page.document)
    if any(root.tag.endswith(("urlset", "sitemapindex")) for root in level):
        return []
    repeated: list[Element] = []
    while level := [child for parent in level[:_SAMPLE] for child in _children(parent)]:
        holders = [one for one in level if _children(one) or len(one.attrs) > 1]
        if named := [one for one in holders if one.tag.lower() in ROW_NAMES]:
            return named[:_SAMPLE]
        repeated = repeated or _repeated(holders)
    return repeated[:_SAMPLE]


def _repeated(elements: list[Element]) -> list[Element]:
    commonest = dict(Counter(one.tag for one in elements).most_common(1))
    return [one for one in elements if commonest.get(one.tag, 0) > 1]


def _children(parent: Node) -> list[Element]:
    return [child for child in parent.children if isinstance(child, Element)]


def _paths(rows: list[Element], body: bytes) -> dict[str, str]:
    """By field name. Only a row's own children count: its shipping has a price too."""
    merchant = re.search(rb"xmlns:(\w+)\s*=\s*[\"']%s" % MERCHANT.encode(), body)
    prefix = merchant[1].decode() if merchant else None
    paths: dict[str, str] = {}
    for row in rows:
        for name in row.attrs:
            paths.setdefault(name, f"@{name}")
        for child in _children(row):
            space, _, name = child.tag.rpartition(":")
            if child.attr("href"):
                paths.setdefault(name, f"{child.tag}[not(@rel) or @rel='alternate']/@href")
            elif not _children(child) and (space == prefix or not (space or name in paths)):
                paths[name] = child.tag
    return {name: path for name, path in paths.items() if re.fullmatch(r"[^\W_]\w*", name)}


def _text(row: Element, path: str) -> str:
    if path.startswith("@"):
        return row.attr(path[1:]) or ""
    found = [child for child in _children(row) if child.tag == path.partition("[")[0]]
    return (found[0].attr("href") or found[0].text.strip()) if found else ""


def _key(texts: dict[str, list[str]]) -> str | None:
    """An id before a barcode or an address. A real feed repeats a few."""
    distinct = [
        name
        for name, found in texts.items()
        if _KEYS.fullmatch(name) and len(set(found) - {""}) >= 0.95 * len(found)
    ]
    return min(distinct, key=lambda name: name.lower() in (*_TYPES, "ean"), default=None)


def _fields(
    key: str, paths: dict[str, str], texts: dict[str, list[str]], examples: Mapping[str, str]
) -> dict[str, dict[str, Any]]:
    """The key, what a catalog usually watches, and what holds an example."""
    named = {n: name for name, text in examples.items() for n in texts if text in texts[n]}
    named[key], fields = key, {}
    for name in dict.fromkeys([key, *paths]):
        kind = "price" if _PRICES.fullmatch(name) else _TYPES.get(name.lower())
        if kind or name in named or _TEXTS.fullmatch(name):
            is_required = name == key or (name.lower() in _ESSENTIAL and all(texts[name]))
            fields[named.get(name, name)] = _field(paths[name], kind, is_required)
    return fields


def _field(path: str, kind: str | None, is_required: bool) -> dict[str, Any]:
    field: dict[str, Any] = {"select": f"xpath:./{path}"} | ({"type": kind} if kind else {})
    # A feed leaves out what is empty, as it does a sale price once the sale is over.
    optional = {"required": False, "allow_empty": True, "absent_when": "xpath:."}
    return field if is_required else field | optional


def _add_route(outline: Outline, response: Response, tag: str) -> None:
    route = {"url": outline.url, "items": f"xpath://{tag}" if ":" in tag else tag}
    paged = route | {"next": "xpath:/*/link[@rel='next']/@href | /*/*/atom:link[@rel='next']/@href"}
    listing = read_route(response, paged, outline)
    outline.next_url = listing.next_url
    outline.routes["feed"] = paged if listing.next_url else route
    for reading in listing.readings[:1]:
        outline.values = {name: one for name, one in reading.values.items() if one is not None}
