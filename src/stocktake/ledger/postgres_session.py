"""One connection to PostgreSQL: its settings, its lock, and its errors as stocktake's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.types.numeric import IntLoader

from stocktake.ledger.database import Row
from stocktake.ledger.postgres_address import shown_address
from stocktake.model.errors import LedgerBusy, LedgerError, UsageError
from stocktake.model.staged import digest_of

# The address may override these. With them, a server that vanishes is noticed in two minutes.
_DEFAULTS = {
    "connect_timeout": "15",
    "fallback_application_name": "stocktake",
    "keepalives_idle": "60",
    "keepalives_interval": "10",
    "keepalives_count": "6",
}
_SETTINGS = {
    "jit": "off",  # compiling costs more than it saves on statements as plain as these
    "work_mem": "128MB",
    "maintenance_work_mem": "256MB",
    "cursor_tuple_fraction": "1",  # a cursor is read to its end
    "default_statistics_target": "10",
    "extra_float_digits": "3",
    "default_transaction_isolation": "read committed",
    # A machine that vanishes gives up its lock in two minutes.
    "tcp_keepalives_idle": "60",
    "tcp_keepalives_interval": "10",
    "tcp_keepalives_count": "6",
}
_LOCK_WAIT = "1s"  # long enough for the server to notice that the holder was killed
_RESUME = "Committed runs are intact, and the next run resumes an unfinished one."


class Connection:
    def __init__(self, parameters: dict[str, str], schema: str) -> None:
        self.name = f"{shown_address(parameters)} (schema {schema})"
        self._schema = schema
        chosen = _DEFAULTS | parameters | {"client_encoding": "UTF8"}
        try:
            # A prepared statement would keep a plan that was made when its table was small.
            self._connection = psycopg.connect(
                psycopg.conninfo.make_conninfo("", **chosen),
                autocommit=True,
                prepare_threshold=None,
                cursor_factory=psycopg.RawCursor,
            )
        except (psycopg.Error, ValueError) as error:
            said = f"Can't connect to {shown_address(parameters)}: {_first_line(error)}."
            raise LedgerError(said) from None
        try:
            self._configure()
        except BaseException:
            self.close()
            raise

    def _configure(self) -> None:
        encoding = self._connection.info.parameter_status("server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise UsageError(
                f"{self.name} has the encoding {encoding}, which can't hold every site's text. "
                "Make a database with: createdb --encoding UTF8 --template template0 NAME"
            )
        self._connection.adapters.register_loader("numeric", IntLoader)  # only sums of integers
        settings = _SETTINGS | {"search_path": quoted(self._schema)}
        self.run(
            "SELECT set_config(name, value, false) "
            "FROM unnest($1::text[], $2::text[]) AS settings (name, value)",
            [list(settings), list(settings.values())],
        )

    def lock(self) -> None:
        """Become the schema's one writer, until the connection ends."""
        with suppress(LedgerError):  # not every server's platform has it
            self.run("SET client_connection_check_interval = '250ms'")
        number = digest_of(self._schema.encode())
        with self._explaining():
            try:
                self._connection.execute(
                    f"SET LOCAL lock_timeout = '{_LOCK_WAIT}'; SELECT pg_advisory_lock({number})"
                )
            except psycopg.errors.LockNotAvailable:
                said = f"Another run holds {self.name}. Try again when it ends."
                raise LedgerBusy(said) from None

    @property
    def in_transaction(self) -> bool:
        return self._connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> psycopg.Cursor[Row]:
        with self._explaining():
            return self._connection.execute(sql, parameters or None)

    def copy(self, target: str, types: Sequence[int], rows: Sequence[Row]) -> None:
        statement = f"COPY {target} FROM STDIN (FORMAT BINARY)"
        with self._explaining(), self._connection.cursor().copy(statement) as copy:
            copy.set_types(types)
            for row in rows:
                copy.write_row(row)

    @contextmanager
    def between(self, begin: str) -> Iterator[None]:
        try:
            self.run(begin)
            yield
            # After an error that someone caught, the server would answer COMMIT by rolling back.
            if self.run("COMMIT").statusmessage != "COMMIT":
                raise LedgerError(f"{self.name} rolled a transaction back. {_RESUME}")
        except BaseException:
            with suppress(psycopg.Error):
                self._connection.rollback()
            raise

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            said = _first_line(error)
            if self._connection.closed:
                said = f"The connection to {self.name} was lost: {said}. {_RESUME}"
            elif isinstance(error, psycopg.errors.DiskFull):
                said = f"{self.name} can't be written: the disk is full. {_RESUME}"
            else:
                said = f"{self.name}: {said}."
            raise LedgerError(said) from error


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _first_line(error: Exception) -> str:
    """The later lines are hints, or quote a row."""
    line = str(error).partition("\n")[0].removeprefix("connection failed: ")
    return " ".join(line.split()).rstrip(".")
