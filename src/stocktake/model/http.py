"""A request and what came of it."""

from collections.abc import Awaitable
from typing import Protocol

from msgspec import Struct

from stocktake.model.observation import Unknown

GZIP_MAGIC = b"\x1f\x8b"


class Request(Struct, frozen=True, gc=False):
    url: str  # whole, with its query
    body: bytes | None = None  # JSON; with a body the request is a POST
    headers: tuple[tuple[str, str], ...] = ()  # beyond the source's own, such as validators


class Response(Struct, frozen=True, gc=False):
    """The last reply to a request, or the reason why there was none."""

    url: str  # after redirects
    status: int | None = 200  # None when no reply came
    body: bytes = b""  # after content decoding; what arrived, if it was cut
    headers: dict[str, str] = {}  # names in lower case
    fetched_at: float = 0.0
    redirected: bool = False
    failure: Unknown | None = None  # set unless the reply is a whole 2xx or a 304
    transient: bool = False  # the failure may pass, so asking again is worth it
    age: float = 0.0  # seconds for which a cache had kept it
    gzipped: bytes | None = None  # the body as it arrived, if that was gzip
    sessions: tuple[str, ...] = ()  # the values of session cookies, which the archive must not hold


class Transport(Protocol):
    """Sends one request, and follows no redirect. A plain function is called on a thread."""

    def __call__(self, request: Request, /) -> Response | Awaitable[Response]: ...
