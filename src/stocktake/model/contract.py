"""A delivery's coverage contract, as `contract.json` holds it, and the buyer's check of it."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from stocktake.model.alerts import Alert
from stocktake.model.coverage import Count, Coverage, OverlapCheck, SentinelCheck, Share
from stocktake.model.freshness import Freshness

Moment = Annotated[datetime, Meta(tz=True)]


class RouteTerms(Struct, frozen=True, kw_only=True):
    mechanism: str = ""
    filters: dict[str, Any] = field(default_factory=dict)  # the same in every request
    started_at: Moment | None = None
    finished_at: Moment | None = None
    found: Count = 0
    claimed: Count | None = None
    complete: bool = False
    sample: bool = False  # meant to list only a part


class Access(Struct, frozen=True, kw_only=True):
    """What every route shares. A catalog can differ by any of these."""

    login: bool = False
    proxy: bool = False
    region: str | None = None


class FieldTerms(Struct, frozen=True, kw_only=True):
    required: bool
    due: Count  # items whose value the run had to confirm
    unknown: Count  # of those, the ones that it did not, or that were left out
    left_out: Count = 0  # values unconfirmed for longer than `max_age`, and delivered as missing
    skipped: Count = 0  # of the due ones, on a hint: `freshness` answers for those
    coverage: Share | None = None
    empty: bool = False  # no delivered row has a value


class IncrementTerms(Struct, frozen=True):
    since: int  # the run whose delivery these rows bring up to date
    rows: Count


class Contract(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    stocktake: str = ""  # the version that wrote it
    source: str
    run: int  # the last that spoke of every item
    position: int | None = None  # the last of any kind, such as a retry or a review
    increment: IncrementTerms | None = None  # the other terms are of the whole catalog all the same
    scope: str
    scope_version: str
    key: str | tuple[str, ...]
    segment: str | None = None
    met: bool = False
    shortfalls: tuple[str, ...] = ()  # why it is not met
    method: str = ""
    routes: dict[str, RouteTerms] = field(default_factory=dict)
    access: Access | None = None  # None for rows from another collector
    overlap_check: OverlapCheck
    coverage: Coverage
    freshness: Freshness | None = None  # None without hints
    fields: dict[str, FieldTerms] = field(default_factory=dict)
    sentinels: SentinelCheck | None = None
    alerts: tuple[Alert, ...] = ()  # standing
    accepted_alerts: tuple[Alert, ...] = ()
    measured_at: Moment
    delivered_at: Moment
    expires_at: Moment
    floor: Share | None = None
    segment_floor: Share | None = None
    field_floor: Share = 0.95
    current_floor: Share | None = None  # as are the next, only with hints
    max_page_age: str | None = None
    min_routes: int = 2
    max_age: str = "8d"
    cadence: str | None = None
    remedy: str | None = None
    files: dict[str, str] = field(default_factory=dict)  # each data file's SHA-256
    page_sha256: str = ""  # of contract.html


class Check(Struct, frozen=True):
    name: Literal["files", "rows", "figures", "page", "floors", "expiry", "value"]
    ok: bool
    message: str


class Verification(Struct, frozen=True, kw_only=True):
    ok: bool
    statement: str
    # Of contract.json, or of a proof. Nothing in it can show that it was not rewritten whole,
    # but this can, when the seller sends it separately.
    sha256: str
    checks: tuple[Check, ...]
