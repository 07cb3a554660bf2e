"""Names an element by selectors that outlive a redeploy: no positions, no generated names."""

import re
from collections.abc import Iterator
from itertools import combinations, islice, product

from turbohtml import Element

from stocktake.draft import words

_NAMING_ATTRIBUTE = re.compile(
    r"itemprop|property|name|rel|id|data-(?:test|qa|aut|cy|e2e|selenium)[a-z-]*"
    r"|data-(?:hook|role|ui|component|locator|marker|price-type)"
)
_IDENTIFIER = re.compile(r"[A-Za-z_][\w-]{0,59}", re.ASCII)
_MODULE_CLASS = re.compile(r"([A-Za-z][A-Za-z_-]{2,}?(?:__|--|_|-))[\w-]{5,8}", re.ASCII)
_GENERATED = re.compile(
    r"^(css|sc|jsx|jss|emotion|svelte|ng|ember|yui|ext)-|^_|\d{3}|\d[A-Za-z]+\d|[A-Za-z]\d+[A-Za-z]"
    r"|(^|[_-])\d+[A-Za-z]{2}|[a-z][A-Z]{2,}[a-z]|[a-z][A-Z][a-z]?[A-Z]|_[A-Z]{2,}[a-z]|[a-z]-\d+-"
)
# Classes for looks and for state: the first change with the design, the second from item to item.
_PRESENTATION = re.compile(
    r"(col|row|grid|flex|d|[mp][trblxy]?|[wh]|u|is|has|no|text|font|bg|float|pull|align|justify"
    r"|items|gap|border|rounded|leading|fa|icon|span|small|medium|large|xs|sm|md|lg|xl)([-_\d].*)?"
    r"|clearfix|clear|left|right|center|bold|active|selected|first|last|odd|even|block|inline"
    r"|relative|notranslate|(in|out-?of)-?stock|(un)?available|(category|tag|product_cat)-.*"
)
_SELF_EXPLAINING = frozenset({"h1", "main", "article", "ins", "form", "title", "time", "nav"})
_MAX_ANCESTORS = 12


def parents(element: Element) -> Iterator[Element]:
    return (node for node in element.ancestors if isinstance(node, Element))


def classes(element: Element) -> list[str]:
    return (element.attr("class") or "").split()


def is_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(name))


def is_lasting(name: str) -> bool:
    """Whether a person, rather than a build tool or a database, made up this class or id."""
    return is_identifier(name) and not _GENERATED.search(name)


def css_text(text: str) -> str:
    return "'" + re.sub(r"['\\\n\r\f>]", lambda found: f"\\{ord(found[0]):x} ", text) + "'"


def xpath_text(text: str) -> str | None:
    """XPath has no escapes, so some text can't be written in it."""
    quote = next((mark for mark in "'\"" if mark not in text), None)
    return f"{quote}{text}{quote}" if quote and ">>" not in text else None


def tag_of(element: Element) -> str:
    return element.tag if _IDENTIFIER.fullmatch(element.tag) else "*"


def labels(element: Element) -> list[tuple[str, str]]:
    """The attributes, with their values, that exist to name the element."""
    return [
        (name, value)
        for name in naming_attributes(element)
        if (value := element.attr(name)) and is_lasting(re.sub(r"[:. ]", "-", value))
    ]


def naming_attributes(element: Element) -> list[str]:
    return sorted(filter(_NAMING_ATTRIBUTE.fullmatch, element.attrs), key=lambda name: name == "id")


def stems(element: Element) -> list[str]:
    """Its lasting classes, then the lasting starts of those that end in a hash."""
    names = [name for name in classes(element)[:12] if not _PRESENTATION.fullmatch(name)]
    modules = (_MODULE_CLASS.fullmatch(name) for name in names if not is_lasting(name))
    return [*filter(is_lasting, names), *(m[1] for m in modules if m and is_lasting(m[1]))]


def steps(element: Element, about: re.Pattern[str] | None = None) -> list[str]:
    """Ways to name the element without its surroundings. Those that mention `about` come first."""
    tag = tag_of(element)
    found = [
        f"#{value}" if name == "id" and is_identifier(value) else f"{tag}[{name}={css_text(value)}]"
        for name, value in labels(element)
    ]
    whole = [stem for stem in stems(element) if element.has_class(stem)]
    found += [
        f"{tag}.{s}" if s in whole else f"{tag}[class*={css_text(s)}]" for s in stems(element)
    ]
    if about:
        found.sort(key=lambda step: not about.search(words.spaced(step)))
    found = found[:5] + [f"{tag}.{a}.{b}" for a, b in combinations(whole[:3], 2)]
    return [tag, *found] if tag in _SELF_EXPLAINING else found


def first_selectors(element: Element, about: re.Pattern[str] | None = None) -> list[str]:
    found = list(dict.fromkeys(selectors(element, about)))
    return found if len(found) <= 36 else found[:24] + found[-12:]


def selectors(element: Element, about: re.Pattern[str] | None = None) -> Iterator[str]:
    """CSS selectors that match the element, the plainest first. Each may match others too."""
    own = steps(element, about)
    yield from own
    yield from _under_ancestors(element, own, about)
    yield from _beside(element, own[0] if own else tag_of(element), about)


def _under_ancestors(
    element: Element, own: list[str], about: re.Pattern[str] | None
) -> Iterator[str]:
    ends = own[:3] or [tag_of(element)]
    chain = [node for node in islice(parents(element), 40) if node.tag not in ("html", "body")]
    path, paths = ends[0], []
    for depth, ancestor in enumerate(chain):
        anchors = steps(ancestor, about)[: 3 if depth < _MAX_ANCESTORS else 1]
        yield from map(" ".join, product(anchors, ends))
        if depth < 4:
            direct = [f"{anchor} > {path}" for anchor in anchors]
            yield from () if own else direct
            paths += direct
            path = direct[0] if direct else f"{tag_of(ancestor)} > {path}"
    yield from paths
    for ancestor in chain[4:_MAX_ANCESTORS]:
        yield from map(" ".join, product(steps(ancestor, about)[:1], paths[:2]))


def _beside(element: Element, step: str, about: re.Pattern[str] | None) -> Iterator[str]:
    """By the sibling just before the element, or before one of its nearest ancestors."""
    for node in (element, *islice(parents(element), 3)):
        before = next((n for n in node.previous_siblings if isinstance(n, Element)), None)
        target = step if node == element else f"{tag_of(node)} {step}"
        if before is not None:
            yield from (f"{anchor} + {target}" for anchor in steps(before, about)[:2])
