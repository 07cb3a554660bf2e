"""One try at a request: allowed hosts, robots.txt and redirects, checked at every hop."""

import asyncio
import time
from collections import defaultdict
from functools import partial
from importlib.metadata import version
from urllib.parse import urlsplit

from msgspec.structs import replace

from stocktake.fetch.addresses import Addresses, Refused, Site
from stocktake.fetch.breakers import is_open_ended_limit, retries
from stocktake.fetch.cookies import Cookies
from stocktake.fetch.host import Host, unsent
from stocktake.fetch.pace import Pace
from stocktake.fetch.robots import PRODUCT, Robots, resolve
from stocktake.fetch.shared import SharedHosts
from stocktake.fetch.transport import OwnTransport
from stocktake.fetch.wire import Wire
from stocktake.model.http import Request, Response, Transport
from stocktake.model.observation import Unknown
from stocktake.model.statuses import REDIRECTS, VALIDATORS
from stocktake.source import Source

MAX_REDIRECTS = 10


class Client:
    def __init__(
        self, source: Source, shared: SharedHosts, pace: Pace, transport: Transport | None
    ) -> None:
        self._http, self._shared, self._pace, self._transport = source.http, shared, pace, transport
        self.addresses = Addresses(source)
        self.cookies = Cookies()
        self.wire = (
            OwnTransport(transport, source.http, self.cookies, self.addresses)
            if transport
            else Wire(source.http, self.cookies)
        )
        self._slots = source.http.concurrency
        own = {name.lower(): value for name, value in source.http.headers.items()}
        self.user_agent = own.get("user-agent") or f"{PRODUCT}/{version(PRODUCT)}"
        self._headers = own | {"user-agent": self.user_agent}
        self._hosts: dict[str, Host] = {}
        self._robots: dict[str, tuple[Robots, float]] = {}  # by origin, with when it expires
        self._reading_robots: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def requests(self) -> int:
        return sum(host.sent for host in self._hosts.values())

    @property
    def interval(self) -> float:
        """The least seconds per request, if they go on being shared among the hosts as so far."""
        busiest = max((host.sent * host.interval for host in self._hosts.values()), default=0)
        return busiest / self.requests if self.requests else 1 / self._http.rate

    async def lend(self, slots: int) -> None:
        """Leave this many of each host's `concurrency` to another process."""
        self._slots -= slots
        # All at once: one by one, each would wait behind a whole queue of requests.
        await asyncio.gather(*(host.slots.acquire() for host in list(self._hosts.values()) * slots))

    def take_back(self, slots: int) -> None:
        self._slots += slots
        for host in list(self._hosts.values()) * slots:
            host.slots.release()

    def sends(self, header: str) -> bool:
        return header in self._headers

    async def get(self, request: Request, again: bool = False, crawling: bool = True) -> Response:
        """Without `crawling`, for robots.txt itself and the login, robots.txt is not asked."""
        url, body = request.url, request.body
        extra = {name.lower(): value for name, value in request.headers}
        redirect: Response | None = None
        for _ in range(MAX_REDIRECTS + 1):
            try:
                site, url = self.addresses.locate(url)
            except Refused as refusal:
                return _stopped(url, Unknown("http_error", str(refusal)), redirect)
            if crawling and (objection := await self.objection(site, url)):
                return _stopped(url, objection, redirect)
            hop = Request(url, body, self._headers_for(site, url, body, extra))
            response = await self._host(site).send(hop, again, repeatable=crawling or body is None)
            if response.status not in REDIRECTS or not response.headers.get("location"):
                if currencies := self.cookies.currencies(url):
                    response.headers["cookie"] = currencies
                return replace(response, redirected=bool(redirect), sessions=self.cookies.sessions)
            redirect, url = response, resolve(url, response.headers["location"])
            # Validators speak of one page: another's 304 would confirm values that nobody saw.
            extra = {name: value for name, value in extra.items() if name not in VALIDATORS}
            if not (response.status in (307, 308) or (crawling and _has_moved(hop, response, url))):
                body = None
                extra.pop("content-type", None)
        return replace(response, failure=Unknown("http_error", f"over {MAX_REDIRECTS} redirects"))

    async def objection(self, site: Site, url: str) -> Unknown | None:
        return (await self.robots(site)).objection(url) if self._http.robots else None

    async def robots(self, site: Site) -> Robots:
        known = self._robots.get(site.origin)
        if known and time.monotonic() < known[1]:
            return known[0]
        async with self._reading_robots[site.origin]:
            if self._robots.get(site.origin) is known:
                sender = *self._headers.items(), self._http.proxy, id(self._transport)
                fetch = partial(self._fetch_robots, site)
                self.obey(site.origin, await self._shared.robots((site, sender), fetch))
        return self._robots[site.origin][0]

    @property
    def robots_replies(self) -> dict[str, Response]:
        """By origin, for another process to `obey`."""
        return {origin: robots.reply for origin, (robots, _) in self._robots.items()}

    def obey(self, origin: str, reply: Response) -> None:
        # A user agent of the user's own doesn't shed the rules written for stocktake.
        robots = Robots(reply, f"{PRODUCT} {self.user_agent}")
        self._robots[origin] = robots, time.monotonic() + robots.lifetime
        host = self._host(self.addresses.locate(origin)[0])
        host.age_of(reply)
        if self._http.robots:
            host.keep_delay(robots.delay)

    async def _fetch_robots(self, site: Site) -> Response:
        request = Request(f"{site.origin}/robots.txt")
        reply = await self.get(request, crawling=False)
        due = retries(self._http, lambda: is_open_ended_limit(reply))
        while reply.transient and reply.status != 403 and await anext(due, False):
            reply = await self.get(request, again=True, crawling=False)
        return reply

    def _host(self, site: Site) -> Host:
        if site.host not in self._hosts:
            self._hosts[site.host] = Host(
                site.host, self._http, self.wire.send, self._pace, self._slots
            )
        return self._hosts[site.host]

    def _headers_for(
        self, site: Site, url: str, body: bytes | None, extra: dict[str, str]
    ) -> tuple[tuple[str, str], ...]:
        headers = self._headers | extra
        if body is not None:
            headers.setdefault("content-type", "application/json")
        if site.authorization:
            headers.setdefault("authorization", site.authorization)
        if cookie := self.cookies.header(url, headers.get("cookie", "")):
            headers["cookie"] = cookie
        return tuple(headers.items())


def _has_moved(sent: Request, redirect: Response, target: str) -> bool:
    """Whether a POST's redirect means "ask there", and not "the answer is there".

    RFC 9110, section 15.4, allows either for 301 and 302, and a GET would lose the query.
    """
    if redirect.status != 302:
        return redirect.status == 301
    old, new = urlsplit(sent.url), urlsplit(target)
    is_same_page = old.path.rstrip("/") == new.path.rstrip("/") and old[:3] != new[:3]
    return is_same_page or "json" in dict(sent.headers).get("content-type", "")


def _stopped(url: str, why: Unknown, redirect: Response | None) -> Response:
    if redirect is None:
        return unsent(url, why)
    return replace(redirect, failure=Unknown(why.reason, f"redirect not followed: {why.detail}"))
