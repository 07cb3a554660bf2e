"""Lets go of the evidence and pages that nothing needs."""

from itertools import compress

from stocktake.ledger.ledger import Ledger
from stocktake.model.times import DAY

REPLAY_DAYS = 90  # for which a page that was not read whole waits for a better selector


def keep_unread_pages(ledger: Ledger, run: int, now: float) -> None:
    """Within the run's commit."""
    ledger.db.execute(
        "UPDATE archived SET kept_until = ? WHERE pinned = 0 AND hash IN (SELECT hash FROM "
        "evidence WHERE status < 400 AND id IN (SELECT evidence FROM history WHERE run = ? AND "
        "unknown = 1 UNION SELECT evidence FROM frontier WHERE failure IS NOT NULL))",
        [now + REPLAY_DAYS * DAY, run],
    )


def forget_confirmations(ledger: Ledger, before_evidence: int) -> None:
    """After a run that spoke of every item, older evidence is either cited or superseded.

    That which brought a page into the archive lasts as long as the page, for a replay.
    """
    ledger.db.execute(
        "DELETE FROM evidence WHERE cited = 0 AND id < ? AND NOT EXISTS (SELECT 1 FROM archived a "
        "WHERE a.hash = evidence.hash AND a.stored_at = evidence.observed_at)",
        [before_evidence],
    )


def forget_addresses(ledger: Ledger) -> None:
    """Within a collection's commit: forget the addresses that are neither listed nor an item's."""
    ledger.db.execute(
        "DELETE FROM pages "
        "WHERE NOT EXISTS (SELECT 1 FROM frontier f WHERE f.address = pages.address) "
        "AND NOT EXISTS (SELECT 1 FROM items i WHERE i.address = pages.address)"
    )


def drop_pages(ledger: Ledger, stored_before: float, now: float) -> int:
    """Drop the pages that no change cites, and that are no item's latest. Gives their number."""
    db, full = ledger.db, ledger.runs.latest_full()
    old = "SELECT hash FROM archived WHERE pinned = 0 AND stored_at < ? "
    old += "AND COALESCE(kept_until, 0) < ?"
    if not db.rows(f"{old} LIMIT 1", [stored_before, now]):
        return 0
    rows = db.rows(
        f"{old} EXCEPT SELECT hash FROM evidence WHERE cited = 0 AND id >= ? "
        "EXCEPT SELECT hash FROM pages",
        [stored_before, now, full.first_evidence if full else 0],
    )
    latest = set(ledger.presence.whole.evidence) if rows else ()
    kept = db.among("SELECT hash FROM evidence WHERE id IN ()", latest)
    hashes = [name for (name,) in set(rows) - set(kept)]
    ledger.archive.bodies.drop(hashes)
    db.among("DELETE FROM archived WHERE hash IN ()", hashes)
    return len(hashes)


def pin_current_pages(ledger: Ledger) -> None:
    """Keep for good the pages behind the values as they are now, which a delivery cites."""
    presence = ledger.presence.whole
    current = set(compress(presence.evidence, presence.active()))
    ledger.archive.cite(current)
    ledger.archive.pin(current)
