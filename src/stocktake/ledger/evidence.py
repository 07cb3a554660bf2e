"""Looks up evidence, and the reply that it stands for."""

from collections.abc import Iterable

from stocktake.ledger.codec import decoder
from stocktake.ledger.database import Database
from stocktake.ledger.ledger import Ledger
from stocktake.model.http import Response
from stocktake.model.staged import Capture

_headers = decoder(dict[str, str])


def captures(db: Database, ids: Iterable[int | None]) -> dict[int | None, Capture]:
    """Without their bodies. Evidence that nothing cites any more is left out."""
    rows = db.among(
        "SELECT id, observed_at, url, status, hash, headers, route, file FROM evidence "
        "WHERE id IN ()",
        {number for number in ids if number is not None},
    )
    return {
        number: Capture(at, url, status, name, None, _headers(headers or "{}"), route, file=file)
        for number, at, url, status, name, headers, route, file in rows
    }


def capture_of_page(db: Database, content_hash: str) -> Capture | None:
    """The first reply that had this body."""
    number = db.value("SELECT MIN(id) FROM evidence WHERE hash = ?", [content_hash])
    return captures(db, [number]).get(number)


def archived_reply(ledger: Ledger, capture: Capture) -> Response | None:
    body = ledger.archive.get(capture.hash) if capture.hash else None
    if body is None:
        return None
    status = 200 if capture.status == 304 else capture.status  # a 304 stood for this body
    return Response(capture.url or "", status, body, capture.headers or {}, capture.observed_at)
