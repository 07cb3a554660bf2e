"""The changes that wait for a verdict, and the verdicts that were given."""

from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import Struct

from stocktake.browse import scan
from stocktake.browse.values import currency_of, is_price, ratio, titler
from stocktake.decide.selection import Selected, Selection, held_subject
from stocktake.ledger import Ledger
from stocktake.ledger.history import marked_in, past_of
from stocktake.ledger.items import ACTIVE
from stocktake.model.alerts import Alert, parts_of
from stocktake.model.currencies import currency_shown
from stocktake.model.items import Hold, Item
from stocktake.model.memory import Settled
from stocktake.model.results import STATUS

_HOLDING = " OR ".join(["i.flags LIKE ?"] * 3), ['%"held":%', '%"vanished":%', '%"excluded":%']
_MOST_COUNTED = 20_000  # of one verdict's items


class HeldLine(Struct):
    key: str
    title: Any
    segment: str
    before: Any = None
    before_currency: str | None = None
    after: Any = None
    currency: str | None = None
    run: int | None = None  # that read it

    @property
    def ratio(self) -> Decimal | None:
        return ratio(self.before, self.after, self.before_currency, self.currency)


class Pile(Struct):
    """The changes to one field that are held for one cause. Removals are the field `_status`."""

    field: str
    cause: str
    rejected: bool
    count: int = 0
    segments: Counter[str] = msgspec.field(default_factory=Counter)
    lines: list[HeldLine] = msgspec.field(default_factory=list)
    more: bool = False  # there are lines after those given
    alert: Alert | None = None


class Held(Struct):
    piles: list[Pile]  # those that were rejected come last
    counted: bool  # False when time ran out, so that the counts are lower bounds
    after: str | None = None  # where the search stopped, if it did not reach the end


class Verdict(Struct):
    run: int
    at: float
    accepted: bool = True
    fields: tuple[str, ...] = ()  # or `_status`; none if it was on alerts alone
    items: int | None = 0  # None if they are too many to count
    alerts: list[Alert] = msgspec.field(default_factory=list)
    undone: bool = False


def pile_of(alert: Alert) -> tuple[str, str] | None:
    """The field and the cause of the held changes that an alert or a notice is about."""
    is_waiting = alert.kind == "waiting" and alert.field
    return (alert.field or "", "waiting") if is_waiting else held_subject(alert)


class HeldSearch:
    """Sorts into piles just what `review` would settle for the same selection."""

    def __init__(self, ledger: Ledger, asked: Selection, size: int) -> None:
        self._ledger, self._asked, self._size = ledger, asked, size
        self._memory, self._title = ledger.memory(), titler(ledger.source)
        self._selected = Selected(ledger.source, self._memory, asked)
        self._piles: dict[tuple[bool, str, str], Pile] = {}

    def find(self, after: str) -> Held:
        """Each pile gives its first lines after the key `after`."""
        findings = parts_of([*self._memory.notices, *self._memory.alerts])
        alerts = {about: alert for alert in findings if (about := pile_of(alert))}
        if reached := self._search(after):
            # A pile that the search did not get to is found by the keys that its alert names.
            missed = (a for pile, a in alerts.items() if (False, *pile) not in self._piles)
            keys = {key for alert in missed for key in alert.keys if key > reached}
            self._add(item for _, item in sorted(self._ledger.items.get(keys).items()))
        piles = sorted(self._piles.values(), key=lambda pile: pile.rejected)
        for pile in piles:
            pile.alert = None if pile.rejected else alerts.get((pile.field, pile.cause))
        return Held(piles, reached is None and not after, reached)

    def _search(self, after: str) -> str | None:
        is_late, asked = scan.deadline(), self._asked
        conditions: list[scan.Condition] = [_HOLDING, (f"i.status IN {ACTIVE}", [])]
        if asked.segment is not None:
            conditions.append(("i.segment = ?", [asked.segment]))
        if asked.key is not None:
            self._add(self._ledger.items.get([asked.key]).values())
            return None
        for items, reached in scan.windows(self._ledger, scan.IRREGULAR, conditions, after):
            self._add(items)
            if is_late():
                return reached
        return None

    def _add(self, items: Iterable[Item]) -> None:
        for item in items:
            for is_other in (False,) if self._asked.rejected else (False, True):
                rejected = is_other or self._asked.rejected
                for name, hold in self._selected.holds(item, rejected=is_other).items():
                    if line := self._line(item, rejected, name, hold.cause):
                        self._fill(line, item, name, hold)
            if cause := self._selected.removal(item):
                self._line(item, False, STATUS, cause)

    def _line(self, item: Item, rejected: bool, name: str, cause: str) -> HeldLine | None:
        if (pile := self._piles.get((rejected, name, cause))) is None:
            pile = self._piles[rejected, name, cause] = Pile(name, cause, rejected)
        pile.count += 1
        pile.segments[item.segment] += 1
        if len(pile.lines) == self._size:
            pile.more = True
            return None
        pile.lines.append(HeldLine(item.key, self._title(item.values), item.segment))
        return pile.lines[-1]

    def _fill(self, line: HeldLine, item: Item, name: str, hold: Hold) -> None:
        source = self._ledger.source
        line.before, line.after, line.run = item.values.get(name), hold.value, hold.seen.run
        line.before_currency = currency_of(source, item, name)
        if is_price(source, name):
            line.currency = currency_shown(hold.currency, source.fields[name].currency)


def recent_verdicts(ledger: Ledger, most: int) -> list[Verdict]:
    sql = "SELECT run FROM runs WHERE kind = 'review' ORDER BY run DESC LIMIT ?"
    return [verdict_of(ledger, run) for (run,) in ledger.db.rows(sql, [most])]


def verdict_of(ledger: Ledger, run: int) -> Verdict:
    """A run of the kind "review", told by the first item that it touched."""
    settled = ledger.note(f"verdict {run}", Settled)  # a revert empties it
    found = Verdict(run, ledger.runs.head(run).started_at, alerts=settled.alerts if settled else [])
    found.undone = settled == Settled()
    for mark in "changed = 1", "held = 1":
        for first in marked_in(ledger, run, mark, "", 1):
            verdicts, reverts = first.entry.verdicts, ledger.runs.of_kind("revert")
            found.accepted = "rejected" not in verdicts.values()
            found.fields = (STATUS,) if first.entry.was else (*(verdicts or first.entry.changed),)
            later = (one for one in past_of(ledger, first.key, 1 << 62) if one.run > run)
            found.undone = settled in (None, Settled()) and any(p.run in reverts for p in later)
            some = f"SELECT 1 FROM history WHERE {mark} AND run = ? LIMIT {_MOST_COUNTED}"
            count = ledger.db.value(f"SELECT COUNT(*) FROM ({some}) AS touched", [run])
            found.items = count if count < _MOST_COUNTED else None
            return found
    return found
