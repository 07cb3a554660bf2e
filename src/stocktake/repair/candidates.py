"""Selectors for a spot, graded by how likely each is to outlive the next redesign."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from msgspec.structs import replace
from turbohtml import Element

from stocktake.draft import anchors, naming, words
from stocktake.extract import FieldReader
from stocktake.repair.examples import Example
from stocktake.repair.spots import Spot
from stocktake.source.fields import Field

_STRUCTURED = "[itemprop], meta[property]"
_BARE_END = re.compile(r"(?:^| )(?!h1|ins|time|title)[a-z\d]+$")  # any such element would match
_MAX_ANCESTORS = 8


class Grade(IntEnum):
    STRUCTURED = 0  # schema.org data, or a member of a JSON reply
    NAMED = 1  # by names that a person chose
    INTERNAL = 2  # a script's state, an attribute, a label, or text that needs a pattern
    GENERATED = 3  # by names that a build made up; the next build will break it, but not mislead it
    POSITION = 4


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


def _selectors(spot: Spot, example: Example, about: re.Pattern[str]) -> Iterator[tuple[str, Grade]]:
    element, scope = spot.element, example.scope
    if element is None:
        grade = Grade.INTERNAL if ">>" in spot.path else Grade.STRUCTURED
        yield spot.path, Grade.POSITION if re.search(r"\[-?\d+\]", spot.path) else grade
        return
    suffix = f"::attr({spot.attribute})" if spot.attribute else ""
    if scope and element == scope.value:
        yield suffix or ":scope", Grade.NAMED
        return
    is_declared = element.matches(_STRUCTURED) and spot.attribute in (None, "content", "href")
    is_plain = spot.attribute in (None, "href", "src") or about.search(words.spaced(suffix))
    least = Grade.NAMED if is_plain else Grade.INTERNAL
    for select, grade in css_selectors(element, about, scope.value if scope else None):
        if (
            is_declared
            and grade == Grade.NAMED
            and re.search(r"\[(itemprop|property)=\S+$", select)
        ):
            yield select + suffix, Grade.STRUCTURED
        else:
            yield select + suffix, max(grade, least)
    if spot.attribute:
        yield f"{naming.tag_of(element)}[{spot.attribute}]{suffix}", least
    elif scope is None and (label := _label(element)):
        ways = anchors.after_label(label, element)
        yield from ((way.select, Grade.INTERNAL) for way in ways if not way.by_order)


def css_selectors(
    element: Element, about: re.Pattern[str], row: Element | None = None
) -> Iterator[tuple[str, Grade]]:
    """None takes the first of several matches: on a page with no price, that is a neighbour's."""
    around = [node for node in naming.parents(element) if node.tag not in ("html", "body")]
    around = around[: around.index(row)] if row in around else around
    tag = naming.tag_of(element)
    # What is around a row differs from listing to listing.
    named = naming.first_selectors(element, about)
    for select in named if row is None else (one for one in named if " " not in one):
        is_vague = _BARE_END.search(select) and not about.search(words.spaced(select))
        yield select, Grade.POSITION if is_vague else Grade.NAMED
    if row is not None:
        yield tag, Grade.NAMED
        for node in around:
            yield from ((f"{step} {tag}", Grade.NAMED) for step in _steps(node, about))
    own = _any_names(element)
    yield from ((step, Grade.GENERATED) for step in own)
    path = own[0] if own else tag
    for node in around[:_MAX_ANCESTORS]:
        names = _any_names(node)
        yield from ((f"{name} {step}", Grade.GENERATED) for name in names[:2] for step in own[:1])
        path = f"{names[0] if names else naming.tag_of(node)} > {path}"
        yield path, Grade.GENERATED if own or (names and node == around[0]) else Grade.POSITION
    path = _nth(element)
    for node in around:
        yield from ((f"{name} > {path}", Grade.POSITION) for name in _any_names(node)[:1])
        path = f"{_nth(node)} > {path}"
    yield f"{'body' if row is None else ':scope'} > {path}", Grade.POSITION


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


def _label(element: Element) -> str:
    """The words in the cell before it, as in a table of details."""
    earlier = (node for node in element.previous_siblings if isinstance(node, Element))
    before = next(earlier, None)
    text = " ".join(before.text.split()) if before is not None else ""
    is_label = before is not None and (before.tag in ("dt", "th", "td") or text.endswith(":"))
    return text if is_label and len(text) <= 40 and not re.search(r"\d", text) else ""
