"""Plays the story: the real collector and a plain scraper, on the same shop, day after day."""

import os
import time
from collections.abc import Callable
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from typing import Any

from msgspec import Struct

import stocktake
from stocktake.demo.overwrite import scrape
from stocktake.demo.score import Score, score
from stocktake.demo.shop import Shop
from stocktake.demo.story import STORY, Event, on_opening_sale, source_text
from stocktake.model.errors import UsageError
from stocktake.model.mending import Repair
from stocktake.model.report import Report
from stocktake.model.times import DAY

_FOLDER = "stocktake-demo"


class Day(Struct, frozen=True):
    number: int
    title: str
    event: str
    report: Report
    stocktake: Score
    overwriting: Score
    repair: Repair | None = None
    recovered: tuple[dict[str, Any], ...] = ()  # one product's prices, as `history` now has them


class Demo(Struct, frozen=True):
    source: str
    ledger: str
    delivery: str
    days: list[Day]


def run_demo(
    folder: str | os.PathLike[str] | None = None,
    *,
    on_day: Callable[[Day], None] | None = None,
    shop: Shop | None = None,
) -> Demo:
    """Collect from the practice shop for several days that end today, then deliver.

    `folder` must be new or empty; the default is `stocktake-demo`, numbered if that is taken.
    A `shop` that is given stays open afterwards.
    """
    home = _empty_folder(folder)
    source, delivery = home / "shop.toml", home / "delivery"
    days = []
    with nullcontext(shop) if shop else Shop() as open_shop:
        for number, event in enumerate(STORY, 1):
            days.append(_play(number, event, open_shop, source))
            if on_day:
                on_day(days[-1])
    stocktake.deliver(source, delivery)
    return Demo(str(source), str(home / "shop.db"), str(delivery), days)


def _play(number: int, event: Event, shop: Shop, source: Path) -> Day:
    told = event.happens(shop)
    source.write_text(source_text(shop, event.price_selector), encoding="utf-8")

    def clock() -> float:
        return time.time() - (len(STORY) - number) * DAY

    repair = None
    recovered: tuple[dict[str, Any], ...] = ()
    if event.repairs:
        repair = stocktake.repair(source, apply=True, clock=clock)
        recovered = tuple(stocktake.history(source, on_opening_sale(shop)[0].sku, field="price"))
    report = stocktake.run(source, clock=clock)
    rows = list(stocktake.export(source))
    unknown = {row["sku"] for row in rows if "price" in row["_unknown"]}
    ours = score({row["sku"]: row["price"] for row in rows}, shop, unknown)
    theirs = score(scrape(shop, stocktake.load_source(source).fields["price"].selectors[0]), shop)
    return Day(number, event.title, told, report, ours, theirs, repair, recovered)


def _empty_folder(wanted: str | os.PathLike[str] | None) -> Path:
    """An earlier demo's files may have been edited since, so none is ever replaced."""
    numbered = (Path(f"{_FOLDER}-{n}" if n > 1 else _FOLDER) for n in count(1))
    folder = Path(wanted) if wanted else next(p for p in numbered if not os.path.lexists(p))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        taken = any(folder.iterdir())
    except OSError as error:
        raise UsageError(f"Can't use {folder} for the demo: {error.strerror}.") from error
    if taken:
        raise UsageError(f"{folder} is not empty. Give the demo a new folder.")
    return folder
