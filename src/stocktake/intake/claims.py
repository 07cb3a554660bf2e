"""What a row says of itself: its evidence, and which of its fields it did not observe."""

import re
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, cast, get_args

import msgspec
from msgspec import Struct

from stocktake.intake.batch import Record
from stocktake.intake.names import ABOUT
from stocktake.model.observation import Complete, Reason, Unknown, decode_json
from stocktake.model.statuses import judge
from stocktake.model.times import DAY
from stocktake.source.credentials import without_credentials

REASONS = tuple(reason for reason in get_args(Reason) if reason != "held")
_EPOCH = re.compile(r"\d{9,}(\.\d+)?")
_UNCONFIRMED = Unknown("selector_missing", "the row lists it as unknown")


class Claims(Struct, frozen=True):
    failure: Unknown | None
    source_url: str | None
    http_status: int | None
    content_hash: str | None
    observed_at: float | None

    @property
    def has_evidence(self) -> bool:
        return any((self.source_url, self.http_status, self.content_hash, self.observed_at))


def take_claims(record: Record, columns: Mapping[str, str]) -> Claims:
    """Also marks the record's own cells. Raises ValueError, with what is wrong."""
    said = {n: v for n in ABOUT if (v := record.get(n)) is not None and v != ""}
    for name in _named(said.get("_empty"), columns, "_empty"):
        record[columns[name]] = Complete(None)
    for name, reason in _named(said.get("_unknown"), columns, "_unknown").items():
        record[columns[name]] = unknown(reason) if reason else _UNCONFIRMED
    status = _status(said.get("_http_status"))
    failure = judge(status, {}, conditional=True)[0] if status else None
    if str(said.get("_reason", "ok")).strip().lower() != "ok":
        failure = unknown(said["_reason"])
    content_hash = str(said.get("_content_hash", "")).strip().lower()
    if content_hash and not re.fullmatch("[0-9a-f]{64}", content_hash):
        raise ValueError("`_content_hash` is not a SHA-256 in hex")
    url = without_credentials(str(said.get("_source_url", "")).strip()[:8_192])
    return Claims(
        failure, url or None, status, content_hash or None, seconds(said.get("_observed_at"))
    )


def unknown(reason: Any, detail: str = "") -> Unknown:
    """A reason of the scraper's own still says that nothing was observed."""
    word = re.sub(r"[\s-]", "_", str(reason).strip().lower())
    if word in REASONS:
        return Unknown(cast(Reason, word), detail or "as the scraper said")
    return Unknown("invalid", detail or f"the scraper said {str(reason)[:100]!r}")


def seconds(moment: Any) -> float | None:
    """From ISO 8601, a datetime or seconds since the epoch. A time with no zone is UTC."""
    if moment is None:
        return None
    try:
        if isinstance(moment, (int, float, Decimal)) or _EPOCH.fullmatch(str(moment)):
            at = float(moment)
        else:
            given = datetime.fromisoformat(str(moment).strip())
            at = given.replace(tzinfo=given.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        at = 0
    if not 0 < at < time.time() + DAY:
        raise ValueError(f"{str(moment)[:40]!r} is not a past time, such as 2027-01-31T09:00:00Z")
    return at


def _status(cell: Any) -> int | None:
    if cell is None:
        return None
    if not (status := re.fullmatch(r"\s*([1-9]\d\d)(?:\.0*)?\s*", str(cell))):
        raise ValueError(f"`_http_status` is {str(cell)[:40]!r}, which is not a status")
    return int(status[1])


def _named(cell: Any, columns: Mapping[str, str], where: str) -> dict[str, Any]:
    """A list of fields, or a table from field to reason. In a cell, either as JSON, or `a, b`."""
    if isinstance(cell, str):
        try:
            cell = decode_json(cell)
        except (msgspec.DecodeError, RecursionError):
            cell = [name.strip() for name in cell.split(",") if name.strip()]
    if isinstance(cell, list | tuple | set):
        cell = dict(one if isinstance(one, tuple) else (str(one), None) for one in cell)
    if cell is None:
        return {}
    if not isinstance(cell, dict):
        raise ValueError(f"`{where}` is not a list of fields")
    for name in cell.keys() - columns.keys():
        raise ValueError(f"`{where}` names {str(name)[:40]!r}, which is not a field")
    return cell
