"""Leaves out of a delivery what has been due for too long, and counts what is not confirmed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from stocktake.decide.merge import segment_of
from stocktake.decide.refresh import refresh_spans
from stocktake.extract.readings import key_of
from stocktake.model.contract import FieldTerms
from stocktake.model.coverage import SegmentCounts
from stocktake.model.observation import decode_json, encode_json
from stocktake.model.report import FieldCounts
from stocktake.model.results import ExportRow
from stocktake.model.times import duration
from stocktake.source import Source


class Sieve:
    """Its counts are ready once its rows have been used up."""

    def __init__(self, source: Source, now: float) -> None:
        self._source = source
        self._oldest = now - duration(source.contract.max_age)
        self._refresh = refresh_spans(source)
        self._items_left_out: Counter[str] = Counter()  # by segment
        self._unknown: Counter[str] = Counter()  # by field, on live items
        self._unseen: Counter[str] = Counter()  # the same, on the unseen ones that are delivered
        self._values_left_out: Counter[str] = Counter()
        self._delivered = 0
        self._empty = {name for name, spec in source.fields.items() if spec.required}
        self._empty.discard(source.item.key)

    def rows(self, batches: Iterable[list[ExportRow]]) -> Iterator[list[ExportRow]]:
        for batch in batches:
            sifted = (
                self._sifted(row) if row.unknown or row.status != "live" else row for row in batch
            )
            if kept := [row for row in sifted if row is not None]:
                self._delivered += len(kept)
                self._note_values(kept)
                yield kept

    def _note_values(self, rows: list[ExportRow]) -> None:
        for row in rows:
            if not self._empty:
                return
            values = decode_json(row.values)
            self._empty -= {name for name in self._empty if values.get(name) not in (None, "", [])}

    def _has_former_key(self, row: ExportRow, values: Mapping[str, object]) -> bool:
        """The same item is then delivered under its present one."""
        key = self._source.item.key
        is_read = key in values or (bool(values) and key in self._source.fields)
        return is_read and key_of(values, self._source.item.key_fields) != row.key

    def _sifted(self, row: ExportRow) -> ExportRow | None:
        values = decode_json(row.values)
        if row.status == "live":
            self._unknown.update(row.unknown.keys())
        elif (row.last_seen_at or 0) < self._oldest or self._has_former_key(row, values):
            self._items_left_out[segment_of(self._source, values)] += 1
            return None
        else:
            self._unseen.update(row.unknown.keys())
        stale = [
            name
            for name, confirmed_at in row.unknown.items()
            if name in values
            and name not in self._source.item.key_fields
            and (confirmed_at or 0) + self._refresh.get(name, 0) < self._oldest
        ]
        if not stale:
            return row
        self._values_left_out.update(stale)
        return replace(row, values=encode_json({n: v for n, v in values.items() if n not in stale}))

    def segments(self, counted: Mapping[str, SegmentCounts]) -> dict[str, SegmentCounts]:
        segments = dict(counted)
        for name, count in self._items_left_out.items():
            segment = segments.get(name, SegmentCounts())
            segments[name] = replace(segment, unseen=segment.unseen - count, left_out=count)
        return segments

    def fields(
        self, reported: Mapping[str, FieldCounts], unread: int, retried: bool
    ) -> dict[str, FieldTerms]:
        """The run's own figures stand, unless later work has confirmed more or retired items."""
        terms, specs, dropped = {}, self._source.fields, self._items_left_out.total()
        for name in self._source.columns:
            counts = reported.get(name, FieldCounts())
            # The run knew which unseen items were on their way out, and left those uncounted.
            least = self._unknown[name] + unread + dropped
            most = least + self._unseen[name] if retried else counts.unknown
            unknown = max(least, min(most, counts.unknown))
            due = counts.known + max(unknown, counts.unknown)
            terms[name] = FieldTerms(
                required=name not in specs or specs[name].required,
                due=min(due, max(unknown, self._delivered + unread + dropped)) if retried else due,
                unknown=unknown,
                left_out=self._values_left_out[name] + dropped,
                skipped=counts.skipped,
                empty=name in self._empty and self._delivered > 0,
            )
        return terms
