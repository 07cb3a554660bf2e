"""Where the archive's compressed bodies are: in the ledger, or in the stores that it has used.

A body is written before the row that cites it commits, and deleted after that row is gone for
good. So a crash can leave a file that nothing cites, but never a row without its file.
"""

import re
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from stocktake.ledger.database import Database
from stocktake.ledger.folders import DiskFolder, Folder, S3Folder, side_by_side
from stocktake.model.errors import LedgerError, SourceError
from stocktake.source import Source
from stocktake.source.secrets import Secrets

_MARKER = "stocktake.txt"  # tells a store that is not there from one that lacks a page
_MARKER_TEXT = b"The page archive of a stocktake ledger. Read a page with `stocktake page`.\n"
_S3 = re.compile(r"s3://[\w.-]+(/[^?#]*)?")


class BodyPlace(NamedTuple):
    """The columns of `archived` that say where a body is."""

    hash: str
    dictionary: str | None
    store: int | None  # None is the ledger's own table

    @property
    def file(self) -> str:
        # The same page against another dictionary is other bytes, which a backup may still cite.
        against = f".{self.dictionary[:16]}" if self.dictionary else ""
        return f"{self.hash[:2]}/{self.hash}{against}.zst"


class Bodies:
    def __init__(self, db: Database, source: Source) -> None:
        self._db, self._source = db, source
        self._folders: dict[int, Folder] = {}

    def current_store(self) -> int | None:
        """The store that the source file names, which is recorded on its first use.

        Call it within a transaction.
        """
        address = self._source.archive.store
        if not address:
            return None
        known = self._db.rows("SELECT id, address, folder FROM stores ORDER BY id DESC")
        for number, remembered, name in known:
            if remembered == address:
                self._folder(number)
                return int(number)
            if self._marked(address, name):  # it was moved here
                self._db.execute("UPDATE stores SET address = ? WHERE id = ?", [address, number])
                return int(number)
        # A folder of its own, since two ledgers in one would drop each other's pages.
        number, name = len(known) + 1, f"{self._source.name}-{secrets.token_hex(4)}"
        _open(self._source, address, name).put([(_MARKER, _MARKER_TEXT)])
        self._db.insert("stores", "id, address, folder", [(number, address, name)])
        return number

    def put(self, places: Sequence[BodyPlace], bodies: Sequence[bytes]) -> None:
        """The places are all in one store."""
        pairs = zip(places, bodies, strict=True)
        if places and (store := places[0].store):
            self._folder(store).put([(place.file, body) for place, body in pairs])
        else:
            self._db.insert("bodies", "hash, body", [(place.hash, body) for place, body in pairs])

    def get(self, places: Sequence[BodyPlace]) -> list[bytes | None]:
        inside = [place.hash for place in places if not place.store]
        found: dict[str, bytes | None]
        found = dict(self._db.among("SELECT hash, body FROM bodies WHERE hash IN ()", inside))
        outside = [(place, self._folder(place.store)) for place in places if place.store]
        found.update(side_by_side(lambda at: (at[0].hash, at[1].get(at[0].file)), outside))
        return [found.get(place.hash) for place in places]

    def drop(self, hashes: Sequence[str]) -> None:
        """Call it before their rows are deleted. A store's files wait for `sweep`."""
        self._db.among("DELETE FROM bodies WHERE hash IN ()", hashes)
        self._db.among(
            "INSERT INTO dropped (hash, dictionary, store) SELECT hash, dictionary, store "
            "FROM archived WHERE store IS NOT NULL AND hash IN ()",
            hashes,
        )

    def sweep(self) -> None:
        """Delete the files of dropped pages. Only a writer may, and outside any transaction."""
        for (store,) in self._db.rows("SELECT DISTINCT store FROM dropped"):
            for rows in self._db.scan(
                "SELECT hash, dictionary, store FROM dropped d WHERE store = ? AND NOT EXISTS "
                "(SELECT 1 FROM archived a WHERE a.hash = d.hash AND a.store = d.store "
                "AND COALESCE(a.dictionary, '') = COALESCE(d.dictionary, ''))",  # it came back
                [store],
            ):
                self._folder(store).delete([BodyPlace(*row).file for row in rows])
            self._db.execute("DELETE FROM dropped WHERE store = ?", [store])

    def are_all_inside(self) -> bool:
        return not (self._source.archive.store or self._db.rows("SELECT 1 FROM stores LIMIT 1"))

    def _folder(self, number: int) -> Folder:
        if number not in self._folders:
            sql = "SELECT address, folder FROM stores WHERE id = ?"
            ((address, name),) = self._db.rows(sql, [number])
            now = self._source.archive.store
            moved = self._marked(now, name) if now and now != address else None
            if not (folder := moved or self._marked(address, name)):
                raise LedgerError(
                    f"The page archive is not in {address}, which has no {name}/{_MARKER}. "
                    "If it was moved, set `store` under [archive] to its new place. "
                    "If it is lost, create that file to go on without its pages."
                )
            self._folders[number] = folder
        return self._folders[number]

    def _marked(self, address: str, name: str) -> Folder | None:
        folder = _open(self._source, address, name)
        return None if folder.get(_MARKER) is None else folder


def check_store(source: Source) -> None:
    """Refuse a store that could never work, before a run fetches anything. It sends nothing."""
    if source.archive.store:
        _open(source, source.archive.store, source.name)


def _open(source: Source, address: str, name: str) -> Folder:
    """`address` is as a source file spells it, and so holds no secret."""
    variables = Secrets(source, of=["archive"])
    filled = variables.fill(address)
    if _S3.fullmatch(filled):
        return S3Folder(
            f"{filled.rstrip('/')}/{name}", f"The page archive in {address}", variables.hide
        )
    if "://" in filled:
        problem = "name a folder or s3://BUCKET/PREFIX, and leave keys to the environment."
        raise SourceError(source.file, "archive.store", problem)
    return DiskFolder(Path(source.file).parent / Path(filled).expanduser() / name, address)
