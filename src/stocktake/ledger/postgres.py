"""A ledger in a PostgreSQL database, in a schema of its own, with one writer at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from itertools import count, islice
from types import MappingProxyType
from typing import Any

from stocktake.ledger import postgres_text as text
from stocktake.ledger.database import BATCH, Database, Row
from stocktake.ledger.postgres_session import Connection, quoted
from stocktake.model.errors import LedgerError
from stocktake.model.staged import digest_of

_TEXT_OID = 25
_NAME_BYTES = 63  # PostgreSQL cuts a longer name short
_FEW_ROWS = 200  # no plan is slow on so few
_RELATIONS = (
    "SELECT relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = ?"
)


def schema_of(source: str) -> str:
    name = f"stocktake_{source}".encode()
    if len(name) <= _NAME_BYTES:
        return name.decode()
    return f"{name[: _NAME_BYTES - 17].decode(errors='ignore')}_{digest_of(name):016x}"


class Postgres(Database):
    words = MappingProxyType(
        {
            "key": 'TEXT COLLATE "C"',  # ordered by its bytes, as in SQLite
            "blob": "BYTEA",
            "real": "DOUBLE PRECISION",
            "id": "BIGINT",
            # Room for a second version of each row on its page, so an update touches no index.
            "clustered": "WITH (fillfactor = 45)",
            "staging": "",
            "scratch": "WITH (autovacuum_enabled = off)",  # dropped before cleaning it could pay
        }
    )

    def __init__(self, parameters: dict[str, str], source: str, *, write: bool) -> None:
        self.schema = schema_of(source)
        self._session = Connection(parameters, self.schema)
        self.name = self._session.name
        self._types: dict[tuple[str, str], list[int]] = {}
        self._written: Counter[str] = Counter()  # rows, since the table was last analysed
        self._analysed: Counter[str] = Counter()  # rows, before that
        self._cursors = count()
        try:
            if write:
                self._session.lock()
            sql = "SELECT has_schema_privilege(oid, 'USAGE') FROM pg_namespace WHERE nspname = ?"
            if self.value(sql, [self.schema]) is False:
                raise LedgerError(f"This user may not use {self.name}. Its owner can GRANT USAGE.")
        except BaseException:
            self.close()
            raise

    @cached_property
    def _scratch(self) -> str:
        """A locked-down database gives no right to temporary tables; the schema is ours, though."""
        may = self.value("SELECT has_database_privilege(current_database(), 'TEMPORARY')")
        return "TEMPORARY" if may else "UNLOGGED"

    def create(self) -> None:
        # IF NOT EXISTS would need the right to make a schema, even where one was made for us.
        if not self.rows("SELECT 1 FROM pg_namespace WHERE nspname = ?", [self.schema]):
            self.execute(f"CREATE SCHEMA {quoted(self.schema)}")
        self.define(text.LONG_TEXTS)

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        return int(self._run(sql, parameters).rowcount)

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return self._fetch(self._run(sql, parameters))

    def among(self, sql: str, members: Iterable[Any], *first: Any) -> list[Row]:
        found: list[Row] = []
        remaining = iter(members)
        while some := list(islice(remaining, BATCH)):
            found += self.rows(sql.replace("IN ()", "= ANY(?)"), [*first, self._array(some)])
        return found

    def batches(
        self, sql: str, parameters: Sequence[Any] = (), after: str | int = ""
    ) -> Iterator[list[Row]]:
        """By one cursor: asked page by page, the planner may scan the whole table for each."""
        return self.scan(sql, [*parameters, after])

    def scan(
        self, sql: str, parameters: Sequence[Any] = (), size: int = BATCH
    ) -> Iterator[list[Row]]:
        name = f"scan_{next(self._cursors)}"
        hold = "" if self._session.in_transaction else "WITH HOLD"
        self.execute(f"DECLARE {name} NO SCROLL CURSOR {hold} FOR {sql}", parameters)
        while found := self._fetch(self._session.run(f"FETCH {size} FROM {name}")):
            yield found
        self._session.run(f"CLOSE {name}")  # an abandoned one ends with its transaction or session

    def insert(self, table: str, columns: str, rows: Sequence[Row], conflict: str = "") -> None:
        if not rows:
            return
        types = self._types_of(table, columns)
        for at, name in enumerate(columns.split(", ")):
            if types[at] == _TEXT_OID:
                indexed = name in text.INDEXED
                spell = self._stored_key if indexed else text.escape
                rows = text.respelled(rows, at, spell, indexed=indexed)
        if conflict:
            incoming = f"incoming_{digest_of(f'{table} {columns} {types}'.encode()):x}"
            self._session.run(
                f"CREATE {self._scratch} TABLE IF NOT EXISTS {incoming} AS "
                f"SELECT {columns} FROM {table} WITH NO DATA; TRUNCATE {incoming}"
            )
            self._session.copy(incoming, types, rows)
            self._session.run(f"INSERT INTO {table} ({columns}) TABLE {incoming} {conflict}")
        else:
            self._session.copy(f"{table} ({columns})", types, rows)
        self._written[table] += len(rows)

    def transaction(self, *, durable: bool = True) -> AbstractContextManager[None]:
        hurried = "" if durable else "; SET LOCAL synchronous_commit = off"
        return self._session.between(f"BEGIN{hurried}")

    def snapshot(self) -> AbstractContextManager[None]:
        return self._session.between("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")

    def has_table(self, name: str) -> bool:
        return bool(self.rows(f"{_RELATIONS} AND relname = ?", [self.schema, name]))

    def is_empty(self) -> bool:
        return not self.rows(f"{_RELATIONS} LIMIT 1", [self.schema])

    def columns(self, table: str) -> list[str]:
        described = self._session.run(f"SELECT * FROM {table} LIMIT 0").description
        return [column.name for column in described or ()]

    def open_staging(self) -> None:
        """They are beside the others."""

    def drop_staging(self, tables: Iterable[str]) -> None:
        names = list(tables)
        self._session.run(f"DROP TABLE IF EXISTS {', '.join(names)}")
        for name in names:
            del self._written[name], self._analysed[name]

    def close(self) -> None:
        self._session.close()

    def _run(self, sql: str, parameters: Sequence[Any]) -> Any:
        self._analyse(sql)
        first, *rest = sql.split("?", len(parameters))
        numbered = first + "".join(f"${number}{part}" for number, part in enumerate(rest, 1))
        sought = [self._sought(one) if isinstance(one, str) else one for one in parameters]
        return self._session.run(numbered, sought)

    def _analyse(self, sql: str) -> None:
        """Tell the planner of a table that has doubled: the server's own sampling comes too late.

        Joins that are planned for empty tables take quadratic time on full ones.
        """
        for table, written in self._written.items():
            if written > max(_FEW_ROWS, self._analysed[table]) and f" {table} " in f"{sql} ":
                self._session.run(f"ANALYZE (SKIP_LOCKED) {table}")
                self._analysed[table] += written
                self._written[table] = 0

    def _types_of(self, table: str, columns: str) -> list[int]:
        if (table, columns) not in self._types:
            described = self._session.run(f"SELECT {columns} FROM {table} LIMIT 0").description
            self._types[table, columns] = [column.type_code for column in described or ()]
        return self._types[table, columns]

    def _fetch(self, cursor: Any) -> list[Row]:
        if not (result := cursor.pgresult).nfields:
            return []
        rows = cursor.fetchall()
        for at in range(result.nfields):
            if result.ftype(at) == _TEXT_OID:
                rows = text.respelled(rows, at, self._original)
        return list(rows)

    def _array(self, members: list[Any]) -> "_Spelled":
        """As a literal, which takes the column's type and is far quicker to write than a list."""
        if not isinstance(members[0], str):
            return _Spelled("{" + ",".join(str(n) for n in members if n is not None) + "}")
        spelled = (self._sought(m).replace("\\", "\\\\").replace('"', '\\"') for m in members)
        return _Spelled('{"' + '","'.join(spelled) + '"}')

    def _sought(self, value: str) -> str:
        if isinstance(value, _Spelled):
            return str(value)
        short = text.short_form(value)
        return short if short and self._whole(short) else text.escape(value)

    def _stored_key(self, value: str) -> str:
        if not (short := text.short_form(value)):
            return text.escape(value)
        sql = "INSERT INTO long_texts VALUES ($1, $2) ON CONFLICT DO NOTHING"
        self._session.run(sql, [short, text.escape(value)])
        return short

    def _original(self, stored: str) -> str:
        return text.unescape((text.is_short_form(stored) and self._whole(stored)) or stored)

    def _whole(self, short: str) -> str | None:
        sql = "SELECT whole FROM long_texts WHERE short = $1"
        found = self._session.run(sql, [short]).fetchone()
        return found[0] if found else None


class _Spelled(str):
    """Text that is already as the server is to get it."""
