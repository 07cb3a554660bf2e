"""What `export` and `history` give: rows to iterate over, write or hand to a data frame."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from stocktake.deliver.export import export_table
from stocktake.deliver.outputs import check_output
from stocktake.deliver.spool import Spool
from stocktake.deliver.tables import Output, Table, arrow_reader, write_table
from stocktake.ledger.opening import Location
from stocktake.model.notebook import SHOWN_ROWS, Unconfirmed, html_table
from stocktake.source import Source
from stocktake.source.folders import Failure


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
