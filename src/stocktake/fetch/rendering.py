"""Runs one page's scripts, and gives the document that they leave."""

import asyncio
import re
import time
from contextlib import suppress
from urllib.parse import urljoin, urlsplit

from msgspec.structs import replace
from playwright.async_api import BrowserContext, Error, Page, Route

from stocktake.fetch.addresses import Refused
from stocktake.fetch.browser import Browser
from stocktake.fetch.decoding import too_large
from stocktake.fetch.login import sent_to_login
from stocktake.model.errors import SourceError
from stocktake.model.http import Request, Response
from stocktake.model.observation import Unknown
from stocktake.model.statuses import VALIDATORS
from stocktake.source import Source

MAX_REQUESTS = 300  # by one page
MAX_TIMER = 3.0  # seconds; a page's shorter timers are waited for
_QUIET, _POLL = 0.25, 0.05
_NEEDED = {"document", "script", "stylesheet", "xhr", "fetch"}
_OWN_HEADERS = VALIDATORS | {"user-agent", "accept-encoding", "content-length", "host", "cookie"}
_FRAMING = {"content-encoding", "content-length", "transfer-encoding"}
_COUNT_TIMERS = """(() => {
  const pending = (window[Symbol.for("stocktake.timers")] = new Set());
  const {setTimeout: set, clearTimeout: clear} = window;
  window.setTimeout = (work, delay, ...rest) => {
    const id = set(work, delay, ...rest);
    if (!(delay > MAX_TIMER)) { pending.add(id); set(() => pending.delete(id), delay); }
    return id;
  };
  window.clearTimeout = (id) => { pending.delete(id); clear(id); };
})()""".replace("MAX_TIMER", str(MAX_TIMER * 1000))
_STATE = """(selector) => {
  let matches = false;
  try { matches = !!(selector && document.querySelector(selector)); } catch { matches = null; }
  const timers = window[Symbol.for("stocktake.timers")];
  return [document.readyState === "complete", !!timers?.size, matches];
}"""


async def render(browser: Browser, source: Source, request: Request, again: bool) -> Response:
    # A page's own bytes can stay the same while the price that its script loads changes.
    headers = tuple(pair for pair in request.headers if pair[0].lower() not in VALIDATORS)
    async with browser.tabs:
        served = await browser.client.get(replace(request, headers=headers), again)
        if served.failure or not _is_html(served):
            return served
        return await _Visit(browser, source, served, again).run()


def as_open_as(served: bytes, rendered: bytes) -> bytes:
    """Take off the end tags that only the browser wrote, or a cut `$12` would look whole."""
    if re.search(rb"</(?:body|html)\s*>", served, re.IGNORECASE):
        return rendered
    last = re.search(rb"</([\w-]+)\s*>\Z", served.rstrip()[-200:])
    end = len(rendered)
    while tag := re.search(rb"</([\w-]+)>\s*\Z", rendered[max(0, end - 200) : end]):
        if last and tag[1] == last[1].lower():
            break
        end -= len(tag[0])
    return rendered[:end]


def _is_html(response: Response) -> bool:
    """Sitemaps and JSON come under this type too, and a browser would spoil them."""
    start = response.body[:1024].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    other = re.match(rb"[\[{]|http|(?:<\?.*?\?>\s*)*<(?:urlset|sitemapindex|rss|feed)\b", start)
    markup = b"<" in start and not other and not start.startswith(b"\x1f\x8b")
    return markup and "html" in response.headers.get("content-type", "html").lower()


class _Visit:
    def __init__(self, browser: Browser, source: Source, served: Response, again: bool) -> None:
        self._browser, self._source, self._http, self._again = browser, source, source.http, again
        self._document = served
        self._held: Response | None = served  # fetched already, and the tab is about to ask for it
        self._fault: Response | None = None
        self._missed: Unknown | None = None  # forgiven if `wait_for` matches all the same
        self._page: Page | None = None
        self._asked = 0
        self._loading: set[asyncio.Task[None]] = set()
        self._active_at = time.monotonic()

    async def run(self) -> Response:
        context = None
        try:
            context = await self._browser.new_context()
            await self._open(context)
            self._page = await context.new_page()
            rendering = asyncio.create_task(self._render(self._page))
            try:
                return await self._within_timeout(rendering)
            finally:
                for task in rendering, *self._loading:
                    task.cancel()
        except Error:
            return self._failed(Unknown("partial", "the browser could not render the page"))
        finally:
            if context:
                with suppress(Error):
                    await context.close()

    async def _open(self, context: BrowserContext) -> None:
        await context.add_init_script(_COUNT_TIMERS)
        await context.route("**/*", self._intercept)
        url = self._document.url
        # Scripts read cookies, for a CSRF token or a currency.
        for name, value in self._browser.client.cookies.for_scripts(url).items():
            with suppress(Error):  # one that Chromium finds malformed
                await context.add_cookies(
                    [{"name": name, "value": value, "url": urljoin(url, "/")}]
                )

    async def _within_timeout(self, rendering: "asyncio.Task[Response]") -> Response:
        """The clock stops while the page waits for a request, which has a timeout of its own."""
        spent = 0.0
        while not (await asyncio.wait([rendering], timeout=_POLL))[0]:
            if self._fault:
                return self._fault
            spent += 0 if self._loading else _POLL
            if spent > self._http.timeout:
                what = "`wait_for` did not match" if self._http.wait_for else "it did not settle"
                detail = f"the page loaded, but {what} within {self._http.timeout:g} s"
                return self._failed(Unknown("timeout", detail))
        return self._fault or rendering.result()

    async def _render(self, page: Page) -> Response:
        while held := self._held:
            await page.goto(held.url, wait_until="commit", timeout=0)
            await self._settle(page)
        body = as_open_as(self._document.body, (await page.content()).encode(errors="replace"))
        if len(body) > (limit := int(self._http.max_mb * 1e6)):
            return replace(self._document, body=b"", failure=too_large(limit))
        headers = self._document.headers | {"content-type": "text/html; charset=utf-8"}
        for validator in "etag", "last-modified":
            headers.pop(validator, None)
        return replace(self._document, body=body, headers=headers, fetched_at=time.time())

    async def _settle(self, page: Page) -> None:
        calm_since = None
        while not self._held:
            await asyncio.sleep(_POLL)
            loaded, timers, matches = await self._state(page)
            if not loaded:
                continue
            if matches and not self._held:
                return
            now = time.monotonic()
            if timers and now - self._active_at < MAX_TIMER + _QUIET:
                calm_since = None
                continue
            calm_since = max(calm_since or now, self._active_at)
            if self._loading or now - calm_since < _QUIET:
                continue
            if self._missed:
                self._fault = self._failed(self._missed)
            if self._missed or not self._http.wait_for:
                return

    async def _state(self, page: Page) -> tuple[bool, bool, bool]:
        """Whether it has loaded, has timers pending, and matches `wait_for`."""
        try:
            loaded, timers, matches = await page.evaluate(_STATE, self._http.wait_for)
        except Error as error:
            if "context was destroyed" in error.message:  # by a navigation
                return False, False, False
            raise
        if matches is None:
            raise SourceError(self._source.file, "http.wait_for", "is not a valid CSS selector.")
        return loaded, timers, matches

    async def _intercept(self, route: Route) -> None:
        task = asyncio.create_task(self._answer(route))
        self._loading.add(task)
        await asyncio.wait([task])
        self._loading.discard(task)
        self._active_at = time.monotonic()
        with suppress(Error, asyncio.CancelledError):  # the tab was closed meanwhile
            task.result()

    async def _answer(self, route: Route) -> None:
        asked = route.request
        main = asked.is_navigation_request() and self._page and asked.frame == self._page.main_frame
        response: Response | None
        if main and self._held:
            response, self._held = self._held, None
        elif main:
            response = await self._navigate(route)
        else:
            response = await self._load(route)
        if response is None or response.status is None:
            await route.abort("aborted")
            return
        headers = {name: value for name, value in response.headers.items() if name not in _FRAMING}
        await route.fulfill(status=response.status, headers=headers, body=response.body)

    async def _navigate(self, route: Route) -> Response | None:
        """A script sent the tab elsewhere, which counts as a redirect."""
        response = await self._get(route)
        self._document = replace(response, redirected=True)
        if response.failure:
            self._fault = self._fault or self._document
        elif response.redirected:
            self._held = response  # the tab must be at the last address, for relative links
        else:
            return response
        return None

    async def _load(self, route: Route) -> Response | None:
        asked = route.request
        if asked.resource_type not in _NEEDED or asked.method not in ("GET", "POST"):
            return None
        vital = asked.resource_type in ("script", "xhr", "fetch")
        try:
            self._browser.client.addresses.locate(asked.url)
        except Refused as refusal:
            self._browser.refused[str(refusal)] += vital
            return None
        response = await self._get(route)
        if vital and (lack := self._lack(response)):
            if lack.reason == "robots":
                self._browser.refused["robots.txt disallows their addresses"] += 1
            else:
                detail = f"{urlsplit(asked.url).path[:200]}: {lack.detail}"
                self._missed = self._missed or Unknown(lack.reason, detail)
        # Chromium would follow a redirect itself, past the client.
        return response if not response.failure or (response.status or 0) >= 400 else None

    def _lack(self, response: Response) -> Unknown | None:
        """Without a script or its data, a page may show a placeholder where the price goes."""
        login, status = self._source.login, response.status or 0
        if login and (status in (401, 403) or sent_to_login(response, login)):
            return Unknown("auth_wall", "the session was refused")
        ordinary = 400 <= status < 500 and not response.transient  # no reviews yet; not a member
        return None if ordinary else response.failure

    async def _get(self, route: Route) -> Response:
        asked = route.request
        self._asked += 1
        if self._asked > MAX_REQUESTS:
            why = Unknown("partial", f"the page made over {MAX_REQUESTS} requests")
            self._fault = replace(self._document, failure=why)
            return self._fault
        headers = {
            name: value
            for name, value in asked.headers.items()
            if name not in _OWN_HEADERS and not self._browser.client.sends(name)
        }
        if cookies := await asked.frame.page.context.cookies(asked.url):
            headers["cookie"] = "; ".join(f"{each['name']}={each['value']}" for each in cookies)
        body = (asked.post_data_buffer or b"") if asked.method == "POST" else None
        request = Request(asked.url, body, tuple(headers.items()))
        if asked.resource_type in ("script", "stylesheet"):
            return await self._browser.asset(request)
        response = await self._browser.client.get(request, self._again)
        if self._browser.watched is not None and asked.resource_type in ("xhr", "fetch"):
            self._browser.watched.setdefault(self._document.url, []).append((request, response))
        return response

    def _failed(self, why: Unknown) -> Response:
        return replace(self._document, failure=why, transient=True)
