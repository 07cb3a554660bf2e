"""Starts and stops the dashboard's server."""

import socket
import threading
import time
from collections.abc import Callable, Iterable
from types import TracebackType
from typing import TYPE_CHECKING, Any

from stocktake.ledger.opening import Location
from stocktake.model.errors import StocktakeError, UsageError, require
from stocktake.model.systems import wait_awake
from stocktake.source.folders import Sources
from stocktake.web.access import Access
from stocktake.web.sources import Served

if TYPE_CHECKING:
    from flask import Flask

DEFAULT_PORT = 8377
MOST_REQUEST_BYTES = 65_536
_POLL_SECONDS = 0.2


class Dashboard:
    """A running dashboard. It serves from threads of its own until it is closed.

    `url` is the address to open. It carries `token`, unless you chose that yourself.
    """

    def __init__(self, app: "Flask", listener: socket.socket, url: str, token: str) -> None:
        from waitress.server import create_server

        self.url, self.token = url, token
        self._channels: dict[int, Any] = {}
        self._closing = threading.Event()
        self._server: Any = create_server(
            app,
            map=self._channels,
            sockets=[listener],
            ident="stocktake",
            threads=8,
            max_request_body_size=MOST_REQUEST_BYTES,
            max_request_header_size=MOST_REQUEST_BYTES,
        )
        self._thread = threading.Thread(target=self._serve, name="stocktake-web", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        loop = self._server.asyncore
        while not self._closing.is_set():
            loop.loop(_POLL_SECONDS, use_poll=True, map=self._channels, count=1)
        self._server.task_dispatcher.shutdown()
        loop.close_all(self._channels)

    def wait(self) -> None:
        """Block until another thread closes it."""
        wait_awake(self._closing.wait)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def __enter__(self) -> "Dashboard":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Dashboard at {self.url.partition('/?')[0]}>"  # a saved notebook keeps this


def serve(
    sources: Sources,
    *,
    host: str = "127.0.0.1",
    port: int = DEFAULT_PORT,
    token: str | None = None,
    allow_hosts: Iterable[str] = (),
    read_only: bool = False,
    db: Location = None,
    clock: Callable[[], float] = time.time,
) -> Dashboard:
    """Start the dashboard, and return at once. Port 0 takes any free one.

    Among several `sources`, or a folder of them, one that can't be read is shown as such.
    Without a `token`, one is made. Any `host` but loopback needs your own, and so do `allow_hosts`:
    the further names by which browsers reach it, such as a reverse proxy's.
    """
    for module in "flask", "waitress":
        require(module, "web")
    from stocktake.web.app import create_app

    shown = Served(sources, db)
    access = Access(host, token, allow_hosts, read_only)
    listener = _listen(host, port)
    port = listener.getsockname()[1]
    url = access.origin(port) + ("" if token else f"/?token={access.token}")
    return Dashboard(create_app(shown, access, port, clock), listener, url, access.token)


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65_535:
        raise UsageError(f"{port} is not a port. Choose one up to 65535, or 0 for any free one.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise StocktakeError(
            f"Can't listen on {host}, port {port}: {error.strerror}. "
            "Choose another with --port or --host."
        ) from error
