"""What became of a route in one run."""

from typing import Literal

from msgspec import Struct, field


class SliceOutcome(Struct, kw_only=True, omit_defaults=True):
    """One query of a route, or one file of a sitemap."""

    slice: str  # its filters or address, as in "price 10 to 19.99, brand = acme"
    found: int
    claimed: int | None = None
    pages: int = 0
    stop: str  # why its walk stopped; docs/routes.md lists the words
    resolved: bool
    detail: str = ""
    next_step: str = ""  # what would resolve it


class RouteOutcome(Struct, kw_only=True):
    found: int  # distinct items listed
    claimed: int | None = None  # the site's total for the whole route
    claim_exact: bool = False
    claim_approximate: bool = False  # with neither, the claim is a lower bound
    duplicates: int = 0  # rows that one walk gave more than once
    complete: bool
    may_be_capped: bool = False  # complete, but a cap would look the same, so it retires nothing
    unresolved: list[SliceOutcome] = field(default_factory=list)
    unreadable: int = 0  # rows that named no item
    sample: bool = False  # meant to list only a part, so falling short raises no alert
    kind: Literal["listing", "sitemap", "file"] = "listing"
    mechanism: str = ""
    cap: int | None = None  # the most rows that one query gives, declared or detected
    requests: int = 0
    started_at: float = 0.0
    finished_at: float = 0.0
    slices: list[SliceOutcome] = field(default_factory=list)
