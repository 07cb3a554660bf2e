"""What was seen of a field, and where."""

from decimal import Decimal
from typing import Any, Literal, TypeAlias

import msgspec
from msgspec import Struct

Reason: TypeAlias = Literal[
    "timeout",
    "partial",
    "selector_missing",
    "auth_wall",
    "blocked",
    "rate_limited",
    "http_error",
    "network",
    "not_found",
    "robots",
    "wrong_item",
    "stale",
    "invalid",
    "conflict",
    "held",
]

# One spelling per value, so that equal values encode to equal bytes: a whole number is an int,
# any other a Decimal with no trailing zeros, a date its ISO 8601 text, and a `many` field a list.
Value: TypeAlias = str | int | Decimal | bool | list[Any]

# JSON in which a number stays an exact decimal, both ways.
encode_json = msgspec.json.Encoder(decimal_format="number").encode
decode_json = msgspec.json.Decoder(float_hook=Decimal).decode


class Complete(Struct, frozen=True, gc=False):
    """A field that was really observed. A value of None means empty, on evidence."""

    value: Value | None


class Unknown(Struct, frozen=True, gc=False, array_like=True):
    """A field, or a whole page, that could not be observed."""

    reason: Reason
    detail: str = ""


Observation: TypeAlias = Complete | Unknown


class Check(Struct, frozen=True, gc=False, array_like=True):
    """Two selectors of a field, by their place in its list, that both read a value."""

    field: str
    first: int
    second: int
    agreed: bool


class Layout(Struct, frozen=True, array_like=True):
    """How a reading's values sat in their page. Most items of a site share a few layouts."""

    # (field, place). A place is the path from the root to the value's element, as in
    # "html>body>div.card.wide>span", with each step's classes sorted. Values from JSON have none.
    places: tuple[tuple[str, str], ...] = ()
    confirmed: tuple[str, ...] = ()  # fields on which a later selector agreed with the first
    checks: tuple[Check, ...] = ()
    # (field, the words beside its value that were not understood). Such a value stands only if the
    # wording gate lets it.
    wordings: tuple[tuple[str, str], ...] = ()


class Reading(Struct, gc=False, array_like=True):
    """One item's fields as one page or row showed them.

    A field in `values` is complete and one in `unknown` is not; an optional field that was not
    found is unknown here, with `selector_missing`. A field in neither was not asked of this page.
    """

    key: str
    values: dict[str, Any]  # Value, or None for empty on evidence; in the source file's order
    unknown: dict[str, Unknown] | None = None
    currencies: dict[str, str] | None = None  # price field -> the code or sign that the page gave
    layout: Layout | None = None
