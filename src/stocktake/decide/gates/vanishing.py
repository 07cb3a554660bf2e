"""A field that most items had and few now have, whether it is required or not."""

from collections.abc import Iterator

from stocktake.decide.gates.gate import FEW, Gate
from stocktake.extract import asks_for_old
from stocktake.model.alerts import Alert
from stocktake.model.report import FieldCounts

_FEW_LEFT = 0.25


class Vanishing(Gate):
    def learn(self, counts: FieldCounts) -> Iterator[Alert]:
        field, spec = self.field, self.field.spec
        unread = sum(counts.reasons.get(reason, 0) for reason in ("selector_missing", "invalid"))
        missing = min(field.lost, unread)
        had = field.observed.total() + missing
        left = had - missing - field.emptied
        items = counts.known + counts.unknown
        if not field.run.full or had < FEW or had * 2 <= items or left > _FEW_LEFT * had:
            return
        is_missing = missing > field.emptied
        if is_missing and spec.required:
            return  # its coverage is below any floor
        # Sales end together, and the source file may say how an empty value looks.
        is_old_price = spec.type == "price" and asks_for_old(field.name, " ".join(spec.selectors))
        is_expected = spec.absent_when is not None or is_old_price
        said = f"{field.name} was on {had:,} items, and is now on {left:,} of them."
        check = "its selector with `stocktake try`" if field.source.routes else "its column"
        yield Alert(
            kind="field_vanished",
            field=field.name,
            message=f"{said} {'Known values were kept' if is_missing else 'They are now empty'}.",
            next_step=f"Check {check}.",
            keys=tuple(field.unread),
            level=1 - left / had,
            tell="always" if is_missing else "never" if is_expected else "once",
        )
