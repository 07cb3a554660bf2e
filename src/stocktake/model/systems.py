"""Where Windows differs from the other systems, and no library hides it."""

import shlex
import sys
import threading
import time
from collections.abc import Callable

_WAKE_SECONDS = 0.2


def wait_awake(has_ended: Callable[[float], bool], seconds: float = float("inf")) -> None:
    """On Windows, Ctrl-C goes unheard while the main thread waits for a lock. So wait in steps."""
    until = time.monotonic() + seconds
    step = _WAKE_SECONDS if threading.current_thread() is threading.main_thread() else 3_600
    while (left := until - time.monotonic()) > 0 and not has_ended(min(left, step)):
        pass


def shell_word(word: str) -> str:
    """For a command that is shown to be pasted. Windows's prompt knows only double quotes."""
    quoted = shlex.quote(word)
    return f'"{word}"' if sys.platform == "win32" and quoted != word else quoted
