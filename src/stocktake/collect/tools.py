"""Everything that is made from a source file, before a request is sent or a byte written."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from stocktake.collect.parsers import parsers_of, salt_of
from stocktake.collect.visiting import Visitor
from stocktake.discover import Planner, plan_route
from stocktake.extract import Extractor
from stocktake.model.errors import SourceError
from stocktake.source import Source
from stocktake.source.secrets import Secrets


class Tools:
    """Making one finds every mistake in the file."""

    def __init__(self, source: Source, clock: Callable[[], float] = time.time) -> None:
        if not source.routes:
            fix = "Add a [routes.NAME] table, or give it rows with `stocktake ingest`."
            raise SourceError(source.file, "routes", f"there is none to collect by. {fix}")
        self.source, self.clock = source, clock
        self.secrets = Secrets(source)
        self.extractor = Extractor(source)
        self.parsers = parsers_of(source, self.extractor)
        salt = salt_of(source, self.parsers)
        self.visitor = Visitor(source, self.extractor, self.secrets, salt, clock)
        self.planners({}, clock())

    @property
    def fetches_pages(self) -> bool:
        return any((r.link or r.sitemap) and not r.list_only for r in self.source.routes.values())

    def planners(self, plans: Mapping[str, dict[str, Any]], now: float) -> dict[str, Planner]:
        resolved = self.secrets.resolved
        return {
            name: plan_route(resolved, name, plans.get(name, {}), now) for name in resolved.routes
        }
