"""Chromium, cut off from the network: whatever a page asks for goes through the client."""

import asyncio
import os
import shutil
from collections import Counter, OrderedDict
from contextlib import suppress
from typing import TYPE_CHECKING

from stocktake.fetch.client import Client
from stocktake.model.errors import StocktakeError, UsageError, require
from stocktake.model.http import Request, Response
from stocktake.source.http import Http

if TYPE_CHECKING:
    from playwright.async_api import Browser as Chromium
    from playwright.async_api import BrowserContext, Playwright

MAX_TABS = 8
_CACHE_BYTES = 64_000_000
_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable"),
    # macOS and Windows put no browser on PATH.
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
_SWITCHES = (
    # What is not intercepted (sockets, prefetching, the browser's own services) goes nowhere.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--js-flags=--max-old-space-size=1024",
)


class Browser:
    def __init__(self, http: Http, client: Client) -> None:
        self.client = client
        # Chromium has no sandbox for root.
        self._sandbox = http.sandbox and not (hasattr(os, "geteuid") and os.geteuid() == 0)
        self.tabs = asyncio.Semaphore(min(http.concurrency, MAX_TABS))
        self.refused: Counter[str] = Counter()  # why pages went without a script or its data
        self.watched: dict[str, list[tuple[Request, Response]]] | None = None  # for `init`
        self._launching = asyncio.Lock()
        self._playwright: Playwright | None = None
        self._chromium: Chromium | None = None
        self._assets: OrderedDict[str, Response] = OrderedDict()
        self._asset_bytes = 0

    async def start(self) -> "Chromium":
        """Launch Chromium, or launch it again after a crash."""
        async with self._launching:
            if not (self._chromium and self._chromium.is_connected()):
                self._chromium = await self._launch()
            return self._chromium

    async def close(self) -> None:
        if self._chromium:
            with suppress(Exception):  # Ctrl-C reaches Chromium first
                await self._chromium.close()
        if self._playwright:
            await self._playwright.stop()

    async def new_context(self) -> "BrowserContext":
        """One for each page, so that nothing stored by an earlier page can pass for fresh."""
        chromium = await self.start()
        return await chromium.new_context(
            user_agent=self.client.user_agent, service_workers="block", accept_downloads=False
        )

    async def asset(self, request: Request) -> Response:
        """A script or style sheet. Pages share them, so each is fetched once while it is in use."""
        if request.url in self._assets:
            self._assets.move_to_end(request.url)
            return self._assets[request.url]
        response = await self.client.get(request)
        caching = response.headers.get("cache-control", "")
        reusable = not any(word in caching for word in ("no-store", "no-cache"))
        if reusable and not response.failure and request.url not in self._assets:
            self._assets[request.url] = response
            self._asset_bytes += len(response.body) + len(request.url)
            while self._asset_bytes > _CACHE_BYTES:
                url, oldest = self._assets.popitem(last=False)
                self._asset_bytes -= len(oldest.body) + len(url)
        return response

    async def _launch(self) -> "Chromium":
        api = require("playwright.async_api", "browser")
        if not (program := next(filter(None, map(shutil.which, _PROGRAMS)), None)):
            raise UsageError(
                "`browser = true` needs Chromium or Chrome on PATH. On Debian: apt install chromium"
            )
        self._playwright = self._playwright or await api.async_playwright().start()
        assert self._playwright
        try:
            return await self._playwright.chromium.launch(
                executable_path=program,
                args=_SWITCHES,
                chromium_sandbox=self._sandbox,
            )
        except api.Error as error:
            why = error.message[:1000]
            if self._sandbox and "sandboxing failed" in error.message.lower():
                why = (
                    "this system gives it no sandbox. Allow user namespaces, or, if the run is "
                    "already confined to a container, set `sandbox = false` in [http]."
                )
            raise StocktakeError(f"{program} did not start: {why}") from None
