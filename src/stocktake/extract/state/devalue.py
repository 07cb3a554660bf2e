"""Nuxt 3's payload, in the format of devalue: one flat list, whose members hold indexes into it."""

from functools import cache
from typing import Any

from stocktake.extract.jsonld import NOT_JSON, whole_json
from stocktake.extract.state.trees import UNREAD, Tree

_WRAPPERS = ("Reactive", "ShallowReactive", "Ref", "ShallowRef", "NuxtError", "skipHydrate")
_NEGATIVE_ZERO = -6  # the other negative indexes are undefined, a hole, NaN and the infinities


def unflattened(flat: Any) -> Any:
    if not isinstance(flat, list):
        return flat  # an option of Nuxt's writes plain JSON

    @cache
    def at(index: Any) -> Any:
        if type(index) is not int or not 0 <= index < len(flat):
            return 0 if index == _NEGATIVE_ZERO else UNREAD
        value = flat[index]
        if not (isinstance(value, list) and value and isinstance(value[0], str)):
            return value
        kind, *rest = value
        if kind in ("EmptyRef", "EmptyShallowRef"):  # holds the JSON of a null, a zero or the like
            empty = whole_json(at(rest[0]))
            return UNREAD if empty is NOT_JSON or isinstance(empty, dict | list) else empty
        return at(rest[0]) if kind in _WRAPPERS else built_in(kind, rest)

    def built_in(kind: str, rest: list[Any]) -> Any:
        pairs = zip(rest[::2], rest[1::2], strict=False)
        if kind == "Map":
            return {str(at(key)): index for key, index in pairs}
        if kind == "null":  # an object with no prototype
            return dict(pairs)
        if kind in ("Date", "BigInt", "URL"):
            return str(rest[0])
        return rest if kind == "Set" else UNREAD

    try:
        data = Tree(at).of(0)
    except (ValueError, TypeError, IndexError, RecursionError):
        return NOT_JSON
    return NOT_JSON if data is UNREAD else data
