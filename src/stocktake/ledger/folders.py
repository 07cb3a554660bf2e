"""A folder of named files, on disk or in an S3-compatible store. Writes are durable."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, Protocol, TypeVar

from stocktake.model.errors import LedgerError, require

_T = TypeVar("_T")
_R = TypeVar("_R")
_IN_FLIGHT = 32
_PATIENCE = {
    "max_retries": 5,
    "retry_timeout": timedelta(seconds=60),
    "backoff": {"init_backoff": timedelta(seconds=0.1), "max_backoff": timedelta(seconds=5)},
}


class Folder(Protocol):
    def put(self, files: Sequence[tuple[str, bytes]]) -> None: ...
    def get(self, name: str) -> bytes | None: ...
    def delete(self, names: Sequence[str]) -> None: ...


def side_by_side(step: Callable[[_T], _R], subjects: Iterable[_T]) -> list[_R]:
    """For steps that mostly wait. The first failure cancels those that have not begun."""
    with ThreadPoolExecutor(_IN_FLIGHT, "stocktake-store") as threads:
        return list(threads.map(step, subjects))


class DiskFolder:
    def __init__(self, path: Path, shown: str) -> None:
        self._path, self._shown = path, shown

    def put(self, files: Sequence[tuple[str, bytes]]) -> None:
        folders = {(self._path / name).parent for name, _ in files}
        with self._explaining():
            for folder in folders:
                folder.mkdir(parents=True, exist_ok=True)
            side_by_side(self._write, files)
            side_by_side(_sync_folder, {*folders, self._path, self._path.parent})

    def _write(self, file: tuple[str, bytes]) -> None:
        """In place: no row cites the file until it is whole."""
        with (self._path / file[0]).open("wb") as stream:
            stream.write(file[1])
            stream.flush()
            os.fsync(stream.fileno())

    def get(self, name: str) -> bytes | None:
        with self._explaining():
            try:
                return (self._path / name).read_bytes()
            except FileNotFoundError:
                return None

    def delete(self, names: Sequence[str]) -> None:
        with self._explaining():
            for name in names:
                (self._path / name).unlink(missing_ok=True)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            said = f"The page archive in {self._shown} can't be used: {error.strerror}."
            raise LedgerError(said) from error


def _sync_folder(path: Path) -> None:
    if os.name == "posix":  # elsewhere, a folder can't be opened
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class S3Folder:
    """The endpoint, the region and the keys come from the AWS_* environment variables."""

    def __init__(self, address: str, shown: str, hide: Callable[[str], str]) -> None:
        self._shown, self._hide = shown, hide
        self._obstore: Any = require("obstore", "s3")
        bucket, _, prefix = address.removeprefix("s3://").partition("/")
        with self._explaining():
            self._store = self._obstore.store.S3Store(bucket, prefix=prefix, retry_config=_PATIENCE)

    def put(self, files: Sequence[tuple[str, bytes]]) -> None:
        with self._explaining():
            side_by_side(lambda file: self._store.put(*file, use_multipart=False), files)

    def get(self, name: str) -> bytes | None:
        with self._explaining():
            try:
                return bytes(self._store.get(name).bytes())
            except FileNotFoundError:
                return None

    def delete(self, names: Sequence[str]) -> None:
        with self._explaining():
            self._store.delete(list(names))

    def names(self) -> list[str]:
        with self._explaining():
            return [one["path"] for one in self._store.list_with_delimiter()["objects"]]

    def upload(self, name: str, path: Path) -> None:
        with self._explaining():
            self._store.put(name, path)

    def download(self, name: str, path: Path) -> None:
        with self._explaining(), path.open("wb") as file:
            file.writelines(self._store.get(name))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (self._obstore.exceptions.BaseError, OSError, ValueError) as error:
            raise LedgerError(
                f"{self._shown} can't be used: {self._hide(_cause(error))}. "
                "Check the bucket, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and "
                "AWS_ENDPOINT_URL. An http:// endpoint needs AWS_ALLOW_HTTP=true."
            ) from None


def _cause(error: Exception) -> str:
    """Of a server's refusal, only the code: the rest can echo the request and its token."""
    said = str(error)
    code = said.partition("<Code>")[2].partition("</Code>")[0]
    return code or said.partition("\n")[0].partition("<")[0].rstrip(". :")
