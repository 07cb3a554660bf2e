"""One pace per host for a whole cluster. It lives on the scheduler, which outlives any worker."""

import time
from typing import Any

from distributed import SchedulerPlugin

from stocktake.fetch.pace import LocalPace, Signal
from stocktake.model.times import DAY

# With no rate to keep, a worker asks only this often, in seconds, whether a host wants a pause.
_LEASE = 0.02


class PaceKeeper(SchedulerPlugin):
    name = "stocktake-pace"
    idempotent = True

    async def start(self, scheduler: Any) -> None:
        self._paces: dict[
            str, tuple[LocalPace, float]
        ] = {}  # by coordinator, with when it last asked
        scheduler.handlers |= {"stocktake_claim": self._claim, "stocktake_report": self._report}

    def _pace(self, run: str) -> LocalPace:
        now = time.monotonic()
        if run not in self._paces:
            self._paces = {name: kept for name, kept in self._paces.items() if now - kept[1] < DAY}
        pace = self._paces[run][0] if run in self._paces else LocalPace()
        self._paces[run] = pace, now
        return pace

    async def _claim(
        self, run: str, host: str, interval: float, delay: float
    ) -> tuple[float, bool]:
        pace = self._pace(run)
        return await pace.claim(host, interval, delay), pace.is_slowed(host)

    async def _report(self, run: str, host: str, signal: Signal, pause: float) -> bool:
        pace = self._pace(run)
        await pace.report(host, signal, pause)
        return pace.is_slowed(host)


class SharedPace:
    def __init__(self, scheduler: Any, run: str) -> None:
        self._scheduler, self._run = scheduler, run
        self._slowed: dict[str, bool] = {}
        self._free_until: dict[str, float] = {}
        self._paused_until: dict[str, float] = {}  # known here before the scheduler hears of it

    async def claim(self, host: str, interval: float, delay: float) -> float:
        asked_at = time.monotonic()
        wait = 0.0
        if interval or delay or asked_at >= self._free_until.get(host, 0):
            claimed = self._scheduler.stocktake_claim(
                run=self._run, host=host, interval=interval, delay=delay
            )
            wait, self._slowed[host] = await claimed
            self._free_until[host] = 0 if wait or self._slowed[host] else asked_at + _LEASE
        return max(wait, self._paused_until.get(host, 0) - time.monotonic())

    async def report(self, host: str, signal: Signal, pause: float) -> None:
        self._free_until[host] = 0
        self._paused_until[host] = max(self._paused_until.get(host, 0), time.monotonic() + pause)
        self._slowed[host] = await self._scheduler.stocktake_report(
            run=self._run, host=host, signal=signal, pause=pause
        )

    def is_slowed(self, host: str) -> bool:
        return self._slowed.get(host, False)
