"""An alert needs someone to act. A notice is the same record, and needs no one to."""

import re
from collections.abc import Iterable
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec import field as default
from msgspec.structs import replace

from stocktake.model.systems import shell_word

Tell: TypeAlias = Literal["always", "once", "never"]
_COMMAND = re.compile(r"`stocktake (?!init)(\w+)(?=`| --)")


class Alert(Struct, frozen=True, kw_only=True, omit_defaults=True):
    kind: str
    message: str
    next_step: str = ""  # its commands are written without a source; see `for_source`
    field: str | None = None
    segment: str | None = None
    route: str | None = None
    cause: str | None = None
    keys: tuple[str, ...] = ()  # a few of the items concerned
    # How bad it is, on a scale of the kind's own. An accepted alert returns when this grows.
    level: float = 0.0
    id: str = ""  # the same from run to run; given when the run commits
    # A fact is told always. A surprise is told once, and again if `level` grows beyond its `noise`.
    tell: Tell = "always"
    noise: float = 0.0
    # Those with a `brief`, of one kind, cause and reason, are joined into one alert.
    reason: str | None = None  # the commonest, for values that are unknown
    brief: str = ""  # its own part, in a few words
    why: str = ""  # the likely cause, as a sentence
    parts: list["Alert"] = default(default_factory=list)  # those that it joins, the worst first

    @property
    def each(self) -> list["Alert"]:
        return self.parts or [self]

    def for_source(self, words: str) -> "Alert":
        """With its commands ready to type. `words` name the source, and are quoted already."""
        key = self.keys[0] if self.keys else "KEY"
        of_item = f" {'-- ' * key.startswith('-')}{shell_word(key)}"

        def typed(found: re.Match[str]) -> str:
            return f"{found[0]} {words}{of_item * (found[1] == 'why')}"

        return replace(self, next_step=_COMMAND.sub(typed, self.next_step))


def parts_of(alerts: Iterable[Alert]) -> list[Alert]:
    return [part for alert in alerts for part in alert.each]
