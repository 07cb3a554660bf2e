"""`stocktake run`."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import click

from stocktake.api.runs import run, run_every
from stocktake.cli.logs import JsonLog
from stocktake.cli.options import db_option, json_option, sources_argument
from stocktake.cli.outcome import status_of, tell
from stocktake.model.errors import StocktakeError
from stocktake.model.report import Progress
from stocktake.model.text import span_text

_WORTH_SAYING = 10  # seconds


@click.command("run")
@sources_argument
@db_option
@click.option("--retry", is_flag=True, help="Fetch only the pages of what is unknown.")
@click.option("--full", is_flag=True, help="Fetch every page, whatever its hint says.")
@click.option(
    "--workers",
    type=click.IntRange(0, 64),
    metavar="N",
    help="Start this many worker processes. By default they start only if that pays.",
)
@click.option("--cluster", metavar="ADDRESS", help="Fetch item pages on this Dask cluster.")
@click.option("--every", metavar="SPAN", help="Keep running, once every 6h or 1d, until stopped.")
@click.option(
    "--log",
    type=click.Choice(["text", "json"]),
    default="text",
    help="With json, events go to standard error as lines of JSON, in place of the summary.",
)
@json_option
def run_command(sources: Any, every: str | None, log: str, as_json: bool, **options: Any) -> None:
    """Collect once, or resume an interrupted run.

    Several sources, or a folder of them, run at the same time, each at its own pace.
    """
    source = sources if isinstance(sources, str) else " ".join(sources)
    if every and options["retry"]:
        raise click.UsageError("--every makes full runs, so it doesn't go with --retry.")
    if options["full"] and options["retry"]:
        raise click.UsageError("--full fetches every page, so it doesn't go with --retry.")
    events = JsonLog(source) if log == "json" else None
    try:
        with stop_on_signals() as stop:
            if every:
                logged = events.progress if events else None
                for outcome in run_every(sources, every, stop=stop, progress=logged, **options):
                    tell(outcome, source, as_json, events)
                return
            with nullcontext(events.progress) if events else _progress() as progress:
                report = run(sources, progress=progress, stop=stop, **options)
    except StocktakeError as error:
        tell(error, source, as_json, events)
        sys.exit(error.exit_status)
    tell(report, source, as_json, events)
    sys.exit(status_of(report))


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM asks for a clean stop, and a second one doesn't wait."""
    stop = threading.Event()

    def on_signal(number: int, _frame: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    before = {
        number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _progress() -> Iterator[Callable[[Progress], None]]:
    if not sys.stderr.isatty():
        yield _forecast()
        return
    from stocktake.cli.text import console

    with console(stderr=True).status("Starting") as status:

        def show(now: Progress) -> None:
            pages = f", {now.pages_read:,} pages read" if now.pages_read else ""
            failed = f", {now.pages_failed:,} failed" if now.pages_failed else ""
            counts = f"{now.requests:,} requests, {now.listed:,} listed{pages}{failed}"
            left = f"; {_left(now)}" if now.seconds_left >= 1 else ""
            status.update(f"{now.stage.capitalize()}: {counts}{left}")

        yield show


def _left(now: Progress) -> str:
    return f"{now.pages_left:,} pages to fetch, {span_text(now.seconds_left)} at the allowed pace"


def _forecast() -> Callable[[Progress], None]:
    """For a log: one line whenever a long stretch of pages begins."""
    before = 0

    def show(now: Progress) -> None:
        nonlocal before
        if now.pages_left > before and now.seconds_left >= _WORTH_SAYING:
            click.echo(f"{_left(now)}.", err=True)
        before = now.pages_left

    return show
