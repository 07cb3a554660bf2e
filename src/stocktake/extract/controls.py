"""The paging controls of an HTML listing: links, buttons, scroll triggers and counts."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice

from turbohtml import Element

from stocktake.extract import paging_words as words
from stocktake.extract.addresses import absolute_url
from stocktake.extract.elements import is_hidden, text_of
from stocktake.extract.normalise import tidy
from stocktake.extract.page import Page
from stocktake.extract.refusals import shown
from stocktake.extract.signs import Member, Signs, read_members

_CLICKABLE = "a,button,option,input[type=submit],input[type=button],input[type=image],[onclick]"
_CLICKABLE += ",[role=button],[data-page],[hx-get],[hx-post]"
_ADDRESSES = re.compile(
    r"href|src|value|(?:data-)?hx-get|data-[\w-]*(?:url|href|link|next|src)[\w-]*"
)
_SCROLLED = re.compile(r"revealed|intersect")
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+")
_LABEL = 48  # characters
_NEAR = 4  # levels above the rows
_COUNT = r"(\d{1,3}(?:[,. ]\d{3})+|\d{1,9})"
_SO_FAR = re.compile(
    rf"(?:(?P<page>{words.PAGE})\s*|(?P<lead>\d\s*(?:[-–—]|to|bis|à|a)\s*|show\w+ |viewed |seen ))?"
    rf"(?<![\d,.]){_COUNT}\s*(?:(?:{words.RESULTS}) )?(?:{words.OF})\s*{_COUNT}"
    rf"(?P<noun>\s*(?:total )?(?:{words.RESULTS}))?",
    re.IGNORECASE,
)
_IN_ALL = re.compile(
    rf"(?:found |total:? )?{_COUNT} (?:{words.RESULTS})(?: found| in total| gefunden)?\.?",
    re.IGNORECASE,
)
_TELLING = re.compile(r"\d|to (?:see|view|find)|too many|limited|result|\blist", re.IGNORECASE)
_STATE = re.compile(r"""\bhas_?(?:next_?page|more)\\?["']?\s*[:=]\s*(true|false)""", re.IGNORECASE)
_NEXT_STATE = re.compile(
    r"""\b(?:next_?page(?:_?(?:url|token))?|next_?cursor)\\?["']\s*:\s*(?:[2-9]|\\?"[^"]*[\d=])"""
    r"""|\b(?:total|max|max_?num)_?pages\\?["']\s*:\s*"?(?:[2-9]|\d\d)""",
    re.IGNORECASE,
)


class Controls:
    """Give it a page from which all rows but the last have been taken."""

    def __init__(self, page: Page, last_row: Element | None, signs: Signs) -> None:
        self._page, self._row, self._signs = page, last_row, signs
        above = last_row.ancestors if last_row is not None else ()
        self._above = [node for node in above if isinstance(node, Element)]
        self._holders = set(self._above)

    def read(self) -> None:
        row, document = self._row, self._page.document
        elements = document.select("body :not(script,style)")
        below = self._below()
        in_row = set(row.select("*")) if row is not None else set()
        members = map(self._data_of, [*self._above[:_NEAR], *below])
        read_members(list(chain.from_iterable(members)), self._page.base, self._signs)
        for link in document.select("link[rel~=next i][href]"):
            self._note(link, "the page names a next one")
        for element in elements:
            is_row = element in in_row or element == row
            if element.matches(_CLICKABLE) or words.MORE_HINT.search(hints(element)):
                self._read_control(element, element in below, is_row)
            if element not in in_row:  # the last row itself may load the rest
                self._read_trigger(element, element in below or is_row)
        self._read_texts([e for e in elements if e not in in_row and e != row])
        self._read_scripts()

    def _below(self) -> dict[Element, None]:
        """The elements that follow the rows, and are near them."""
        near = self._above[:_NEAR][-1].select("*") if self._above else []
        if self._row is None or self._row not in near:
            return {}
        return dict.fromkeys(near[near.index(self._row) + len(self._row.select("*")) + 1 :])

    def _data_of(self, element: Element) -> Iterator[Member]:
        for name in element.attrs:
            if name.startswith("data-") and name != "data-count" and not self._is_aside(element):
                yield Member(name, element.attr(name))

    def _read_control(self, element: Element, is_below: bool, in_row: bool) -> None:
        label = _label_of(element)
        if len(label) > _LABEL or element in self._holders:
            return
        if (number := label.strip("[]() ")).isdecimal() and len(number) < 7:
            if not in_row and _in_pager(element, int(number)) and not self._is_aside(element):
                self._signs.numbers[int(number)] = self._address(element)
            return
        leads_on = words.LOAD_MORE.search(label) if in_row else _leads_on(element, label, is_below)
        if not leads_on or self._is_aside(element):
            return
        if not _is_off(element):
            self._note(element, f"it has a control {shown(label or 'for more')}")
        elif is_hidden(element) and words.LOAD_MORE.search(label):  # until a script has started
            self._signs.links += filter(None, [self._address(element)])

    def _read_trigger(self, element: Element, is_below: bool) -> None:
        on_scroll = _SCROLLED.search(element.attr("hx-trigger") or "")
        is_frame = element.tag == "turbo-frame" and element.attr("src")
        is_lazy = is_below and (on_scroll or is_frame)
        if not (is_lazy or words.SCROLL_HINT.search(hints(element))) or self._is_aside(element):
            return
        self._signs.trigger = "it loads more on scrolling"
        if is_lazy or element not in self._holders:
            self._signs.links += filter(None, [self._address(element)])

    def _note(self, element: Element, said: str) -> None:
        address = self._address(element)
        if address == absolute_url(self._page.response.url):
            if not words.LOAD_MORE.search(said):
                return  # the last page links to itself
        elif address:
            self._signs.links.append(address)
        self._signs.control = self._signs.control or said

    def _address(self, element: Element) -> str:
        for name in sorted(filter(_ADDRESSES.fullmatch, element.attrs)):  # a script's comes first
            value = (element.attr(name) or "").strip()
            is_address = name in ("href", "src") or re.search(r"[/?]", value)
            if is_address and value[:1] != "#" and (url := absolute_url(value, self._page.base)):
                return url
        return ""

    def _is_aside(self, element: Element) -> bool:
        """Whether it belongs to something else on the page, such as a carousel or a filter."""
        if element.matches("[rel~=next i]") and _is_link(element):
            return False
        for node in element, *element.ancestors:
            if not isinstance(node, Element) or node in self._holders or node.tag == "body":
                break
            named = hints(node)
            if words.PAGER_HINT.search(named) and not re.search("swiper|slide|owl|carousel", named):
                if _is_link(element):
                    return False  # whatever holds it, a pager of addresses pages this page
                continue  # as in "pagination menu"
            if node.tag in ("aside", "dialog") or words.ASIDE_HINT.search(named):
                return True
        return False

    def _read_texts(self, elements: list[Element]) -> None:
        signs, counts = self._signs, set()
        for element in elements:
            text = element.text if element not in self._holders else ""
            if not 4 < len(text) < 400 or not _TELLING.search(text):
                continue
            if is_hidden(element) or self._is_aside(element):
                continue
            text = tidy(text_of(element))
            if cut := words.CUT_OFF.search(text):
                signs.flag = f"it says {shown(cut[0])}"
            _read_fractions(text, signs)
            if (whole := _IN_ALL.fullmatch(text)) and not element.closest("a,header,nav,footer,li"):
                counts.add(_number(whole[1]))
        if len(counts) == 1:
            signs.total = max(signs.total, counts.pop())

    def _read_scripts(self) -> None:
        scripts = " ".join(script.text for script in self._page.document.select("script"))
        said = {state.lower() for state in _STATE.findall(scripts)}
        if said == {"true"} or (not said and _NEXT_STATE.search(scripts)):
            self._signs.trigger = self._signs.trigger or "its script's state has more pages"


def _read_fractions(text: str, signs: Signs) -> None:
    for said in _SO_FAR.finditer(text):
        so_far, whole = _number(said[3]), _number(said[4])
        if said["page"]:
            signs.page_of[so_far] = whole
        elif said["lead"] or re.search(words.RESULTS, said[0], re.IGNORECASE):
            signs.rows_of[so_far] = whole


def _leads_on(element: Element, label: str, is_below: bool) -> bool:
    if "next" in (element.attr("rel") or "").lower().split():
        return True
    if words.NOT_NEXT.search(label):
        return False
    named = hints(element)
    if words.LOAD_MORE.search(label) or (words.MORE_HINT.search(named) and _is_button(element)):
        return True
    is_brief = len(label.split()) <= 4
    if (is_brief and words.NEXT.search(label)) or _looks_like_next(element, label):
        return is_below or _in_pager(element)
    return is_below and is_brief and bool(words.MORE.search(label)) and _stays_here(element)


def _looks_like_next(element: Element, label: str) -> bool:
    named, parent = hints(element), element.parent
    if isinstance(parent, Element) and element.matches(":only-child"):
        named += " " + hints(parent)
    named = named.replace("prev next", "")
    return bool(words.NEXT_HINT.search(named) or words.ARROW.fullmatch(label))


def _is_button(element: Element) -> bool:
    """A wrapper that is named for its button stays when the button goes."""
    is_leaf = element.select_one(_CLICKABLE) is None and bool(element.text.strip())
    return element.matches(_CLICKABLE) or (is_leaf and not words.NONE.search(element.text))


def _stays_here(element: Element) -> bool:
    """Whether it asks for rows, as against opening a panel or leading to another page."""
    href = element.attr("href") or "#"
    opens = element.closest("footer,select,[aria-expanded],[data-toggle],[data-bs-toggle]")
    return opens is None and bool(re.search(r"^#$|^javascript:|\?|/\d{1,3}/?$", href))


def _in_pager(element: Element, number: int | None = None) -> bool:
    around = [node for node in islice(element.ancestors, 3) if isinstance(node, Element)]
    if any(words.PAGER_HINT.search(hints(node)) for node in (element, *around)):
        return True
    target = " ".join(element.attr(name) or "" for name in ("href", "onclick", "value"))
    numbered = rf"(?:\b|_)(?:{words.PAGE_KEY})\W{{0,3}}" + (rf"{number}\b" if number else r"\d")
    return element.attr("data-page") is not None or bool(re.search(numbered, target, re.IGNORECASE))


def _is_off(element: Element) -> bool:
    if element.closest("[disabled],[aria-disabled=true]") is not None:
        return True
    # A link may be hidden for a script to follow. A hidden button has been put away.
    if is_hidden(element) and not _is_link(element):
        return True
    parent = element.parent
    classes = [element.attr("class"), parent.attr("class") if isinstance(parent, Element) else ""]
    # A name with a colon or a width is a style for some state or screen, as `disabled:opacity-50`.
    names = [n for n in " ".join(filter(None, classes)).split() if not re.search(r":|-(xs|sm)", n)]
    is_dead_link = element.tag == "a" and set(element.attrs) <= {"class", "rel", "title"}
    is_dead_link &= not words.LOAD_MORE.search(element.text)
    return is_dead_link or bool(words.OFF_HINT.search(spaced(" ".join(names))))


def _is_link(element: Element) -> bool:
    return not (element.attr("href") or "#").startswith(("#", "javascript:"))


def _label_of(element: Element) -> str:
    if text := tidy(element.text[:2_000]):
        return text
    nodes = element, *element.select("img,svg,i,span")[:3]
    said = (node.attr(name) for node in nodes for name in ("aria-label", "title", "alt", "value"))
    return tidy(next(filter(None, said), "")).partition(" - ")[0][:_LABEL]


def hints(element: Element) -> str:
    """The words of its tag, classes, id and scripted attributes."""
    said = [element.tag if "-" in element.tag else ""]
    for name in element.attrs:
        if name in ("class", "id", "data-testid", "data-action", "data-role") or "click" in name:
            said.append((element.attr(name) or "")[:200])
        elif name.startswith(("data-", "x-", "v-", "phx-", "infinite")):
            said.append(name)
    return spaced(" ".join(said))


@lru_cache(maxsize=4096)
def spaced(name: str) -> str:
    return _WORD_BREAK.sub(" ", name).lower().strip()


def _number(text: str) -> int:
    return int(re.sub(r"\D", "", text))
