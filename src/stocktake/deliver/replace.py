"""Replaces a file atomically: a reader sees the old one or the whole new one."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from stocktake.model.errors import StocktakeError, UsageError

# One letter is a drive, and `pathlib` makes two slashes one.
_ADDRESS = re.compile(r"\s*([a-z][a-z0-9+.-]+):[/\\]", re.IGNORECASE)


def local_path(output: str | os.PathLike[str]) -> Path:
    """An address would become a folder named for its scheme. It may hold a password, too."""
    if found := _ADDRESS.match(os.fspath(output)):
        raise UsageError(
            f"{found[1]}://… is an address, and stocktake writes only to this computer's files. "
            "Name a path, and upload it from there."
        )
    return Path(output)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    given = local_path(path)
    if given.is_dir():
        raise UsageError(f"{given} is a folder. Name a file to write.")
    try:
        if given.exists() and not given.is_file():  # a pipe or a device can't be swapped
            with given.open("wb") as stream:
                yield stream
        else:
            with _swapped_in(given.resolve()) as draft:
                yield draft
    except BrokenPipeError:
        raise
    except OSError as error:
        misuse = isinstance(error, FileNotFoundError | NotADirectoryError | PermissionError)
        kind = UsageError if misuse else StocktakeError
        raise kind(f"{given} can't be written ({error.strerror or error}).") from error


@contextmanager
def _swapped_in(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
