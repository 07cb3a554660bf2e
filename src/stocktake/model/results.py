"""What reading a ledger gives."""

from operator import attrgetter
from typing import Any, Literal

import msgspec
from msgspec import Struct

from stocktake.model.alerts import Alert
from stocktake.model.items import Status, Verdict
from stocktake.model.notebook import html_table
from stocktake.model.observation import Reason
from stocktake.model.report import ItemCounts

STATUS = "_status"  # the field under which removals are held


class ExportRow(Struct, gc=False, array_like=True):
    key: str
    values: bytes  # a JSON object, without the missing ones
    status: str
    unknown: dict[str, float | None]  # field -> when it was last confirmed
    last_seen_at: float | None
    currencies: dict[str, str] | None = None  # by price field


class Change(Struct, gc=False):
    """One line of the change feed. A new item is one line, with all its values."""

    run: int
    key: str
    kind: Literal["new", "changed", "correction", "reverted", "gone", "returned", "out_of_scope"]
    field: str | None = None
    previous_value: Any = None
    value: Any = None
    observed_at: str | None = None
    source_url: str | None = None
    content_hash: str | None = None
    # Of a price, or of a new item's prices: the ISO code if it is known, else the page's sign.
    currency: str | None = None
    previous_currency: str | None = None


class Observed(Struct, kw_only=True):
    """One field of one item in one run, with its evidence."""

    run: int
    field: str
    value: Any
    previous_value: Any
    decision: Literal["changed", "unchanged", "unknown"]
    reason: Reason | Literal["ok"] = "ok"
    detail: str = ""
    held_value: Any = None
    verdict: Verdict | None = None  # a person's; `observed_at` is then when it was given
    recovered_by: int | None = None  # the replay that read it, later, from this run's page
    observed_at: str
    source_url: str | None = None
    http_status: int | None = None
    content_hash: str | None = None
    file: str | None = None  # that it was ingested from
    parser_version: str | None = None
    currency: str | None = None  # of `value` or `held_value`, as in a `Change`
    previous_currency: str | None = None


class Why(Struct):
    key: str
    status: Status
    values: dict[str, Any]
    observations: list[Observed]  # oldest first

    def _repr_html_(self) -> str:
        columns = ["run", "observed_at", "field", "decision", "value", "currency"]
        columns += "reason", "source_url"
        rows = map(attrgetter(*columns), self.observations)
        return html_table(columns, rows, f"{self.key} is {self.status}.")


class HeldChange(Struct, kw_only=True):
    key: str
    segment: str
    before: Any
    after: Any
    currency: str | None = None
    source_url: str | None = None
    content_hash: str | None = None


class HeldGroup(Struct, kw_only=True):
    """The changes to one field that are held for one cause. Removals are the field `_status`."""

    field: str
    cause: str  # a gate's, or "outage" or "scope"
    why: str = ""
    count: int = 0
    changes: list[HeldChange] = msgspec.field(default_factory=list)  # the first of them


class Review(Struct, kw_only=True):
    """What waits for a verdict or, once one is given, what it settled."""

    held: list[HeldGroup] = msgspec.field(default_factory=list)
    alerts: list[Alert] = msgspec.field(default_factory=list)
    notices: list[Alert] = msgspec.field(default_factory=list)  # told or accepted, and still so
    rejected: list[HeldGroup] = msgspec.field(default_factory=list)  # earlier, and still shown
    verdict: Literal["accept", "reject"] | None = None
    run: int | None = None  # the run that records the verdict


class BacktestDay(Struct, kw_only=True):
    """One snapshot, as a run."""

    day: int  # from 1
    date: str | None  # if the files' names give one
    file: str
    items: ItemCounts = msgspec.field(default_factory=ItemCounts)
    alerts: list[Alert] = msgspec.field(default_factory=list)
    new_alerts: list[str] = msgspec.field(
        default_factory=list
    )  # the ids that the day before lacked
    held: list[HeldGroup] = msgspec.field(default_factory=list)
    refused: str | None = None  # why the file could not be taken


class Backtest(Struct, kw_only=True):
    source: str
    days: list[BacktestDay] = msgspec.field(default_factory=list)
