"""Selectors for a spot, graded by how likely each is to outlive the next redesign."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import TypeAlias

from msgspec.structs import replace
from turbohtml import Element

from stocktake.draft import anchors, naming, words
from stocktake.extract import FieldReader
from stocktake.repair.examples import Example
from stocktake.repair.spots import Spot
from stocktake.source.fields import Field

_STRUCTURED = re.compile(r"\[(itemprop|property)=\S+$")
_BARE_END = re.compile(r"(?:^| )(?!h1|ins|time|title)[a-z\d]+$")  # any such element would match
_MAX_ANCESTORS = 8


class Grade(IntEnum):
    STRUCTURED = 0  # schema.org data, or a member of a JSON reply
    NAMED = 1  # by names that a person chose
    INTERNAL = 2  # a script's state, an attribute, a label, or text that needs a pattern
    GENERATED = 3  # by names that a build made up; the next build will break it, but not mislead it
    POSITION = 4


Graded: TypeAlias = tuple[str, Grade]


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    spec: Field
    grade: Grade
    is_shown: bool  # whether it reads text that a visitor sees

    @cached_property
    def reader(self) -> FieldReader:
        return FieldReader(self.name, self.spec)

    @property
    def options(self) -> tuple[object, ...]:
        return self.spec.pattern, self.spec.locale, self.spec.scale

    def before(self, other: "Candidate") -> "Candidate":
        """Both in one list, where the second is a fallback and a check."""
        selectors = tuple(dict.fromkeys(self.spec.selectors + other.spec.selectors))
        spec, grade = replace(self.spec, select=selectors), max(self.grade, other.grade)
        return Candidate(self.name, spec, grade, self.is_shown or other.is_shown)


def candidates(name: str, spot: Spot, example: Example, about: re.Pattern[str]) -> list[Candidate]:
    """`about` finds the words by which markup would call this field."""
    is_shown = spot.element is not None and spot.attribute is None
    least = Grade.INTERNAL if spot.spec.pattern else Grade.STRUCTURED
    found = []
    graded = sorted(_selectors(spot, example, about), key=lambda each: each[1], reverse=True)
    # The best grade that a selector has, and within a grade the shortest that says what it reads.
    for select, grade in sorted(dict(graded).items(), key=lambda each: _preference(each[0], about)):
        one = Candidate(name, replace(spot.spec, select=select), max(grade, least), is_shown)
        try:
            if example.is_known(name, example.read(one.reader)):
                found.append(one)
        except ValueError:  # a name from the page made a selector that doesn't compile
            continue
    return found


def _preference(select: str, about: re.Pattern[str]) -> tuple[bool, int]:
    return not about.search(words.spaced(select)), len(select.split())


def _selectors(spot: Spot, example: Example, about: re.Pattern[str]) -> Iterator[Graded]:
    element, row = spot.element, example.scope.value if example.scope else None
    suffix = f"::attr({spot.attribute})" if spot.attribute else ""
    if element is None:
        grade = Grade.INTERNAL if ">>" in spot.path else Grade.STRUCTURED
        yield spot.path, Grade.POSITION if re.search(r"\[-?\d+\]", spot.path) else grade
    elif element == row:
        yield suffix or ":scope", Grade.NAMED
    else:
        found = [*css_selectors(element, about, row)]
        if spot.attribute:
            found.append((f"{naming.tag_of(element)}[{spot.attribute}]", Grade.NAMED))
        for select, grade in found:
            yield select + suffix, _regraded(select, grade, spot.attribute, about)
        if row is None and not suffix:
            yield from _by_label(element)


def _regraded(select: str, grade: Grade, attribute: str | None, about: re.Pattern[str]) -> Grade:
    """By what is read of the element."""
    if attribute in (None, "content", "href") and _STRUCTURED.search(select):
        return Grade.STRUCTURED
    is_plain = attribute in (None, "href", "src") or about.search(words.spaced(attribute or ""))
    return grade if is_plain else max(grade, Grade.INTERNAL)


def css_selectors(
    element: Element, about: re.Pattern[str], row: Element | None = None
) -> Iterator[Graded]:
    """None takes the first of several matches: on a page with no price, that is a neighbour's."""
    around = [node for node in naming.parents(element) if node.tag not in ("html", "body")]
    if row in around:
        around = around[: around.index(row)]
        yield from ((select, Grade.NAMED) for select in _within_row(element, around, about))
    for select in naming.first_selectors(element, about) if row is None else ():
        is_vague = _BARE_END.search(select) and not about.search(words.spaced(select))
        yield select, Grade.POSITION if is_vague else Grade.NAMED
    yield from _by_any_name(element, around[:_MAX_ANCESTORS])
    path = _nth(element)
    for node in around:
        yield from ((f"{name} > {path}", Grade.POSITION) for name in _any_names(node)[:1])
        path = f"{_nth(node)} > {path}"
    yield f"{'body' if row is None else ':scope'} > {path}", Grade.POSITION


def _within_row(element: Element, around: list[Element], about: re.Pattern[str]) -> list[str]:
    """What is outside the row differs from listing to listing, and so is never named."""
    tag = naming.tag_of(element)
    inner = [f"{step} {tag}" for node in around for step in _steps(node, about)]
    return [*naming.steps(element, about), tag, *inner]


def _by_any_name(element: Element, around: list[Element]) -> Iterator[Graded]:
    own = _any_names(element)
    yield from ((step, Grade.GENERATED) for step in own)
    path = own[0] if own else naming.tag_of(element)
    for node in around:
        names = _any_names(node)
        yield from ((f"{name} {step}", Grade.GENERATED) for name in names[:2] for step in own[:1])
        path = f"{names[0] if names else naming.tag_of(node)} > {path}"
        yield path, Grade.GENERATED if own or (names and node == around[0]) else Grade.POSITION


def _steps(element: Element, about: re.Pattern[str]) -> list[str]:
    is_heading = re.fullmatch(r"h\d", element.tag)
    return [element.tag] if is_heading else naming.steps(element, about)[:1]


def _any_names(element: Element) -> list[str]:
    tag, own = naming.tag_of(element), element.attr("id") or ""
    classes = list(filter(naming.is_identifier, naming.classes(element)))[:4]
    names = [f"{tag}.{name}" for name in classes]
    names += [".".join([tag, *classes])] if len(classes) > 1 else []
    return [*names, f"#{own}"] if naming.is_identifier(own) else names


def _nth(element: Element) -> str:
    earlier = (node for node in element.previous_siblings if isinstance(node, Element))
    place = 1 + sum(node.tag == element.tag for node in earlier)
    return f"{naming.tag_of(element)}:nth-of-type({place})"


def _by_label(element: Element) -> Iterator[Graded]:
    """By the words in the cell before it, as in a table of details."""
    before = next((node for node in element.previous_siblings if isinstance(node, Element)), None)
    text = " ".join(before.text.split()) if before is not None else ""
    is_label = before is not None and (before.tag in ("dt", "th", "td") or text.endswith(":"))
    if is_label and re.fullmatch(r"\D{1,40}", text):
        ways = anchors.after_label(text, element)
        yield from ((way.select, Grade.INTERNAL) for way in ways if not way.by_order)
