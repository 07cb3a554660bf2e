"""The archive as a repair and a replay read it, and the values that a replay recovers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import astuple, replace

from stocktake.ledger.codec import decoder, dump, load
from stocktake.ledger.database import Row
from stocktake.ledger.ledger import Ledger
from stocktake.ledger.runs import RunHead
from stocktake.model.items import Entry, Sighting
from stocktake.model.mending import Recovered
from stocktake.model.observation import decode_json
from stocktake.model.report import RunKind

OBSERVING: tuple[RunKind, ...] = "collect", "retry", "ingest"  # those with pages of their own
_COLUMNS = "key, field, run, evidence, value, currency, reason"
_decode_sighting = decoder(Sighting)


def latest_tries(ledger: Ledger, keys: Iterable[str]) -> dict[str, tuple[int, int | None]]:
    """The last run that left each item with an unknown field, and the reply that it cites."""
    rows = ledger.db.among(
        "SELECT key, run, evidence FROM history h WHERE key IN () AND run = (SELECT MAX(run) "
        f"FROM history WHERE key = h.key AND unknown = 1 AND run IN "
        f"(SELECT run FROM runs WHERE kind IN {OBSERVING}))",
        keys,
    )
    return {key: (run, evidence) for key, run, evidence in rows}


def first_try(ledger: Ledger, key: str, after: int) -> int | None:
    """The reply of the first later run that left the item with an unknown field."""
    sql = "SELECT evidence FROM history WHERE key = ? AND run > ? AND unknown = 1 ORDER BY run"
    evidence: int | None = ledger.db.value(f"{sql} LIMIT 1", [key, after])
    return evidence


def replies_of(ledger: Ledger, run: RunHead, listings: str | None = None) -> Iterator[list[int]]:
    """The evidence of a run that has a body: all of it, or that of one route's `listings`."""
    later = "SELECT first_evidence FROM runs WHERE run > ? ORDER BY run LIMIT 1"
    end = ledger.db.value(later, [run.run]) or 1 << 62
    sql = "SELECT id FROM evidence WHERE hash IS NOT NULL AND status < 400 AND id < ? "
    sql += f"AND observed_at <= ? {'AND route = ?' if listings else ''} AND id > ? ORDER BY id"
    bounds = [end, run.finished_at, *filter(None, [listings])]
    for rows in ledger.db.batches(sql, bounds, run.first_evidence - 1):
        yield [number for (number,) in rows]


def unread_replies(ledger: Ledger, run: int) -> Iterator[int]:
    """The evidence that a run cites for what it could not read."""
    sql = "SELECT key, evidence, entry FROM history WHERE unknown = 1 AND run = ? AND key > ?"
    for rows in ledger.db.batches(f"{sql} ORDER BY key", [run]):
        for _, evidence, entry in rows:
            yield from filter(None, [evidence, *load(entry, Entry).evidence.values()])
    sql = "SELECT evidence FROM unread WHERE run = ? AND evidence IS NOT NULL"
    yield from (number for rows in ledger.db.scan(sql, [run]) for (number,) in rows)


class Reread:
    """What today's fields read from earlier runs' pages. It lasts as long as the connection."""

    def __init__(self, ledger: Ledger) -> None:
        self._db = ledger.db
        self._db.define(
            "CREATE TEMP TABLE reread (run BIGINT, key {key}, sighting {blob});"
            "CREATE INDEX reread_by_key ON reread (run, key)"
        )

    def add(self, run: int, sightings: Iterable[tuple[str, bytes]]) -> None:
        self._db.insert("reread", "run, key, sighting", [(run, *one) for one in sightings])

    def keys(self, run: int) -> Iterator[list[str]]:
        sql = "SELECT DISTINCT key FROM reread WHERE run = ? AND key > ? ORDER BY key"
        return ([key for (key,) in rows] for rows in self._db.batches(sql, [run]))

    def of(self, run: int, keys: Iterable[str]) -> dict[str, list[Sighting]]:
        found = defaultdict(list)
        sql = "SELECT key, sighting FROM reread WHERE run = ? AND key IN ()"
        for key, sighting in self._db.among(sql, keys, run):
            found[key].append(_decode_sighting(sighting))
        return found


def keep_recovered(ledger: Ledger, replay: int, found: Sequence[Recovered]) -> None:
    rows = [(*astuple(replace(one, value=dump(one.value))), replay) for one in found]
    ledger.db.insert("recovered", f"{_COLUMNS}, replay", rows, "ON CONFLICT DO NOTHING")
    ledger.archive.cite({one.evidence for one in found})


def recovered_in(
    ledger: Ledger, keys: Sequence[str], name: str, first: int, last: int
) -> Iterator[Recovered]:
    """What is recovered of one field from the runs `first` to `last`, the oldest first."""
    sql = f"SELECT {_COLUMNS} FROM recovered WHERE field = ? AND run BETWEEN ? AND ? AND key IN ()"
    return map(_recovered, ledger.db.among(f"{sql} ORDER BY key, run", keys, name, first, last))


def recovered_of(ledger: Ledger, key: str, name: str, up_to: int) -> list[Row]:
    """Of one item's field, oldest first: each run, replay, evidence, value and currency."""
    rows = ledger.db.rows(
        "SELECT run, replay, evidence, value, currency FROM recovered "
        "WHERE key = ? AND field = ? AND replay <= ? AND reason IS NULL ORDER BY run",
        [key, name, up_to],
    )
    return [(*row[:3], decode_json(row[3]), row[4]) for row in rows]


def newest_recovered(ledger: Ledger, replay: int) -> Iterator[list[Recovered]]:
    """Of each item's field, the last value that a replay recovered. No item is in two batches."""
    sql = "SELECT DISTINCT key FROM recovered WHERE replay = ? AND key > ? ORDER BY key"
    for keys in ledger.db.batches(sql, [replay]):
        rows = ledger.db.rows(
            f"SELECT {_COLUMNS} FROM recovered JOIN (SELECT key, field, MAX(run) AS run "
            "FROM recovered WHERE key BETWEEN ? AND ? AND replay = ? AND reason IS NULL "
            "GROUP BY key, field) AS newest USING (key, field, run)",
            [keys[0][0], keys[-1][0], replay],
        )
        yield list(map(_recovered, rows))


def forget_recovered(ledger: Ledger, replay: int) -> int:
    return ledger.db.execute("DELETE FROM recovered WHERE replay = ?", [replay])


def _recovered(row: Row) -> Recovered:
    key, name, run, evidence, value, currency, reason = row
    return Recovered(key, name, run, evidence, decode_json(value), currency, reason)
