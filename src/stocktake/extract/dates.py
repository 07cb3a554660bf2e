"""Dates and times, as ISO 8601 text. A time with a zone is given in UTC."""

import re
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from functools import cache

from stocktake.extract.numbers import locale_named, plain_digits
from stocktake.extract.refusals import Unreadable, shown

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?|\d{8}")
_EMAIL = re.compile(r"(?:\w{3}, )?\d\d? \w{3} \d{4} \d\d:\d\d(?::\d\d)? (?:[-+]\d{4}|GMT|UTC?)")
_EPOCH = re.compile(r"\d{9,10}|\d{12,13}")  # seconds, or milliseconds
_TIME = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?(?: ?([ap])\.?m\b\.?)?", re.IGNORECASE)
_ZONE = re.compile(r" ?(?:[-+]\d|[A-Z]{1,4}\b)")


def spelled_date(moment: date) -> str:
    if isinstance(moment, datetime) and moment.tzinfo:
        return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")
    return moment.isoformat()


def read_date(text: str, locale: str | None = None) -> str:
    text = plain_digits(text)
    try:
        return spelled_date(_moment(text, locale))
    except Unreadable:
        raise
    except (ValueError, OverflowError):
        raise Unreadable(f"{shown(text)} is not one date with its day, month and year") from None


def _moment(text: str, locale: str | None) -> date:
    if _ISO.fullmatch(text):
        return datetime.fromisoformat(text) if len(text) > 10 else date.fromisoformat(text)
    if _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(int(text) / (1_000 if len(text) > 10 else 1), UTC)
    if _EMAIL.fullmatch(text):
        return parsedate_to_datetime(text)
    time = _TIME.search(text)
    if not time:
        return _day(text, locale)
    if _ZONE.match(text, time.end()):
        raise Unreadable(f"{shown(text)} names a time zone: cut the date out with a `pattern`")
    day = _day(f"{text[: time.start()]} {text[time.end() :]}", locale)
    hour = int(time[1]) % 12 + 12 * (time[4] in "pP") if time[4] else int(time[1])
    return datetime(day.year, day.month, day.day, hour, int(time[2]), int(time[3] or 0))


def _day(text: str, locale: str | None) -> date:
    figures = re.findall(r"\d+", text)
    names = _months(locale or "en")
    months = {names[word] for word in re.findall(r"[^\W\d]+", text.casefold()) if word in names}
    (year,) = (figure for figure in figures if len(figure) == 4)
    others = [int(figure) for figure in figures if len(figure) != 4]
    if len(others) == 1:
        (month,) = months
        return date(int(year), month, others[0])
    first, second = others
    if months:
        raise ValueError(text)
    if figures[0] == year or _starts_with_month(text, first, second, locale):
        return date(int(year), first, second)
    return date(int(year), second, first)


def _starts_with_month(text: str, first: int, second: int, locale: str | None) -> bool:
    if locale:
        return str(locale_named(locale).date_formats["short"].pattern).startswith("M")
    if max(first, second) > 12 or first == second or re.search(r"\d\. ?\d\d?\.", text):
        return second > 12
    raise Unreadable(f"{shown(text)} may start with its day or its month: set `locale`")


@cache
def _months(locale: str) -> dict[str, int]:
    return {"sept": 9} | {
        name.casefold().rstrip("."): number
        for language in ("en", locale)
        for widths in locale_named(language).months.values()
        for width in ("abbreviated", "wide")
        for number, name in widths[width].items()
    }
