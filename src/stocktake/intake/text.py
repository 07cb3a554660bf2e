"""A stream of bytes as blocks of whole lines."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator

import webencodings

from stocktake.intake.batch import Unreadable
from stocktake.model.cells import restore

MAX_ROW = 64_000_000  # characters
_LONG_LINE = 1_000_000
ENCODING_FIX = "Name the file's encoding, as in --encoding cp1252, or save it as UTF-8"
_UNDECODED = re.compile("[\udc80-\udcff]")


def codec_of(encoding: str) -> webencodings.Encoding:
    return webencodings.Encoding(encoding, codecs.lookup(encoding))


def blocks(chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    """Every block but the last ends a line, and every line end is \\n.

    A JSON array may be one endless line, which is broken after a closing brace.
    A byte that the encoding doesn't allow is kept for `undecoded_at` to find.
    """
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    rest, opening = "", ""
    try:
        for piece in webencodings.iter_decode(chunks, codec_of(encoding), "surrogateescape")[0]:
            whole, end, part = line_ends.decode(piece).rpartition("\n")
            if end:
                yield rest + whole + end
                rest = ""
            rest += part
            opening = opening or piece.lstrip()[:1]
            if opening == "[" and len(rest) > _LONG_LINE and (at := rest.rfind("}") + 1):
                yield rest[:at]
                rest = rest[at:]
            if len(rest) > MAX_ROW:
                raise Unreadable(
                    f"it has a line of over {MAX_ROW:,} characters. Write one item on each line."
                )
    except UnicodeError as error:
        raise Unreadable(f"it is not valid text ({error}). {ENCODING_FIX}.") from None
    if rest := rest + line_ends.decode("", final=True):
        yield rest


def shown_text(cell: str) -> str:
    """A CSV cell without what guards it from a spreadsheet: ="007" keeps the zeros there."""
    if len(cell) > 2 and cell.startswith('="') and cell.endswith('"'):
        return cell[2:-1].replace('""', '"')
    return restore(cell)


def undecoded_at(text: str) -> int | None:
    found = None if text.isascii() else _UNDECODED.search(text)
    return found.start() if found else None
