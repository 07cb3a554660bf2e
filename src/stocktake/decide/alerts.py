"""Sorts findings: a fact stands, a surprise is told once, and one cause is one alert."""

import hashlib
from collections.abc import Iterable

from msgspec.structs import replace

from stocktake.model.alerts import Alert
from stocktake.model.memory import Memory, Told

_WORSE = 1.1  # above the day-to-day wobble of a level
_CREPT = 1.5
_REMEMBERED = 30  # runs
_NAMED = 3
_HEADLINES = {
    "field_coverage": "{} fields were observed on too few items",
    "segment_drop": "{} segments lost items",
    "held": "Changes to {} fields are held",
}


def _digest(about: object) -> str:
    return hashlib.sha256(repr(about).encode()).hexdigest()[:6]


def identified(alert: Alert, *more: object) -> Alert:
    """`more` tells it from an earlier one on the same subject."""
    about = alert.kind, alert.field, alert.segment, alert.route, alert.cause, *more
    return alert if alert.id else replace(alert, id=f"{alert.kind}-{_digest(about)}")


def sort_alerts(
    alerts: Iterable[Alert], notices: Iterable[Alert], memory: Memory, full: bool
) -> tuple[list[Alert], list[Alert]]:
    """The run's alerts and notices. `memory` is left with those that stand."""
    found = [identified(alert) for alert in alerts]
    raised: list[Alert] = []
    quiet: list[Alert] = []
    explained = {kind for alert in found for kind in _consequences(alert)}
    for alert in found:
        is_accepted = alert.level <= memory.accepted_alerts.get(alert.id, -1) * _WORSE
        is_quiet = is_accepted or not _is_news(alert, memory) or _subject(alert) in explained
        (quiet if is_quiet else raised).append(alert)
    standing = joined(raised)
    if full:
        _remember(found, raised, memory)
        memory.alerts, memory.notices = standing, joined(quiet)
    else:  # a retry judges only what it read, and the fields' coverage
        judged = {(alert.kind, alert.cause) for alert in standing} | {("field_coverage", None)}
        memory.alerts = [*(a for a in memory.alerts if (a.kind, a.cause) not in judged), *standing]
    return standing, [*joined(quiet), *joined(map(identified, notices))]


def _subject(alert: Alert) -> str:
    return "panel" if alert.kind == "sentinel" and alert.cause == "panel" else alert.kind


def _consequences(alert: Alert) -> tuple[str, ...]:
    """What is bound to be found along with it, and is then only a notice."""
    if alert.cause == "outage" and alert.tell == "always":
        return "segment_drop", "field_coverage", "panel"
    if alert.kind == "keys_replaced":
        return ("segment_drop",)
    return ("panel",) if alert.kind == "segment_drop" and alert.tell != "never" else ()


def _is_news(alert: Alert, memory: Memory) -> bool:
    if alert.tell != "once" or alert.id not in memory.told:
        return alert.tell != "never"
    told = memory.told[alert.id]
    usual = max(told.levels[-1], sorted([0, 0, *told.levels])[-3])  # a level seen three times
    return alert.level > min(usual * _WORSE, told.level * _CREPT) + alert.noise


def _remember(found: list[Alert], raised: list[Alert], memory: Memory) -> None:
    levels = {alert.id: alert.level for alert in found}
    memory.accepted_alerts = {k: v for k, v in memory.accepted_alerts.items() if k in levels}
    news = {alert.id for alert in raised}
    for alert in found:
        if alert.tell == "once" and (alert.id in news or alert.id not in memory.told):
            told = memory.told.setdefault(alert.id, Told())
            told.level = max(told.level, alert.level)
    for name, told in memory.told.items():
        told.levels = [*told.levels, levels.get(name, 0.0)][-_REMEMBERED:]
        told.level *= any(told.levels)


def joined(alerts: Iterable[Alert]) -> list[Alert]:
    groups: dict[object, list[Alert]] = {}
    for alert in alerts:
        cause = (alert.kind, alert.cause, alert.reason) if alert.brief else len(groups)
        groups.setdefault(cause, []).append(alert)
    return [_as_one(group) if len(group) > 1 else group[0] for group in groups.values()]


def _briefs(parts: list[Alert]) -> list[str]:
    """What is true of several fields alike is said once."""
    fields: dict[str, list[str]] = {}
    for part in parts:
        name = part.field if part.brief.startswith(f"{part.field} on ") else None
        fields.setdefault(part.brief.removeprefix(name or ""), []).extend(filter(None, [name]))
    return [", ".join(names) + rest for rest, names in fields.items()]


def _as_one(parts: list[Alert]) -> Alert:
    parts = sorted(parts, key=lambda part: -part.level)
    worst, shown = parts[0], len(parts) if len(parts) <= _NAMED + 2 else _NAMED
    named = "; ".join(_briefs(parts[:shown]))
    more = f"; and {len(parts) - shown:,} more" if len(parts) > shown else ""
    return replace(
        worst,
        message=f"{_HEADLINES[worst.kind].format(len(parts))}: {named}{more}. {worst.why}",
        id=f"{worst.kind}-{_digest(sorted(part.id for part in parts))}",
        segment=worst.segment if all(part.segment == worst.segment for part in parts) else None,
        brief="",
        parts=[replace(part, keys=part.keys[:_NAMED]) for part in parts],
    )
