"""The past: the feed, each field's life, why an item is as it is, and what a page said."""

import re
from collections.abc import Callable, Iterator

from stocktake.deliver.feed import Changes
from stocktake.deliver.history import Lives, Stretch, history_table
from stocktake.deliver.rows import Rows
from stocktake.deliver.why import explained, key_of, no_item
from stocktake.ledger import Ledger
from stocktake.ledger.opening import Ledgers, Location, reading
from stocktake.ledger.runs import Moment
from stocktake.ledger.timeline import run_fields, timelines
from stocktake.model.errors import UsageError
from stocktake.model.results import Why
from stocktake.source import SourceLike
from stocktake.source.catalog import check_field
from stocktake.source.folders import Sources


def changes(
    source: Sources, *, since: Moment | None = None, field: str | None = None, db: Location = None
) -> Changes:
    """The change feed, from the beginning or after a run or a time. It holds no unknown."""
    return Changes(Ledgers(source, db), since, field)


def history(
    source: Sources,
    key: str | int | None = None,
    *,
    field: str | None = None,
    since: Moment | None = None,
    db: Location = None,
) -> Rows:
    """A row for each stretch of a field's life: known with one value, or unknown for one reason.

    `since` leaves out the stretches that had ended by then. The rows are read as they are used,
    and later runs don't change them.
    """
    ledgers = Ledgers(source, db)

    def prepare(ledger: Ledger) -> Callable[[], Iterator[list[Stretch]]]:
        loaded, latest = ledger.source, ledger.runs.latest()
        own = None if key is None else key_of(ledger, str(key))
        if not ledgers.several:
            check_field(loaded, field)
            if own is not None and not ledger.items.get([own]):
                raise no_item(ledger, own)
        start = 0 if since is None else ledger.runs.time_of(since)
        lives = Lives(loaded, run_fields(ledger.db), field, start)

        def read() -> Iterator[list[Stretch]]:
            with reading(loaded, db) as (_, again):
                yield from map(lives.rows, timelines(again.db, latest, own))

        return read

    parts = ledgers.each(prepare)
    if not any(field in (None, *one.columns) for one, _ in parts):
        check_field(parts[0][0], field)
    table = history_table(parts, field, ledgers.several)
    return Rows(table, ledgers.sources, ledgers.failures, db)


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
        run = None if as_of is None else ledger.runs.as_of(as_of)
        return explained(ledger, str(key), [field] if field else loaded.columns, run)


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
