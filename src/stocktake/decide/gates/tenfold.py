"""The tenfold gate: a lone price that leaps waits a few days, as a slip is soon put right."""

from collections.abc import Iterator

from stocktake.decide.gates.drift import Drift
from stocktake.decide.gates.gate import Change, FieldRun, Gate, is_near, is_tenfold, ratio
from stocktake.model.alerts import Alert
from stocktake.model.report import FieldCounts
from stocktake.model.times import DAY

_SIGHTINGS, _WAIT = 3, 2.5 * DAY
_RARE = 1_000  # changes of price without one such move


class Tenfold(Gate):
    cause, rank = "waiting", 90
    why = "a lone tenfold move is written only once it has stood for three days"

    def __init__(self, field: FieldRun) -> None:
        super().__init__(field)
        self._leaps = 0
        self._first: Change | None = None

    @classmethod
    def watches(cls, field: FieldRun) -> bool:
        return field.spec.type == "price"

    def count(self, change: Change) -> None:
        self._leaps += is_tenfold(change.factor)

    def judge(self) -> bool:
        return bool(self._leaps)

    def holds(self, change: Change) -> bool:
        if not is_tenfold(change.factor) or self.field.gate(Drift).is_trade(change):
            return False
        hold, run = change.earlier, self.field.run
        if not hold or not is_near(ratio(hold.value, change.value)):
            self._first = self._first or change
            return True
        has_stood = run.at - (hold.since or hold.seen).at >= _WAIT
        return not (run.full and has_stood and hold.sightings + 1 >= _SIGHTINGS)

    def learn(self, counts: FieldCounts) -> Iterator[Alert]:
        """It is worth an alert only where the catalog has shown that it doesn't happen."""
        since, change = self.remembered or 0, self._first
        self.remembered = 0 if change else since + max(0, self.field.changed - counts.held)
        if change and since >= _RARE:
            yield Alert(
                kind="held",
                field=change.name,
                cause=self.cause,
                message=f"{change.name} of {change.item.key} went from {change.previous} to "
                f"{change.value}, as none of its last {since:,} changes did. It is held, and is "
                "written if it stands for three days.",
                next_step="If it is wrong: `stocktake review --cause waiting --reject`.",
                keys=(change.item.key,),
            )
