"""Takes back what one run did to an item, unless a later run has changed that again."""

from collections.abc import Container, Sequence

from msgspec.structs import replace

from stocktake.decide.merge import segment_of
from stocktake.decide.review import reopen, retire
from stocktake.model.items import (
    RETIRED,
    Confirmation,
    Entry,
    Flags,
    Item,
    Outcome,
    Past,
    Status,
)
from stocktake.model.status import Reverted
from stocktake.source import Source


def take_back(
    source: Source,
    item: Item,
    past: Sequence[Past],
    reverts: Container[int],
    confirmed_at: float,
    counts: Reverted,
) -> Outcome | None:
    """`past` is the item's whole history, and `confirmed_at` the time of the run before.

    `reverts` are the runs that took others back.
    """
    at = next(at for at, one in enumerate(past) if one.run == counts.reverted)
    earlier, undone, later = past[:at], past[at], past[at + 1 :]
    outcome = _with_status(item, _former_status(undone, later, reverts, counts))
    entry = outcome.entry = outcome.entry or Entry()
    values, flags = dict(item.values), outcome.item.flags or Flags()
    unknown, confirmed = dict(flags.unknown), dict(flags.confirmed)
    currencies = dict(item.currencies or {})
    for name, previous in undone.entry.changed.items():
        if _is_superseded(name, later, reverts):
            counts.superseded += 1
            continue
        counts.values += 1
        entry.changed[name] = values.pop(name, None)
        if previous is not None:
            values[name] = previous
        if name in undone.entry.currencies:
            entry.currencies[name], currencies[name] = (
                currencies[name],
                undone.entry.currencies[name],
            )
        # The latest run did not confirm the value that comes back.
        unknown[name] = "held"
        confirmed.pop(name, None)
        if confirmation := _former_confirmation(name, earlier, confirmed_at):
            confirmed[name], entry.evidence[name] = confirmation, confirmation.evidence
    is_unconfirmed = _is_last_replay(item, undone, later, counts)
    if is_unconfirmed:
        flags = earlier[-1].flags or Flags()  # a replay confirms values too, and nothing has since
    else:
        flags = replace(flags, unknown=unknown, confirmed=confirmed)
    outcome.item = replace(outcome.item, values=values, currencies=currencies or None)
    outcome.item.flags, outcome.item.segment = flags, segment_of(source, values)
    reopen(outcome, undone, earlier)
    counts.verdicts += len(entry.verdicts)
    return outcome if any((is_unconfirmed, entry.changed, entry.was, entry.verdicts)) else None


def _is_superseded(name: str, later: Sequence[Past], reverts: Container[int]) -> bool:
    changes = (one for one in later if name in one.entry.changed)
    return _any_stands(
        [(p.run, p.entry.changed[name], p.values.get(name)) for p in changes], reverts
    )


def _is_last_replay(item: Item, undone: Past, later: Sequence[Past], counts: Reverted) -> bool:
    is_latest = not later and (item.last is None or item.last.run < undone.run)
    return is_latest and bool(counts.recovered)


def _any_stands(steps: Sequence[tuple[int, object, object]], reverts: Container[int]) -> bool:
    """Each step is a run, a before and an after. A step and its revert cancel out."""
    befores: list[object] = []
    for run, before, after in steps:
        if run in reverts and befores and befores[-1] == after:
            befores.pop()
        else:
            befores.append(before)
    return bool(befores)


def _former_status(
    undone: Past, later: Sequence[Past], reverts: Container[int], counts: Reverted
) -> Status | None:
    if not undone.entry.moves(undone.status):
        return None
    moves = (one for one in later if one.entry.moves(one.status))
    steps = [(one.run, one.entry.was in RETIRED, one.status in RETIRED) for one in moves]
    if _any_stands(steps, reverts):
        counts.superseded += 1
        return None
    counts.statuses += 1
    return undone.entry.was or "out_of_scope"  # a new item can't be said to be gone


def _with_status(item: Item, status: Status | None) -> Outcome:
    if status is None:
        return Outcome(item)
    if status in RETIRED:
        return retire(item, status)
    return Outcome(replace(item, status=status), Entry(was=item.status))


def _former_confirmation(name: str, earlier: Sequence[Past], at: float) -> Confirmation | None:
    flags = earlier[-1].flags if earlier else None
    if flags and name in flags.confirmed:
        return flags.confirmed[name]
    for one in reversed(earlier):
        evidence = one.evidence_of(name)
        if evidence is not None and (one.entry.new or name in one.entry.changed):
            return Confirmation(one.run, at, evidence)
    return None
