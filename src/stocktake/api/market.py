"""Several shops side by side."""

import os
import time
from collections.abc import Callable
from itertools import chain

from stocktake.api.status import status
from stocktake.deliver.outputs import check_output
from stocktake.deliver.tables import Output, choose_format
from stocktake.ledger.opening import Ledgers, Location, reading
from stocktake.ledger.runs import Moment
from stocktake.market.compare import in_currency, index
from stocktake.market.comparison import Comparison
from stocktake.market.digest import Digest
from stocktake.market.digest_forms import writer_for
from stocktake.market.news import rivals_under
from stocktake.market.reading import (
    coded_offers,
    is_gtin,
    period_news,
    sheet_offers,
    spreadsheet_path,
)
from stocktake.model.errors import UsageError
from stocktake.model.times import iso
from stocktake.notify.digests import send_digest
from stocktake.source import SourceLike, load_source
from stocktake.source.folders import Sources, is_one, listed


def compare(
    mine: SourceLike,
    *rivals: Sources,
    on: str,
    currency: str | None = None,
    output: Output | None = None,
    format: str | None = None,
    db: Location = None,
    clock: Callable[[], float] = time.time,
) -> Comparison:
    """Each of my items beside its matches, and the cheapest offer that can be taken up.

    `mine` is a source or a spreadsheet. `on` is the field that they share or, as in "sku=my_sku",
    mine and then theirs. `currency` is that of my prices, where they don't say.
    """
    choose_format(format)
    if not is_one(mine):
        raise UsageError(f"{mine} is a folder. Name your own source first, and then the rivals.")
    my_field, _, theirs = (part.strip() for part in on.partition("="))
    theirs, now, sheet = theirs or my_field, clock(), spreadsheet_path(mine)
    own = [] if sheet else [load_source(mine)]
    ledgers = Ledgers([*([] if sheet else [mine]), *chain.from_iterable(map(listed, rivals))], db)
    check_output(output, format, ledgers.sources, db)
    ledgers.sources = ledgers.sources[len(own) :]
    if not ledgers.sources and not ledgers.failures:
        raise UsageError("Name at least one rival, after your own source.")
    as_gtin = any(is_gtin(s, my_field) for s in own) or any(
        is_gtin(s, theirs) for s in ledgers.sources
    )
    if sheet:
        name, offers = sheet_offers(sheet, my_field, as_gtin, output)
    else:
        with reading(own[0], db) as (source, ledger):
            name, offers = source.name, list(coded_offers(ledger, my_field, as_gtin, now))
    found = ledgers.each(lambda ledger: index(coded_offers(ledger, theirs, as_gtin, now)))
    by_source = {source.name: by_code for source, by_code in found}
    comparison = Comparison(name, in_currency(offers, currency), by_source, ledgers.failures)
    if output is not None:
        comparison.write(output, format)
    return comparison


def digest(
    sources: Sources,
    *,
    since: Moment = "1d",
    on: str | None = None,
    output: str | os.PathLike[str] | None = None,
    send: bool = False,
    db: Location = None,
    clock: Callable[[], float] = time.time,
) -> Digest:
    """What changed and what needs a person. `output` ends in .html, .xlsx, .txt or .json.

    With `on`, the first source is mine, and the others are matched to it as in `compare`.
    `send` gives it as a message to each address in the sources' `notify`.
    """
    write = None if output is None else writer_for(output)
    ledgers, now = Ledgers(sources, db), clock()
    found = ledgers.each(lambda ledger: period_news(ledger, since, now))
    made = Digest(since=str(since), made_at=iso(now), sources=status(sources, db=db, clock=clock))
    made.note_failures(ledgers.failures)
    made.add(news for _, (_, lines) in found for news in lines)
    if on:
        periods, undercut = {s.name: period for s, (period, _) in found}, made.undercuts
        known = {(news.source, news.key) for news in undercut}
        made.add(
            periods[offer.source].undercut(offer, row.offers[0].price or 0)
            for row in compare(*listed(sources), on=on, db=db, clock=clock)
            for offer in rivals_under(row)
            if (offer.source, offer.key) not in known
        )
    if write:
        write(made)
    if send:
        send_digest(made, ledgers.sources)
    return made
