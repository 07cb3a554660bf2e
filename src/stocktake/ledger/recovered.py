"""The archive as a repair and a replay read it, and the values that a replay recovers."""

from collections.abc import Iterable

from stocktake.ledger.evidence import captures
from stocktake.ledger.ledger import Ledger
from stocktake.model.staged import Capture


def latest_pages(ledger: Ledger, keys: Iterable[str]) -> dict[str, Capture]:
    """Each item's own page as it was last fetched, whether or not it could be read."""
    keys = list(keys)
    newest: dict[str, int] = dict(
        ledger.db.among(
            "SELECT key, MAX(evidence) FROM versions WHERE key IN () GROUP BY key", keys
        )
    )
    for key, item in ledger.items.get(keys).items():
        newest[key] = max(newest.get(key) or 0, item.last.evidence if item.last else 0)
    cited = captures(ledger.db, newest.values())
    return {key: cited[n] for key, n in newest.items() if n in cited and cited[n].route is None}


def latest_listings(ledger: Ledger, route: str, most: int) -> list[Capture]:
    """The first of a route's pages in the latest collection, each body once."""
    run = max(ledger.runs.of_kind("collect"), default=0)
    rows = ledger.db.rows(
        "SELECT id FROM evidence WHERE observed_at >= ? AND route = ? "
        "AND status IN (200, 206, 304) ORDER BY id LIMIT ?",
        [ledger.runs.head(run).started_at if run else 0, route, most],
    )
    cited = captures(ledger.db, (number for (number,) in rows))
    return list({cited[number].hash: cited[number] for (number,) in rows}.values())
