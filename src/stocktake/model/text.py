"""Text for people. What a site wrote must never act as an escape, in a terminal or a log."""

import re
from decimal import Decimal
from typing import Any

from stocktake.model.observation import encode_json

# Control characters, and the marks that reorder the text around them.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_EIGHT_BIT = re.compile(rb"\xc2[\x80-\x9f]")


def plain(text: object) -> str:
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def inert_json(document: bytes) -> bytes:
    """The same JSON, with the 8-bit controls escaped as the encoder escapes the 7-bit ones."""
    if b"\xc2" not in document:
        return document
    return _EIGHT_BIT.sub(lambda found: b"\\u%04x" % found[0][1], document)


def some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span_text(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3_600:,.1f} h"


def value_text(value: Any) -> str:
    """A field's value as an export spells it, with no quotes around text."""
    if isinstance(value, str):
        return value
    return format(value, "f") if isinstance(value, Decimal) else encode_json(value).decode()


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."
