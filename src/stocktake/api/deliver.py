"""A delivery: the data with its coverage contract, and the buyer's check of it."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from stocktake.model.contract import Contract, Verification

if TYPE_CHECKING:
    from stocktake.deliver.tables import Output
    from stocktake.ledger.opening import Location
    from stocktake.ledger.runs import Moment
    from stocktake.proofs.claim import Proof
    from stocktake.source import SourceLike


def deliver(
    source: "SourceLike",
    output: str | os.PathLike[str],
    *,
    format: str = "jsonl",
    since: "Moment | None" = None,
    as_of: "Moment | None" = None,
    db: "Location" = None,
    clock: Callable[[], float] = time.time,
) -> Contract:
    """Write the data, `contract.json` and `contract.html` into a folder, or to s3://BUCKET/PATH.

    A delivery that misses its terms is written too, and says so: see the result's `met`.
    `since` gives only the rows that differ from that run's. `as_of` makes a past delivery again.
    """
    from stocktake.deliver.buckets import folder_at
    from stocktake.deliver.delivery import write_delivery
    from stocktake.ledger.opening import writing

    with folder_at(output, write=True) as folder, writing(source, db) as (_, ledger):
        after = None if since is None else ledger.runs.since(since)
        run = None if as_of is None else ledger.runs.as_of(as_of)
        return write_delivery(ledger, folder, format, clock(), after, run)


def proof(
    source: "SourceLike",
    key: str | int,
    field: str,
    output: "Output",
    *,
    as_of: "Moment | None" = None,
    db: "Location" = None,
) -> "Proof":
    """Pack one value with its pages and the rule that read it, as a zip file for `verify`."""
    from stocktake.deliver.outputs import check_output
    from stocktake.deliver.tables import written
    from stocktake.deliver.why import explained
    from stocktake.ledger.opening import reading
    from stocktake.proofs.gathering import gather
    from stocktake.proofs.packing import write_proof

    with reading(source, db) as (loaded, ledger):
        check_output(output, "zip", [loaded], db)
        run = ledger.runs.latest() if as_of is None else ledger.runs.as_of(as_of)
        names = list(dict.fromkeys([field, loaded.item.key]))
        claim, pages = gather(ledger, explained(ledger, str(key), names, run), field, run)
    with written(output) as file:
        write_proof(claim, pages, file)
    return claim


def verify(
    folder: str | os.PathLike[str], *, clock: Callable[[], float] = time.time
) -> Verification:
    """Check a delivery's files, figures, floors and dates, or read a proof's value again.

    It needs no source file or ledger.
    """
    if os.path.isfile(folder):
        from stocktake.proofs.packing import verify_proof

        return verify_proof(Path(folder))
    from stocktake.deliver.buckets import folder_at
    from stocktake.deliver.verify import verify_folder

    with folder_at(folder, write=False) as path:
        return verify_folder(path, clock())
