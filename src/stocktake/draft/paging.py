"""Finds a listing's link to its next page, and a selector that will find it on later pages."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote, urlsplit

from turbohtml import Element

from stocktake.draft import naming, words
from stocktake.draft.clues import Clue, Way, weigh
from stocktake.draft.page import Page, Part, hints, lineage, site_of, squeezed
from stocktake.draft.trial import read_field
from stocktake.extract.paging_words import ARROW, PAGER_HINT

_DOUBLE_ARROW = re.compile(r"»|>>|≫|››|> >")
_BACK_ARROW = re.compile(r"^[<‹«←◀◄❮]|>\||»\||»»")
_PAGE_KEY = r"p|pg|pn|page\w*|pag\w*|\w*_page|seite|strona|sayfa|start|offset|from|skip|limitstart"
_PAGE_NUMBER = re.compile(rf"(?:\b|_)(?:{_PAGE_KEY})[=/_-]?(\d{{1,9}})(?!\d)", re.IGNORECASE)
_CURRENT = re.compile(r"current|active|selected|\bcur\b|\bon\b|\bthis")
_ELSEWHERE_HINT = re.compile(r"\blast\b|\bend\b|\bprev|carousel|slide")
_LABELLING = ("aria-label", "title", "alt")
_MAX_CLUES, _MAX_NUMBERS = 300, 2_000
ENOUGH = 3.0


def next_clues(page: Page) -> list[Clue]:
    host = site_of(page.url)
    links = [(link, url) for link, url in page.links if site_of(url) == host]
    clues = [
        Clue(url, 5 + _follows(page.url, url), "markup", _ways(link, Way("link[rel=next]")))
        for link in page.document.select("link[rel~=next i][href]")[:3]
        if (url := page.target(link))
    ]
    for link, url in links:
        if len(clues) >= _MAX_CLUES:
            break
        if (weight := _as_next(link)) > 0 and Part.UNREAD not in page.part(link):
            clues.append(Clue(url, weight + _in_pager(link), "visible", _ways(link)))
        elif (current := _number_before(page, link)) is not None:
            ways = _ways(link, *_after(page, current, link), named=False)
            clues.append(Clue(url, 2.5 + _in_pager(link), "attribute", ways))
    for url in {str(clue.value) for clue in clues}:
        clues.append(Clue(url, _follows(page.url, url), "address", tuple))
    return clues


def _as_next(link: Element) -> float:
    text = squeezed(link.text)
    if len(text) > 60:
        return 0
    said, named = [text, *_labels(link)], _named(link)
    worded = any(words.NEXT.search(label) for label in said if len(label) < 70)
    if "next" in (link.attr("rel") or "").lower().split():
        return 4.0 + 3.5 * worded
    leads_elsewhere = _BACK_ARROW.search(text) or _ELSEWHERE_HINT.search(named)
    if any(map(words.NOT_NEXT.search, said)) or (leads_elsewhere and not worded):
        return 0
    weight = (3.5 if len(text.split()) <= 3 else 1.5) * worded
    weight += 2.5 * bool(words.NEXT_HINT.search(named))
    weight += 1.4 if _DOUBLE_ARROW.fullmatch(text) else 2.2 * bool(ARROW.fullmatch(text))
    return weight or 1.4 * bool(not text and re.search(r"(arrow|chevron|angle|caret) right", named))


def _icons(link: Element) -> list[Element]:
    return link.select("img, i, span, svg, use")[:4]


def _labels(link: Element) -> list[str]:
    return [node.attr(key) or "" for node in (link, *_icons(link)) for key in _LABELLING]


def _named(link: Element) -> str:
    """The words of its markup, of its icons' files, and of a wrapper that holds only it."""
    holder, icons = link.parent, _icons(link)
    around = [holder] if isinstance(holder, Element) and len(holder.select("a")) == 1 else []
    files = (words.spaced((icon.attr("src") or "").rpartition("/")[2]) for icon in icons)
    return " ".join([*map(hints, (link, *icons, *around)), *files]).replace("prev next", "")


def _in_pager(link: Element) -> float:
    around = lineage(link, 3)
    numbered = sum(
        a.text.strip().isdigit() for a in around[min(2, len(around) - 1)].select("a")[:30]
    )
    return any(PAGER_HINT.search(hints(node)) for node in around) + 0.8 * (numbered >= 1)


def _number_before(page: Page, link: Element) -> Element | None:
    """The current page's marker, if the link is the number after it."""
    text, at = link.text.strip(" \n\t\r[]"), page.start(link)
    if not text.isdecimal() or len(text) > 6 or at > len(page.lines):
        return None
    for line in reversed(page.lines[max(0, at - 3) : at]):
        if not re.search(r"\w", line.text):
            continue
        if line.text.strip("[]|,·-() ") != str(int(text) - 1):
            return None
        anchor = line.element.closest("a[href]")
        marked = any(_CURRENT.search(hints(node)) for node in lineage(line.element, 1))
        return line.element if marked or anchor is None or not page.target(anchor) else None
    return None


def _follows(url: str, other: str) -> float:
    """How much `other` looks like the address of the page after `url`."""
    here, there = page_number(url), page_number(other)
    if there is None:
        return -3 if here and here > 1 and urlsplit(url).path == urlsplit(other).path else 0
    if there == (1 if here is None else here) + 1:
        return 1.5
    return -3 if here is not None and there < here else 0.3


def page_number(url: str) -> int | None:
    parts = urlsplit(url)
    found = _PAGE_NUMBER.findall(unquote(f"{parts.path}?{parts.query}"))
    return int(found[-1]) if found else None


def first_page(url: str) -> str:
    """The address without its page number, where that is plainly one."""
    parts = urlsplit(url)
    kept = [
        pair
        for pair in parts.query.split("&")
        if not re.fullmatch(r"(page|paged|pg|offset|start)=\d+", pair, re.IGNORECASE)
    ]
    path = re.sub(r"/page/\d+(/?)$", r"\1", parts.path)
    return parts._replace(path=path or "/", query="&".join(kept), fragment="").geturl()


def _after(page: Page, current: Element, link: Element) -> Iterator[Way]:
    for marker in lineage(current, 2):
        steps = naming.steps(marker, _CURRENT)[:2]
        if marker.attr("aria-current"):
            steps.insert(0, "[aria-current]")
        for step in steps:
            if _CURRENT.search(words.spaced(step)):
                yield from (Way(f"{step} + {rest}") for rest in ("a", "* a"))
                for scope in _scopes(link):
                    yield from (Way(f"{scope} {step} + {rest}") for rest in ("a", "* a"))
    if page.bare_numbers > _MAX_NUMBERS:  # the path below takes time by their square
        return
    number = "translate(normalize-space({}), '[]|,() ', '')"
    before = number.format(f"preceding::text()[{number.format('.')} > 0][1]")
    path = f"//{naming.tag_of(current)}/text()[{number.format('.')} > 0]"
    if current.closest("a[href]") is None:
        path += "[not(ancestor::a[@href])]"
    yield Way(f"xpath:{path}/following::a[1][{number.format('.')} = {before} + 1]")


def _scopes(link: Element) -> list[str]:
    return [step for node in lineage(link, 4)[1:] for step in naming.steps(node, PAGER_HINT)[:1]]


def _ways(link: Element, *first: Way, named: bool = True) -> Callable[[], Iterator[Way]]:
    def ways() -> Iterator[Way]:
        for way in (*first, *(_names(link) if named else ())):
            yield Way(
                way.select + ("/@href" if way.select.startswith("xpath:") else "::attr(href)")
            )

    return ways


def _names(link: Element) -> Iterator[Way]:
    """Only names that mean "next": any other would match the link back on a later page."""
    if "next" in (link.attr("rel") or "").split():
        yield Way(f"{link.tag}[rel~=next]")
    for selector in naming.selectors(link, words.NEXT_HINT):
        if words.NEXT_HINT.search(words.spaced(selector)):
            yield Way(selector)
    for test, wanted in _tests(link):
        if quoted := naming.xpath_text(wanted):
            yield Way(f"xpath://a[{test % quoted}]")
            yield Way(f"xpath://a[{test % quoted}][(../a | ../../*/a)[. > 0]]")
            yield Way(f"xpath:(//a[{test % quoted}])[1]")
            yield Way(f"xpath:(//a[{test % quoted}])[last()]")


def _tests(link: Element) -> Iterator[tuple[str, str]]:
    """XPath tests of its text and labels, each with the text to fill in."""
    text = squeezed(link.text)
    if text and not re.search(r"\d", text):
        yield "normalize-space() = %s", text
        yield "contains(., %s)", max(link.text.split(), key=len)
    for node in (link, *_icons(link)):
        own = "@" if node == link else f".//{naming.tag_of(node)}/@"
        for key in (*_LABELLING, "src", "class"):
            label = re.split(r"\d", node.attr(key) or "")[0].strip()
            if label and (node != link or key != "class"):
                yield f"{own}{key}[starts-with(., %s)]", label


def next_page(page: Page) -> tuple[str, Way] | None:
    """The next page's address, with a selector that reads it."""
    clues = next_clues(page)
    for url, weight in weigh(clues)[:2]:
        # A link that says "next" is on every page; the number after the current one may not be.
        own = sorted(
            (c for c in clues if c.value == url), key=lambda clue: clue.kind == "attribute"
        )
        for way in (way for clue in own[:6] for way in clue.ways()) if weight >= ENOUGH else ():
            href = read_field(page, "next", {"select": way.select})
            if href and page.resolve(str(href)) == url:
                return str(url), way
    return None
