"""Decides when more requests are no use: to a host that is down, or for pages that stay bad."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Callable

from stocktake.model.http import Request, Response
from stocktake.model.observation import Unknown
from stocktake.model.statuses import retry_after, strained
from stocktake.model.times import duration
from stocktake.source.http import Http

SUSPICIOUS_STREAK = 20  # failed requests in a row
MAX_BARREN_SECONDS = 600.0  # of nothing but failures, even if a good page still answers
TRIAL_EVERY = 30.0  # seconds between the requests that a host gets while it is down
FUTILE_PAGES = 20
_MAX_DELAY = 60.0
_PATIENCE = 240  # times `backoff`: two minutes by default, since most limits are by the minute


def delay_before(retry: int, backoff: float) -> float:
    """Seconds before the first, second... retry. Jitter parts the pages that failed together."""
    return min(_MAX_DELAY, backoff * 2.0 ** (retry - 1)) * random.uniform(1, 1.25)


async def retries(http: Http, is_limited: Callable[[], bool]) -> AsyncIterator[bool]:
    """Yields when each retry is due. They go on past `retries` to outlast a rate limit."""
    retry, until = 0, time.monotonic() + patience(http)
    while retry < http.retries or (retry and is_limited() and time.monotonic() < until):
        retry += 1
        await asyncio.sleep(delay_before(retry, http.backoff))
        yield True


def patience(http: Http) -> float:
    return min(duration(http.max_wait), _PATIENCE * http.backoff)


def is_open_ended_limit(response: Response) -> bool:
    """A 429 need not say how long it lasts (RFC 6585, section 4)."""
    return response.status == 429 and retry_after(response.headers, response.fetched_at) is None


class Outage:
    """Tells a host that is down from a stretch of broken pages, which must not cost the others.

    After a streak of failures the caller asks again for `good`, a page that worked.
    """

    def __init__(self) -> None:
        self.good: Request | None = None
        self._streak = 0
        self._failing_since: float | None = None
        self._verdict: Unknown | None = None
        self._next_trial = 0.0

    @property
    def suspected(self) -> bool:
        return self._streak >= SUSPICIOUS_STREAK and not self._verdict

    def record(self, request: Request, response: Response, now: float) -> None:
        if not strained(response):
            self._streak, self._failing_since, self._verdict = 0, None, None
            if not response.failure or not self.good:
                self.good = request
            return
        self._streak += 1
        if self._failing_since is None:
            self._failing_since = now
        elif self.suspected and now - self._failing_since > MAX_BARREN_SECONDS:
            self.confirm(response, now)

    def dismiss(self) -> None:
        self._streak = 0

    def confirm(self, response: Response, now: float) -> None:
        cause = response.failure or Unknown("network")
        self._verdict = Unknown(cause.reason, f"not asked, as the host is down: {cause.detail}")
        self._next_trial = now + TRIAL_EVERY

    def objection(self, now: float) -> Unknown | None:
        if self._verdict and now >= self._next_trial:
            self._next_trial = now + TRIAL_EVERY
            return None
        return self._verdict


class RetryBudget:
    """Withholds retries while most pages are bad and retrying cures none, as after a redesign."""

    def __init__(self) -> None:
        self._bad_share = 0.0  # of about the last twenty pages
        self._futile: dict[str, int] = {}  # by kind of fault: pages since a retry last helped
        self._withheld = 0

    def permits(self, fault: str) -> bool:
        if self._futile.get(fault, 0) < FUTILE_PAGES or self._bad_share < 0.5:
            return True
        self._withheld += 1
        # Now and then a page is retried all the same, to notice when that helps again.
        return self._withheld % FUTILE_PAGES == 0

    def record(self, first_fault: str | None, cured: bool) -> None:
        self._bad_share += ((not cured) - self._bad_share) / FUTILE_PAGES
        if first_fault:
            self._futile[first_fault] = 0 if cured else self._futile.get(first_fault, 0) + 1
