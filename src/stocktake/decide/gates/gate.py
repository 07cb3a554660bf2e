"""What a gate is, and what it is shown."""

from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, ClassVar, TypeVar

from msgspec import Struct

from stocktake.decide.life import Circumstances
from stocktake.decide.merge import Seen
from stocktake.model.alerts import Alert
from stocktake.model.items import Hold, Item
from stocktake.model.memory import ChangeRate, Memory
from stocktake.model.observation import Layout, Reason
from stocktake.model.report import FieldCounts
from stocktake.source import Source
from stocktake.source.fields import Field

MANY, FEW = 20, 5  # items: a group that is no accident, and one that may be none
NEARLY_ALL = 0.9
RECENT = 14  # runs
_NUMBERS = int, Decimal
_G = TypeVar("_G", bound="Gate")


def ratio(previous: Any, value: Any) -> float | None:
    if type(previous) in _NUMBERS and type(value) in _NUMBERS and previous:
        return float(value) / float(previous)
    return None


def is_near(factor: float | None) -> bool:
    """Half to double, with room for a half price that was rounded to a cent."""
    return factor is not None and 0.49 <= factor <= 2.04


def is_tenfold(factor: float | None) -> bool:
    return factor is not None and not 0.100001 < factor < 9.99999


def has_new_currency(name: str, item: Item, seen: Seen) -> bool:
    before = item.currencies.get(name) if item.currencies else None
    return before is not None and seen.currency_of(name) not in (None, before)


class Change(Struct, gc=False):
    """A value that a run read, beside the accepted one. None stands for no value."""

    name: str
    previous: Any
    value: Any
    factor: float | None  # between the two, if they are numbers
    segment: str
    earlier: Hold | None  # what the run before held
    item: Item  # as accepted; a new one has no values
    seen: Seen

    @property
    def differs(self) -> bool:
        return self.value != self.previous or has_new_currency(self.name, self.item, self.seen)


class FieldRun:
    """One field in one run: what all its gates know."""

    def __init__(self, source: Source, name: str, memory: Memory, run: Circumstances) -> None:
        self.source, self.name, self.memory, self.run = source, name, memory, run
        self.spec = source.fields.get(name) or Field(type="url")
        self.reparsed = False  # its definition is not the accepted one
        self.upgraded = False  # its definition is, but a new release reads it
        rate = memory.change_rates.get(name, ChangeRate())
        self.shares = rate.shares
        self.volatile = self.spec.volatile or rate.is_lifted(run.run)
        # Of the items that had a value and were read, by segment.
        self.observed: Counter[str] = Counter()
        self.changed = self.emptied = 0
        self.lost = 0  # known values that a page or row no longer gives
        self.unread: list[str] = []  # a few of the keys for which it is unknown
        self.held: Counter[str] = Counter()  # by earlier runs, by cause
        self.recovered: Counter[str] = Counter()  # of those, ordinary again
        self.lapsed: set[str] = set()  # the causes that nearly all their items have recovered from
        self.gates: list[Gate] = []

    def gate(self, kind: type[_G]) -> _G:
        return next(gate for gate in self.gates if isinstance(gate, kind))


class Gate:
    """Watches one field through one run: it counts, judges, holds and learns, in that order.

    Every subclass in this package is found by itself. Override only what the gate needs.
    """

    cause: ClassVar[str] = ""  # on its holds and alerts
    why: ClassVar[str] = ""  # ends the sentence "12 changes to price held: ..."
    rank: ClassVar[int] = 50  # where several gates hold a value, the lowest names the cause
    reason: ClassVar[Reason] = "held"  # any other leaves the value unknown, with nothing to review
    reads_layouts: ClassVar[bool] = False  # is shown unchanged values too, if they have a layout

    def __init__(self, field: FieldRun) -> None:
        self.field, self.name = field, type(self).__name__.lower()

    @classmethod
    def watches(cls, field: FieldRun) -> bool:
        return True

    def count_unchanged(self, segment: str, layout: Layout | None, count: int) -> None:
        """Items that have a value, and are so plainly unchanged that none is looked at."""

    def count_item(self, item: Item, seen: Seen) -> None:
        """Every other item, read or not."""

    def count(self, change: Change) -> None:
        """A first value, or one that differs in itself or in its currency."""

    def judge(self) -> bool:
        """Whether it is shut. Only a shut gate is asked what it `holds`."""
        return False

    def may_hold(self, seen: Seen) -> bool:
        """A quick no, for a gate that is shut on whole runs and seldom holds anything."""
        return True

    def holds(self, change: Change) -> bool:
        """In a first run, one row that passes speaks for all with its layout and currencies."""
        return False

    def persists(self, change: Change, hold: Hold) -> bool:
        """Whether an earlier hold of its cause goes on, shut or not."""
        return False

    def explain(self) -> str:
        return self.why

    def lesson(self, change: Change) -> Any:
        """As JSON: what it learns if a review accepts this change, whichever gate held it."""

    def learn(self, counts: FieldCounts) -> Iterable[Alert]:
        """Sets `remembered`, and gives findings other than holds. See `notice`."""
        return ()

    @property
    def lessons(self) -> list[Any]:
        """Each once, oldest first. They are forgotten if their review is reverted."""
        return self.field.memory.lessons.get(self.field.name, {}).get(self.name, [])

    @property
    def remembered(self) -> Any:
        """As JSON, from run to run. None at first."""
        return self.field.memory.gates.get(self.field.name, {}).get(self.name)

    @remembered.setter
    def remembered(self, value: Any) -> None:
        self.field.memory.gates.setdefault(self.field.name, {})[self.name] = value

    def notice(self, kind: str, message: str, next_step: str = "") -> Alert:
        name = self.field.name
        return Alert(kind=kind, field=name, message=message, next_step=next_step, tell="never")
