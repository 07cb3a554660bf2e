"""One exchange with one server, through aiohttp."""

import asyncio
import os
import re
import ssl
import time
from functools import partial
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from yarl import URL

from stocktake.fetch.cookies import Cookies
from stocktake.fetch.decoding import ACCEPTED, decode, plain_gzip, too_dense, too_large
from stocktake.model.http import GZIP_MAGIC, Request, Response
from stocktake.model.observation import Unknown
from stocktake.model.statuses import VALIDATORS, judge
from stocktake.source.http import Http

MAX_HEADER_BYTES, MAX_HEAD_BYTES, MAX_HEADERS = 65_536, 1 << 20, 10_000
# Only a few bodies grow past this size at once, so endless ones can't multiply the limit.
_LARGE, _LARGE_AT_ONCE = 8_000_000, 2
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_NO_HEADER = re.compile(rb"\n(?![\w!#$%&'*+.^`|~-]+:|[ \t])[^\n]*")
_LENGTH = re.compile(rb"\ncontent-length:([^\n]*)", re.IGNORECASE)


class _TooLarge(Exception):
    pass


def tidied(head: bytes) -> bytes:
    """A reply's head without the lines that browsers pass over and aiohttp's parser refuses."""
    head = _NO_HEADER.sub(b"", head)
    lengths = [n.strip() for found in _LENGTH.findall(head) for n in found.split(b",")]
    # RFC 9110, section 8.6: a length may be repeated. Two that differ stay an error.
    if len(lengths) > 1 and len(set(lengths)) == 1:
        return _LENGTH.sub(b"", head) + b"\nContent-Length: %s\r" % lengths[0]
    return head


class _Tolerant(ResponseHandler):
    _head: bytes | None = None  # what has come of it, while it is awaited

    def set_response_params(self, **settings: Any) -> None:
        self._head = b""
        super().set_response_params(**settings)

    def data_received(self, data: bytes) -> None:
        while self._head is not None:
            searched, data = max(len(self._head) - 2, 0), self._head + data
            end = _END_OF_HEAD.search(data, searched)
            if not end and len(data) < MAX_HEAD_BYTES and b"HTTP/".startswith(data[:5]):
                self._head = data
                return
            self._head = b"" if end and data[9:10] == b"1" else None  # after a 1xx, another
            if end:
                super().data_received(tidied(data[: end.start()]) + end[0])
                data = data[end.end() :]
            if not data:
                return
        super().data_received(data)


class Wire:
    def __init__(self, http: Http, cookies: Cookies) -> None:
        self._timeout, self._proxy, self._cookies = http.timeout, http.proxy, cookies
        self._limit = int(http.max_mb * 1e6)
        self._large = asyncio.Semaphore(_LARGE_AT_ONCE)
        connector = aiohttp.TCPConnector(limit=0, ttl_dns_cache=300)
        connector._factory = partial(_Tolerant, loop=asyncio.get_running_loop())  # type: ignore[assignment]
        # Headers are given with each request: aiohttp shows a session's own to the proxy.
        self._session = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,  # it would pass a cut stream as whole
            read_bufsize=1 << 18,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
            max_headers=MAX_HEADERS,
        )

    async def close(self) -> None:
        await self._session.close()

    async def send(self, request: Request) -> Response:
        """Its headers have their names in lower case. A redirect comes back as a failure."""
        url, sent = request.url, dict(request.headers, **{"accept-encoding": ACCEPTED})
        status, refusal, gzipped = None, None, None
        headers: dict[str, str] = {}
        pieces: list[bytes] = []
        try:
            async with (
                asyncio.timeout(self._timeout) as clock,
                self._session.request(
                    "GET" if request.body is None else "POST",
                    URL(url, encoded=True),
                    data=request.body,
                    headers={name.title(): value for name, value in sent.items()},
                    allow_redirects=False,
                    proxy=self._proxy,
                ) as reply,
            ):
                status, headers = reply.status, _headers_of(reply)
                if headers.pop("set-cookie", None):  # a session is a secret, and stays in the jar
                    self._cookies.keep(url, reply.headers.getall("set-cookie"))
                refusal, passing = judge(status, headers, not VALIDATORS.isdisjoint(sent))
                await self._read(reply, pieces, clock)
            content, fault = b"".join(pieces), None
            coding = headers.get("content-encoding", "")
            if coding == "gzip" and (inflated := plain_gzip(content, self._limit)):
                content, gzipped = inflated, content
            elif content and (coding or content.startswith(GZIP_MAGIC)):
                content, fault = decode(content, coding, self._limit)
            if dense := too_dense(content, self._limit):
                content, fault = b"", dense
            may_pass = fault is not None and fault.reason == "partial"
        except _TooLarge:
            content, fault, may_pass = b"", too_large(self._limit), False
        except (aiohttp.ClientError, OSError, ValueError) as error:
            content = b"".join(pieces)
            fault, may_pass = self._explain(error, answered=status is not None)
        finally:
            pieces.clear()  # an error's traceback keeps this frame alive
        gzipped = None if fault else gzipped
        if refusal:
            fault, may_pass = refusal, passing
        now = time.time()
        return Response(url, status, content, headers, now, False, fault, may_pass, 0, gzipped)

    async def _read(
        self, reply: aiohttp.ClientResponse, pieces: list[bytes], clock: asyncio.Timeout
    ) -> None:
        if reply.status != 304 and (reply.content_length or 0) > self._limit:
            raise _TooLarge
        size, large = 0, False
        try:
            while piece := await reply.content.readany():
                pieces.append(piece)
                size += len(piece)
                if size > self._limit:
                    raise _TooLarge
                if size > _LARGE and not large:
                    now = asyncio.get_running_loop().time
                    left = (clock.when() or 0.0) - now()
                    clock.reschedule(None)
                    large = await self._large.acquire()
                    clock.reschedule(now() + left)
        finally:
            if large:
                self._large.release()

    def _explain(self, error: Exception, answered: bool) -> tuple[Unknown, bool]:
        """In our own words: aiohttp's repeat the address and the proxy, with their passwords."""
        if isinstance(error, TimeoutError):
            return Unknown("timeout", f"no whole reply within {self._timeout:g} s"), True
        if answered:
            return Unknown("partial", "the connection was cut in mid-body"), True
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            cause = error.certificate_error
            why = cause.verify_message if isinstance(cause, ssl.SSLCertVerificationError) else ""
            return Unknown("network", f"{error.host}'s certificate is not trusted: {why}"), False
        if isinstance(error, aiohttp.ClientHttpProxyError):
            return Unknown("network", f"the proxy answered HTTP {error.status}"), True
        if isinstance(error, aiohttp.ClientConnectorError):
            what = "the proxy " if isinstance(error, aiohttp.ClientProxyConnectionError) else ""
            why = error.os_error.strerror or type(error.os_error).__name__
            if isinstance(error.os_error, ConnectionError) and error.os_error.errno:
                why = os.strerror(error.os_error.errno)  # asyncio's text leaves the cause out
            return Unknown("network", f"can't connect to {what}{error.host}: {why}"), True
        if isinstance(error, aiohttp.ClientResponseError):
            return Unknown("network", "the reply is not valid HTTP, or its headers are huge"), True
        if isinstance(error, ValueError):
            return Unknown("http_error", "the address or a header can't be sent over HTTP"), False
        return Unknown("network", "the connection closed with no reply"), True


def _headers_of(reply: aiohttp.ClientResponse) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in reply.raw_headers:
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode(errors="replace").strip()
        if headers.setdefault(name, value) != value and name not in ("location", "content-type"):
            headers[name] += f", {value}"  # RFC 9110, section 5.3
    return headers
