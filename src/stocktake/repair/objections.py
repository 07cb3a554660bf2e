"""Why a selector is wrong although it gives back the known values.

On the day of a sale the old price matches perfectly, and so does a list price on any day that
nothing is reduced, or a neighbour's where a range has one price.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

from turbohtml import Element

from stocktake.draft import prices, words
from stocktake.draft.amounts import Amount
from stocktake.draft.page import Part, hints, lineage, spoken
from stocktake.extract import FieldReader, Match
from stocktake.repair.examples import Archived, Example
from stocktake.repair.spots import data_of
from stocktake.source.fields import Field

STRUCK = "is struck out"
FORMER = "is marked as an old or list price"
UNDERCUT = "stands beside a new, lower price"
NEIGHBOURS = "is in a part of the page about other items"

_STRUCK = "del, s, strike, [style*=line-through]"
_NEIGHBOUR_HINT = re.compile(
    r"related|recomm|similar|up ?sell|cross ?sell|recently|also (bought|viewed|like)|suggest"
    r"|sponsor|mini ?(cart|basket|bag)"
)
# These name the price itself as long as nothing is reduced, so only a lower one tells.
_PLAIN_PRICE = re.compile(r"regular|standard|normal", re.IGNORECASE)
_LINES_BESIDE = 8
_DEEPEST_CUT = 11  # less than this part of a price is an instalment, even with no word to say so
_PAGES, _SHAPES = 10, 30  # looked at closely: some at random, and one of each shape


class Scrutiny:
    """`others` read the source's other prices, which explain an amount beside this one."""

    def __init__(
        self, name: str, old: Field, examples: Sequence[Example], others: Sequence[FieldReader]
    ) -> None:
        self._name, self._old, self._others = name, old, others
        self._examples = [example for example in examples if name in example.known]
        self._undercut: dict[Example, bool] = {}

    def objection(self, reader: FieldReader) -> str | None:
        for example in self._telling(reader):
            matches = _matches(reader, example.page, example.scope)
            found = list(self._marks(reader.spec, matches, example))
            is_known = example.is_known(self._name, example.read(reader))
            if (
                is_known
                and self._old.type == "price"
                and not self._old.many
                and self._is_undercut(example)
            ):
                found.append(UNDERCUT)
            if objection := next((one for one in found if one not in self._meant), None):
                return objection
        return None

    def is_new(self, example: Example, value: Any) -> bool:
        """Whether the item had no such amount when its price was last confirmed."""
        others = (found.value for one in self._others if (found := example.read(one)))
        earlier = example.earlier(self._name)
        if value in others or value in example.known.values():
            return False
        return earlier is None or all(amount.value != value for amount in earlier.amounts)

    def _telling(self, reader: FieldReader) -> list[Example]:
        """Pages differ around the value where something is reduced, or is missing."""
        shapes: dict[str, Example] = {}
        for example in self._examples:
            matches = _matches(reader, example.page, example.scope)
            if matches and len(shapes) < _SHAPES:
                shapes.setdefault(_shape(matches[0], example), example)
        return list(dict.fromkeys([*self._examples[:_PAGES], *shapes.values()]))

    @cached_property
    def _meant(self) -> set[str]:
        """A field that read a list price before the redesign is meant to read one."""
        if words.FORMER_HINT.search(words.spaced(self._name)):
            return {STRUCK, FORMER, UNDERCUT}
        marks: Counter[str] = Counter()
        reader, read = FieldReader(self._name, self._old), 0
        for example in self._examples[:_PAGES]:
            page = example.earlier(self._name) if example.scope is None else None
            if page and (matches := _matches(reader, page, None)):
                read += 1
                marks.update(set(self._marks(self._old, matches, Example(page, None, {}))))
        always = {mark for mark, count in marks.items() if count == read}
        return always | {FORMER, UNDERCUT} if STRUCK in always else always

    def _marks(self, spec: Field, matches: list[Match], example: Example) -> Iterator[str]:
        is_price = spec.type == "price"
        for match in matches:
            if match.element is not None:
                shown = _amounts_at(match.element, example.page) if is_price else []
                holders = match.element, *(amount.element for amount in shown[:1])
                if example.scope is None and any(_is_neighbours(e, example.page) for e in holders):
                    yield NEIGHBOURS
                if is_price:
                    yield from _price_marks(match.element, shown, example.page)
        # Names in a path, or an attribute's, are all that tells what data is about.
        for select in spec.selectors:
            path = re.search(r"(?:json(?:ld)?:|::attr).*", select)
            names = words.spaced(path[0]) if path else ""
            if _NEIGHBOUR_HINT.search(names):
                yield NEIGHBOURS
            if is_price and _names_former(names):
                yield FORMER

    def _is_undercut(self, example: Example) -> bool:
        """Whatever the selector reads it from, the known price is no longer the item's."""
        if example not in self._undercut:
            known, plain = example.known[self._name], _plain_amounts(example)
            lines = [one.line.at for one in _shown(example) if one.value == known]
            # Where visitors aren't shown the known price at all, any other may be the item's.
            beside = [
                one.value
                for one in plain
                if not lines
                or any(abs(one.line.at - at) <= _LINES_BESIDE for at in lines)
                or _place(one) in self._price_places
            ]
            self._undercut[example] = any(self._reductions(example, [*beside, *_in_data(example)]))
        return self._undercut[example] or self._is_general_sale

    def _reductions(self, example: Example, values: Iterable[Decimal]) -> Iterator[Decimal]:
        known = example.known[self._name]
        lower = (value for value in values if known / _DEEPEST_CUT < value < known)
        return (
            value for value in lower if value not in self._fixed and self.is_new(example, value)
        )

    @cached_property
    def _is_general_sale(self) -> bool:
        """Whether every page has a new amount that is the same share of its price, anywhere."""
        shares = [
            {
                round(20 * value / one.known[self._name])
                for value in self._reductions(one, (a.value for a in _plain_amounts(one)))
            }
            for one in self._unlike
        ]
        return len(shares) > 2 and bool(set.intersection(*shares))

    @cached_property
    def _price_places(self) -> set[str]:
        """Where pages show their known price. On another page, a reduced one may stand there."""
        shown = ((one, amount) for one in self._unlike for amount in _shown(one))
        return {_place(amount) for one, amount in shown if amount.value == one.known[self._name]}

    @cached_property
    def _unlike(self) -> list[Example]:
        """A few whole pages, of items with different prices."""
        priced = {str(one.known[self._name]): one for one in self._examples[: 2 * _PAGES]}
        return [one for one in priced.values() if one.scope is None][:_PAGES]

    @cached_property
    def _fixed(self) -> set[Decimal]:
        """Amounts that pages show whatever their item costs, such as a charge for delivery."""
        pages = self._unlike
        seen = Counter(value for one in pages for value in {a.value for a in one.page.amounts})
        return {value for value, count in seen.items() if count == len(pages) > 2}


def _matches(reader: FieldReader, page: Archived, scope: Match | None) -> list[Match]:
    """Those of the selector that gives the value."""
    return next(filter(None, (one.visible(page, scope) for one in reader.selectors)), [])[:3]


def _shape(match: Match, example: Example) -> str:
    if match.element is not None and match.is_text:
        around = lineage(match.element, 3)
        texts = [spoken(node) for node in around if len(node.text) < 2_000]
        amounts = [len(set(words.MONEY.findall(text))) for text in texts]
        return f"{amounts} {[node.tag for node in around]} {list(map(hints, around[:2]))}"
    if example.page.is_json:
        return str(len(set(_in_data(example))))
    body = example.page.response.body
    return str([body.count(mark) for mark in (b"<del", b"<s>", b"<s ", b"sale", b"old")])


def _is_neighbours(element: Element, page: Archived) -> bool:
    view = page.view
    around = [node for node in lineage(element, 40) if Part.RELATED in view.part(node)]
    if not around:
        return False
    # A name such as "slider" or "modal" is not enough, as those hold items' own prices too.
    is_by_name = words.RELATED_HINT.search(hints(around[-1]))
    link = element.closest("a[href]")
    leads_away = link is not None and view.target(link) is not None
    return not is_by_name or leads_away or any(_NEIGHBOUR_HINT.search(hints(n)) for n in around)


def _amounts_at(element: Element, page: Archived) -> list[Amount]:
    """Those inside it, or else the one that it is a part of."""
    inside, around = {element, *element.select("*")}, lineage(element, 2)
    found = [one for one in page.amounts if one.element in inside]
    return found or [one for one in page.amounts if one.element in around]


def _price_marks(element: Element, amounts: list[Amount], page: Archived) -> Iterator[str]:
    if element.closest(_STRUCK) or (amounts and all(a.element.closest(_STRUCK) for a in amounts)):
        yield STRUCK
    if _names_former(prices.own_names(element)) or (
        amounts and all(_is_called_former(one, page) for one in amounts)
    ):
        yield FORMER


def _is_called_former(amount: Amount, page: Archived) -> bool:
    label = _PLAIN_PRICE.sub("", prices.label_of(page.view, amount))
    names = map(prices.own_names, prices.wrappers_of(amount))
    return bool(words.FORMER.search(label)) or any(map(_names_former, names))


def _names_former(names: str) -> bool:
    return bool(words.FORMER_HINT.search(_PLAIN_PRICE.sub("", names)))


def _place(amount: Amount) -> str:
    return str([(node.tag, node.attr("class")) for node in lineage(amount.element, 4)])


def _shown(example: Example) -> list[Amount]:
    """The amounts in the item's own part of the page."""
    page, row = example.page, example.scope.value if example.scope else None
    if page.is_json or isinstance(row, dict):
        return []
    if row is None:
        return [one for one in page.amounts if not page.view.part(one.element)]
    return [one for one in page.amounts if row in lineage(one.element, 12)]


def _plain_amounts(example: Example) -> list[Amount]:
    """Without charges, instalments and unit prices."""
    return [one for one in _shown(example) if not _is_other(one, example.page)]


def _is_other(amount: Amount, page: Archived) -> bool:
    names = " ".join(map(hints, prices.wrappers_of(amount)))
    said = words.PERCENT_OFF.sub("", f"{prices.label_of(page.view, amount)} {amount.line.text}")
    is_charge = words.OTHER_AMOUNT_HINT.search(names) or words.OTHER_AMOUNT.search(said)
    return bool(is_charge) or prices.is_qualified(page.view, amount)


def _in_data(example: Example) -> Iterator[Decimal]:
    """The amounts that a JSON reply calls prices."""
    is_json = example.page.is_json or (example.scope and isinstance(example.scope.value, dict))
    for path, value in data_of(example) if is_json else ():
        names = words.spaced(path)
        is_other = words.OTHER_AMOUNT_HINT.search(names) or words.QUALIFIED_HINT.search(names)
        is_price = words.PRICE_HINT.search(names) or words.SALE_HINT.search(names)
        if is_price and not is_other and re.fullmatch(r"\d{1,12}(\.\d+)?", str(value)):
            yield Decimal(value)
