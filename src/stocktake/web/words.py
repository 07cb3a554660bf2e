"""Figures, times and codes, as the pages spell them."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from flask import g
from markupsafe import Markup, escape

from stocktake.coverage import shares
from stocktake.decide.gates import CAUSES
from stocktake.market.digest import HEADINGS
from stocktake.market.digest_forms import money, signed
from stocktake.model.systems import shell_word
from stocktake.model.text import plain, some, value_text
from stocktake.model.times import DAY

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
    "held": "A change was held for review",
    "reverted": "Taken back",
}
_ALERTS = {
    "bad_rows": "Rows that can't be used",
    "conflict": "Selectors disagree",
    "contract": "Below the contract's floor",
    "count_ratio": "The site's count is off",
    "field_coverage": "Values could not be read",
    "field_vanished": "A field has vanished",
    "held": "Changes are held",
    "key_collision": "Items share a key",
    "keys_replaced": "The keys have changed",
    "not_items": "Pages that are not items",
    "rejected": "Rejected values are still shown",
    "route_incomplete": "A listing was not read to its end",
    "routes_disagree": "Routes disagree",
    "scope_changed": "The scope has changed",
    "segment_drop": "Fewer items are listed",
    "sentinel": "Known items are missing from the listings",
    "unreadable": "Values could not be read",
    "waiting": "Large changes wait for a second look",
}
_RUN_KINDS = {
    "collect": "collection",
    "ingest": "loaded rows",
    "retry": "retry",
    "review": "verdict",
    "revert": "undo",
    "replay": "replay",
}
_CHANGES = {
    "drop": "Price drop",
    "rise": "Price rise",
    "changed": "Changed",
    "new": "New",
    "gone": "Gone",
    "returned": "Returned",
    "out_of_scope": "Out of scope",
    "correction": "Parser's correction",
    "reverted": "Taken back",
}
_STATUSES = {
    "live": "Live",
    "unseen": "Unseen: missing, and not yet proved gone",
    "gone": "Gone",
    "out_of_scope": "Out of scope",
}
# An alert counts its reasons by their codes, as in "(8 partial, 7 http_error)".
_COUNTED = re.compile(rf"(?<=[( ])(\d[\d,]*) ({'|'.join(_REASONS)})(?=\)|, \d)")
_UNITS = ("day", 86_400, 2), ("hour", 3_600, 1), ("minute", 60, 1)  # each from this many of it


def _seconds(moment: float | str) -> float:
    return datetime.fromisoformat(moment).timestamp() if isinstance(moment, str) else moment


def _span(seconds: float) -> str:
    for unit, length, least in _UNITS:
        if seconds >= least * length:
            return some(round(seconds / length), unit)
    return f"{seconds:.{int(seconds < 10)}f}\u00a0s"


def _ago(moment: float | str) -> str:
    passed = g.now - _seconds(moment)
    if abs(passed) < 60:
        return "just now"
    return f"{_span(passed)} ago" if passed > 0 else f"in {_span(-passed)}"


def _formatted(pattern: str) -> Callable[[float | str], str]:
    return lambda moment: pattern.format(datetime.fromtimestamp(_seconds(moment), UTC))


def _clipped(text: str, most: int = 120) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _value(value: Any, most: int = 120, is_price: bool = False) -> str:
    if value is None:
        return "–"
    text = value_text(value)
    if is_price and isinstance(value, int | Decimal):
        text = money(value)
    return _clipped(text, most)


def _prose(text: object) -> Markup:
    """Messages put commands and keys between backticks. A script offers to copy a command."""
    parts = re.split("`([^`]+)`", _COUNTED.sub(_in_words, plain(_clipped(str(text), 2_000))))
    return Markup().join(_code(part) if at % 2 else escape(part) for at, part in enumerate(parts))


def _in_words(found: re.Match[str]) -> str:
    reason = _REASONS[found[2]]
    return f"{found[1]}: {reason[0].lower()}{reason[1:]}"


def _code(text: str) -> Markup:
    is_command = re.match(r"stocktake \w+ [^-]", text)
    return Markup('<code class="command">{}</code>' if is_command else "<code>{}</code>").format(
        text
    )


def _moved(ratio: Decimal | None) -> str:
    """A percentage, or a factor where that would be hard to read."""
    if ratio is None or ratio == 1:
        return ""
    if 0 < ratio <= Decimal("0.1") or ratio >= 10:
        sign, factor = ("×", ratio) if ratio > 1 else ("÷", 1 / ratio)
        return sign + f"{factor:,.1f}".removesuffix(".0")
    return signed(ratio - 1)


FILTERS: dict[str, Callable[..., Any]] = {
    "count": "{:,}".format,
    "some": some,
    "percent": lambda share: "–" if share is None else shares.percent(share),
    "exact": shares.exact_percent,
    "shares": shares.percent_range,
    "sizes": shares.size_range,
    "moved": _moved,
    "money": money,
    "seconds": _seconds,
    "span": _span,
    "ago": _ago,
    "moment": _formatted("{:%Y-%m-%d %H:%M} UTC"),
    "second": _formatted("{:%Y-%m-%d %H:%M:%S} UTC"),
    "day": _formatted("{:%Y-%m-%d}"),  # for an address or a form
    "date": _formatted("{0.day} {0:%b %Y}"),
    "short_date": _formatted("{0.day} {0:%b}"),
    "weekday": _formatted("{0:%A} {0.day} {0:%B %Y}"),
    "clock": _formatted("{:%H:%M}"),
    "clipped": _clipped,
    "value": _value,
    "prose": _prose,
    "spaced": lambda code: code.replace("_", " ").strip(),
    "reason": lambda code: _REASONS.get(code, code),
    "cause": lambda code: CAUSES.get(code, code),
    "shell": shell_word,
    "paired": lambda names: [(name, name) for name in names],
    "verbatim": escape,  # for a form's value, which has to come back as it is
}
TABLES: dict[str, Any] = {
    "REASONS": _REASONS,
    "ALERTS": _ALERTS,
    "RUN_KINDS": _RUN_KINDS,
    "CHANGES": _CHANGES,
    "STATUSES": _STATUSES,
    "HEADINGS": HEADINGS,
    "DAY": DAY,
    "NUMERIC": ("price", "number", "integer"),
}
