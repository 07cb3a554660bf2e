"""Drafts `follow`: the links that lead to every category, where no one listing has everything."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import parse_qs, urlsplit

from turbohtml import Element

from stocktake.draft import listings, naming, paging
from stocktake.draft.navigation import ListingPage
from stocktake.draft.page import Page, Part, hints, lineage

_FACETS = re.compile(r"filter|facet|layered|sort")
_CATEGORIES = re.compile(r"[ck]at[ae](log|gor)|collection|/c/")
_MAX_PARTS = 4


def follow_selector(front: Page, found: list[ListingPage]) -> str | None:
    """The best way to the categories, and then to their subcategories."""
    categories = [listing.page for listing in found if listing.page.url != front.url]
    wanted = {page.url for page in categories}
    items = {link for listing in found for link in listing.first.links}
    pages = [front, *categories]

    def is_safe(selector: str) -> bool:
        reached = set().union(*(_reached(page, selector) for page in pages))
        return items.isdisjoint(reached) and not any(map(listings.changes_state, reached))

    def reach(selector: str) -> tuple[int, int, int]:
        reached = _reached(front, selector)
        folders = {_folder(url) for url in wanted}
        return len(reached & wanted), sum(_folder(url) in folders for url in reached), len(reached)

    by_address = filter(is_safe, (way for url in sorted(wanted) for way in _by_address(url, pages)))
    menus = filter(is_safe, _by_menu(front, wanted))
    best = max(by_address, key=reach, default=None) or max(menus, key=reach, default=None)
    if best is None or not reach(best)[0]:
        return None
    return _with_subcategories(best, categories, is_safe) + "::attr(href)"


def _with_subcategories(menu: str, categories: list[Page], is_safe: Callable[[str], bool]) -> str:
    parts = [menu]
    for page in categories:
        for links in _subcategories(page):
            # The menu may name these too, and yet not those a level further down.
            if not set(links) <= set(page.document.select(", ".join(parts))):
                ways = filter(is_safe, _around(links[0]))
                parts += [way for way in ways if set(links) <= set(page.document.select(way))][:1]
    return ", ".join(parts[:_MAX_PARTS])


def _reached(page: Page, selector: str) -> set[str]:
    return {url for link in page.document.select(selector) if (url := page.target(link))}


def _folder(url: str) -> str:
    return urlsplit(url).path.rstrip("/").rpartition("/")[0]


def _by_address(url: str, pages: list[Page]) -> Iterator[str]:
    """Every link of a category's form, wherever it stands, unless filters have that form too."""
    if urlsplit(url).query:
        yield _by_query(url, pages)
    elif _CATEGORIES.search(folder := f"{_folder(url)}/"):
        way = f"a[href*={naming.css_text(folder)}]:not([href*='?'], [href*='/page/'])"
        if not any(_is_facet(link) for page in pages for link in page.document.select(way)):
            yield way


def _is_facet(link: Element) -> bool:
    return bool(_FACETS.search(" ".join(map(hints, lineage(link, 4)))))


def _by_query(url: str, pages: list[Page]) -> str:
    parts = urlsplit(url)
    stem = f"{parts.path.rpartition('/')[2]}?{parts.query.rpartition('=')[0]}="
    alike = (urlsplit(link).query for page in pages for _, link in page.links if stem in link)
    # Further parameters are a category's later pages, its filters or its items.
    further = {key for query in alike for key in parse_qs(query)} - parse_qs(parts.query).keys()
    but = "".join(f":not([href*={naming.css_text(f'&{key}=')}])" for key in sorted(further)[:20])
    return f"a[href*={naming.css_text(stem)}]{but}"


def _by_menu(front: Page, wanted: set[str]) -> Iterator[str]:
    for group in listings.groups(front):
        for link in [link for url, link in group.links.items() if url in wanted][:1]:
            yield from _around(link)


def _around(link: Element) -> list[str]:
    """The whole menu, so that submenus, which are marked up differently, are followed too."""
    menus = [node for node in naming.parents(link) if node.tag in ("nav", "ul", "aside")]
    whole = [f"{step} a" for menu in menus[:3] for step in naming.steps(menu)[:1]]
    return whole or naming.first_selectors(link)[:3]


def _subcategories(page: Page) -> Iterator[list[Element]]:
    """Sets of like links to addresses under the page's own."""
    under = re.sub(r"\.html?$|/$", "", urlsplit(page.url).path) + "/"
    for group in listings.groups(page):
        links = [
            link
            for url, link in group.links.items()
            if urlsplit(url).path.startswith(under) and paging.page_number(url) is None
            if not page.part(link) & (Part.CHROME | Part.UNREAD)
            if not _is_facet(link)
        ]
        if links:
            yield links
