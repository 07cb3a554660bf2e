"""The accepted values: as rows, as Arrow, or as a file."""

import io
import os
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from stocktake.api.ledgers import Location, locate
from stocktake.api.outputs import check_export
from stocktake.api.several import Ledgers
from stocktake.deliver.export import export_table, write_export
from stocktake.deliver.spool import Reread, Spool
from stocktake.deliver.tables import Output, Table, arrow_reader, choose_format, write_table
from stocktake.model.errors import UsageError
from stocktake.model.notebook import SHOWN_ROWS, Unconfirmed, html_table
from stocktake.source import Source
from stocktake.source.folders import Failure, Sources, is_one


class Rows:
    """A table, to iterate over as dicts, to write, or to hand to a data frame.

    Among several sources, `failures` has those that could not be read.
    """

    def __init__(
        self, table: Table, sources: list[Source], failures: list[Failure], db: Location
    ) -> None:
        self._table, self._sources, self._db, self.failures = table, sources, db, failures

    @property
    def columns(self) -> list[str]:
        return self._table.names

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return self._table.dicts()

    def write(self, output: Output, format: str | None = None) -> None:
        """Write JSON Lines, CSV, Parquet or Excel. A path's file is replaced atomically."""
        check_output(output, format, self._sources, self._db)
        write_table(self._table, output, format)

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`."""
        return arrow_reader(self._table).read_all()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Arrow's PyCapsule interface, through which Polars, pandas and DuckDB read the rows."""
        return arrow_reader(self._table).__arrow_c_stream__(requested_schema)


class Export(Rows):
    """A snapshot of a catalog. Iterating gives a dict per item, and later runs don't change it."""

    def __init__(
        self, parts: list[tuple[Source, Spool]], named: bool, failures: list[Failure], db: Location
    ) -> None:
        super().__init__(export_table(parts, named), [source for source, _ in parts], failures, db)
        self._size = sum(one.rows for _, one in parts)
        self._name = ", ".join(source.name for source in self._sources)

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"<Export of {self._name}: {len(self):,} items>"

    def _repr_html_(self) -> str:
        columns = self.columns[: self.columns.index("_status") + 1]
        rows = ([_marked(row, name) for name in columns] for row in islice(self, SHOWN_ROWS))
        shown = f", the first {SHOWN_ROWS} shown" if len(self) > SHOWN_ROWS else ""
        count = f"{self._name}: {len(self):,} items{shown}."
        return html_table(
            columns, rows, f"{count} The latest run did not confirm a value marked ?."
        )


def _marked(row: dict[str, Any], name: str) -> Any:
    if name not in row["_unknown"]:
        return row[name]
    return Unconfirmed(row[name], f"last confirmed: {row['_confirmed_at'][name] or 'never'}")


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
            Reread(partial(ledger.export, as_of=as_of, everything=everything)),
            output,
            format,
        )
    )
    return []


def check_output(output: object, format: str | None, sources: list[Source], db: Location) -> None:
    if isinstance(output, io.TextIOBase):
        raise UsageError("Open the file in binary mode, or give its path.")
    if isinstance(output, str | os.PathLike):
        for source in sources:
            for role, path in ("ledger", locate(source, db)), ("source file", source.file):
                if path and Path(output).resolve() == Path(path).resolve():
                    raise UsageError(f"{output} is the {role}. Name another file to write.")
        check_export(output, format)
