"""The addresses in `[alerts] notify`, and sending a message that fits them."""

import hashlib
import re
import time
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from stocktake.model.errors import SourceError, require
from stocktake.model.text import plain
from stocktake.source import Source
from stocktake.source.secrets import Secrets

# Seconds to wait before each try, and the most that it says. A webhook's limit is not known, and
# the commonest are 2,000 and 1,024.
_TRIES = (0.0, 8_000), (1.0, 1_900), (3.0, 900)
_LONGEST_LINE = 500
# In a chat, these begin a mention, a tag or a link's address.
_MARKUP = re.compile(r"[@<\]]")


class Message(Struct, frozen=True):
    title: str
    lines: Sequence[str]  # the most important first
    kind: Literal["failure", "success", "info"] = "info"


class Target:
    def __init__(self, source: Source, at: int) -> None:
        written, self.key = source.alerts.notify[at], f"alerts.notify[{at}]"
        self.id = hashlib.sha256(written.encode()).hexdigest()[:16]
        self._service = require("apprise", "notify").Apprise()
        if not self._service.add(Secrets(source).fill(written)):
            problem = "Apprise doesn't take this address. Write one like ntfys://host/topic."
            raise SourceError(source.file, self.key, problem)

    def send(self, message: Message) -> bool:
        title = _inert(message.title)
        for wait, most in _TRIES:
            time.sleep(wait)
            limit = min(most, *(plugin.body_maxlen for plugin in self._service))
            body = fitted(message.lines, max(limit - len(title.encode()) - 2, limit // 2))
            if self._service.notify(body, title, message.kind, body_format="text"):
                return True
        return False


def targets_of(source: Source) -> list[Target]:
    """Making them checks the addresses."""
    return [Target(source, at) for at in range(len(source.alerts.notify))]


def fitted(lines: Sequence[str], size: int) -> str:
    """As many lines as fit in so many bytes, and the number of those that don't."""
    room = size - len(f"\nand {len(lines):,} more lines")
    kept: list[str] = []
    for line in map(_inert, lines):
        cut = line[:_LONGEST_LINE].encode()[: max(room, 0)].decode(errors="ignore")
        if kept and cut != line[:_LONGEST_LINE]:
            break
        kept.append(cut)
        room -= len(cut.encode()) + 1
    left = len(lines) - len(kept)
    return "\n".join([*kept, *[f"and {left:,} more lines"] * bool(left)])


def _inert(text: str) -> str:
    return _MARKUP.sub("\\g<0>\u200b", plain(text))
