"""Two passes over a run's open items: the first counts for the gates, the second settles."""

import threading
from collections.abc import Iterator
from itertools import chain, islice

from stocktake.decide.counts import Counts
from stocktake.decide.gates import Gates
from stocktake.decide.life import Census, Circumstances, is_sold_out
from stocktake.decide.merge import Seen, merge
from stocktake.decide.settle import Judge
from stocktake.ledger.docket import Docket, Settled
from stocktake.model.errors import Interrupted
from stocktake.model.items import Case
from stocktake.source import Source

_FIRST_CASES = 5_000


class Deciding:
    def __init__(self, source: Source, docket: Docket, stop: threading.Event | None) -> None:
        self._source, self._docket, self._stop = source, docket, stop
        self._volatile = {name for name, spec in source.fields.items() if spec.volatile}
        self._unchanged = docket.unchanged()
        # Listed, by the routes in each mask, under a key that has never been read.
        self.only_listed: dict[int, int] = {}

    def _batches(self, run: Circumstances) -> Iterator[list[tuple[Case, Seen]]]:
        batches = self._docket.cases()
        while not (self._stop and self._stop.is_set()):
            if not (cases := next(batches, None)):
                return
            yield [(case, merge(case, self._volatile, run.listings_complete)) for case in cases]
        raise Interrupted("Stopped before the commit. The next run resumes this one.")

    def count(self, gates: Gates, run: Circumstances, *, is_first: bool) -> Census:
        """A first run is gated on its first cases alone."""
        census = Census()
        for group in self._unchanged:
            census.active += group.count
            gates.count_unchanged(group.segment, group.shape, group.layout, group.count)
        pairs = chain.from_iterable(self._batches(run))
        for case, seen in islice(pairs, _FIRST_CASES if is_first else None):
            item = case.item
            gates.count(case.key, item, seen)
            if item and item.status in ("live", "unseen"):
                census.add(self._source, item, seen, run)
        return census

    def settle(self, gates: Gates, run: Circumstances) -> Counts:
        judge = Judge(self._source, gates, run)
        counts = Counts(self._source, run.listings_complete, gates.added)
        for group in self._unchanged:
            counts.add_unchanged(group.shape, group.count)
        is_only_route = len(self._source.routes) <= 1
        for batch in self._batches(run):
            settled, dismissed = [], []
            for case, seen in batch:
                outcome = judge.settle(case, seen)
                if outcome is None:
                    dismissed.append(case.key)
                    if seen.routes and not run.key_held:
                        self.only_listed[seen.routes] = self.only_listed.get(seen.routes, 0) + 1
                    continue
                layout = seen.best.layout if seen.best else None
                counts.add(outcome, seen)
                # Being sold out matters only as the reason why a route leaves an item out.
                may_be_left_out = not (is_only_route and outcome.routes)
                sold_out = may_be_left_out and is_sold_out(self._source, outcome.item.values)
                settled.append(Settled(outcome, layout, sold_out))
            self._docket.store(settled, dismissed)
        return counts
