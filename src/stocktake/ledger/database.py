"""What the ledger needs of a database. Statements are plain SQL, and each `?` is a parameter."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any

Row = tuple[Any, ...]
BATCH = 2_000


class Database(ABC):
    """Its errors are `LedgerError`s."""

    name: str  # for messages; holds no password
    # The words in which table definitions differ: key, blob, real, id, clustered, staging and
    # scratch.
    words: Mapping[str, str]

    @abstractmethod
    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        """The number of rows that it changed."""

    @abstractmethod
    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]: ...

    @abstractmethod
    def scan(
        self, sql: str, parameters: Sequence[Any] = (), size: int = BATCH
    ) -> Iterator[list[Row]]:
        """A query's rows, `size` at a time. Its tables must not be written meanwhile."""

    @abstractmethod
    def insert(self, table: str, columns: str, rows: Sequence[Row], conflict: str = "") -> None:
        """Write many rows. `conflict` is an ON CONFLICT clause; no two of the rows conflict."""

    @abstractmethod
    def transaction(self, *, durable: bool = True) -> AbstractContextManager[None]:
        """One that is not durable survives a killed process, but perhaps not a power cut."""

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[None]:
        """Every read within it sees the ledger as of one moment."""

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def is_empty(self) -> bool: ...

    @abstractmethod
    def columns(self, table: str) -> list[str]: ...

    @abstractmethod
    def open_staging(self) -> None:
        """Make the staging tables reachable, if there are any."""

    @abstractmethod
    def drop_staging(self, tables: Iterable[str]) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """This also gives up a writer's lock."""

    def prepare(self) -> None:  # noqa: B027
        """Get ready to write, once the database is known to be a ledger, or empty."""

    def create(self) -> None:  # noqa: B027
        """Make what a new ledger needs besides its tables, in the transaction that makes those."""

    def damage(self) -> list[str]:
        """What the database itself finds wrong with its files."""
        return []

    def compact(self) -> None:  # noqa: B027
        """Give free room back to the disk, where that doesn't happen by itself."""

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        found = self.rows(sql, parameters)
        return found[0][0] if found else None

    def define(self, statements: str) -> None:
        for statement in statements.format_map(self.words).split(";"):
            if statement.strip():
                self.execute(statement)

    def among(self, sql: str, members: Iterable[Any], *first: Any) -> list[Row]:
        """Run a statement whose `IN ()` is to list `members`, after the parameters `first`."""
        found: list[Row] = []
        remaining = iter(members)
        while some := list(islice(remaining, BATCH)):
            listed = sql.replace("IN ()", f"IN ({','.join('?' * len(some))})")
            found += self.rows(listed, [*first, *some])
        return found

    def release_memory(self) -> None:  # noqa: B027 (a server keeps its own cache)
        """Let go of what is cached."""

    def batches(
        self, sql: str, parameters: Sequence[Any] = (), after: str | int = ""
    ) -> Iterator[list[Row]]:
        """Page through a query that is ordered by its first column, a key.

        Its last parameter is the key to start after. Rows that it has given may be written
        between batches.
        """
        while found := self.rows(f"{sql} LIMIT {BATCH}", [*parameters, after]):
            yield found
            if len(found) < BATCH:
                return
            after = found[-1][0]


def replacing(key: str, columns: str) -> str:
    """The clause that makes an insert overwrite the row with the same key."""
    others = [name for name in columns.split(", ") if name != key]
    return f"ON CONFLICT ({key}) DO UPDATE SET " + ", ".join(f"{n} = excluded.{n}" for n in others)
