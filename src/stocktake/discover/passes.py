"""Decides whether another pass over a slice may close its gap."""

from stocktake.discover.endings import Ending
from stocktake.discover.site import NOISE, Site, is_round
from stocktake.discover.walk import Walk

MAX_PASSES = 8
_BEFORE_SLICING = 3
_FAILURES = ("error", "failed")


class Passes:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._count = 0
        self._idle = 0  # passes in a row that found nothing new
        self._found = -1
        self._moved: set[bytes] = set()
        self._failure: tuple[int, Ending] | None = None

    def after(self, walk: Walk, ending: Ending, can_slice: bool) -> Ending | None:
        """The slice's final ending, or None to walk it again."""
        found = walk.slice.found
        self._count += 1
        self._idle, self._found = self._idle + 1 if found == self._found else 0, found
        if ending.verdict in _FAILURES:
            return self._after_failure(walk, ending, can_slice)
        if ending.verdict == "short":
            return self._after_shortfall(walk, ending)
        if ending.verdict == "moved":
            return self._after_repeats(walk, ending, can_slice)
        # With no total, only a second look tells a filtered page from one that came in part.
        return None if ending.verdict == "end" and walk.has_hole and self._count == 1 else ending

    def _after_failure(self, walk: Walk, ending: Ending, can_slice: bool) -> Ending | None:
        if self._failure:
            depth, earlier = self._failure
            # The pages before it came again, so this block or timeout is the site's wall.
            is_wall = walk.stop == "failed" and depth == walk.depth >= self._site.deepest
            if is_wall and is_round(depth) and can_slice:
                return Ending("cap", ending.detail)
            return earlier if depth > walk.depth else ending  # the deeper pass says more
        self._failure = walk.depth, ending
        return None if self._site.deepest else ending

    def _after_shortfall(self, walk: Walk, ending: Ending) -> Ending | None:
        part, site = walk.slice, self._site
        if not self._idle:
            return ending if self._count >= _BEFORE_SLICING else None
        part.shortfall = part.missing
        tolerates = site.tolerates_in_slice if part.parent else site.tolerates
        return Ending("end") if tolerates(part.missing, part.found + part.missing) else ending

    def _after_repeats(self, walk: Walk, ending: Ending, can_slice: bool) -> Ending | None:
        same_rows, self._moved = walk.moved == self._moved, walk.moved
        settling = self._idle > 0 and not walk.slice.missing
        if settling and self._idle >= 2:
            # An order that slips the same way each time skips the same rows each time.
            blind = same_rows and not walk.overlap and walk.slipped > max(2, NOISE * walk.depth)
            return ending if blind else Ending("end")
        if can_slice and self._count >= _BEFORE_SLICING and not settling:
            return ending
        return ending if self._idle >= 3 or self._count >= MAX_PASSES else None
