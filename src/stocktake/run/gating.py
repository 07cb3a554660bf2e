"""The gates of a run, with what they can't reach themselves, such as archived pages."""

from collections.abc import Callable, Collection, Mapping

from stocktake.coverage.drops import without_departed
from stocktake.decide.gates import Gates
from stocktake.decide.gates.parser import Reparse, Upgrade
from stocktake.decide.life import Circumstances
from stocktake.ledger import Ledger
from stocktake.model.alerts import Alert
from stocktake.model.items import Sighting
from stocktake.model.memory import Memory, Parser
from stocktake.model.report import FieldCounts
from stocktake.run.reparse import misread, objections

Sightings = Callable[[list[str]], Mapping[str, list[Sighting]]]


class Gating(Gates):
    def __init__(
        self, ledger: Ledger, memory: Memory, parsers: Mapping[str, Parser], run: Circumstances
    ) -> None:
        super().__init__(ledger.source, memory, parsers, run)
        self._ledger = ledger

    def judge(self, sightings: Sightings | None = None, proved: Collection[str] = ()) -> None:
        """`sightings` gives this run's, by key. A parser that a repair `proved` is not tried."""
        accepted, new = self._memory.parsers, self._parsers
        old = {
            n: accepted[n] for n in self.reparsed if accepted[n].definition and new[n].definition
        }
        for name in self.reparsed.intersection(proved):
            self.fields[name].gate(Reparse).compared = True
            old.pop(name, None)
        if old and sightings:
            gates = {name: self.fields[name].gate(Reparse) for name in old}
            keys = {key for gate in gates.values() for key in gate.keys}
            for name, objection in objections(self._ledger, sightings, keys, old, new).items():
                gates[name].compared, gates[name].objection = True, objection
        for name in self.upgraded:
            changing = self.fields[name].gate(Upgrade).keys
            self.misread |= {(name, key) for key in misread(self._ledger, name, changing)}
        super().judge()

    def learn(self, counts: Mapping[str, FieldCounts]) -> tuple[list[Alert], list[Alert]]:
        # An item that moves to another segment is no loss to its old one.
        if (name := self._source.item.segment) and not counts[name].held:
            self._memory.watch = without_departed(self._memory.watch, self.absence.moved)
        return super().learn(counts)
