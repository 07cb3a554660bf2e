"""The item addresses of a run: which routes listed each, and what came of fetching it."""

from collections.abc import Iterable, Sequence

import msgspec

from stocktake.ledger.database import Database, Row, replacing
from stocktake.model.observation import encode_json
from stocktake.model.staged import KnownPage, Visit

_VISITED = "id, address, routes, outcome, failure, status, evidence, redirected"
_ADD_ROUTES = "ON CONFLICT (address) DO UPDATE SET routes = frontier.routes | excluded.routes"
_decode_known = msgspec.msgpack.Decoder(KnownPage).decode


class Frontier:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._last_id = int(db.value("SELECT MAX(id) FROM frontier") or 0)
        self._taken = 0
        self._links: dict[str, int] = {}
        self._ranks: list[Row] = []
        self._visits: dict[str, Row] = {}
        self._known: dict[str, Row] = {}

    @property
    def pending(self) -> int:
        return len(self._links)

    def add(self, addresses: Iterable[str], routes: int = 0) -> None:
        links = self._links
        for address in addresses:
            links[address] = links.get(address, 0) | routes

    def add_ranks(self, routes: int, addresses: Sequence[str], position: int) -> None:
        self._ranks += [(routes, address, at) for at, address in enumerate(addresses, position)]

    def record(self, visit: Visit, evidence: int | None) -> None:
        self._last_id += 1
        failure = encode_json(visit.failure) if visit.failure else None
        status = visit.capture.status if visit.capture else None
        outcome = visit.outcome, failure, status, evidence, int(visit.redirected)
        self._visits[visit.address] = self._last_id, visit.address, 0, *outcome
        if known := visit.known:
            self._known[visit.address] = visit.address, known.hash, msgspec.msgpack.encode(known)

    def take(self, most: int) -> list[tuple[str, KnownPage | None]]:
        """The next written addresses that nobody has fetched, with what is known of each."""
        rows = self._db.rows(
            "SELECT f.id, f.address, p.known FROM frontier f "
            "LEFT JOIN pages p ON p.address = f.address "
            "WHERE f.id > ? AND f.outcome IS NULL ORDER BY f.id LIMIT ?",
            [self._taken, most],
        )
        if rows:
            self._taken = rows[-1][0]
        return [(address, known and _decode_known(known)) for _, address, known in rows]

    def rewind(self) -> None:
        """Addresses that were passed over have been put back. All visits must be written."""
        self._taken = 0

    def waiting(self) -> int:
        return int(self._db.value("SELECT COUNT(*) FROM frontier WHERE outcome IS NULL"))

    def listed(self, addresses: Iterable[str]) -> list[str]:
        sql = "SELECT address FROM frontier WHERE routes <> 0 AND address IN ()"
        return [address for (address,) in self._db.among(sql, addresses)]

    def capped(self) -> int:
        """The pages whose list of variants may be cut short."""
        return int(self._db.value("SELECT COUNT(*) FROM frontier WHERE outcome = 'capped'"))

    def write(self) -> None:
        """Call it within a transaction."""
        links = [(at, *link) for at, link in enumerate(self._links.items(), self._last_id + 1)]
        ranks, visits, known = self._ranks, list(self._visits.values()), list(self._known.values())
        self._links, self._ranks, self._visits, self._known = {}, [], {}, {}
        self._last_id += len(links)
        self._db.insert("frontier", "id, address, routes", links, _ADD_ROUTES)
        self._db.insert("ranks", "routes, address, position", ranks)
        outcome = replacing("address", "outcome, failure, status, evidence, redirected")
        self._db.insert("frontier", _VISITED, visits, outcome)
        columns = "address, hash, known"
        self._db.insert("pages", columns, known, replacing("address", columns))
