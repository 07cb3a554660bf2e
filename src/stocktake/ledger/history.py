"""The past, read two ways: by run, as the change feed, and by item, as its observations."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from stocktake.ledger.codec import load
from stocktake.ledger.database import Row
from stocktake.ledger.evidence import captures
from stocktake.ledger.ledger import Ledger
from stocktake.model.currencies import currency_shown
from stocktake.model.items import RETIRED, Entry, Flags, Item, Past
from stocktake.model.observation import decode_json
from stocktake.model.results import Change, Observed, Why
from stocktake.model.staged import Capture
from stocktake.model.times import iso

_COLUMNS = "SELECT key, run, status, vals, currencies, flags, evidence, entry FROM versions"
_Prices = dict[str, str | None]  # each price field, and the currency that it declares
_Told = tuple[Observed, int | None]  # with the number of its evidence
_Kind = Literal["changed", "correction", "reverted"]


def _past(row: Row) -> Past:
    key, run, status, values, currencies, flags, evidence, entry = row
    values, currencies = decode_json(values), currencies and decode_json(currencies)
    flags = flags and load(flags, Flags)
    return Past(key, run, status, values, currencies, flags, evidence, load(entry, Entry))


def _captures_of(ledger: Ledger, past: Sequence[Past]) -> dict[int | None, Capture]:
    return captures(ledger.db, (n for p in past for n in (p.evidence, *p.entry.evidence.values())))


def as_left_by(ledger: Ledger, run: int, keys: Sequence[str]) -> dict[str, Past]:
    """The items that were known by then."""
    latest = "SELECT MAX(run) FROM history WHERE key = h.key AND run <= ?"
    stored = _COLUMNS.replace("versions", "history h")
    rows = ledger.db.among(f"{stored} WHERE run = ({latest}) AND key IN ()", keys, run)
    others = set(keys).difference(row[0] for row in rows)
    rows += ledger.db.among(f"{_COLUMNS} WHERE +run <= ? AND key IN ()", others, run)
    return {row[0]: _past(row) for row in rows}


def changed_in(ledger: Ledger, run: int, *, or_confirmed: bool = False) -> Iterator[list[Past]]:
    changed = "TRUE" if or_confirmed else "changed = 1"
    sql = f"{_COLUMNS} WHERE {changed} AND run = ? AND key > ? ORDER BY key"
    for rows in ledger.db.batches(sql, [run]):
        yield list(map(_past, rows))


def past_of(ledger: Ledger, key: str, up_to: int) -> list[Past]:
    sql = f"{_COLUMNS} WHERE key = ? AND run <= ? ORDER BY run"
    return list(map(_past, ledger.db.rows(sql, [key, up_to])))


def marked_in(ledger: Ledger, run: int, mark: str, after: str, most: int) -> list[Past]:
    """The next items whose version in a run meets a condition that an index serves."""
    sql = f"{_COLUMNS} WHERE {mark} AND run = ? AND key > ? ORDER BY key LIMIT ?"
    return list(map(_past, ledger.db.rows(sql, [run, after, most])))


def changes_of(ledger: Ledger, run: int) -> Iterator[Change]:
    return changes_among(ledger, run, changed_in(ledger, run))


def changes_among(ledger: Ledger, run: int, batches: Iterable[list[Past]]) -> Iterator[Change]:
    head = ledger.runs.head(run)
    usual: _Kind = "reverted" if head.kind == "revert" else "changed"
    uncited, prices = Capture(head.finished_at), _prices(ledger)
    for batch in batches:
        cited = _captures_of(ledger, batch)
        for past in batch:
            for change in _changes(past, usual):
                if change.field in prices:
                    _add_currencies(change, past, prices)
                elif prices and change.kind == "new":
                    codes = (_currency(past, name, prices) for name in prices)
                    change.currency = " ".join(dict.fromkeys(filter(None, codes))) or None
                capture = cited.get(past.evidence_of(change.field), uncited)
                change.observed_at = iso(capture.observed_at)
                change.source_url, change.content_hash = capture.url, capture.hash
                yield change


def _prices(ledger: Ledger) -> _Prices:
    return {n: spec.currency for n, spec in ledger.source.fields.items() if spec.type == "price"}


def _currency(past: Past, name: str, prices: _Prices) -> str | None:
    mark = past.currencies.get(name) if past.currencies else None
    return currency_shown(mark, prices[name]) if name in past.values else None


def _add_currencies(event: Change | Observed, past: Past, prices: _Prices) -> None:
    name = event.field or ""
    if event.value is not None:
        event.currency = _currency(past, name, prices)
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


def explain(ledger: Ledger, key: str, names: Sequence[str], as_of: int | None) -> Why | None:
    """Every change, every unknown and the latest confirmation of these fields."""
    latest = ledger.runs.latest()
    up_to = as_of or latest
    past = past_of(ledger, key, up_to)
    if not past:
        return None
    item = ledger.items.get([key])[key] if up_to == latest else None
    prices, told = _prices(ledger), list[_Told]()
    for name in names:
        own = [event for one in past if (event := _event(one, name, prices))]
        own += _recovered(ledger, past, name, up_to)
        confirmed = _confirmation(ledger, past[-1], item, name, as_of)
        if confirmed and _is_untold(own, confirmed[0]):
            own.append((_unchanged(past[-1], confirmed[0], name, prices), confirmed[1]))
        told += own
    _attach_evidence(ledger, told)
    events = sorted((event for event, _ in told), key=lambda event: event.run)
    return Why(key, past[-1].status, {name: past[-1].values.get(name) for name in names}, events)


def _recovered(ledger: Ledger, past: Sequence[Past], name: str, up_to: int) -> Iterator[_Told]:
    """What a replay has since read where the field was unknown, or found to have changed."""
    then = {one.run: one for one in past if one.flags and name in one.flags.unknown}
    previous = None
    for run, replay, evidence, stored, currency in ledger.db.rows(
        "SELECT run, replay, evidence, value, currency FROM recovered "
        "WHERE key = ? AND field = ? AND replay <= ? AND reason IS NULL ORDER BY run",
        [past[0].key, name, up_to],
    ):
        value = decode_json(stored)
        if previous is None and run in then:
            previous = then[run].values.get(name)
        if run in then or value != previous:
            event = _observed(
                run, name, "unchanged" if value == previous else "changed", previous, value
            )
            event.currency = event.previous_currency = currency_shown(
                currency, _prices(ledger).get(name)
            )
            event.recovered_by = replay
            yield event, evidence
        previous = value


def _is_untold(told: Sequence[_Told], run: int) -> bool:
    """Whether a field's confirmation in this run adds to what its events say."""
    return not any(e.run == run or (e.run > run and e.decision == "changed") for e, _ in told)


def _unchanged(past: Past, run: int, name: str, prices: _Prices) -> Observed:
    event = _observed(run, name, "unchanged", past.values.get(name), past.values.get(name))
    if name in prices:
        event.currency = event.previous_currency = _currency(past, name, prices)
    return event


def _observed(
    run: int, name: str, decision: Literal["changed", "unchanged", "unknown"], was: Any, value: Any
) -> Observed:
    return Observed(
        run=run, field=name, decision=decision, previous_value=was, value=value, observed_at=""
    )


def _event(past: Past, name: str, prices: _Prices) -> _Told | None:
    entry, value, flags = past.entry, past.values.get(name), past.flags
    if name in entry.changed or (entry.new and value is not None):
        event = _observed(past.run, name, "changed", entry.changed.get(name), value)
    elif flags and name in flags.unknown and (why := entry.unknown.get(name, entry.failure)):
        event = _observed(past.run, name, "unknown", value, None)
        event.reason, event.detail = why.reason, why.detail
    elif name in entry.verdicts and flags and name in flags.held:
        event = _observed(past.run, name, "unknown", value, None)
        event.reason, event.detail = "held", flags.held[name].cause
    elif name in entry.verdicts:
        event = _observed(past.run, name, "unchanged", value, value)
    else:
        return None
    if event.reason == "held" and flags and name in flags.held:
        event.held_value = flags.held[name].value
    event.verdict = entry.verdicts.get(name)
    if name in prices:
        _add_currencies(event, past, prices)
    return event, past.evidence_of(name)


def _confirmation(
    ledger: Ledger, past: Past, item: Item | None, name: str, as_of: int | None
) -> tuple[int, int | None] | None:
    """The run and the evidence. That of an uneventful run is not kept once a later one has it."""
    flags = past.flags or Flags()
    confirmation = item.confirmation(name) if item else flags.confirmed.get(name)
    if confirmation:
        return confirmation.run, confirmation.evidence
    full = ledger.runs.latest_full(as_of)
    if item or name in flags.unknown or not full:
        return None
    return (past.run, past.evidence) if past.run >= full.run else (full.run, None)


def _attach_evidence(ledger: Ledger, told: Sequence[_Told]) -> None:
    cited = captures(ledger.db, (evidence for _, evidence in told))
    versions: Mapping[int, dict[str, str]] = {
        run: ledger.runs.parser_versions(run) for run in {e.recovered_by or e.run for e, _ in told}
    }
    for event, evidence in told:
        capture = cited.get(evidence) or Capture(ledger.runs.head(event.run).started_at)
        event.observed_at, event.source_url = iso(capture.observed_at), capture.url
        event.http_status, event.content_hash = capture.status, capture.hash
        event.file = capture.file
        if event.verdict:
            event.observed_at = iso(ledger.runs.head(event.run).started_at)
        event.parser_version = versions[event.recovered_by or event.run].get(event.field)
