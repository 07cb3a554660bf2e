"""Moving a ledger between SQLite and PostgreSQL."""

import os

from stocktake.ledger import open_ledger
from stocktake.ledger.copy import Copied, copy_ledger
from stocktake.ledger.opening import Location, reading
from stocktake.model.errors import UsageError
from stocktake.source import SourceLike


def copy(source: SourceLike, to: str | os.PathLike[str], *, db: Location = None) -> Copied:
    """Copy the ledger and its pages to a new file or a PostgreSQL address, and check the copy.

    It holds the runs that had finished when the copying began, or nothing at all.
    """
    if not os.fspath(to):
        raise UsageError("Name a file or a postgresql:// address to copy to.")
    with (
        reading(source, db) as (loaded, original),
        open_ledger(loaded, os.fspath(to), write=True) as target,
        target.db.transaction(),
    ):
        return copy_ledger(original, target)
