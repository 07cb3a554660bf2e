"""What the gates would have held and told, on a user's own past snapshots."""

import os
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stocktake.api.ingest import ingest
from stocktake.api.review import review
from stocktake.intake.snapshots import in_order
from stocktake.model.errors import UsageError
from stocktake.model.results import Backtest, BacktestDay
from stocktake.model.times import iso
from stocktake.source import SourceLike, load_source
from stocktake.source.operations import Alerts


def backtest(
    source: SourceLike, *files: str | os.PathLike[str], accept: bool = False, **options: Any
) -> Backtest:
    """Ingest each file as a run of its own, into a ledger that is then thrown away.

    A folder stands for its files. They are taken by the dates in their names, or else in order, a
    day apart. `accept` plays an operator who accepts every alert. The other options are `ingest`'s.
    Nothing is sent, and the source's own ledger is not opened.
    """
    loaded = replace(load_source(source), alerts=Alerts())
    snapshots, is_dated = in_order([Path(file) for file in files], time.time())
    found, standing = Backtest(source=loaded.name), set[str]()
    with tempfile.TemporaryDirectory(prefix="stocktake-backtest-") as folder:
        db = Path(folder, "backtest.db")
        for number, (file, at) in enumerate(snapshots, 1):
            day = BacktestDay(day=number, date=iso(at)[:10] if is_dated else None, file=str(file))
            found.days.append(day)
            clock = partial(float, at)
            try:
                report = ingest(loaded, file, db=db, clock=clock, **options)
            except UsageError as error:
                day.refused = str(error)
                continue
            # Their next steps are on a ledger that is about to go.
            day.items, day.alerts = report.items, [replace(a, next_step="") for a in report.alerts]
            day.new_alerts = [alert.id for alert in day.alerts if alert.id not in standing]
            standing = {alert.id for alert in day.alerts}
            day.held = review(loaded, examples=3, db=db).held
            if accept and report.alerts:
                review(loaded, verdict="accept", db=db, clock=clock)
    if all(day.refused for day in found.days):
        raise UsageError(found.days[0].refused)
    return found
