"""Who may see the dashboard, and by which names."""

import hmac
import ipaddress
import re
import secrets
import socket
from collections.abc import Iterable

from stocktake.model.errors import UsageError

SHORTEST_TOKEN = 16
_HOST_HEADER = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d{1,5})?")
_MAKE_TOKEN = "Set STOCKTAKE_TOKEN, for example to the output of `openssl rand -hex 24`."


class Access:
    def __init__(
        self, host: str, token: str | None, allow_hosts: Iterable[str], read_only: bool
    ) -> None:
        given = [allow_hosts] if isinstance(allow_hosts, str) else list(allow_hosts)
        self._host, self.read_only = host.lower(), read_only
        # Loopback is open to every user of the computer, so it gets a token too.
        self.token = token or secrets.token_hex(24)
        self._is_local = _is_loopback(self._host)
        self._names = {self._host, *map(_allowed_name, given)}
        if not self._is_local:
            self._names.add(socket.gethostname().lower())
        if not token and not self._is_local:
            raise UsageError(f"Others can reach {host!r}, so it needs a token. {_MAKE_TOKEN}")
        if not token and given:
            raise UsageError(f"Others can reach {given[0]!r}, so it needs a token. {_MAKE_TOKEN}")
        if token and len(token) < SHORTEST_TOKEN:
            raise UsageError(f"A token needs {SHORTEST_TOKEN} characters or more. {_MAKE_TOKEN}")

    def is_token(self, given: str) -> bool:
        return is_same(given, self.token)

    def answers_to(self, host_header: str) -> bool:
        """Another site can point its own name at this server, but never an address."""
        name = _name_in(host_header)
        if name is None:
            return False
        is_own_address = not self._is_local and _address(name) is not None
        return name in self._names or _is_loopback(name) or is_own_address

    def origin(self, port: int) -> str:
        address = _address(self._host)
        name = self._host
        if not name or (address and address.is_unspecified):
            name = "::1" if ":" in name else "127.0.0.1"
        return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"


def is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(*(text.encode(errors="surrogatepass") for text in (given, secret)))


def _name_in(host_header: str) -> str | None:
    found = _HOST_HEADER.fullmatch(host_header.lower())
    return found[1] or found[2] if found else None


def _allowed_name(given: str) -> str:
    name = _name_in(given)
    if name is None:
        raise UsageError(f"{given!r} is not a host name. Write one like stock.example.com.")
    return name


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"
