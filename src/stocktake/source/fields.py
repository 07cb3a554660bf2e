"""The `[item]` and `[fields]` tables."""

from decimal import Decimal
from typing import Any, Literal, TypeAlias

from msgspec import field

from stocktake.source.table import Mistake, Table, check_duration

FieldType: TypeAlias = Literal[
    "text",
    "price",
    "number",
    "integer",
    "boolean",
    "date",
    "url",
    "currency",
    "availability",
    "gtin",
]
NUMERIC = ("price", "number", "integer")


class Field(Table, frozen=True, kw_only=True):
    select: str | tuple[str, ...] = ()  # none: the column of the field's name
    type: FieldType = "text"
    required: bool = True
    absent_when: str | None = None
    allow_empty: bool = False  # in rows from outside, a null or an empty cell is a real value
    hidden: bool = False  # read text that the page's markup hides, too
    locale: str | None = None
    pattern: str | None = None
    many: bool = False
    ordered: bool = False
    min: Decimal | None = None
    max: Decimal | None = None
    volatile: bool = False
    scale: Decimal | None = None
    map: dict[str, Any] = field(default_factory=dict)
    currency: str | None = None
    origin: Literal["page", "row", "parent"] | None = field(default=None, name="from")
    refresh: str | None = None

    def __post_init__(self) -> None:
        check_duration("refresh", self.refresh)
        self._check_numbers()
        if self.currency is not None and self.type != "price":
            raise Mistake("currency", 'applies to prices. Add type = "price".')
        if self.ordered and not self.many:
            raise Mistake("ordered", "applies to lists. Add many = true.")

    def _check_numbers(self) -> None:
        for key, number in ("min", self.min), ("max", self.max), ("scale", self.scale):
            if number is not None and self.type not in NUMERIC:
                raise Mistake(key, 'applies to numbers. Add type = "price", "number" or "integer".')
            if number is not None and not (number.is_finite() and abs(number.adjusted()) < 40):
                raise Mistake(key, "must be a finite number of at most 40 digits.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise Mistake("min", "is above `max`, so no value could pass. Swap them.")
        if self.scale is not None and self.scale <= 0:
            raise Mistake("scale", "multiplies each number, so it must be above 0: 0.01 for cents.")

    @property
    def selectors(self) -> tuple[str, ...]:
        return (self.select,) if isinstance(self.select, str) else tuple(self.select)


class Item(Table, frozen=True, kw_only=True):
    named_by: str | tuple[str, ...] = field(name="key")
    segment: str | None = None
    sentinels: tuple[str | int, ...] = ()
    sentinel_weights: dict[str, float] = field(default_factory=dict)
    variants: str | None = None
    variants_total: str | None = None  # selects the number of variants that the parent claims
    variants_cap: int | None = None  # the most variants that the site ever shows
    complete_when: str | None = None
    incomplete_when: str | None = None

    @property
    def key_fields(self) -> tuple[str, ...]:
        return (self.named_by,) if isinstance(self.named_by, str) else tuple(self.named_by)

    @property
    def key(self) -> str:
        """The key's field, or the first of several."""
        return self.key_fields[0]

    def __post_init__(self) -> None:
        if not self.key_fields or len(set(self.key_fields)) < len(self.key_fields):
            raise Mistake("key", 'name a field, or each of several once: ["sku", "country"].')
        for key in "variants_total", "variants_cap":
            if getattr(self, key) is not None and self.variants is None:
                raise Mistake(key, "needs `variants`, the selector of a parent's variants.")
