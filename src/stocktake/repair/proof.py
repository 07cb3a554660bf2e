"""Whether what a selector reads proves it: it must give back nearly all of the known values."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from stocktake.decide.gates.gate import is_near, ratio
from stocktake.extract.fields import Found
from stocktake.model.text import some
from stocktake.repair.examples import Example
from stocktake.source.fields import Field

AGREEMENT = 0.8  # of the values read; trade moves the rest
REACH = 0.8  # of the known values, the share that it must read at all
FEWEST = 3  # known values on pages that it was not fitted on
_ODD_PRICES, _ODD_OTHERS = 0.02, 0.05


class Tally(Struct):
    """What became of the known values."""

    agreed: int = 0
    moved: int = 0  # changed as trade would change it
    odd: int = 0  # changed in another way
    unread: int = 0
    filled: int = 0  # items that had no value, and would now have one
    empty: int = 0  # those that would still have none
    # Of the values other than the commonest, which any constant would give.
    rare: int = 0
    rare_agreed: int = 0

    @property
    def known(self) -> int:
        return self.agreed + self.moved + self.odd + self.unread

    @property
    def misses(self) -> int:
        return self.odd + self.unread + self.filled


def tally(
    name: str, spec: Field, examples: Sequence[Example], read: Sequence[Found | None]
) -> Tally:
    counts = Tally()
    values = Counter(str(one.known[name]) for one in examples if name in one.known)
    commonest = max(values, key=values.__getitem__, default=None)
    for example, found in zip(examples, read, strict=True):
        if name not in example.known:
            counts.filled += found is not None
            counts.empty += found is None
            continue
        known, agrees = example.known[name], example.is_known(name, found)
        if str(known) != commonest:
            counts.rare += 1
            counts.rare_agreed += agrees
        if found is None:
            counts.unread += 1
        elif agrees:
            counts.agreed += 1
        elif found.value != known and _is_trade(spec, known, found.value, values):
            counts.moved += 1
        else:
            counts.odd += 1
    return counts


def _is_trade(spec: Field, known: object, value: object, values: Counter[str]) -> bool:
    if spec.type == "price":
        return is_near(ratio(known, value))
    # A text that several items share is a state, such as "Sold out".
    return spec.volatile or spec.type not in ("text", "url", "gtin") or values[str(value)] > 1


def shortfall(spec: Field, counts: Tally, *, is_named: bool) -> str | None:
    """Why these counts are no proof. `is_named`: the selector itself says what it reads."""
    read = counts.known - counts.unread
    if read < REACH * counts.known:
        return f"finds nothing on {counts.unread:,} of {some(counts.known, 'page')}"
    if counts.agreed < AGREEMENT * read:
        return f"gives back only {counts.agreed:,} of {some(counts.known, 'known value')}"
    if counts.odd > read * (_ODD_PRICES if spec.type == "price" else _ODD_OTHERS):
        return f"changes {counts.odd:,} of {some(read, 'value')} in a way that trade doesn't"
    if counts.filled > (1 - AGREEMENT) * (counts.filled + counts.empty) + 1:
        return f"gives a value to {some(counts.filled, 'item')} that had none"
    if 2 * counts.rare_agreed < counts.rare or not (counts.rare or is_named):
        return "gives back only a value that nearly all items share, as any fixed text would"
    return None


def statement(spec: Field, counts: Tally) -> str:
    noun = "price" if spec.type == "price" else "value"
    said = f"reproduces {counts.agreed:,} of {some(counts.known, f'known {noun}')}"
    rest = {
        "moved by a usual amount" if spec.type == "price" else "changed": counts.moved,
        "changed in an unusual way": counts.odd,
        "could not be read": counts.unread,
    }
    told = [f"{count:,} {what}" for what, count in rest.items() if count]
    if len(told) == 1:
        return f"{said}; the other {told[0]}"
    return f"{said}; {', '.join(told)}" if told else said
