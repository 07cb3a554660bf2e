"""Which held changes, removals, parsers and alerts a review is about."""

from typing import Literal

from msgspec import Struct

from stocktake.model.alerts import Alert
from stocktake.model.errors import UsageError
from stocktake.model.items import Hold, Item
from stocktake.model.memory import Memory
from stocktake.model.results import STATUS
from stocktake.source import Source
from stocktake.source.catalog import suggest


class Selection(Struct, frozen=True):
    """What a person asked for. None leaves that part open."""

    field: str | None = None
    segment: str | None = None
    alert: str | None = None
    cause: str | None = None
    key: str | None = None
    rejected: bool = False  # the values that were rejected, in place of those that wait


class Selected:
    def __init__(self, source: Source, memory: Memory, asked: Selection) -> None:
        self._columns, self._memory, self._asked = source.columns, memory, asked
        names = [*source.columns, STATUS]
        if asked.field is not None and asked.field not in names:
            raise UsageError(f"There is no field `{asked.field}`. {suggest(asked.field, names)}")
        self.alerts, self.notices = self._among(memory.alerts), self._among(memory.notices)
        self._subjects: set[tuple[str, str] | None] | None = None
        if asked.alert is not None:
            if not (named := [*self.alerts, *self.notices]):
                standing = ", ".join(alert.id for alert in memory.alerts) or "none"
                raise UsageError(f"There is no standing alert {asked.alert}. Standing: {standing}.")
            self._subjects = set(map(held_subject, named))
        self.takes_holds = self._subjects != {None}

    def _among(self, alerts: list[Alert]) -> list[Alert]:
        """The parts of them that were asked for."""
        asked = self._asked
        return [
            part
            for alert in ([] if asked.rejected or asked.key else alerts)
            for part in alert.each
            if asked.alert in (None, alert.id, part.id) and _takes_alert(asked, part)
        ]

    @property
    def spans_catalog(self) -> bool:
        """Only such a verdict can settle what all items share: a parser, or the scope."""
        return self.takes_holds and self._asked.segment is None and self._asked.key is None

    def holds(self, item: Item, *, rejected: bool = False) -> dict[str, Hold]:
        held = item.flags.held if item.flags else {}
        chosen = {
            name: hold
            for name, hold in held.items()
            if self._is_open(name, hold) != rejected and self._takes(item, name, hold.cause)
        }
        # A price is never written without its currency, nor a currency without its prices.
        if any(hold.cause == "currency" for hold in chosen.values()):
            chosen |= {name: hold for name, hold in held.items() if hold.cause == "currency"}
        return {name: hold for name, hold in chosen.items() if name in self._columns}

    def removal(self, item: Item) -> Literal["outage", "scope"] | None:
        flags = None if self._asked.rejected else item.flags
        if flags and flags.excluded and self._takes(item, STATUS, "scope"):
            return "scope"
        if flags and flags.vanished and self._takes(item, STATUS, "outage"):
            return "outage"
        return None

    def parsers(self) -> list[str]:
        if not self.spans_catalog:
            return []
        held = (name for name in self._memory.held_parsers if self._is_about(name, "parser"))
        return [name for name in held if self._takes_parser(name)]

    def _takes_parser(self, name: str) -> bool:
        """Only a verdict that names the field, or what was rejected, takes a rejection back."""
        return self._asked.field == name or self._was_rejected(name) == self._asked.rejected

    def _is_open(self, name: str, hold: Hold) -> bool:
        if hold.cause == "parser" and self._was_rejected(name):
            return self._takes_parser(name)
        return hold.rejected == self._asked.rejected

    def _was_rejected(self, name: str) -> bool:
        parser = self._memory.held_parsers.get(name)
        return bool(parser and self._memory.rejected_parsers.get(name) == parser.version)

    def _takes(self, item: Item, name: str, cause: str) -> bool:
        asked = self._asked
        is_there = _agree((asked.segment, item.segment), (asked.key, item.key))
        return is_there and self._is_about(name, cause)

    def _is_about(self, name: str, cause: str) -> bool:
        is_named = self._subjects is None or (name, cause) in self._subjects
        return is_named and _agree((self._asked.field, name), (self._asked.cause, cause))


def held_subject(alert: Alert) -> tuple[str, str] | None:
    """The field and the cause of the holds that an alert is about, if it is about any."""
    if alert.kind not in ("held", "scope_changed"):
        return None
    return alert.field or STATUS, alert.cause or "scope"


def _takes_alert(asked: Selection, alert: Alert) -> bool:
    field, cause = held_subject(alert) or (alert.field, None)
    return _agree(
        (asked.cause, cause),
        (asked.field, field),
        (asked.segment, alert.segment),
    )


def _agree(*pairs: tuple[str | None, str | None]) -> bool:
    return all(asked is None or asked == actual for asked, actual in pairs)
