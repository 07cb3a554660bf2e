"""The change feed of one source, or of several."""

from collections.abc import Iterator
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode

from msgspec.structs import astuple

from stocktake.deliver.changes import changes_of
from stocktake.deliver.tables import Column, Table, arrow_reader
from stocktake.ledger import Ledger
from stocktake.ledger.opening import Ledgers, reading
from stocktake.ledger.runs import Moment
from stocktake.model.notebook import SHOWN_ROWS, html_table
from stocktake.model.results import Change
from stocktake.source.catalog import check_field


class SourceChange(Change, kw_only=True):
    source: str


class _Span(NamedTuple):
    since: int
    position: int
    bookmark: str


class Changes:
    """The changes of the runs after `since`, up to `position`, oldest first.

    Pass `bookmark` as the next `since`, and no change is missed or repeated. `position` is the
    run's bare number, which a ledger that is restored from a backup will use again.
    Of several sources, each change names its `source`, and both numbers are None.
    """

    def __init__(self, ledgers: Ledgers, since: Moment | None, field: str | None) -> None:
        is_bookmark = ledgers.several and "=" in str(since)
        marks = dict(parse_qsl(str(since))) if is_bookmark else {}

        def span(ledger: Ledger) -> _Span:
            check_field(ledger.source, field)
            runs, after = ledger.runs, marks.get(ledger.source.name) if is_bookmark else since
            latest = runs.latest()
            return _Span(0 if after is None else runs.since(after), latest, runs.bookmark(latest))

        self._spans, self._db, self._field = ledgers.each(span), ledgers.db, field
        self._several, self.failures = ledgers.several, ledgers.failures
        marks |= {source.name: one.bookmark for source, one in self._spans}
        whole = (None, None, urlencode(marks, safe="@:")) if self._several else self._spans[0][1]
        self.since: int | None = whole[0]
        self.position: int | None = whole[1]
        self.bookmark = whole[2]

    def __iter__(self) -> Iterator[Change]:
        for source, span in self._spans:
            with reading(source, self._db) as (_, ledger):
                for run in range(span.since + 1, span.position + 1):
                    found = (c for c in changes_of(ledger, run) if self._field in (None, c.field))
                    if self._several:
                        found = (SourceChange(*astuple(c), source=source.name) for c in found)
                    yield from found

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`."""
        return arrow_reader(self._table()).read_all()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return arrow_reader(self._table()).__arrow_c_stream__(requested_schema)

    def _table(self) -> Table:
        typed = {"run": Column("run", "integer"), "observed_at": Column("observed_at", "moment")}
        names = (SourceChange if self._several else Change).__struct_fields__
        columns = [typed.get(name, Column(name, "any")) for name in names]
        return Table.of_rows("Changes", columns, lambda: map(astuple, self))

    def _repr_html_(self) -> str:
        columns = ["source"] * self._several
        columns += "run", "key", "kind", "field", "previous_value", "value", "currency"
        columns += ["observed_at"]
        rows = map(attrgetter(*columns), islice(self, SHOWN_ROWS))
        return html_table(columns, rows, f"The first changes of {self._said()}.")

    def __repr__(self) -> str:
        return f"<Changes of {self._said()}>"

    def _said(self) -> str:
        return "; ".join(f"{s.name} after run {a}, up to {b}" for s, (a, b, _) in self._spans)
