"""Questions about the past: what changed, why an item is as it is, and what a page said."""

import re
from collections.abc import Iterator
from itertools import islice
from operator import attrgetter
from typing import Any

from msgspec.structs import astuple

from stocktake.api.ledgers import Location, reading
from stocktake.deliver.tables import Column, Table, arrow_reader
from stocktake.ledger import Ledger
from stocktake.ledger.history import changes_of, explain
from stocktake.ledger.runs import Moment
from stocktake.model.errors import UsageError
from stocktake.model.notebook import SHOWN_ROWS, html_table
from stocktake.model.results import Change, Why
from stocktake.source import Source, SourceLike
from stocktake.source.catalog import suggest

_SUGGESTED_KEYS = 3


class Changes:
    """The changes of the runs after `since`, up to `position`, oldest first.

    Pass `bookmark` as the next `since`, and no change is missed or repeated. `position` is the
    run's bare number, which a ledger that is restored from a backup will use again.
    """

    def __init__(self, ledger: Ledger, db: Location, since: int, field: str | None) -> None:
        self._source, self._db, self._field = ledger.source, db, field
        self.since, self.position = since, ledger.runs.latest()
        self.bookmark = ledger.runs.bookmark(self.position)

    def __iter__(self) -> Iterator[Change]:
        with reading(self._source, self._db) as (_, ledger):
            for run in range(self.since + 1, self.position + 1):
                for change in changes_of(ledger, run):
                    if self._field in (None, change.field):
                        yield change

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`."""
        return arrow_reader(self._table()).read_all()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return arrow_reader(self._table()).__arrow_c_stream__(requested_schema)

    def _table(self) -> Table:
        typed = {"run": Column("run", "integer"), "observed_at": Column("observed_at", "moment")}
        columns = [typed.get(name, Column(name, "any")) for name in Change.__struct_fields__]
        return Table.of_rows("Changes", columns, lambda: map(astuple, self))

    def _repr_html_(self) -> str:
        columns = "run", "key", "kind", "field", "previous_value", "value", "observed_at"
        rows = map(attrgetter(*columns), islice(self, SHOWN_ROWS))
        span = f"after run {self.since}, up to run {self.position}"
        return html_table(columns, rows, f"The first changes {span}.")

    def __repr__(self) -> str:
        return f"<Changes of {self._source.name} after run {self.since}, up to {self.position}>"


def changes(
    source: SourceLike,
    *,
    since: Moment | None = None,
    field: str | None = None,
    db: Location = None,
) -> Changes:
    """The change feed, from the beginning or after a run or a time. It holds no unknown."""
    with reading(source, db) as (loaded, ledger):
        _check_field(loaded, field)
        after = 0 if since is None else ledger.runs.since(since)
        return Changes(ledger, db, after, field)


def why(
    source: SourceLike,
    key: str | int,
    field: str | None = None,
    *,
    as_of: Moment | None = None,
    db: Location = None,
) -> Why:
    """Every change and every unknown of an item, and its latest confirmation, with evidence.

    `key` may also be the address of the item's page.
    """
    with reading(source, db) as (loaded, ledger):
        _check_field(loaded, field)
        run = None if as_of is None else ledger.runs.as_of(as_of)
        names = [field] if field else loaded.columns
        found = explain(ledger, _key_of(ledger, str(key)), names, run)
        if found is None:
            when = f" as of run {run}" if run else ""
            raise UsageError(
                f"There is no item with the {loaded.item.key} {str(key)!r}{when}."
                + _keys_to_try(ledger, str(key))
            )
    return found


def _key_of(ledger: Ledger, given: str) -> str:
    """People have an item's address at hand more often than its key."""
    if "://" not in given or ledger.items.get([given]):
        return given
    from stocktake.extract import canonical_url  # slow to import, and most calls name a key

    there = ledger.items.at([canonical_url(given)])
    return there[0].key if len(there) == 1 else given


def _keys_to_try(ledger: Ledger, given: str) -> str:
    if alike := ledger.items.get({given.strip(), given.upper(), given.lower()} - {given}):
        return f" Did you mean {min(alike)!r}?"
    items = (item for batch in ledger.items.irregular(["unknown"]) for item in batch)
    keys = ", ".join(repr(item.key) for item in islice(items, _SUGGESTED_KEYS))
    return f" Some that have an unknown value: {keys}." if keys else ""


def page(source: SourceLike, content_hash: str, *, db: Location = None) -> bytes:
    """The archived body with this SHA-256. The first few digits are enough."""
    prefix = content_hash.strip().lower()
    if not re.fullmatch("[0-9a-f]{6,64}", prefix):
        raise UsageError(f"{content_hash!r} is not a content hash. `stocktake why` shows them.")
    with reading(source, db) as (_, ledger):
        found = ledger.archive.starting_with(prefix)
        if len(found) > 1:
            raise UsageError(f"Several pages' hashes begin with {prefix}. Give more digits.")
        body = ledger.archive.get(found[0]) if found else None
    if body is None:
        raise UsageError(f"The archive has no page {prefix}. It may have been pruned.")
    return body


def _check_field(source: Source, field: str | None) -> None:
    if field is not None and field not in source.columns:
        raise UsageError(f"There is no field `{field}`. {suggest(field, source.columns)}")
