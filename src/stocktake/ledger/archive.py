"""The page archive: bodies by their SHA-256, as the site gzipped them or against a sibling."""

import hashlib
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import deflate
import zstandard

from stocktake.ledger.database import Database, Row
from stocktake.ledger.stores import Bodies, BodyPlace
from stocktake.model.http import GZIP_MAGIC
from stocktake.model.staged import Capture

_LEVEL = 2  # a third less time than the default, for a few percent in size
_CHUNK_BYTES = 2_000_000
_DICTIONARY_BYTES = range(2_000, 1_000_000)  # a shorter page teaches nothing; a longer one is slow
_DICTIONARIES_KEPT = 16
_DAMAGE = zstandard.ZstdError, deflate.DeflateError, ValueError, MemoryError


def _as_dictionary(page: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(page, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


class Sibling:
    """A page that others of its kind are compressed against."""

    def __init__(self, page: bytes) -> None:
        self.page, self.hash = page, hashlib.sha256(page).hexdigest()
        self.compressor = zstandard.ZstdCompressor(_LEVEL, dict_data=_as_dictionary(page))


class Archive:
    def __init__(self, db: Database, bodies: Bodies) -> None:
        self.db, self.bodies = db, bodies
        self._readers: dict[str | None, zstandard.ZstdDecompressor] = {}

    def get(self, content_hash: str) -> bytes | None:
        sql = "SELECT hash, dictionary, store FROM archived WHERE hash = ?"
        places = [BodyPlace(*row) for row in self.db.rows(sql, [content_hash])]
        packed = self.bodies.get(places)[0] if places else None
        if packed is None:
            return None
        try:
            if packed[:2] == GZIP_MAGIC:
                return bytes(deflate.gzip_decompress(packed))
            return self._reader(places[0].dictionary).decompress(packed)
        except _DAMAGE:  # or its dictionary is lost
            return None

    def _reader(self, dictionary: str | None) -> zstandard.ZstdDecompressor:
        if dictionary not in self._readers:
            page = self.get(dictionary) if dictionary else None
            if len(self._readers) >= _DICTIONARIES_KEPT:
                self._readers.clear()
            self._readers[dictionary] = zstandard.ZstdDecompressor(
                dict_data=_as_dictionary(page) if page else None
            )
        return self._readers[dictionary]

    def size(self) -> int:
        return int(self.db.value("SELECT COUNT(*) FROM archived"))

    def starting_with(self, prefix: str) -> list[str]:
        """Up to two hashes, which is enough to tell whether a prefix names one."""
        sql = "SELECT hash FROM archived WHERE hash >= ? AND hash < ? ORDER BY hash LIMIT 2"
        return [found for (found,) in self.db.rows(sql, [prefix, prefix + "g"])]

    def cite(self, evidence: Iterable[int | None]) -> None:
        """Keep this evidence, though a later run supersedes it."""
        sql = "UPDATE evidence SET cited = 1 WHERE cited = 0 AND id IN ()"
        self.db.among(sql, filter(None, evidence))

    def pin(self, evidence: Iterable[int]) -> None:
        """Keep the pages of this evidence for good."""
        self.db.among(
            "UPDATE archived SET pinned = 1 WHERE pinned = 0 AND hash IN "
            "(SELECT hash FROM evidence WHERE id IN ())",
            evidence,
        )


class ArchiveWriter:
    """Compresses on another thread, a chunk at a time, while the caller goes on fetching."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._thread = ThreadPoolExecutor(1, "stocktake-archive")
        self._plain = zstandard.ZstdCompressor(_LEVEL)
        self.siblings: dict[str | None, Sibling] = {}  # by route; None for item pages
        self._waiting: dict[str, Capture] = {}
        self._waiting_bytes = 0
        self._rows: dict[str, Row] = {}
        self._jobs: list[Future[list[tuple[str, bytes]]]] = []
        self._ready: list[tuple[str, bytes]] = []
        self.pending_bytes = 0

    def add(self, capture: Capture) -> None:
        if capture.body and capture.hash and capture.hash not in self._rows:
            self._waiting[capture.hash] = capture
            self._waiting_bytes += len(capture.body)
            self.pending_bytes += len(capture.body)
            if self._waiting_bytes >= _CHUNK_BYTES:
                self._submit()

    def _submit(self) -> None:
        waiting, self._waiting, self._waiting_bytes = self._waiting, {}, 0
        sql = "SELECT hash FROM archived WHERE hash IN ()"
        for (stored,) in self._archive.db.among(sql, waiting):
            del waiting[stored]
        groups: dict[zstandard.ZstdCompressor, dict[str, bytes]] = {}
        for name, capture in waiting.items():
            body = capture.body or b""
            is_gzip = capture.compressed and body.startswith(GZIP_MAGIC)
            sibling = None if is_gzip else self.siblings.get(capture.route)
            is_plain = capture.status == 200 and not capture.compressed
            teaches = not sibling and is_plain and len(body) in _DICTIONARY_BYTES
            if teaches:
                self.siblings[capture.route] = Sibling(body)
            self._rows[name] = name, sibling and sibling.hash, capture.observed_at, int(teaches)
            if capture.compressed:
                self._ready.append((name, body))
            else:
                groups.setdefault(sibling.compressor if sibling else self._plain, {})[name] = body
        self._jobs += [self._thread.submit(_compress, *group) for group in groups.items()]

    def write(self) -> None:
        """Store all that was added. Call it within a transaction."""
        self._submit()
        jobs, ready, rows = self._jobs, self._ready, self._rows
        self._jobs, self._ready, self._rows, self.pending_bytes = [], [], {}, 0
        if not rows:
            return
        store = self._archive.bodies.current_store()
        packed = ready + [page for job in jobs for page in job.result()]
        places = [BodyPlace(name, rows[name][1], store) for name, _ in packed]
        self._archive.bodies.put(places, [body for _, body in packed])
        columns = "hash, dictionary, stored_at, pinned, store"
        self._archive.db.insert("archived", columns, [(*row, store) for row in rows.values()])

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)


def _compress(
    compressor: zstandard.ZstdCompressor, bodies: dict[str, bytes]
) -> list[tuple[str, bytes]]:
    # One call for all, so that this thread waits for the interpreter's lock only once.
    packed = compressor.multi_compress_to_buffer(list(bodies.values()))
    return [(name, packed[at].tobytes()) for at, name in enumerate(bodies)]
