"""The JSON Schema of a source file, derived from the tables that the loader checks it with."""

from typing import Any

import msgspec

from stocktake.source.catalog import Source
from stocktake.source.presets import preset_names

_FIELD_FORMS = [
    {"type": "string"},
    {"type": "array", "items": {"type": "string"}},
    {"$ref": "#/definitions/Field"},
]


def source_schema() -> dict[str, Any]:
    _, tables = msgspec.json.schema_components([Source], ref_template="#/definitions/{name}")
    root = tables.pop("Source")
    del root["properties"]["file"], root["properties"]["parser"]
    for key in "_columns", "_origins", "_rows":
        del tables["Route"]["properties"][key]
    for table in root, tables["Route"]:
        table["properties"]["fields"]["additionalProperties"] = {"anyOf": _FIELD_FORMS}
    # Over a preset or a file, a table may be left out, given in part, or removed with `false`.
    partial = {f"Partial{name}": _partial(table) for name, table in tables.items()}
    preset = {
        "type": "object",
        "properties": {"name": {"enum": preset_names()}},
        "required": ["name"],
        "additionalProperties": {"type": ["string", "integer"]},
    }
    over_preset = _partial(root) | {"required": ["name", "preset"]}
    over_preset["properties"]["preset"] = preset
    over_preset["properties"]["extends"] = {"type": "string"}
    over_file = over_preset | {"required": ["extends"]}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "stocktake source file",
        "anyOf": _for_toml([root, over_preset, over_file]),
        "definitions": _for_toml(tables | partial),
    }


def _partial(node: Any) -> Any:
    if isinstance(node, list):
        return [_partial(each) for each in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        table = {"$ref": node["$ref"].replace("definitions/", "definitions/Partial")}
        return {"anyOf": [table, {"const": False}]}
    kept = {k: v for k, v in node.items() if k != "required" or not isinstance(v, list)}
    return {key: _partial(value) for key, value in kept.items()}


def _for_toml(node: Any) -> Any:
    """TOML has no null, and writes a decimal as a number."""
    if isinstance(node, list):
        return [_for_toml(each) for each in node if each != {"type": "null"}]
    if not isinstance(node, dict):
        return node
    if node.get("format") == "decimal":
        return {"type": ["number", "string"]}
    return {key: _for_toml(value) for key, value in node.items() if value is not None}
