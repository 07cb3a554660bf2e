"""Picks the wanted members out of JSON rows, unparsed. The time of a scrape is not among them."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import msgspec
from xxhash import xxh3_64_digest

from stocktake.intake.names import Names

_UNREADABLE = (msgspec.MsgspecError, ValueError, TypeError, RecursionError)
_MOST_MEMBERS, _MOST_LESSONS = 2_000, 200  # beyond these, an odd row is taken whole
_ABSENT = msgspec.Raw(b"")
_decode_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Members:
    """Learns a file's members as it meets them, since any new one might be a wanted one."""

    def __init__(self, names: Names) -> None:
        self.names, self._lessons = names, 0
        self._learn({names.key_spelling})

    def _learn(self, members: set[str]) -> None:
        self._members, self._lessons = members, self._lessons + 1
        slots = {f"m{at}": member for at, member in enumerate(sorted(members))}
        fields = [(slot, msgspec.Raw, _ABSENT) for slot in slots]
        row = msgspec.defstruct("Row", fields, rename=slots, forbid_unknown_fields=True, gc=False)
        wanted = {slot: member for slot, member in slots.items() if self.names.find(member)}
        self._decode = msgspec.json.Decoder(row).decode
        self._pick = attrgetter(*wanted, next(iter(wanted)))  # a tuple, even of one
        # No JSON has the first byte, and the rest says which members stand between.
        self._join = (b"\xff" + xxh3_64_digest(repr(list(wanted.values())).encode())).join

    def spellings(self, rows: Sequence[Any]) -> list[bytes]:
        try:
            return list(map(self._join, map(self._pick, map(self._decode, rows))))
        except _UNREADABLE:
            return list(map(self._spelling, rows))

    def _spelling(self, row: Any) -> bytes:
        try:
            members = self._members | _decode_members(row).keys()
            is_new = len(self._members) < len(members) <= _MOST_MEMBERS
            # msgspec matches no name that has to be escaped.
            if is_new and self._lessons < _MOST_LESSONS and _is_plain("".join(members)):
                self._learn(members)
            return self._join(self._pick(self._decode(row)))
        except _UNREADABLE:
            return str(row).encode(errors="surrogatepass")


def _is_plain(text: str) -> bool:
    return text.isprintable() and '"' not in text and "\\" not in text
