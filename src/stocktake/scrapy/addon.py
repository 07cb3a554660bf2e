"""Joins a crawl to a run: opens the ledger, passes on what Scrapy does, and commits at the end."""

import logging
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.settings import Settings
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware
from scrapy.utils.conf import closest_scrapy_cfg
from scrapy.utils.misc import load_object

from stocktake.collect.outside import Outside, RowRules
from stocktake.ledger.opening import locate
from stocktake.model.errors import StocktakeError, UsageError
from stocktake.run.job import open_job, starting
from stocktake.scrapy.crawl import SpiderRun
from stocktake.scrapy.figures import log_report, set_stats
from stocktake.scrapy.version import code_version
from stocktake.source import load_source

logger = logging.getLogger("stocktake")
_NOT_CRAWLS = ("shell", "fetch", "view", "parse", "check", "bench")
_PARSING = ("ITEM_PIPELINES", "SPIDER_MIDDLEWARES")


class Addon:
    """It only watches. The spider's requests, items and feeds stay as they were."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self._stack = crawler, ExitStack()
        self.crawl: SpiderRun | None = None
        self._failed = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: Settings) -> None:
        is_scrapy = "scrapy" in Path(sys.argv[0]).parts[-2:]
        if is_scrapy and sys.argv[1:2] and sys.argv[1] in _NOT_CRAWLS:
            raise NotConfigured
        if "STOCKTAKE_SOURCE" not in settings:
            raise UsageError('The stocktake add-on needs STOCKTAKE_SOURCE = "shop.toml".')
        if not settings["STOCKTAKE_SOURCE"]:
            raise NotConfigured
        self._components = [
            load_object(part)
            for name in _PARSING
            for part, order in settings.getdict(name).items()
            if order is not None
        ]
        # Nearest the engine, these see what is left after retries and redirects.
        for name, part in ("DOWNLOADER_MIDDLEWARES", Downloads), ("SPIDER_MIDDLEWARES", Outputs):
            settings.setdefault_in_component_priority_dict(name, part, 1)
        self._crawler.signals.connect(self._close, signals.spider_closed)
        self._crawler.signals.connect(self._release, signals.engine_stopped)

    def open(self) -> SpiderRun:
        """Before the first request, so that a mistake or a busy ledger costs the site nothing."""
        if self.crawl is None:
            settings, spider = self._crawler.settings, self._crawler.spider
            assert spider is not None
            source = load_source(_located(settings["STOCKTAKE_SOURCE"], spider))
            version = settings.get("STOCKTAKE_PARSER_VERSION")
            version = str(version or code_version(type(spider), self._components))
            location = locate(source, settings.get("STOCKTAKE_DB"))
            with starting(source, location, time.time):
                rules = RowRules(source, version)
            job = self._stack.enter_context(open_job(source, location, time.time))
            run = Outside(rules, job.staging, job.clock)
            route = run.route(settings.get("STOCKTAKE_ROUTE") or spider.name)
            # A resumed crawl finishes without the items of its earlier part.
            route.complete = settings.getbool("STOCKTAKE_COMPLETE") and not settings.get("JOBDIR")
            self.crawl = crawl = SpiderRun(job, run, route)
            handlers: dict[object, Callable[..., None]] = {
                signals.response_downloaded: crawl.on_download,
                signals.request_dropped: crawl.on_duplicate,
                signals.item_scraped: crawl.on_item,
                signals.item_dropped: crawl.on_dropped_item,
                signals.item_error: crawl.on_item_error,
                signals.spider_error: crawl.on_callback_error,
            }
            for signal, handler in handlers.items():
                self._crawler.signals.connect(handler, signal)
        return self.crawl

    def _close(self, reason: str) -> None:
        stats, settings = self._crawler.stats, self._crawler.settings
        if self.crawl is None or stats is None:
            return
        self._failed = True
        try:
            with self._stack:
                total = stats.get_value("stocktake/total")
                requests = stats.get_value("downloader/request_count", 0)
                report = self.crawl.commit(reason, None if total is None else int(total), requests)
            set_stats(report, self.crawl.counts, stats)
            log_report(report, logger)
            self._failed = bool(report.alerts) and settings.getbool("STOCKTAKE_STRICT")
        except StocktakeError as error:
            logger.error("The run was not committed: %s", error)

    def _release(self) -> None:
        self._stack.close()
        # It makes `scrapy crawl` exit with 1. Set any earlier, Scrapy would overwrite it.
        if self._failed and self._crawler.stats:
            self._crawler.stats.set_value("finish_reason_error", True)


def _located(source: Any, spider: Spider) -> Any:
    """`scrapy crawl` works from any of a project's folders, so a path may start at its root."""
    if not isinstance(source, str | Path):
        return source
    path = Path(str(source).replace("%(name)s", spider.name))
    return path if path.exists() else Path(closest_scrapy_cfg()).parent / path


def _crawl_of(crawler: Crawler) -> SpiderRun:
    addon = crawler.get_addon(Addon)
    assert addon is not None
    return addon.open()


class Downloads:
    def __init__(self, crawl: SpiderRun) -> None:
        self._crawl = crawl

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(_crawl_of(crawler))

    def process_request(self, request: Request) -> None:
        self._crawl.on_request(request)

    def process_response(self, request: Request, response: Response) -> Response:
        self._crawl.on_response(request, response)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._crawl.on_failure(request, exception)


class Outputs(BaseSpiderMiddleware):
    def get_processed_request(self, request: Request, response: Response | None) -> Request:
        _crawl_of(self.crawler).on_link(response)
        return request
