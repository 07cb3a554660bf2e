"""A ledger in one SQLite file, with one writer at a time and any number of readers."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from operator import itemgetter
from pathlib import Path
from types import MappingProxyType
from typing import Any

from stocktake.ledger.database import BATCH, Database, Row
from stocktake.model.errors import LedgerBusy, LedgerError, StocktakeError, UsageError

_OLDEST = 3, 35  # RETURNING and DROP COLUMN; UPDATE FROM and 32,766 parameters came just before
_NOT_A_LEDGER = "is not a stocktake ledger. Name another with --db."
_CACHE_KB = 32_000
_ROWS_AT_ONCE = 100  # in one statement: a quarter less time to append, but more to upsert


def _check_version() -> None:
    if sqlite3.sqlite_version_info < _OLDEST:
        raise LedgerError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and a ledger needs "
            f"{_OLDEST[0]}.{_OLDEST[1]} or later. Use a Python that brings its own, such as one "
            "from `uv python install` or python.org, or keep the ledger in PostgreSQL."
        )


def _is_empty(rows: Sequence[Row], at: int) -> bool:
    return list(map(itemgetter(at), rows)).count(None) == len(rows)


class SQLite(Database):
    words = MappingProxyType(
        {
            "key": "TEXT",
            "blob": "BLOB",
            "real": "REAL",
            "id": "INTEGER",
            "clustered": "WITHOUT ROWID",
            "staging": "staging.",
            "scratch": "",
        }
    )

    def __init__(self, path: Path, *, write: bool) -> None:
        self.name, self.path = str(path), path
        _check_version()
        if write:
            self._refuse_other_files()
        # Staged rows have a file of their own, so that the ledger doesn't keep their room.
        self._staging_path = Path(f"{path.resolve()}-staging")
        self._staging_open = False
        self._lock = self._take_lock() if write else None
        try:
            self._connection = sqlite3.connect(
                f"{path.resolve().as_uri()}?mode={'rwc' if write else 'ro'}",
                uri=True,
                timeout=30,
                isolation_level=None,
                check_same_thread=False,  # one thread at a time, but not always the same one
            )
        except sqlite3.Error as error:
            self._unlock()
            raise self._explained(error) from error

    def _refuse_other_files(self) -> None:
        """Before the lock is taken, so that nothing is left beside someone else's file."""
        if self.path.is_file():
            with suppress(LedgerError), closing(SQLite(self.path, write=False)) as reader:
                if not (reader.is_empty() or reader.has_table("meta")):
                    raise UsageError(f"{self.name} {_NOT_A_LEDGER}")

    def _take_lock(self) -> Any:
        import filelock

        if not self.path.resolve().parent.is_dir() or self.path.is_dir():
            raise UsageError(f"{self.name} can't be a ledger. Name a file in a folder that exists.")
        lock = filelock.FileLock(f"{self.path.resolve()}-lock", timeout=0, thread_local=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise LedgerBusy(f"Another run holds {self.name}. Try again when it ends.") from None
        except OSError as error:
            raise LedgerError(f"{self.name} can't be written: {error.strerror}.") from error
        return lock

    def _unlock(self) -> None:
        if self._lock:
            self._lock.release()

    def prepare(self) -> None:
        """Only once the file is known to be a ledger, or empty: this changes it."""
        for pragma in (
            "page_size = 8192",
            "journal_mode = WAL",
            f"cache_size = -{_CACHE_KB}",
            "wal_autocheckpoint = 8000",
            "journal_size_limit = 100000000",
            "threads = 2",
        ):
            self.rows(f"PRAGMA {pragma}")

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        try:
            return self._connection.execute(sql, parameters).rowcount
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def scan(
        self, sql: str, parameters: Sequence[Any] = (), size: int = BATCH
    ) -> Iterator[list[Row]]:
        try:
            cursor = self._connection.execute(sql, parameters)
            while found := cursor.fetchmany(size):
                yield found
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def insert(self, table: str, columns: str, rows: Sequence[Row], conflict: str = "") -> None:
        if not rows:
            return
        # Python binds a None several times as slowly as a value.
        empty = [cell is None and _is_empty(rows, at) for at, cell in enumerate(rows[0])]
        marks = f"({','.join('NULL' if is_empty else '?' for is_empty in empty)})"
        if 0 < sum(empty) < len(empty) - 1:
            rows = list(map(itemgetter(*(at for at, no in enumerate(empty) if not no)), rows))
        else:
            marks = marks.replace("NULL", "?")
        whole = 0 if conflict else len(rows) - len(rows) % _ROWS_AT_ONCE
        cells = (
            list(chain.from_iterable(rows[at : at + _ROWS_AT_ONCE]))
            for at in range(0, whole, _ROWS_AT_ONCE)
        )
        try:
            for size, values in (_ROWS_AT_ONCE, cells), (1, rows[whole:]):
                sql = (
                    f"INSERT INTO {table} ({columns}) VALUES {','.join([marks] * size)} {conflict}"
                )
                self._connection.executemany(sql, values)
        except sqlite3.Error as error:
            raise self._explained(error) from error

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        self.execute(f"PRAGMA main.synchronous = {'FULL' if durable else 'NORMAL'}")
        with self._between("BEGIN IMMEDIATE"):
            yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._between("BEGIN"):
            yield

    @contextmanager
    def _between(self, begin: str) -> Iterator[None]:
        self.execute(begin)
        try:
            yield
            self.execute("COMMIT")
        except BaseException:
            with suppress(sqlite3.Error):  # a full disk has rolled it back already
                self._connection.rollback()
            raise

    def has_table(self, name: str) -> bool:
        return bool(self.rows("SELECT 1 FROM pragma_table_info(?) LIMIT 1", [name]))

    def is_empty(self) -> bool:
        return not self.rows("SELECT 1 FROM sqlite_master LIMIT 1")

    def columns(self, table: str) -> list[str]:
        return [name for (name,) in self.rows("SELECT name FROM pragma_table_info(?)", [table])]

    def release_memory(self) -> None:
        self.rows("PRAGMA shrink_memory")

    def open_staging(self) -> None:
        if not self._staging_open:
            self.execute("ATTACH ? AS staging", [str(self._staging_path)])
            self._staging_open = True
            # Appended pages are written once with a rollback journal, and twice with a WAL.
            for pragma in (
                "page_size = 16384",
                "journal_mode = TRUNCATE",
                "synchronous = NORMAL",
                f"cache_size = -{_CACHE_KB}",
            ):
                self.rows(f"PRAGMA staging.{pragma}")

    def drop_staging(self, tables: Iterable[str]) -> None:
        if self._staging_open:
            self.execute("DETACH staging")
            self._staging_open = False
        for suffix in "", "-journal":
            Path(f"{self._staging_path}{suffix}").unlink(missing_ok=True)

    def damage(self) -> list[str]:
        return [said for (said,) in self.rows("PRAGMA integrity_check(20)") if said != "ok"]

    def compact(self) -> None:
        self.execute("VACUUM")

    def copy_to(self, path: Path) -> None:
        """The snapshot that this connection is reading."""
        try:
            with closing(sqlite3.connect(path)) as copy:
                self._connection.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")  # one file, readable anywhere
        except sqlite3.Error as error:
            raise LedgerError(f"The backup can't be written: {error}.") from error

    def close(self) -> None:
        self._connection.close()
        self._unlock()

    def _explained(self, error: sqlite3.Error) -> StocktakeError:
        code = getattr(error, "sqlite_errorname", "")
        if code == "SQLITE_NOTADB":
            return UsageError(f"{self.name} {_NOT_A_LEDGER}")
        if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return LedgerError(
                f"{self.name} can't be written: the disk is full or failing ({error}). "
                "Earlier runs are intact. Make room, and the next run resumes this one."
            )
        if code.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
            return LedgerError(
                f"{self.name} can't be opened ({error}). Even a reader must be allowed to write in "
                "its folder, for SQLite's log. A copy from `stocktake backup` is readable anywhere."
            )
        if code.startswith("SQLITE_BUSY"):
            return LedgerBusy(f"Another program holds {self.name}. Try again when it ends.")
        return LedgerError(f"{self.name}: {error}.")
