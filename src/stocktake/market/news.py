"""What a period's changes come to, for one who watches prices."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from stocktake.deliver.export import currencies
from stocktake.market.compare import Compared, best
from stocktake.market.offers import Offer, Roles, is_for_sale, obstacle, offers_in
from stocktake.model.currencies import same_currency
from stocktake.model.results import Change, ExportRow
from stocktake.source import Source

Kind: TypeAlias = Literal[
    "undercuts", "drops", "rises", "sold_out", "back", "new", "gone", "unchecked"
]


class News(Struct, gc=False, kw_only=True):
    """One line of a digest."""

    kind: Kind
    source: str
    key: str
    title: str | None = None
    before: Decimal | int | None = None  # the price as the period began or, undercut, my price
    price: Decimal | int | None = None
    currency: str | None = None
    change: Decimal | None = None  # from `before` to `price`, as a share
    note: str | None = None
    url: str | None = None


class Period:
    """One source's changes, netted: a price that went down and up again is no news."""

    def __init__(self, roles: Roles, changes: Iterable[Change]) -> None:
        self._moves: dict[str | None, dict[str, tuple[Change, Change]]] = {
            name: {} for name in (roles.price, roles.availability) if name
        }
        self._prices = self._moves.get(roles.price, {})
        self._stock = self._moves.get(roles.availability, {})
        self._lives: dict[str, Change] = {}
        for change in changes:
            if change.field is None:
                self._add_life(change)
            elif change.field in self._moves:
                _add_move(self._moves[change.field], change)

    def news(self, offer: Offer) -> Iterator[News]:
        if (life := self._lives.get(offer.key)) and life.kind in ("new", "gone", "returned"):
            kind: Kind = "back" if life.kind == "returned" else life.kind
            yield line(kind, offer, "listed again" if kind == "back" else None, life.source_url)
            if kind != "new":
                return
        if stock := self._stock.get(offer.key):
            was, now = stock[0].previous_value, stock[1].value
            if was is not None and is_for_sale(was) != is_for_sale(now):
                yield line(
                    "back" if is_for_sale(now) else "sold_out", offer, None, stock[1].source_url
                )
        if move := self._prices.get(offer.key):
            yield from _price_news(offer, *move)

    def undercut(self, offer: Offer, my_price: Decimal | int) -> News:
        """It is new if the offer was above my price, or was not to be had, as the period began."""
        move, stock = self._prices.get(offer.key), self._stock.get(offer.key)
        was: Any = move[0].previous_value if move else offer.price
        is_new = (
            offer.key in self._lives
            or not (is_amount(was) and was < my_price)
            or bool(stock and not is_for_sale(stock[0].previous_value))
        )
        found = line("undercuts", offer, "new" if is_new else None, move and move[1].source_url)
        return _from(my_price, found)

    def _add_life(self, change: Change) -> None:
        earlier = self._lives.pop(change.key, None)
        change.value = None  # a new item's values, which its offer has
        if not earlier:
            self._lives[change.key] = change


def line(kind: Kind, offer: Offer, note: str | None = None, url: str | None = None) -> News:
    return News(
        kind=kind,
        source=offer.source,
        key=offer.key,
        title=offer.title,
        price=offer.price,
        currency=offer.currency,
        note=note,
        url=offer.url or url,
    )


def my_prices(
    source: Source, batches: Iterable[list[ExportRow]], oldest: float
) -> Iterator[tuple[Offer, Any, bool | None]]:
    """Each offer, my price for it, and whether it is under that. None if that is not known."""
    if field := Roles.of(source).my_price:
        for row, offer, mine in offers_in(source, batches, oldest, field):
            # My price in an item's own row is in that item's currency, unless it names another.
            (currency,) = currencies(source, field, [row])
            is_known = offer.confirmed and field not in row.unknown
            yield offer, mine, _is_under(offer, mine, currency) if is_known else None


def _is_under(offer: Offer, my_price: Any, currency: str | None) -> bool:
    can_be_had = not obstacle(offer, currency or offer.currency)
    return can_be_had and is_amount(my_price) and offer.price < my_price


def rivals_under(row: Compared) -> Iterator[Offer]:
    mine = row.offers[0]
    for name in dict.fromkeys(offer.source for offer in row.offers[1:]) if mine.confirmed else ():
        offer = best(one for one in row.offers if one.source == name)
        if offer and not offer.note and _is_under(offer, mine.price, None):
            yield offer


def _add_move(moves: dict[str, tuple[Change, Change]], change: Change) -> None:
    """A correction or a revert is the collector's doing, and never begins a piece of news."""
    earlier = moves.pop(change.key, None)
    if change.kind == "changed" or (earlier and change.kind == "reverted"):
        moves[change.key] = earlier[0] if earlier else change, change


def _price_news(offer: Offer, first: Change, last: Change) -> Iterator[News]:
    before, after = first.previous_value, last.value
    is_alike = same_currency(first.previous_currency or "", last.currency or "")
    if is_amount(before) and is_amount(after) and before != after and is_alike:
        note = obstacle(offer, offer.currency)
        yield _from(
            before, line("drops" if after < before else "rises", offer, note, last.source_url)
        )


def _from(before: Decimal | int, news: News) -> News:
    news.before, news.change = before, round(Decimal(news.price or 0) / before - 1, 4)
    return news


def is_amount(value: Any) -> bool:
    return type(value) in (int, Decimal) and value > 0
