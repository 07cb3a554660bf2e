"""Who fetches item pages: this process, or a cluster's workers."""

from functools import partial
from typing import Protocol

from stocktake.collect.second_core import SharedParser
from stocktake.collect.tools import Tools
from stocktake.collect.visiting import Errand
from stocktake.extract import Extractor
from stocktake.fetch import Fetcher
from stocktake.model.staged import Visit

_LANES_PER_SLOT, _FEWEST_LANES = 3, 32  # some wait out a retry, or another host


class Crew(Protocol):
    lanes: int  # how many calls of `visit` to keep going
    batch: int  # the most errands in one
    can_share: bool  # pages may be fetched while the routes are still being walked
    requests: int  # those that the run's own fetcher didn't send
    notices: list[str]  # of those requests

    async def visit(self, errands: list[Errand]) -> list[Visit]: ...


class LocalCrew:
    def __init__(self, tools: Tools, fetcher: Fetcher, parser: SharedParser) -> None:
        self._visitor, self._fetcher, http = tools.visitor, fetcher, tools.source.http
        self.lanes, self.batch = max(_LANES_PER_SLOT * http.concurrency, _FEWEST_LANES), 1
        # Under a tight rate, pages would only stretch the walks, and give the order time to move.
        self.can_share = http.rate >= 10 * http.concurrency
        self.requests = 0
        self.notices: list[str] = []
        self._parse = partial(parser.read, Extractor.read_page)

    async def visit(self, errands: list[Errand]) -> list[Visit]:
        return [await self._visitor.visit(self._fetcher, errand, self._parse) for errand in errands]
