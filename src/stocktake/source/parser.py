"""The user's own code for reading item pages. It comes through Python, never from a file."""

import hashlib
import inspect
import linecache
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from types import CodeType
from typing import Any, Protocol

from msgspec import Struct

from stocktake.model.errors import UsageError
from stocktake.model.http import Response


class PageParser(Protocol):
    """Gives an item's values by field, a list of them for variants, or None for another page."""

    def __call__(
        self, response: Response, /
    ) -> Mapping[str, Any] | Iterable[Mapping[str, Any]] | None: ...


class OwnParser(Struct, frozen=True):
    read: PageParser
    version: str


def own_parser(parser: PageParser) -> OwnParser:
    """Its version changes with the file that defines it, and with its `version` attribute."""
    if not callable(parser) or inspect.iscoroutinefunction(parser):
        raise UsageError("A parser is a plain function, which takes a stocktake.Response.")
    function = inspect.unwrap(parser.func if isinstance(parser, partial) else parser)
    code = getattr(function if inspect.isroutine(function) else function.__call__, "__code__", None)
    parts = [str(getattr(parser, "version", ""))]
    if code:
        linecache.checkcache(code.co_filename)
        parts += [*linecache.getlines(code.co_filename), *_compiled(code)]
    return OwnParser(parser, hashlib.sha256(repr(parts).encode()).hexdigest()[:12])


def _compiled(code: CodeType) -> Iterator[str]:
    """Code that was typed at a prompt has no file."""
    yield from (code.co_name, code.co_code.hex(), *code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _compiled(constant)
        else:  # a set's order differs from one process to the next
            yield from sorted(map(repr, constant if type(constant) is frozenset else [constant]))
