"""Copies a ledger into an empty one, in either database, and reads the copy back to check it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import Struct
from xxhash import xxh3_128_intdigest

from stocktake.ledger.database import Row
from stocktake.ledger.ledger import Ledger, open_ledger
from stocktake.ledger.schema import read_meta
from stocktake.ledger.sqlite import SQLite
from stocktake.ledger.stores import BodyPlace
from stocktake.ledger.views import refresh_views
from stocktake.model.errors import LedgerError, StocktakeError, UsageError

# Every table of `schema.py` but those that say where bodies are, which the copy decides for itself.
TABLES = (
    *("meta", "attempts", "runs", "former_rules", "items", "presence", "profiles", "history"),
    *("evidence", "pages", "hints", "unread", "recovered"),
)
# An unfinished run and the views stay with the database that they were made in.
_KEPT = {"meta": "WHERE name <> 'staging' AND name NOT LIKE 'view %'"}
_ARCHIVED = "hash, dictionary, store, stored_at, pinned, kept_until"
_PAGES_AT_ONCE = 100
_encode = msgspec.msgpack.Encoder().encode


class Copied(Struct, kw_only=True):
    ledger: str  # the copy; holds no password
    runs: int
    items: int
    pages: int
    rows: int  # written, read back and compared
    pages_missing: int  # the original lists them, and its store no longer has them


class _Sum(Struct):
    """Of rows in any order."""

    count: int = 0
    digest: int = 0

    def add(self, rows: Sequence[Row]) -> None:
        self.count += len(rows)
        self.digest += sum(map(xxh3_128_intdigest, map(_encode, rows)))


def copy_ledger(original: Ledger, copy: Ledger, *, self_contained: bool = False) -> Copied:
    """Call it within a transaction of the copy. A self-contained one keeps its pages inside it."""
    if copy.db.rows("SELECT 1 FROM attempts UNION ALL SELECT 1 FROM runs LIMIT 1"):
        raise UsageError(f"{copy.db.name} holds a ledger already. Copy to a new place.")
    copy.db.execute("DELETE FROM meta")
    counts = {table: _copy_table(original, copy, table) for table in TABLES}
    store = None if self_contained else copy.archive.bodies.current_store()
    pages = _copy_pages(original, copy, store)
    refresh_views(copy.db, copy.source)
    return Copied(
        ledger=copy.db.name,
        runs=counts["runs"],
        items=counts["items"],
        pages=pages,
        rows=sum(counts.values()) + pages,
        pages_missing=original.archive.size() - pages,
    )


def copy_to_file(original: Ledger, path: Path) -> None:
    """One SQLite file that needs nothing beside it, written over an empty one."""
    try:
        with open_ledger(original.source, str(path), write=True) as copy:
            with copy.db.transaction():
                copy_ledger(original, copy, self_contained=True)
            copy.db.rows("PRAGMA journal_mode = DELETE")
    finally:
        Path(f"{path.resolve()}-lock").unlink(missing_ok=True)


def is_older_backup(path: Path, ledger: Ledger) -> bool:
    """It is not opened as a ledger, which would migrate one of an earlier format."""
    if Path(f"{path.resolve()}-lock").exists() or Path(f"{path.resolve()}-wal").exists():
        return False  # it has been used as a ledger
    runs = "SELECT run, kind, started_at, finished_at FROM runs"
    try:
        with closing(SQLite(path, write=False)) as other:
            is_ours = read_meta(other, "source") == ledger.source.name
            return is_ours and set(other.rows(runs)) <= set(ledger.db.rows(runs))
    except StocktakeError:
        return False


def _copy_table(original: Ledger, copy: Ledger, table: str) -> int:
    columns, written = ", ".join(copy.db.columns(table)), _Sum()
    for rows in original.db.scan(f"SELECT {columns} FROM {table} {_KEPT.get(table, '')}"):
        copy.db.insert(table, columns, rows)
        written.add(rows)
    _compare(written, copy.db.scan(f"SELECT {columns} FROM {table}"), copy, table)
    return written.count


def _copy_pages(original: Ledger, copy: Ledger, store: int | None) -> int:
    written = _Sum()
    for pages in _pages(original):
        places = [BodyPlace(name, dictionary, store) for name, dictionary, *_ in pages]
        copy.archive.bodies.put(places, [page[-1] for page in pages])
        rows = [(*place, *page[2:-1]) for place, page in zip(places, pages, strict=True)]
        copy.db.insert("archived", _ARCHIVED, rows)
        written.add(pages)
    _compare(written, _pages(copy), copy, "pages")
    return written.count


def _pages(ledger: Ledger) -> Iterator[list[Row]]:
    """Each as its hash, dictionary, time, pins and compressed body."""
    for rows in ledger.db.scan(f"SELECT {_ARCHIVED} FROM archived", size=_PAGES_AT_ONCE):
        bodies = ledger.archive.bodies.get([BodyPlace(*row[:3]) for row in rows])
        yield [(*row[:2], *row[3:], body) for row, body in zip(rows, bodies, strict=True) if body]


def _compare(written: _Sum, batches: Iterable[list[Row]], copy: Ledger, what: str) -> None:
    read = _Sum()
    for rows in batches:
        read.add(rows)
    if read != written:
        raise LedgerError(
            f"The {what} in {copy.db.name} differ from the original's: {written.count:,} rows were "
            f"written, and {read.count:,} read back. The copy was discarded."
        )
