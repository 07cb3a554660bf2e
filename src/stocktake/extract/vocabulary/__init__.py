"""The words that prices and stock messages are known to use. Any other word is not understood."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Any, Final

UNKNOWN: Final = "unknown"
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # a character is a token
_TOKEN = re.compile(
    rf"[{_UNSPACED}]|(?:[^\W\d_{_UNSPACED}]|[\u0900-\u0dff])+|\d+(?:[.,/:-]\d+)*|\S"
)
_ACCENTS = re.compile(r"[\u0300-\u036f\u064b-\u0655\ufe0f\u200b-\u200f\u202a-\u202e\u061c]")
_SHORTEST_STEM, _LONGEST_ENDING = 5, 3  # shorter stems are too often those of other words
_LETTERS = str.maketrans("ıłđ’–—−_", "ild'--- ")


def tokens_of(text: str) -> list[str]:
    """Words, numbers and signs, without the case and accents that shops spell as they like."""
    text = text.casefold()
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    return _TOKEN.findall(text.translate(_LETTERS))


def load(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__name__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


class Phrases:
    """Each table gives, for a role, the phrases that play it, with commas between them.

    `endings` are those by which words agree in gender, number and case. A phrase is also known with
    another of them, unless it could then play two roles.
    """

    def __init__(self, *tables: Mapping[str, str], endings: str = "") -> None:
        self._roles = {
            tuple(tokens_of(phrase)): role
            for table in tables
            for role, phrases in table.items()
            for phrase in phrases.split(",")
        }
        self._endings = frozenset(tokens_of(endings.replace(",", " ")))
        self._inflected: dict[tuple[str, ...], str | None] = {}
        for phrase, role in self._roles.items():
            stems = tuple(map(self._stem, phrase))
            self._inflected[stems] = role if self._inflected.get(stems, role) == role else None
        self._first_stems = {stems[0] for stems in self._inflected if stems}
        self._longest = max(map(len, self._roles))

    def knows_any(self, tokens: Sequence[str]) -> bool:
        return not self._first_stems.isdisjoint(map(self._stem, tokens))

    def is_listed(self, words: str) -> bool:
        """Whether a phrase is known with these very endings."""
        return tuple(words.split()) in self._roles

    def roles(self, tokens: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Each role with its words. The longest phrase wins."""
        words, stems = tuple(tokens), tuple(map(self._stem, tokens))
        at = 0
        while at < len(words):
            end, role = at + 1, UNKNOWN
            if stems[at] in self._first_stems:
                known = (
                    (to, self._roles.get(words[at:to]) or self._inflected.get(stems[at:to]))
                    for to in range(min(at + self._longest, len(words)), at, -1)
                )
                end, role = next(((to, found) for to, found in known if found), (end, role))
            yield role, " ".join(words[at:end])
            at = end

    def _stem(self, word: str) -> str:
        for cut in range(max(len(word) - _LONGEST_ENDING, _SHORTEST_STEM), len(word)):
            if word[cut:] in self._endings:
                return word[:cut]
        return word


def wording_of(words: Sequence[str]) -> str:
    """Words that were not understood, alike for texts that differ only in their numbers."""
    text = re.sub(r"\d+(?:[.,/:-]\d+)*", "#", " ".join(words))
    return re.sub(rf"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])", "", text)[:80]
