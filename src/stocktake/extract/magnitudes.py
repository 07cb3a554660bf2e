"""Words for thousands and millions beside an amount: applied in the field's locale, or refused."""

import re
from functools import cache, lru_cache

from stocktake.extract.labels import is_known, label_of
from stocktake.extract.numbers import locale_named
from stocktake.extract.refusals import Unreadable, shown
from stocktake.extract.vocabulary import load, tokens_of

_WORD = re.compile(r" ?([万萬億亿千兆만억천조]|(?:[^\W\d_]|[\u0900-\u0dff])+)\.?")
_LAST_WORD = re.compile(r"([^\W\d_]{4,}) \Z")
_COMPACT = re.compile(r"(0+)\s?([^\s0]+)")


@lru_cache(maxsize=4096)
def magnitude(before: str, after: str, locale: str | None) -> tuple[int, str] | None:
    """The factor that the word after a figure stands for, and the text after that word."""
    if (last := _LAST_WORD.search(before)) and _spelled(last[1]) in _words("before"):
        raise _refusal(last[1])
    word = _WORD.match(after)
    if word is None or is_known(word[1]) or not label_of(after, last=True).unknown:
        return None
    name, rest = _spelled(word[1]), after[word.end() :]
    # "£5 m" may be a price per metre, and "3 mil millones" is more than its first word.
    is_unit = len(name) == 1 and name.isascii() and after.startswith(" ")
    factor = _factors(locale).get(name) if locale and not is_unit else None
    if factor and magnitude("", rest, None) is None:
        return factor, rest
    if name in _words("after"):
        raise _refusal(word[1])
    return None


def _refusal(word: str) -> Unreadable:
    return Unreadable(
        f"{shown(word)} may stand for thousands or millions: set the field's `locale`, "
        "or add a `pattern`"
    )


def _spelled(word: str) -> str:
    return "".join(tokens_of(word))


@cache
def _words(side: str) -> frozenset[str]:
    """Of every language. Asking Babel for them would load all its locales, which takes seconds."""
    return frozenset(load("magnitudes")[side].split())


@cache
def _factors(locale: str) -> dict[str, int | None]:
    """From the locale's compact number forms, such as "0 Mio." for a million."""
    factors: dict[str, int | None] = {}
    for forms in locale_named(locale).compact_decimal_formats.values():
        for size, form in (pair for plural in forms.values() for pair in plural.items()):
            if found := _COMPACT.fullmatch(form.pattern.replace("'.'", "")):
                name, factor = _spelled(found[2]), int(size) // 10 ** (len(found[1]) - 1)
                factors[name] = factor if factors.get(name, factor) == factor else None
    return factors
