"""Spells the text that SQLite takes and PostgreSQL doesn't: a NUL, and a key too long to index.

U+0001 is the escape. Stored JSON never holds it, and escaped keys sort as the originals do.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter

from stocktake.ledger.database import Row

INDEXED = "key", "address"  # the columns whose text a site chooses, and an index holds
LONG_TEXTS = "CREATE TABLE long_texts (short {key} PRIMARY KEY, whole TEXT NOT NULL)"
_LONGEST = 600  # characters of up to 4 bytes; an index entry holds 2,704 bytes
_SHORTENED = "\x01\x03"
_ESCAPED = re.compile("\x01[\x01\x02]")


def escape(text: str) -> str:
    return text.replace("\x01", "\x01\x02").replace("\x00", "\x01\x01")


def unescape(text: str) -> str:
    return _ESCAPED.sub(lambda pair: chr(ord(pair[0][1]) - 1), text)


def short_form(text: str) -> str | None:
    """What stands for a text in an indexed column, if it is too long to stand for itself."""
    if len(text) <= _LONGEST:
        return None
    return escape(text[:_LONGEST]) + _SHORTENED + hashlib.sha256(text.encode()).hexdigest()


def is_short_form(stored: str) -> bool:
    return stored[-66:-64] == _SHORTENED and _SHORTENED in _ESCAPED.sub("", stored)


def respelled(
    rows: Sequence[Row], at: int, spell: Callable[[str], str], *, indexed: bool = False
) -> Sequence[Row]:
    """With `spell` applied to one column of text, unless that is all ordinary, as is usual."""
    texts: Iterable[str] = list(filter(None, map(itemgetter(at), rows)))
    joined = "".join(texts)
    too_long = indexed and max(map(len, texts), default=0) > _LONGEST
    if not (too_long or "\x00" in joined or "\x01" in joined):
        return rows
    return [(*row[:at], row[at] and spell(row[at]), *row[at + 1 :]) for row in rows]
