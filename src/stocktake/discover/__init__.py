"""Plans a route's requests: pages in, next requests out. It touches no network."""

from stocktake.discover.memory import with_verdicts
from stocktake.discover.plan import plan_route
from stocktake.discover.planner import Ask, Planner
from stocktake.discover.scope import fixed_filters, mechanism_of, scope_of

__all__ = [
    "Ask",
    "Planner",
    "fixed_filters",
    "mechanism_of",
    "plan_route",
    "scope_of",
    "with_verdicts",
]
