"""The addresses from which a page's scripts may get its rows, as far as their text shows them."""

import re
from collections.abc import AsyncIterator, Iterator
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from stocktake.draft import words
from stocktake.draft.listings import changes_state
from stocktake.draft.page import Page, site_of
from stocktake.draft.visit import Visit, first_position
from stocktake.extract.paging_words import any_of

_FILES, _TRIED = 10, 6
_COMPUTED = "\0"
# Each quote is tried as an opening one, since an address in a script is rarely where a scan starts.
_QUOTED = re.compile(r"""(?=(["'`])((?:https?:/|[\w.-]{1,40})?/[^\s"'`<>]{1,400})\1)""")
_SLOT = re.compile(r"\$\{[^}]*\}")
_ROWS = any_of(
    r"\b(products?|items|catalog(ue)?|search|listings?|collections?|articles|goods|offers)\b",
    r"\b(more|results|shop|category)\b",
)
_FOR_SCRIPTS = re.compile(r"\b(api|ajax|json|rest|xhr|v\d|more|page|offset)\b")
_OTHER = any_of(
    words.RELATED_HINT.pattern,
    words.NOT_CATALOG.pattern,
    r"review|track|analytic|autocomplete|\b(add|save|update|create|clear|reset|set|order)\b",
)


async def named_by_scripts(visit: Visit, page: Page) -> AsyncIterator[str]:
    """From the page itself and then from its script files, of which its own come last."""
    seen = {page.url}
    tags = page.document.select("script[src]:not([nomodule]), link[rel=modulepreload]")
    urls = (page.resolve(tag.attr("src") or tag.attr("href") or "") for tag in reversed(tags))
    files = [url for url in urls if url and site_of(url) == site_of(page.url)][:_FILES]
    for file in [page.url, *files]:
        response = page.response if file == page.url else await visit.get(file)
        for url in addresses_in(response.body.decode(errors="replace"), page):
            if url not in seen and len(seen) <= _TRIED:
                seen.add(url)
                yield url


def addresses_in(text: str, page: Page) -> Iterator[str]:
    """Only those that read like a request for rows, since each will be sent."""
    links = {url for _, url in page.links}
    for quoted in _QUOTED.finditer(text.replace("\\/", "/").replace("&amp;", "&")):
        url = page.resolve(_SLOT.sub(_COMPUTED, quoted[2]))
        if not url or url in links or site_of(url) != site_of(page.url):
            continue
        parts = urlsplit(url)
        path = words.spaced(unquote(parts.path))
        if _COMPUTED in parts.path or _OTHER.search(path) or changes_state(url):
            continue
        if _ROWS.search(path) and _FOR_SCRIPTS.search(f"{path} {words.spaced(parts.query)}"):
            yield parts._replace(query=urlencode(list(_known(parts.query)))).geturl()


def _known(query: str) -> Iterator[tuple[str, object]]:
    """A parameter that the script computes is left out, unless it is the place in the list."""
    for name, value in parse_qsl(query, keep_blank_values=True):
        if value and _COMPUTED not in value:
            yield name, value
        elif (first := first_position(name)) is not None:
            yield name, first
