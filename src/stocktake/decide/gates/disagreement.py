"""Routes that disagree on most of their shared items: one key may stand for two offers."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from stocktake.decide.gates.gate import FEW, FieldRun, Gate
from stocktake.decide.merge import Seen
from stocktake.model.alerts import Alert
from stocktake.model.items import Item
from stocktake.model.report import FieldCounts

_NAMED = 3


class Disagreement(Gate):
    """The key's gate counts for every field, which spares each item a call for each."""

    def __init__(self, field: FieldRun) -> None:
        super().__init__(field)
        self._looked_at = self._shared = 0
        self._disputed: Counter[str] = Counter()
        self._keys: defaultdict[str, list[str]] = defaultdict(list)

    @classmethod
    def watches(cls, field: FieldRun) -> bool:
        return field.name == field.source.item.key and len(field.source.routes) > 1

    def count_item(self, item: Item, seen: Seen) -> None:
        self._looked_at += bool(item.values) and self.field.name in seen.values
        if seen.routes.bit_count() > 1 and seen.best:
            self._shared += 1
            for name in seen.disagreed:
                self._disputed[name] += 1
                self._keys[name] += [item.key] * (self._disputed[name] <= _NAMED)

    def learn(self, counts: FieldCounts) -> Iterator[Alert]:
        field = self.field
        if not field.run.full:
            return
        # Items that are plainly unchanged are not looked at, and their routes agree.
        unchanged = max(0, field.observed.total() - self._looked_at)
        before = self.remembered or 0
        self.remembered = shared = max(self._shared, min(before, self._shared + unchanged))
        for name, count in self._disputed.items():
            if count * 2 > shared and count >= min(FEW, counts.known):
                is_price = field.source.fields[name].type == "price" if name != "url" else False
                yield Alert(
                    kind="routes_disagree",
                    field=name,
                    cause="most",
                    message=f"Routes disagree on {name} for {count:,} of the {shared:,} items that "
                    f"they share, such as {', '.join(self._keys[name])}. The page or the first "
                    "route won, and the other values were dropped.",
                    next_step="If the routes are different countries or sellers, make that a part "
                    "of the key, or give each a source of its own.",
                    keys=tuple(self._keys[name]),
                    level=count / shared,
                    tell="always" if is_price else "once",
                )
