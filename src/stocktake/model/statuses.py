"""What a reply's status and headers mean."""

import re
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import lru_cache

from stocktake.model.http import Response
from stocktake.model.observation import Reason, Unknown

NOT_THERE = (404, 410)
REDIRECTS = frozenset({301, 302, 303, 307, 308})
VALIDATORS = frozenset({"if-none-match", "if-modified-since"})
QUOTAS = frozenset({"x-ratelimit-remaining", "x-rate-limit-remaining", "ratelimit-remaining"})
AGE_SLACK = 2  # seconds; Age and Date are whole ones, and a cached copy must confirm itself
_REASONS: dict[int, Reason] = {
    401: "auth_wall",
    403: "blocked",
    404: "not_found",
    407: "network",
    408: "timeout",
    410: "not_found",
    429: "rate_limited",
    451: "blocked",
}
_BYTE_RANGE = re.compile(r"bytes (\d{1,18})-(\d{1,18})/(\d{1,18}|\*)")
_SECONDS = re.compile(r"(\d+(?:\.\d+)?)(?:,[\d, ]*)?", re.ASCII)  # a repeated header's first
_SLOW_REPLY = 60  # seconds by which a fresh reply's Date may lag


def is_dead_link(status: int | None, failure: Unknown) -> bool:
    """By its status, or by a page that says that it was not found."""
    return status in NOT_THERE or failure.reason == "not_found"


def judge(status: int, headers: dict[str, str], conditional: bool) -> tuple[Unknown | None, bool]:
    """The failure that a status stands for, if any, and whether it may pass."""
    if status == 206 and (part := _BYTE_RANGE.fullmatch(headers.get("content-range", ""))):
        if int(part[1]) > 0 or part[3] != str(int(part[2]) + 1):
            return Unknown("partial", f"the reply holds only {part[0]}"), True
        return None, False
    if 200 <= status < 300 or (status == 304 and conditional):
        return None, False
    if status == 403 and retry_after(headers, 0) is not None:  # as GitHub says it
        return Unknown("rate_limited", "HTTP 403, with a time to come back"), True
    detail = "the proxy refused its user and password" if status == 407 else f"HTTP {status}"
    passing = status >= 500 or status in (304, 403, 408, 421, 425, 429)
    return Unknown(_REASONS.get(status, "http_error"), detail), passing


def strained(response: Response) -> bool:
    """Whether the reply, or its absence, speaks of a host in trouble."""
    if not response.transient:
        return False
    return response.status is None or response.status >= 500 or response.status == 429


def retry_after(headers: dict[str, str], now: float) -> float | None:
    """The seconds that Retry-After asks for (RFC 9110, 10.2.3), or until a spent quota returns."""
    asked = headers.get("retry-after", "").strip()
    if (seconds := _seconds(asked)) is not None:
        return min(seconds, 1e9)
    until = http_time(asked)
    for quota in QUOTAS:
        if until is None and headers.get(quota) == "0":
            until = _seconds(headers.get(quota.replace("remaining", "reset"), ""))
            if until is not None and until < 1e9:  # a span, not a time
                return until
            until = until / 1000 if until and until > 1e12 else until
    # The server's own clock, because ours may differ from it.
    return until and min(max(0.0, until - (http_time(headers.get("date", "")) or now)), 1e9)


def age_of(headers: dict[str, str], now: float) -> float:
    """For how many seconds a cache had kept the reply, by Age and Date (RFC 9111, 4.2.3)."""
    lag = now - (http_time(headers.get("date", "")) or now)
    stated = _seconds(headers["age"].strip()) if "age" in headers else None
    return min(max(stated or 0.0, lag if lag > _SLOW_REPLY else 0.0), 1e9)


def _seconds(text: str) -> float | None:
    found = _SECONDS.fullmatch(text)
    return float(found[1]) if found else None


@lru_cache(256)
def http_time(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
