"""The life of each field as stretches of time: known with one value, or unknown for one reason."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any, TypeAlias

from msgspec import Struct

from stocktake.deliver.tables import Cells, Column, Table
from stocktake.ledger.codec import decoder
from stocktake.ledger.database import Row
from stocktake.ledger.timeline import RunFields, Timeline
from stocktake.model.currencies import currency_shown
from stocktake.model.items import RETIRED, Entry, Flags
from stocktake.model.observation import decode_json
from stocktake.model.times import iso
from stocktake.source import Source

# key, field, value, currency, state, reason, from and to
Stretch: TypeAlias = tuple[str, str, Any, str | None, str, str | None, str, str | None]
_LEGEND = (
    ("state", "known, or unknown: not observed, for the reason given. Its value was only kept."),
    ("from", "When the stretch began, in UTC."),
    ("to", "When the next one began. The current stretch has none."),
)
_decode_flags, _decode_entry = decoder(Flags), decoder(Entry)
_state = attrgetter("value", "currency", "reason")
_decode_currencies = lru_cache(256)(decoder(dict[str, str]))


class Point(Struct, gc=False):
    """What one run said of one field."""

    at: float
    value: Any
    currency: str | None
    reason: str | None  # None when it is known
    reverts: bool = False  # the value before it was taken back


def stretches(points: Iterable[Point]) -> list[Point]:
    """The points, in the order of their runs, at which something differs from before."""
    found: list[Point] = []
    at = 0.0
    for point in points:
        point.at = at = max(at, point.at)
        last = found[-1] if found else None
        if last and point.reason and not point.reverts:
            point.value, point.currency = last.value, last.currency  # a recovered one, perhaps
        if last and point.reverts and not last.reason:
            last.value, last.currency, last.reason = point.value, point.currency, "reverted"
        if not last or _state(point) != _state(last):
            found.append(point)
    return found


class Lives:
    """Turns one source's timelines into rows. `since` leaves out what had ended by then."""

    def __init__(
        self, source: Source, runs: Mapping[int, RunFields], field: str | None, since: float
    ) -> None:
        self._asked, self._since = [name for name in source.fields if field in (None, name)], since
        self._runs = {n: run._replace(fields=self._told_by(run)) for n, run in runs.items()}
        self._prices = {n: s.currency for n, s in source.fields.items() if s.type == "price"}
        self._currencies = lru_cache(256)(self._shown_currencies)

    def _told_by(self, run: RunFields) -> list[str]:
        """What a replay did is told by the values that it recovered, each at its own time."""
        return [name for name in self._asked if name in run.fields and run.kind != "replay"]

    def rows(self, timeline: Timeline) -> list[Stretch]:
        recovered = defaultdict(list)
        for row in timeline.recovered:
            if row[3] in self._asked:
                recovered[row[0]].append(row)
        rows: list[Stretch] = []
        for key, group in groupby(timeline.versions, itemgetter(0)):
            versions = list(group)
            _, number, seconds, stored, marks, flags, _, _ = versions[0]
            if len(versions) > 1 or flags or key in recovered:
                rows += self._eventful(key, versions, recovered[key])
                continue
            # Most items have only ever been as they were first seen.
            value, currency = decode_json(stored).get, self._currencies(marks).get
            run = self._runs[number]
            at = iso(seconds or run.at)
            rows += [(key, n, value(n), currency(n), "known", None, at, None) for n in run.fields]
        return rows

    def _shown_currencies(self, stored: str | None) -> dict[str, str | None]:
        marks = _decode_currencies(stored) if stored else {}
        return {n: currency_shown(marks.get(n), declared) for n, declared in self._prices.items()}

    def _eventful(self, key: str, versions: list[Row], recovered: list[Row]) -> Iterator[Stretch]:
        points: dict[str, dict[int, Point]] = defaultdict(dict)
        for version in versions:
            for name, point in self._points(version):
                points[name][version[1]] = point
        for _, run, at, name, value, mark, reason in recovered:
            currency = currency_shown(mark, self._prices.get(name))
            points[name][run] = Point(
                at or self._runs[run].at, decode_json(value), currency, reason
            )
        for name in filter(points.__contains__, self._asked):
            found = stretches(points[name][run] for run in sorted(points[name]))
            for one, end in zip(found, [*(one.at for one in found[1:]), None], strict=True):
                if end is None or end > self._since:
                    state = "unknown" if one.reason else "known"
                    span = iso(one.at), iso(end) if end else None
                    yield key, name, one.value, one.currency, state, one.reason, *span

    def _points(self, version: Row) -> Iterator[tuple[str, Point]]:
        _, number, at, stored, marks, flags, status, entry = version
        run = self._runs[number]
        values, currencies = decode_json(stored), self._currencies(marks)
        unknown = _decode_flags(flags).unknown if flags else {}
        reverted = _decode_entry(entry).changed if run.kind == "revert" else ()
        at = run.at if at is None or run.kind in ("review", "revert") else at
        for name in run.fields:
            reason = status if status in RETIRED else unknown.get(name)
            yield name, Point(at, values.get(name), currencies.get(name), reason, name in reverted)


def history_table(
    parts: Sequence[tuple[Source, Callable[[], Iterable[list[Stretch]]]]],
    field: str | None,
    named: bool,
) -> Table:
    """The values have the field's own type where they are all of one field."""
    specs = [source.fields[field] for source, _ in parts if field in source.fields]
    types = {(spec.type, spec.many) for spec in specs}
    value = Column("value", *types.pop()) if len(types) == 1 else Column("value", "any")
    columns = [Column("key"), Column("field"), value, *map(Column, ("currency", "state", "reason"))]
    columns += Column("from", "moment"), Column("to", "moment")

    def read() -> Iterator[Cells]:
        for source, batches in parts:
            for rows in filter(None, batches()):
                yield [[source.name] * len(rows)] * named + list(zip(*rows, strict=True))

    return Table("History", [Column("source")] * named + columns, read, _LEGEND)
