"""What a run will take, told before the first one."""

import math

from stocktake.freshness.audit import sample_sizes
from stocktake.freshness.choice import SPREAD
from stocktake.model.freshness import Cost
from stocktake.model.text import span_text
from stocktake.model.times import DAY
from stocktake.source.contract import Contract

CHANGING = 0.02  # of pages in a day; real catalogs were between 0.001 and 0.055


def hinted_requests(pages: int, floor: float, span: float) -> int:
    """The pages that a daily run fetches once their ages have evened out."""
    days = span * (1 - SPREAD / 2) / DAY - 1
    if not pages or days <= 1:
        return pages
    read = 1 - (1 - CHANGING) * (1 - sample_sizes(pages, pages, floor)[0] / pages)
    return round(pages * read / (1 - math.pow(1 - read, days)))


def cost_of(
    listing: int, pages: int, hinted: int, terms: Contract, span: float, interval: float
) -> Cost:
    """`hinted` of the `pages` have a hint. `listing` is in requests, and `interval` in seconds."""
    full = listing + pages
    daily = full - hinted + hinted_requests(hinted, terms.current_floor, span)
    return Cost(full, round(full * interval, 1), daily, round(daily * interval, 1))


def in_words(cost: Cost) -> str:
    about = "at least" if cost.is_least else "about"

    def taken(requests: int, seconds: float) -> str:
        time = f" ({span_text(seconds)} at the allowed pace)" if seconds >= 1 else ""
        return f"{about} {requests:,} request{'s' * (requests != 1)}{time}"

    first = taken(cost.requests, cost.seconds)
    if cost.daily_requests == cost.requests:
        return f"A run takes {first}."
    return (
        f"The first run takes {first}. With hints, a day then takes "
        f"{taken(cost.daily_requests, cost.daily_seconds)}, if {CHANGING:.0%} of pages change."
    )
