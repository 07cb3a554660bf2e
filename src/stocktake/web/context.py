"""The source that a request is about, what its address asks for, and its page."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import date
from tempfile import TemporaryFile
from typing import Any, BinaryIO, Literal

from flask import Response, abort, g, make_response, render_template, request, send_file

from stocktake.browse.runs import latest_jobs
from stocktake.ledger import Ledger
from stocktake.ledger.opening import reading
from stocktake.model.times import instant

_MOST_WORDS = 50
_MOST_CHARS = 2_000


@contextmanager
def opened() -> Iterator[Ledger]:
    """A source with no finished run has one page, which says so."""
    with reading(g.source, g.served.db) as (_, ledger):
        if not ledger.runs.latest():
            abort(make_response(page("empty", ledger, jobs=latest_jobs(ledger))))
        yield ledger


def page(template: str, ledger: Ledger, **shown: Any) -> str:
    about = {"latest": ledger.runs.latest(), "open_alerts": ledger.memory().alerts}
    return render_template(f"{template}.html", **about, **shown)


def saved(name: str, write: Callable[[BinaryIO], object]) -> Response:
    file: Any = TemporaryFile()  # noqa: SIM115 (closed once it is sent; on Windows, a wrapper)
    write(file)
    file.seek(0)
    return send_file(file, "application/octet-stream", as_attachment=True, download_name=name)


def given(name: str) -> str | None:
    return request.args.get(name) or None


def number(name: str) -> int | None:
    value = request.values.get(name) or None
    if value is not None and not (value.isdecimal() and len(value) < 10):
        abort(400, f"`{name}` must be a whole number.")
    return None if value is None else int(value)


def run_number(ledger: Ledger, name: str = "run") -> int | None:
    run = number(name)
    if run is not None and not 1 <= run <= ledger.runs.latest():
        abort(404, f"There is no run {run}. The latest is {ledger.runs.latest()}.")
    return run


def day(name: str, end: Literal["start", "end"] = "end") -> float | None:
    """The first or the last moment of a date, in UTC."""
    try:
        return (
            instant(date.fromisoformat(text).isoformat(), 0, end) if (text := given(name)) else None
        )
    except ValueError:
        abort(400, f"`{name}` must be a date, such as 2027-01-31.")


def one_of(name: str, valid: Collection[str]) -> str | None:
    value = given(name)
    if value is not None and value not in valid:
        abort(400, f"`{name}` is one of: {', '.join(valid)}.")
    return value


def segment() -> str | None:
    """An empty one is a form's "any", so the items that have none are asked for apart."""
    return "" if given("unsegmented") else given("segment")


def search_text() -> str:
    text = given("q") or ""
    if len(text.split()) > _MOST_WORDS or len(text) > _MOST_CHARS:
        abort(400, f"A search has at most {_MOST_WORDS} words and {_MOST_CHARS:,} characters.")
    return text


def state_of(ledger: Ledger) -> tuple[str, str, str]:
    """All that an answer depends on: the source as it is written, and the ledger's last run."""
    return ledger.source.name, repr(ledger.source), ledger.runs.bookmark(ledger.runs.latest())
