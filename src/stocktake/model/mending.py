"""What a repair and a replay give."""

from typing import Any

from msgspec import Struct, field

from stocktake.model.alerts import Alert

NO_EVIDENCE = 0


class Edit(Struct, frozen=True):
    """One key of the source file. None stands for a key that is not there."""

    key: tuple[str, ...]  # as in ("fields", "price", "select")
    old: Any
    new: Any


class Mend(Struct, frozen=True, kw_only=True):
    """Something that a redesign broke. It has `edits` if a new selector was proved."""

    field: str | None = None
    route: str | None = None
    edits: tuple[Edit, ...] = ()
    finding: str  # the proof, or what was found in its place
    known: int = 0  # the known values that it was tried on
    reproduced: int = 0

    @property
    def subject(self) -> str:
        if self.field and self.route:
            return f"{self.field}, in route {self.route}"
        return self.field or f"route {self.route}"


class Recovered(Struct, gc=False):
    """What a replay read of one field on a page of an earlier run."""

    key: str
    field: str
    run: int
    evidence: int
    value: Any
    currency: str | None = None
    reason: str | None = None  # why a field that is new since then was unknown on that page


class Replay(Struct, kw_only=True):
    source: str
    run: int | None = None  # to revert it by; None if nothing was written
    pages: int = 0  # read again
    recovered: dict[str, int] = field(default_factory=dict)  # by field: values entered in history
    current: dict[str, int] = field(default_factory=dict)  # of those, the ones that now stand
    alerts: list[Alert] = field(default_factory=list)  # what the gates kept out


class Repair(Struct, kw_only=True):
    source: str
    mends: list[Mend] = field(default_factory=list)
    applied: bool = False  # the source file was edited
    replay: Replay | None = None

    @property
    def ready(self) -> list[Mend]:
        return [mend for mend in self.mends if mend.edits]

    @property
    def is_broken(self) -> bool:
        """Whether anything is left for a person to do."""
        waiting = [mend for mend in self.mends if not (mend.edits and self.applied)]
        return bool(waiting or (self.replay and self.replay.alerts))
