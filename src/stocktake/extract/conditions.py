"""The `*_when` conditions: `SELECTOR`, or `SELECTOR == OTHER` and `!=`."""

import re
from decimal import Decimal
from typing import Any

from turbohtml import Element

from stocktake.extract.elements import text_of
from stocktake.extract.page import Page
from stocktake.extract.refusals import under
from stocktake.extract.selectors import Match, Selector, split_outside, spread
from stocktake.model.observation import Unknown
from stocktake.source.table import Mistake

_NUMBER = re.compile(r"-?[0-9]{1,40}(?:\.[0-9]{1,40})?")
_QUOTED = re.compile(r"""(["'])(.*)\1""", re.DOTALL)
_BARE_WORDS = re.compile(r"[\w -]+")
_WORDS = {"true": True, "false": False, "null": None}


class Condition:
    """A side that finds nothing makes any condition false, so an error page proves nothing."""

    def __init__(self, text: str) -> None:
        self.text = text
        left, *rest = (part.strip() for part in split_outside(text, ("==", "!=")))
        if len(rest) > 2 or (rest and not rest[1]):
            raise Mistake("", "write one comparison, such as `json:timed_out == false`.")
        self._left = Selector(left)
        self._operator = rest[0] if rest else None
        self._right = _operand(rest[1]) if rest else None
        self.headers = self._left.headers
        if isinstance(self._right, Selector):
            self.headers = self.headers | self._right.headers

    def evidence(self, page: Page, scope: Match | None = None) -> Match | None:
        """The match that makes it hold, if it does."""
        matches = self._left.visible(page, scope)
        if self._operator is None:
            return next((match for match in matches if _is_true(match)), None)
        others = [self._right]
        if isinstance(self._right, Selector):
            others = [_plain(match.value) for match in spread(self._right.visible(page, scope))]
        matches = spread(matches)
        if not matches or not others:
            return None
        equal = next((match for match in matches if _plain(match.value) in others), None)
        if self._operator == "==":
            return equal
        return matches[0] if equal is None else None

    def holds(self, page: Page, scope: Match | None = None) -> bool:
        return self.evidence(page, scope) is not None


class Completeness:
    """The pair of conditions by which a reply says whether it is whole."""

    def __init__(self, complete_when: str | None, incomplete_when: str | None) -> None:
        self._complete = condition("complete_when", complete_when)
        self._incomplete = condition("incomplete_when", incomplete_when)
        self.headers = headers_of(self._complete, self._incomplete)
        self.is_declared = bool(self._complete or self._incomplete)

    def objection(self, page: Page) -> Unknown | None:
        if self._complete and not self._complete.holds(page):
            return Unknown("partial", f"`complete_when` doesn't hold: {self._complete.text}")
        if self._incomplete and self._incomplete.holds(page):
            return Unknown("partial", f"`incomplete_when` holds: {self._incomplete.text}")
        return None


def condition(key: str, text: str | None) -> Condition | None:
    with under(key):
        return None if text is None else Condition(text)


def headers_of(*parts: Condition | Selector | None) -> set[str]:
    return {name for part in parts if part for name in part.headers}


def _operand(text: str) -> Any:
    if quoted := _QUOTED.fullmatch(text):
        return _plain(quoted[2])
    is_literal = _NUMBER.fullmatch(text) or _BARE_WORDS.fullmatch(text)
    return _plain(text) if is_literal else Selector(text)


def _is_true(match: Match) -> bool:
    if match.element is not None:  # `disabled` is there, though it is blank
        return not isinstance(match.value, str) or match.value.lower() != "false"
    return bool(_plain(match.value))


def _plain(value: Any) -> Any:
    """Headers and HTML have only text, so "5" is 5 and "true" is true."""
    if isinstance(value, Element):
        value = text_of(value)
    if not isinstance(value, str):
        return value
    text = " ".join(value.split())
    return Decimal(text) if _NUMBER.fullmatch(text) else _WORDS.get(text.lower(), text)
