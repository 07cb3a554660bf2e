"""The conflict gate: two selectors that agree on most items check each other.

Those that disagree whenever both match, as a sale price and a regular one do, stay fallbacks.
"""

from collections import Counter
from collections.abc import Iterator

from stocktake.decide.gates.gate import Change, FieldRun, Gate
from stocktake.model.alerts import Alert
from stocktake.model.observation import Check, Layout
from stocktake.model.report import FieldCounts
from stocktake.model.text import some

_LEAST = 3  # agreements that are no accident
_NAMED = 5
_KEPT_KEYS = 100


class Conflict(Gate):
    cause, rank, reason, reads_layouts = "conflict", 15, "conflict", True
    why = "two of its selectors that usually agree read different values"

    def __init__(self, field: FieldRun) -> None:
        super().__init__(field)
        known = () if field.reparsed else self.remembered or ()
        self._pairs = {(first, second) for first, second in known}
        self._counts: Counter[tuple[int, int, bool]] = Counter()
        self._keys: list[str] = []
        self._stopped = 0

    @classmethod
    def watches(cls, field: FieldRun) -> bool:
        """Two wordings of one name, or two addresses of one picture, are no sign of a fault."""
        routes = field.source.routes.values()
        specs = [field.spec, *(r.fields[field.name] for r in routes if field.name in r.fields)]
        return field.spec.type not in ("text", "url") and any(len(s.selectors) > 1 for s in specs)

    def count_unchanged(self, segment: str, layout: Layout | None, count: int) -> None:
        for check in layout.checks if layout else ():
            if check.field == self.field.name:
                self._counts[check.first, check.second, check.agreed] += count

    def count(self, change: Change) -> None:
        self._counts.update((c.first, c.second, c.agreed) for c in _checks_of(change))

    def judge(self) -> bool:
        for (first, second, agreed), count in self._counts.items():
            if agreed and count >= _LEAST and count > self._counts[first, second, False]:
                self._pairs.add((first, second))
        return bool(self._pairs)

    def holds(self, change: Change) -> bool:
        if all(c.agreed or (c.first, c.second) not in self._pairs for c in _checks_of(change)):
            return False
        self._stopped += 1
        self._keys += [change.item.key] * (len(self._keys) < _KEPT_KEYS)
        return True

    def learn(self, counts: FieldCounts) -> Iterator[Alert]:
        name = self.field.name
        self.remembered = sorted(self._pairs)
        if self._stopped:
            yield Alert(
                kind="conflict",
                field=name,
                message=f"Two selectors of {name} that usually agree read different values on "
                f"{some(self._stopped, 'item')}, such as {', '.join(self._keys[:_NAMED])}. "
                "There it is unknown, and known values were kept.",
                next_step="Open one of the pages, and take the stale selector out of `select`.",
                keys=tuple(self._keys),
                level=self._stopped,
            )


def _checks_of(change: Change) -> list[Check]:
    source = change.seen.source_of(change.name)
    checks = source.layout.checks if source and source.layout else ()
    return [check for check in checks if check.field == change.name]
