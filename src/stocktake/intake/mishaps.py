"""What befalls a file on its way here, and shows only beside the items that are known."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from msgspec import Struct

from stocktake.model.items import Item
from stocktake.model.observation import Reading
from stocktake.model.text import value_text
from stocktake.source import Source

Lookup: TypeAlias = Callable[[Iterable[str]], Mapping[str, Item]]
# How code prints a missing value. Some are also a choice or a country, so they can be a first one.
_MAYBE_NULL = frozenset(
    ["None", "NA", "N/A", "n/a", "nil", "null", "NULL", "nan", "NaN", "<NA>", "NaT"]
)
ENDINGS_KEPT = 2


class Ending(Struct, frozen=True):
    """How a file with no final line end ended."""

    file: str  # its hash
    key: str
    value: str


def may_be_cut(ending: Ending, known: object, earlier: Sequence[Ending]) -> bool:
    """Of a last cell that differs from the `known` value. `earlier` files had no line end either.

    Some exporters never write one. Then only the start of the known value is a sign of a cut.
    """
    same = [one for one in earlier if (one.key, one.value) == (ending.key, ending.value)]
    if len(same) >= ENDINGS_KEPT:
        return False
    is_habit = any(one.file != ending.file for one in earlier)
    return not is_habit or (known is not None and value_text(known).startswith(ending.value))


def spelled_nulls(
    source: Source, readings: Sequence[Reading], lookup: Lookup
) -> Iterator[tuple[Reading, str]]:
    """Each field in which a word such as None would overwrite a known text."""
    texts = [n for n, f in source.fields.items() if f.type == "text" and not (f.many or f.map)]
    found = [(one, n) for n in texts for one in readings if one.values.get(n) in _MAYBE_NULL]
    known = lookup({one.key for one, _ in found}) if found else {}
    for one, name in found:
        if one.key in known and known[one.key].values.get(name) not in (None, one.values[name]):
            yield one, name


def without_zeros(keys: Iterable[str], lengths: Collection[int], lookup: Lookup) -> dict[str, str]:
    """The new keys that are known with zeros in front. `lengths` are those of such known keys."""
    padded = {
        key.zfill(length): key
        for key in keys
        if key.isdecimal() and not key.startswith("0")
        for length in lengths
        if length > len(key)
    }
    stripped = {padded[key]: key for key in lookup(padded)}
    known = lookup(stripped)
    return {key: whole for key, whole in stripped.items() if key not in known}
