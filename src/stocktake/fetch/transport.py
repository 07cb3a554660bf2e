"""One exchange through the user's own transport, judged as any other reply is."""

import asyncio
import inspect
import re
import time
from concurrent.futures import ThreadPoolExecutor

from stocktake.fetch.addresses import Addresses, Refused
from stocktake.fetch.cookies import Cookies
from stocktake.fetch.decoding import decode, too_dense, too_large
from stocktake.fetch.host import unsent
from stocktake.model.errors import UsageError
from stocktake.model.http import Request, Response, Transport
from stocktake.model.observation import Unknown
from stocktake.model.statuses import VALIDATORS, judge
from stocktake.source.http import Http

_NEXT_COOKIE = re.compile(r", *(?=[^;,=\s]+=)")  # clients join repeated headers with commas


class OwnTransport:
    def __init__(
        self, transport: Transport, http: Http, cookies: Cookies, addresses: Addresses
    ) -> None:
        if http.proxy:
            raise UsageError("A transport makes its own connections. Remove `proxy` from [http].")
        self._transport, self._cookies, self._addresses = transport, cookies, addresses
        self._timeout, self._limit = http.timeout, int(http.max_mb * 1e6)
        self._threads = ThreadPoolExecutor(8 * http.concurrency, "stocktake-transport")

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def send(self, request: Request) -> Response:
        try:
            async with asyncio.timeout(self._timeout):
                given = await asyncio.wrap_future(self._threads.submit(self._transport, request))
                reply = await given if inspect.isawaitable(given) else given
        except Exception as error:
            name = type(error).__name__  # its text may hold a password
            why = Unknown("timeout" if "Timeout" in name else "network", f"the transport: {name}")
            return Response(request.url, None, fetched_at=time.time(), failure=why, transient=True)
        if not (isinstance(reply, Response) and reply.status and isinstance(reply.body, bytes)):
            raise UsageError("A transport returns a stocktake.Response, with a status and bytes.")
        return self._judged(request, reply, reply.status)

    def _judged(self, request: Request, reply: Response, status: int) -> Response:
        try:
            _, url = self._addresses.locate(str(reply.url))
        except Refused as refusal:
            return unsent(request.url, Unknown("http_error", f"redirected: {refusal}"))
        headers = {name.lower(): str(value) for name, value in reply.headers.items()}
        if lines := headers.pop("set-cookie", None):
            self._cookies.keep(url, _NEXT_COOKIE.split(lines))
        body, limit, is_moved = reply.body, self._limit, url != request.url
        is_conditional = not (is_moved or VALIDATORS.isdisjoint(dict(request.headers)))
        failure, passing = judge(status, headers, is_conditional)
        body, fault = decode(body, "", limit)
        if status != 304 and len(reply.body) < _promised(headers):
            fault = Unknown("partial", "the body is shorter than its length")
        if excess := too_large(limit) if len(body) > limit else too_dense(body, limit):
            body, fault = b"", excess
        if fault and not failure:
            failure, passing = fault, fault.reason == "partial"
        return Response(url, status, body, headers, time.time(), is_moved, failure, passing)


def _promised(headers: dict[str, str]) -> int:
    length = "" if "content-encoding" in headers else headers.get("content-length", "")
    return int(length[:18]) if length.isdecimal() else 0
