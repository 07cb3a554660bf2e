"""Looking after a ledger: undoing a run, backups, pruning and checking."""

import math
import os
import time
from collections.abc import Callable
from pathlib import Path

from stocktake.deliver.outputs import check_file
from stocktake.deliver.replace import replacing
from stocktake.ledger.copy import copy_to_file, is_older_backup
from stocktake.ledger.integrity import check_ledger
from stocktake.ledger.opening import Location, reading, writing
from stocktake.ledger.postgres_address import is_address
from stocktake.ledger.retention import drop_pages
from stocktake.ledger.sqlite import SQLite
from stocktake.model.errors import UsageError
from stocktake.model.status import Backup, Checked, Pruned, Reverted
from stocktake.run.revert import revert_run
from stocktake.source import SourceLike


def revert(
    source: SourceLike, run: int, *, db: Location = None, clock: Callable[[], float] = time.time
) -> Reverted:
    """Take a run's changes back, as new history. What a later run changed again stays."""
    with writing(source, db) as (_, ledger), ledger.db.transaction():
        return revert_run(ledger, run, clock())


def backup(source: SourceLike, path: str | os.PathLike[str], *, db: Location = None) -> Backup:
    """Copy the ledger to one SQLite file, even during a run. It replaces only an older backup."""
    if is_address(os.fspath(path)):
        raise UsageError(
            "That is an address, and a backup is a file. `stocktake copy` writes to PostgreSQL."
        )
    check_file(path)
    target = Path(path)
    with reading(source, db) as (_, ledger):
        run = ledger.runs.latest()
        if target.exists() and target.stat().st_size and not is_older_backup(target, ledger):
            raise UsageError(f"{target} exists, and is not an older backup of this ledger.")
        with replacing(target) as draft:
            if isinstance(ledger.db, SQLite) and ledger.archive.bodies.are_all_inside():
                ledger.db.copy_to(Path(draft.name))
            else:
                copy_to_file(ledger, Path(draft.name))
    return Backup(path=str(target), run=run, bytes=target.stat().st_size)


def prune(source: SourceLike, *, db: Location = None) -> Pruned:
    """Drop every page but each item's latest, and those that a change or a delivery cites."""
    with writing(source, db) as (_, ledger):
        with ledger.db.transaction():
            dropped = drop_pages(ledger, math.inf, time.time())
        ledger.db.compact()
        return Pruned(pages_dropped=dropped, pages_kept=ledger.archive.size())


def check(source: SourceLike, *, db: Location = None) -> Checked:
    """Check the database, the values against their history, and every page against its hash."""
    with reading(source, db) as (_, ledger):
        return check_ledger(ledger)
