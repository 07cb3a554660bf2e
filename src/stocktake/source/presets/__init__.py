"""Presets: part-written source files for well-known back ends, kept as TOML beside this file."""

import re
import tomllib
from importlib.resources import files
from typing import Any

from stocktake.source.catalog import suggest
from stocktake.source.table import Mistake

_SETTING = re.compile(r"\$\{preset\.(\w+)\}")
_SAME_AS = {"opensearch": "elasticsearch"}


def preset_names() -> list[str]:
    own = [file.name for file in files(__name__).iterdir() if file.name.endswith(".toml")]
    return sorted([*(name.removesuffix(".toml") for name in own), *_SAME_AS])


def preset_tables(given: Any) -> dict[str, Any]:
    """What a source file's `preset` stands for."""
    if not isinstance(given, dict) or "name" not in given:
        raise Mistake("preset", 'write it as { name = "shopify", site = "https://shop.example" }.')
    name, names = str(given["name"]), preset_names()
    if name not in names:
        raise Mistake("preset.name", f"there is no preset `{name}`. {suggest(name, names)}")
    text = (files(__name__) / f"{_SAME_AS.get(name, name)}.toml").read_text(encoding="utf-8")
    preset = tomllib.loads(text)
    settings = _settings(given, preset.pop("needs"), preset.pop("defaults", {}))
    filled: dict[str, Any] = _fill(preset, settings)
    return filled


def _settings(
    given: dict[str, Any], needs: dict[str, str], defaults: dict[str, str]
) -> dict[str, str]:
    valid = ["name", *needs, *defaults]
    for key, value in given.items():
        if key not in valid:
            raise Mistake(f"preset.{key}", f"unknown key. {suggest(key, valid)}")
        if not isinstance(value, str | int):
            raise Mistake(f"preset.{key}", "expected text in quotes.")
    for key, meaning in needs.items():
        if key not in given:
            raise Mistake(f"preset.{key}", f"is missing. Add {meaning}.")
    settings = {key: str(value) for key, value in (defaults | given).items()}
    if "site" in settings:
        settings["site"] = settings["site"].rstrip("/")
        if not re.fullmatch(r"https?://[^?#\s]+|\$\{env\.\w+\}", settings["site"]):
            raise Mistake("preset.site", 'write a whole address, as in "https://shop.example".')
    return settings


def _fill(value: Any, settings: dict[str, str]) -> Any:
    if isinstance(value, str):
        return _SETTING.sub(lambda match: settings[match[1]], value)
    if isinstance(value, dict):
        # An entry that is only a setting which was left blank is left out.
        blank = [f"${{preset.{name}}}" for name, text in settings.items() if not text]
        return {_fill(k, settings): _fill(v, settings) for k, v in value.items() if v not in blank}
    return [_fill(inner, settings) for inner in value] if isinstance(value, list) else value


def overlay(preset: Any, own: Any) -> Any:
    """Tables merge key by key, `false` removes a table, and anything else replaces."""
    if not (isinstance(preset, dict) and isinstance(own, dict)):
        return own
    merged = preset | {key: overlay(preset.get(key), value) for key, value in own.items()}
    return {
        key: value
        for key, value in merged.items()
        if not (value is False and isinstance(preset.get(key), dict))
    }
