"""Mends a listing: its rows are the like elements or objects that name the known items."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

from turbohtml import Element, Text

from stocktake.draft import scripts
from stocktake.draft.page import lineage, squeezed
from stocktake.extract import FieldReader, Match, Selector, canonical_url
from stocktake.repair.candidates import css_selectors
from stocktake.repair.examples import Archived, Example
from stocktake.repair.fields import mend_field
from stocktake.repair.spots import leaves
from stocktake.source.fields import Field

Known: TypeAlias = Callable[[Iterable[str]], set[str]]  # those of some names that items have
_ROW_HINT = re.compile("product|item|card|tile|result|entry|post|row|hit")
_GROUPS, _SELECTORS = 3, 60
_KNOWN_ROWS = 0.7  # of a listing's rows; the others are new items
_MAX_NAME = 2_000


@dataclass(frozen=True)
class Rows:
    items: str
    naming: Field  # reads a row's link, or its key
    named: int  # known items, on all of the pages
    count: int
    most: int  # rows on one page


def mend_rows(
    pages: Sequence[Archived], items: str, name: str, naming: Field, known: Known
) -> Rows | None:
    """`naming` is the link or the key as it was read until now, and is kept if it still works.

    The rows' selector is fitted on one page, and `naming` on a third of all rows.
    """
    names = {page: _Names(page, naming.type == "url", known) for page in pages}
    richest = max(names.values(), key=lambda one: len(one.known))
    for selector in dict.fromkeys([items, *richest.row_selectors()]):
        try:
            rows = {page: Selector(selector).rows(page) for page in pages}
        except ValueError:  # a name from the page made a selector that doesn't compile
            continue
        examples = [
            Example(page, row, {name: own})
            for page in pages
            for row in rows[page]
            if (own := names[page].of(row))
        ]
        count, named = (
            sum(map(len, rows.values())),
            len({(one.page, one.known[name]) for one in examples}),
        )
        on_richest = {one.known[name] for one in examples if one.page is richest.page}
        if named < _KNOWN_ROWS * count or len(on_richest) < richest.largest or not named:
            continue
        if spec := _naming(name, naming, examples):
            return Rows(selector, spec, named, count, max(map(len, rows.values())))
    return None


def _naming(name: str, old: Field, examples: list[Example]) -> Field | None:
    if old.type == "integer":
        examples = [Example(one.page, one.scope, {name: int(one.known[name])}) for one in examples]
    reader = FieldReader(name, old)
    if all(one.is_known(name, one.read(reader)) for one in examples):
        return old
    verdict = mend_field(name, old, examples[::2] + examples[1::2])
    return verdict.spec if verdict.counts.agreed == len(examples) else None


class _Names:
    """The addresses or keys of known items that one page mentions, and where."""

    def __init__(self, page: Archived, are_links: bool, known: Known) -> None:
        self.page, self._are_links = page, are_links
        self._in_html = list(self._mentions(page.document))
        self._lists = dict(_lists_of(page))
        in_data = {n for members in self._lists.values() for m in members for n in self._in(m)}
        self.known = known(in_data | {name for name, _, _ in self._in_html})
        self._groups = self._grouped()
        self.largest = max((len(group) for _, group in self._groups), default=0)

    def of(self, row: Match) -> str | None:
        """The one known item that a row names."""
        if isinstance(row.value, Element):
            names = [name for name, _, _ in self._mentions(row.value)]
        else:
            names = list(self._in(row.value))
        own = self.known.intersection(names)
        if len(own) > 1:  # a row may mention its variants too, or a count that is some key
            own &= next((set(group) for _, group in self._groups), set())
        return own.pop() if len(own) == 1 else None

    def row_selectors(self) -> Iterator[str]:
        for place, group in self._groups[:_GROUPS]:
            if isinstance(place, str):
                yield place
                continue
            rows = _rows_around(list(group.values()))
            found = sorted(css_selectors(rows[0], _ROW_HINT), key=lambda each: each[1])
            shared = (select for select, _ in found if all(row.matches(select) for row in rows))
            parent = rows[0].parent
            below = css_selectors(parent, _ROW_HINT) if isinstance(parent, Element) else ()
            yield from [*shared, *(f"{s} > {rows[0].tag}" for s, _ in below)][:_SELECTORS]

    def _grouped(self) -> list[tuple[object, dict[str, Any]]]:
        """By the kind of place, the largest first: a list's selector, or a path of tags."""
        groups: dict[object, dict[str, Any]] = defaultdict(dict)
        for path, members in self._lists.items():
            by_member: dict[str, dict[str, Any]] = defaultdict(dict)
            for member in members:
                for inner, value in leaves(member):
                    if (name := self._name(str(value))) in self.known:
                        by_member[inner][name] = member
            groups[path] = max(by_member.values(), key=len, default={})
        for name, element, attribute in self._in_html:
            if name in self.known:
                place = attribute, *(node.tag for node in lineage(element, 40))
                groups[place].setdefault(name, element)
        return sorted(((p, g) for p, g in groups.items() if len(g) > 1), key=lambda g: -len(g[1]))

    def _name(self, text: str) -> str:
        text = squeezed(text[:_MAX_NAME])
        return canonical_url(text, self.page.base) if self._are_links and text else text

    def _in(self, member: Any) -> Iterator[str]:
        return (self._name(str(value)) for _, value in leaves(member))

    def _mentions(self, root: Any) -> Iterator[tuple[str, Element, str]]:
        for node in (root, *root.descendants):
            if isinstance(node, Element):
                for name in node.attrs:
                    if not self._are_links or re.search("href|url|link", name):
                        yield self._name(node.attr(name) or ""), node, name
            elif isinstance(node, Text) and not self._are_links:
                yield self._name(node.data), cast(Element, node.parent), ""


def _lists_of(page: Archived) -> Iterator[tuple[str, list[Any]]]:
    """Each list of objects in the page's JSON, with its selector."""
    blocks = [("json:", page.json)] if page.is_json else scripts.blocks(page.view)
    for start, data in blocks:
        yield from ((start + (path or "$"), members) for path, members in _lists_in(data, ""))


def _lists_in(data: Any, path: str) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(data, list) and data and isinstance(data[0], dict):
        yield path, data
        if len(data) == 1:
            yield from _lists_in(data[0], f"{path}[0]")
    elif isinstance(data, dict) and path.count(".") < 12:
        for name, inner in data.items():
            if name.isidentifier():
                yield from _lists_in(inner, f"{path}.{name}" if path else name)


def _rows_around(elements: list[Element]) -> list[Element]:
    """For each, the outermost element around it that holds none of the others."""
    chains = [lineage(element, 12) for element in elements]
    holders = Counter(node for chain in chains for node in chain)
    depth = min(sum(holders[node] == 1 for node in chain) for chain in chains)
    return [chain[max(depth, 1) - 1] for chain in chains]
