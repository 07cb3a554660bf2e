"""A delivery's folder: its data files, and the contract in both forms."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from stocktake.deliver.contract_page import contract_page
from stocktake.deliver.replace import local_path, replacing
from stocktake.model.contract import Contract
from stocktake.model.errors import StocktakeError, UsageError

CONTRACT, PAGE = "contract.json", "contract.html"
DATA_FILES = "data.jsonl", "data.csv", "data.parquet", "data.xlsx"


@cache
def version() -> str:
    from importlib import metadata

    return metadata.version("stocktake")


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """A folder to write in. Its files replace an earlier delivery's only once all are whole."""
    folder = local_path(folder)
    try:
        earlier = _earlier_data(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as name:
            yield Path(name)
            written = sorted(Path(name).iterdir(), key=lambda path: path.name == CONTRACT)
            for path in written:
                path.replace(folder / path.name)
            for stale in earlier - {path.name for path in written}:
                (folder / stale).unlink(missing_ok=True)
    except OSError as error:
        misuse = isinstance(error, FileExistsError | NotADirectoryError | PermissionError)
        kind = UsageError if misuse else StocktakeError
        raise kind(f"{folder} can't be written as a folder ({error.strerror}).") from error


def _earlier_data(folder: Path) -> set[str]:
    """A file of one of our names that no delivery wrote is someone's own, and is never replaced."""
    try:
        earlier = msgspec.json.decode((folder / CONTRACT).read_bytes(), type=Contract)
        ours = {CONTRACT, PAGE, *earlier.files}
    except (FileNotFoundError, msgspec.DecodeError):
        ours = set()
    for name in (*DATA_FILES, PAGE, CONTRACT):
        if name not in ours and (folder / name).exists():
            raise UsageError(
                f"{folder / name} is not part of an earlier delivery. Move it, or name another "
                "folder."
            )
    return ours.intersection(DATA_FILES)


def write_contract(folder: Path, contract: Contract) -> Contract:
    """Adds the checksums of the folder's data files and of the page."""
    files = {name: sha256_of(folder / name) for name in DATA_FILES if (folder / name).exists()}
    # The page is made from the contract as it will be read, so that a buyer gets the same page.
    contract = replace(contract, stocktake=version(), files=files)
    contract = msgspec.json.decode(msgspec.json.encode(contract), type=Contract)
    page = contract_page(contract)
    contract = replace(contract, page_sha256=hashlib.sha256(page).hexdigest())
    for name, content in (PAGE, page), (CONTRACT, document_of(contract)):
        with replacing(folder / name) as file:
            file.write(content)
    return contract


def document_of(contract: Contract) -> bytes:
    return msgspec.json.format(msgspec.json.encode(contract), indent=2) + b"\n"
