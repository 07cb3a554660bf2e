"""Several sources as one: files, folders of them, or both."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from msgspec import Struct

from stocktake.model.errors import SourceError, StocktakeError, UsageError
from stocktake.source.catalog import Source
from stocktake.source.load import SourceLike, load_source, read_document
from stocktake.source.table import Mistake

Sources: TypeAlias = SourceLike | Iterable[SourceLike]


class Failure(Struct, frozen=True):
    """A source that could not be read or run. Among several, it stops no other."""

    source: str  # its name, or its file's
    file: str
    error: StocktakeError


def is_one(sources: Sources) -> bool:
    """A folder or a list counts as several whatever is in it, so that output keeps its shape."""
    if isinstance(sources, str | os.PathLike):
        return not os.path.isdir(sources)
    return isinstance(sources, Source | Mapping)


def listed(sources: Sources) -> list[SourceLike]:
    """Each source once, with a folder's files in the order of their names."""
    is_single = isinstance(sources, str | os.PathLike | Source | Mapping)
    given: list[SourceLike] = [sources] if is_single else list(sources)  # type: ignore[list-item,arg-type]
    found: dict[object, SourceLike] = {}
    for one in given:
        if not isinstance(one, str | os.PathLike):
            found[id(one)] = one
            continue
        for file in _files_in(Path(one)) if os.path.isdir(one) else [os.fspath(one)]:
            found.setdefault(os.path.realpath(file), file)
    if not found:
        raise UsageError("Name at least one source file, or a folder of them.")
    return list(found.values())


def load_sources(sources: Sources, twins: bool = False) -> tuple[list[Source], list[Failure]]:
    """A lone file's mistake is raised. Among several it is returned, beside the good ones.

    Rows name their source, so two can have one name only with `twins`.
    """
    loaded: dict[object, Source] = {}
    failures = []
    for one in listed(sources):
        try:
            source = load_source(one)
            if twin := loaded.get(source.name.casefold()):
                problem = (
                    f"{twin.file or 'another source'} is called {twin.name!r} too. Rename one."
                )
                raise SourceError(source.file, "name", problem)
            loaded[id(source) if twins else source.name.casefold()] = source
        except SourceError as error:
            if is_one(sources):
                raise
            failures.append(Failure(Path(error.file).name or "a source", error.file, error))
    return list(loaded.values()), failures


def _files_in(folder: Path) -> list[str]:
    files = [
        str(file)
        for file in sorted(folder.iterdir())
        if file.suffix.lower() == ".toml" and file.name[0] != "." and file.name != "pyproject.toml"
    ]
    if not files:
        raise UsageError(f"The folder {folder} holds no source file, whose name ends in .toml.")
    documents = {}
    for file in files:
        with suppress(Mistake, RecursionError):  # told when the file is loaded
            documents[file] = read_document(file)
    extended = {os.path.realpath(folder / str(d.get("extends"))) for d in documents.values()}
    # A file with no name that others extend holds what they share, and is no source itself.
    nameless = [file for file, document in documents.items() if "name" not in document]
    shared = {file for file in nameless if os.path.realpath(file) in extended}
    return [file for file in files if file not in shared]
