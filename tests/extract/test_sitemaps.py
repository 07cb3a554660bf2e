import gzip

import pytest
from support.reading import extractor, html, reply

from stocktake.extract import sitemaps

A, B = "https://shop.example/p/a?x=1&y=2", "https://shop.example/p/b"
ESCAPED = A.replace("&", "&amp;")


def urlset(*addresses):
    entries = "".join(f"<url><loc>{address}</loc></url>" for address in addresses)
    return f'<?xml version="1.0"?><urlset xmlns="any">{entries}</urlset>'


def read(body, **route):
    reader = extractor({"sku": "h1"}, routes={"map": {"sitemap": B} | route})
    return reader.read_sitemap("map", reply(body, headers={"content-type": "text/html"}))


@pytest.mark.parametrize(
    "body",
    [
        urlset(ESCAPED, f"\n {B} "),
        urlset(A, f"<![CDATA[{B}]]>"),
        gzip.compress(urlset(ESCAPED, B).encode(), mtime=0),
        f"\ufeff{A}\r\n\r\n{B}\r\n",
        urlset(ESCAPED, B).replace("<url>", "<url>\n<url>", 1),
        f"<b>Warning</b>{urlset(ESCAPED, B)}",
        f"<s:urlset><s:url><image:loc>/i.png</image:loc><s:loc>{A}</s:loc></s:url>"
        f"<!-- <s:url><s:loc>/old</s:loc></s:url> --><s:url>{B}</s:url></s:urlset>",
        f"<rss><link>/</link><item><link>{A}</link></item><item><link>{B}</link></item></rss>",
        f'<feed><entry><link rel="edit" href="/e"/><link href="{ESCAPED}"/></entry>'
        f"<entry><link rel='alternate' href='{B}'/></entry></feed>",
    ],
)
def test_the_content_decides_the_format(body):
    listing = read(body)
    assert (listing.links, listing.rows, listing.failure) == ([A, B], 2, None)


def test_an_index_and_match():
    index = f"<sitemapindex><sitemap><loc>{A}</loc></sitemap></sitemapindex>"
    assert read(index, match="/b").follow == [A]
    matched = read(urlset(A, B), match="/b")
    assert (matched.links, matched.rows) == ([B], 1)


def test_a_bad_entry_is_read_or_counted_and_no_entity_is_expanded():
    body = '<!DOCTYPE urlset [<!ENTITY own "x">]>' + urlset(f"{B}&eacute;1", f"{B}&own;", B)
    listing = read(body)
    assert (listing.links, listing.rows) == ([f"{B}%C3%A91", B], 3)


def test_a_cut_sitemap_is_partial_and_gives_only_whole_addresses():
    body = urlset(ESCAPED, B)
    for length in range(len(body) - 1):
        listing = read(body[:length])
        assert listing.failure and listing.links == [A, B][: len(listing.links)]
    assert read(gzip.compress(body.encode())[:-9]).failure.reason == "partial"


def test_what_is_no_sitemap(monkeypatch):
    assert read(urlset()).failure is None
    assert read(html("<h1>Just a moment</h1>")).failure.reason == "blocked"
    assert read(html("<h1>Lamps</h1>")).failure.reason == "invalid"
    monkeypatch.setattr(sitemaps, "MAX_INFLATED", 2**20)
    assert "1 MiB" in read(gzip.compress(b" " * 2**21)).failure.detail


@pytest.mark.parametrize("written", [urlset, lambda *lines: "\r\n".join(lines)])
def test_a_file_of_too_many_entries_is_refused(monkeypatch, written):
    monkeypatch.setattr(sitemaps, "MAX_ENTRIES", 3)
    assert read(written(B, B, B)).rows == 3
    assert "over 3 entries" in read(written(*[B] * 5)).failure.detail
