"""A run's observations, kept durably until it commits. No reader sees them."""

import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from itertools import count, repeat

from msgspec import Struct
from msgspec.structs import replace

from stocktake.decide.diff import Diff
from stocktake.ledger import hints
from stocktake.ledger.archive import ArchiveWriter
from stocktake.ledger.codec import dump, dump_optional, load
from stocktake.ledger.database import Database, Row
from stocktake.ledger.frontier import Frontier
from stocktake.ledger.ledger import Ledger
from stocktake.ledger.schema import read_meta, write_meta
from stocktake.ledger.sightings import BRIEF, SIGHTING
from stocktake.model.errors import LedgerError
from stocktake.model.staged import Batch, Capture, Visit
from stocktake.model.times import DAY

_TABLES = "staging_head", "staged", "frontier", "ranks", "listings", "offered", "hinted"
_DEFINITION = """
CREATE TABLE {staging}staging_head (token TEXT NOT NULL);

-- A sighting. Its body is a reading, a failure, or nothing.
CREATE TABLE {staging}staged (
    key {key} NOT NULL, kind TEXT NOT NULL, routes BIGINT NOT NULL, evidence BIGINT,
    digest BIGINT NOT NULL, said_at {real}, position BIGINT, body {blob}, address {key},
    status BIGINT, redirected BIGINT
) {scratch};

CREATE TABLE {staging}frontier (
    id {id} PRIMARY KEY, address {key} NOT NULL UNIQUE, routes BIGINT NOT NULL, outcome TEXT,
    failure {blob}, status BIGINT, evidence BIGINT, redirected BIGINT
) {scratch};
CREATE TABLE {staging}ranks (routes BIGINT NOT NULL, address {key} NOT NULL, position BIGINT);
CREATE TABLE {staging}listings (request BIGINT PRIMARY KEY, evidence BIGINT NOT NULL)
"""
_FLUSH_SECONDS, _FLUSH_ROWS, _FLUSH_BYTES = 1.0, 50_000, 48_000_000
_FEW_ROWS, _RELEASE_SECONDS = 20, 5.0
_ROW = "key, kind, routes, evidence, digest, position, body"  # all that most rows have


class Head(Struct, frozen=True):
    token: str
    fingerprint: str
    started_at: float
    first_evidence: int


def _stored_head(db: Database) -> Head | None:
    stored = read_meta(db, "staging")
    return load(stored, Head) if stored else None


def has_resumable_run(ledger: Ledger) -> bool:
    head = _stored_head(ledger.db)
    return bool(head and head.fingerprint)


class Staging:
    """Collects in memory, and writes about once a second. A route is its place in the run's list.

    An interrupted run with the same `fingerprint` is resumed; an empty one never is. With a
    `lone_route`, whose rows link to no pages, the rows that `diff` confirms are not staged.
    """

    def __init__(self, ledger: Ledger, fingerprint: str, now: float, lone_route: bool) -> None:
        self.ledger, self.db, self._lone_route = ledger, ledger.db, lone_route
        self._next_evidence = ledger.runs.next_evidence()
        earlier = self._resumable(fingerprint)
        self.resumed = earlier is not None
        self.head = earlier or Head(uuid.uuid4().hex, fingerprint, now, self._next_evidence)
        if earlier:
            self._resume(now)
        else:
            self._begin()
        self.frontier, self.hints = Frontier(self.db), hints.Hints(self.db)
        self.run = ledger.runs.latest() + 1
        self.diff = Diff(ledger.presence.whole, self.run, self.head.started_at)
        self._newest = self.head.started_at if earlier else 0.0
        self._archive = ArchiveWriter(ledger.archive)
        self._evidence: list[Row] = []
        self._rows: list[Row] = []
        self._sightings: list[Row] = []
        self._listings: dict[int, int] = {}
        self._release_at = 0.0
        self._flushed_at = time.monotonic()

    def _resumable(self, fingerprint: str) -> Head | None:
        head = _stored_head(self.db)
        if not head or not fingerprint or head.fingerprint != fingerprint:
            return None
        try:
            self.db.open_staging()
            token = self.db.value("SELECT token FROM staging_head")
            newest = self.db.value(
                "SELECT MAX(evidence) FROM (SELECT evidence FROM frontier "
                "UNION ALL SELECT evidence FROM listings) AS both_kinds"
            )
        except LedgerError:
            return None  # missing or damaged, and nothing in it can't be fetched again
        # After a power cut, the staging may have outlived the evidence that it cites.
        return head if token == head.token and (newest or 0) < self._next_evidence else None

    def _begin(self) -> None:
        self.db.drop_staging(_TABLES)
        self.db.open_staging()
        with self.db.transaction(durable=False):
            self.db.define(f"{_DEFINITION}; {hints.STAGING}")
            self.db.insert("staging_head", "token", [(self.head.token,)])
            write_meta(self.db, "staging", dump(self.head))

    def _resume(self, now: float) -> None:
        """Keep the fresh pages that were read. Listings are read again, from the archive."""
        stale = "evidence NOT IN (SELECT id FROM evidence WHERE id >= ? AND observed_at > ?)"
        fresh = [self.head.first_evidence, now - DAY]
        with self.db.transaction(durable=False):
            self.db.execute("DROP INDEX IF EXISTS staged_by_key")
            self.db.execute(f"DELETE FROM listings WHERE {stale}", fresh)
            self.db.execute(
                "DELETE FROM frontier WHERE outcome IS NULL "
                f"OR outcome IN ('failed', 'not_due') OR {stale}",
                fresh,
            )
            self.db.execute(
                "DELETE FROM staged WHERE kind <> 'page' "
                "OR NOT EXISTS (SELECT 1 FROM frontier WHERE frontier.address = staged.address)"
            )
            self.db.execute("UPDATE frontier SET routes = 0")
            self.db.define("DELETE FROM ranks; DELETE FROM offered; DELETE FROM hinted")
            # The run's time is that of its oldest observation, which may have just been dropped.
            sql = "SELECT MIN(observed_at) FROM evidence WHERE id >= ? AND observed_at > ?"
            self.head = replace(self.head, started_at=self.db.value(sql, fresh) or now)

    def add_evidence(self, capture: Capture) -> int:
        evidence, self._next_evidence = self._next_evidence, self._next_evidence + 1
        headers = dump_optional(capture.headers or None)
        where = capture.url, capture.status, capture.hash, headers, capture.route, capture.file
        self._evidence.append((evidence, capture.observed_at, *where))
        self._archive.add(capture)
        return evidence

    def said_at(self, capture: Capture) -> float | None:
        """When the site said what a cache passed on."""
        return max(capture.observed_at, self.head.started_at) - capture.age if capture.age else None

    @property
    def seen_at(self) -> float:
        """The run's start, unless all that it saw was said earlier."""
        return min(self._newest or self.head.started_at, self.head.started_at)

    def unconfirmed(
        self, digests: Sequence[int], evidence: int, said_at: float | None = None
    ) -> Sequence[int]:
        """The positions of the rows that have to be staged."""
        self._newest = max(self._newest, said_at or self.head.started_at)
        if not self._lone_route:
            return range(len(digests))
        return self.diff.confirm(digests, 1, evidence, said_at)

    def add(self, batch: Batch) -> None:
        kind, rows, routes, evidence = batch.kind, batch.rows, batch.routes, batch.evidence
        if not rows:
            return
        places = repeat(None) if batch.position is None else count(batch.position)
        if kind == "row" and evidence and not batch.address:
            others = self.unconfirmed([row[1] for row in rows], evidence, batch.said_at)
            rows = rows if len(others) == len(rows) else [rows[at] for at in others]
        else:
            self._newest = max(self._newest, batch.said_at or self.head.started_at)
        placed = zip(rows, places, strict=False)
        if batch.said_at or batch.address or batch.http_status:
            where = batch.address, batch.http_status, int(batch.redirected)
            self._sightings += [
                (key, kind, routes, evidence, digest, batch.said_at, at, body, *where)
                for (key, digest, body), at in placed
            ]
        else:
            self._rows += [  # SQLite's driver takes a bytearray much faster than bytes
                (k, kind, routes, evidence, d, at, bytearray(b)) for (k, d, b), at in placed
            ]

    def add_visit(self, visit: Visit) -> None:
        """The address's routes are filled in at the commit, when all have had their say."""
        capture = visit.capture
        evidence = self.add_evidence(capture) if capture else None
        page = Batch("page", visit.packed, evidence, address=visit.address)
        page.said_at = self.said_at(capture) if capture else None
        page.redirected = visit.redirected
        self.add(page)
        self.frontier.record(visit, evidence)

    def sibling_page(self) -> bytes | None:
        """What this run's item pages are compressed against, once there is one."""
        sibling = self._archive.siblings.get(None)
        return sibling.page if sibling else None

    def keep_listing(self, request: int, evidence: int) -> None:
        self._listings[request] = evidence

    def kept_listing(self, request: int) -> int | None:
        """The evidence of the interrupted run's reply to this request."""
        found = self.db.value("SELECT evidence FROM listings WHERE request = ?", [request])
        return int(found) if found else None

    def flush_if_due(self) -> None:
        if (
            len(self._rows) + len(self._sightings) + self.frontier.pending >= _FLUSH_ROWS
            or self._archive.pending_bytes >= _FLUSH_BYTES
            or time.monotonic() - self._flushed_at >= _FLUSH_SECONDS
        ):
            self.flush()

    def flush(self) -> None:
        evidence, rows, sightings = self._evidence, self._rows, self._sightings
        listings = list(self._listings.items())
        self._evidence, self._rows, self._sightings, self._listings = [], [], [], {}
        with self.db.transaction(durable=False):
            self._archive.write()
            columns = "id, observed_at, url, status, hash, headers, route, file"
            self.db.insert("evidence", columns, evidence)
            self.db.insert("staged", _ROW, rows)
            self.db.insert("staged", SIGHTING, sightings)
            self.db.insert("listings", "request, evidence", listings, "ON CONFLICT DO NOTHING")
            self.frontier.write()
            self.hints.write()
        # A slow crawl needs no cache, and hundreds of them may share a process.
        if len(evidence) + len(rows) < _FEW_ROWS and time.monotonic() >= self._release_at:
            self.db.release_memory()
            self._release_at = time.monotonic() + _RELEASE_SECONDS
        self._flushed_at = time.monotonic()

    def index(self) -> None:
        """Once, late: sorting a million keys is quicker than keeping them sorted."""
        self.db.define(f"CREATE INDEX IF NOT EXISTS {{staging}}staged_by_key ON staged ({BRIEF})")

    def keys_read(self, keys: Sequence[str]) -> set[str]:
        """Those of `keys` that this run has a reading of. Call `flush` and `index` first."""
        sql = "SELECT key FROM staged WHERE kind IN ('page', 'row') AND key IN ()"
        return {key for (key,) in self.db.among(sql, keys)}

    def spend(self) -> None:
        """Within the commit's transaction, so that no later run can commit it again."""
        self.db.execute("DELETE FROM meta WHERE name = 'staging'")

    def discard(self) -> None:
        with suppress(LedgerError):  # the run has committed, and the next one drops what is left
            self.db.drop_staging(_TABLES)

    def close(self) -> None:
        self._archive.close()
        if not self.head.fingerprint:  # no later run could resume it
            self.discard()
