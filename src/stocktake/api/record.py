"""A run made by the caller's own fetching code."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from types import TracebackType
from typing import Any, Self

from stocktake.collect.outside import Outside, RowRules
from stocktake.collect.replies import Replies
from stocktake.intake import claims
from stocktake.intake.batch import BadRow
from stocktake.intake.listing import Listed
from stocktake.ledger.opening import Location, locate
from stocktake.model.errors import UsageError
from stocktake.model.http import Response
from stocktake.model.observation import Reason
from stocktake.model.report import Report
from stocktake.model.statuses import judge
from stocktake.run.job import open_job, starting
from stocktake.run.pipeline import run_pipeline
from stocktake.source import SourceLike, load_source
from stocktake.source.catalog import suggest

Values = Mapping[str, Any]


class Recording:
    """An open run, which holds the ledger. Threads and tasks may share it.

    Leaving its `with` block commits it, and an exception drops all of it.
    """

    def __init__(
        self, rules: RowRules, route: str, location: str, clock: Callable[[], float]
    ) -> None:
        self._stack, self._lock = ExitStack(), threading.RLock()
        self._job = self._stack.enter_context(open_job(rules.source, location, clock))
        self._run = Outside(rules, self._job.staging, clock)
        self._replies, self._route = Replies(self._run), route
        self._is_open = True
        self._report: Report | None = None

    def observe(
        self,
        items: Values | Iterable[Values],
        *,
        url: str = "",
        status: int | None = None,
        body: bytes | str | None = None,
        route: str | None = None,
    ) -> None:
        """Record an item's values, or a listing's rows, with the reply that they were read from.

        None and "" are unknown; `Unknown(reason)` says why, and `Complete(None)` is really empty.
        If the status or the body shows the reply to be bad, all of its values are unknown.
        """
        rows = [items] if isinstance(items, Mapping) else list(items)
        with self._lock:
            listed = self._listed(route)
            reply = _reply(url, status, body)
            self._replies.add_rows(
                listed, reply, self._replies.read(rows), has_body=body is not None
            )

    def unknown(
        self,
        key: str | int | tuple[str | int, ...],
        reason: Reason,
        detail: str = "",
        *,
        url: str = "",
        status: int | None = None,
        body: bytes | str | None = None,
        route: str | None = None,
    ) -> None:
        """Record that an item is listed, and that nothing of it could be observed.

        A key of several parts is given as a tuple.
        """
        if reason not in claims.REASONS:
            raise UsageError(f"{reason!r} is not a reason. {suggest(str(reason), claims.REASONS)}")
        reply = _reply(url, status, body)
        with self._lock:
            listed, rules = self._listed(route), self._run.rules
            why = claims.unknown(reason, rules.hide(detail))
            reply = Response(reply.url, reply.status, reply.body, reply.headers, failure=why)
            parts = key if isinstance(key, tuple | list) else [key]
            names = map(rules.columns.get, rules.source.item.key_fields)
            rows = self._replies.read([dict(zip(names, parts, strict=False))])
            if isinstance(rows[0][0], BadRow):
                raise UsageError(f"{key!r} is not a key: {rows[0][0].problem}.")
            self._replies.add_rows(listed, reply, rows, has_body=False, is_listing=False)

    def listed(
        self, route: str | None = None, *, complete: bool = False, total: int | None = None
    ) -> None:
        """Say whether a route listed the whole catalog, and the count that the site claims."""
        if total is not None and total < 0:
            raise UsageError(f"A total can't be {total}.")
        with self._lock:
            listed = self._listed(route)
            listed.complete, listed.total = complete, total

    def commit(self) -> Report:
        with self._lock:
            if self._report is None:
                self._check_open()
                with self._stack:
                    self._is_open = False
                    if not self._run.routes:
                        self._run.route(self._route)
                    self._report = run_pipeline(self._job, lambda _: self._run.collected())
            return self._report

    def abandon(self) -> None:
        """Drop what was recorded, and let go of the ledger."""
        with self._lock:
            self._is_open = False
            self._stack.close()

    @property
    def report(self) -> Report:
        if self._report is None:
            raise UsageError("This run has not been committed, so it has no report.")
        return self._report

    def _check_open(self) -> None:
        if not self._is_open:
            raise UsageError("This run has ended. Open another with `stocktake.record`.")

    def _listed(self, route: str | None) -> Listed:
        self._check_open()
        return self._run.route(route or self._route)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        with self._lock:
            if kind is None and self._is_open:
                self.commit()
            self._is_open = False
            self._stack.__exit__(kind, error, trace)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        await asyncio.to_thread(self.__exit__, kind, error, trace)


def _reply(url: str, status: int | None, body: bytes | str | None) -> Response:
    failure = judge(status, {}, conditional=body is None)[0] if status else None
    if isinstance(body, str):
        headers = {"content-type": "text/plain; charset=utf-8"}
        return Response(str(url), status, body.encode(errors="replace"), headers, failure=failure)
    return Response(str(url), status, body or b"", failure=failure)


def record(
    source: SourceLike,
    *,
    route: str = "script",
    parser_version: str | None = None,
    db: Location = None,
    clock: Callable[[], float] = time.time,
) -> Recording:
    """Open a run for your own fetching code. Use it in `with` or `async with`."""
    loaded = load_source(source)
    with starting(loaded, locate(loaded, db), clock):
        rules = RowRules(loaded, parser_version)
    return Recording(rules, route, locate(loaded, db), clock)
