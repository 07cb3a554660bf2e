"""The random probe: looks up ids from the whole range, once the collection is frozen."""

import asyncio
from collections.abc import Sequence
from itertools import islice
from random import Random

from msgspec.structs import replace

from stocktake.collect.executor import Executor
from stocktake.collect.pages import PageTask
from stocktake.collect.reader import Reader
from stocktake.coverage.probe import Score, is_in_scope, shuffled_ids
from stocktake.decide.merge import segment_of
from stocktake.ledger import Ledger
from stocktake.ledger.codec import decoder
from stocktake.ledger.staging import Staging
from stocktake.model.coverage import ProbeCounts
from stocktake.model.items import RETIRED
from stocktake.model.observation import Reading
from stocktake.model.staged import Visit
from stocktake.model.statuses import is_dead_link
from stocktake.source.contract import Probe

_decode_reading = decoder(Reading)
_AT_ONCE = 64


class Probing:
    def __init__(
        self, probe: Probe, reader: Reader, ledger: Ledger, staging: Staging, executor: Executor
    ) -> None:
        """`probe` has its secrets filled in."""
        self._probe, self._reader, self._executor = probe, reader, executor
        self._ledger, self._staging = ledger, staging
        self._score = Score(probe)
        self._finds: set[str] = set()

    async def run(self, rng: Random) -> ProbeCounts:
        self._staging.flush()
        self._staging.index()
        ids, score = shuffled_ids(self._probe, rng), self._score
        width = self._reader.source.http.concurrency
        while score.wanted and (some := list(islice(ids, min(_AT_ONCE, max(width, score.wanted))))):
            async with asyncio.TaskGroup() as group:
                visits = [group.create_task(self._visit(number)) for number in some]
            # In the order drawn, so that how soon a page answered can't decide whether it counts.
            for visit in visits:
                if score.wanted:
                    self._tally(visit.result())
        return score.counts(len(self._finds), by_parent=bool(self._reader.source.item.variants))

    async def _visit(self, number: int) -> Visit:
        address = self._reader.secrets.hide(self._probe.address(number))
        return await self._executor.run(PageTask(address))

    def _tally(self, visit: Visit) -> None:
        if visit.failure:
            is_dead = is_dead_link(visit.capture.status if visit.capture else None, visit.failure)
            shows_no_item = is_dead or visit.outcome == "other_kind"
            return self._score.no_item() if shows_no_item else self._score.no_answer()
        read = [(row, _decode_reading(row[2]).values) for row in visit.packed]
        # A page whose scope can't be read might be a missed item.
        if any(name not in values for _, values in read for name in self._probe.where):
            return self._score.no_answer()
        read = [(row, values) for row, values in read if is_in_scope(self._probe, values)]
        if not read:
            return self._score.no_item()
        keys = [row[0] for row, _ in read]
        missing = self._uncollected(keys)
        self._score.item(keys[0], segment_of(self._reader.source, read[0][1]), not missing)
        self._keep_finds(visit, missing - self._finds)
        return None

    def _keep_finds(self, visit: Visit, keys: set[str]) -> None:
        if keys:
            self._finds |= keys
            address = visit.capture.url if visit.capture and visit.redirected else None
            found = replace(visit, address=address or visit.address, redirected=False, known=None)
            self._staging.add_visit(
                replace(found, packed=[r for r in visit.packed if r[0] in keys])
            )

    def _uncollected(self, keys: Sequence[str]) -> set[str]:
        """A known item with an address is collected even if its page was not due, or failed."""
        unread = set(keys) - (self._staging.keys_read(keys) - self._finds)
        known = self._ledger.items.get(unread).values()
        return unread - {i.key for i in known if i.address and i.status not in RETIRED}
