"""An item as a buyer sees it: its price, and whether that price can be had."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from msgspec import Struct

from stocktake.deliver.export import ValueReader, currencies
from stocktake.model.results import ExportRow
from stocktake.model.times import duration
from stocktake.source import Source

MY_PRICE = "my_price"
_TITLES = ("title", "name", "product")
_ONLY_VARIANT = "Default Title"  # Shopify's name for that of a product with no options
_STOCK = ("availability", "stock", "in_stock", "available")
_NOT_FOR_SALE = ("OutOfStock", "SoldOut", "Discontinued", "Reserved")


class Offer(Struct, gc=False):
    source: str
    key: str
    title: str | None
    price: Decimal | int | None
    currency: str | None
    availability: Any
    confirmed: bool  # by the source's latest run, and that within its `max_age`
    url: str | None = None
    note: str | None = None  # why it can't be the cheapest


class Roles(Struct, frozen=True):
    """Which of a source's fields say what a market needs to know."""

    price: str | None
    availability: str | None
    title: str | None
    variant: str | None
    currency: str | None
    url: str | None
    my_price: str | None

    @classmethod
    def of(cls, source: Source) -> "Roles":
        def typed(kind: str) -> list[str]:
            return [n for n, spec in source.fields.items() if spec.type == kind and not spec.many]

        def first(*names: str | None) -> str | None:
            return next((name for name in names if name in source.columns), None)

        mine = first(*(watch.than for watch in source.alerts.watch), MY_PRICE)
        watched = [watch.field for watch in source.alerts.watch if watch.than]
        price = first(*watched, "price", *(name for name in typed("price") if name != mine))
        return cls(
            price=price or mine,
            availability=first(*typed("availability"), *_STOCK),
            title=first(*_TITLES),
            variant=first("variant"),
            currency=first(*typed("currency")),
            url=first("url"),
            my_price=price and mine,
        )

    def title_of(self, values: Mapping[str, Any]) -> Any:
        return _full_title(values.get(self.title or ""), values.get(self.variant or ""))


def _full_title(title: Any, variant: Any) -> Any:
    """A product's variants share its title, so each is called by its own name too."""
    if not (variant and isinstance(variant, str) and title) or variant == _ONLY_VARIANT:
        return title
    return variant if variant.startswith(str(title)) else f"{title} ({variant})"


def confirmed_since(source: Source, ran_at: float, now: float) -> float:
    """The earliest sighting that confirms an offer. `ran_at` is the time of the latest full run.

    While that run is recent, its audit answers for the pages that their hints spared.
    """
    oldest = now - duration(source.contract.max_age)
    if source.has_hints and ran_at >= oldest:
        return min(oldest, ran_at - duration(source.contract.max_page_age))
    return oldest


def offers_in(
    source: Source, batches: Iterable[list[ExportRow]], oldest: float, *also: str
) -> Iterator[tuple[Any, ...]]:
    """Each row, its offer, and the values of the fields in `also`. See `confirmed_since`."""
    roles = Roles.of(source)
    wanted = [roles.title, roles.price, roles.currency, roles.availability, roles.url, *also]
    names = list(dict.fromkeys([source.columns[0], *filter(None, [*wanted, roles.variant])]))
    reader = ValueReader(source, names)
    needed = {roles.price, roles.currency, roles.availability}
    for batch in filter(None, batches):
        read: dict[str | None, Sequence[Any]] = dict(zip(names, reader.cells(batch), strict=True))
        nothing = [None] * len(batch)
        title, price, stated, stock, url, *others = (read.get(name, nothing) for name in wanted)
        if roles.variant:
            title = list(map(_full_title, title, read[roles.variant]))
        marked = currencies(source, roles.price, batch) if roles.price else nothing
        currency = map(_currency, marked, stated)
        confirmed = [
            row.status == "live"
            and needed.isdisjoint(row.unknown)
            and (row.last_seen_at or 0) >= oldest
            for row in batch
        ]
        keys = [row.key for row in batch]
        amounts = [one if type(one) in (Decimal, int) else None for one in price]
        named = [source.name] * len(batch)
        made = map(Offer, named, keys, title, amounts, currency, stock, confirmed, url)
        yield from zip(batch, made, *others, strict=True)


def _currency(mark: str | None, code: str | None) -> str | None:
    """A field of its own says which dollar a "$" is."""
    return code if code and (not mark or _may_mean(mark, code)) else mark


def obstacle(offer: Offer, currency: str | None) -> str | None:
    """Why an offer can't be taken up at its price in this currency, if it can't."""
    if not offer.confirmed:
        return "unconfirmed"
    if not offer.price or offer.price < 0:
        return "no price"
    if not is_for_sale(offer.availability):
        return "sold out"
    if not is_same_currency(offer.currency, currency):
        return f"in {offer.currency}" if offer.currency else "no currency"
    return None


def is_for_sale(availability: Any) -> bool:
    """A shop that says nothing of stock sells what it lists."""
    if isinstance(availability, str):
        return _says_for_sale(availability)
    return availability is None or (isinstance(availability, int | Decimal) and availability > 0)


def is_same_currency(one: str | None, other: str | None) -> bool:
    """A bare $ is taken for a US dollar. Any other dollar has to be named, on both sides."""
    return one == other or {one, other} == {"$", "USD"}


@lru_cache(256)
def _says_for_sale(text: str) -> bool:
    from stocktake.extract import availability_of  # slow to import

    return availability_of(text) not in (None, *_NOT_FOR_SALE)


@lru_cache(256)
def _may_mean(mark: str, code: str) -> bool:
    from stocktake.model.currencies import same_currency  # slow to import

    return same_currency(mark, code)
