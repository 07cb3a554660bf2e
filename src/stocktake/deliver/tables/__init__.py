"""Writes any table as JSON Lines, CSV, Parquet or a workbook."""

import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO, Literal, TypeAlias, get_args

from stocktake.deliver.replace import replacing
from stocktake.deliver.tables.arrow import arrow_reader, write_parquet
from stocktake.deliver.tables.table import Cells, Column, Table
from stocktake.deliver.tables.text import write_csv, write_jsonl
from stocktake.deliver.tables.workbook import write_sheet, write_workbook
from stocktake.model.errors import UsageError

__all__ = [
    "FORMATS",
    "Cells",
    "Column",
    "Output",
    "Table",
    "arrow_reader",
    "choose_format",
    "write_table",
    "write_workbook",
    "written",
]

Format: TypeAlias = Literal["jsonl", "csv", "parquet", "xlsx"]
Output: TypeAlias = str | os.PathLike[str] | BinaryIO
FORMATS: tuple[Format, ...] = get_args(Format)
_WRITERS = {"jsonl": write_jsonl, "csv": write_csv, "parquet": write_parquet, "xlsx": write_sheet}


def choose_format(format: str | None, output: Output | None = None) -> Format:
    """The format asked for, or else the one that the file's name ends in, or else JSON Lines."""
    suffix = Path(output).suffix.lower()[1:] if isinstance(output, str | os.PathLike) else ""
    name = format.lower() if format else suffix if suffix in FORMATS else "jsonl"
    for known in FORMATS:
        if name == known:
            return known
    raise UsageError(f"There is no format {format!r}. Choose from: {', '.join(FORMATS)}.")


def write_table(table: Table, output: Output, format: str | None = None) -> None:
    write = _WRITERS[choose_format(format, output)]
    with written(output) as file:
        write(table, file)


def written(output: Output) -> AbstractContextManager[BinaryIO]:
    """An open binary file as it is. The file at a path is replaced once all is written."""
    return replacing(output) if isinstance(output, str | os.PathLike) else nullcontext(output)
