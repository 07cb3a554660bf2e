"""Reads items, and stores what was decided about them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, repeat
from random import Random
from zlib import crc32

from msgspec.structs import replace

from stocktake.ledger.archive import Archive
from stocktake.ledger.codec import decoder, dump, dump_optional
from stocktake.ledger.database import Database, Row, replacing
from stocktake.ledger.presence import PresenceStore
from stocktake.model.items import Entry, Flags, Item, Outcome
from stocktake.model.observation import decode_json
from stocktake.model.staged import Alike, Asked

ITEM = "i.key, i.number, i.vals, i.status, i.segment, i.address, i.currencies, i.flags"
ACTIVE = "('live', 'unseen')"
VERSION = "key, run, status, vals, currencies, flags, evidence, entry, changed, unknown, held"
_FROM = f"SELECT {ITEM} FROM items i"
_STORED = f"{ITEM.replace('i.', '')}, first_run, first_evidence, first_entry, first_crc"
_JUST_NEW = Entry(new=True)
_decode_flags = decoder(Flags)


class Items:
    def __init__(self, db: Database, presence: PresenceStore, archive: Archive) -> None:
        self._db, self._presence, self._archive = db, presence, archive

    def from_rows(self, rows: Sequence[Row]) -> list[Item]:
        """Rows with the columns of `ITEM`."""
        presence = self._presence.of(row[1] for row in rows)
        return [
            Item(
                key,
                decode_json(values),
                status,
                segment,
                address,
                currencies and decode_json(currencies),
                flags and _decode_flags(flags),
                presence.last(number),
                number,
                presence.routes[number],
            )
            for key, number, values, status, segment, address, currencies, flags in rows
        ]

    def any(self) -> bool:
        return bool(self._db.rows("SELECT 1 FROM items LIMIT 1"))

    def count_active(self) -> int:
        return sum(self._presence.whole.active())

    def get(self, keys: Iterable[str]) -> dict[str, Item]:
        rows = self._db.among(f"{_FROM} WHERE i.key IN ()", keys)
        return {item.key: item for item in self.from_rows(rows)}

    def key_lengths(self, first: str) -> list[int]:
        """Of the keys that begin with this character."""
        sql = "SELECT DISTINCT LENGTH(key) FROM items WHERE key >= ? AND key < ?"
        return [length for (length,) in self._db.rows(sql, [first, chr(ord(first) + 1)])]

    def at(self, addresses: Iterable[str]) -> list[Item]:
        sql = f"{_FROM} WHERE i.status IN {ACTIVE} AND i.address IN ()"
        return self.from_rows(self._db.among(sql, addresses))

    def keys(self, numbers: Iterable[int]) -> list[str]:
        sql = "SELECT key FROM items WHERE number IN ()"
        return [key for (key,) in self._db.among(sql, numbers)]

    def numbers(self, keys: Iterable[str]) -> dict[str, int]:
        return dict(self._db.among("SELECT key, number FROM items WHERE key IN ()", keys))

    def irregular(self, mentioning: Sequence[str]) -> Iterator[list[Item]]:
        """The active items whose flags may have one of these parts, in batches."""
        parts = " OR ".join("i.flags LIKE ?" for _ in mentioning)
        patterns = [f'%"{part}":%' for part in mentioning]
        return self._active(f"i.flags IS NOT NULL AND ({parts})", patterns)

    def unsighted(self) -> Iterator[list[Item]]:
        """Active items with an address, which the staged run has neither read nor asked for."""
        return self._active(
            "i.address IS NOT NULL "
            "AND NOT EXISTS (SELECT 1 FROM frontier f WHERE f.address = i.address) "
            "AND NOT EXISTS (SELECT 1 FROM staged s WHERE s.key = i.key AND s.evidence > 0)"
        )

    def _active(self, condition: str, parameters: Sequence[str] = ()) -> Iterator[list[Item]]:
        sql = f"{_FROM} WHERE {condition} AND i.status IN {ACTIVE} AND i.key > ? ORDER BY i.key"
        return map(self.from_rows, self._db.batches(sql, parameters))

    def unread(self) -> Iterator[list[Row]]:
        """The addresses that the latest collection could not read, with their routes."""
        return self._db.batches(
            "SELECT address, routes FROM unread WHERE run = (SELECT MAX(run) FROM runs "
            "WHERE kind IN ('collect', 'ingest', 'retry')) AND address > ? ORDER BY address"
        )

    def keep_unread(self, run: int, unread: Sequence[Asked]) -> None:
        rows = [
            (run, a.address, a.routes, dump(a.failure), a.http_status, a.evidence) for a in unread
        ]
        self._db.insert("unread", "run, address, routes, failure, status, evidence", rows)
        self._archive.cite(asked.evidence for asked in unread)

    def sample(self, size: int) -> list[str]:
        """Keys at random, and one more from each segment."""
        presence = self._presence.whole
        active = presence.active_numbers()
        by_segment = {presence.profile_of(number).segment: number for number in active}
        return self.keys({*Random().sample(active, min(size, len(active))), *by_segment.values()})

    def store(self, run: int, outcomes: Sequence[Outcome]) -> None:
        """Write values and history, and keep the evidence that they cite."""
        self._note_presence(outcomes)
        new: list[Row] = []
        known: list[Row] = []
        history: list[Row] = []
        for outcome in outcomes:
            item, entry = outcome.item, outcome.entry
            if outcome.as_stored:
                continue
            values, flags = dump(item.values), item.flags
            parts = item.currencies and dump(item.currencies), flags and dump(flags)
            first: Row = None, None, None, None
            if entry and entry.new and not (flags and flags.unknown):
                more = None if entry == _JUST_NEW else dump(entry)
                first = run, outcome.evidence, more, crc32(values.encode())
            elif entry:
                told = outcome.evidence, dump(entry), *_marks(item, entry)
                history.append((item.key, run, item.status, values, *parts, *told))
            row = item.key, item.number, values, item.status, item.segment, item.address
            (new if entry and entry.new else known).append(row + parts + first)
        self._db.among(
            f"INSERT INTO history ({VERSION}) SELECT key, first_run, status, vals, currencies, "
            "flags, first_evidence, COALESCE(first_entry, ?), 1, 0, 0 FROM items "
            "WHERE first_run IS NOT NULL AND key IN ()",
            [row[0] for row in known],
            dump_optional(_JUST_NEW),
        )
        self._db.insert("items", _STORED, new)
        self._db.insert("items", _STORED, known, replacing("key", _STORED.replace(" number,", "")))
        self._db.insert("history", VERSION, history)
        self._keep_evidence(run, outcomes)

    def store_alike(self, run: int, model: Item, rows: Alike, segments: Sequence[str]) -> None:
        """New items that are, but for their values, as the `model` that was just stored."""
        presence, crcs = self._presence.whole, map(crc32, map(str.encode, rows.values))
        own = rows.keys, count(len(presence)), rows.values, segments, rows.evidence, crcs
        shared = map(repeat, (model.status, model.currencies and dump(model.currencies), run))
        columns = (
            "key, number, vals, segment, first_evidence, first_crc, status, currencies, first_run"
        )
        self._db.insert("items", columns, list(zip(*own, *shared, strict=False)))
        presence.add_like(model.number, rows.digests, rows.evidence, segments)
        self._cite(set(), set(rows.evidence))

    def _note_presence(self, outcomes: Sequence[Outcome]) -> None:
        presence = self._presence.whole
        new = [outcome.item for outcome in outcomes if outcome.item.number < 0]
        for number, item in enumerate(new, len(presence)):
            item.number = number
        presence.grow(len(new))
        for outcome in outcomes:
            item, profile = outcome.item, outcome.profile
            if profile is None:
                profile = presence.profile_of(item.number)
                profile = replace(profile, status=item.status, segment=item.segment)
            presence.put(item.number, item.last, item.routes, outcome.digest, profile)

    def _keep_evidence(self, run: int, outcomes: Sequence[Outcome]) -> None:
        """What is cited stays. The page of a change or of a hold stays too."""
        cited: set[int | None] = set()
        pinned: set[int | None] = set()
        for outcome in outcomes:
            item, entry = outcome.item, outcome.entry
            if entry:
                (pinned if _is_change(item, entry) else cited).add(outcome.evidence)
                for name, evidence in entry.evidence.items():
                    (pinned if entry.new or name in entry.changed else cited).add(evidence)
            if item.last and item.last.run != run:
                cited.add(item.last.evidence)
            if flags := item.flags:
                pinned.update(hold.seen.evidence for hold in flags.held.values())
                for name, confirmation in flags.confirmed.items():
                    # A later page of the item lacked the value, so this is its last complete one.
                    superseded = name in flags.unknown and confirmation != item.last
                    (pinned if superseded else cited).add(confirmation.evidence)
        self._cite(cited, pinned)

    def _cite(self, cited: set[int | None], pinned: set[int | None]) -> None:
        self._archive.cite(cited | pinned)
        self._archive.pin(filter(None, pinned))


def _marks(item: Item, entry: Entry) -> tuple[int, int, int]:
    """The columns changed, unknown and held."""
    unknown = item.flags.unknown if item.flags else {}
    return int(_is_change(item, entry)), int(bool(unknown)), int("held" in unknown.values())


def _is_change(item: Item, entry: Entry) -> bool:
    return bool(entry.changed) or entry.moves(item.status)
