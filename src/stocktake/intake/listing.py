"""What the caller says of a route, and how much of that the rows bear out."""

from collections.abc import Mapping

from msgspec import Struct, field

from stocktake.model.alerts import Alert
from stocktake.model.routes import RouteOutcome, SliceOutcome

SHOWN = 10  # problems named, of each kind


class Troubles(Struct):
    count: int = 0
    first: list[str] = field(default_factory=list)

    def add(self, said: str) -> None:
        self.count += 1
        if len(self.first) < SHOWN:
            self.first.append(said.rstrip("."))

    def __str__(self) -> str:
        more = [f"and {self.count - SHOWN:,} more"] if self.count > SHOWN else []
        return "; ".join([*self.first, *more]) + "."


class Listed(Struct):
    """One route of a run from outside."""

    name: str
    bit: int
    complete: bool = False  # on the caller's word
    total: int | None = None
    rows: int = 0
    is_short: bool = False  # against earlier runs, and with no other gap
    bad_rows: Troubles = field(default_factory=Troubles)
    gaps: Troubles = field(default_factory=Troubles)

    def weigh(
        self,
        listed: Mapping[int, int],
        unread: Mapping[int, int],
        fewest: int,
        span: tuple[float, float],
    ) -> tuple[RouteOutcome, list[Alert]]:
        """The run's keys and its unread addresses are counted by the routes that listed them."""
        found = sum(n for some in (listed, unread) for by, n in some.items() if by >> self.bit & 1)
        self._note_if_short(found, sum(n for by, n in listed.items() if by), fewest)
        return self._outcome(found, *span), self._alerts(found)

    def _note_if_short(self, found: int, found_by_all: int, fewest: int) -> None:
        """`fewest` is the least that an ordinary run lists."""
        if not self.complete:
            return
        if self.total is not None:
            if found < self.total:
                self.gaps.add(f"it has {found:,} items, and the total is {self.total:,}")
        elif found_by_all < fewest and not self.gaps.count:
            self.is_short = True
            self.gaps.add(
                f"it has {found:,} items, far fewer than usual, so it may be cut short. "
                "If the catalog did shrink, give the site's own count as the total"
            )

    def _outcome(self, found: int, started_at: float, finished_at: float) -> RouteOutcome:
        faults = [*self.gaps.first]
        if self.bad_rows.count:
            faults.append(f"{self.bad_rows.count:,} of its rows could not be read")
        return RouteOutcome(
            found=found,
            claimed=self.total,
            claim_exact=self.total is not None,
            duplicates=max(self.rows - found, 0),
            complete=self.complete and not faults and found > 0,
            unresolved=[
                SliceOutcome(
                    slice=self.name, found=found, stop="error", resolved=False, detail=said
                )
                for said in faults[:1]
            ],
            unreadable=self.bad_rows.count,
            sample=not self.complete,
            mechanism=self.name,
            started_at=started_at,
            finished_at=finished_at,
        )

    def _alerts(self, found: int) -> list[Alert]:
        alerts = []
        if self.gaps.count or not (found or self.bad_rows.count):
            why = self.gaps if self.gaps.count else "it gave no item."
            alerts.append(
                Alert(
                    kind="route_incomplete",
                    route=self.name,
                    message=f"The route {self.name} is incomplete: {why}",
                    next_step="Check the scraper. Nothing is retired for being absent from it.",
                    level=self.gaps.count,
                    tell="never" if self.is_short and found else "always",  # told as a drop
                )
            )
        if count := self.bad_rows.count:
            rows = "1 row was" if count == 1 else f"{count:,} rows were"
            alerts.append(
                Alert(
                    kind="bad_rows",
                    route=self.name,
                    message=f"{rows} left out: {self.bad_rows}",
                    next_step="The other rows were used, and nothing is retired for being absent.",
                    level=count,
                )
            )
        return alerts
