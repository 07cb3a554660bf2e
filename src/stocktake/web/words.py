"""Figures, times and codes, as the pages spell them."""

import re
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, get_args

from flask import g
from markupsafe import Markup, escape

from stocktake.coverage import shares
from stocktake.decide.gates import CAUSES
from stocktake.model.items import Status
from stocktake.model.results import Observed
from stocktake.model.systems import shell_word
from stocktake.model.text import plain, some, value_text

_REASONS = {
    "timeout": "The reply took too long",
    "partial": "The page was cut short",
    "selector_missing": "The selector found nothing",
    "auth_wall": "A sign-in wall",
    "blocked": "A challenge or a refusal",
    "rate_limited": "The site asked to slow down",
    "http_error": "An error from the server",
    "network": "No connection",
    "not_found": "No such page or row",
    "robots": "Forbidden by robots.txt",
    "wrong_item": "The page of another item",
    "stale": "An older copy than the one read before",
    "invalid": "Not readable as its type",
    "conflict": "Two selectors read different values",
    "held": "A change that waits for review",
}
_UNITS = ("day", 86_400, 2), ("hour", 3_600, 1), ("minute", 60, 1)  # each from this many of it


def _seconds(moment: float | str) -> float:
    return datetime.fromisoformat(moment).timestamp() if isinstance(moment, str) else moment


def _span(seconds: float) -> str:
    for unit, length, least in _UNITS:
        if seconds >= least * length:
            return some(round(seconds / length), unit)
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def _ago(moment: float | str) -> str:
    passed = g.now - _seconds(moment)
    if abs(passed) < 60:
        return "just now"
    return f"{_span(passed)} ago" if passed > 0 else f"in {_span(-passed)}"


def _formatted(pattern: str) -> Callable[[float | str], str]:
    return lambda moment: time.strftime(pattern, time.gmtime(_seconds(moment)))


def _clipped(text: str, most: int = 120) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _value(value: Any, most: int = 120, is_price: bool = False) -> str:
    if value is None:
        return "–"
    text = value_text(value)
    if is_price and isinstance(value, int | Decimal):
        whole, _, cents = text.partition(".")
        text = f"{whole}.{cents:0<2}"
    return _clipped(text, most)


def _prose(text: object) -> Markup:
    """Messages put commands and keys between backticks."""
    parts = re.split("`([^`]+)`", plain(_clipped(str(text), 2_000)))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if at % 2 else escape(part)
        for at, part in enumerate(parts)
    )


def _folded(observations: Sequence[Observed]) -> list[tuple[Observed, list[str]]]:
    """A failed page makes every field unknown, and is told once, with the other fields' names."""
    told: dict[object, tuple[Observed, list[str]]] = {}
    for seen in observations:
        is_shared = seen.decision == "unknown" and seen.reason != "held"
        alike = (seen.reason, seen.detail, seen.content_hash) if is_shared else seen.field
        if alike in told:
            told[alike][1].append(seen.field)
        else:
            told[alike] = seen, []
    return list(told.values())


FILTERS: dict[str, Callable[..., Any]] = {
    "count": "{:,}".format,
    "some": some,
    "percent": lambda share: "–" if share is None else shares.percent(share),
    "exact": shares.exact_percent,
    "shares": shares.percent_range,
    "sizes": shares.size_range,
    "seconds": _seconds,
    "span": _span,
    "ago": _ago,
    "moment": _formatted("%Y-%m-%d %H:%M UTC"),
    "second": _formatted("%Y-%m-%d %H:%M:%S UTC"),
    "day": _formatted("%Y-%m-%d"),
    "clipped": _clipped,
    "value": _value,
    "prose": _prose,
    "spaced": lambda code: code.replace("_", " ").strip(),
    "shell": shell_word,
    "folded": _folded,
    "paired": lambda names: [(name, name) for name in names],
    "verbatim": escape,  # for a form's value, which has to come back as it is
}
TABLES = {
    "REASONS": _REASONS,
    "CAUSES": CAUSES,
    "STATUSES": get_args(Status),
    "NUMERIC": ("price", "number", "integer"),
}
