"""Refuses a mistaken output path, before it can cost a ledger or mislead its reader."""

import io
import os
from pathlib import Path

from stocktake.deliver.replace import local_path
from stocktake.deliver.tables import FORMATS
from stocktake.ledger.opening import Location, locate
from stocktake.model.errors import UsageError
from stocktake.source import Source

_SQLITE = b"SQLite format 3\0"
_BESIDE_LEDGER = ("-wal", "-shm", "-lock", "-staging")
# Endings that promise something which no export is.
_OTHER_FORMATS = ".xls .xlsm .ods .tsv .xml .html .pdf .gz .zip .db .sqlite .toml"


def check_file(output: str | os.PathLike[str]) -> None:
    """A folder's name, or one of the files in which a ledger keeps its latest runs, won't do."""
    path = os.path.realpath(local_path(output))
    if os.fspath(output).endswith(os.sep):
        raise UsageError(f"{output} is a folder. Name a file to write.")
    for ending in _BESIDE_LEDGER:
        if path.endswith(ending) and _is_database(path.removesuffix(ending)):
            raise UsageError(f"{output} is part of a ledger. Name another file to write.")


def check_output(output: object, format: str | None, sources: list[Source], db: Location) -> None:
    """Of a table, which may also go to an open file."""
    if isinstance(output, io.TextIOBase):
        raise UsageError("Open the file in binary mode, or give its path.")
    if not isinstance(output, str | os.PathLike):
        return
    for source in sources:
        for role, path in ("ledger", locate(source, db)), ("source file", source.file):
            if path and Path(output).resolve() == Path(path).resolve():
                raise UsageError(f"{output} is the {role}. Name another file to write.")
    check_file(output)
    if _is_database(output):
        raise UsageError(f"{output} is a ledger or another database. Name another file to write.")
    ending = Path(output).suffix.lower()
    if format is None and ending in _OTHER_FORMATS.split():
        endings = ", ".join(f".{name}" for name in FORMATS)
        raise UsageError(f"An export is not a {ending} file. End its name in one of: {endings}.")


def _is_database(path: str | os.PathLike[str]) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with Path(path).open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE
