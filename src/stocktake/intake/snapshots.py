"""Puts past snapshots of a catalog in order, each on its day."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from stocktake.model.errors import UsageError
from stocktake.model.times import DAY

_DATE = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_./]?(\d\d)[-_./]?(\d\d)(?:[T_ -]?(\d\d)[-_:]?(\d\d))?"
)


def _time_in(path: Path) -> float | None:
    """The last date in its path, which may be a folder's name."""
    for found in reversed(list(_DATE.finditer(path.as_posix()))):
        year, month, day, hour, minute = (int(part or 0) for part in found.groups())
        with suppress(ValueError):
            return datetime(year, month, day, hour % 24, minute % 60, tzinfo=UTC).timestamp()
    return None


def _by_number(path: Path) -> list[str]:
    """So that day2 comes before day10, whatever order a shell gave them in."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


def in_order(given: Sequence[Path], now: float) -> tuple[list[tuple[Path, float]], bool]:
    """Each file with its time, and whether the names said so. If not, they are a day apart."""
    files: list[Path] = []
    for path in given:
        if not path.exists():
            raise UsageError(f"There is no file {path}.")
        inside = (p for p in path.iterdir() if p.is_file() and not p.name.startswith("."))
        files += sorted(inside, key=_by_number) if path.is_dir() else [path]
    if not files:
        raise UsageError("There is no snapshot to replay. Name the files, or their folder.")
    dated = [(file, at) for file in files if (at := _time_in(file)) is not None]
    if len(dated) == len(files) and len({at for _, at in dated}) * 2 > len(files):
        return sorted(dated, key=lambda pair: pair[1]), True
    if files == sorted(files):
        files.sort(key=_by_number)
    return [(file, now - (len(files) - at) * DAY) for at, file in enumerate(files)], False
