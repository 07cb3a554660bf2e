"""The gates of a run, with the one thing that they need from the ledger: pages to replay."""

from collections.abc import Callable, Mapping

from stocktake.decide.gates import Gates
from stocktake.decide.gates.parser import Reparse
from stocktake.decide.life import Circumstances
from stocktake.ledger import Ledger
from stocktake.model.items import Sighting
from stocktake.model.memory import Memory, Parser
from stocktake.run.replay import replay

Sightings = Callable[[list[str]], Mapping[str, list[Sighting]]]


class Gating(Gates):
    def __init__(
        self, ledger: Ledger, memory: Memory, parsers: Mapping[str, Parser], run: Circumstances
    ) -> None:
        super().__init__(ledger.source, memory, parsers, run)
        self._ledger = ledger

    def judge(self, sightings: Sightings | None = None) -> None:
        """`sightings` gives this run's, by key."""
        accepted, new = self._memory.parsers, self._parsers
        old = {
            n: accepted[n] for n in self.reparsed if accepted[n].definition and new[n].definition
        }
        if old and sightings:
            gates = {name: self.fields[name].gate(Reparse) for name in old}
            keys = {key for gate in gates.values() for key in gate.keys}
            for name, objection in replay(self._ledger, sightings, keys, old, new).items():
                gates[name].replayed, gates[name].objection = True, objection
        super().judge()
