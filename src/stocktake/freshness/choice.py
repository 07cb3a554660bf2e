"""Which hinted pages a run fetches, and whether a sampled one had changed."""

import heapq
import re
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import TypeVar

from stocktake.decide.refresh import refresh_spans
from stocktake.model.currencies import same_currency
from stocktake.model.freshness import Due
from stocktake.model.items import Item
from stocktake.model.observation import Reading
from stocktake.model.staged import digest_of
from stocktake.model.times import DAY, duration
from stocktake.source import Source

_Keyed = TypeVar("_Keyed", bound=tuple[str, ...])
SPREAD = 1 / 3  # pages that were read together fall due over this last part of their span
_BARE_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def hint_digest(route: str, text: str, rules: int, now: float) -> int:
    """48 bits. Under other `rules` a page may read otherwise, so they are part of its hint."""
    # A date that is still today somewhere would stay the same through a later edit.
    is_open = _BARE_DATE.fullmatch(text) and _date(now - DAY / 2) <= text <= _date(now + DAY)
    return digest_of(repr((route, text, is_open and now)).encode(), rules) >> 14


def _date(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).date().isoformat()


def page_span(source: Source, page_fields: Collection[str]) -> float:
    """The longest that a hint may spare a page, in seconds."""
    slow = [span for name, span in refresh_spans(source).items() if name in page_fields]
    return min([duration(source.contract.max_page_age), *slow])


def why_due(items: Sequence[Item], is_taken: bool, span: float, next_run: float) -> Due | None:
    """Of the page that shows `items`. `is_taken`: it has been read whole under its present hint."""
    if not items:
        return "new"
    if not all(map(_is_settled, items)):
        return "unknown"
    if not is_taken:
        return "hint"
    read_at = min(map(_seen_at, items))
    turn = digest_of(items[0].key.encode()) % 1_000 / 1_000
    return "age" if next_run - read_at >= span * (1 - SPREAD * turn) else None


def _is_settled(item: Item) -> bool:
    flags = item.flags
    is_in_doubt = flags and (flags.unknown or flags.held or flags.sign or flags.vanished)
    return item.status == "live" and not is_in_doubt


def _seen_at(item: Item) -> float:
    return (item.flags and item.flags.seen_at) or (item.last.at if item.last else 0)


def drawn(eligible: Iterable[_Keyed], most: int, seed: int) -> list[_Keyed]:
    """At random by their first parts, reading them all. Any start of it is a uniform sample too."""
    first = heapq.nsmallest(most + 1, eligible, key=lambda one: digest_of(one[0].encode(), seed))
    return first[:most]


def stale_fields(
    item: Item, page: Reading, rows: Sequence[Reading], names: Iterable[str]
) -> list[str]:
    """Those that skipping the page would have left wrong. `rows` are this run's, of the item."""

    def is_stale(name: str) -> bool:
        given = [row.values[name] for row in rows if name in row.values]
        if name not in page.values:
            return name in item.values and name in (page.unknown or ()) and not given
        was, now = (item.currencies or {}).get(name), (page.currencies or {}).get(name)
        is_foreign = bool(was and now and not same_currency(was, now))
        return is_foreign or page.values[name] not in (given or [item.values.get(name)])

    return list(filter(is_stale, names))
