"""The accepted values: as rows, as Arrow, or as a file."""

from functools import partial

from stocktake.deliver.export import write_export
from stocktake.deliver.outputs import check_output
from stocktake.deliver.rows import Export
from stocktake.deliver.spool import Rereadable, Spool
from stocktake.deliver.tables import Output, choose_format
from stocktake.ledger.opening import Ledgers, Location
from stocktake.source.folders import Failure, Sources, is_one


def export(
    source: Sources,
    output: Output | None = None,
    *,
    format: str | None = None,
    everything: bool = False,
    as_of: int | str | None = None,
    db: Location = None,
) -> Export:
    """The accepted values of a source, of several or of a folder, also written to `output`.

    `everything` adds the gone and out-of-scope items. `as_of` is a run's number or a time.
    """
    choose_format(format)
    ledgers = Ledgers(source, db)
    check_output(output, format, ledgers.sources, db)
    spools = ledgers.each(lambda ledger: Spool(ledger.export(as_of=as_of, everything=everything)))
    rows = Export(spools, ledgers.several, ledgers.failures, db)
    if output is not None:
        rows.write(output, format)
    return rows


def stream_export(
    source: Sources,
    output: Output,
    *,
    format: str | None = None,
    everything: bool = False,
    as_of: int | str | None = None,
    db: Location = None,
) -> list[Failure]:
    """`export`, where one source's rows go straight from its ledger to `output`."""
    if not is_one(source):
        rows = export(source, output, format=format, everything=everything, as_of=as_of, db=db)
        return rows.failures
    ledgers = Ledgers(source, db)
    check_output(output, format, ledgers.sources, db)
    ledgers.each(
        lambda ledger: write_export(
            ledger.source,
            Rereadable(partial(ledger.export, as_of=as_of, everything=everything)),
            output,
            format,
        )
    )
    return []
