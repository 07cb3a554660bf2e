"""Why an item is as it is: what each run observed of its fields, with the evidence."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Literal

from stocktake.deliver.changes import Prices, add_currencies, currency_of, declared_currencies
from stocktake.ledger import Ledger
from stocktake.ledger.evidence import captures
from stocktake.ledger.history import past_of
from stocktake.ledger.recovered import recovered_of
from stocktake.model.currencies import currency_shown
from stocktake.model.errors import UsageError
from stocktake.model.items import Flags, Item, Past
from stocktake.model.results import Observed, Why
from stocktake.model.staged import Capture
from stocktake.model.times import iso
from stocktake.source.catalog import check_field

_SUGGESTED_KEYS = 3
_Told = tuple[Observed, int | None]  # with the number of its evidence


def explained(ledger: Ledger, key: str, names: list[str], run: int | None) -> Why:
    check_field(ledger.source, names[0])
    found = explain(ledger, key_of(ledger, key), names, run)
    if found is None:
        raise no_item(ledger, key, f" as of run {run}" if run else "")
    return found


def no_item(ledger: Ledger, key: str, when: str = "") -> UsageError:
    said = f"There is no item with the {'/'.join(ledger.source.item.key_fields)} {key!r}{when}."
    return UsageError(said + _keys_to_try(ledger, key))


def key_of(ledger: Ledger, given: str) -> str:
    """People have an item's address at hand more often than its key."""
    if "://" not in given or ledger.items.get([given]):
        return given
    from stocktake.extract import canonical_url  # slow to import, and most calls name a key

    there = ledger.items.at([canonical_url(given)])
    return there[0].key if len(there) == 1 else given


def _keys_to_try(ledger: Ledger, given: str) -> str:
    if alike := ledger.items.get({given.strip(), given.upper(), given.lower()} - {given}):
        return f" Did you mean {min(alike)!r}?"
    items = (item for batch in ledger.items.irregular(["unknown"]) for item in batch)
    keys = ", ".join(repr(item.key) for item in islice(items, _SUGGESTED_KEYS))
    return f" Some that have an unknown value: {keys}." if keys else ""


def explain(ledger: Ledger, key: str, names: Sequence[str], as_of: int | None) -> Why | None:
    """Every change, every unknown and the latest confirmation of these fields."""
    latest = ledger.runs.latest()
    up_to = as_of or latest
    past = past_of(ledger, key, up_to)
    if not past:
        return None
    item = ledger.items.get([key])[key] if up_to == latest else None
    prices, told = declared_currencies(ledger), list[_Told]()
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
    for run, replay, evidence, value, currency in recovered_of(ledger, past[0].key, name, up_to):
        if previous is None and run in then:
            previous = then[run].values.get(name)
        if run in then or value != previous:
            event = _observed(
                run, name, "unchanged" if value == previous else "changed", previous, value
            )
            event.currency = event.previous_currency = currency_shown(
                currency, declared_currencies(ledger).get(name)
            )
            event.recovered_by = replay
            yield event, evidence
        previous = value


def _is_untold(told: Sequence[_Told], run: int) -> bool:
    """Whether a field's confirmation in this run adds to what its events say."""
    return not any(e.run == run or (e.run > run and e.decision == "changed") for e, _ in told)


def _unchanged(past: Past, run: int, name: str, prices: Prices) -> Observed:
    event = _observed(run, name, "unchanged", past.values.get(name), past.values.get(name))
    if name in prices:
        event.currency = event.previous_currency = currency_of(past, name, prices)
    return event


def _observed(
    run: int, name: str, decision: Literal["changed", "unchanged", "unknown"], was: Any, value: Any
) -> Observed:
    return Observed(
        run=run, field=name, decision=decision, previous_value=was, value=value, observed_at=""
    )


def _event(past: Past, name: str, prices: Prices) -> _Told | None:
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
        add_currencies(event, past, prices)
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
