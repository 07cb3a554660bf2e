"""The change feed of any period, with titles and percentages: filtered, counted and sorted."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from stocktake.browse import scan
from stocktake.browse.values import Words, is_price, price_field, ratio, titler
from stocktake.decide.merge import segment_of
from stocktake.deliver.changes import changes_among
from stocktake.deliver.tables import Column, Table
from stocktake.ledger import Ledger
from stocktake.ledger.history import marked_in
from stocktake.ledger.recovered import OBSERVING
from stocktake.model.items import Past
from stocktake.model.results import Change
from stocktake.model.times import iso

Kind: TypeAlias = Literal[
    "drop", "rise", "changed", "new", "gone", "returned", "out_of_scope", "correction", "reverted"
]
Order: TypeAlias = Literal["newest", "oldest", "drop", "rise", "title"]
VALUES = "values"  # every kind that has a field
KEPT = 5_000  # lines that can be paged through; a download has all
_BATCH = 250


class ChangeFilter(Struct, frozen=True):
    runs: tuple[int, ...]
    kind: str | None = None  # a Kind, or VALUES
    field: str | None = None
    segment: str | None = None
    text: str = ""
    order: str = "newest"


class Line(Struct, gc=False):
    """A change. For an item that came or went, it has the item's price."""

    run: int
    at: str
    key: str
    title: Any
    segment: str
    kind: Kind
    field: str | None
    before: Any
    before_currency: str | None
    after: Any
    currency: str | None
    ratio: Decimal | None
    accepted: bool  # by a person, after it was held
    url: str | None


_ORDERS: dict[str, Callable[[Line], Any]] = {
    "drop": lambda line: (line.ratio is None, line.ratio or 0),
    "rise": lambda line: (line.ratio is None, -(line.ratio or 0)),
    "title": lambda line: str(line.title or line.key).casefold(),
}


class ChangeSearch:
    """Reads its period a little at each call, since a year may hold millions of changes."""

    def __init__(self, wanted: ChangeFilter) -> None:
        self.wanted, self._words = wanted, Words(wanted.text)
        self.kinds: Counter[str] = Counter()  # whatever kind is wanted
        self.count = 0
        self.items = 0  # each once for each run in which it changed
        self.lines: list[Line] = []  # the first, in the order wanted
        self._runs = sorted(wanted.runs, reverse=wanted.order == "oldest")  # the next is last
        self._after, self._lock = "", threading.Lock()

    @property
    def runs_left(self) -> int:
        return len(self._runs)

    def advance(self, ledger: Ledger) -> None:
        is_late = scan.deadline()
        with self._lock:
            lines = list(self.lines)
            for batch in self.batches(ledger):
                lines += batch
                if is_late():
                    break
            if order := _ORDERS.get(self.wanted.order):
                lines.sort(key=order)
            self.lines = lines[:KEPT]

    def batches(self, ledger: Ledger) -> Iterator[list[Line]]:
        """All that are still unread, by run and key."""
        kind = self.wanted.kind
        while self._runs:
            run = self._runs[-1]
            past = marked_in(ledger, run, "changed = 1", self._after, _BATCH)
            lines = list(self._lines(ledger, run, past))
            self.kinds.update(line.kind for line in lines)
            lines = [one for one in lines if kind in (None, one.kind, one.field and VALUES)]
            self.count += len(lines)
            self.items += len({line.key for line in lines})
            self._after = past[-1].key if len(past) == _BATCH else ""
            if not self._after:
                self._runs.pop()
            yield lines

    def _lines(self, ledger: Ledger, run: int, batch: Sequence[Past]) -> Iterator[Line]:
        source, wanted, head = ledger.source, self.wanted, ledger.runs.head(run)
        items = {
            past.key: past
            for past in batch
            if wanted.segment in (None, segment_of(source, past.values))
            and (wanted.field is None or past.entry.new or wanted.field in past.entry.changed)
            and self._words.are_in([past.key, *past.values.values(), *past.entry.changed.values()])
        }
        title, shown = titler(source), wanted.field or price_field(source)
        for change in changes_among(ledger, run, [list(items.values())]):
            past, is_new = items[change.key], change.kind == "new"
            if wanted.field in (None, change.field) or (is_new and wanted.field in past.values):
                line = _line(change, is_price(source, change.field))
                line.title, line.segment = title(past.values), segment_of(source, past.values)
                line.accepted = head.kind == "review"
                if head.kind not in OBSERVING:
                    line.at = iso(head.started_at)
                if is_new:
                    line.after = past.values.get(shown)
                    line.currency = change.currency if is_price(source, shown) else None
                yield line


def _line(change: Change, of_price: bool) -> Line:
    before, after = (change.previous_value, change.value) if change.field else (None, None)
    moved = ratio(before, after, change.previous_currency, change.currency)
    kind: Kind = change.kind
    if kind == "changed" and of_price and moved is not None and moved != 1:
        kind = "drop" if moved < 1 else "rise"
    amounts = before, change.previous_currency, after, change.currency, moved
    told = change.run, change.observed_at or "", change.key, None, "", kind, change.field
    return Line(*told, *amounts, accepted=False, url=change.source_url)


def changes_table(lines: Callable[[], Iterable[Line]]) -> Table:
    columns = [Column("run", "integer"), Column("when", "moment"), Column("key")]
    columns += Column("title", "any"), Column("segment"), Column("kind"), Column("field")
    columns += Column("before", "any"), Column("before_currency"), Column("after", "any")
    columns += Column("currency"), Column("change", "share"), Column("url")

    def cells(one: Line) -> tuple[Any, ...]:
        share = None if one.ratio is None else round(one.ratio - 1, 4)
        told = one.run, one.at, one.key, one.title, one.segment, one.kind, one.field
        return *told, one.before, one.before_currency, one.after, one.currency, share, one.url

    return Table.of_rows("Changes", columns, lambda: map(cells, lines()))
