"""Stores `Presence` in compressed chunks: a run loads them all, and a reader what it needs."""

from array import array
from collections.abc import Iterable
from functools import cached_property

import zstandard

from stocktake.ledger.codec import dump, load
from stocktake.ledger.database import Database, replacing
from stocktake.model.errors import LedgerError
from stocktake.model.items import Profile
from stocktake.model.presence import ITEM_BYTES, Presence

_CHUNK = 2_048  # items


class PresenceStore:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._stored: dict[int, bytes] = {}  # the chunks that were loaded

    @cached_property
    def _presence(self) -> Presence:
        return Presence(self._db.value("SELECT COALESCE(MAX(number) + 1, 0) FROM items"))

    def of(self, numbers: Iterable[int]) -> Presence:
        """Only these items are sure to be in it, and no profile."""
        presence = self._presence
        wanted = {number // _CHUNK for number in numbers} - self._stored.keys()
        sql = "SELECT chunk, packed FROM presence WHERE chunk IN ()"
        for chunk, packed in self._db.among(sql, wanted):
            try:
                self._stored[chunk], plain, at = packed, zstandard.decompress(packed), 0
            except zstandard.ZstdError as error:
                raise LedgerError(f"{self._db.name} is damaged. Restore a backup.") from error
            start, count = chunk * _CHUNK, len(plain) // ITEM_BYTES
            for column in presence.columns:
                end = at + count * column.itemsize
                column[start : start + count], at = array(column.typecode, plain[at:end]), end
        return presence

    @cached_property
    def whole(self) -> Presence:
        presence = self.of(range(0, len(self._presence), _CHUNK))
        rows = self._db.rows("SELECT id, profile FROM profiles ORDER BY id")
        presence.know({number: load(text, Profile) for number, text in rows})
        return presence

    def save(self) -> None:
        """Call it within a transaction."""
        presence, compressor, chunks = (
            self.whole,
            zstandard.ZstdCompressor(1, write_checksum=True),
            [],
        )
        for chunk, start in enumerate(range(0, len(presence), _CHUNK)):
            plain = b"".join(column[start : start + _CHUNK] for column in presence.columns)
            if (packed := compressor.compress(plain)) != self._stored.get(chunk):
                self._stored[chunk] = packed
                chunks.append((chunk, packed))
        self._db.insert("presence", "chunk, packed", chunks, replacing("chunk", "packed"))
        used = set(presence.profile)
        stored = {number for (number,) in self._db.rows("SELECT id FROM profiles")}
        self._db.among("DELETE FROM profiles WHERE id IN ()", stored - used)
        new = [(number, dump(presence.profiles[number])) for number in used - stored]
        self._db.insert("profiles", "id, profile", new)
