"""Takes a run's changes back, as a run of its own. History is only ever added to."""

from stocktake.decide.revert import take_back
from stocktake.ledger import Ledger
from stocktake.ledger.hints import forget_hints
from stocktake.ledger.history import changed_in, past_of
from stocktake.ledger.recovered import forget_recovered
from stocktake.model.errors import UsageError
from stocktake.model.status import Reverted
from stocktake.run.review import unsettle


def revert_run(ledger: Ledger, reverted: int, now: float) -> Reverted:
    """Call it within a transaction."""
    latest = ledger.runs.latest()
    if not 1 <= reverted <= latest:
        raise UsageError(f"There is no run {reverted}. The latest is {latest}.")
    counts, before = Reverted(reverted=reverted), ledger.runs.latest_full(reverted - 1)
    confirmed_at = before.started_at if before else now
    reverts = ledger.runs.of_kind("revert")
    kind = ledger.runs.head(reverted).kind
    counts.recovered = forget_recovered(ledger, reverted) if kind == "replay" else 0
    for batch in changed_in(ledger, reverted, or_confirmed=kind in ("replay", "review", "revert")):
        outcomes = [
            outcome
            for key, item in ledger.items.get(past.key for past in batch).items()
            if (
                outcome := take_back(
                    ledger.source, item, past_of(ledger, key, latest), reverts, confirmed_at, counts
                )
            )
        ]
        ledger.items.store(latest + 1, outcomes)
    memory, rules = ledger.memory(), ledger.rules_before(reverted)
    parsers = memory.parsers
    if rules:
        if parsers != rules.parsers:
            # The next run has to judge the parser in the source file, on any of the items.
            ledger.presence.whole.forget_digests()
        if memory.scope_version != rules.scope_version:
            memory.held_scope_version = memory.scope_version
        memory.parsers, memory.places = rules.parsers, rules.places
        memory.scope_version = rules.scope_version
    was_verdict = kind in ("review", "revert") and unsettle(ledger, memory, reverted, parsers)
    if any((rules, was_verdict, counts.values, counts.statuses, counts.recovered, counts.verdicts)):
        counts.run = latest + 1
        forget_hints(ledger.db)
        ledger.remember(memory, counts.run)
        ledger.runs.add_by_hand("revert", ledger.source.name, now)
    return counts
