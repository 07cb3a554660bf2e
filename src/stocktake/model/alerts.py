"""An alert needs someone to act. A notice is the same record, and needs no one to."""

import re
from typing import Literal

from msgspec import Struct
from msgspec import field as default

_COMMAND = re.compile(r"`stocktake (run|try|review|why|export|changes|revert|status|repair)\b")


class Alert(Struct, frozen=True, kw_only=True, omit_defaults=True):
    kind: str
    message: str
    next_step: str = ""  # its commands are written without a source; see `with_source`
    field: str | None = None
    segment: str | None = None
    route: str | None = None
    cause: str | None = None
    keys: tuple[str, ...] = ()  # a few of the items concerned
    # How bad it is, on a scale of the kind's own. An accepted alert returns when this grows.
    level: float = 0.0
    id: str = ""  # the same from run to run; given when the run commits
    # A fact is told always. A surprise is told once, and again if `level` grows beyond its `noise`.
    tell: Literal["always", "once", "never"] = "always"
    noise: float = 0.0
    # Those with a `brief`, of one kind, cause and next step, are joined into one alert.
    brief: str = ""  # its own part, in a few words
    why: str = ""  # the likely cause, as a sentence
    parts: list["Alert"] = default(default_factory=list)  # those that it joins, the worst first

    @property
    def each(self) -> list["Alert"]:
        return self.parts or [self]


def with_source(step: str, words: str, key: str | None = None) -> str:
    """Puts the source, and `why`'s key, into the commands of a next step, all quoted already."""

    def typed(found: re.Match[str]) -> str:
        return f"{found[0]} {words}" + (f" {key or 'KEY'}" if found[1] == "why" else "")

    return _COMMAND.sub(typed, step)
