"""When a field that is read only now and then falls due."""

from collections.abc import Collection, Sequence

from stocktake.model.items import Item
from stocktake.model.times import duration
from stocktake.source import Source


def refresh_spans(source: Source) -> dict[str, float]:
    """In seconds, for the fields that have one."""
    return {name: duration(spec.refresh) for name, spec in source.fields.items() if spec.refresh}


def shortest_refresh(source: Source, page_fields: Collection[str]) -> float | None:
    """How long an item's page can go unread. None if some field needs it in every run."""
    spans = [source.fields[name].refresh for name in _slow(source, page_fields)]
    return min(duration(span) for span in spans if span) if spans and all(spans) else None


def _slow(source: Source, page_fields: Collection[str]) -> list[str]:
    # The key is known already, by the address.
    return [
        name for name in page_fields if name in source.fields and name not in source.item.key_fields
    ]


def is_fresh(item: Item, name: str, oldest: float) -> bool:
    if item.flags and name in item.flags.unknown:
        return False
    confirmation = item.confirmation(name)
    return confirmation is not None and confirmation.at > oldest


def is_page_due(items: Sequence[Item], page_fields: Collection[str], oldest: float) -> bool:
    """`items` are those at the page's address."""
    return not items or not all(is_fresh(i, name, oldest) for i in items for name in page_fields)
