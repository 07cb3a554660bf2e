"""Takes a run's changes back, as a run of its own. History is only ever added to."""

from stocktake.decide.revert import take_back
from stocktake.ledger import Ledger
from stocktake.ledger.history import changed_in, past_of
from stocktake.ledger.recovered import forget_recovered
from stocktake.model.errors import UsageError
from stocktake.model.status import Reverted


def revert_run(ledger: Ledger, reverted: int, now: float) -> Reverted:
    """Call it within a transaction."""
    latest = ledger.runs.latest()
    if not 1 <= reverted <= latest:
        raise UsageError(f"There is no run {reverted}. The latest is {latest}.")
    counts, before = Reverted(reverted=reverted), ledger.runs.latest_full(reverted - 1)
    confirmed_at = before.started_at if before else now
    reverts = ledger.runs.of_kind("revert")
    is_replay = ledger.runs.head(reverted).kind == "replay"
    counts.recovered = forget_recovered(ledger, reverted) if is_replay else 0
    for batch in changed_in(ledger, reverted, or_confirmed=is_replay):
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
    rules = ledger.rules_before(reverted)
    if rules or counts.values or counts.statuses or counts.recovered:
        counts.run = latest + 1
        if rules:
            memory = ledger.memory()
            if memory.parsers != rules.parsers:
                # The next run has to judge the parser in the source file, on any of the items.
                ledger.presence.whole.forget_digests()
            memory.parsers, memory.places = rules.parsers, rules.places
            memory.scope_version, memory.lessons = rules.scope_version, rules.lessons
            ledger.remember(memory, counts.run)
        ledger.runs.add_by_hand("revert", ledger.source.name, now)
    return counts
