"""CSV with any usual separator. A bad row spoils no other."""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

from stocktake.intake.batch import BadRow, Records, Unreadable
from stocktake.intake.marks import Marks
from stocktake.intake.names import Names
from stocktake.intake.table import HEADER_ROWS, Cells, Table, find_header, is_blank
from stocktake.intake.text import ENCODING_FIX, MAX_ROW, shown_text, undecoded_at

_SEPARATORS = "\t;,|"
_ROW_LINES = 10_000  # a quote that stays open for longer is a stray one
_REREADS = 100  # of the lines that a stray quote swallowed; bounds the time on a file of them
_Row = tuple[int, Cells | BadRow]


def read_csv(blocks: Iterable[str], names: Names, numeric: Mapping[str, str]) -> Iterator[Records]:
    text = _Lines(blocks)
    lines = iter(text)
    head = list(islice(lines, 2 * HEADER_ROWS))
    separator = separator_of(head, names) or ","
    first = [cells for _, cells in rows_of(head, separator)]
    score, at = find_header(first[:HEADER_ROWS], names)
    header, *sample = first[at:]
    if not score or isinstance(header, BadRow):
        if "\0" in head[0]:
            raise Unreadable(f"line 1 has bytes that are not text. {ENCODING_FIX}.")
        raise names.no_key(line.strip() for line in head[:2])
    table = _TextTable(header, names, sample)
    rows = islice(rows_of(chain(head, lines), separator), at + 1, None)
    batch = None
    for following in table.batches(rows, Marks(numeric, commas_likely=separator == ";")):
        if batch:
            yield batch
        batch = following
    if batch:
        if text.open_end and batch.numbers and batch.numbers[-1] > table.last_left_out:
            batch.open_end, batch.spellings = table.last_field, None
        yield batch


def separator_of(lines: Sequence[str], names: Names | None = None) -> str | None:
    """The one under which a header has most of `names`, or else one that splits nearly every row.

    An id with a comma in it doesn't make a list a table.
    """

    def fit(mark: str) -> tuple[int, bool]:
        rows = [cells for _, cells in rows_of(lines, mark)]
        widths = [len(row) for row in rows if not isinstance(row, BadRow) and not is_blank(row)]
        body = widths[len(widths) // 3 :]  # below any title
        splits = sum(width > 1 for width in body) > 0.8 * len(body)
        return find_header(rows[:HEADER_ROWS], names)[0] if names else 0, splits

    # A lone key's column scores the same under any separator, and a bar is common in ids.
    fits = {mark: fit(mark) for mark in (_SEPARATORS if names else _SEPARATORS.rstrip("|"))}
    best = max(fits, key=fits.__getitem__)
    score, splits = fits[best]
    return best if score > 1 or splits else None


class _TextTable(Table):
    """With a cell too many or too few, any of a row's values may be under the wrong name."""

    def __init__(self, header: Cells, names: Names, sample: list[Cells | BadRow]) -> None:
        super().__init__(header, names, "line")
        rows = [cells for cells in sample if not isinstance(cells, BadRow) and not is_blank(cells)]
        # An unnamed last column that few rows fill holds what spilled from their other cells.
        while self._filled < len(header) and 2 * _filling(rows, self._filled) > len(rows):
            self._filled += 1
        # The header and the rows may differ by empty columns.
        usual = Counter(map(len, rows)).most_common(1)
        if usual and usual[0][0] >= self._filled and not _filling(rows, self._filled):
            self._widths.add(usual[0][0])

    def take_header(self, header: Cells) -> None:
        super().take_header(header)
        self._filled = max(at for at, name in enumerate(header) if name.strip()) + 1
        self._widths = {len(header)}

    @property
    def last_field(self) -> str | None:
        return {at: name for name, at in self.positions.items()}.get(max(self._widths) - 1)

    def fitted(self, cells: Cells) -> Cells | BadRow:
        if len(cells) in self._widths and is_blank(cells[self._filled :]):
            return [shown_text(cell) if cell.startswith(("'", "=")) else cell for cell in cells]
        is_spilt = len(cells) == len(self.header)
        named = self._filled if is_spilt else len(self.header)
        return BadRow(f"it has {len(cells)} cells where the header has {named}")


def _filling(rows: Iterable[Cells], start: int) -> int:
    return sum(not is_blank(cells[start:]) for cells in rows)


class _Lines:
    def __init__(self, blocks: Iterable[str]) -> None:
        self._blocks = blocks
        self.open_end = False

    def __iter__(self) -> Iterator[str]:
        count = 0
        for block in self._blocks:
            self.open_end = not block.endswith(("\n", '"'))
            if (at := undecoded_at(block)) is not None:
                if self.open_end and count and at >= len(block) - 3:  # cut inside a character
                    yield '"'
                    return
                line = count + block.count("\n", 0, at) + 1
                raise Unreadable(f"line {line} has bytes that are not text. {ENCODING_FIX}.")
            lines = block.removesuffix("\n").split("\n")
            count += len(lines)
            yield from lines


def rows_of(text: Iterable[str], separator: str) -> Iterator[_Row]:
    """Each with the number of its first line."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
    lines = iter(text)
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while len(taken) < _ROW_LINES:
            if (line := again.popleft() if again else next(lines, None)) is None:
                return
            taken.append(line)
            yield "\n" if line.startswith("```") and len(taken) == 1 else f"{line}\n"

    number, rereads = 1, 0
    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=separator, skipinitialspace=True, strict=True
            ):
                yield number, cells
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            yield number, BadRow("it is cut short, or has a quotation mark that is not doubled")
            if len(taken) > 1 and (rereads := rereads + 1) <= _REREADS:
                again.extendleft(reversed(taken[1:]))
                del taken[1:]
            number += len(taken)
            taken.clear()
