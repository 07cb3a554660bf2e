"""Which addresses a source may ask for, and how they are spelled on the wire."""

import re
from base64 import b64encode
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, urljoin

from yarl import URL

from stocktake.source import Source

MAX_LENGTH = 32_000
_PARTS = re.compile(r"(https?://[^/?#\\]+)([/?][^#]*)?(?:#.*)?", re.IGNORECASE | re.DOTALL)
# What a site has already escaped stays as it is: cursors and signatures depend on the spelling.
_VERBATIM = "!$%&'()*+,/:;=?@[]|~"
_DOT_SEGMENT = re.compile(r"[^?]*/\.\.?(?![^/?])")
_PLAIN = re.compile(rf"[\w.{re.escape(_VERBATIM)}-]*", re.ASCII)


class Refused(Exception):
    """An address that will not be requested, and why."""


class Site(NamedTuple):
    origin: str  # scheme, host and port, with no user or password
    host: str  # what is paced as one: http, https and the `www.` twin together
    authorization: str | None  # from a user and password in one of the source's addresses


class Addresses:
    def __init__(self, source: Source) -> None:
        named = [url for address in _named_by(source) if (url := _origin_of(address))]
        self._named = {_host_of(url) for url in named}
        self._logins = {_host_of(url): _basic(url) for url in named if url.user or url.password}
        self._extra = [_extra_host(entry) for entry in source.http.hosts]
        self._guarded = bool(source.http.headers or source.login or self._logins)
        plain = [url for url in named if url.scheme == "http"]
        self._plain = {_host_of(url) for url in plain}
        self._all_secure = not plain
        self._sites: dict[str, Site] = {}

    def locate(self, address: str) -> tuple[Site, str]:
        """The site of an address, and the address as it is sent. Raises `Refused`."""
        if len(address) > MAX_LENGTH:
            raise Refused(f"the address is over {MAX_LENGTH:,} characters long")
        if not (parts := _PARTS.fullmatch(address.strip())):
            raise Refused("not an http:// or https:// address")
        if not (site := self._sites.get(parts[1])):
            site = self._sites[parts[1]] = self._admit(parts[1])
        target = parts[2] or "/"
        if not _PLAIN.fullmatch(target):
            target = quote(target, safe=_VERBATIM, errors="replace")
        if target[0] == "?":
            target = f"/{target}"
        # robots.txt must judge the path that the server will serve.
        if "/." in target and _DOT_SEGMENT.match(target):
            return site, urljoin(site.origin, f"/.{target}")
        return site, site.origin + target

    def _admit(self, origin: str) -> Site:
        if not (url := _origin_of(origin)):
            raise Refused("the address has no valid host")
        host = _host_of(url)
        if host not in self._named and not any(_covers(extra, url) for extra in self._extra):
            raise Refused(
                f"{url.host_port_subcomponent} is not one of this source's hosts. "
                "If it belongs to the site, add it to `hosts` in [http]"
            )
        secure = host not in self._plain if host in self._named else self._all_secure
        if self._guarded and secure and url.scheme == "http":
            # A link or redirect must not make credentials travel in the clear.
            url = url.with_port(None if url.is_default_port() else url.port).with_scheme("https")
        return Site(str(url.origin()), host, self._logins.get(host))


def _named_by(source: Source) -> Iterator[str]:
    for table in source.login, source.probe:
        if table:
            yield table.url
    for route in source.routes.values():
        yield from (address for address in (route.sitemap, route.url) if address)
        yield from route.origins
        for name, axis in route.axes.items():
            if axis.url:
                yield axis.url
            mention = f"${{{name}}}"
            if route.url and (parts := _PARTS.fullmatch(route.url)) and mention in parts[1]:
                yield from (parts[1].replace(mention, str(value)) for value in axis.values)


def _origin_of(address: str) -> URL | None:
    parts = _PARTS.fullmatch(address.strip())
    try:
        url = URL(parts[1]) if parts else None
        return url if url and url.host and url.port else None
    except ValueError:
        return None


def _host_of(url: URL) -> str:
    name = (url.raw_host or "").removeprefix("www.")
    return name if url.is_default_port() else f"{name}:{url.port}"


def _extra_host(entry: str) -> tuple[str, int | None, bool]:
    url = _origin_of(f"http://{entry.removeprefix('*.')}") or URL()
    return url.raw_host or "", url.explicit_port, entry.startswith("*.")


def _covers(extra: tuple[str, int | None, bool], url: URL) -> bool:
    name, port, subdomains = extra
    asked = url.raw_host or ""
    twins = asked.removeprefix("www.") == name.removeprefix("www.")
    return port in (None, url.port) and (twins or (subdomains and asked.endswith(f".{name}")))


def _basic(url: URL) -> str:
    return "Basic " + b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode()
