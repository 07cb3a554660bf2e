"""Reads a staged run back, within its commit."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, starmap
from operator import itemgetter

from msgspec import Raw, Struct

from stocktake.ledger.codec import decoder
from stocktake.ledger.database import Database
from stocktake.ledger.items import ACTIVE
from stocktake.model.items import Sighting
from stocktake.model.observation import Reading, Unknown, encode_json
from stocktake.model.staged import Alike, Asked

BRIEF = "key, kind, routes, evidence, digest, said_at"
SIGHTING = f"{BRIEF}, position, body, address, status, redirected"
_BY_ADDRESS = (
    "CREATE INDEX IF NOT EXISTS {staging}staged_by_address ON staged (address) "
    "WHERE address IS NOT NULL"
)
_decode_reading, _decode_unknown = decoder(Reading), decoder(Unknown)


class _Head(Struct, array_like=True, gc=False):
    """The first two parts of a `Reading`."""

    key: Raw
    values: Raw


_decode_head = decoder(_Head)


class Sightings:
    def __init__(self, db: Database) -> None:
        self._db = db

    def in_brief(self) -> Iterator[Sighting]:
        """All of them, in the order of their keys, without what they say."""
        batches = self._db.scan(f"SELECT {BRIEF} FROM staged WHERE key > '' ORDER BY key")
        return starmap(Sighting, chain.from_iterable(batches))

    def listed(self) -> Iterator[tuple[str, int]]:
        sql = "SELECT key, routes FROM staged WHERE key > '' ORDER BY key"
        return chain.from_iterable(self._db.scan(sql))

    def of(self, keys: Iterable[str]) -> defaultdict[str, list[Sighting]]:
        found: defaultdict[str, list[Sighting]] = defaultdict(list)
        for sighting in self._where("key", keys):
            found[sighting.key].append(sighting)
        return found

    def at(self, addresses: Iterable[str]) -> defaultdict[str | None, list[Sighting]]:
        self._db.define(_BY_ADDRESS)
        found: defaultdict[str | None, list[Sighting]] = defaultdict(list)
        for sighting in self._where("address", addresses):
            found[sighting.address].append(sighting)
        return found

    def _where(self, column: str, members: Iterable[str]) -> Iterator[Sighting]:
        rows = self._db.among(f"SELECT {SIGHTING} FROM staged WHERE {column} IN ()", members)
        for key, kind, routes, cited, digest, at, position, body, address, status, moved in rows:
            reading = _decode_reading(body) if body and kind != "failed" else None
            failure = _decode_unknown(body) if kind == "failed" else None
            where = address, status, bool(moved), position
            yield Sighting(key, kind, routes, cited, digest, at, reading, failure, *where)

    def alike(self, keys: Sequence[str]) -> list[tuple[str, Alike]]:
        """Among these sorted keys: the first of each group, and the others, left as JSON."""
        rows = self._db.rows(
            "SELECT key, digest, evidence, routes, CASE WHEN kind = 'row' AND address IS NULL AND "
            "said_at IS NULL THEN body END FROM staged WHERE key >= ? AND key <= ? ORDER BY key",
            [keys[0], keys[-1]],
        )
        counts, groups = Counter(map(itemgetter(0), rows)), defaultdict(list)
        lone = {key for key in keys if counts[key] == 1}
        for key, digest, evidence, routes, body in rows:
            if body and key in lone:
                head = _decode_head(body)
                if ":null" not in (values := str(head.values, "utf-8")):
                    rest = body[len(head.key) + len(head.values) + 2 :]
                    groups[routes, rest].append((key, digest, evidence, values))
        many = (group for group in groups.values() if len(group) > 1)
        return [(first[0], Alike(*zip(*others, strict=True))) for first, *others in many]

    def by_address(self) -> Iterator[list[tuple[Asked, list[Sighting], list[str]]]]:
        """Each address of the frontier, what was staged for it, and the items known there."""
        db = self._db
        db.define(_BY_ADDRESS)
        for rows in db.batches(
            "SELECT f.address, f.routes, f.outcome, f.failure, f.status, f.evidence, f.redirected, "
            "(SELECT url FROM evidence e WHERE e.id = f.evidence AND f.redirected = 1) "
            "FROM frontier f WHERE f.address > ? ORDER BY f.address"
        ):
            found: dict[str | None, tuple[list[Sighting], list[str]]]
            found = {row[0]: ([], []) for row in rows}
            addresses = [row[0] for row in rows]
            for sighting in self._where("address", addresses):
                found[sighting.address][0].append(sighting)
            sql = f"SELECT address, key FROM items WHERE status IN {ACTIVE} AND address IN ()"
            for address, key in db.among(sql, addresses):
                found[address][1].append(key)
            yield [
                (Asked(at, routes, outcome, why and _decode_unknown(why), *rest), *found[at])
                for at, routes, outcome, why, *rest in rows
            ]

    def restage(self, addresses: Sequence[str], sightings: Sequence[Sighting]) -> None:
        """Put these in the place of all that was staged for the addresses."""
        self._db.among("DELETE FROM staged WHERE address IN ()", addresses)
        rows = [
            (
                *(s.key, s.kind, s.routes, s.evidence, s.digest, s.said_at, s.position),
                encode_json(said) if (said := s.reading or s.failure) else None,
                *(s.address, s.http_status, int(s.redirected)),
            )
            for s in sightings
        ]
        self._db.insert("staged", SIGHTING, rows)

    def keys_at(self, address: str) -> set[str]:
        rows = self._db.rows(
            f"SELECT key FROM items WHERE address = ? AND status IN {ACTIVE} "
            "UNION SELECT key FROM staged WHERE address = ? AND kind = 'row' AND key > ''",
            [address, address],
        )
        return {key for (key,) in rows}

    def addresses_of(self, key: str) -> set[str]:
        sql = (
            "SELECT address FROM items WHERE key = ? UNION SELECT address FROM staged WHERE key = ?"
        )
        return {address for (address,) in self._db.rows(sql, [key, key]) if address}
