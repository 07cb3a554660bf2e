"""The queue in front of one host: its slots, its pace, and what happens when it is down."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeAlias

from msgspec.structs import replace

from stocktake.fetch.breakers import Outage, delay_before
from stocktake.fetch.pace import Pace, Signal
from stocktake.model.http import Request, Response
from stocktake.model.observation import Unknown
from stocktake.model.statuses import QUOTAS, age_of, http_time, retry_after, strained
from stocktake.model.times import DAY, duration
from stocktake.source.http import Http

Send: TypeAlias = Callable[[Request], Awaitable[Response]]


def unsent(url: str, failure: Unknown) -> Response:
    return Response(url, None, fetched_at=time.time(), failure=failure)


class Host:
    def __init__(self, name: str, http: Http, send: Send, pace: Pace, slots: int) -> None:
        self.sent = 0
        self._name, self._http, self._send, self._pace = name, http, send, pace
        self._interval = 1 / http.rate
        self._max_wait = duration(http.max_wait)
        self._delay = 0.0
        self._clock_behind: float = DAY  # at most, which covers any wrong time zone
        self.slots = asyncio.Semaphore(slots)
        self._front = asyncio.Lock()  # only the head of the queue watches the clock
        self._outage = Outage()

    @property
    def interval(self) -> float:
        return max(self._interval, self._delay)

    def keep_delay(self, seconds: float) -> None:
        self._delay = max(self._delay, seconds)

    async def send(self, request: Request, again: bool, repeatable: bool = True) -> Response:
        """`again` marks a retry, whose failure says more of the page than of the host."""
        async with self.slots:
            async with self._front:
                if self._outage.suspected:
                    await self._ask_good_page(request)
                objection = self._outage.objection(time.monotonic()) or await self._turn()
            if objection:
                return unsent(request.url, objection)
            response = await self._exchange(request, again)
            if repeatable:
                self._outage.record(request, response, time.monotonic())
            return response

    async def _turn(self) -> Unknown | None:
        while wait := await self._pace.claim(self._name, self._interval, self._delay):
            if wait > max(self._max_wait, self._interval):
                return Unknown(
                    "rate_limited",
                    f"the site asks for a wait longer than {self._http.max_wait}. "
                    "`max_wait` in [http] sets how long a run waits",
                )
            await asyncio.sleep(wait)
        return None

    async def _exchange(self, request: Request, again: bool) -> Response:
        self.sent += 1
        response = await self._send(request)
        await self._report(response, again)
        age = self.age_of(response)
        return replace(response, age=age) if age else response

    def age_of(self, response: Response) -> float:
        """The host's freshest reply tells a clock that is wrong from a copy that is old."""
        now = response.fetched_at
        if date := http_time(response.headers.get("date", "")):
            self._clock_behind = max(-DAY, min(self._clock_behind, now - date))
            now -= self._clock_behind
        return age_of(response.headers, now)

    async def _report(self, response: Response, again: bool) -> None:
        headers, failure = response.headers, response.failure
        is_asked = failure or not QUOTAS.isdisjoint(headers)
        asked = retry_after(headers, response.fetched_at) if is_asked else None
        signal: Signal
        if failure and failure.reason == "rate_limited":
            signal = "pause" if again else "limited"
            asked = 2 * self._http.backoff if asked is None else asked
        elif strained(response):
            signal = "pause" if again else "failing"
        elif asked or self._pace.is_slowed(self._name):
            signal = "well"
        else:
            return
        await self._pace.report(self._name, signal, asked or 0.0)

    async def _ask_good_page(self, waiting: Request) -> None:
        """Hold the queue for long enough to outlast a restart, then give the host up."""
        for retry in range(self._http.retries + 3):
            if retry:
                await asyncio.sleep(delay_before(retry + 1, self._http.backoff))
            if await self._turn():
                return
            response = await self._exchange(self._outage.good or waiting, again=True)
            if not strained(response):
                self._outage.dismiss()
                return
        self._outage.confirm(response, time.monotonic())
