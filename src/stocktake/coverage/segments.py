"""Each segment's completeness, within what is known of the whole."""

from stocktake.coverage.binomial import clopper_pearson
from stocktake.coverage.capture import missed_by_strata, missed_if_independent
from stocktake.coverage.cells import shared
from stocktake.coverage.grades import LEAST_OVERLAP, ODDS_ALLOWED, Known, Verdict, grade
from stocktake.coverage.shares import share_of, stated
from stocktake.model.coverage import Counts, Grade, Interval, SegmentCounts, SegmentCoverage


def segment_coverage(counts: Counts, known: Known, whole: Verdict) -> dict[str, SegmentCoverage]:
    if set(counts.segments) <= {""}:
        return {}
    unplaced = _unplaced(counts, known) if whole.size else 0
    spare = int(whole.size.high) - counts.seen if whole.size else 0
    covered = {}
    for name, segment in sorted(counts.segments.items()):
        found: tuple[Grade, Interval | None] = (whole.grade, None)
        if whole.size and segment.seen:
            found = _by_probe(counts, name, whole) or _by_lists(
                counts, segment, whole.grade, spare, unplaced
            )
        covered[name] = SegmentCoverage(
            seen=segment.seen, claimed=segment.claimed, grade=found[0], completeness=found[1]
        )
    return covered


def _unplaced(counts: Counts, known: Known) -> int:
    """Missed items that no segment's own overlap can show. They could all be in any one."""
    unread = sum(counts.unread.values())
    if counts.total is None or not shared(known.cells):
        return unread
    explained = max(known.least, known.listed + missed_by_strata(known.strata).high)
    return unread + max(0, counts.total - explained)


def _by_probe(counts: Counts, name: str, whole: Verdict) -> tuple[Grade, Interval] | None:
    probe, segment = counts.probe, counts.segments[name]
    draws = probe.segments.get(name) if probe and whole.share else None
    if not probe or not draws or not whole.size:
        return None
    share = clopper_pearson(draws.collected, draws.live)
    # An id that gave no answer has no segment, so it counts against each.
    low = clopper_pearson(draws.collected, draws.live + probe.failed).low
    low = min(low, segment.seen / (segment.seen + segment.left_out))
    frozen = max(1, segment.seen - (draws.live - draws.collected))
    high = min(1.0, share.high * segment.seen / frozen)
    return "measured", stated(Interval(share.estimate, low, high))


def _by_lists(
    counts: Counts, segment: SegmentCounts, whole: Grade, spare: int, unplaced: int
) -> tuple[Grade, Interval | None]:
    """`spare` is the most that the whole catalog can be missing."""
    seen, least = segment.seen, segment.seen + segment.left_out
    if segment.unlisted and not segment.cells and segment.claimed is None:
        return "unmeasured", None  # no route and no count covers it
    if whole != "measured":
        own = grade(Counts(lists=counts.lists, segments={"": segment}, total=segment.claimed))
        if segment.claimed is not None and own.size:
            return own.grade, share_of(seen, own.size)
        if segment.claimed is not None and segment.claimed > seen:
            return "refused", None
        if own.size:
            return own.grade, _widened(seen, own.size, unplaced, spare)
        # A handful of items can't pass the checks alone, but the whole catalog has passed them.
        if 0 < shared(segment.cells) < LEAST_OVERLAP:
            missed = missed_if_independent(segment.cells)
            high = max(least, seen + ODDS_ALLOWED * missed.high)
            size = Interval(max(least, seen + missed.estimate), least, high)
            return "assumed", _widened(seen, size, unplaced, spare)
    return whole, share_of(seen, Interval(least, least, max(least, seen + spare)))


def _widened(seen: int, size: Interval, unplaced: int, spare: int) -> Interval:
    high = max(size.low, min(size.high + unplaced, seen + spare))
    return share_of(seen, Interval(min(size.estimate, high), size.low, high))
