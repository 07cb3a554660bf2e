"""Completeness from the overlap of lists of ids that are held in memory."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from itertools import filterfalse

from msgspec.structs import replace

from stocktake.coverage.dependence import in_thirds
from stocktake.coverage.statement import state_coverage
from stocktake.model.coverage import Cells, Counts, Coverage, SegmentCounts, Thirds
from stocktake.model.errors import UsageError

_SAMPLE = 2_000
_AS_GIVEN = "The lists were taken as given. An id that is dead or out of scope inflates the size."


def coverage_of_lists(
    lists: Mapping[str, Sequence[Hashable]],
    unordered: Sequence[str],
    total: int | None,
    rough_size: int | None,
    caveats: Sequence[str],
) -> Coverage:
    """`unordered` names the lists that were given as sets."""
    cells, thirds = count_lists(lists)
    caveats = [_AS_GIVEN, *caveats]
    # A set has no order to test, and a test that can't fail must not look like one that passed.
    if thirds and unordered and not total:
        caveats.append(f"Given as a set, so its order was not tested: {', '.join(unordered)}.")
    counts = Counts(
        lists=tuple(lists),
        segments={"": SegmentCounts(cells=cells)},
        total=total,
        rough_size=rough_size,
        thirds={name: figures for name, figures in thirds.items() if name not in unordered},
    )
    coverage = state_coverage(counts)
    return replace(coverage, caveats=(*coverage.caveats, *caveats))


def count_lists(named: Mapping[str, Sequence[Hashable]]) -> tuple[Cells, dict[str, Thirds]]:
    """The capture histories, and for two lists the figures of the rank test."""
    members = {name: set(ids) for name, ids in named.items()}
    lists = {
        name: ids if len(ids) == len(members[name]) else list(dict.fromkeys(ids))
        for name, ids in named.items()
    }
    _check_spelling(lists, members)
    sets = list(members.values())
    cells, thirds = _two(lists, sets[0]) if len(sets) == 2 else (_several(lists, sets), {})
    return {history: count for history, count in cells.items() if count}, thirds


def _two(
    lists: Mapping[str, Sequence[Hashable]], only_first: set[Hashable]
) -> tuple[Cells, dict[str, Thirds]]:
    """Striking the second list's ids off the first's set takes half the time of looking them up."""
    (name, first), (other_name, second) = lists.items()
    shared = []
    for part in in_thirds(second):
        before = len(only_first)
        only_first.difference_update(part)
        shared.append(before - len(only_first))
    head, _, tail = in_thirds(first)
    also = [len(part) - sum(map(only_first.__contains__, part)) for part in (head, tail)]
    return {1: len(only_first), 2: len(second) - sum(shared), 3: sum(shared)}, {
        name: Thirds(len(head), *also),
        other_name: Thirds(len(second) // 3, shared[0], shared[2]),
    }


def _several(lists: Mapping[str, Sequence[Hashable]], sets: Sequence[set[Hashable]]) -> Cells:
    cells: Cells = {}
    for place, ids in enumerate(lists.values()):
        for earlier in sets[:place]:
            ids = list(filterfalse(earlier.__contains__, ids))
        flags = [map(later.__contains__, ids) for later in sets[place + 1 :]]
        rows = Counter(zip(*flags, strict=True)) if flags else {(): len(ids)}
        for row, count in rows.items():
            cells[sum(flag << bit for bit, flag in enumerate((True, *row), place))] = count
    return cells


def _check_spelling(
    lists: Mapping[str, Sequence[Hashable]], members: Mapping[str, set[Hashable]]
) -> None:
    """An id that a spreadsheet has respelled would count as two items, each on one list."""
    for name, ids in lists.items():
        sample = ids[:: max(1, len(ids) // _SAMPLE)]
        for other_name, other in members.items():
            twins = [
                (one, twin)
                for one in sample
                if one not in other
                for twin in _respellings(one)
                if twin in other and twin not in members[name]
            ]
            if len(twins) >= max(3, 0.01 * len(sample)):
                one, twin = twins[0]
                raise UsageError(
                    f"{name} has {one!r} where {other_name} has {twin!r}, and so for many ids. "
                    "Ids are matched exactly, so spell them alike in every list. In a "
                    "spreadsheet, format the column as text."
                )


def _respellings(one: Hashable) -> set[str]:
    text = str(one)
    plain = text.lstrip("0"), text.removesuffix(".0"), text.rstrip("/"), text.replace(",", "")
    return {text, text.lower(), text.upper(), *plain}
