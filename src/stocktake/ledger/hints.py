"""Each page's hint as the routes give it in this run, and as it was when the page was last read."""

from collections.abc import Iterable, Iterator

from stocktake.ledger.database import Database, Row, replacing
from stocktake.ledger.items import ACTIVE
from stocktake.model.statuses import AGE_SLACK

# `spared` says that the hint gave no reason to fetch the page.
STAGING = """
CREATE TABLE {staging}offered (address {key} NOT NULL, hint BIGINT, evidence BIGINT) {scratch};
CREATE TABLE {staging}hinted (
    address {key} PRIMARY KEY, hint BIGINT, since {real}, taken BIGINT, spared BIGINT
) {scratch}
"""
_JOIN_OFFERS = """
INSERT INTO hinted (address, hint, since, taken, spared)
SELECT o.address, o.hint,
    CASE WHEN h.hint = o.hint THEN h.since WHEN h.hint IS NULL THEN 0 ELSE o.at END,
    CASE WHEN h.hint = o.hint THEN h.taken ELSE 0 END, 0
FROM (
    SELECT address, CAST(SUM(DISTINCT hint) AS BIGINT) AS hint, MAX(observed_at) AS at
    FROM offered JOIN evidence ON id = evidence GROUP BY address
) AS o LEFT JOIN hints h ON h.address = o.address
"""
# A copy that a cache made before the hint changed doesn't answer it.
_KEEP = f"""
INSERT INTO hints (address, hint, since, taken)
SELECT t.address, t.hint, t.since,
    CASE WHEN f.outcome = 'read' AND t.since - {AGE_SLACK} <= COALESCE(
    (SELECT MIN(said_at) FROM staged s WHERE s.address = t.address AND s.kind = 'page'),
    (SELECT observed_at FROM evidence e WHERE e.id = f.evidence)) THEN 1 ELSE 0 END
FROM hinted t JOIN frontier f ON f.address = t.address WHERE f.outcome <> 'not_due'
{replacing("address", "hint, since, taken")}
"""
_ITEMS = (
    "SELECT COUNT(*) FROM frontier f "
    f"JOIN items i ON i.address = f.address AND i.status IN {ACTIVE}"
)
_SPARED = "address IN (SELECT address FROM hinted WHERE spared = 1)"


class Hints:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._offers: list[Row] = []

    def offer(self, hints: Iterable[tuple[str, int]], evidence: int) -> None:
        """Addresses, each with a digest that is small enough to be summed with others."""
        self._offers += [(address, hint, evidence) for address, hint in hints]

    def write(self) -> None:
        """Call it within a transaction."""
        offers, self._offers = self._offers, []
        self._db.insert("offered", "address, hint, evidence", offers)

    def compare(self) -> Iterator[list[Row]]:
        """Once all are written: each hinted address, and whether it was read under this hint."""
        self._db.execute(_JOIN_OFFERS)
        return self._db.batches(
            "SELECT address, taken FROM hinted WHERE address > ? ORDER BY address"
        )

    def among(self, addresses: Iterable[str]) -> set[str]:
        sql = "SELECT address FROM hinted WHERE address IN ()"
        return {address for (address,) in self._db.among(sql, addresses)}

    def spare(self, addresses: list[str]) -> None:
        """One that an interrupted run has read stays read."""
        self._db.among("UPDATE hinted SET spared = 1 WHERE address IN ()", addresses)
        sql = "UPDATE frontier SET outcome = 'not_due' WHERE outcome IS NULL AND address IN ()"
        self._db.among(sql, addresses)

    def recall(self, addresses: Iterable[str] | None = None) -> None:
        """These spared pages, or all of them, are to be fetched after all."""
        sql = "UPDATE frontier SET outcome = NULL WHERE outcome = 'not_due' AND"
        if addresses is None:
            self._db.execute(f"{sql} {_SPARED}")
        else:
            self._db.among(f"{sql} address IN ()", addresses)

    def items_answered_for(self) -> int:
        """The known items whose listed pages have been read or passed over."""
        outcomes = "('read', 'capped', 'not_due')"
        return int(self._db.value(f"{_ITEMS} WHERE f.routes <> 0 AND f.outcome IN {outcomes}"))

    def items_spared(self) -> int:
        return int(self._db.value(f"{_ITEMS} WHERE f.outcome = 'not_due' AND f.{_SPARED}"))

    def keep(self) -> None:
        """Within a collection's commit. A page that returns to a listing is fetched again."""
        listed = "SELECT 1 FROM hinted t WHERE t.address = hints.address"
        self._db.execute(f"DELETE FROM hints WHERE NOT EXISTS ({listed})")
        self._db.execute(_KEEP)


def forget_hints(db: Database) -> None:
    """The values are no longer those that the pages gave, so every page is due."""
    db.execute("UPDATE hints SET taken = 0")
