"""Frameworks write a graph, whose values are shared and may hold themselves. Paths need a tree."""

from collections.abc import Callable
from typing import Any, Final

UNREAD: Final[Any] = object()  # undefined, or what only running the code would tell
MAX_VALUES = 5_000_000  # with a shared one counted each time that it is used


class TooLarge(ValueError):
    pass


class Tree:
    """Copies values without their cycles. `meaning` says what each one stands for."""

    def __init__(self, meaning: Callable[[Any], Any] = lambda value: value) -> None:
        self._meaning, self._count = meaning, 0
        # With the original, which keeps its identity from being used again.
        self._made: dict[int, tuple[Any, int, Any]] = {}

    def of(self, written: Any) -> Any:
        value = self._meaning(written)
        self._count += 1
        if not isinstance(value, dict | list):
            return value
        if id(value) in self._made:
            self._count += self._made[id(value)][1]
        else:
            before, self._made[id(value)] = self._count, (UNREAD, 0, value)
            self._made[id(value)] = self._copy(value), self._count - before, value
        if self._count > MAX_VALUES:
            raise TooLarge
        return self._made[id(value)][0]

    def _copy(self, value: dict[str, Any] | list[Any]) -> Any:
        if isinstance(value, dict):
            return {k: own for k, one in value.items() if (own := self.of(one)) is not UNREAD}
        # An entry keeps its place, and a null would say that it is empty.
        return [{} if own is UNREAD else own for own in map(self.of, value)]
