"""A page as a visitor meets it: its heading, its lines of text, and the part that each is in."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from enum import Flag, auto
from functools import cached_property
from itertools import islice
from typing import NamedTuple
from urllib.parse import urldefrag, urljoin, urlsplit

from turbohtml import Element, Text

from stocktake import extract
from stocktake.draft import words
from stocktake.draft.naming import classes, naming_attributes, parents
from stocktake.model.http import Response

_UNREAD = frozenset({"script", "style", "noscript", "template", "textarea", "svg", "head"})
_NOT_SHOWN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
MAX_LINES = 20_000  # the longest real item pages have about 5,000
MAX_DEPTH = 120


class Part(Flag):
    MAIN = 0
    UNREAD = auto()
    HIDDEN = auto()
    CHROME = auto()  # the header, menus and footer
    RELATED = auto()  # about other items


class Line(NamedTuple):
    """One text node."""

    at: int
    text: str
    element: Element


def squeezed(text: str) -> str:
    return " ".join(text.split())


def spoken(element: Element) -> str:
    """Its text, with the words of neighbouring elements kept apart."""
    return squeezed(" ".join(islice(element.stripped_strings, 200)))


def site_of(url: str) -> str:
    return urlsplit(url).netloc.lower().removeprefix("www.")


def hints(element: Element) -> str:
    """The words by which the markup names an element."""
    names = map(element.attr, ("class", *naming_attributes(element)))
    return " ".join(words.spaced(name[:300]) for name in names if name)


def lineage(element: Element, depth: int) -> list[Element]:
    return [element, *islice(parents(element), depth)]


def children(element: Element) -> Iterator[Element]:
    return (node for node in element if isinstance(node, Element))


class Page:
    def __init__(self, response: Response, parsed: extract.Page | None = None) -> None:
        self.response, self.url = response, response.url
        self.parsed = parsed or extract.Page(response)
        self.document = self.parsed.document
        self._parts: dict[Element, Part] = {}
        self._cards: dict[Element, Counter[tuple[str, str]]] = {}
        self._starts: dict[Element, int] = {}
        self.lines = list(islice(self._read_lines(), MAX_LINES))

    def _read_lines(self) -> Iterator[Line]:
        at, unread = 0, set()
        depths: dict[object, int] = {}
        for node in self.document.descendants:
            parent = node.parent
            if isinstance(node, Element):
                self._starts[node] = at
                depths[node] = depths.get(parent, 0) + 1
                if node.tag in _UNREAD or parent in unread or depths[node] > MAX_DEPTH:
                    unread.add(node)
            elif isinstance(node, Text) and isinstance(parent, Element):
                text = "" if parent in unread else squeezed(node.data)
                if text:
                    yield Line(at, text, parent)
                    at += 1

    def start(self, element: Element) -> int:
        """How many lines come before the element."""
        return self._starts.get(element, MAX_LINES)

    @property
    def elements(self) -> list[Element]:
        return list(self._starts)

    @cached_property
    def bare_numbers(self) -> int:
        return sum(line.text.strip("[]|,() ").isdecimal() for line in self.lines)

    @property
    def language(self) -> str:
        root = self.document.select_one("html[lang]")
        return (root.attr("lang") or "") if root else self.meta("og:locale")

    def meta(self, name: str) -> str:
        found = self.document.select_one(f"meta[property='{name}'], meta[name='{name}']")
        return squeezed(found.attr("content") or "") if found else ""

    def target(self, link: Element) -> str | None:
        """Where a link leads, if that is a web page other than this one."""
        return self.resolve(link.attr("href") or "")

    def resolve(self, href: str) -> str | None:
        try:
            url = urldefrag(urljoin(self.parsed.base, href.strip())).url
            host = urlsplit(url).hostname
        except ValueError:
            return None
        away = url != urldefrag(self.url).url and href.strip()[:1] not in "#"
        return url if away and host and url.startswith(("http://", "https://")) else None

    @cached_property
    def links(self) -> list[tuple[Element, str]]:
        anchors = self.document.select("a[href]")[:MAX_LINES]
        return [(link, url) for link in anchors if (url := self.target(link))]

    @cached_property
    def heading(self) -> Element | None:
        """The element that names the page's subject: the one most like the page's own title."""
        title = self.document.select_one("title")
        titles = [self.meta("og:title"), squeezed(title.text) if title else ""]
        names = [self.meta("og:site_name").lower(), *site_of(self.url).split(".")]
        own_names = {re.sub(r"\W", "", name) for name in names}  # of the shop, and of no item

        def fit(element: Element) -> float:
            text = squeezed(element.text).lower()[:200]
            if len(text) < 2:
                return -1
            likeness = max(_likeness(text, known.lower()[:200]) for known in titles)
            around = " ".join(map(hints, lineage(element, 2)))
            return (
                2 * likeness
                + (element.tag == "h1")
                + 0.3 * bool(re.search("product|item|entry", around))
                - 1.2 * bool(re.search(r"logo|site (title|name)|crumb|sticky", around))
                - 1.2 * (re.sub(r"\W", "", text) in own_names)
                - 1.0 * (element.closest("nav, footer") is not None)
                - 0.5 * any(map(_is_hidden, lineage(element, 6)))
            )

        found = (
            self.document.select("h1")[:20]
            + self.document.select(
                "h2, h3, [itemprop=name], [class*=title i]:not(meta), [class*=name i], "
                "[class*=heading i]"
            )[:200]
        )
        best = max(found, key=fit, default=None)
        return best if best is not None and fit(best) >= 0.9 else None

    @cached_property
    def _spine(self) -> set[Element]:
        return set(parents(self.heading)) if self.heading else set()

    @cached_property
    def buy_buttons(self) -> list[int]:
        buttons = self.document.select("button, a, input[type=submit], input[type=button]")
        return [
            self.start(button)
            for button in buttons[:MAX_LINES]
            if words.BUY.search(squeezed(button.attr("value") or button.text)[:60])
            or words.BUY_HINT.search(hints(button))
            if not self.part(button) & (Part.RELATED | Part.CHROME | Part.UNREAD)
        ][:3]

    def nearness(self, element: Element) -> float:
        """From 1 beside the heading to 0 far from it. What comes before it fades sooner."""
        if self.heading is None:
            return 0.3
        gap = self.start(element) - self.start(self.heading)
        return math.exp(-gap / 60 if gap >= 0 else gap / 20)

    def nearness_to_buy(self, element: Element) -> float:
        gaps = [button - self.start(element) for button in self.buy_buttons]
        return max((math.exp(-gap / 25 if gap >= 0 else gap / 8) for gap in gaps), default=0)

    def part(self, element: Element) -> Part:
        unknown, part = [], Part.MAIN
        for node in (element, *parents(element)) if element not in self._parts else (element,):
            if node in self._parts:
                part = self._parts[node]
                break
            unknown.append(node)
        for node in reversed(unknown):
            part = self._parts[node] = part | self._own_part(node)
        return part

    def _own_part(self, element: Element) -> Part:
        # What holds the heading is the item itself, whatever its classes say.
        if element in self._spine or element.tag in ("html", "body", "main"):
            return Part.MAIN
        part = Part.UNREAD if element.tag in _UNREAD else Part.MAIN
        if _is_hidden(element):
            part |= Part.HIDDEN
        if self._is_chrome(element):
            part |= Part.CHROME
        named = words.RELATED_HINT.search(hints(element))
        if named or element in self._under_related_titles or self._is_card(element):
            part |= Part.RELATED
        return part

    def _is_chrome(self, element: Element) -> bool:
        names = [words.spaced(name) for name in (*classes(element), element.attr("id") or "")]
        if element.tag in ("nav", "footer") or any(map(words.CHROME_HINT.search, names)):
            return True
        is_above = self.heading is None or self.start(element) <= self.start(self.heading)
        return element.tag == "header" and is_above and element.closest("main, article") is None

    @cached_property
    def _under_related_titles(self) -> set[Element]:
        """What follows a title such as "You may also like", as far as the next title."""
        found: set[Element] = set()
        short = (line for line in self.lines if len(line.text) <= 60)
        for line in islice((line for line in short if words.RELATED.search(line.text)), 40):
            alone = [e for e in lineage(line.element, 3) if squeezed(e.text[:2000]) == line.text]
            if alone and not line.element.closest("a, li, button, label, option"):
                found.update(self._links_after(alone[-1]))
        return found

    def _links_after(self, title: Element) -> Iterator[Element]:
        for node in islice(title.next_siblings, 60):
            if isinstance(node, Element):
                if node in self._spine or node.tag in ("h1", "h2"):
                    return
                if node.tag == "a" or node.select_one("a[href]"):
                    yield node

    def _is_card(self, element: Element) -> bool:
        """One of several like siblings, each with a link to another page and a picture or price."""
        parent = element.parent
        if not isinstance(parent, Element) or len(parent) < 3:
            return False
        if parent not in self._cards:
            self._cards[parent] = Counter(map(_make, filter(self._advertises, children(parent))))
        return self._cards[parent][_make(element)] >= 3 and self._advertises(element)

    def _advertises(self, element: Element) -> bool:
        link = element if element.tag == "a" else element.select_one("a[href]")
        if link is None or not self.target(link):
            return False
        # Bare divs are a page's own layout, unless pictures make them cards.
        priced = _make(element) != ("div", "") and words.MONEY.search(element.text[:5000])
        return bool(priced or element.select_one("img"))


def _make(element: Element) -> tuple[str, str]:
    return element.tag, "".join(classes(element)[:1]) or (
        "" if element.tag != "div" else _id(element)
    )


def _id(element: Element) -> str:
    return re.sub(r"\d+", "", element.attr("id") or "")


def _is_hidden(element: Element) -> bool:
    names = classes(element)
    shown_when_wide = any(re.fullmatch(r"d-\w\w-\w+|\w\w:(block|flex)", name) for name in names)
    # React sends the late parts of a page hidden, and then moves them into place.
    is_streamed = (element.attr("id") or "").startswith("S:")
    return (
        (element.attr("hidden") is not None and not is_streamed)
        or bool(_NOT_SHOWN.search(element.attr("style") or ""))
        or (not shown_when_wide and any(map(words.HIDDEN_HINT.fullmatch, names)))
    )


def _likeness(text: str, title: str) -> float:
    """A title is usually the heading with the shop's name added, so being a small part is weak."""
    shared = SequenceMatcher(None, text, title, autojunk=False).find_longest_match().size
    return shared / len(text) * min(1, 2 * shared / len(title)) if title else 0
