"""Chooses the planner that a route needs."""

from typing import Any

from stocktake.discover.listings import ListingPlanner
from stocktake.discover.lists import ListPlanner
from stocktake.discover.planner import Planner
from stocktake.discover.sitemaps import SitemapPlanner
from stocktake.model.errors import SourceError
from stocktake.source import Source
from stocktake.source.table import Mistake


def plan_route(source: Source, name: str, memory: dict[str, Any], now: float) -> Planner:
    """Plan one run of a route. `memory` is what the last run's planner left, or empty."""
    route = source.routes[name]
    try:
        if route.file:
            return ListPlanner(name, route, now)
        if route.sitemap:
            return SitemapPlanner(name, route, memory, now)
        return ListingPlanner(source, name, memory, now)
    except Mistake as mistake:
        key = f"routes.{name}.{mistake.key}".rstrip(".")
        raise SourceError(source.file, key, mistake.problem) from None
