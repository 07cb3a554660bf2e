"""A proof as a zip file."""

import hashlib
import zipfile
import zlib
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import BinaryIO

import msgspec

from stocktake.model.contract import Check, Verification
from stocktake.model.errors import UsageError
from stocktake.model.observation import encode_json
from stocktake.model.text import value_text
from stocktake.proofs.claim import CLAIM, Proof
from stocktake.proofs.rereading import check_proof

MAX_BYTES, MAX_PAGES = 300_000_000, 10  # unpacked
_decode = msgspec.json.Decoder(Proof, float_hook=Decimal).decode


def write_proof(proof: Proof, pages: Mapping[str, bytes], file: BinaryIO) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr(CLAIM, msgspec.json.format(encode_json(proof), indent=2) + b"\n")
        for name, body in pages.items():
            packed.writestr(name, body)


def verify_proof(path: Path) -> Verification:
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as packed:
            members = packed.infolist()
            if len(members) > MAX_PAGES or sum(one.file_size for one in members) > MAX_BYTES:
                raise UsageError(
                    f"{path} is over the limit of {MAX_BYTES:,} bytes or {MAX_PAGES} files."
                )
            files = {one.filename: packed.read(one) for one in members}
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise UsageError(f"{path} is neither a delivery's folder nor a proof ({error}).") from None
    try:
        proof = _decode(files.get(CLAIM, b"").removeprefix(b"\xef\xbb\xbf"))
        if len(proof.evidence) > MAX_PAGES:
            raise ValueError("it cites too many pages")
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        broken = Check("files", False, f"{CLAIM} is missing or is not a valid proof: {error}.")
        return Verification(ok=False, statement="", sha256=digest, checks=(broken,))
    checks = check_proof(proof, files)
    is_whole = all(check.ok for check in checks)
    return Verification(ok=is_whole, statement=_said(proof), sha256=digest, checks=checks)


def _said(proof: Proof) -> str:
    """What was checked comes from the claim's members, and only the rest from its own words."""
    value = " ".join(filter(None, [value_text(proof.value)[:200], proof.currency]))
    checked = f"The page gives {value} as the {proof.field} of {proof.key}."
    return f"{checked} The seller adds: {proof.statement}"
