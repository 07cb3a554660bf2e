"""The changes of a run, as the feed tells them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from stocktake.ledger.evidence import captures
from stocktake.ledger.history import changed_in
from stocktake.ledger.ledger import Ledger
from stocktake.model.currencies import currency_shown
from stocktake.model.items import RETIRED, Past
from stocktake.model.results import Change, Observed
from stocktake.model.staged import Capture
from stocktake.model.times import iso

Prices = dict[str, str | None]  # each price field, and the currency that it declares
_Kind = Literal["changed", "correction", "reverted"]


def changes_of(ledger: Ledger, run: int) -> Iterator[Change]:
    return changes_among(ledger, run, changed_in(ledger, run))


def changes_among(ledger: Ledger, run: int, batches: Iterable[list[Past]]) -> Iterator[Change]:
    head = ledger.runs.head(run)
    usual: _Kind = "reverted" if head.kind == "revert" else "changed"
    uncited, prices = Capture(head.finished_at), declared_currencies(ledger)
    for batch in batches:
        cited = _captures_of(ledger, batch)
        for past in batch:
            for change in _changes(past, usual):
                if change.field in prices:
                    add_currencies(change, past, prices)
                elif prices and change.kind == "new":
                    codes = (currency_of(past, name, prices) for name in prices)
                    change.currency = " ".join(dict.fromkeys(filter(None, codes))) or None
                capture = cited.get(past.evidence_of(change.field), uncited)
                change.observed_at = iso(capture.observed_at)
                change.source_url, change.content_hash = capture.url, capture.hash
                yield change


def declared_currencies(ledger: Ledger) -> Prices:
    return {n: spec.currency for n, spec in ledger.source.fields.items() if spec.type == "price"}


def currency_of(past: Past, name: str, prices: Prices) -> str | None:
    mark = past.currencies.get(name) if past.currencies else None
    return currency_shown(mark, prices[name]) if name in past.values else None


def add_currencies(event: Change | Observed, past: Past, prices: Prices) -> None:
    name = event.field or ""
    if event.value is not None:
        event.currency = currency_of(past, name, prices)
    elif isinstance(event, Observed) and event.held_value is not None and past.flags:
        event.currency = currency_shown(past.flags.held[name].currency, prices[name])
    if event.previous_value is not None:
        mark = ((past.currencies or {}) | past.entry.currencies).get(name)
        event.previous_currency = currency_shown(mark, prices[name])


def _changes(past: Past, usual: _Kind) -> Iterator[Change]:
    entry, run, key = past.entry, past.run, past.key
    if entry.new:
        yield Change(run, key, "new", value=past.values)
    elif entry.was and past.status in ("gone", "out_of_scope"):
        yield Change(run, key, past.status, previous_value=entry.was, value=past.status)
    elif entry.was in RETIRED:
        yield Change(run, key, "returned", previous_value=entry.was, value=past.status)
    for name, previous in entry.changed.items():
        kind = "correction" if name in entry.corrected else usual
        yield Change(run, key, kind, name, previous, past.values.get(name))


def _captures_of(ledger: Ledger, past: Sequence[Past]) -> dict[int | None, Capture]:
    return captures(ledger.db, (n for p in past for n in (p.evidence, *p.entry.evidence.values())))
