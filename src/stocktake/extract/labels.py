"""What the words before, between and after the amounts of a text say of them."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from stocktake.extract.vocabulary import UNKNOWN, Phrases, load, tokens_of
from stocktake.model.currencies import codes_of

_PUNCTUATION = frozenset(".,:;*()[]|!¡-=\"'•·・、。【】「」†‡«»“”„")
_WORD_OR_SIGN = re.compile(r"(?<![^\W\d])[^\W\d]{3}(?![^\W\d])|[$€£¥]")
_NO_CENTS = re.compile(r"\A/[-=]")  # Rs 500/-
_CHARGES = frozenset({"charge", "carriage"})


class Label(NamedTuple):
    role: str | None = None  # of the amount after it: current, regular, old or saving
    unknown: tuple[str, ...] = ()
    old: tuple[str, ...] = ()  # its words for an earlier price
    marks: tuple[str, ...] = ()  # the currencies that it names
    is_rate: bool = False  # all that it says is that the amount before it is per kilo, or the like
    counts: bool = False  # it starts as the unit of a quantity does: 3 pcs


@lru_cache(maxsize=4096)
def label_of(text: str, *, last: bool) -> Label:
    """`last` says that no amount follows."""
    marks, tokens = _split(text)
    parse = list(_phrases().roles(tokens))
    roles = [role for role, _ in parse]
    unknown = tuple(
        words
        for at, (role, words) in enumerate(parse)
        if not _is_understood(role, roles, at, last=last)
    )
    # Of several labels, the one nearest to the amount counts.
    said = [role for role in roles if role in ("current", "regular", "old", "saving")]
    old = tuple(words for role, words in parse if role == "old")
    counted = [role for role, words in parse if not words.isdecimal()]
    is_rate = counted == ["per", "measure"]
    return Label(said[-1] if said else None, unknown, old, marks, is_rate, roles[:1] == ["piece"])


def _split(text: str) -> tuple[tuple[str, ...], list[str]]:
    """Into the currencies that it names, and its other words."""
    marks = tuple(mark for mark in _WORD_OR_SIGN.findall(text) if codes_of(mark))
    text = _WORD_OR_SIGN.sub(lambda found: " " if found[0] in marks else found[0], text)
    return marks, [one for one in tokens_of(_NO_CENTS.sub("", text)) if one not in _PUNCTUATION]


def _is_understood(role: str, roles: list[str], at: int, *, last: bool) -> bool:
    if role == "carriage" and not last and {"neutral", "current"}.isdisjoint(roles):
        return False
    if role in _CHARGES or role in ("including", "joining"):
        return "including" in roles and not _CHARGES.isdisjoint(roles)
    if role == "per":
        return roles[at + 1 : at + 2] == ["piece"] or (last and roles == ["per"])
    if role == "discount":
        return last or at + 1 < len(roles)
    return role not in (UNKNOWN, "measure")


def is_known(word: str) -> bool:
    """Whether a word has a meaning of its own beside a price."""
    return bool(codes_of(word)) or not label_of(word, last=True).unknown


@cache
def _phrases() -> Phrases:
    unpunctuated = dict.fromkeys(map(ord, _PUNCTUATION - {","}), " ")  # as the texts are
    return Phrases({role: text.translate(unpunctuated) for role, text in load("prices").items()})
