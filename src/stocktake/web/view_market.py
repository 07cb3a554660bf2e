"""Several sources together: `digest` and `compare`, as pages."""

import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from flask import Response, abort, g, render_template
from flask.typing import ResponseReturnValue
from msgspec import Struct

import stocktake
from stocktake.ledger.opening import reading
from stocktake.market.compare import Compared
from stocktake.market.comparison import Comparison
from stocktake.market.digest import Digest
from stocktake.market.digest_forms import writer_for
from stocktake.market.news import Kind
from stocktake.market.offers import Roles
from stocktake.model.errors import StocktakeError, UsageError
from stocktake.model.times import DAY, iso
from stocktake.source import Source
from stocktake.web.context import day, given, number, one_of, saved, state_of

_A_PAGE = 50
_EXAMPLES = 10
_SHOWN: dict[str, Callable[[Compared], bool]] = {
    "dearer": lambda row: (row.gap or 0) < 0,
    "cheapest": lambda row: len(row.offers) > 1 and row.cheapest == row.offers[0].source,
    "unmatched": lambda row: len(row.offers) == 1,
}


class _Sorted(Struct):
    comparison: Comparison
    rows: dict[str | None, list[Compared]]  # by what is shown; the most undercut first


def _states(sources: Sequence[Source]) -> tuple[object, ...]:
    """With the hour, since an offer that is not confirmed in time stops counting."""
    found: list[object] = [g.now // 3_600]
    for source in sources:
        with suppress(StocktakeError), reading(source, g.served.db) as (_, ledger):
            found.append(state_of(ledger))
    return tuple(found)


def _digest(wait: bool) -> tuple[Digest | None, str]:
    (sources, failures), served, clock = g.served.read(), g.served, g.clock
    start = day("since", "start")
    since = iso(g.now - DAY if start is None else start)[:10]

    def make() -> Digest:
        return stocktake.digest(served.given, since=since, db=served.db, clock=clock)

    return g.answers.soon(("digest", since, len(failures), _states(sources)), make, wait), since


def digest() -> str:
    kind = one_of("kind", get_args(Kind))
    shown: dict[str, Any] = {"kind": kind, "skip": number("skip") or 0}
    try:
        made, since = _digest(wait=False)
    except UsageError as error:
        return render_template("error.html", title="There is no digest yet", said=error)
    size = _A_PAGE if kind else _EXAMPLES
    return render_template("digest.html", digest=made, since=since, size=size, **shown)


def digest_file() -> Response:
    (made, since), format = _digest(wait=True), one_of("format", ("xlsx", "html")) or "xlsx"
    assert made is not None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"digest-{since}.{format}")
        writer_for(path)(made)
        return saved(path.name, lambda file: file.write(path.read_bytes()))


def _choices() -> tuple[list[Source], Source, list[str], str]:
    """The sources with prices, mine, the fields that they may be matched on, and the one chosen."""
    priced = {source.name: source for source in g.served.read()[0] if Roles.of(source).price}
    if len(priced) < 2:
        abort(404, "A comparison needs two sources that have a price.")
    mine = priced[one_of("mine", priced) or next(iter(priced))]
    shared = Counter(name for source in priced.values() for name in source.columns)

    def likeliest(name: str) -> tuple[bool, bool, int]:
        is_code = name in mine.fields and mine.fields[name].type == "gtin"
        return not is_code, name != mine.item.key, -shared[name]

    fields = sorted((name for name in mine.columns if shared[name] > 1), key=likeliest)
    if not fields:
        abort(404, f"No other source has a field of {mine.name}'s, to match items on.")
    match = given("match") or ""
    return [*priced.values()], mine, fields, match if match in fields else fields[0]


def _compared(sources: list[Source], mine: Source, match: str, wait: bool) -> _Sorted | None:
    db, clock = g.served.db, g.clock

    def make() -> _Sorted:
        rivals = [source for source in sources if source is not mine]
        made = stocktake.compare(mine, rivals, on=match, db=db, clock=clock)
        rows = sorted(made, key=lambda row: (row.gap is None, row.gap or 0))
        return _Sorted(made, {None: rows} | {n: [*filter(f, rows)] for n, f in _SHOWN.items()})

    found: _Sorted | None = g.answers.soon((mine.name, match, _states(sources)), make, wait)
    return found


def compare() -> ResponseReturnValue:
    sources, mine, fields, match = _choices()
    shown: dict[str, Any] = {"sources": sources, "mine": mine, "fields": fields, "match": match}
    shown |= {"show": one_of("show", _SHOWN), "skip": number("skip") or 0, "size": _A_PAGE}
    try:
        found, problem = _compared(sources, mine, match, wait=False), None
    except UsageError as error:
        found, problem = None, error
    return render_template("compare.html", found=found, problem=problem, **shown)


def compare_file() -> Response:
    (sources, mine, _, match), format = _choices(), one_of("format", ("csv", "xlsx")) or "csv"
    found = _compared(sources, mine, match, wait=True)
    assert found is not None
    return saved(f"{mine.name}-compared.{format}", lambda f: found.comparison.write(f, format))
