"""Looks through items for a person who is waiting.

No index serves these queries, since every run would pay to keep it. They read a window of keys at
a time instead, stop at a deadline, and say where to go on.
"""

import re
import time
from collections.abc import Iterable, Iterator, Sequence

from stocktake.ledger.codec import dump
from stocktake.ledger.evidence import captures
from stocktake.ledger.items import ACTIVE, ITEM
from stocktake.ledger.ledger import Ledger
from stocktake.model.alerts import Alert
from stocktake.model.browse import STATUS, Held, HeldPile, ItemFilter, ItemPage
from stocktake.model.items import Item
from stocktake.model.results import HeldChange
from stocktake.model.text import value_text

WINDOW = 2_000
_IRREGULAR = "i.flags IS NOT NULL"
_HOLDING = " OR ".join(["i.flags LIKE ?"] * 3)
_Condition = tuple[str, Sequence[str]]


def _windows(
    ledger: Ledger, among: str, conditions: Sequence[_Condition], after: str
) -> Iterator[tuple[list[Item], str | None]]:
    """Each window's matches, and its last key: None for the last window."""
    where = " AND ".join([among, *(f"({sql})" for sql, _ in conditions)])
    given = [parameter for _, parameters in conditions for parameter in parameters]
    while True:
        last = ledger.db.value(
            f"SELECT i.key FROM items i WHERE {among} AND i.key > ? "
            f"ORDER BY i.key LIMIT 1 OFFSET {WINDOW - 1}",
            [after],
        )
        bounds = [after] if last is None else [after, last]
        window = "i.key > ?" if last is None else "i.key > ? AND i.key <= ?"
        sql = f"SELECT {ITEM} FROM items i WHERE {where} AND {window} ORDER BY i.key"
        yield ledger.items.from_rows(ledger.db.rows(sql, [*given, *bounds])), last
        if last is None:
            return
        after = last


def find_items(
    ledger: Ledger, wanted: ItemFilter, after: str, size: int, deadline: float
) -> ItemPage:
    """In the order of their keys, after the one whose key or address is exactly the text."""
    words = wanted.text.lower().split()
    named = _named(ledger, wanted.text.strip())
    found = [] if after else [item for item in named.values() if _passes(item, wanted, [])]
    room = len(found) + size
    among = _IRREGULAR if wanted.unknown or wanted.reason else "TRUE"
    for items, last in _windows(ledger, among, _narrowing(wanted, words), after):
        for item in items:
            if item.key not in named and _passes(item, wanted, words):
                if len(found) == room:
                    return ItemPage(found, found[-1].key)
                found.append(item)
        if last is not None and time.monotonic() >= deadline:
            return ItemPage(found, last, paused=len(found) < room)
    return ItemPage(found)


def _named(ledger: Ledger, text: str) -> dict[str, Item]:
    at_address = {item.key: item for item in ledger.items.at([text])}
    return ledger.items.get([text]) | at_address


def _narrowing(wanted: ItemFilter, words: Sequence[str]) -> list[_Condition]:
    """Conditions that let every match through, and few others. `_passes` has the last word."""
    # Databases agree on the letter case of ASCII alone.
    cores = [max(re.findall("[a-z0-9.-]+", word), key=len, default="") for word in words]
    conditions: list[_Condition] = [("LOWER(i.vals) LIKE ?", [f"%{c}%"]) for c in cores if c]
    if wanted.segment is not None:
        conditions.append(("i.segment = ?", [wanted.segment]))
    if wanted.status:
        conditions.append(("i.status = ?", [wanted.status]))
    if wanted.unknown or wanted.reason:
        name = "" if wanted.unknown in (None, "*") else f"{dump(wanted.unknown)}:"
        pair = re.sub(r"[\\%]", "_", name + (dump(wanted.reason) if wanted.reason else ""))
        conditions.append(("i.flags LIKE ?", [f'{{"unknown":%{pair}%']))
    return conditions


def _passes(item: Item, wanted: ItemFilter, words: Sequence[str]) -> bool:
    if wanted.segment not in (None, item.segment) or wanted.status not in (None, item.status):
        return False
    if wanted.unknown or wanted.reason:
        unknown = item.flags.unknown if item.flags else {}
        reasons = [why for name, why in unknown.items() if wanted.unknown in (None, "*", name)]
        is_due = wanted.status or item.status in ("live", "unseen")
        if not (is_due and any(wanted.reason in (None, why) for why in reasons)):
            return False
    text = "\n".join(map(value_text, item.values.values())).lower() if words else ""
    return all(word in text for word in words)


class HeldSearch:
    """Sorts held changes into piles by field and cause."""

    def __init__(
        self, ledger: Ledger, only: tuple[str, str] | None, segment: str | None, size: int
    ) -> None:
        self._ledger, self._only, self._segment, self._size = ledger, only, segment, size
        self._piles: dict[tuple[str, str], HeldPile] = {}
        self._cited: list[tuple[HeldChange, int]] = []

    def find(self, findings: Iterable[Alert], after: str, deadline: float) -> Held:
        """Each pile gives its first changes after the key `after`."""
        alerts = {
            pile: alert
            for alert in findings
            if (pile := pile_of(alert)) and self._only in (None, pile)
        }
        parts = ['%"held":%', '%"vanished":%', '%"excluded":%']
        conditions: list[_Condition] = [(_HOLDING, parts), (f"i.status IN {ACTIVE}", [])]
        if self._segment is not None:
            conditions.append(("i.segment = ?", [self._segment]))
        reached = None
        for items, reached in _windows(self._ledger, _IRREGULAR, conditions, after):
            self._add(items)
            if reached is not None and time.monotonic() >= deadline:
                break
        if reached is not None:
            # A pile that the search did not get to is found by the keys that its alert names.
            missed = (a for pile, a in alerts.items() if pile not in self._piles)
            keys = {key for alert in missed for key in alert.keys if key > reached}
            self._add(item for _, item in sorted(self._ledger.items.get(keys).items()))
        found = captures(self._ledger.db, (evidence for _, evidence in self._cited))
        for change, evidence in self._cited:
            if capture := found.get(evidence):
                change.source_url, change.content_hash = capture.url, capture.hash
        for name, piled in self._piles.items():
            piled.alert = alerts.get(name)
        return Held(list(self._piles.values()), reached is None and not after, reached)

    def _add(self, items: Iterable[Item]) -> None:
        for item in items:
            flags = item.flags
            if not flags or self._segment not in (None, item.segment):
                continue
            for name, hold in flags.held.items():
                if hold.rejected or name not in self._ledger.source.fields:
                    continue
                if change := self._pile(name, hold.cause, item, item.values.get(name), hold.value):
                    change.currency = hold.currency
                    self._cited.append((change, hold.seen.evidence))
            if flags.excluded:
                self._pile(STATUS, "scope", item, item.status, "out_of_scope")
            elif flags.vanished:
                self._pile(STATUS, "outage", item, item.status, "gone")

    def _pile(
        self, name: str, cause: str, item: Item, before: object, after: object
    ) -> HeldChange | None:
        if self._only not in (None, (name, cause)):
            return None
        if (name, cause) not in self._piles:
            self._piles[name, cause] = HeldPile(field=name, cause=cause)
        pile = self._piles[name, cause]
        pile.count += 1
        pile.segments[item.segment] += 1
        if len(pile.changes) == self._size:
            pile.more = True
            return None
        change = HeldChange(key=item.key, segment=item.segment, before=before, after=after)
        pile.changes.append(change)
        return change


def pile_of(alert: Alert) -> tuple[str, str] | None:
    """The field and the cause of the held changes that an alert or a notice is about."""
    if alert.kind in ("held", "scope_changed"):
        return alert.field or STATUS, alert.cause or "scope"
    return (alert.field, "waiting") if alert.kind == "waiting" and alert.field else None
