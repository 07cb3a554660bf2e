"""The sources that a dashboard shows, by name."""

import os
from typing import Any

from stocktake.ledger.opening import Location, check_shared
from stocktake.source import Source, SourceLike, load_source
from stocktake.source.folders import Failure, Sources, is_one, load_sources


class Served:
    def __init__(self, given: Sources, db: Location) -> None:
        is_path = isinstance(given, str | os.PathLike)  # a folder is listed at each reading
        self.given: list[Any] = [given] if is_path or is_one(given) else [*given]  # type: ignore[misc]
        self.db = db
        self._named: dict[str, SourceLike] = {}
        sources, failures = self.read()
        if not sources:
            raise failures[0].error

    def read(self) -> tuple[list[Source], list[Failure]]:
        """Anew each time, so a file that is added to a folder or mended needs no restart."""
        sources, failures = load_sources(self.given)
        check_shared(self.db, len(sources))
        self._named |= {source.name: source.file or source for source in sources}
        return sources, failures

    @property
    def are_several(self) -> bool:
        return len(self._named) > 1

    def load(self, name: str) -> Source | None:
        if name not in self._named:
            self.read()
        return load_source(self._named[name]) if name in self._named else None
