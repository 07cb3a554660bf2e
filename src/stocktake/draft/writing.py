"""Writes an outline as TOML that a person would want to read and edit."""

import json
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from stocktake.draft.outline import Outline

_WIDTH = 100


def to_toml(outline: Outline, name: str) -> str:
    lines = [*_comment(f"Drafted by `stocktake init` from {outline.url}")]
    for note in outline.notes:
        lines += _comment(note, "- ")
    lines.append("")
    tables = outline.tables(name)
    tables["fields"] = {
        # The short form would replace a preset's field whole, where a table adds to it.
        name: table if outline.preset else _short(table)
        for name, table in outline.fields.items()
    }
    routes = tables.pop("routes", {})
    lines += _table(
        outline, "", {key: tables.pop(key) for key in ("name", "scope", "preset") if key in tables}
    )
    tables["routes"] = {name: route for name, route in routes.items() if not route}
    tables |= {f"routes.{_key(name)}": route for name, route in routes.items()}
    for path, table in tables.items():
        if table:
            lines += ["", f"[{path}]", *_table(outline, f"{path}.", table)]
    return "\n".join(lines) + "\n"


def _short(field: dict[str, Any]) -> Any:
    return field["select"] if field.keys() == {"select"} else field


def _table(outline: Outline, path: str, table: dict[str, Any]) -> Iterator[str]:
    yield from _comment(outline.comments.get(path.rstrip("."), ""))
    for key, value in table.items():
        yield from _comment(outline.comments.get(f"{path}{key}", ""))
        line = f"{_key(key)} = {_value(value)}"
        if len(line) > _WIDTH and isinstance(value, dict):
            yield from (f"{_key(key)}.{_key(k)} = {_value(v)}" for k, v in value.items())
        else:
            yield line


def _comment(text: str, bullet: str = "") -> list[str]:
    shown = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.wrap(
        shown,
        _WIDTH,
        initial_indent=f"# {bullet}",
        subsequent_indent="# " + " " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _key(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        entries = ", ".join(f"{_key(key)} = {_value(each)}" for key, each in value.items())
        return f"{{ {entries} }}" if entries else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if not isinstance(value, str):
        return str(value).lower()
    if re.search(r'[\\"]', value) and "'" not in value and value.isprintable():
        return f"'{value}'"
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in quoted)
