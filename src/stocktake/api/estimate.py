"""Completeness from lists of ids, with no ledger."""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from stocktake.coverage.lists import coverage_of_lists
from stocktake.coverage.planning import check_counts
from stocktake.model.coverage import Coverage
from stocktake.model.errors import UsageError

IdsLike: TypeAlias = Iterable[Hashable] | str | os.PathLike[str]
MAX_LISTS = 10


def estimate(
    lists: Iterable[IdsLike] | Mapping[str, IdsLike],
    total: int | None = None,
    *,
    rough_size: int | None = None,
    column: str | None = None,
    encoding: str = "utf-8",
) -> Coverage:
    """How much of a catalog these lists hold together. Each is in the site's own order.

    A list is any iterable of ids, or the path of a file of them; `column` picks a table's column.
    `total` is the site's exact count. `rough_size` is a guess, used only to check the overlap.
    """
    check_counts(total=total, rough_size=rough_size)
    named = _named(lists)
    if not (1 if total else 2) <= len(named) <= MAX_LISTS:
        raise UsageError(f"Give 2 to {MAX_LISTS} lists, each found another way, not {len(named)}.")
    loaded: dict[str, Sequence[Hashable]] = {}
    caveats = []
    for name, ids in named.items():
        if isinstance(ids, str | os.PathLike):
            from stocktake.intake.id_lists import read_ids

            loaded[name], skipped = read_ids(Path(ids), column, encoding)
            if skipped:
                shown = ", ".join(repr(cell[:60]) for cell in skipped)
                caveats.append(f"Read as a heading or a footer in {name}, not as an id: {shown}.")
        else:
            loaded[name] = ids if isinstance(ids, list | tuple | range) else list(ids)
    unordered = [name for name, ids in named.items() if isinstance(ids, set | frozenset)]
    return coverage_of_lists(loaded, unordered, total, rough_size, caveats)


def _named(lists: Iterable[IdsLike] | Mapping[str, IdsLike]) -> dict[str, IdsLike]:
    if isinstance(lists, str | os.PathLike):
        lists = [lists]
    pairs = lists.items() if isinstance(lists, Mapping) else ((None, ids) for ids in lists)
    named: dict[str, IdsLike] = {}
    files = set()
    for number, (given, ids) in enumerate(pairs, 1):
        name = f"list {number}"
        if isinstance(ids, str | os.PathLike):
            name = os.fspath(ids)
            if os.path.realpath(name) in files:
                raise UsageError(f"{name} is given twice. A list can't vouch for itself.")
            files.add(os.path.realpath(name))
        elif not isinstance(ids, Iterable) or isinstance(ids, bytes):
            raise UsageError("Give a list of lists of ids, as in estimate([first, second]).")
        named[name if given is None else str(given)] = ids
    return named
