"""Selectors: CSS, `xpath:`, `json:`, `jsonld:`, `js:`, `flight:` and `header:`, joined by `>>`."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import cached_property, partial
from typing import Any, TypeAlias

import turbohtml
from msgspec import Struct
from turbohtml import DocumentFragment, Element, Node

from stocktake.extract.elements import is_hidden
from stocktake.extract.feeds import css_with_prefixes, xpath_with_prefixes
from stocktake.extract.jsonld import NOT_JSON, SCRIPTS, Graph, embedded_json
from stocktake.extract.page import Page
from stocktake.extract.paths import Every, Step, follow, parse_path
from stocktake.extract.refusals import under
from stocktake.source.catalog import suggest
from stocktake.source.table import Mistake

MAX_SELECTOR = 2_000
PREFIXES = ("css", "xpath", "json", "jsonld", "js", "flight", "header")
_PREFIX = re.compile(rf"({'|'.join(PREFIXES)}):\s*")
_SUFFIX = re.compile(r"""::(?:text|attr\(\s*["']?([^\s()"']+)["']?\s*\))\Z""")
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SCHEMA_TYPE = re.compile(r"\w+")
_NESTING = re.compile(r"""\\.|"[^"]*"|'[^']*'|[\[(]|[\])]|>>|[=!]=""")
_HIDDEN = re.compile(r"[\[.@]hidden\b")
_SAMPLE = "<p a=b>c</p>"


class Match(Struct, gc=False):
    """One thing that a selector found."""

    value: Any  # an element, the text of an attribute or a header, or a JSON value
    element: Element | None = None  # where it is in the HTML
    graph: Graph | None = None  # set for schema.org data
    owner: dict[str, Any] | None = None  # the JSON object that holds it
    is_text: bool = False  # of its element, rather than an attribute

    @property
    def is_machine_written(self) -> bool:
        """Whether a standard says that its decimal mark is a full stop, in any language."""
        element = self.element
        if element is None or self.is_text:
            return self.graph is not None
        is_marked = element.matches('[itemprop],[property$="price:amount"]')
        return is_marked and element.attr("content") == self.value

    @property
    def is_hidden(self) -> bool:
        """Whether it is text that no visitor sees. Microdata is meant for programs."""
        element = self.element if self.is_text else None
        return element is not None and is_hidden(element) and element.attr("itemprop") is None


_Finder: TypeAlias = Callable[[Page, Match | None], list[Match]]


class Selector:
    """A checked selector. Raises `Mistake`, a ValueError, if it can't be read."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_SELECTOR:
            raise Mistake("", f"a selector has at most {MAX_SELECTOR:,} characters.")
        self.text = text
        self.headers: set[str] = set()
        self.kinds: list[str] = []
        # Of a selector that is one JSON path, has no `[*]` and ends in a name.
        self.lone_path: tuple[str | int, ...] | None = None
        self.wants_hidden = _HIDDEN.search(text) is not None
        self.first_name: str | None = None  # the member that a JSON path starts with
        self._skips_templates = "template" not in text
        self._spreads = True
        self._finders = [self._finder(part.strip()) for part in split_outside(text, (">>",))[::2]]

    @cached_property
    def _container(self) -> "Selector | None":
        before, star, _ = self.text.partition("[*]")
        return Selector(f"{before}$" if before.endswith(":") else before) if star else None

    @classmethod
    def column(cls, name: str) -> "Selector":
        """The member of that very name, whatever characters are in it."""
        made = cls("json:@")
        made.text, made.lone_path, made.first_name = name, (name,), name
        made._finders = [partial(_json, (name,), False)]
        return made

    def find(self, page: Page, scope: Match | None = None) -> list[Match]:
        """The matches in the whole page, or in one row of it."""
        matches = self._finders[0](page, scope)
        if matches and matches[0].element is not None and self._skips_templates:
            matches = _outside_templates(matches) if page.has_templates else matches
        for finder in self._finders[1:]:
            matches = [inner for outer in spread(matches) for inner in finder(page, outer)]
        return matches

    def visible(self, page: Page, scope: Match | None = None) -> list[Match]:
        matches = self.find(page, scope)
        return matches if self.wants_hidden else [one for one in matches if not one.is_hidden]

    def rows(self, page: Page, scope: Match | None = None) -> list[Match]:
        """The matches, with a JSON list standing for its members."""
        matches = self.find(page, scope)
        if self._spreads:
            return spread([match for match in matches if match.value is not None])
        return matches

    @property
    def gives_data(self) -> bool:
        """Whether its matches are JSON values, other than schema.org's."""
        return self.kinds[-1] in ("json", "js", "flight")

    def reaches(self, page: Page) -> bool:
        """Whether the list that it names is there, though it may be empty."""
        return bool(self._container.find(page) if self._container else self.find(page))

    def _finder(self, part: str) -> _Finder:
        prefix = _PREFIX.match(part)
        kind, rest = (prefix[1], part[prefix.end() :]) if prefix else ("css", part)
        is_first = not self.kinds
        self.kinds.append(kind)
        self.lone_path = None
        if not rest:
            raise Mistake("", f"{self.text!r} is empty or has an empty part. Write a selector.")
        if kind == "css":
            return _css_finder(rest)
        if kind == "xpath":
            return _xpath_finder(rest)
        if kind == "header":
            if not _HEADER.fullmatch(rest):
                raise Mistake("", f"{rest!r} is no header's name. Write one like X-Total.")
            self.headers.add(rest.lower())
            return partial(_header, rest.lower())
        if kind == "jsonld":
            name = _SCHEMA_TYPE.match(rest)
            if not name or rest[name.end() :][:1] not in ".[":
                raise Mistake("", f"{part!r} must start with a type, as in jsonld:Product.name.")
            return partial(_jsonld, name[0], parse_path(rest[name.end() :]))
        if kind in ("js", "flight"):
            return self._state_finder(kind, rest)
        return self._json_finder(rest, is_first)

    def _state_finder(self, kind: str, rest: str) -> _Finder:
        steps = parse_path(rest.removeprefix("window.") if kind == "js" else rest)
        self._spreads = not isinstance(steps[-1], Every) if steps else True
        if kind == "flight":
            return partial(_flight, steps)
        if not steps or not isinstance(steps[0], str):
            raise Mistake("", f"{self.text!r} must start with a name, as in js:__STATE__.price.")
        return partial(_js, steps[0], steps)

    def _json_finder(self, rest: str, is_first: bool) -> _Finder:
        anchor = rest[0] if rest[0] in "$@" and rest[1:2] in ".[" else ""
        steps = parse_path(rest.removeprefix(anchor))
        plain = tuple(step for step in steps if not isinstance(step, Every))
        if is_first and steps and isinstance(steps[0], str):
            self.first_name = steps[0]
        if is_first and anchor != "$" and steps and plain == steps and isinstance(steps[-1], str):
            self.lone_path = plain
        self._spreads = not (steps and isinstance(steps[-1], Every))
        return partial(_json, steps, is_first and anchor == "$")


def selector(key: str, text: str | None) -> Selector | None:
    with under(key):
        return None if text is None else Selector(text)


def split_outside(text: str, operators: tuple[str, ...]) -> list[str]:
    """Split at the operators that no quotes or brackets enclose, and keep them."""
    parts, depth, start = [], 0, 0
    for token in _NESTING.finditer(text):
        depth += (token[0] in "[(") - (token[0] in "])")
        if not depth and token[0] in operators:
            parts += [text[start : token.start()], token[0]]
            start = token.end()
    return [*parts, text[start:]]


def spread(matches: list[Match]) -> list[Match]:
    """Put the members of each JSON list in its place."""
    members = []
    for match in matches:
        if not isinstance(match.value, list | tuple | set | frozenset):
            members.append(match)
        elif graph := match.graph:
            members += [Match(graph.resolve(one), None, graph, match.owner) for one in match.value]
        else:
            members += [Match(one, None, None, match.owner) for one in match.value]
    return members


def _css_finder(text: str) -> _Finder:
    suffix = _SUFFIX.search(text)
    css = css_with_prefixes(text[: suffix.start()].strip() if suffix else text)
    try:
        turbohtml.parse(_SAMPLE).select(css or "*")
    except (ValueError, RecursionError) as error:
        raise Mistake("", f"{error}. {_css_hint(css)}") from None
    return partial(_css, css, suffix[1] if suffix else None)


def _css_hint(css: str) -> str:
    if css.startswith(("/", "./", "(")):
        return "For XPath, start with `xpath:`."
    if css.startswith("$"):
        return "For a path into JSON, start with `json:`."
    if ":contains(" in css:
        return "To match on text, write XPath: `xpath://p[contains(., 'text')]`."
    hint = suggest(css.partition(":")[0], PREFIXES)
    if ":" in css and hint.startswith("Did"):
        return hint.replace("`?", ":`?")
    if re.fullmatch(r"\w+:\w+", css):
        return f"For an XML element with a prefix, write `xpath:./{css}`."
    return "Write CSS, with `::attr(name)` only at its end."


def _xpath_finder(text: str) -> _Finder:
    try:
        path = turbohtml.XPath(xpath_with_prefixes(text), smart_strings=True)
        path(turbohtml.parse(_SAMPLE))
    except (ValueError, TypeError, RecursionError) as error:
        raise Mistake("", f"invalid XPath {text!r}: {error}.") from None
    return partial(_xpath, path)


def _node(page: Page, scope: Match | None) -> Node | None:
    if scope is None:
        return page.document
    if isinstance(scope.value, str):
        return turbohtml.parse_fragment(scope.value, "template", positions=False)
    return scope.value if isinstance(scope.value, Node) else None


def _css(css: str, attribute: str | None, page: Page, scope: Match | None) -> list[Match]:
    node = _node(page, scope)
    if node is None:
        return []
    elements = node.select(css) if css else []
    # A row is often the very element that is asked for: an <a>, or the holder of data-sku.
    may_be_own = attribute or not elements
    if may_be_own and isinstance(node, Element) and (css in ("", ":scope") or node.matches(css)):
        elements.insert(0, node)
    if attribute is None:
        return [Match(element, element, is_text=True) for element in elements]
    return [
        Match(value, element)
        for element in elements
        if (value := element.attr(attribute)) is not None
    ]


def _outside_templates(matches: list[Match]) -> list[Match]:
    """A template's content is no part of the page until a script copies it there."""
    return [
        match
        for match in matches
        if match.element is None or DocumentFragment not in map(type, match.element.ancestors)
    ]


def _xpath(path: turbohtml.XPath, page: Page, scope: Match | None) -> list[Match]:
    node = _node(page, scope)
    try:
        result = [] if node is None else path(node)
    except (ValueError, TypeError, RecursionError):  # in a branch that only this page reaches
        return []
    if isinstance(result, float):
        return [Match(Decimal(repr(result)))] if result == result else []
    if not isinstance(result, list):
        return [] if result == "" else [Match(result)]
    matches = []
    for one in result:
        if isinstance(one, Element):
            matches.append(Match(one, one, is_text=True))
        elif isinstance(one, turbohtml.XPathString):
            matches.append(Match(str(one), one.getparent(), is_text=not one.is_attribute))
        else:
            matches.append(Match(one if isinstance(one, str) else one.text))
    return matches


def _json(steps: tuple[Step, ...], rooted: bool, page: Page, scope: Match | None) -> list[Match]:
    if scope is None or (rooted and page.is_json):
        start, graph = page.json, None
    else:
        start, graph = scope.value, scope.graph
        if isinstance(start, Element):
            is_cut = page.ending is not None and page.ending.may_cut(start)
            start = NOT_JSON if is_cut else page.state.data_of(start)
        elif isinstance(start, str) and (steps or scope.element is not None):
            start = embedded_json(start)
    if start is NOT_JSON:
        return []
    hits = follow(start, steps, graph.resolve if graph else None)
    return [Match(value, None, graph, owner) for value, owner in hits]


def _js(name: str, steps: tuple[Step, ...], page: Page, scope: Match | None) -> list[Match]:
    hits = follow(page.state.variables(name), steps)
    return [Match(value, None, None, owner) for value, owner in hits]


def _flight(steps: tuple[Step, ...], page: Page, scope: Match | None) -> list[Match]:
    return [Match(value, None, None, owner) for value, owner in follow(page.state.props, steps)]


def _jsonld(name: str, steps: tuple[Step, ...], page: Page, scope: Match | None) -> list[Match]:
    node = scope.value if scope else None
    if isinstance(node, Element):
        scripts = [node] if node.tag == "script" else node.select(SCRIPTS)
        graph = Graph(script.text for script in scripts)
    else:
        graph = page.graph
    hits = follow(graph.of_type(name), steps or (Every(),), graph.resolve)
    return [Match(value, None, graph, owner) for value, owner in hits]


def _header(name: str, page: Page, scope: Match | None) -> list[Match]:
    value = page.response.headers.get(name)
    return [] if value is None else [Match(value)]
