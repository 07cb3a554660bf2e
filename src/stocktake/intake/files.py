"""Opens a file or a stream, and hands it to the reader of its format."""

import codecs
import gzip
import hashlib
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import webencodings
from msgspec import Struct

from stocktake.intake.batch import BadRow, Records, Unreadable
from stocktake.intake.names import Names
from stocktake.intake.read_csv import read_csv
from stocktake.intake.read_excel import read_excel
from stocktake.intake.read_json import looks_like_json, read_json
from stocktake.intake.read_parquet import read_parquet
from stocktake.intake.text import blocks, codec_of
from stocktake.model.errors import UsageError

FORMATS = ("jsonl", "json", "csv", "xlsx", "parquet", "xml")
_JSON_ENDINGS = (".json", ".jsonl", ".jl", ".ndjson")
_SNIFFED = 1 << 16
_ARCHIVES = (".zip", ".bz2", ".xz", ".zst", ".7z", ".tar", ".tar.gz", ".tgz")
_CHUNK = 1 << 19
_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}


class Options(Struct, frozen=True):
    format: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise UsageError(
                f"There is no format {self.format!r}. Choose from: {', '.join(FORMATS)}."
            )
        try:
            "".encode(self.encoding)
            codecs.lookup(self.encoding)
        except LookupError:
            raise UsageError(
                f"There is no encoding {self.encoding!r}. Try one like cp1252 or shift_jis."
            ) from None


class InputFile(Struct):
    name: str
    file: IO[bytes]
    content_hash: str

    def batches(
        self, names: Names, numeric: Mapping[str, str], options: Options
    ) -> Iterator[Records]:
        with self.explaining():
            yield from self._batches(names, numeric, options)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except Unreadable as error:
            raise UsageError(f"{self.name}: {error}") from None

    def _batches(
        self, names: Names, numeric: Mapping[str, str], options: Options
    ) -> Iterator[Records]:
        format = self.format(options)
        if format == "parquet":
            yield from read_parquet(self.file, names)
            return
        if format == "xlsx":
            yield from read_excel(self.file, names, numeric, options.sheet)
            return
        chunks = Chunks(self.file)
        if format == "xml":
            from stocktake.intake.read_xml import read_xml  # slow to import

            yield from read_xml(chunks, names, numeric, options.encoding)
        elif format == "csv":
            yield from read_csv(blocks(chunks, options.encoding), names, numeric)
        else:
            yield from read_json(blocks(chunks, options.encoding), names)
        if chunks.cut:
            yield Records.of([chunks.size], [BadRow("the compressed file is cut short")], "byte")

    def format(self, options: Options) -> str:
        """The one asked for, or else what the content shows. The file is left at its start."""
        name = self.name.lower()
        if name.endswith(_ARCHIVES) and not options.format:
            raise Unreadable("it is packed, and only gzip is read as it is. Unpack it first.")
        start = next(iter(Chunks(self.file)))
        self.file.seek(0)
        format = options.format or _SIGNATURES.get(start[:4])
        if format in ("parquet", "xlsx") and start:
            return format
        text = webencodings.decode(start[:_SNIFFED], codec_of(options.encoding))[0]
        if not text.strip() and len(start) < _SNIFFED:
            raise Unreadable("it is empty. Check that whatever writes it has finished.")
        name = name.removesuffix(".gz")
        is_table = name.endswith((".csv", ".tsv")) and text.startswith("[")
        if name.endswith(_JSON_ENDINGS) or (looks_like_json(text) and not is_table):
            return format or "json"
        return format or ("xml" if text.lstrip().startswith("<") else "csv")


class Chunks:
    """A file's bytes from its start, unpacked if it is gzip."""

    def __init__(self, file: IO[bytes]) -> None:
        file.seek(0)
        packed = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        self._read = gzip.GzipFile(fileobj=file, mode="rb").read1 if packed else file.read
        self.cut, self.size = False, 0

    def __iter__(self) -> Iterator[bytes]:
        pending = b""
        try:
            while chunk := self._read(_CHUNK):
                self.size += len(chunk)
                if len(pending := pending + chunk) >= _CHUNK:
                    yield pending
                    pending = b""
        except EOFError:
            self.cut = True
        except (gzip.BadGzipFile, zlib.error) as error:
            raise Unreadable(f"its compressed data is damaged ({error}).") from None
        yield pending


@contextmanager
def opened(given: str | os.PathLike[str] | IO[bytes]) -> Iterator[InputFile]:
    """A pipe is read to its end first, so that a slow scraper doesn't hold the ledger."""
    is_path = isinstance(given, str | os.PathLike)
    name = os.fspath(given) if isinstance(given, str | os.PathLike) else "standard input"
    with ExitStack() as stack:
        try:
            if isinstance(given, str | os.PathLike):
                file: IO[bytes] = stack.enter_context(Path(given).open("rb"))
            else:
                file = given
            if not (is_path and file.seekable()):
                stream, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(stream, file)
                file.seek(0)
            content_hash = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        except OSError as error:
            raise UsageError(f"{name} can't be read ({error.strerror or error}).") from None
        yield InputFile(name, file, content_hash)
