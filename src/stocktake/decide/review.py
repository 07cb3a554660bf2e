"""What a person's verdict does to an item's held changes."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from stocktake.decide.merge import segment_of
from stocktake.model.items import RETIRED, Entry, Flags, Item, Outcome, Past, Status
from stocktake.source import Source


def _flags(item: Item | Past) -> Flags:
    return item.flags or Flags()


def accept_holds(source: Source, before: Item, names: Collection[str]) -> Outcome:
    was = _flags(before)
    values, currencies, entry = dict(before.values), dict(before.currencies or {}), Entry()
    entry.verdicts = dict.fromkeys(names, "accepted")
    confirmed, unknown = dict(was.confirmed), dict(was.unknown)
    for name in names:
        hold = was.held[name]
        entry.changed[name], entry.evidence[name] = values.pop(name, None), hold.seen.evidence
        if hold.value is not None:
            values[name] = hold.value
        if hold.currency:
            if currencies.get(name, hold.currency) != hold.currency:
                entry.currencies[name] = currencies[name]
            currencies[name] = hold.currency
        if hold.value == entry.changed[name] and name not in entry.currencies:
            del entry.changed[name]  # only its wording was in doubt
        elif hold.correction:
            entry.corrected.append(name)
        confirmed[name] = hold.seen
        if unknown.get(name) == "held":
            del unknown[name]
    held = {name: hold for name, hold in was.held.items() if name not in names}
    flags = replace(was, held=held, confirmed=confirmed, unknown=unknown)
    item = replace(before, values=values, currencies=currencies or None, flags=flags)
    item.segment = segment_of(source, values)
    return Outcome(item, entry)


def reject_holds(before: Item, names: Collection[str]) -> Outcome:
    """The value is remembered, so that seeing it again neither writes it nor raises an alert."""
    was = _flags(before)
    held = was.held | {name: replace(was.held[name], rejected=True) for name in names}
    entry = Entry(verdicts=dict.fromkeys(names, "rejected"))
    entry.evidence = {name: held[name].seen.evidence for name in names}
    return Outcome(replace(before, flags=replace(was, held=held)), entry)


def reopen(outcome: Outcome, undone: Past, earlier: Sequence[Past]) -> None:
    """Takes back the verdicts of `undone`, once its values are."""
    item, entry = outcome.item, outcome.entry or Entry()
    flags, former, left = (
        _flags(item),
        _flags(earlier[-1] if earlier else undone),
        _flags(undone).held,
    )
    held, unknown = dict(flags.held), dict(flags.unknown)
    for name in undone.entry.verdicts if item.status not in RETIRED else ():
        hold, now = former.held.get(name), held.get(name)
        if name in undone.entry.changed and name not in entry.changed:
            continue  # a later run has changed it again
        if hold is None:  # an acceptance that was taken back stands again
            held.pop(name, None)
            unknown.pop(name, None)
        elif name not in left:
            held[name], unknown[name] = hold, "held"
        elif now and now.value == hold.value:
            held[name] = replace(now, rejected=hold.rejected)
        else:
            continue
        entry.verdicts[name] = "taken_back"
    flags = replace(flags, held=held, unknown=unknown)
    if entry.was in RETIRED and (former.vanished or former.excluded):
        flags = replace(flags, sign=former.sign, vanished=former.vanished, excluded=former.excluded)
    outcome.item, outcome.entry = replace(item, flags=flags), entry


def retire(before: Item, status: Status) -> Outcome:
    was = _flags(before)
    seen_at = was.seen_at or (before.last.at if before.last else None)
    flags = replace(was, held={}, seen_at=seen_at, sign=None, vanished=False, excluded=False)
    return Outcome(replace(before, status=status, flags=flags), Entry(was=before.status))
