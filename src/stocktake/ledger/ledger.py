"""Opens a source's ledger, and gives its parts."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from stocktake.ledger.archive import Archive
from stocktake.ledger.codec import dump, load
from stocktake.ledger.database import Database
from stocktake.ledger.exports import export_batches
from stocktake.ledger.items import Items
from stocktake.ledger.migrations import format_of, migrate, newest_format
from stocktake.ledger.owner import check_owner, record_owner
from stocktake.ledger.postgres_address import is_address, parse_address
from stocktake.ledger.presence import PresenceStore
from stocktake.ledger.runs import Moment, Runs
from stocktake.ledger.schema import read_meta, write_meta
from stocktake.ledger.sqlite import SQLite
from stocktake.ledger.stores import Bodies, check_store
from stocktake.ledger.views import refresh_views
from stocktake.model.errors import StocktakeError, UsageError
from stocktake.model.memory import Memory, Rules
from stocktake.model.results import ExportRow
from stocktake.source import Source

_T = TypeVar("_T")


class NoLedger(UsageError):
    """The source has not been run yet."""


class Ledger:
    def __init__(self, db: Database, source: Source) -> None:
        self.db, self.source = db, source
        self.presence = PresenceStore(db)
        self.runs = Runs(db, self.presence)
        self.archive = Archive(db, Bodies(db, source))
        self.items = Items(db, self.presence, self.archive)

    def memory(self) -> Memory:
        return msgspec.json.decode(read_meta(self.db, "memory") or "{}", type=Memory)

    def remember(self, memory: Memory, run: int | None = None) -> None:
        """`run` is the one that it was learnt in."""
        before = self.memory().rules
        if run and before != memory.rules:
            self.db.insert("former_rules", "run, rules", [(run, dump(before))])
        write_meta(self.db, "memory", dump(memory))

    def note(self, name: str, kind: type[_T]) -> _T | None:
        """A small record that belongs to no run."""
        text = read_meta(self.db, name)
        return load(text, kind) if text else None

    def keep_note(self, name: str, record: object) -> None:
        write_meta(self.db, name, dump(record))

    def rules_before(self, run: int) -> Rules | None:
        """If that run changed them, and they are now as it left them."""
        sql = "SELECT run, rules FROM former_rules WHERE run >= ? ORDER BY run LIMIT 2"
        found = self.db.rows(sql, [run])
        if not found or found[0][0] != run:
            return None
        before, *left = (msgspec.json.decode(rules, type=Rules) for _, rules in found)
        return before if not left or left[0] == self.memory().rules else None

    def rules_left_by(self, run: int) -> Rules:
        found = self.db.value(
            "SELECT rules FROM former_rules WHERE run > ? ORDER BY run LIMIT 1", [run]
        )
        return msgspec.json.decode(found, type=Rules) if found else self.memory().rules

    def export(
        self, *, as_of: Moment | None = None, everything: bool = False
    ) -> Iterator[list[ExportRow]]:
        run = None if as_of is None else self.runs.as_of(as_of)
        return export_batches(self.db, self.runs, run, everything)


@contextmanager
def open_ledger(source: Source, location: str, *, write: bool = False) -> Iterator[Ledger]:
    """A writer holds the ledger's lock. A reader sees one moment, and blocks no one."""
    if write:
        check_store(source)
    with ExitStack() as stack:
        db = stack.enter_context(closing(_connect(source, location, write)))
        found = format_of(db)
        if found:
            check_owner(db, source)
        if write:
            _bring_up_to_date(db, source, found)
            record_owner(db, source)
        else:
            if not found:
                raise _no_ledger(db.name)
            if found < newest_format():
                with open_ledger(source, location, write=True):
                    pass
            stack.enter_context(db.snapshot())
        ledger = Ledger(db, source)
        yield ledger
        if write:
            with suppress(StocktakeError):  # the work is committed, and the next writer tries again
                ledger.archive.bodies.sweep()


def _connect(source: Source, location: str, write: bool) -> Database:
    if is_address(location):
        parameters = parse_address(location)
        from stocktake.ledger.postgres import Postgres

        return Postgres(parameters, source.name, write=write)
    if not write and not Path(location).is_file():
        raise _no_ledger(location)
    return SQLite(Path(location), write=write)


def _no_ledger(location: str) -> NoLedger:
    return NoLedger(f"There is no ledger at {location} yet. `stocktake run` makes it.")


def _bring_up_to_date(db: Database, source: Source, found: int) -> None:
    if not found and not db.is_empty():
        raise UsageError(f"{db.name} is not a stocktake ledger. Name another with --db.")
    db.prepare()
    if found < newest_format():
        with db.transaction():
            migrate(db, found)
            refresh_views(db, source)
            write_meta(db, "source", source.name)
