"""Finds and opens the ledger of one source, or those of several."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias, TypeVar

from stocktake.ledger.ledger import Ledger, open_ledger
from stocktake.model.errors import StocktakeError, UsageError
from stocktake.source import Source, SourceLike, load_source
from stocktake.source.folders import Failure, Sources, is_one, load_sources

Location: TypeAlias = str | os.PathLike[str] | None
_T = TypeVar("_T")


def locate(source: Source, db: Location) -> str:
    """By default, NAME.db beside the source file."""
    return os.fspath(db or Path(source.file).parent / f"{source.name}.db")


@contextmanager
def reading(source: SourceLike, db: Location) -> Iterator[tuple[Source, Ledger]]:
    loaded = load_source(source)
    with open_ledger(loaded, locate(loaded, db)) as ledger:
        yield loaded, ledger


@contextmanager
def writing(source: SourceLike, db: Location) -> Iterator[tuple[Source, Ledger]]:
    """Take the lock of a ledger that exists already."""
    with reading(source, db) as (loaded, _):
        pass
    with open_ledger(loaded, locate(loaded, db), write=True) as ledger:
        yield loaded, ledger


class Ledgers:
    """A lone source's error is raised. Among several it joins `failures`."""

    def __init__(self, sources: Sources, db: Location) -> None:
        self.several, self.db = not is_one(sources), db
        self.sources, self.failures = load_sources(sources)
        if not self.sources:
            raise self.failures[0].error
        check_shared(db, len(self.sources))

    def each(self, ask: Callable[[Ledger], _T]) -> list[tuple[Source, _T]]:
        """One ledger is open at a time, so a folder of any size needs few files."""
        answers = []
        for source in self.sources:
            try:
                with reading(source, self.db) as (_, ledger):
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
