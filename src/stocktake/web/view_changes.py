"""What changed, over any period."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import get_args

from flask import Response, g

from stocktake.browse.changes import (
    VALUES,
    ChangeFilter,
    ChangeSearch,
    Kind,
    Line,
    Order,
    changes_table,
)
from stocktake.browse.runs import runs_between, time_of
from stocktake.deliver.tables import write_table
from stocktake.ledger import Ledger
from stocktake.model.times import DAY
from stocktake.web import context
from stocktake.web.context import day, given, number, one_of, opened, page, run_number, saved
from stocktake.web.view_items import segment_choices

FORMATS = "csv", "xlsx", "jsonl"
_A_PAGE = 50
_USUAL_DAYS = 7


def _period(ledger: Ledger) -> tuple[float, float]:
    """Unless it is given, the days up to the latest run."""
    if run := run_number(ledger):
        return time_of(ledger, run), time_of(ledger, run)
    start, end = day("start", "start"), day("end")
    if start is None and end is None:
        start = (time_of(ledger, ledger.runs.latest()) // DAY + 1 - _USUAL_DAYS) * DAY
    return start or 0, math.inf if end is None else end


def _search(ledger: Ledger) -> ChangeSearch:
    kind, run = one_of("kind", (*get_args(Kind), VALUES)), run_number(ledger)
    # The first run's items are not news.
    runs = [n for n in runs_between(ledger, *_period(ledger)) if n > 1]
    wanted = ChangeFilter(
        runs=(run,) if run else tuple(runs),
        kind=kind,
        field=one_of("field", ledger.source.columns),
        segment=context.segment(),
        text=context.search_text(),
        order=one_of("order", get_args(Order)) or "newest",
    )
    key = context.state_of(ledger), wanted
    search: ChangeSearch = g.searches.get(key, lambda: ChangeSearch(wanted))
    search.advance(ledger)
    return search


def changes() -> str:
    with opened() as ledger:
        search, skip = _search(ledger), number("skip") or 0
        start, end = _period(ledger)
        return page(
            "changes",
            ledger,
            search=search,
            lines=search.lines[skip : skip + _A_PAGE],
            skip=skip,
            size=_A_PAGE,
            start=start or None,
            end=end if end < math.inf else None,
            last_full=(full := ledger.runs.latest_full()) and full.run,
            first_day=time_of(ledger, 1),
            last_day=time_of(ledger, ledger.runs.latest()),
            segments=segment_choices(ledger, given("segment")),
        )


def changes_file() -> Response:
    """In the page's order, unless there are more than can be sorted."""
    format = one_of("format", FORMATS) or "csv"
    with opened() as ledger:
        search = _search(ledger)
        while search.runs_left and search.count == len(search.lines):
            search.advance(ledger)

        def lines() -> Iterator[Line]:
            if search.count == len(search.lines):
                return iter(search.lines)
            return chain.from_iterable(ChangeSearch(search.wanted).batches(ledger))

        table = changes_table(lines)
        return saved(f"{g.name}-changes.{format}", lambda file: write_table(table, file, format))
