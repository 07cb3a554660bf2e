"""Tries a request until its page can be read, or until that is no use."""

import time
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, Protocol, Self, TypeAlias, TypeVar

from msgspec.structs import replace

from stocktake.fetch.addresses import Refused
from stocktake.fetch.breakers import RetryBudget, is_open_ended_limit, patience, retries
from stocktake.fetch.browser import Browser
from stocktake.fetch.client import Client
from stocktake.fetch.host import unsent
from stocktake.fetch.login import Session, sent_to_login
from stocktake.fetch.pace import Pace
from stocktake.fetch.shared import shared_hosts
from stocktake.model.http import Request, Response, Transport
from stocktake.model.observation import Unknown
from stocktake.model.pages import Listing
from stocktake.source import Source

_MAX_SESSIONS_PER_PAGE = 10
_MAX_NOTICES = 5
_NEVER = float("inf")


class Readable(Protocol):
    @property
    def retry(self) -> bool: ...

    @property
    def failure(self) -> Unknown | None: ...


_Read = TypeVar("_Read", bound=Readable)
_Reader: TypeAlias = Callable[[Response], _Read | Coroutine[Any, Any, _Read]]


class Fetcher:
    """Use it with `async with`, from any number of tasks. A site's fault never raises."""

    def __init__(
        self, source: Source, pace: Pace | None = None, transport: Transport | None = None
    ) -> None:
        """`source` has its secrets filled in. The pace is the process's, unless one is given."""
        self._source, self._http = source, source.http
        self.pace, self._transport = pace, transport
        self._budget = RetryBudget()
        self._limited_since = _NEVER  # since when every reply has been an open-ended 429

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            shared = stack.enter_context(shared_hosts())
            self.client = Client(self._source, shared, self.pace or shared.pace, self._transport)
            stack.push_async_callback(self.client.wire.close)
            login = self._source.login
            self._session = Session(login, self._http, self.client) if login else None
            self._browser = Browser(self._http, self.client) if self._http.browser else None
            if self._browser:
                stack.push_async_callback(self._browser.close)
                await self._browser.start()
            self._opened = stack.pop_all()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._opened.aclose()

    @property
    def requests(self) -> int:
        """How many were sent, with retries, redirects and robots.txt."""
        return self.client.requests if hasattr(self, "client") else 0

    def watch(self) -> dict[str, list[tuple[Request, Response]]]:
        """From now on, by each page's address, what its scripts ask for in the browser."""
        watched: dict[str, list[tuple[Request, Response]]] = {}
        if self._browser:
            self._browser.watched = watched
        return watched

    def notices(self) -> list[str]:
        """What the user should know of, though no page failed for it."""
        refused = +self._browser.refused if self._browser else Counter()
        return [
            f"{count:,} of the pages' requests for scripts or data were not sent: {why}."
            for why, count in refused.most_common(_MAX_NOTICES)
        ]

    async def fetch(self, request: Request, read: _Reader[_Read]) -> tuple[Response, _Read]:
        """The best of the tries, with what `read` made of it. `read` sees failures too."""
        best = latest = await self._try(request, read, again=False)
        fault, first_at = _fault(*latest), time.monotonic()
        # One lost listing loses many items, so it is always worth its retries.
        if fault and (isinstance(latest[1], Listing) or self._budget.permits(fault)):
            due = retries(self._http, lambda: self._is_limited(*latest, first_at))
            while await anext(due, False):
                latest = await self._try(request, read, again=True)
                if _worth(*latest) >= _worth(*best):
                    best = latest
                if not _fault(*latest):
                    break
        self._budget.record(fault, cured=not fault or not (best[1].retry or best[1].failure))
        return best

    async def get(self, request: Request) -> Response:
        """The same, for a caller that only wants a whole reply."""
        response, _ = await self.fetch(request, lambda reply: Listing(failure=reply.failure))
        return response

    async def sitemaps_of(self, url: str) -> list[str]:
        """The sitemaps that the robots.txt of this address's site names."""
        try:
            site, _ = self.client.addresses.locate(url)
        except Refused:
            return []
        return (await self.client.robots(site)).sitemaps()

    def _is_limited(self, response: Response, result: Readable, first_at: float) -> bool:
        """An item's 429 is its own if other pages have been served since its first try."""
        is_recent = time.monotonic() - self._limited_since < patience(self._http)
        is_general = isinstance(result, Listing) or self._limited_since <= first_at
        return is_open_ended_limit(response) and is_recent and is_general

    async def _try(
        self, request: Request, read: _Reader[_Read], again: bool
    ) -> tuple[Response, _Read]:
        if not (session := self._session):
            response = await self._load(request, again)
            return response, await _read(read, response)
        renewed = False
        for _ in range(_MAX_SESSIONS_PER_PAGE):
            if objection := await session.objection():
                response = unsent(request.url, objection)
                return response, await _read(read, response)
            logins = session.logins
            response = await self._load(request, again)
            result = await _read(read, response)
            walled = self._logged_out(response, result)
            if not result.failure:
                session.page_read(partial(self._is_walled, request, read))
            elif walled and renewed:
                session.login_was_futile()
            elif walled:
                renewed = await session.renew(logins, again)
            if not walled or session.logins == logins:
                break
        return response, result

    async def _is_walled(self, request: Request, read: _Reader[Readable]) -> bool:
        response = await self._load(request, again=True)
        return self._logged_out(response, await _read(read, response))

    async def _load(self, request: Request, again: bool) -> Response:
        if self._browser:
            from stocktake.fetch.rendering import render  # imports Playwright

            response = await render(self._browser, self._source, request, again)
        else:
            response = await self.client.get(request, again)
        is_limited = is_open_ended_limit(response)
        self._limited_since = min(self._limited_since, time.monotonic()) if is_limited else _NEVER
        if sent_to_login(response, self._source.login):
            wall = Unknown("auth_wall", "redirected to the login page")
            return replace(response, failure=wall, transient=False)
        return response

    def _logged_out(self, response: Response, result: Readable) -> bool:
        failure = result.failure
        if failure is None:
            return False
        if failure.reason == "auth_wall" or (response.status, failure.reason) == (403, "blocked"):
            return True
        if response.failure:  # robots.txt often disallows the login page that a wall redirects to
            return response.status is not None and 300 <= response.status < 400
        marked = self._source.item.complete_when or any(
            route.complete_when for route in self._source.routes.values()
        )
        return failure.reason == "partial" and bool(marked)


async def _read(read: _Reader[_Read], response: Response) -> _Read:
    result = read(response)
    return await result if isinstance(result, Coroutine) else result


def _fault(response: Response, result: Readable) -> str | None:
    """The kind of fault that another try might cure."""
    if response.failure:
        expected = isinstance(result, Listing) and result.ended
        return response.failure.reason if response.transient and not expected else None
    if not result.retry:
        return None
    return result.failure.reason if result.failure else "field"


def _worth(response: Response, result: Readable) -> tuple[bool, bool]:
    """A page that lacks one field beats a later timeout, and any failure beats "not asked"."""
    return result.failure is None, response.status is not None or response.transient
