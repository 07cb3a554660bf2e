"""The addresses in a sitemap: XML, an index, RSS, Atom or plain text, gzipped or not.

XML is scanned rather than parsed, so that one bad entry spoils no other and no entity is expanded.
"""

import gzip
import io
import re
import zlib

import webencodings
from msgspec import Struct, field

from stocktake.extract.addresses import canonical_url
from stocktake.extract.health import damage, declared_wall, suspected_wall
from stocktake.extract.normalise import unescaped
from stocktake.extract.page import Page
from stocktake.model.http import Response
from stocktake.model.observation import Unknown

MAX_INFLATED = 64 * 2**20  # the protocol allows 50 MiB
MAX_ENTRIES = 2_000_000  # it allows 50,000
_ASIDE = re.compile(r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_ROOT = re.compile(r"<([\w.-]{1,40}:)?([A-Za-z][\w.-]{0,40})[^<>]*+>")
_ATTRIBUTE = re.compile(r"""\s(href|rel)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_BARE = re.compile(r">\s*+(https?://[^<]*+)</")  # an entry that has its address with no <loc>
_LASTMOD = re.compile(r"<(?:[\w.-]{1,40}:)?(?:lastmod|updated)\s*>([^<]*+)</")  # Atom has `updated`
_UNKNOWN_ENTITY = re.compile(r"&(?!amp;)\w{1,32};")
# root -> the element of an entry, and the one in it that has the address
_FORMATS = {
    "urlset": ("url", "loc"),
    "sitemapindex": ("sitemap", "loc"),
    "rss": ("item", "link"),
    "rdf": ("item", "link"),
    "feed": ("entry", "link"),
}


class Sitemap(Struct):
    addresses: list[str] = field(default_factory=list)  # "" for an entry that can't be read
    is_index: bool = False
    failure: Unknown | None = None
    modified: dict[str, str] = field(default_factory=dict)  # `lastmod` by address, if asked for


def read_sitemap(response: Response, *, dated: bool = False) -> Sitemap:
    body = response.body
    if response.failure or not body.strip():
        return Sitemap(failure=damage(Page(response)))
    if body.startswith(b"\x1f\x8b"):
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_INFLATED + 1)
        except (OSError, EOFError, zlib.error):
            return Sitemap(failure=Unknown("partial", "the gzip file is cut or damaged"))
    if len(body) > MAX_INFLATED:
        return Sitemap(failure=Unknown("invalid", f"over {MAX_INFLATED >> 20} MiB once inflated"))
    text = webencodings.decode(body, "utf-8")[0].strip()  # a byte-order mark overrides that
    sitemap = _from_xml(text, response.url, dated) if "<" in text[:2_000] else _from_lines(text)
    if sitemap is None:
        page = Page(response)
        wall = declared_wall(page) or suspected_wall(page)
        return Sitemap(failure=wall or Unknown("invalid", "the reply is not a sitemap"))
    return sitemap


def _from_lines(text: str) -> Sitemap | None:
    if text.count("\n") + text.count("\r") - text.count("\r\n") > MAX_ENTRIES:
        return _too_many()
    lines = filter(None, map(str.strip, text.splitlines()))
    addresses = [canonical_url(line) for line in lines if not line.startswith("#")]
    return Sitemap(addresses) if any(addresses) else None


def _from_xml(text: str, base: str, dated: bool) -> Sitemap | None:
    text = _ASIDE.sub(
        lambda aside: (aside[1] or "").replace("&", "&amp;").replace("<", "&lt;"), text
    )
    # A server's warnings, in HTML, sometimes come before the root.
    root = next(
        filter(lambda tag: tag[2].lower() in _FORMATS, _ROOT.finditer(text, 0, 20_000)), None
    )
    if root is None:
        return Sitemap(failure=_cut()) if text.startswith("<?xml") and "<html" not in text else None
    kind = root[2].lower()
    prefix = "" if kind == "rdf" else re.escape(root[1] or "")
    entry, holder = (f"(?:{prefix})?{name}" for name in _FORMATS[kind])
    is_whole = root[0].endswith("/>") or f"</{root[1] or ''}{root[2]}" in text
    entries = _entries(text[root.end() :], entry, is_whole)
    if entries is None:
        return _too_many()
    addresses = [_address(one, base) for one in _locations(entries, kind, holder)]
    modified = _modified(addresses, entries) if dated else {}
    return Sitemap(addresses, kind == "sitemapindex", None if is_whole else _cut(), modified)


def _entries(text: str, entry: str, is_whole: bool) -> list[str] | None:
    """None if there are too many."""
    entries = re.split(rf"<{entry}(?=[\s>/])", text, maxsplit=MAX_ENTRIES + 1)[1:]
    if len(entries) > MAX_ENTRIES:
        return None
    entries = [one for one in entries if one.strip("/> \t\r\n")]  # a tag that was opened twice
    if entries and not is_whole and not re.search(rf"</{entry}\s*>", entries[-1]):
        entries.pop()
    return entries


def _locations(entries: list[str], kind: str, holder: str) -> list[str]:
    if kind == "feed":
        tag = re.compile(rf"<{holder}\s[^<>]*+>")
        return [_atom_link(tag.findall(one)) for one in entries]
    element = re.compile(rf"<{holder}(?:\s[^<>]*+)?>([^<]*+)</")
    matches = (element.search(one) or _BARE.match(one) for one in entries)
    return [match[1] if match else "" for match in matches]


def _modified(addresses: list[str], entries: list[str]) -> dict[str, str]:
    """An address that is given twice has both its dates."""
    modified: dict[str, str] = {}
    for address, found in zip(addresses, map(_LASTMOD.search, entries), strict=True):
        if found:
            modified[address] = modified.get(address, "") + found[1].strip()
    return modified


def _too_many() -> Sitemap:
    return Sitemap(failure=Unknown("invalid", f"over {MAX_ENTRIES:,} entries in one file"))


def _cut() -> Unknown:
    return Unknown("partial", "the sitemap stops short of its end")


def _atom_link(tags: list[str]) -> str:
    for tag in tags:
        attributes = {name: double or single for name, double, single in _ATTRIBUTE.findall(tag)}
        if attributes.get("rel", "alternate") == "alternate":
            return str(attributes.get("href", ""))
    return ""


def _address(escaped: str, base: str) -> str:
    if "&" in escaped:
        if any(unescaped(entity) == entity for entity in _UNKNOWN_ENTITY.findall(escaped)):
            return ""
        escaped = unescaped(escaped)
    return canonical_url(escaped.strip(), base)
