"""Reading the past again: a repair of what a redesign broke, and a replay of the archive."""

from stocktake.api.ledgers import Location, reading, writing
from stocktake.deliver.replace import replacing
from stocktake.model.errors import UsageError
from stocktake.model.mending import Repair
from stocktake.repair.editing import revised
from stocktake.repair.source import Mending
from stocktake.source import SourceLike


def repair(source: SourceLike, *, apply: bool = False, db: Location = None) -> Repair:
    """Find selectors that give back the known values from a redesigned site's archived pages.

    With `apply`, those that are proved are written into the source file. No request is sent.
    """
    with (writing if apply else reading)(source, db) as (loaded, ledger):
        if apply and not loaded.file:
            raise UsageError("Only a source file can be edited. Make the edits in `mends` instead.")
        mending = Mending(ledger)
        found = Repair(source=loaded.name, mends=mending.mends())
        if apply and found.ready:
            edits = [edit for mend in found.ready for edit in mend.edits]
            with replacing(loaded.file) as file:
                file.write(revised(loaded, edits, mending.source))
            found.applied = True
        return found
