"""A delivery's folder in an S3-compatible store, by way of a copy on this computer."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stocktake.deliver.contract_files import CONTRACT, DATA_FILES, PAGE
from stocktake.deliver.replace import local_path
from stocktake.ledger.folders import S3Folder
from stocktake.model.errors import UsageError

_NAMES = *DATA_FILES, PAGE, CONTRACT  # the contract is last, so that it never names a missing file
# With none of these, the client would go looking for a cloud's metadata service unasked.
_CREDENTIALS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_METADATA_ENDPOINT",
)


@contextmanager
def folder_at(place: str | os.PathLike[str], *, write: bool) -> Iterator[Path]:
    address = os.fspath(place).rstrip("/")
    if not address.lower().startswith("s3://"):
        yield local_path(place)
        return
    if "@" in address:
        raise UsageError("Keep keys out of the address, and set AWS_ACCESS_KEY_ID and its secret.")
    if not any(map(os.environ.get, _CREDENTIALS)):
        raise UsageError(
            "An s3:// address needs credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY "
            "or, for a machine's own role, AWS_METADATA_ENDPOINT."
        )
    bucket = S3Folder(f"s3{address[2:]}", f"The folder {address}", str)
    with tempfile.TemporaryDirectory() as scratch:
        folder, there = Path(scratch), set(bucket.names()).intersection(_NAMES)
        for name in there:
            if write and name != CONTRACT:
                (folder / name).touch()  # that it exists is all that matters
            else:
                bucket.download(name, folder / name)
        try:
            yield folder
        except UsageError as error:
            raise UsageError(str(error).replace(scratch, address)) from None
        if write:
            written = [name for name in _NAMES if (folder / name).exists()]
            for name in written:
                bucket.upload(name, folder / name)
            bucket.delete(sorted(there.difference(written)))
