"""What a route's walks have shown of the site, and so which of its totals can be believed."""

import math
from dataclasses import dataclass, field

from stocktake.model.http import Response
from stocktake.model.pages import Total

NOISE = 0.01  # a total may exceed its listing by under this share
FEW = 5
LEAST_RATIO = 0.75  # a listing further below its total than this is cut off, however usual
_HEAD = 500  # bytes in which a whole document opens, and a fragment does not


def is_round(count: int) -> bool:
    return count > 0 and count % 100 == 0


def is_few(missing: int, claimed: int) -> bool:
    return missing < NOISE * claimed or missing <= min(FEW, claimed // 10)


@dataclass(slots=True)
class Site:
    declared_cap: int | None = None
    # Sites change their caps, so last run's guides the plan and never vouches for an end.
    remembered_cap: int | None = None
    expected_size: int | None = None  # of a page: asked for, or remembered
    usual_ratio: float | None = None  # of rows found to rows claimed
    found_before: int = 0  # by the last complete run
    deepest_before: int = 0  # by the last run whose end no cap could explain
    vouched: int = 0  # a depth that a review took for the listing's true length
    states_exactness: bool = False  # the route has `total_exact_when`

    wall: int | None = None  # the depth at which this run met a cap
    deepest: int = 0  # the most distinct rows of any walk
    most_pages: int = 0
    largest_page: int = 0
    widest_page: int = 0  # with the rows that `match` leaves out
    wobble: int = 0  # the most that a page lacked, when another came after it
    usual_reply: Response | None = None  # one that had rows
    largest_total: int = 0
    probed: bool = False  # a walk has looked past its total
    closes_html: bool = False
    totals_run_low: bool = False
    working: set[str] = field(default_factory=set)  # axes seen to filter
    unusable: dict[str, str] = field(default_factory=dict)  # axis -> why

    @property
    def cap(self) -> int | None:
        if self.wall and self.wall >= self.deepest:
            return self.wall
        remembered = self.remembered_cap
        return self.declared_cap or (remembered if (remembered or 0) >= self.deepest else None)

    @property
    def page_size(self) -> int | None:
        """A full page's rows. Until a walk has a second page, the first may have been short."""
        if self.most_pages > 1:
            return self.largest_page
        return max(self.expected_size, self.largest_page) if self.expected_size else None

    def is_left_open(self, body: bytes) -> bool:
        """A page cut between two children of <body> shows it only beside those that close."""
        if b"<html" not in body[:_HEAD]:
            return False
        closes = body.rfind(b"</body") >= 0 or body.rfind(b"</html") >= 0
        self.closes_html |= closes
        return closes != self.closes_html

    def is_exact(self, total: Total | None) -> bool:
        """Whether a total is a count, and not the number at which counting stopped."""
        if total is None or total.kind != "exact":
            return False
        if self.states_exactness or total.count < max(self.largest_total, self.deepest):
            return True
        if total.count == self.cap:
            return False
        return not is_round(total.count) or total.count < (self.declared_cap or 0)

    def tolerates(self, missing: int, claimed: int) -> bool:
        """Whether a whole route may be this far short of its total."""
        if self.usual_ratio is None or missing < NOISE * claimed:
            return is_few(missing, claimed)
        return 1 - missing / claimed > max(self.usual_ratio - NOISE, LEAST_RATIO)

    def tolerates_in_slice(self, missing: int, claimed: int) -> bool:
        """The usual shortfall falls unevenly on slices. Their sum is judged as well."""
        usual = (1 - (self.usual_ratio or 1)) * claimed
        return missing < NOISE * claimed or missing <= max(FEW, usual + 3 * math.sqrt(usual))
