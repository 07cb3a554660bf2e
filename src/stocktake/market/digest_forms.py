"""A digest as a page, a workbook or a message."""

import os
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cache
from importlib.resources import files
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO

from stocktake.deliver.replace import replacing
from stocktake.deliver.tables import Column, Table, write_workbook
from stocktake.market.digest import HEADINGS, Digest
from stocktake.market.news import Kind, News
from stocktake.model.alerts import Alert
from stocktake.model.errors import UsageError
from stocktake.model.observation import encode_json
from stocktake.model.status import SourceStatus
from stocktake.model.systems import shell_word
from stocktake.model.text import plain, some

PAGE_LINES, MESSAGE_LINES = 50, 5  # of each section; a workbook has them all
_COUNTED: dict[Kind, str] = {
    "undercuts": "under my price",
    "drops": "down",
    "rises": "up",
    "sold_out": "sold out",
    "back": "back",
    "new": "new",
    "gone": "gone",
    "unchecked": "unchecked",
}
_UNITS = {"m": "minute", "h": "hour", "d": "day", "w": "week"}
_TROUBLES = {"overdue": "Its run is overdue.", "never_run": "It has not been run yet."}


def writer_for(output: str | os.PathLike[str]) -> Callable[[Digest], None]:
    """The ending of the file's name chooses the form."""
    write = _WRITERS.get(Path(output).suffix.lower())
    if not write:
        raise UsageError(f"End the digest's name in one of: {', '.join(_WRITERS)}.")

    def to_file(digest: Digest) -> None:
        with replacing(output) as file:
            write(digest, file)

    return to_file


def headline(digest: Digest) -> str:
    parts = [f"{len(lines):,} {_COUNTED[kind]}" for kind, lines in digest.sections.items()]
    if troubled := len(digest.troubled):
        parts.append(f"{some(troubled, 'source')} to look at")
    return ", ".join(parts) or "nothing changed"


def period(digest: Digest) -> str:
    if span := re.fullmatch(r"(\d+)([mhdw])", digest.since):
        return f"In the last {some(int(span[1]), _UNITS[span[2]]).removeprefix('1 ')}"
    return f"Since run {digest.since}" if digest.since.isdigit() else f"Since {digest.since}"


def message_lines(digest: Digest, most: int = MESSAGE_LINES) -> Iterator[str]:
    for kind, lines in digest.sections.items():
        yield f"{HEADINGS[kind]} ({len(lines):,})"
        yield from (f"  {plain(_sentence(news))}" for news in lines[:most])
        if len(lines) > most:
            yield f"  and {len(lines) - most:,} more"
    if digest.troubled:
        yield "Needs you"
        yield from (plain(f"  {one.source}: {troubles(one)[0]}") for one in digest.troubled)


def troubles(status: SourceStatus) -> list[str]:
    said = [status.problem, _TROUBLES.get(status.health)]
    said += [alert_text(alert, status.file) for alert in status.alerts]
    return [text for text in said if text]


def alert_text(alert: Alert, file: str) -> str:
    step = (alert.for_source(shell_word(file)) if file else alert).next_step
    return f"{alert.message} {step}".strip()


def money(amount: Decimal | int | None, currency: str | None = None) -> str:
    """Two decimals at least, and never rounded."""
    if amount is None:
        return "–"
    places = max(2, -int(Decimal(amount).normalize().as_tuple().exponent))
    figure = f"{amount:,.{places}f}"
    return f"${figure}" if currency == "$" else f"{figure} {currency or ''}".rstrip()


def signed(share: Decimal | None) -> str:
    return "" if share is None else f"{share:+,.1%}".replace("-", "−")


def digest_fragment(digest: Digest) -> str:
    return str(_template().module.body(digest))


def _sentence(news: News) -> str:
    price = money(news.price, news.currency)
    if news.kind == "undercuts":
        price = f"{price} against my {money(news.before, _sign(news))} ({signed(news.change)})"
    elif news.change is not None:
        price = f"{money(news.before, _sign(news))} → {price} ({signed(news.change)})"
    said = ", ".join(filter(None, [None if news.price is None else price, news.note]))
    return f"{str(news.title or news.key)[:80]} at {news.source}: {said}".removesuffix(": ")


def _sign(news: News) -> str | None:
    """A sign goes before each amount, and a code after the price alone."""
    return news.currency if news.currency == "$" else None


@cache
def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(money=money, signed=signed, count="{:,}".format, troubles=troubles)
    environment.globals.update(headings=HEADINGS, most=PAGE_LINES, headline=headline, period=period)
    text = files(__package__).joinpath("digest.html.jinja").read_text(encoding="utf-8")
    return environment.from_string(text)


def _write_page(digest: Digest, file: BinaryIO) -> None:
    file.write(_template().render(digest=digest).encode())


def _write_text(digest: Digest, file: BinaryIO) -> None:
    file.write("\n".join([headline(digest), *message_lines(digest), ""]).encode())


def _write_json(digest: Digest, file: BinaryIO) -> None:
    file.write(encode_json(digest) + b"\n")


def _write_workbook(digest: Digest, file: BinaryIO) -> None:
    names = [Column("source"), Column("health"), Column("last run", "moment")]
    names += [Column("items", "integer"), Column("needs you")]
    rows = [
        (one.source, one.health, one.finished_at, one.items, " ".join(troubles(one)))
        for one in digest.sources
    ]
    about = [("Since", digest.since), ("Made", digest.made_at), ("In short", headline(digest))]
    sheets = [_sheet(kind, lines) for kind, lines in digest.sections.items()]
    write_workbook([*sheets, Table.of_rows("Sources", names, lambda: rows, about)], file)


def _sheet(kind: Kind, lines: list[News]) -> Table:
    columns = {name: Column(name) for name in News.__struct_fields__ if name != "kind"}
    columns["before"] = Column("my price" if kind == "undercuts" else "before", "price")
    columns |= {"price": Column("price", "price"), "change": Column("change", "share")}
    if lines[0].change is None:
        del columns["before"], columns["change"]
    cells = attrgetter(*columns)
    return Table.of_rows(HEADINGS[kind], list(columns.values()), lambda: map(cells, lines))


_WRITERS = {
    ".html": _write_page,
    ".htm": _write_page,
    ".xlsx": _write_workbook,
    ".txt": _write_text,
    ".json": _write_json,
}
