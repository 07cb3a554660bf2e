"""The cookies that a site sets in a run. They are never stored."""

import re
from collections.abc import Sequence
from http.cookies import Morsel

from aiohttp import CookieJar
from yarl import URL

from stocktake.source.credentials import is_credential

_SHORTEST_SESSION = 16
_CODE = re.compile("[A-Z]{3}")


class Cookies:
    def __init__(self) -> None:
        self._jar = CookieJar(unsafe=True, quote_cookie=False)  # "unsafe": hosts that are IPs
        # The latest Set-Cookie of each cookie, with its address, for other processes to `keep`.
        self.received: dict[tuple[str | None, ...], tuple[str, str]] = {}
        self._has_currency = False
        self._sessions: dict[str, tuple[str, ...]] = {}  # by name: the last two values

    def keep(self, url: str, lines: Sequence[str]) -> None:
        address = URL(url, encoded=True)
        self._jar.update_cookies_from_headers(lines, address)
        for line in lines:
            pair, *attributes = (part.strip() for part in line.split(";"))
            scope = (a for a in attributes if a.lower().startswith(("path", "domain")))
            name = address.host, pair.partition("=")[0], *scope
            self.received.pop(name, None)
            self.received[name] = url, line
            self._has_currency |= bool(_CODE.fullmatch(pair.partition("=")[2]))
            cookie, _, value = pair.partition("=")
            known = self._sessions.get(cookie, ())
            if len(value) >= _SHORTEST_SESSION and value not in known and is_credential(cookie):
                self._sessions[cookie] = (value, *known[:1])

    @property
    def sessions(self) -> tuple[str, ...]:
        return sum(self._sessions.values(), ())

    def header(self, url: str, own: str) -> str:
        """The source's `own` cookies go as they were written, and a site can't replace them."""
        if not self.received:
            return own
        fixed = {pair.partition("=")[0].strip() for pair in own.split(";")}
        more = (f"{name}={c.coded_value}" for name, c in self._to(url).items() if name not in fixed)
        return "; ".join(filter(None, [own.rstrip("; "), *more]))

    def currencies(self, url: str) -> str:
        """Those whose value could be a currency's code, which is no secret, as a Cookie header."""
        found = self._to(url).items() if self._has_currency else ()
        return "; ".join(f"{name}={c.value}" for name, c in found if _CODE.fullmatch(c.value))

    def for_scripts(self, url: str) -> dict[str, str]:
        private = {cookie.key for cookie in self._jar if cookie["httponly"]}
        return {name: c.value for name, c in self._to(url).items() if name not in private}

    def _to(self, url: str) -> dict[str, Morsel[str]]:
        return self._jar.filter_cookies(URL(url, encoded=True))
