"""Tells each target what it has not been told yet: alerts that opened or cleared, and changes.

What was told is recorded only once it is sent, so a message that fails goes with the next run.
"""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain, islice

from msgspec import Struct, field

from stocktake.deliver.changes import changes_of
from stocktake.ledger import Ledger
from stocktake.market.digest_forms import alert_text
from stocktake.model.alerts import Alert
from stocktake.model.systems import shell_word
from stocktake.model.text import some
from stocktake.notify.targets import Message, Target, targets_of
from stocktake.notify.watched import change_line, undercuts, watched_changes
from stocktake.source import Source

_MOST_CHANGES = 20


class Told(Struct):
    run: int = 0  # its changes, and those before
    alerts: dict[str, str] = field(default_factory=dict)  # id -> message
    under: dict[str, Decimal] = field(default_factory=dict)  # key -> its price, under mine


class Untold(Struct):
    """What one source has to tell one target."""

    source: str
    target: Target
    before: Told
    after: Told
    opened: list[str]
    cleared: list[str]
    changed: list[str]  # the first of them
    changes: int


class Notifier:
    """Making one checks the addresses."""

    def __init__(self, source: Source) -> None:
        self.targets = targets_of(source)

    def tell(self, ledger: Ledger, failure: str | None = None) -> list[Alert]:
        """`failure` is why the job could not finish. Gives a notice for each failed message."""
        untold = self.untold(ledger, [job_failed(failure)] if failure else [])
        return keep_told(ledger, untold, send_each([untold]))

    def untold(self, ledger: Ledger, also: Sequence[Alert] = ()) -> list[Untold]:
        if not self.targets:
            return []
        alerts, stored = [*also, *ledger.memory().alerts], ledger.note("told", dict[str, Told])
        # A first run's items are not news.
        first = Told(max(ledger.runs.latest() - 1, 1))
        return [_untold(ledger, t, (stored or {}).get(t.id, first), alerts) for t in self.targets]


def job_failed(why: str, name: str = "job") -> Alert:
    return Alert(kind="job", id=name, message=f"The run failed: {why}")


def send_each(sources: Iterable[Sequence[Untold]]) -> set[str]:
    """One message to a target, for all its sources. Gives the targets that are now up to date."""
    by_target: dict[str, list[Untold]] = {}
    for untold in chain.from_iterable(sources):
        by_target.setdefault(untold.target.id, []).append(untold)
    return {
        name
        for name, parts in by_target.items()
        if not (message := message_of(parts)) or parts[0].target.send(message)
    }


def keep_told(ledger: Ledger, untold: Sequence[Untold], sent: set[str]) -> list[Alert]:
    if untold:
        told = {u.target.id: u.after if u.target.id in sent else u.before for u in untold}
        ledger.keep_note("told", told)
    said = "The message to {} failed. The next run sends it again.".format
    return [
        Alert(kind="not_notified", id=f"not_notified-{at}", message=said(one.target.key))
        for at, one in enumerate(untold)
        if one.target.id not in sent
    ]


def message_of(parts: Sequence[Untold]) -> Message | None:
    counts = {
        "new alert": sum(len(part.opened) for part in parts),
        "cleared alert": sum(len(part.cleared) for part in parts),
        "change": sum(part.changes for part in parts),
    }
    if not any(counts.values()):
        return None
    is_one = len(parts) == 1
    lines = [
        line if is_one else f"{part.source}: {line}"
        for group in ("opened", "changed", "cleared")
        for part in parts
        for line in getattr(part, group)
    ]
    subject = (
        f"{parts[0].source}, run {parts[0].after.run}" if is_one else f"{len(parts):,} sources"
    )
    title = ", ".join(some(count, noun) for noun, count in counts.items() if count)
    if counts["new alert"]:
        return Message(f"{subject}: {title}", lines, "failure")
    return Message(f"{subject}: {title}", lines, "success" if counts["cleared alert"] else "info")


def _untold(ledger: Ledger, target: Target, told: Told, alerts: Sequence[Alert]) -> Untold:
    source, latest, full = ledger.source, ledger.runs.latest(), ledger.runs.latest_full()
    runs = range(told.run + 1, latest + 1) if source.alerts.watch else ()
    under, prices = undercuts(source, ledger.export(), told.under, full.finished_at if full else 0)
    moves = watched_changes(source, chain.from_iterable(changes_of(ledger, run) for run in runs))
    shown = list(islice(moves, max(_MOST_CHANGES - len(under), 0)))
    items = ledger.items.get({move.key for move in shown})
    changed = under[:_MOST_CHANGES] + [change_line(source, move, items[move.key]) for move in shown]
    changes = len(under) + len(shown) + sum(1 for _ in moves)
    if more := changes - len(changed):
        changed.append(
            f"and {more:,} more: `stocktake digest {shell_word(source.file)} --since {told.run}`"
        )
    after = Told(max(latest, 1), {alert.id: alert.message for alert in alerts}, prices)
    opened = [f"ALERT: {alert_text(a, source.file)}" for a in alerts if a.id not in told.alerts]
    cleared = [f"Cleared: {said}" for name, said in told.alerts.items() if name not in after.alerts]
    return Untold(source.name, target, told, after, opened, cleared, changed, changes)
