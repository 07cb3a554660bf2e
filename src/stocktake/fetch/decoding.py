"""Undoes a body's content coding, up to a limit, and notices a stream that was cut."""

import zlib
from collections.abc import Callable, Generator
from functools import partial
from typing import Any, TypeAlias

import brotli
import deflate
import zstandard

from stocktake.model.http import GZIP_MAGIC
from stocktake.model.observation import Unknown

ACCEPTED = "gzip, deflate, br, zstd"
MAX_CODINGS = 2
# Parsed, each tag or JSON value takes 100 bytes or more, however few it took to write.
MAX_PARTS, _BYTES_PER_PART = 4_000_000, 16
_UNSUPPORTED = {"compress", "x-compress", "dcb", "dcz"}
_DAMAGE: tuple[Any, ...] = zlib.error, brotli.error, zstandard.ZstdError
# Yields a body's pieces, each of a few MB at most, and returns whether the stream was whole.
_Pieces: TypeAlias = Generator[bytes, None, bool]


def too_large(limit: int) -> Unknown:
    return Unknown(
        "http_error", f"the body is over {limit / 1e6:g} MB. `max_mb` in [http] sets this limit"
    )


def too_dense(body: bytes, limit: int) -> Unknown | None:
    most = max(MAX_PARTS, limit // _BYTES_PER_PART)
    if len(body) <= most or sum(map(body.count, b"<,[{")) <= most:
        return None
    detail = f"the body has over {most:,} tags or values. A larger `max_mb` in [http] allows more"
    return Unknown("http_error", detail)


def plain_gzip(body: bytes, limit: int) -> bytes | None:
    """The usual body, a single whole stream, at three times zlib's speed. None for any other."""
    trailer = body[-8:]  # RFC 1952: the last stream's CRC and length
    size = int.from_bytes(trailer[4:], "little")
    try:
        content = bytes(deflate.gzip_decompress(body, size)) if 0 < size <= limit else b""
    except (deflate.DeflateError, ValueError):
        return None
    ending = deflate.crc32(content).to_bytes(4, "little") + len(content).to_bytes(4, "little")
    is_alone = ending == trailer and body.find(trailer) == len(body) - 8
    return content if content and is_alone and not content.startswith(GZIP_MAGIC) else None


def decode(body: bytes, content_encoding: str, limit: int) -> tuple[bytes, Unknown | None]:
    names = [name.strip() for name in content_encoding.lower().split(",")]
    if unasked := _UNSUPPORTED.intersection(names):
        return b"", Unknown("http_error", f"the body came as {min(unasked)}, which was not asked")
    # Other words, such as "identity" or a misplaced "utf-8", name no coding.
    decoders = [_DECODERS[name] for name in names if name in _DECODERS]
    if len(decoders) > MAX_CODINGS:
        return b"", Unknown("http_error", f"the body is compressed over {MAX_CODINGS} times")
    for decoder in reversed(decoders):
        body, failure = _joined(decoder(body), limit)
        if failure:
            return body, failure
    # A file such as feed.xml.gz is gzip with no Content-Encoding to say so.
    return _joined(_gzip(body), limit) if body.startswith(GZIP_MAGIC) else (body, None)


def _joined(stream: _Pieces, limit: int) -> tuple[bytes, Unknown | None]:
    pieces, size = [], 0
    try:
        while size <= limit:
            pieces.append(next(stream))
            size += len(pieces[-1])
        return b"", too_large(limit)
    except StopIteration as end:
        failure = None if end.value else Unknown("partial", "the compressed body was cut short")
    except _DAMAGE:
        failure = Unknown("partial", "the compressed body is damaged")
    return b"".join(pieces), failure


def _members(start: Callable[[], Any], step: int, first: bytes, body: bytes) -> _Pieces:
    """One stream may follow another (RFC 1952, 2.2; RFC 8878, 3), starting with one of `first`."""
    at, stream = 0, start()
    while at < len(body):
        if stream.eof:
            if body[at] not in first:
                break  # padding
            stream = start()
        taken = body[at : at + step]
        yield stream.decompress(taken)
        at += len(taken) - len(stream.unused_data)
    return bool(stream.eof)


def _deflate(body: bytes) -> _Pieces:
    # RFC 9110, section 8.4.1.2: some servers leave out the zlib wrapper.
    header = int.from_bytes(body[:2])
    wrapped = header & 0x0F00 == 0x0800 and header % 31 == 0
    return _members(partial(zlib.decompressobj, 15 if wrapped else -15), 4096, b"", body)


def _zstd(body: bytes) -> _Pieces:
    frames = bytes([0x28, *range(0x50, 0x60)])  # of data, and skippable
    return _members(zstandard.ZstdDecompressor().decompressobj, 128, frames, body)


def _brotli(body: bytes) -> _Pieces:
    stream = brotli.Decompressor()
    while piece := stream.process(body, output_buffer_limit=1 << 20):
        yield piece
        body = b""
    return bool(stream.is_finished())


# The steps bound a piece: deflate grows at most a thousandfold, and zstd 32,000-fold.
_gzip = partial(_members, partial(zlib.decompressobj, 31), 4096, b"\x1f")
_DECODERS: dict[str, Callable[[bytes], _Pieces]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
