"""Records as the JSON text in which they are stored."""

from decimal import Decimal
from functools import cache
from typing import Any, TypedDict, TypeVar, cast

import msgspec

from stocktake.model.observation import encode_json

_T = TypeVar("_T")


def dump(record: Any) -> str:
    return encode_json(record).decode()


def dump_optional(record: Any) -> str | None:
    return None if record is None else encode_json(record).decode()


@cache
def decoder(kind: Any) -> Any:
    return msgspec.json.Decoder(kind, float_hook=Decimal).decode


@cache
def picker(names: frozenset[str]) -> Any:
    """Decodes only these members of an object."""
    return decoder(cast(Any, TypedDict)("Picked", dict.fromkeys(names, Any), total=False))


def load(text: str | bytes, kind: type[_T]) -> _T:
    record: _T = decoder(cast(Any, kind))(text)
    return record
