"""Finds a listing's rows, the link in each, and the total that it claims."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any
from urllib.parse import unquote, urlsplit

from turbohtml import Element

from stocktake.draft import anchors, naming, words
from stocktake.draft.page import Page, Part, hints, lineage, site_of, squeezed
from stocktake.draft.trial import read_route
from stocktake.extract import canonical_url
from stocktake.extract.paging_words import RESULTS

_COUNT = r"\d{1,3}(?:[,.\s]\d{3})+|\d+"
_CLAIMS = (
    rf"\d\s*(?:[-–]|to|bis|à|a)\s*\d+\s*(?:{RESULTS})?\s*(?:of|von|sur|de|di|van|z|из)\s*({_COUNT})",
    rf"(?<![\d.,])({_COUNT})\+?\s*(?:{RESULTS})\b",
    rf"(?:{RESULTS}|total|found)\s*[:(]\s*({_COUNT})",
)
_ROW_HINT = re.compile("product|item|card|tile|result|entry|post")


@dataclass(frozen=True)
class Group:
    """Links that sit in the same place of like elements."""

    links: dict[str, Element]  # by canonical address
    weight: float  # how much they look like a catalog's rows


def groups(page: Page) -> list[Group]:
    """The page's sets of like links, those most like a catalog's rows first."""
    by_place: dict[tuple[str, ...], dict[str, Element]] = defaultdict(dict)
    for link, url in page.links:
        address = canonical_url(url, page.url)
        if address and site_of(url) == site_of(page.url) and not changes_state(url):
            place = tuple(f"{e.tag}.{''.join(naming.stems(e)[:1])}" for e in lineage(link, 3))
            by_place[place].setdefault(address, link)
    found = [Group(links, _weight(page, links)) for links in by_place.values() if len(links) > 1]
    return sorted(found, key=lambda group: -group.weight)


def fills(page: Page, group: Group) -> bool:
    """Whether the group's rows are what the page is about: they start just under its heading."""
    first = next(iter(group.links.values()))
    priced = words.MONEY.search(nesting(list(group.links.values()))[0][-1].text[:5000])
    return bool(priced) and len(group.links) > 2 and page.nearness(first) > 0.75


def changes_state(url: str) -> bool:
    """Whether merely asking for the address could act, as a link to sign out or to buy does."""
    parts = urlsplit(url)
    return bool(words.ACTION.search(words.spaced(unquote(f"{parts.path} {parts.query}")[:500])))


def _weight(page: Page, links: dict[str, Element]) -> float:
    first = next(iter(links.values()))
    if page.part(first) & (Part.CHROME | Part.UNREAD):
        return 0
    if sum(link.text.strip().isdigit() for link in links.values()) > len(links) / 2:
        return 0
    card = nesting(list(links.values()))[0][-1]
    weight = 1 + 2 * bool(words.MONEY.search(card.text[:5000])) + 0.5 * bool(card.select_one("img"))
    weight += 0.5 * bool(first.closest("h2, h3, h4") or first.select_one("h2, h3, h4"))
    around = " ".join(map(hints, lineage(card, 3)))
    aside = card.closest("aside") or re.search(r"sidebar|facet|filter|crumb|menu", around)
    return weight * math.log(1 + min(len(links), 24)) * (0.4 if aside else 1)


def nesting(links: list[Element]) -> list[list[Element]]:
    """For each link, itself and the elements around it that hold no other of the links."""
    chains = [lineage(link, 8) for link in links]
    holders = Counter(node for chain in chains for node in chain)
    return [[node for node in chain if holders[node] == 1] or chain[:1] for chain in chains]


def row_selectors(page: Page, group: Group) -> dict[str, Any] | None:
    """`items` and `link` that list the group, and as little else as can be."""
    wanted, best, fewest = set(group.links), None, len(group.links)
    for items, link in islice(_row_ways(page, group), 60):
        route = {"items": items, "link": link}
        listing = read_route(page.response, route | {"url": page.url})
        extra = listing.rows - len(wanted)
        if (
            wanted <= set(listing.links)
            and extra < fewest
            and not any(map(changes_state, listing.links))
        ):
            best, fewest = route, extra
            if extra <= 0:
                break
    return best


def _row_ways(page: Page, group: Group) -> Iterator[tuple[str, str]]:
    chains = nesting(list(group.links.values()))
    link, *around = chains[0]
    inner = [
        "a",
        *(f"{e.tag} a" for e in around if re.fullmatch(r"h\d", e.tag)),
        *naming.steps(link),
    ]
    inner += [f"{step} a" for node in around[:2] for step in naming.steps(node)[:1]]
    inner += ["a:has(img)", "a:not([href*='?'])", "a:first-of-type"]
    outermost = around[::-1]
    for card in sorted(outermost, key=lambda node: not naming.steps(node))[:3]:
        inside = next((s for s in inner if _leads_only_to(page, card, s, link)), None)
        if inside:
            for selector in _shared(card, chains)[:12]:
                yield selector, f"{inside}::attr(href)"
    for selector in _shared(link, chains):
        yield selector, "::attr(href)"


def _leads_only_to(page: Page, card: Element, selector: str, link: Element) -> bool:
    return {page.target(each) for each in card.select(selector)} == {page.target(link)}


def _shared(element: Element, chains: list[list[Element]]) -> list[str]:
    """Its selectors that also match in every other row."""
    return [
        selector
        for selector in sorted(naming.first_selectors(element, _ROW_HINT), key=str.isalpha)
        if all(any(node.matches(selector) for node in chain) for chain in chains)
    ]


def total_selector(page: Page, route: dict[str, Any], rows: int, goes_on: bool) -> Any:
    """The `total` of a route. A claim must exceed one page's rows exactly if there are more."""
    for line in page.lines:
        element = line.element
        if not re.search(r"\d", line.text) or element.closest("a, label, option, button"):
            continue
        if page.part(element) & ~Part.HIDDEN:
            continue
        for holder in lineage(element, 1):
            text = squeezed(holder.text[:2000])
            for claim in _CLAIMS if len(text) < 200 else ():
                found = re.search(claim, text, re.IGNORECASE)
                count = int(re.sub(r"\D", "", found[1])[:12]) if found else -1
                if found and (count > rows if goes_on else count == rows):
                    for total in _total_ways(page, holder, found):
                        read = read_route(page.response, route | {"total": total}).total
                        if read and read.count == count:
                            return total
    return None


def _total_ways(page: Page, holder: Element, found: re.Match[str]) -> Iterator[Any]:
    before = re.search(r"([^\W\d]+)\W*$", found.string[found.start() : found.start(1)])
    after = found.string[found.end(1) : found.end()].strip("+ ")
    number = r"(\d[\d,. ]*\+?)"
    pattern = rf"{before[1]}\W*{number}" if before else rf"{number}\s*{re.escape(after)}"
    selectors = naming.first_selectors(holder)[:8]
    if len(re.findall(_COUNT, found.string)) == 1:
        yield from selectors
    selectors += [way.select for way in anchors.by_order(page, holder, None, after or None)]
    yield from ({"select": selector, "pattern": pattern} for selector in selectors)


def is_whole_catalog(url: str) -> bool:
    parts = urlsplit(url)
    last = parts.path.rstrip("/").rpartition("/")[2].partition(".")[0]
    return not parts.query and bool(words.WHOLE_CATALOG.fullmatch(last))


def ways_in(page: Page) -> dict[str, float]:
    """The links that may lead to a listing, each with how promising it is."""
    found: dict[str, float] = {}
    for link, url in page.links:
        parts = urlsplit(url)
        said = f"{squeezed(link.text)[:60]} {words.spaced(unquote(parts.path)[:300])}"
        if (
            site_of(url) != site_of(page.url)
            or changes_state(url)
            or words.NOT_CATALOG.search(said)
        ):
            continue
        weight = 2 * bool(words.CATALOG_LINK.search(said)) + (Part.CHROME in page.part(link))
        found[url] = max(found.get(url, -9), weight - 0.3 * parts.path.strip("/").count("/"))
        for whole in url, parts._replace(query="").geturl():
            if is_whole_catalog(whole):
                found[whole] = 6 - ("search" in whole)
    return found
