"""What every route's planner offers to the run that drives it."""

from abc import ABC, abstractmethod
from typing import Any, Literal

from msgspec import Struct

from stocktake.discover.keys import Keys
from stocktake.discover.scope import mechanism_of
from stocktake.model.alerts import Alert
from stocktake.model.http import Request, Response
from stocktake.model.pages import Listing
from stocktake.model.routes import RouteOutcome, SliceOutcome
from stocktake.source.routes import Route


class Ask(Struct, frozen=True, eq=False):
    """A request to send. Hand this same object back with the reply."""

    request: Request
    kind: Literal["listing", "sitemap", "facet", "file"] = "listing"
    axis: str = ""  # of a facet
    position: int = 0  # the rank of the page's first row in its query's order
    # Above 0 when the same request is sent again on purpose: an earlier reply won't do.
    attempt: int = 0


class Planner(ABC):
    """The route is over when `ask` gives None and every earlier ask has been received."""

    def __init__(self, name: str, route: Route, now: float) -> None:
        self.name, self.route = name, route
        self._keys = Keys()
        self._requests = self._unreadable = 0
        self._started_at = self._finished_at = now

    @property
    def found(self) -> int:
        return len(self._keys)

    def ask(self) -> Ask | None:
        """The next request that can go now."""
        ask = None if self._budget_spent else self._next()
        self._requests += ask is not None
        return ask

    def receive(self, ask: Ask, response: Response, listing: Listing) -> None:
        self._finished_at = max(self._finished_at, response.fetched_at)
        self._take(ask, response, listing)

    @abstractmethod
    def outcome(self) -> RouteOutcome:
        """The route so far. One that was stopped early is not complete."""

    def memory(self) -> dict[str, Any]:
        """What the next run should know, as JSON."""
        return {}

    def alerts(self) -> list[Alert]:
        outcome = self.outcome()
        if outcome.complete or outcome.sample:
            return []
        first, more = outcome.unresolved[0], len(outcome.unresolved) - 1
        claim = f" of {outcome.claimed:,}" if outcome.claim_exact else ""
        others = f" {more:,} more slice{'s are' if more > 1 else ' is'} unresolved." if more else ""
        where = "" if first.slice == EVERYTHING else f"{first.slice}: "
        message = (
            f"Route {self.name} is incomplete, with {outcome.found:,}{claim} items: "
            f"{where}{first.detail}.{others}"
        )
        if outcome.claim_exact and outcome.claimed:
            level = max(0.0, 1 - outcome.found / outcome.claimed)
        else:
            level = len(outcome.unresolved) / max(len(outcome.slices), 1)
        alert = Alert(
            kind="route_incomplete",
            message=message,
            next_step=first.next_step,
            route=self.name,
            level=round(level, 2),
        )
        return [alert]

    def notices(self) -> list[Alert]:
        return [
            Alert(kind=kind, message=f"Route {self.name} {text}.", route=self.name)
            for kind, text in self._remarks().items()
        ]

    @abstractmethod
    def _next(self) -> Ask | None: ...

    @abstractmethod
    def _take(self, ask: Ask, response: Response, listing: Listing) -> None: ...

    def _remarks(self) -> dict[str, str]:
        remarks = {}
        if self._budget_spent and self.outcome().sample:
            remarks["route_budget"] = f"stopped at its budget of {self._requests:,} requests"
        if self._unreadable:
            remarks["unreadable_rows"] = f"has rows that name no item: {self._unreadable:,}"
        return remarks

    @property
    def _budget_spent(self) -> bool:
        return self._requests == self.route.budget

    def _outcome(self, slices: list[SliceOutcome], duplicates: int) -> RouteOutcome:
        unresolved = [part for part in slices if not part.resolved]
        return RouteOutcome(
            found=self.found,
            duplicates=duplicates,
            complete=not unresolved,
            unresolved=unresolved,
            unreadable=self._unreadable,
            sample=bool(unresolved) and all(part.stop == "budget" for part in unresolved),
            kind="sitemap" if self.route.sitemap else "listing",
            mechanism=mechanism_of(self.route),
            requests=self._requests,
            started_at=self._started_at,
            finished_at=self._finished_at,
            slices=slices,
        )


EVERYTHING = "everything"  # the label of a query with no filter


def failure_text(response: Response, listing: Listing) -> str:
    failure = listing.failure or response.failure
    if failure is None:
        return ""
    return f"{failure.reason}: {failure.detail}" if failure.detail else failure.reason
