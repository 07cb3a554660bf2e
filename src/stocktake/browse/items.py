"""Finds items, as they are now or as any run left them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from stocktake.browse import scan
from stocktake.browse.values import Words
from stocktake.decide.life import is_sold_out
from stocktake.decide.merge import segment_of
from stocktake.deliver.why import key_of
from stocktake.ledger import Ledger
from stocktake.ledger.codec import dump, load
from stocktake.ledger.history import as_left_by, marked_in
from stocktake.ledger.recovered import OBSERVING
from stocktake.model.items import RETIRED, Entry, Flags, Item, Past
from stocktake.model.observation import Reason, Unknown
from stocktake.model.report import FULL_RUNS

ANY = "*"
ONLY = "seen", "skipped", "for_sale", "sold_out"
_Window = tuple[Sequence[Item | Past], str | None]


class ItemFilter(Struct, frozen=True):
    text: str = ""
    segment: str | None = None
    status: str | None = None
    unknown: str | None = None  # a field, or ANY
    reason: str | None = None
    only: str | None = None  # one of ONLY, as of `run`
    unchanged: str | None = None  # a field that `run` confirmed
    run: int | None = None  # the items as it left them, and the unknowns that it counted

    @property
    def is_of_unknowns(self) -> bool:
        return bool(self.unknown or self.reason)

    def unknowns(self, item: Item | Past) -> dict[str, Reason]:
        """Those that were asked about."""
        unknown = item.flags.unknown if item.flags and item.status not in RETIRED else {}
        return {
            name: why
            for name, why in unknown.items()
            if self.unknown in (None, ANY, name) and self.reason in (None, why)
        }


class ItemPage(Struct):
    items: list[Item | Past]
    after: str | None = None  # where the next page starts; None at the end
    paused: bool = False  # the search ran out of time before the page was full


class Unread(Struct):
    """A listed address that has never given an item."""

    address: str
    failure: Unknown | None


def find_items(ledger: Ledger, wanted: ItemFilter, after: str, size: int) -> ItemPage:
    """In the order of their keys, after the one that `why` would find by the text."""
    is_late, words = scan.deadline(), Words(wanted.text)
    named = _named(ledger, wanted)
    found = [] if after else [item for item in named.values() if _passes(ledger, item, wanted)]
    room = len(found) + size
    for items, last in _windows(ledger, wanted, words, after):
        for item in items:
            is_match = words.are_in([*item.values.values()]) and _passes(ledger, item, wanted)
            if is_match and item.key not in named:
                if len(found) == room:
                    return ItemPage(found, found[-1].key)
                found.append(item)
        if last is not None and is_late():
            return ItemPage(found, last, paused=len(found) < room)
    return ItemPage(found)


def _named(ledger: Ledger, wanted: ItemFilter) -> dict[str, Item | Past]:
    text = wanted.text.strip()
    keys = [text, *(item.key for item in ledger.items.at([text]))]
    with suppress(ValueError):  # it only looked like an address
        keys.append(key_of(ledger, text))
    return {**(as_left_by(ledger, wanted.run, keys) if wanted.run else ledger.items.get(keys))}


def _windows(ledger: Ledger, wanted: ItemFilter, words: Words, after: str) -> Iterator[_Window]:
    run, conditions = wanted.run, _narrowing(wanted, words)
    if run is None:
        among = scan.IRREGULAR if wanted.is_of_unknowns else "TRUE"
        yield from scan.windows(ledger, among, conditions, after)
    elif wanted.is_of_unknowns:
        mark = "held = 1" if wanted.reason == "held" else "unknown = 1"
        while len(past := marked_in(ledger, run, mark, after, scan.WINDOW)) == scan.WINDOW:
            yield past, (after := past[-1].key)
        yield past, None
    else:
        for items, last in scan.windows(ledger, "TRUE", list(map(_ever, conditions)), after):
            then = as_left_by(ledger, run, [item.key for item in items])
            yield [then[item.key] for item in items if item.key in then], last


def _narrowing(wanted: ItemFilter, words: Words) -> list[scan.Condition]:
    """Conditions that let every match through, and few others. `_passes` has the last word."""
    conditions: list[scan.Condition] = [("LOWER(i.vals) LIKE ?", [f"%{c}%"]) for c in words.cores()]
    if wanted.segment is not None and wanted.run is None:
        conditions.append(("i.segment = ?", [wanted.segment]))
    if wanted.status:
        conditions.append(("i.status = ?", [wanted.status]))
    if wanted.is_of_unknowns:
        name = "" if wanted.unknown in (None, ANY) else f"{dump(wanted.unknown)}:"
        pair = re.sub(r"[\\%]", "_", name + (dump(wanted.reason) if wanted.reason else ""))
        conditions.append(("i.flags LIKE ?", [f'{{"unknown":%{pair}%']))
    return conditions


def _ever(condition: scan.Condition) -> scan.Condition:
    sql, given = condition
    earlier = f"SELECT 1 FROM history h WHERE h.key = i.key AND {sql.replace('i.', 'h.')}"
    return f"{sql} OR EXISTS ({earlier})", [*given, *given]


def _passes(ledger: Ledger, item: Item | Past, wanted: ItemFilter) -> bool:
    if wanted.status not in (None, item.status):
        return False
    if wanted.segment is not None and wanted.segment != segment_of(ledger.source, item.values):
        return False
    if isinstance(item, Past) and wanted.run and not _fared(ledger, item, wanted, wanted.run):
        return False
    if not wanted.is_of_unknowns:
        return True
    return bool(wanted.unknowns(item) and item.flags and (wanted.status or not item.flags.absent))


def _fared(ledger: Ledger, past: Past, wanted: ItemFilter, run: int) -> bool:
    """Whether it is among those that the run counted as seen, skipped, unchanged and so on."""
    if not (wanted.only or wanted.unchanged):
        return True
    if past.status in RETIRED:
        return False
    if wanted.only in ("for_sale", "sold_out"):
        return is_sold_out(ledger.source, past.values) == (wanted.only == "sold_out")
    unknown, is_seen = (past.flags or Flags()).unknown, _was_seen(ledger, past, run)
    if wanted.only == "skipped":
        return not (is_seen or unknown)
    name, entry = wanted.unchanged or "", past.entry if past.run == run else Entry()
    is_new = entry.new and name in past.values
    return is_seen and not (is_new or name in entry.changed or name in unknown)


def _was_seen(ledger: Ledger, past: Past, run: int) -> bool:
    """An item has a time of its own unless every collection since has seen it."""
    flags, head = past.flags or Flags(), ledger.runs.head(run)
    if not flags.seen_at:
        return head.kind in FULL_RUNS
    if head.kind == "collect":
        return flags.seen_at >= head.seen_at
    return past.run == run and past.evidence is not None and not past.entry.failure


def unread_addresses(ledger: Ledger, wanted: ItemFilter, after: str, most: int) -> list[Unread]:
    """They are unknown in every field, and have neither a segment nor a status."""
    if not wanted.is_of_unknowns or wanted.segment or wanted.status:
        return []
    rows = ledger.db.rows(
        "SELECT address, failure FROM unread WHERE run = ? AND address > ? "
        "AND COALESCE(failure, '') LIKE ? AND LOWER(address) LIKE ? ORDER BY address LIMIT ?",
        [
            wanted.run or _last_observing(ledger),
            after,
            f'["{wanted.reason}"%' if wanted.reason else "%",
            "%" + re.sub(r"[\\%]", "_", wanted.text.strip().lower()) + "%",
            most,
        ],
    )
    return [Unread(address, failure and load(failure, Unknown)) for address, failure in rows]


def unknown_now(ledger: Ledger) -> Counter[str] | None:
    """By field, with the unread addresses. None if they are too many to count in time."""
    wanted, is_late = ItemFilter(unknown=ANY), scan.deadline(0.4)
    unread = ledger.db.value("SELECT COUNT(*) FROM unread WHERE run = ?", [_last_observing(ledger)])
    counts = Counter(dict.fromkeys(ledger.source.columns, unread))
    for items, last in _windows(ledger, wanted, Words(""), ""):
        for item in items:
            counts.update(wanted.unknowns(item).keys() if _passes(ledger, item, wanted) else ())
        if last is not None and is_late():
            return None
    return counts


def _last_observing(ledger: Ledger) -> int:
    sql = f"SELECT run FROM runs WHERE kind IN {OBSERVING} ORDER BY run DESC LIMIT 1"
    return int(ledger.db.value(sql) or 0)
