"""What a source's `watch` rules find. Only confirmed values are ever told."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal

from stocktake.market.digest_forms import money
from stocktake.market.news import is_amount, my_prices
from stocktake.market.offers import Roles, confirmed_since, is_for_sale
from stocktake.model.items import Item
from stocktake.model.results import Change, ExportRow
from stocktake.model.text import value_text
from stocktake.source import Source
from stocktake.source.operations import Watched

_LONGEST_VALUE = 80


def watched_changes(source: Source, changes: Iterable[Change]) -> Iterator[Change]:
    stock = Roles.of(source).availability
    for change in changes:
        if any(is_watched(watch, change, stock) for watch in source.alerts.watch):
            yield change


def is_watched(watch: Watched, change: Change, stock: str | None) -> bool:
    """A correction or a revert is the collector's doing, and no news of the catalog."""
    if not _covers(watch, change.key) or watch.when == "under":
        return False
    if watch.when in ("new", "gone", "returned"):
        return change.kind == watch.when
    if change.kind != "changed" or change.field != (watch.field or stock):
        return False
    after = change.value
    if watch.when in ("sold_out", "back_in_stock"):
        return _is_turn(change) and is_for_sale(after) == (watch.when == "back_in_stock")
    if watch.to is not None and _comparable(after) != _comparable(watch.to):
        return False
    return watch.when == "changes" or _has_moved(watch, change)


def undercuts(
    source: Source, batches: Iterable[list[ExportRow]], told: Mapping[str, Decimal], now: float
) -> tuple[list[str], dict[str, Decimal]]:
    """The lines to send, and the prices told after them. A price is told once, or if it falls."""
    rules = [watch for watch in source.alerts.watch if watch.when == "under"]
    lines, prices, oldest = [], {}, confirmed_since(source, now, now)
    for offer, mine, is_under in my_prices(source, batches, oldest) if rules else ():
        key, price = offer.key, Decimal(offer.price or 0)
        if is_under is None and key in told:
            prices[key] = told[key]  # a day without a look is not a day above my price
        elif is_under and any(_covers(w, key) and 1 - price / mine >= w.by for w in rules):
            prices[key] = price
            if key not in told or price < told[key]:
                named = _named(key, offer.title)
                lines.append(f"{named}: {money(price, offer.currency)} is under my {money(mine)}")
    return lines, prices


def _covers(watch: Watched, key: str) -> bool:
    return not watch.keys or key in map(str, watch.keys)


def _is_turn(change: Change) -> bool:
    before, after = change.previous_value, change.value
    return None not in (before, after) and is_for_sale(before) != is_for_sale(after)


def _has_moved(watch: Watched, change: Change) -> bool:
    if not (is_amount(change.previous_value) and type(change.value) in (int, Decimal)):
        return False
    if change.currency != change.previous_currency:
        return False
    factor = Decimal(change.value) / change.previous_value
    moved = 1 - factor if watch.when == "drops" else factor - 1
    return bool(moved > 0 and moved >= watch.by)


def _comparable(value: object) -> object:
    if isinstance(value, float):
        return Decimal(str(value))
    return value.casefold() if isinstance(value, str) else value


def _named(key: str, title: object) -> str:
    return f"{key} ({str(title)[:_LONGEST_VALUE]})" if title else key


def change_line(source: Source, change: Change, item: Item) -> str:
    roles = Roles.of(source)
    named = _named(change.key, roles.title_of(item.values))
    if change.field is None:
        return f"{named}: {change.kind}"
    if change.field == roles.availability and _is_turn(change):
        return f"{named}: {'back in stock' if is_for_sale(change.value) else 'sold out'}"
    before, after = (
        "nothing" if value is None else value_text(value)[:_LONGEST_VALUE] + f" {code}" * bool(code)
        for value, code in (
            (change.previous_value, change.previous_currency),
            (change.value, change.currency),
        )
    )
    return f"{named}: {change.field} went from {before} to {after}"
