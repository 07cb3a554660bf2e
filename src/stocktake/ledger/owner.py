"""Whose ledger it is: the source's name, and the file that has been writing under that name."""

import os
from pathlib import Path

from stocktake.ledger.database import Database
from stocktake.ledger.schema import read_meta, write_meta
from stocktake.ledger.sqlite import SQLite
from stocktake.model.errors import SourceError, UsageError
from stocktake.source import Source, load_source


def check_owner(db: Database, source: Source) -> None:
    owner = read_meta(db, "source")
    if owner != source.name:
        raise UsageError(
            f"{db.name} is the ledger of {owner!r}, not of {source.name!r}. "
            "Give each source a file of its own, or put the source's name back."
        )
    other = _other_file(db, source)
    if other and not _is_same_catalog(source, other):
        raise SourceError(
            source.file,
            "name",
            f"{other.file} is called {source.name!r} too, and {db.name} is its ledger. "
            "Give this source another name. If it replaces that file, remove or rename that one.",
        )


def record_owner(db: Database, source: Source) -> None:
    """A file that was moved, renamed or removed hands its ledger on."""
    if source.file and not _other_file(db, source):
        path = Path(source.file).resolve()
        # Relative to the ledger, so that a copy of their folder is a source of its own.
        folder = _folder(db)
        spelled = os.path.relpath(path, folder) if folder.anchor == path.anchor else str(path)
        spelled = os.fsencode(spelled).decode(errors="replace")
        if read_meta(db, "file") != spelled:
            write_meta(db, "file", spelled)


def _folder(db: Database) -> Path:
    return db.path.resolve().parent if isinstance(db, SQLite) else Path()


def _other_file(db: Database, source: Source) -> Source | None:
    """The file that owns the ledger, if it is another one and still claims the name."""
    recorded = source.file and read_meta(db, "file")
    if not recorded:
        return None
    path = (_folder(db) / recorded).resolve()
    if path == Path(source.file).resolve():
        return None
    try:
        other = load_source(path)
    except SourceError:
        return None
    return other if other.name == source.name else None


def _is_same_catalog(one: Source, other: Source) -> bool:
    """Two files may read one catalog differently, as when a selector is tried in a copy."""
    if not (one.routes or other.routes):  # only their names say whose rows they are given
        return one.scope == other.scope and Path(one.file).name == Path(other.file).name
    return _requests(one) == _requests(other)


def _requests(source: Source) -> object:
    routes = [(r.address, r.match, r.files, r.params, r.json) for r in source.routes.values()]
    http = source.http
    return routes, http.headers, http.proxy, http.region, source.login
