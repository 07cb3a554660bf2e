"""What befalls a file on its way here, and shows only beside the items that are known."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from stocktake.collect.outside import Read, RowRules
from stocktake.intake.batch import BadRow, Records
from stocktake.intake.replies import doubt
from stocktake.ledger import Ledger
from stocktake.model.observation import Reading, Unknown
from stocktake.model.text import value_text

_MAYBE_CUT = Unknown("partial", "the file ends in this cell with no line end, so it may be cut")
# How code prints a missing value. Some are also a choice or a country, so they can be a first one.
_MAYBE_NULL = {"None", "NA", "N/A", "n/a", "nil", "null", "NULL", "nan", "NaN", "<NA>", "NaT"}
_ENDINGS_KEPT = 2


class LastCell(Struct, frozen=True):
    """How a file with no final line end ended."""

    file: str  # its hash
    key: str
    value: str


def may_be_cut(ending: LastCell, known: object, earlier: Sequence[LastCell]) -> bool:
    """Of a last cell that differs from the `known` value. `earlier` files had no line end either.

    Some exporters never write one. Then only the start of the known value is a sign of a cut.
    """
    if sum((one.key, one.value) == (ending.key, ending.value) for one in earlier) >= _ENDINGS_KEPT:
        return False
    is_usual = any(one.file != ending.file for one in earlier)
    return not is_usual or (known is not None and value_text(known).startswith(ending.value))


class FileChecks:
    """Of one input. Each check changes the rows that it is given."""

    def __init__(self, ledger: Ledger, rules: RowRules, file: str, route: int) -> None:
        self._ledger, self._items, self._columns = ledger, ledger.items, rules.columns
        self._key, self._file, self._note = rules.source.item.key, file, f"endings {route}"
        self._earlier = ledger.note(self._note, list[LastCell]) or []
        self._ending: LastCell | None = None
        self._is_first = not ledger.items.any()
        fields = () if self._is_first else rules.source.fields.items()
        self._texts = [
            n for n, spec in fields if spec.type == "text" and not (spec.many or spec.map)
        ]

    @cached_property
    def _padded_lengths(self) -> list[int]:
        return self._items.key_lengths("0")

    def refuse_lost_zeros(self, rows: Read, batch: Records) -> None:
        """A spreadsheet makes 731 of 00731, which would pass for a new item."""
        if not self._padded_lengths:
            return
        keys = [row.key if isinstance(row, Reading) else "" for row, _ in rows]
        padded = {
            key.zfill(length): key
            for key in filter(str.isdecimal, keys)
            for length in self._padded_lengths
            if length > len(key)
        }
        whole = {padded[key]: key for key in self._items.numbers(padded)}
        new = whole.keys() - self._items.numbers(whole).keys()
        if new and not self._keeps_zeros(batch):
            for at in (at for at, key in enumerate(keys) if key in new):
                lost = f"its key {keys[at]} is {whole[keys[at]]} without the leading zeros"
                rows[at] = BadRow(f"{lost}. Format the column as text"), None

    def _keeps_zeros(self, batch: Records) -> bool:
        records = (row for row in batch.parse(range(len(batch.numbers))) if isinstance(row, dict))
        keys = (str(record.get(self._columns[self._key])) for record in records)
        return any(key.startswith("0") and key[1:].isdecimal() for key in keys)

    def doubt_nulls(self, rows: Read) -> None:
        """A word such as None confirms itself, and overwrites no other text."""
        readings = [row for row, _ in rows if isinstance(row, Reading)]
        found = [(r, n) for n in self._texts for r in readings if r.values.get(n) in _MAYBE_NULL]
        known = self._items.get({row.key for row, _ in found})
        for row, name in found:
            word = row.values[name]
            if row.key in known and known[row.key].values.get(name) not in (None, word):
                said = f"{word} may stand for no value. If it is one, list it in the field's `map`"
                doubt(row, name, Unknown("invalid", said))

    def doubt_end(self, rows: Read, column: str) -> str | None:
        """Of a file that ends in that column with no line end. Names a field made unknown."""
        last = rows[-1][0]
        name = next((name for name, read in self._columns.items() if read == column), None)
        if not isinstance(last, Reading) or name not in last.values:
            return None
        ending = self._ending = LastCell(self._file, last.key, value_text(last.values[name]))
        item = self._items.get([last.key]).get(last.key)
        known = item.values.get(name) if item else None
        if self._is_first or not may_be_cut(ending, known, self._earlier):
            return None
        if item is None and name == self._key:
            rows[-1] = BadRow("the file ends in a new key with no line end, so it may be cut"), None
        elif known not in (None, last.values[name]):
            doubt(last, name, _MAYBE_CUT)
            return name
        return None

    def remember(self) -> None:
        """Once the whole input has been checked."""
        endings = [*self._earlier, self._ending][-_ENDINGS_KEPT:] if self._ending else []
        if endings != self._earlier:
            self._ledger.keep_note(self._note, endings)
