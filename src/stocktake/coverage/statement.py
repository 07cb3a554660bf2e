"""From counts to the full statement of coverage: figures, a plain sentence, and its limits."""

from collections.abc import Iterator
from itertools import permutations

from msgspec.structs import replace

from stocktake.coverage.capture import chapman, missed_by_strata
from stocktake.coverage.cells import longest_first, longest_pair, on_all, shared
from stocktake.coverage.grades import Known, Verdict, grade, known_from, overlap_check
from stocktake.coverage.segments import segment_coverage
from stocktake.coverage.shares import percent_range
from stocktake.model.coverage import Counts, Coverage, Interval

_POPULATIONS = {
    "measured": "the live items in the declared id range",
    "corroborated": "the items the site counts",
    "cross_checked": "the items these routes can reach",
    "assumed": "the items these routes can reach",
}
_BLIND_SPOTS = {
    "measured": "Items whose ids lie outside the probe's range are not seen by this figure.",
    "corroborated": "Items that the site hides from every route and from its own total are not "
    "seen by this figure.",
    "cross_checked": "Items that the site hides from every route are not seen by this figure.",
    "assumed": "Two routes can't show whether they share a blind spot, and items hidden from both "
    "are not seen by this figure. It meets no floor.",
}
_OWN_LIST = "the items that the list names"
_NESTED = 0.99
_NAMED_SLICES = 10


def state_coverage(counts: Counts) -> Coverage:
    known, verdict = known_from(counts), grade(counts)
    completeness = verdict.completeness(counts.seen)
    return Coverage(
        grade=verdict.grade,
        seen=counts.seen,
        size=verdict.size,
        completeness=completeness,
        segments=segment_coverage(counts, known, verdict),
        reason=verdict.reason,
        refuted=verdict.refuted,
        next_step=verdict.next_step,
        statement=_sentence(counts, verdict, completeness),
        population=_OWN_LIST if counts.own_list else _POPULATIONS.get(verdict.grade, ""),
        caveats=tuple(_caveats(counts, known, verdict)),
        claimed=counts.total,
        chapman=_textbook(known),
        if_independent=_if_independent(known) if verdict.size else None,
        overlap_check=overlap_check(counts, known),
        counts=counts,
    )


def restated(coverage: Coverage, counts: Counts) -> Coverage:
    """From other counts, keeping the parts that no count decides."""
    return replace(state_coverage(counts), sitemap=coverage.sitemap, sentinels=coverage.sentinels)


def _sentence(counts: Counts, verdict: Verdict, completeness: Interval | None) -> str:
    held = f"{counts.seen:,} item{'' if counts.seen == 1 else 's'}"
    if completeness is None:
        told = f"{held}; how complete that is can't be stated."
    elif counts.own_list:
        told = f"{held}: {percent_range(completeness)} of {_OWN_LIST}."
    else:
        population = _POPULATIONS[verdict.grade]
        told = f"{held}: {percent_range(completeness)} of {population}, with 95% confidence."
    if counts.unresolved:
        more = len(counts.unresolved) - _NAMED_SLICES
        told += f" Not listed to the end: {'; '.join(counts.unresolved[:_NAMED_SLICES])}"
        told += f"; and {more:,} more." if more > 0 else "."
    return told


def _textbook(known: Known) -> Interval | None:
    if known.routes < 2:
        return None
    size = chapman(*longest_pair(known.cells))
    return Interval(round(size.estimate, 2), round(size.low, 2), round(size.high, 2))


def _if_independent(known: Known) -> Interval | None:
    if not shared(known.cells):
        return None
    missed = missed_by_strata(known.strata)
    ends = (round(missed.estimate), missed.low, missed.high)
    return Interval(*(max(known.least, known.listed + known.sold_out + end) for end in ends))


def _caveats(counts: Counts, known: Known, verdict: Verdict) -> Iterator[str]:
    if verdict.grade in _BLIND_SPOTS and not counts.own_list:
        yield _BLIND_SPOTS[verdict.grade]
    if verdict.grade != "measured" and (nested := _nested_pair(counts, known)):
        yield (
            f"Nearly every item of {nested[0]} is also on {nested[1]}. Both may be complete, or "
            "they may be two views of one index."
        )
    if unread := sum(counts.unread.values()):
        yield f"Listed but never read, and counted as missed: {unread:,}."
    if left_out := sum(segment.left_out for segment in counts.segments.values()):
        yield f"Left out as unseen for too long, and counted as missed: {left_out:,}."
    if doubtful := counts.unseen + counts.stale:
        yield f"Delivered as last seen, and not counted as they may be gone: {doubtful:,} more."
    if counts.parents is not None:
        yield (
            f"The site counts {counts.parents:,} parents. That is scaled to variants by the "
            "average of the parents that were read."
        )
    probe = counts.probe
    added = probe.added if probe else 0
    if (unlisted := known.unlisted - left_out - added) > 0:
        yield f"On no route, but still live and read at their own address: {unlisted:,}."
    if probe and probe.failed:
        yield f"Probed ids that gave no answer, and are counted as missed: {probe.failed:,}."
    if added:
        yield f"Found only by the probe, and added after it was scored: {added:,}."


def _nested_pair(counts: Counts, known: Known) -> tuple[str, str] | None:
    for inner, outer in permutations(reversed(longest_first(known.cells)), 2):
        both = on_all(known.cells, 1 << inner | 1 << outer)
        if both >= _NESTED * on_all(known.cells, 1 << inner):
            return counts.lists[inner], counts.lists[outer]
    return None
