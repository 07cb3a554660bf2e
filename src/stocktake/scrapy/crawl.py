"""Follows each of a crawl's requests to its end, and stages what came of it."""

import weakref
from collections import Counter, deque
from typing import Any

from itemadapter import ItemAdapter
from msgspec import Struct
from msgspec.structs import replace
from scrapy import Request
from scrapy.http import Response as ScrapyResponse
from scrapy.http import TextResponse
from scrapy.http.request import NO_CALLBACK

from stocktake.collect.outside import Outside
from stocktake.collect.replies import Replies
from stocktake.extract import canonical_url
from stocktake.intake.listing import Listed
from stocktake.model.http import Response
from stocktake.model.observation import Unknown
from stocktake.model.report import Report
from stocktake.run.job import Job
from stocktake.run.pipeline import run_pipeline
from stocktake.scrapy.pages import DROPPED, Fetched, Pages
from stocktake.scrapy.replies import as_failure, as_reply, callback_of

_NO_REPLY = Unknown("network", "its reply never reached the spider")


class _Asked(Struct):
    callback: str
    landed: str = ""  # where a redirect led, if Scrapy had been there and so did not follow it


class SpiderRun:
    def __init__(self, job: Job, run: Outside, route: Listed) -> None:
        self._job, self._run, self._route = job, run, route
        self._pages = Pages(run, route, Replies(run))
        self.counts: Counter[str] = self._pages.counts
        self._asked: dict[str, _Asked] = {}
        self._wire: weakref.WeakKeyDictionary[Request, ScrapyResponse] = weakref.WeakKeyDictionary()
        self._open: dict[int, Fetched] = {}  # by the id of the request
        self._done: deque[Fetched] = deque()
        self._error: Exception | None = None

    def on_request(self, request: Request) -> None:
        if request.callback is not NO_CALLBACK:  # as for robots.txt and images
            self._asked.setdefault(self._origin(request), _Asked(callback_of(request)))

    def on_duplicate(self, request: Request) -> None:
        origin = self._origin(request)
        if origin != request.url and origin in self._asked:
            self._asked[origin].landed = request.url

    def on_download(self, response: ScrapyResponse, request: Request) -> None:
        if b"Content-Encoding" in response.headers:
            self._wire[request] = response

    def on_response(self, request: Request, response: ScrapyResponse) -> None:
        wire = self._wire.pop(request, None)
        if request.callback is NO_CALLBACK:
            return
        origin = self._origin(request)
        fetched = self._fetched(request, as_reply(response, wire, origin != request.url))
        fetched.is_text = isinstance(response, TextResponse)
        request = response.request or request  # a middleware may have put another in its place
        self._let_go(id(request))
        self._open[id(request)] = fetched
        # No signal says that a page's last item has left the pipelines. By the time that Scrapy
        # lets go of the request, it has.
        weakref.finalize(request, self._let_go, id(request)).atexit = False
        self._settle()

    def on_failure(self, request: Request, error: Exception) -> None:
        if request.callback is not NO_CALLBACK and "offsite" not in str(error).lower():
            self._done.append(
                self._fetched(request, Response(request.url, None, failure=as_failure(error)))
            )
        self._asked.pop(self._origin(request), None)

    def on_link(self, response: ScrapyResponse | None) -> None:
        if fetched := self._page_of(response):
            fetched.links += 1

    def on_item(self, item: Any, response: Any) -> None:
        self._add(item, response, None)

    def on_dropped_item(self, item: Any, response: Any) -> None:
        self.counts["dropped_items"] += 1
        self._add(item, response, DROPPED)

    def on_item_error(self, item: Any, response: Any, failure: Any) -> None:
        self.counts["item_errors"] += 1
        self._add(item, response, Unknown("invalid", f"a pipeline raised {failure.type.__name__}"))

    def on_callback_error(self, failure: Any, response: Any) -> None:
        self.counts["callback_errors"] += 1
        error = Unknown("invalid", f"the spider's code raised {failure.type.__name__}")
        if fetched := self._page_of(response):
            fetched.error = error
        elif response is None:
            self._route.gaps.add(f"at its start, {error.detail}")

    def commit(self, reason: str, total: int | None, requests: int) -> Report:
        for number in list(self._open):
            self._let_go(number)
        for origin, asked in self._asked.items():
            unfinished = Fetched(self._address(origin), asked.callback, Response(origin, None))
            unfinished.landed, unfinished.error = self._address(asked.landed), _NO_REPLY
            self._done.append(unfinished)
        self._settle()
        if self._error:
            raise self._error
        if reason != "finished":
            self._route.gaps.add(f"the spider was closed early ({reason})")
        self._pages.finish()
        self._route.total = total
        return run_pipeline(self._job, lambda _: replace(self._run.collected(), requests=requests))

    def _origin(self, request: Request) -> str:
        """The address that the spider asked for. Its meta may be an older request's."""
        first = (request.meta.get("redirect_urls") or [request.url])[0]
        return str(first) if first in self._asked else request.url

    def _address(self, url: str) -> str:
        return self._run.rules.hide(canonical_url(url))

    def _fetched(self, request: Request, reply: Response) -> Fetched:
        origin = self._origin(request)
        self._asked.pop(origin, None)
        # What a POST gives depends on its body, so its address is no item's own.
        address = self._address(origin) if request.method == "GET" else ""
        return Fetched(address, callback_of(request), reply)

    def _page_of(self, response: Any) -> Fetched | None:
        return self._open.get(id(getattr(response, "request", None)))

    def _let_go(self, number: int) -> None:
        if fetched := self._open.pop(number, None):
            self._done.append(fetched)

    def _add(self, item: Any, response: Any, refusal: Unknown | None) -> None:
        fetched = self._page_of(response)
        if fetched is None:  # from `start`, or from an errback
            fetched = Fetched("", "", Response("", None), is_text=False)
            self._done.append(fetched)
        values = item if type(item) is dict else ItemAdapter(item).asdict()
        fetched.items.append((dict(values), refusal))

    def _settle(self) -> None:
        """The crawl goes on whatever happens here, but after an error nothing is committed."""
        try:
            while self._done and not self._error:
                self._pages.add(self._done.popleft())
        except Exception as error:
            self._error = error
        self._done.clear()
