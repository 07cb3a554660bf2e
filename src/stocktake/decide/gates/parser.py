"""The parser gate: on the same bytes, any difference between two parsers is the parser's."""

from collections.abc import Sequence

from msgspec import Struct

from stocktake.decide.gates.gate import Change, FieldRun, Gate
from stocktake.model.observation import Complete, Observation, Value

REPAIR_AGREEMENT = 0.8
_USUAL_WITHOUT_HISTORY = 0.05
_SAMPLED_KEYS = 300


class Compared(Struct, frozen=True):
    """One item on one page, as the accepted parser and the new one read it."""

    old: Observation
    new: Observation
    accepted: Value | None
    random: bool = True  # else picked because it would change, which would skew a share


class Reparse(Gate):
    cause, rank = "parser", 0
    why = "the field's parser has changed"

    def __init__(self, field: FieldRun) -> None:
        super().__init__(field)
        self.keys: list[str] = []  # some of the items that would change, whose pages to compare on
        self.compared = False
        self.objection: str | None = None

    @classmethod
    def watches(cls, field: FieldRun) -> bool:
        return field.reparsed

    def count(self, change: Change) -> None:
        if len(self.keys) < _SAMPLED_KEYS:
            self.keys.append(change.item.key)

    def judge(self) -> bool:
        if not self.compared:
            field = self.field
            changed, observed = field.changed + field.emptied, field.observed.total()
            self.objection = objection_without_pages(changed, observed, field.shares)
        return self.objection is not None

    def holds(self, change: Change) -> bool:
        return True

    def explain(self) -> str:
        return f"its parser has changed, and {self.objection}"


class Upgrade(Gate):
    """Holds nothing. It notes which values change, since some may have been misread before."""

    def __init__(self, field: FieldRun) -> None:
        super().__init__(field)
        self.keys: list[str] = []

    @classmethod
    def watches(cls, field: FieldRun) -> bool:
        return field.upgraded

    def count(self, change: Change) -> None:
        if change.previous is not None:
            self.keys.append(change.item.key)


def objection(
    archived: Sequence[Compared], fresh: Sequence[Compared], *, reselected: bool
) -> str | None:
    """Why the new parser must be held, judged on earlier runs' pages and on this run's.

    A new selector (`reselected`) earns nothing by finding no value where none is known.
    """
    both = [*archived, *fresh]
    for read in both:
        old, new = read.old, read.new
        if isinstance(old, Complete) and isinstance(new, Complete) and old != new:
            return f"it reads {_shown(new)} where the old one reads {_shown(old)}"
    # After a redesign the new parser need not read the pages from before it.
    if _loses(fresh) or (_loses(archived) and not _repairs(fresh)):
        return "it can't read pages that the old one reads"
    return _doubt_of_repair(_repairs(archived) or _repairs(fresh), reselected)


def _doubt_of_repair(repairs: Sequence[Compared], reselected: bool) -> str | None:
    checkable = [
        read
        for read in repairs
        if read.accepted is not None or (read.new == Complete(None) and not reselected)
    ]
    checkable = [read for read in checkable if read.random] or checkable
    agreeing = sum(read.new == Complete(read.accepted) for read in checkable)
    if agreeing < REPAIR_AGREEMENT * len(checkable):
        return f"only {agreeing} of the {len(checkable)} values that it recovers are the known ones"
    return None


def objection_without_pages(changed: int, observed: int, shares: Sequence[float]) -> str | None:
    """With no pages, a new version may change no more than usual, give or take chance."""
    usual = max(shares, default=_USUAL_WITHOUT_HISTORY) * observed
    if changed > usual + 3 * usual**0.5 + 2:
        return f"it changes {changed:,} of {observed:,} values, where about {usual:,.0f} is usual"
    return None


def _loses(reads: Sequence[Compared]) -> bool:
    return any(
        isinstance(r.old, Complete) and r.old.value is not None and not isinstance(r.new, Complete)
        for r in reads
    )


def _repairs(reads: Sequence[Compared]) -> list[Compared]:
    return [r for r in reads if not isinstance(r.old, Complete) and isinstance(r.new, Complete)]


def _shown(observation: Complete) -> str:
    return "nothing" if observation.value is None else f'"{str(observation.value)[:60]}"'
