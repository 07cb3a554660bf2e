"""Reading the past again: a repair of what a redesign broke, and a replay of the archive."""

import time
from collections.abc import Callable

from stocktake.deliver.replace import replacing
from stocktake.extract import Extractor
from stocktake.ledger.opening import Location, reading, writing
from stocktake.ledger.runs import Moment
from stocktake.model.errors import UsageError
from stocktake.model.mending import Repair, Replay
from stocktake.repair.editing import revised
from stocktake.repair.replay import Replaying
from stocktake.repair.source import Mending
from stocktake.source import SourceLike
from stocktake.source.catalog import check_field


def repair(
    source: SourceLike,
    *,
    apply: bool = False,
    db: Location = None,
    clock: Callable[[], float] = time.time,
) -> Repair:
    """Find selectors that give back the known values from a redesigned site's archived pages.

    With `apply`, those that are proved are written into the source file, and the archive is
    replayed. No request is sent.
    """
    with (writing if apply else reading)(source, db) as (loaded, ledger):
        if apply and not loaded.file:
            raise UsageError("Only a source file can be edited. Make the edits in `mends` instead.")
        mending = Mending(ledger)
        found = Repair(source=loaded.name, mends=mending.mends())
        if not apply or (found.mends and not found.ready):
            return found
        edits = [edit for mend in found.ready for edit in mend.edits]
        text, ledger.source = revised(loaded, edits, mending.source), mending.source
        # The file goes last. If the commit is then lost, the next repair finds nothing to edit,
        # and replays.
        with ledger.db.transaction():
            # Whatever the edits make another parser, as new variants do every field's.
            before, after = Extractor(loaded).versions, Extractor(ledger.source).versions
            proved = [name for name in loaded.fields if before[name] != after[name]]
            found.replay = Replaying(ledger, loaded.fields, proved).replay(0, clock)
            if edits:
                with replacing(loaded.file) as file:
                    file.write(text)
        found.applied = bool(edits)
        return found


def replay(
    source: SourceLike,
    *,
    field: str | None = None,
    since: Moment | None = None,
    db: Location = None,
    clock: Callable[[], float] = time.time,
) -> Replay:
    """Read archived pages with today's fields, and fill in what was unknown or not yet asked for.

    It is a run of its own, which `revert` takes back. No request is sent.
    """
    with writing(source, db) as (loaded, ledger), ledger.db.transaction():
        check_field(loaded, field)
        names = [name for name in loaded.fields if field in (None, name)]
        after = 0 if since is None else ledger.runs.since(since)
        return Replaying(ledger, names).replay(after, clock)
