"""The buyer's check. It needs only the delivery's folder, and trusts no figure that it can redo."""

import hashlib
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from stocktake.coverage.statement import restated
from stocktake.deliver.contract import concluded, holding, missed_terms
from stocktake.deliver.contract_files import CONTRACT, DATA_FILES, PAGE, sha256_of, version
from stocktake.deliver.contract_page import contract_page, moment
from stocktake.deliver.verify_rows import contents_of
from stocktake.model.contract import Check, Contract, Verification
from stocktake.model.errors import UsageError

MAX_BYTES = 100_000_000
_CLOCK_SKEW = 86_400


def verify_folder(folder: Path, now: float) -> Verification:
    path = folder / CONTRACT
    try:
        if not path.is_file():
            raise UsageError(f"{folder} has no {CONTRACT}. Name the folder of a delivery.")
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over the limit of {MAX_BYTES:,} bytes.")
        return _verify(folder, path.read_bytes(), datetime.fromtimestamp(now, UTC))
    except OSError as error:
        raise UsageError(f"{error.filename or folder} can't be read ({error.strerror}).") from None


def _verify(folder: Path, document: bytes, now: datetime) -> Verification:
    digest = hashlib.sha256(document).hexdigest()
    try:
        stated = msgspec.json.decode(document.removeprefix(b"\xef\xbb\xbf"), type=Contract)
        derived = _derived(stated)
        checks = _checks(folder, stated, derived, now)
    except (msgspec.DecodeError, ValueError, ArithmeticError, LookupError, RecursionError) as error:
        broken = Check("figures", False, f"{CONTRACT} is not a valid contract: {error}.")
        return Verification(ok=False, statement="", sha256=digest, checks=(broken,))
    return Verification(
        ok=all(check.ok for check in checks),
        statement=holding(derived).removeprefix("This delivery holds "),
        sha256=digest,
        checks=checks,
    )


def _checks(folder: Path, stated: Contract, derived: Contract, now: datetime) -> tuple[Check, ...]:
    files, figures = _files(folder, stated), _figures(stated, derived)
    return (
        files,
        *([_rows(folder, stated)] if files.ok else []),
        figures,
        _page(folder, stated, figures.ok),
        _floors(derived),
        _expiry(derived, now),
    )


def _derived(stated: Contract) -> Contract:
    given = stated.coverage
    probe = given.counts.probe
    if probe and any(d.collected > d.live for d in (probe.draws, *probe.segments.values())):
        raise ValueError("its probe has more items collected than drawn")
    return concluded(replace(stated, coverage=restated(given, given.counts)))


def _files(folder: Path, contract: Contract) -> Check:
    problems = [] if contract.files else ["The contract names no data file."]
    for name, digest in contract.files.items():
        if name not in DATA_FILES:
            problems.append(f"{name[:80]!r} is not the name of a data file.")
        elif not (folder / name).is_file():
            problems.append(f"{name} is missing.")
        elif sha256_of(folder / name) != digest:
            problems.append(f"{name} differs from the file that was delivered.")
    strays = [name for name in DATA_FILES if name not in contract.files]
    problems += [f"{name} is not in the contract." for name in strays if (folder / name).exists()]
    fine = f"{', '.join(contract.files)}: the checksum matches."
    return Check("files", not problems, " ".join(problems[:10]) or fine)


def _rows(folder: Path, contract: Contract) -> Check:
    counts = contract.coverage.counts
    live = counts.seen + counts.stale
    seen = live + counts.unseen
    rows = contract.increment.rows if contract.increment else seen
    for name in contract.files:
        try:
            held = contents_of(folder / name, contract.key)
        except ValueError as error:
            return Check("rows", False, f"{name} is not laid out as a delivery is: {error}.")
        if held.rows != rows or held.keys != rows:
            told = f"{name} has {held.rows:,} rows with {held.keys:,} distinct keys"
            return Check("rows", False, f"{told}, and the contract counts {rows:,} items.")
        if held.live > live or (held.live < live and not contract.increment):
            told = f"{name} has {held.live:,} live items, and the contract counts {live:,}."
            return Check("rows", False, told)
        for field, terms in contract.fields.items():
            if held.unknown[field] > terms.unknown or terms.due > seen + terms.unknown:
                told = f"{name} has {held.unknown[field]:,} unconfirmed values of {field}"
                counted = f"the contract counts {terms.unknown:,} of {terms.due:,}"
                return Check("rows", False, f"{told}, and {counted}.")
    return Check("rows", True, f"{rows:,} distinct items, as the contract counts.")


def _figures(stated: Contract, derived: Contract) -> Check:
    one, other = asdict(stated), asdict(derived)
    one |= {f"coverage.{name}": part for name, part in asdict(one.pop("coverage")).items()}
    other |= {f"coverage.{name}": part for name, part in asdict(other.pop("coverage")).items()}
    if not (differing := [name for name in one if one[name] != other[name]]):
        return Check("figures", True, "Every figure follows from the counts.")
    told = f"These don't follow from the counts: {', '.join(differing)}."
    if stated.stocktake != version():
        told += f" It was written by stocktake {stated.stocktake}, and this is {version()}."
    return Check("figures", False, told)


def _page(folder: Path, contract: Contract, figures_hold: bool) -> Check:
    if not (folder / PAGE).is_file():
        return Check("page", False, f"{PAGE} is missing.")
    digests = {contract.page_sha256, sha256_of(folder / PAGE)}
    # Another version of stocktake words its page differently.
    if made_again := figures_hold and contract.stocktake == version():
        digests.add(hashlib.sha256(contract_page(contract)).hexdigest())
    if len(digests) > 1:
        return Check("page", False, f"{PAGE} does not say what {CONTRACT} says.")
    told = "is the page of this contract" if made_again else "matches its checksum"
    return Check("page", True, f"{PAGE} {told}.")


def _floors(contract: Contract) -> Check:
    if missed := missed_terms(contract):
        return Check("floors", False, " ".join(missed))
    if contract.floor is None and contract.segment_floor is None:
        return Check("floors", True, "The fields meet their floor. Completeness was given none.")
    return Check("floors", True, "Every floor is met.")


def _expiry(contract: Contract, now: datetime) -> Check:
    if (contract.measured_at - now).total_seconds() > _CLOCK_SKEW:
        return Check("expiry", False, f"It is dated in the future: {moment(contract.measured_at)}.")
    if max(now, contract.delivered_at) > contract.expires_at:
        return Check("expiry", False, f"The estimate expired on {moment(contract.expires_at)}.")
    return Check("expiry", True, f"Valid until {moment(contract.expires_at)}.")
