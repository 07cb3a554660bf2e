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
    """Each table gives, for a role, the phrases that play it, with commas between them."""

    def __init__(self, *tables: Mapping[str, str]) -> None:
        self._roles = {
            tuple(tokens_of(phrase)): role
            for table in tables
            for role, phrases in table.items()
            for phrase in phrases.split(",")
        }
        self.first_words = {phrase[0] for phrase in self._roles if phrase}
        self._longest = max(map(len, self._roles))

    def roles(self, tokens: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Each role with its words. The longest phrase wins."""
        at = 0
        while at < len(tokens):
            size, role = 1, UNKNOWN
            if tokens[at] in self.first_words:
                sizes = range(min(self._longest, len(tokens) - at), 0, -1)
                known = ((n, self._roles.get(tuple(tokens[at : at + n]))) for n in sizes)
                size, role = next(((n, found) for n, found in known if found), (1, UNKNOWN))
            yield role, " ".join(tokens[at : at + size])
            at += size


def wording_of(words: Sequence[str]) -> str:
    """Words that were not understood, alike for texts that differ only in their numbers."""
    text = re.sub(r"\d+(?:[.,/:-]\d+)*", "#", " ".join(words))
    return re.sub(rf"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])", "", text)[:80]
