"""Matches a file's column names to the source's, whatever their case, spaces or hyphens."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from stocktake.intake.batch import BadRow, Record, Unreadable

# What a row may say of itself.
ABOUT = (
    "_source_url",
    "_http_status",
    "_content_hash",
    "_observed_at",
    "_reason",
    "_unknown",
    "_empty",
)
_SEPARATORS = re.compile(r"[\s_\-\ufeff\u200b]+")


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    name = unicodedata.normalize("NFKC", name).casefold().strip()
    return "_" * name.startswith("_") + _SEPARATORS.sub("", name)


class Names:
    def __init__(self, key: str, wanted: Iterable[str], aliases: Mapping[str, str]) -> None:
        """`aliases` gives the file's name for those of `wanted` that it calls something else."""
        self.key = key
        spelled = {name: aliases.get(name, name) for name in (*wanted, *ABOUT)}
        self.key_spelling = spelled[key]
        self._exact = {spelling: name for name, spelling in spelled.items()}
        self._folded = {fold(spelling): name for name, spelling in spelled.items()}

    def __str__(self) -> str:
        return str(self._exact)

    def find(self, column: Any) -> str | None:
        if not isinstance(column, str):
            return None
        return self._exact.get(column) or self._folded.get(fold(column))

    def score(self, columns: Iterable[Any]) -> int:
        """How many wanted columns these name, or 0 without the key."""
        found = set(map(self.find, columns)) - {None}
        return len(found) if self.key in found else 0

    def positions(self, columns: Sequence[Any]) -> dict[str, int]:
        rivals: dict[str, list[int]] = {}
        for at, column in enumerate(columns):
            if name := self.find(column):
                rivals.setdefault(name, []).append(at)
        found = {}
        for name, places in rivals.items():
            places = [at for at in places if columns[at] in self._exact] or places
            if len(places) > 1:
                first, second = places[:2]
                raise Unreadable(
                    f"columns {first + 1} ({columns[first]!r}) and {second + 1} "
                    f"({columns[second]!r}) could both be `{name}`. Rename one of them."
                )
            found[name] = places[0]
        return found

    def respell(self, rows: list[Any]) -> list[Record | BadRow]:
        """Give objects the source's names. Nearly always they have them, and are left alone."""
        if set(map(type, rows)) <= {dict}:
            columns = set().union(*rows)
            if all(self._is_settled(column) for column in columns):
                return rows
        return [self._respell(row) for row in rows]

    def no_key(self, columns: Iterable[Any]) -> Unreadable:
        shown = ", ".join(repr(str(column)[:40]) for column in list(columns)[:12])
        return Unreadable(
            f"it has no column `{self.key_spelling}`, which is the source's key. It begins with: "
            f"{shown}. If the column has another name, pass --column {self.key}=NAME."
        )

    def _is_settled(self, column: Any) -> bool:
        name = self.find(column)
        return name == column or (name is None and column not in self._exact.values())

    def _respell(self, row: Any) -> Record | BadRow:
        if isinstance(row, BadRow):
            return row
        if not isinstance(row, Mapping):
            return BadRow("it is not an object with named fields")
        columns = list(row)
        try:
            return {name: row[columns[at]] for name, at in self.positions(columns).items()}
        except Unreadable as error:
            return BadRow(str(error).rstrip("."))
