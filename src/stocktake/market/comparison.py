"""A comparison as rows, as tables and as a file."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import msgspec

from stocktake.deliver.tables import (
    Column,
    Output,
    Table,
    arrow_reader,
    choose_format,
    write_table,
    write_workbook,
    written,
)
from stocktake.market.compare import Codes, Compared, best, compared, usual_currency
from stocktake.market.offers import Offer
from stocktake.model.errors import UsageError
from stocktake.model.notebook import SHOWN_ROWS, html_table
from stocktake.source.folders import Failure

_encode_lines = msgspec.json.Encoder(decimal_format="number").encode_lines
_LEGEND = (
    ("cheapest", "The lowest offer that is confirmed, can be bought and is in my currency."),
    ("gap", "How far the lowest such rival is from my price."),
    ("note", "Why an offer can't be the cheapest, or that a source has no match or several."),
)


class Comparison:
    """Iterating gives each of my items with its offers. `failures` has the unread sources."""

    def __init__(
        self,
        name: str,
        mine: Sequence[tuple[Offer, Codes]],
        rivals: Mapping[str, Mapping[str, list[Offer]]],
        failures: list[Failure],
    ) -> None:
        self._mine, self._rivals, self.failures = mine, rivals, failures
        if name in rivals:
            raise UsageError(f"A rival is called {name!r}, as your own prices are. Rename it.")
        self.sources = [name, *rivals]
        self.currency = usual_currency(offer for offer, _ in mine)

    def __len__(self) -> int:
        return len(self._mine)

    def __iter__(self) -> Iterator[Compared]:
        return compared(self._mine, self._rivals)

    def write(self, output: Output, format: str | None = None) -> None:
        """JSON Lines has every offer. The other formats have columns for each source's best."""
        chosen = choose_format(format, output)
        if chosen not in ("jsonl", "xlsx"):
            write_table(self._table(), output, chosen)
            return
        with written(output) as file:
            if chosen == "xlsx":
                write_workbook([self._table(), self._unmatched(), self._several()], file)
                return
            rows = iter(self)
            while batch := list(islice(rows, 1_000)):
                file.write(_encode_lines(batch))

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`."""
        return arrow_reader(self._table()).read_all()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return arrow_reader(self._table()).__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.sources)}: {len(self):,} items>"

    def _repr_html_(self) -> str:
        rows = map(self._cells, islice(self, SHOWN_ROWS))
        return html_table(self._table().names, rows, f"{len(self):,} items.")

    def _table(self) -> Table:
        columns = [Column("key"), Column("title"), Column("cheapest"), Column("gap", "share")]
        for name in self.sources:
            columns += Column(f"{name} price", "price"), Column(f"{name} currency")
            columns += [Column(f"{name} note")]
        return Table.of_rows("Comparison", columns, lambda: map(self._cells, self), _LEGEND)

    def _cells(self, row: Compared) -> list[Any]:
        cells: list[Any] = [row.key, row.title, row.cheapest, row.gap]
        for offer, note in side_by_side(row, self.sources):
            cells += (offer.price, offer.currency, note) if offer else (None, None, note)
        return cells

    def _unmatched(self) -> Table:
        def rows() -> Iterator[tuple[Any, ...]]:
            return ((r.key, r.title, ", ".join(r.unmatched)) for r in self if r.unmatched)

        return Table.of_rows("No match", list(map(Column, ["key", "title", "not at"])), rows)

    def _several(self) -> Table:
        def rows() -> Iterator[tuple[Any, ...]]:
            for row in self:
                for one in (offer for offer in row.offers if offer.source in row.several):
                    yield row.key, one.source, one.key, one.title, one.price, one.currency

        names = map(Column, ["key", "source", "its key", "its title"])
        return Table.of_rows(
            "Several", [*names, Column("price", "price"), Column("currency")], rows
        )


def side_by_side(row: Compared, sources: Sequence[str]) -> list[tuple[Offer | None, str | None]]:
    """Each source's best offer, and what there is to say of it."""
    found = {offer.source: offer for offer in row.offers}
    cells: dict[str, tuple[Offer | None, str | None]] = {s: (o, o.note) for s, o in found.items()}
    for name in row.several:
        offer = best(one for one in row.offers if one.source == name)
        cells[name] = offer, ", ".join(filter(None, ["several", offer.note if offer else None]))
    return [cells.get(name, (None, "no match")) for name in sources]
