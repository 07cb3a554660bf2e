"""Next.js's flight data: the rows in which React's server sends its elements and their props.

A row is `ID:JSON` and a line feed, or `ID:TLENGTH,` and that many bytes of text, in hexadecimal.
An element is `["$", type, key, props]`, and any other text that starts with `$` is a reference.
"""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from stocktake.extract.jsonld import NOT_JSON, whole_json
from stocktake.extract.state.trees import UNREAD, Tree

_PUSH = re.compile(r"__next_f\.push\(\s*")
_TEXT, _BYTES = 1, 3  # kinds of chunk
_ROW = re.compile(rb"([0-9a-f]*):(?:([TAOoUSsLlGgMmVb])([0-9a-f]{1,12}),|([^\n]*)\n)")
_REFERENCE = re.compile(r"\$[L@QW]?([0-9a-f]+)((?::.*)?)", re.DOTALL)
_IN_ELEMENT = {"type": 1, "key": 2, "props": 3}


def chunks_in(code: str) -> Iterator[Any]:
    for push in _PUSH.finditer(code):
        try:
            yield json.JSONDecoder(strict=False).raw_decode(code, push.end())[0]
        except (ValueError, RecursionError):
            yield None
            return


def props_in(chunks: list[Any]) -> list[dict[str, Any]]:
    """The props of every element. `@listed` says whether a loop drew it, as it does a card."""
    try:
        return _Flight(dict(_rows(b"".join(_stream(chunks))))).props()
    except (ValueError, RecursionError):
        return []


def _stream(chunks: list[Any]) -> Iterator[bytes]:
    """A chunk may end anywhere, so nothing after an unreadable one can be trusted."""
    for chunk in chunks:
        if not isinstance(chunk, list):
            return
        if len(chunk) == 2 and isinstance(text := chunk[1], str) and chunk[0] in (_TEXT, _BYTES):
            yield text.encode(errors="replace") if chunk[0] == _TEXT else base64.b64decode(text)


def _rows(stream: bytes) -> Iterator[tuple[str, Any]]:
    at = 0
    while row := _ROW.match(stream, at):
        name, at = row[1].decode(), row.end() + int(row[3] or b"0", 16)
        if row[2] == b"T" and at <= len(stream):
            text = stream[row.end() : at].decode(errors="replace")
            yield name, f"${text}" if text.startswith("$") else text  # escaped, as in JSON rows
        # A capital starts a row about a module, a hint or an error.
        elif row[4] and not row[4][:1].isupper() and (value := whole_json(row[4])) is not NOT_JSON:
            yield name, value


def _is_element(value: Any) -> bool:
    return type(value) is list and len(value) > 3 and value[0] == "$" and type(value[3]) is not list


def _may_be_keyed(value: Any) -> bool:
    return value is UNREAD or (_is_element(value) and value[2] is not None)


class _Flight:
    def __init__(self, rows: dict[str, Any]) -> None:
        self._rows = rows
        self._targets: dict[str, Any] = {}

    def props(self) -> list[dict[str, Any]]:
        tree = Tree(self._data)
        found = ((tree.of(element[3]), listed) for element, listed in self._elements())
        return [own | {"@listed": listed} for own, listed in found if own and type(own) is dict]

    def _elements(self) -> Iterator[tuple[list[Any], bool]]:
        """In the page's order, from the root row, and then those that it doesn't lead to."""
        waiting = [(row, False) for row in [*reversed(self._rows.values()), "$0"]]
        seen: set[int] = set()
        while waiting:
            written, listed = waiting.pop()
            value = self._target(written)
            if not isinstance(value, dict | list) or id(value) in seen:
                continue
            seen.add(id(value))
            inner = list(value.values()) if isinstance(value, dict) else value
            if _is_element(value):
                yield inner, listed
            elif isinstance(value, list):
                # React wants a key on each element that a loop makes.
                listed |= all(map(_may_be_keyed, map(self._target, value)))
            waiting += [(one, listed) for one in reversed(inner)]

    def _target(self, written: Any) -> Any:
        """What a reference leads to, as it is written there. Any other value is itself."""
        if type(written) is not str or not (reference := _REFERENCE.fullmatch(written)):
            return written
        if written not in self._targets:
            self._targets[written] = UNREAD
            with suppress(LookupError, TypeError, ValueError):
                value = self._target(self._rows[reference[1]])
                for step in reference[2].split(":")[1:]:
                    place = _IN_ELEMENT.get(step, step) if _is_element(value) else step
                    value = self._target(value[int(place) if type(value) is list else place])
                is_map = written[1] == "Q"
                self._targets[written] = {str(k): v for k, v in value} if is_map else value
        return self._targets[written]

    def _data(self, written: Any) -> Any:
        value = self._target(written)
        if type(value) is not str or not value.startswith("$"):
            return UNREAD if _is_element(value) else value
        if value[1:2] == "$":
            return value[1:]
        return value[2:] if value[1:2] in ("D", "n") else UNREAD  # a date, a big integer
