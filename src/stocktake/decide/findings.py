"""Puts a run's counts into words: alerts that need action, and notices that don't."""

from collections.abc import Collection, Iterator
from math import sqrt

from stocktake.decide.alerts import identified
from stocktake.decide.counts import Totals
from stocktake.decide.life import Circumstances
from stocktake.model.alerts import Alert
from stocktake.model.items import Hold, Item
from stocktake.model.text import sentence, some
from stocktake.source import Source

_MIN_ITEMS_FOR_VARIETY = 10
_EXAMPLES = 3


def _shown(value: object, currency: str | None) -> str:
    if isinstance(value, str):
        return repr(value[:40])
    return "nothing" if value is None else f"{str(value)[:40]} {currency or ''}".strip()


class HeldCount:
    """The changes to one field that are held for one cause."""

    def __init__(self) -> None:
        self._count = self._latest = 0
        self._examples: dict[str, str] = {}
        self._segments: set[str] = set()  # two are enough to know that it is not one

    def add(self, hold: Hold, item: Item | None = None, name: str = "") -> None:
        self._count += 1
        self._latest = max(self._latest, (hold.since or hold.seen).run)
        if item and item.values and len(self._segments) < 2:
            self._segments.add(item.segment)
        if item and len(self._examples) < _EXAMPLES:
            was = (item.currencies or {}).get(name)
            signs = (was, hold.currency) if was != hold.currency else (None, None)
            before, after = map(_shown, (item.values.get(name), hold.value), signs)
            self._examples[item.key] = f"{item.key} ({before} → {after})"

    def finding(self, name: str, cause: str, why: str, *, rejected: bool) -> Alert:
        keys, examples = tuple(self._examples), list(self._examples.values())
        such_as = f", such as {', '.join(examples)}" if examples else ""
        if rejected:
            said = f"{some(self._count, 'rejected value')} of {name} stayed unwritten{such_as}."
            step = "To take them after all: `stocktake review --rejected --accept`."
            return Alert(
                kind="rejected", field=name, message=said, next_step=step, keys=keys, tell="never"
            )
        segment = min(self._segments) if len(self._segments) == 1 and cause == "drift" else ""
        what = f"{some(self._count, 'change')} to {name}{f' in {segment}' if segment else ''}"
        why = sentence(why)
        said = f"{what} held{such_as}. {why}"
        if cause == "waiting":
            return Alert(kind="waiting", field=name, message=said, keys=keys, tell="never")
        step = "See them with `stocktake review`, then add --accept or --reject."
        if cause == "parser":
            step = "Undo the edit, or see them with `stocktake review` and add --accept."
        alert = Alert(
            kind="held",
            field=name,
            cause=cause,
            segment=segment or None,
            message=said,
            next_step=step,
            keys=keys,
            level=self._count,
            brief=f"{what}{f', such as {examples[0]}' if examples else ''}",
            why=why,
        )
        # Holds that are new make a new alert, which a standing one must not hide.
        return identified(alert, self._latest * (cause != "parser"))


def item_alerts(source: Source, counts: Totals, run: Circumstances) -> Iterator[Alert]:
    items = counts.items
    if run.full and not (items.seen or items.skipped or items.unread or counts.vanished.count):
        step = "Check the routes and the key's selector with `stocktake try`."
        yield Alert(
            kind="field_coverage",
            field=source.item.key,
            cause="no_item",
            message="No item was read.",
            next_step=step if source.routes else "Check the scraper's output.",
            level=1,
        )
    if vanished := counts.vanished.count:
        yield Alert(
            kind="held",
            field="_status",
            cause="outage",
            message=f"{some(vanished, 'item')} vanished at once, such as "
            f"{', '.join(counts.vanished.keys[:_EXAMPLES])}. That is taken for an outage, and "
            "none was retired.",
            next_step="If they are really gone: `stocktake review --field _status --accept`.",
            keys=counts.vanished.keys,
            # The loss of a part is told as a drop, once. That of the catalog stands.
            tell="always" if run.outage or not run.outage_over else "never",
        )
    if collisions := counts.collisions.count:
        yield Alert(
            kind="key_collision",
            field=source.item.key,
            message=f"{some(collisions, 'key')} each named two or more different items, such as "
            f"{counts.collisions.keys[0]!r}. Where they differ, nothing was written.",
            next_step="Choose a key that tells them apart, or set `variants` under [item].",
            keys=counts.collisions.keys,
            level=collisions,
            tell="once",
            noise=2 * sqrt(collisions),
        )
    if excluded := counts.excluded.count:
        yield Alert(
            kind="scope_changed",
            message=f"The scope, key, routes or filters have changed, and {some(excluded, 'item')} "
            "dropped out of the listings. They are kept for now.",
            next_step="Undo the edit, or mark them out of scope with `stocktake review --accept`.",
            keys=counts.excluded.keys,
        )


def capped_variants(parents: int) -> Alert:
    return Alert(
        kind="variants_capped",
        message=f"The variants of {some(parents, 'parent')} may not all have been shown or read. "
        "None of theirs is retired.",
        next_step="`variants_total` or `variants_cap` under [item] tells a cut list from others.",
    )


def _field_notice(kind: str, name: str, message: str, next_step: str = "") -> Alert:
    return Alert(kind=kind, field=name, message=message, next_step=next_step)


def item_notices(counts: Totals) -> Iterator[Alert]:
    for name, count in counts.disagreements.items():
        said = f"Routes disagree on {name} for {some(count, 'item')}; the page or first route won."
        yield _field_notice("routes_disagree", name, said)
    if count := counts.items.dead_links:
        said = f"{some(count, 'listed link')} led to no page, and never gave an item."
        yield Alert(kind="dead_links", message=said)
    if count := counts.items.not_items:
        yield Alert(
            kind="not_items",
            message=f"The sitemap names {some(count, 'page')} of another kind.",
            next_step="A `match` on the route would spare those requests.",
        )


def first_run_notices(source: Source, counts: Totals, names: Collection[str]) -> Iterator[Alert]:
    """On the fields that are read for the first time."""
    check = "Check its selector with `stocktake try`." if source.routes else "Check its column."
    is_many = counts.items.seen >= _MIN_ITEMS_FOR_VARIETY
    for name, spec in source.fields.items():
        values = counts.distinct[name]
        if name not in names:
            continue
        if not values and counts.items.seen:
            yield _field_notice("never_matches", name, f"{name} has no value on any item.", check)
        elif len(values) == 1 and is_many and spec.type != "currency":
            said = f"{name} is {str(values[0])[:60]!r} on every item that has it."
            yield _field_notice("one_value", name, said, check)
