"""What a reader sees of an HTML element, and where in its page it sits."""

import re
from functools import lru_cache
from typing import Literal

from turbohtml import CData, Element, Node, Text

from stocktake.extract.marking import is_struck

_WIDER_SCREENS = ",".join(f'[class*="d-{size}-"]' for size in ("sm", "md", "lg", "xl"))
# Whole pages, tabs and streamed parts are hidden only until a script or a click shows them.
_HIDDEN = (
    f':is([hidden],.hidden:not([class*=":"]),.d-none:not({_WIDER_SCREENS}))'
    ':not(html,body,[role=tabpanel],[hidden=until-found],[id^="S:"])'
)
_MAY_BE_HIDDEN = (
    f'{_HIDDEN},:is([style*=none i],[style*=hidden i]):not(html,body,[role=tabpanel],[id^="S:"])'
)
_HIDING_STYLE = re.compile(
    r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE
)
_UNSEEN = frozenset({"script", "style", "template", "noscript", "svg"})
_BLOCKS = frozenset(
    "address article aside blockquote br dd details div dl dt fieldset figcaption figure footer "  # noqa: SIM905
    "form h1 h2 h3 h4 h5 h6 header hr li main nav ol option p pre section summary table td th tr "
    "ul".split()
)
_EMPHASIS = frozenset({"ins", "b", "strong", "em", "i", "mark", "u"})
_LASTING_CLASS = re.compile(r"[A-Za-z_-]+")
_STATE_CLASS = re.compile(
    r"(?:is|has|js|category|tag|product_cat|product_tag|product-type|status)[-_].*"
    r"|(?:.*[-_])?(?:active|selected|current|open|closed|disabled|first|last|odd|even|new|featured"
    r"|loaded|loading|(?:on-?)?sale|discounted|reduced|(?:in|out|out-?of|low|no)[-_]?stock"
    r"|sold[-_]?out|(?:un)?available|(?:un)?purchasable)",
    re.IGNORECASE,
)
_CENTS = re.compile(r"\d\d(?!\d|\s*%)")


def is_hidden(element: Element) -> bool:
    """Whether markup alone keeps it from view. Style sheets are not read."""
    suspect = element.closest(_MAY_BE_HIDDEN)
    while suspect is not None and not _hides(suspect):
        parent = suspect.parent
        suspect = parent.closest(_MAY_BE_HIDDEN) if isinstance(parent, Element) else None
    return suspect is not None


def _hides(suspect: Element) -> bool:
    return bool(_HIDING_STYLE.search(suspect.attr("style") or "")) or suspect.matches(_HIDDEN)


def text_of(
    element: Element,
    decimal_mark: str | None = None,
    *,
    hidden: bool = False,
    struck: Literal["keep", "label", "drop"] = "keep",
) -> str:
    """The visible text, with its white space as it was.

    With `decimal_mark` the text is to be read as a number, so digits in different elements are
    kept apart, and two raised digits become the decimals of those before them. `struck` is for
    the parts that the markup calls an earlier price: their label is the word "was".
    """
    if len(element) == 1 and isinstance(only := element[0], Text):
        return only.data
    pieces: list[str] = []
    last = ""  # the last character so far that is not white space
    waiting: list[Node | str] = list(reversed(element.children))
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            pieces.append(node)
            last = last if node == " " else ""
        elif isinstance(node, Text | CData):
            text = node.data
            if decimal_mark and (bare := text.strip()):
                if last.isdecimal() and bare[0].isdecimal():
                    before = "".join(pieces[-8:]).rstrip()
                    pieces[-8:] = [before, _joint(node, before, decimal_mark)]
                    text = text.lstrip()
                last = bare[-1]
            pieces.append(text)
        elif isinstance(node, Element) and _is_seen(node, hidden):
            waiting += reversed(_inside(node, struck))
    return "".join(pieces)


def _inside(element: Element, struck: str) -> list[Node | str]:
    if struck != "keep" and is_struck(element) and any(map(str.isdecimal, element.text)):
        return [" was ", *element.children, " "] if struck == "label" else [" "]
    return [" ", *element.children, " "] if element.tag in _BLOCKS else [*element.children]


def _is_seen(element: Element, hidden: bool) -> bool:
    if element.tag in _UNSEEN:
        return False
    return hidden or not (element.matches(_MAY_BE_HIDDEN) and _hides(element))


def _joint(digits: Text | CData, before: str, decimal_mark: str) -> str:
    parent = digits.parent
    is_raised = isinstance(parent, Element) and parent.tag == "sup"
    if not is_raised or not _CENTS.match(digits.data.lstrip()):
        return " | "
    return "," if before[-4:-3] == "." else decimal_mark


def place_of(element: Element, *, as_text: bool = True) -> str:
    """The path from the root to an element, without what differs from item to item."""
    path = [element, *element.ancestors]
    steps = [_step(node.tag, node.attr("class")) for node in path if isinstance(node, Element)]
    if element.tag in _EMPHASIS and "." in (own := _step("span", element.attr("class"))):
        steps[0] = own
    struck = element.select_one("del,s,strike") if as_text else None
    if struck is not None and any(map(str.isalnum, struck.text)):
        rest = element.text.replace(struck.text, "", 1)
        if not any(map(str.isdecimal, rest)):
            steps.insert(0, struck.tag)
    return ">".join(filter(None, reversed(steps)))


@lru_cache(maxsize=2048)
def _step(tag: str, classes: str | None) -> str:
    if tag in _EMPHASIS:
        return ""
    tag = tag.replace(".", "-")
    if not classes or tag in ("html", "body"):
        return tag
    lasting = filter(_LASTING_CLASS.fullmatch, set(classes.split()))
    return ".".join([tag, *sorted(name for name in lasting if not _STATE_CLASS.fullmatch(name))])
