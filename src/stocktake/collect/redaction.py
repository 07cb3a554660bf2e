"""Takes the secrets out of a whole record, and puts them back."""

import re
from collections.abc import Callable
from typing import TypeVar

from stocktake.ledger.codec import load
from stocktake.model.observation import encode_json
from stocktake.source.secrets import Secrets

_T = TypeVar("_T")
_TEXT = re.compile(rb'("\w+":)|"(?:[^"\\]|\\.)*"')


def hidden(record: _T, secrets: Secrets) -> _T:
    return _rewritten(record, secrets.hide_bytes)


def revealed(record: _T, secrets: Secrets) -> _T:
    return _rewritten(record, secrets.reveal_bytes)


def _rewritten(record: _T, change: Callable[[bytes], bytes]) -> _T:
    before = encode_json(record)
    if change(before) == before:
        return record
    # A number or a member's name that looks like a secret is part of the record's shape.
    return load(_TEXT.sub(lambda found: found[1] or change(found[0]), before), type(record))
