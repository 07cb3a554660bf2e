"""One field of one page or row: a value with its place, or why there is none."""

from msgspec import Struct
from msgspec.structs import replace

from stocktake.extract.conditions import condition, headers_of
from stocktake.extract.elements import place_of
from stocktake.extract.endings import CUT, Ending
from stocktake.extract.marking import STRUCK, asks_for_old
from stocktake.extract.normalise import Normaliser, Valued
from stocktake.extract.offers import chosen
from stocktake.extract.page import Page
from stocktake.extract.refusals import NoMatch, Unreadable, shown, under
from stocktake.extract.selectors import Match, Selector, spread
from stocktake.model.currencies import most_exact, same_currency
from stocktake.model.observation import Check, Complete, Unknown, Value
from stocktake.source.fields import Field

MAX_MATCHES = 10_000
_TOO_MANY = Unknown("invalid", f"over {MAX_MATCHES:,} matches")
# Structured data can be more exact about stock than the words on the page.
_ALIKE = {"LimitedAvailability": "InStock", "OnlineOnly": "InStock"}
_ALIKE |= {"PreSale": "PreOrder", "Discontinued": "OutOfStock"}


class Found(Struct, gc=False):
    """A complete observation. A value of None is empty, on evidence."""

    value: Value | None
    currency: str | None = None
    place: str | None = None
    agreed: bool | None = None  # what later selectors made of it, if any read a value
    checks: tuple[Check, ...] = ()
    wording: str = ""  # the words beside it that were not understood


class _Nothing(Struct, frozen=True, gc=False):
    """A selector that gave no value, and how near it came."""

    detail: str
    matched: bool = True  # something was there, so `absent_when` has no say


_NO_MATCH = _Nothing("nothing matches", matched=False)
_HIDDEN = _Nothing("only hidden text matches (see `hidden`)", matched=False)
_NULL = _Nothing("the value is null", matched=False)
_BLANK = _Nothing("the value is blank")


class FieldReader:
    """Raises `Mistake`, a ValueError, for a definition that can't work."""

    def __init__(self, name: str, spec: Field) -> None:
        self.name, self.spec = name, spec
        with under("select"):
            self.selectors = [Selector(text) for text in spec.selectors] or [Selector.column(name)]
        self._absent = condition("absent_when", spec.absent_when)
        self._wants_old = spec.type == "price" and asks_for_old(name, " ".join(spec.selectors))
        self.normaliser = Normaliser(spec, wants_old=self._wants_old)
        self.headers = headers_of(self._absent, *self.selectors)

    def read(self, page: Page, scope: Match | None = None) -> Found | Unknown:
        found: Found | None = None
        nearest, first = _NO_MATCH, 0
        for at, selector in enumerate(self.selectors):
            result = self._read_one(selector, page, scope)
            if found is not None:
                if isinstance(result, Found):
                    _compare(found, result, Check(self.name, first, at, _agree(found, result)))
            elif isinstance(result, Found):
                found, first = result, at
            elif isinstance(result, Unknown):
                return result
            elif result is not _NO_MATCH and not nearest.matched:
                nearest = result
        return found or self._without_value(nearest, page, scope)

    def _read_one(
        self, selector: Selector, page: Page, scope: Match | None
    ) -> Found | Unknown | _Nothing:
        matches = selector.find(page, scope)
        if not matches:
            return _NO_MATCH
        if not self.spec.hidden and not selector.wants_hidden:
            if len(matches) > MAX_MATCHES:
                return _TOO_MANY
            matches = [match for match in matches if not match.is_hidden]
            if not matches:
                return _HIDDEN
        if page.ending and self._may_be_cut(matches[-1], selector, page.ending, scope):
            return CUT
        members = spread(matches)
        if not members:
            return self._empty_list()
        if len(members) > MAX_MATCHES:
            return _TOO_MANY
        members, terms = chosen(members, self.normaliser, wants_old=self._wants_old)
        try:
            result = self._reduce(members, page)
        except Unreadable as error:
            return Unknown("invalid", str(error))
        if terms and isinstance(result, Found):
            result.wording = terms
        return result

    def _empty_list(self) -> Found | _Nothing:
        return Found([]) if self.spec.many else _NULL

    def _reduce(self, matches: list[Match], page: Page) -> Found | _Nothing:
        values: list[Valued] = []
        first: Match | None = None
        nothing = _NULL
        for match in matches:
            if match.value is None:
                continue
            try:
                more = self.normaliser.values(match, page)
            except NoMatch as error:
                nothing = _Nothing(str(error), matched=False)
                continue
            if not more:
                nothing = _BLANK
            elif first is None:
                first = match
            elif not self.spec.many and more[0][0] != values[0][0]:
                raise Unreadable(
                    f"several matches differ: {shown(values[0][0])} and {shown(more[0][0])}"
                )
            values += more
        if first is None:
            return nothing
        return self._found(values, first)

    def _found(self, values: list[Valued], first: Match) -> Found:
        value, currency, wording = values[0]
        for _, other, words in values[1:]:
            if currency and other and not same_currency(currency, other):
                raise Unreadable(f"the matches are in {currency} and in {other}")
            currency, wording = most_exact(currency, other), wording or words
        if self.spec.many:
            members = [member for member, _, _ in values]
            value = members if self.spec.ordered else sorted(set(members))
        place = place_of(first.element, as_text=first.is_text) if first.element else None
        return Found(value, currency, place, wording=wording)

    def _may_be_cut(
        self, last: Match, selector: Selector, ending: Ending, scope: Match | None
    ) -> bool:
        if last.is_text and ending.may_cut(last.element):
            return True
        if scope is not None or ending.finished:
            return False
        # A fallback stands in only for what is known not to be there, and XPath's functions hide
        # which element they read.
        if selector is not self.selectors[0] or (
            last.element is None and "xpath" in selector.kinds
        ):
            return True
        return self.spec.many and last.element is not None and ending.may_cut_after(last.element)

    def _without_value(self, nearest: _Nothing, page: Page, scope: Match | None) -> Found | Unknown:
        spec = self.spec
        if nearest is _NULL and (spec.allow_empty or not spec.required):
            return Found(None)
        if nearest is _BLANK:
            if spec.allow_empty:
                return Found(None)
            return Unknown("invalid" if spec.required else "selector_missing", nearest.detail)
        return self._not_there(nearest, page, scope)

    def _not_there(self, nearest: _Nothing, page: Page, scope: Match | None) -> Found | Unknown:
        ending = page.ending if scope is None else None
        if self._absent and (evidence := self._absent.evidence(page, scope)):
            return CUT if ending and not ending.proves_absence(evidence.element) else Found(None)
        if ending and not ending.finished and (self.spec.required or ending.abrupt):
            return CUT
        return Unknown("selector_missing", nearest.detail)


class RecordField(FieldReader):
    """A field of rows from outside, where a null or a blank may be the other scraper's failure."""

    def __init__(self, name: str, spec: Field) -> None:
        paths = tuple(text for text in spec.selectors if text.lstrip().startswith("json:"))
        # A pattern that was written for a page's text has no place on a finished value.
        pattern = spec.pattern if paths or not spec.selectors else None
        super().__init__(name, replace(spec, select=paths, pattern=pattern, absent_when=None))
        self.column = self.selectors[0].first_name or name

    def read(self, page: Page, scope: Match | None = None) -> Found | Unknown:
        # A caller may say for itself that a cell is unknown, or empty on evidence.
        cell = scope.value.get(self.column) if scope else None
        if isinstance(cell, Unknown):
            return cell
        if scope and isinstance(cell, Complete):
            if cell.value is None:
                return Found(None)
            scope = Match(scope.value | {self.column: cell.value})
        return super().read(page, scope)

    def _without_value(self, nearest: _Nothing, page: Page, scope: Match | None) -> Found | Unknown:
        if self.spec.allow_empty and nearest in (_NULL, _BLANK):
            return Found(None)
        return Unknown(
            "selector_missing", "no such column" if nearest is _NO_MATCH else nearest.detail
        )

    def _empty_list(self) -> Found | _Nothing:
        return super()._empty_list() if self.spec.allow_empty else _NULL


def _agree(one: Found, other: Found) -> bool:
    if one.currency and other.currency and not same_currency(one.currency, other.currency):
        return False
    if isinstance(one.value, str) and isinstance(other.value, str):
        return _ALIKE.get(one.value, one.value) == _ALIKE.get(other.value, other.value)
    return one.value == other.value


def _compare(found: Found, later: Found, check: Check) -> None:
    """Note on a value what a later selector made of it."""
    if later.wording and not check.agreed:
        return  # a monthly rate says nothing against a price
    if later.wording == STRUCK:
        found.wording = STRUCK  # structured data may lag behind a sale
    found.checks += (check,)
    found.agreed = found.agreed is not False and check.agreed
    if found.agreed:
        found.currency = most_exact(found.currency, later.currency)
        # So that it is known on the day when the first selector finds nothing.
        found.place = found.place or later.place
