"""Takes the secrets out of a whole record, and puts them back."""

from collections.abc import Callable
from typing import TypeVar

from stocktake.ledger.codec import load
from stocktake.model.observation import encode_json
from stocktake.source.secrets import Secrets

_T = TypeVar("_T")


def hidden(record: _T, secrets: Secrets) -> _T:
    return _rewritten(record, secrets.hide_bytes)


def revealed(record: _T, secrets: Secrets) -> _T:
    return _rewritten(record, secrets.reveal_bytes)


def _rewritten(record: _T, change: Callable[[bytes], bytes]) -> _T:
    before = encode_json(record)
    after = change(before)
    return record if after == before else load(after, type(record))
