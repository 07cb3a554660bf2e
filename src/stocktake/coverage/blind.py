"""Known items that are live and on no route show where the routes are blind.

New items there are missed too, and no overlap can count them. Known items are no fair sample of
the catalog, so they can refute an estimate and never support one.
"""

from collections.abc import Mapping

from stocktake.coverage.binomial import is_surprising
from stocktake.coverage.capture import missed_if_independent
from stocktake.coverage.cells import shared
from stocktake.model.coverage import SegmentCounts

_LEAST_SHARE = 0.01  # a few items of any catalog are between two listings
_CHANCE = 0.005  # of calling any segment blind when misses fall at random
_OWN_OVERLAP = 10


def blind_segments(segments: Mapping[str, SegmentCounts], share: float, odds: int) -> list[str]:
    """Those with more unlisted items than fit `share`, the most that the routes miss overall."""
    share, chance = max(share, _LEAST_SHARE), _CHANCE / max(len(segments), 1)
    return [
        name
        for name, segment in sorted(segments.items())
        if segment.unlisted > _room(segment, odds)
        and is_surprising(segment.unlisted, segment.unlisted + segment.listed, share, chance)
    ]


def _room(segment: SegmentCounts, odds: int) -> int:
    """The misses that the segment's own count or overlap allows for."""
    counted = (segment.claimed or 0) - segment.listed
    if not segment.unlisted or shared(segment.cells) < _OWN_OVERLAP:
        return max(counted, 0)
    return max(counted, odds * missed_if_independent(segment.cells).high)
