"""The ledgers of one source or of several, where one that fails stops no other."""

import os
import sys
from collections.abc import Callable
from typing import TypeVar

from stocktake.api.ledgers import Location, reading
from stocktake.ledger import Ledger
from stocktake.model.errors import StocktakeError, UsageError
from stocktake.source import Source
from stocktake.source.folders import Failure, Sources, is_one, load_sources

_T = TypeVar("_T")
_AT_ONCE, _FILES_EACH = 256, 40
_ON_POSTGRESQL = 25  # of the 100 connections that a server allows by default


class Ledgers:
    """A lone source's error is raised. Among several it joins `failures`."""

    def __init__(self, sources: Sources, db: Location) -> None:
        self.several, self._db = not is_one(sources), db
        self.sources, self.failures = load_sources(sources)
        if not self.sources:
            raise self.failures[0].error
        check_shared(db, len(self.sources))

    def each(self, ask: Callable[[Ledger], _T]) -> list[tuple[Source, _T]]:
        """One ledger is open at a time, so a folder of any size needs few files."""
        answers = []
        for source in self.sources:
            try:
                with reading(source, self._db) as (_, ledger):
                    answers.append((source, ask(ledger)))
            except StocktakeError as error:
                if not self.several:
                    raise
                self.failures.append(Failure(source.name, source.file, error))
        if not answers:
            raise self.failures[-1].error
        return answers


def check_shared(db: Location, sources: int) -> None:
    if sources > 1 and db and "://" not in os.fspath(db):
        raise UsageError(
            f"{db} is the ledger of one source, and there are {sources:,}. Leave out --db and "
            "STOCKTAKE_DB, or name a PostgreSQL database, which holds any number."
        )


def most_at_once(db: Location) -> int:
    """How many sources may run at a time. Each keeps a few dozen files and sockets open."""
    most = _ON_POSTGRESQL if db else _AT_ONCE
    if sys.platform == "win32":
        return most
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = most * _FILES_EACH if hard == resource.RLIM_INFINITY else min(most * _FILES_EACH, hard)
    if 0 < soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return max(1, wanted // _FILES_EACH)
