"""Makes a repair's edits in the text of a source file, and leaves the rest of it as it is."""

import tomllib
from collections.abc import Iterable, MutableMapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import tomlkit
from msgspec.structs import asdict, replace

from stocktake.model.errors import SourceError
from stocktake.model.mending import Edit
from stocktake.source import Source
from stocktake.source.load import load_document
from stocktake.source.routes import TotalSelector

_BOM = "\ufeff"


def revised(source: Source, edits: Iterable[Edit], meant: Source) -> bytes:
    """The file of `source` with the edits made, once it is sure to load as the `meant` one."""
    text = edited(Path(source.file).read_bytes().decode(), edits)
    if load_document(tomllib.loads(text.removeprefix(_BOM)), source.file) != replace(
        meant, parser=None
    ):
        problem = (
            "the repair changes what it inherits, so make the edit that `repair` shows by hand."
        )
        raise SourceError(source.file, "", problem)
    return text.encode()


def edited(text: str, edits: Iterable[Edit]) -> str:
    """What a preset or an extended file defines is overridden in this file."""
    document = tomlkit.parse(text.removeprefix(_BOM))
    for edit in edits:
        _put(document, edit.key, edit.new)
    return _BOM * text.startswith(_BOM) + tomlkit.dumps(document)


def as_toml(value: Any) -> str:
    return _item(value).as_string()


def _put(table: MutableMapping[str, Any], key: tuple[str, ...], value: Any) -> None:
    name, *rest = key
    if not rest:
        if value is None:
            table.pop(name, None)
        else:
            table[name] = _item(value)
        return
    inner = table.get(name)
    if isinstance(inner, MutableMapping):
        _put(inner, tuple(rest), value)
    elif inner is not None and rest == ["select"]:  # the short form, `title = "h1"`
        table[name] = _item(value)
    else:
        is_inline = len(rest) == 1 or isinstance(table, tomlkit.items.InlineTable)
        made = tomlkit.inline_table() if is_inline else tomlkit.table()
        if inner is not None:
            made["select"] = inner.unwrap()
        _put(made, tuple(rest), value)
        table[name] = made


def _item(value: Any) -> tomlkit.items.Item:
    if isinstance(value, str):
        return tomlkit.string(value, literal="\\" in value and "'" not in value)
    if isinstance(value, Decimal):
        return tomlkit.value(format(value, "f"))
    if isinstance(value, TotalSelector):
        table = tomlkit.inline_table()
        table.update({key: _item(text) for key, text in asdict(value).items() if text})
        return table
    return tomlkit.item(list(map(_item, value)))
