"""What a replay may take from an old page, and what that does to the item as it is now."""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from stocktake.decide.gates.currency import currency_to_keep
from stocktake.decide.merge import Seen, segment_of
from stocktake.model.items import RETIRED, Confirmation, Entry, Flags, Item, Outcome, Past
from stocktake.model.mending import Recovered
from stocktake.source import Source

_OF_THE_PARSER = "selector_missing", "invalid", "conflict", "held"


def is_wanted(name: str, value: Any, then: Past | None, reparsed: Container[str]) -> bool:
    """Whether a value that is read now fills a gap of the run that left the item as `then`.

    `reparsed` are the fields that this run read otherwise, or not at all.
    """
    if then is None or then.status in RETIRED:
        return then is None
    flags, failure = then.flags or Flags(), then.entry.failure
    if name not in flags.unknown:
        return name in reparsed and name not in then.values
    if failure:  # its page or row was there, if it is read now, and was not known for its own
        is_unlisted = failure.reason == "not_found" and then.evidence is None
        return is_unlisted or failure.reason == "selector_missing"
    hold = flags.held.get(name)
    if hold and hold.value == value and hold.cause != "parser":
        return False  # that is for a review to say
    return name in reparsed and flags.unknown[name] in _OF_THE_PARSER


def as_before(key: str, then: Past | None, recovered: Iterable[Recovered], source: Source) -> Item:
    """The item that a run's page is to be compared with, had the days before it been read."""
    values = dict(then.values) if then else {}
    currencies = dict(then.currencies or {}) if then else {}
    for one in recovered:
        _put(one, values, currencies)
    held = then.flags.held if then and then.flags else None
    flags = Flags(held=held) if held else None
    return Item(key, values, "live", segment_of(source, values), None, currencies, flags)


def currency_read(name: str, seen: Seen) -> str | None:
    """As a run would keep it: a bare "$" doesn't replace the USD that was known."""
    before = seen.item.currencies.get(name) if seen.item and seen.item.currencies else None
    now = seen.currency_of(name)
    return currency_to_keep(before, now) if now else before


def unknown_in(then: Past | None) -> Container[str]:
    return then.flags.unknown if then and then.flags else ()


def is_newest(one: Recovered, item: Item, reparsed: Callable[[int], Container[str]]) -> bool:
    """Whether it is news of the item: no run since has seen the field, if only as empty."""
    name, confirmation = one.field, item.confirmation(one.field)
    if item.status in RETIRED:
        return False
    if confirmation is None or confirmation.run < one.run:
        return True
    return one.value is not None and name not in item.values and name in reparsed(confirmation.run)


def adopt(
    item: Item, newest: Sequence[tuple[Recovered, float]], failed_in: int, source: Source
) -> Outcome:
    """The item with these values, each with its time.

    A value stays unconfirmed if a later run read the item without it, or `failed_in` is later.
    """
    entry, values, currencies = Entry(), dict(item.values), dict(item.currencies or {})
    for one, _ in newest:
        if one.value != values.get(one.field):
            entry.changed[one.field], entry.evidence[one.field] = (
                values.get(one.field),
                one.evidence,
            )
        _put(one, values, currencies)
    flags = _confirmed(item, newest, failed_in)
    if source.item.key not in source.fields and flags.unknown.keys() == {source.item.key}:
        flags.unknown.clear()  # the address is no field to replay, and its page is read again
    now = replace(item, values=values, currencies=currencies or None)
    now.flags, now.segment = None if flags == Flags() else flags, segment_of(source, values)
    return Outcome(now, entry, max(one.evidence for one, _ in newest))


def _confirmed(item: Item, newest: Sequence[tuple[Recovered, float]], failed_in: int) -> Flags:
    last, was = item.last or Confirmation(0, 0, 0), item.flags or Flags()
    unknown, confirmed, held = dict(was.unknown), dict(was.confirmed), dict(was.held)
    for one, at in newest:
        name = one.field
        confirmed[name] = Confirmation(one.run, at, one.evidence)
        if one.run >= max(failed_in, last.run):
            unknown.pop(name, None)
            held.pop(name, None)
        elif one.value is not None:
            unknown.setdefault(name, next(iter(was.unknown.values()), "selector_missing"))
        if name not in unknown and (one.evidence == last.evidence or one.value is None):
            del confirmed[name]
    return replace(was, unknown=unknown, confirmed=confirmed, held=held)


def _put(one: Recovered, values: dict[str, Any], currencies: dict[str, str]) -> None:
    if one.value is None:
        values.pop(one.field, None)
    else:
        values[one.field] = one.value
    if one.currency:
        currencies[one.field] = one.currency
