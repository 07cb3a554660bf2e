"""Asks a ledger what a comparison and a digest need."""

import os
from collections.abc import Iterator
from itertools import chain

from stocktake.deliver.changes import changes_of
from stocktake.ledger import Ledger
from stocktake.ledger.evidence import captures
from stocktake.ledger.runs import Moment
from stocktake.market.compare import Codes, codes_of
from stocktake.market.digest import news_of
from stocktake.market.news import News, Period, my_prices
from stocktake.market.offers import Offer, Roles, confirmed_since, offers_in
from stocktake.model.errors import UsageError
from stocktake.source import Source
from stocktake.source.catalog import check_field

_BATCH = 1_000
_SPREADSHEETS = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".parquet")


def is_gtin(source: Source, field: str) -> bool:
    return field in source.fields and source.fields[field].type == "gtin"


def _oldest(ledger: Ledger, now: float) -> float:
    latest = ledger.runs.latest_full()
    return confirmed_since(ledger.source, latest.seen_at if latest else 0, now)


def coded_offers(
    ledger: Ledger, on: str, as_gtin: bool, now: float
) -> Iterator[tuple[Offer, Codes]]:
    source = ledger.source
    check_field(source, on)
    if not Roles.of(source).price:
        raise UsageError(f'{source.name} has no price to compare. Give a field type = "price".')
    is_spelled = is_gtin(source, on)
    for _, offer, value in offers_in(source, ledger.export(), _oldest(ledger, now), on):
        # A value that was accepted before the field became a GTIN may have any spelling.
        is_code = is_spelled and type(value) is str and len(value) == 14
        yield offer, (value,) if is_code else codes_of(value, as_gtin)


def spreadsheet_path(given: object) -> str | None:
    is_path = isinstance(given, str | os.PathLike)
    return str(given) if is_path and str(given).lower().endswith(_SPREADSHEETS) else None


def sheet_offers(
    path: str, on: str, as_gtin: bool, output: object
) -> tuple[str, list[tuple[Offer, Codes]]]:
    from stocktake.market.spreadsheet import NAME, spreadsheet_offers  # slow to import

    if isinstance(output, str | os.PathLike) and os.path.realpath(output) == os.path.realpath(path):
        raise UsageError(f"{output} has your prices. Name another file to write.")
    return NAME, [(offer, codes_of(offer.key, as_gtin)) for offer in spreadsheet_offers(path, on)]


def period_news(ledger: Ledger, since: Moment, now: float) -> tuple[Period, list[News]]:
    source = ledger.source
    # The first run's items are not news.
    runs = range(max(ledger.runs.since(since), 1) + 1, ledger.runs.latest() + 1)
    period = Period(Roles.of(source), chain.from_iterable(changes_of(ledger, run) for run in runs))
    oldest = _oldest(ledger, now)
    lines = list(news_of(source, period, ledger.export(everything=True), oldest))
    own = my_prices(source, ledger.export(), oldest)
    lines += [period.undercut(offer, mine) for offer, mine, is_under in own if is_under]
    _look_up(ledger, [news for news in lines if news.kind in ("undercuts", "unchecked")])
    for address, _ in chain.from_iterable(ledger.items.unread()):
        unread = News(kind="unchecked", source=source.name, key=address, url=address)
        unread.note = "never read"
        lines.append(unread)
    return period, lines


def _look_up(ledger: Ledger, lines: list[News]) -> None:
    """These lines come of no change, so only the item has its page, and why its price is kept."""
    price = Roles.of(ledger.source).price or ""
    for start in range(0, len(lines), _BATCH):
        batch = lines[start : start + _BATCH]
        items = ledger.items.get({news.key for news in batch})
        # The evidence has the address without tokens, which a digest must not pass on.
        read = {k: seen.evidence for k, one in items.items() if (seen := one.confirmation(price))}
        pages = captures(ledger.db, read.values())
        for news in batch:
            item = items[news.key]
            if item.address and (page := pages.get(read.get(news.key))):
                news.url = news.url or page.url
            if hold := item.flags and item.flags.held.get(price):
                verdict = "was rejected" if hold.rejected else "waits for review"
                news.note = f"{news.note}; a new price {verdict}"
