"""Names the items that stay unreadable on whole pages, however good the coverage is."""

from collections import defaultdict
from collections.abc import Iterator
from math import sqrt

from stocktake.decide.gates.gate import FieldRun, Gate
from stocktake.decide.merge import Seen
from stocktake.model.alerts import Alert
from stocktake.model.items import RETIRED, Item
from stocktake.model.report import FieldCounts
from stocktake.model.text import some

RUNS = 3
_FOLLOWED = 1_000  # items of a field; more than these are a matter of coverage
_NAMED = 5
_KEPT_KEYS = 100


class Unreadable(Gate):
    """The key's gate counts for every field, which spares each item a call for each."""

    def __init__(self, field: FieldRun) -> None:
        super().__init__(field)
        self._before: dict[str, dict[str, int]] = self.remembered or {}  # field, key: runs
        self._now: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._stale: set[tuple[str, str]] = set()  # those with a known value that is growing old

    @classmethod
    def watches(cls, field: FieldRun) -> bool:
        return field.name == field.source.item.key

    def count_item(self, item: Item, seen: Seen) -> None:
        if seen.failed or seen.best is None:  # a day without its page counts for nothing
            for name, runs in self._before.items():
                if item.key in runs and item.status not in RETIRED:
                    self._note(name, item, runs[item.key])
            return
        for name, unknown in seen.unknown.items():
            spec = self.field.source.fields.get(name)
            is_due = name in item.values or (spec is not None and spec.required)
            if unknown.reason == "invalid" or (unknown.reason == "selector_missing" and is_due):
                self._note(name, item, self._before.get(name, {}).get(item.key, 0) + 1)

    def _note(self, name: str, item: Item, runs: int) -> None:
        if item.key in self._before.get(name, ()) or len(self._now[name]) < _FOLLOWED:
            self._now[name][item.key] = min(runs, RUNS)
            if name in item.values:
                self._stale.add((name, item.key))

    def learn(self, counts: FieldCounts) -> Iterator[Alert]:
        if not self.field.run.full:
            return
        source = self.field.source
        self.remembered = dict(self._now)
        allowed = (1 - source.contract.field_floor) * counts.known
        for name, runs in self._now.items():
            keys = [key for key, count in runs.items() if count == RUNS]
            if not keys or name not in source.fields:
                continue
            stale = [key for key in keys if (name, key) in self._stale]
            keys = list(dict.fromkeys([*stale, *keys]))
            # Beyond the floor, the field's coverage is the alert. Rows from outside have gaps.
            is_urgent = (
                stale and source.routes and source.fields[name].required and len(runs) <= allowed
            )
            step = "See why with `stocktake why`. A field that can be empty needs `absent_when`."
            yield Alert(
                kind="unreadable",
                field=name,
                message=f"{name} has been unreadable for {RUNS} runs or more on "
                f"{'at least ' * (len(runs) >= _FOLLOWED)}{some(len(keys), 'item')}: "
                f"{', '.join(keys[:_NAMED])}{' and others' * (len(keys) > _NAMED)}."
                f"{' Old values are kept.' * bool(stale)}",
                next_step=step,
                keys=tuple(keys[:_KEPT_KEYS]),
                level=len(stale),
                noise=sqrt(max(0, len(stale) - _NAMED)),
                tell="once" if is_urgent else "never",
            )
