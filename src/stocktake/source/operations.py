"""The `[alerts]` and `[archive]` tables."""

from decimal import Decimal
from typing import Literal, TypeAlias

from stocktake.source.table import Mistake, Table, check_duration

When: TypeAlias = Literal[
    "changes", "drops", "rises", "under", "sold_out", "back_in_stock", "new", "gone", "returned"
]


class Watched(Table, frozen=True, kw_only=True):
    """A kind of change to be told of."""

    when: When = "changes"
    field: str | None = None
    by: Decimal = Decimal(0)  # at least this share of the previous value
    than: str | None = None  # the field that has my price
    to: str | int | float | bool | None = None
    keys: tuple[str | int, ...] = ()

    def __post_init__(self) -> None:
        if (self.field is None) == (self.when in ("changes", "drops", "rises", "under")):
            raise Mistake(
                "field", "changes, drops, rises and under need one; the others take none."
            )
        if (self.than is None) == (self.when == "under"):
            raise Mistake("than", 'it goes with when = "under", as in than = "my_price".')
        if self.by < 0 or (self.when != "rises" and self.by > 1):
            raise Mistake("by", f"{self.by} is not a share. For 10%, write 0.1.")
        if self.by and self.when not in ("drops", "rises", "under"):
            raise Mistake("by", 'it goes with when = "drops", "rises" or "under".')


class Alerts(Table, frozen=True, kw_only=True):
    notify: tuple[str, ...] = ()
    every: str | None = None
    watch: tuple[Watched, ...] = ()

    def __post_init__(self) -> None:
        check_duration("every", self.every)


class Archive(Table, frozen=True, kw_only=True):
    keep: str = "14d"
    store: str | None = None

    def __post_init__(self) -> None:
        check_duration("keep", self.keep)
