"""Checks that a ledger agrees with itself, and that its pages are the ones it cites."""

import hashlib
from zlib import crc32

from stocktake.ledger.ledger import Ledger
from stocktake.model.errors import LedgerError
from stocktake.model.status import Checked

_EXAMPLES = 3
# What is wrong -> a query for the keys that it is wrong with.
_RULES = {
    "Items whose values differ from their history": (
        "SELECT i.key FROM items i LEFT JOIN history h ON h.key = i.key "
        "AND h.run = (SELECT MAX(run) FROM history WHERE key = i.key) WHERE i.first_run IS NULL "
        "AND (h.key IS NULL OR h.vals <> i.vals OR h.status <> i.status)"
    ),
    "History of no item": (
        "SELECT DISTINCT key FROM history h "
        "WHERE NOT EXISTS (SELECT 1 FROM items i WHERE i.key = h.key AND i.first_run IS NULL)"
    ),
    "Items with history from a run that isn't recorded": (
        "SELECT DISTINCT key FROM versions WHERE run NOT IN (SELECT run FROM runs)"
    ),
    "Items whose evidence is missing": (
        "SELECT DISTINCT key FROM versions citing WHERE evidence IS NOT NULL "
        "AND NOT EXISTS (SELECT 1 FROM evidence e WHERE e.id = citing.evidence)"
    ),
    "Items with a change whose page is missing": (
        "SELECT DISTINCT h.key FROM versions h JOIN runs r ON r.run = h.run "
        "JOIN evidence e ON e.id = h.evidence WHERE h.changed = 1 AND r.kind <> 'ingest' "
        "AND e.hash IS NOT NULL AND NOT EXISTS (SELECT 1 FROM archived a WHERE a.hash = e.hash)"
    ),
}


def check_ledger(ledger: Ledger) -> Checked:
    db, checked = ledger.db, Checked(runs=0, items=0, pages=0, problems=[])
    try:
        checked.problems += db.damage()
        checked.runs, checked.items = ledger.runs.latest(), db.value("SELECT COUNT(*) FROM items")
        for what, sql in _RULES.items():
            checked.problems += _problem(what, [key for (key,) in db.rows(sql)])
        checked.problems += _problem(
            "Items that are stored wrongly, or only in part", _misstored(ledger)
        )
        spoilt = []
        for rows in db.batches("SELECT hash FROM archived WHERE hash > ? ORDER BY hash"):
            checked.pages += len(rows)
            spoilt += [name for (name,) in rows if not _is_intact(ledger, name)]
        checked.problems += _problem("Pages that are missing or don't match their hash", spoilt)
    except LedgerError as error:
        checked.problems.append(str(error))
    return checked


def _misstored(ledger: Ledger) -> list[str]:
    """The items whose row disagrees with its checksum or their presence, or lacks its evidence."""
    presence = ledger.presence.whole
    sql = "SELECT id FROM evidence WHERE id IN ()"
    kept = {0, *(number for (number,) in ledger.db.among(sql, set(presence.evidence)))}
    statuses = {number: profile.status for number, profile in presence.profiles.items()}
    found, rowless = [], set(range(len(presence)))
    for rows in ledger.db.scan("SELECT key, number, status, vals, first_crc FROM items"):
        for key, n, status, values, crc in rows:
            rowless.discard(n)
            is_whole = statuses.get(presence.profile[n]) == status and presence.evidence[n] in kept
            if not is_whole or crc not in (None, crc32(values.encode())):
                found.append(key)
    return found + [f"number {number}" for number in sorted(rowless)]


def _is_intact(ledger: Ledger, content_hash: str) -> bool:
    body = ledger.archive.get(content_hash)
    return body is not None and hashlib.sha256(body).hexdigest() == content_hash


def _problem(what: str, names: list[str]) -> list[str]:
    return [f"{what}: {len(names):,}, such as {', '.join(names[:_EXAMPLES])}."] if names else []
