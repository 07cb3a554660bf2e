"""Resolves a slice: walk it, walk it again, or divide it and reconcile the parts."""

from stocktake.discover import divide
from stocktake.discover.endings import Ending, judge, may_be_capped
from stocktake.discover.facets import Facet
from stocktake.discover.passes import Passes
from stocktake.discover.query import Query
from stocktake.discover.site import LEAST_RATIO, NOISE, Site
from stocktake.discover.slices import RESOLVED, WALLED, Division, Slice
from stocktake.discover.tasks import Steps
from stocktake.discover.walk import OnPage, Walk

MAX_DIVISIONS = 100  # one inside another
_SAMPLE_ROWS = 500
_TRIAL_VALUES = 5  # of an axis, asked for first to see whether the site heeds it
_GUESSES = ("round", "shrunk")


class Search:
    def __init__(self, query: Query, site: Site, on_page: OnPage) -> None:
        self._query, self._site, self._on_page = query, site, on_page
        self._facets: dict[str, Facet] = {}
        self._opened: dict[Slice, Walk] = {}
        self._endings: dict[Slice, Ending] = {}
        self._duplicates = 0

    @property
    def duplicates(self) -> int:
        return self._duplicates + sum(walk.duplicates for walk in self._opened.values())

    def resolve(self, part: Slice) -> Steps:
        if name := self._query.lacking(part):
            yield from self._through_every_value(part, name)
            return
        if part not in self._opened:
            yield from self._open(part)
        if self._is_over_cap(part) and self._needs_sample(part):
            self._opened[part].pause_at = _SAMPLE_ROWS
            yield self._opened[part]
        if not self._is_over_cap(part):
            yield from self._walk_out(part)
        ending = self._endings.get(part)
        if not ending or ending.doubtful or ending.verdict in (*WALLED, "moved"):
            yield from self._divide(part)
        self._close(part)

    def _close(self, part: Slice) -> None:
        self._duplicates += self._opened.pop(part).duplicates
        verdict, detail, _ = self._endings.pop(part, Ending("unfinished"))
        part.profile = divide.profile(part, self._query)
        part.settle(verdict, detail)

    def _open(self, part: Slice, overlap: bool = False) -> Steps:
        """Read the first page, which has the total."""
        if earlier := self._opened.get(part):
            self._duplicates += earlier.duplicates
        self._opened[part] = Walk(part, self._query, self._site, self._on_page, overlap)
        yield self._opened[part]

    def _is_over_cap(self, part: Slice) -> bool:
        """Whether walking it would be wasted, since narrower slices must cover it anyway."""
        site, total = self._site, part.total
        if not self._next_axis(part) or not part.first_page:
            return False
        if self._opened[part].stop and judge(self._opened[part], site).verdict in RESOLVED:
            return False
        if total and site.cap and total.kind != "approximate":
            if total.count > site.cap or (total.count == site.cap and not site.is_exact(total)):
                return True
            if total.kind == "exact":
                return False
        cap_is_lifted = site.remembered_cap and not site.cap
        return bool(part.plan) and not cap_is_lifted

    def _needs_sample(self, part: Slice) -> bool:
        site, total = self._site, part.total
        if not part.parent and site.cap and site.remembered_cap and site.cap < _SAMPLE_ROWS:
            return True  # so low a cap may have been a bad page, and is cheap to test again
        if part.parent and part.plan:
            return False
        # With no count, only its own rows can show that some have no value on a new axis.
        counted = total and total.kind == "exact" and total.count != site.cap
        return not counted and self._next_axis(part) not in part.filters

    def _walk_out(self, part: Slice) -> Steps:
        """Walk to the end, and again while another pass may close a gap."""
        site, passes = self._site, Passes(self._site)
        while True:
            walk = self._opened[part]
            walk.pause_at = None
            yield walk
            if walk.stop is None:
                return
            ending = judge(walk, site)
            if (ending.doubtful or ending.verdict not in RESOLVED) and walk.reach != site.wall:
                yield None  # another walk may yet go deeper
                ending = judge(walk, site)
            part.walked, can_slice = len(walk.keys), bool(self._next_axis(part))
            if final := passes.after(walk, ending, can_slice):
                part.may_be_capped = may_be_capped(walk, final, site)
                self._endings[part] = self._note_wall(walk, final, can_slice)
                return
            yield from self._open(part, overlap=ending.verdict == "moved")

    def _note_wall(self, walk: Walk, ending: Ending, can_slice: bool) -> Ending:
        """A round count, or one far below last run's, is the cap until slices show it was all."""
        site = self._site
        has_shrunk = (
            not walk.slice.parent and 0 < walk.slice.found < LEAST_RATIO * site.found_before
        )
        is_suspect = ending.verdict in _GUESSES or (has_shrunk and ending.verdict in RESOLVED)
        if (ending.verdict == "cap" or (is_suspect and can_slice)) and walk.depth >= site.deepest:
            site.wall = walk.reach
            return ending._replace(doubtful=True)
        return ending

    def _divide(self, part: Slice) -> Steps:
        """Try one axis after another, until the parts account for the whole."""
        site, reconciled = self._site, None
        while name := self._next_axis(part):
            parts: list[Slice] = []
            yield from self._make_parts(part, name, parts)
            if not parts:
                continue
            walked = self._endings.get(part)
            again = bool(reconciled) or bool(walked and walked.verdict == "moved")
            remedial = again and part.missing > 0 and site.is_exact(part.total)
            division = Division(name, parts, set(part.keys), remedial)
            part.divisions.append(division)
            yield from self._open_parts(part, division)
            if not division.parts:
                continue
            yield [self.resolve(one) for one in parts]
            if part.is_needless:
                return
            reconciled = self._reconcile(part, division)
            if reconciled.verdict == "gap" and part.missing:
                yield from self._open(part)  # the catalog may have shrunk since it was counted
                reconciled = self._reconcile(part, division)
            if reconciled.verdict != "gap":
                break
        yield from self._conclude(part, reconciled)

    def _conclude(self, part: Slice, reconciled: Ending | None) -> Steps:
        site = self._site
        part.divisions = [division for division in part.divisions if division.parts]
        if part not in self._endings and (not reconciled or reconciled.verdict == "gap"):
            yield from self._walk_out(part)  # it has rows that no narrower slice reaches
        walked = self._endings.get(part)
        was_guess = walked and walked.verdict in (*_GUESSES, *RESOLVED)
        if was_guess and part.found == part.walked and site.wall == self._opened[part].reach:
            site.wall = None
        if reconciled:
            self._prefer(part, walked, reconciled)

    def _prefer(self, part: Slice, walked: Ending | None, reconciled: Ending) -> None:
        """Choose between what its own walk and its parts came to."""
        part.may_be_capped = False
        if walked and walked.verdict == "total" and not walked.doubtful:
            return
        if walked and walked.verdict in RESOLVED and part.found <= part.walked:
            part.divisions.clear()  # the doubt was unfounded
            return
        self._endings[part] = reconciled

    def _make_parts(self, part: Slice, name: str, parts: list[Slice]) -> Steps:
        if name in self._query.ranges:
            parts += divide.by_range(part, name, self._query, self._site)
            return
        if name not in self._facets:
            listing = self._query.request(Slice({}), 0, 0)
            self._facets[name] = Facet(name, self._query.route.axes[name], listing)
        facet = self._facets[name]
        yield facet
        if facet.failure:
            self._site.unusable[name] = f"the values of {name} could not be read ({facet.failure})"
        else:
            parts += divide.by_values(part, name, facet.values)

    def _open_parts(self, part: Slice, division: Division) -> Steps:
        """Read their first pages, and drop them all if the filter changes nothing."""
        name, parts, site = division.axis, division.parts, self._site
        is_range = name in self._query.ranges
        trial = parts if is_range and name in site.working else parts[:_TRIAL_VALUES]
        if is_range and trial != parts:
            trial = [*trial[:-1], parts[-1]]  # where one bound is ignored, an outer band shows it
        trial = [one for one in trial if not self._query.lacking(one)]
        yield [self._open(one) for one in trial]
        if trial and divide.is_ignored(part, trial, is_range):
            for one in trial:
                self._close(one)
            division.parts = []
            if name not in site.working:
                site.unusable[name] = f"the site ignores the {name} filter"
            return
        site.working.add(name)
        if is_range:
            divide.note_skew(part, parts, site)

    def _reconcile(self, part: Slice, division: Division) -> Ending:
        site, total = self._site, part.total
        # A round total above the cap is borne out when the parts find just so many.
        above_cap = total and total.kind == "exact" and total.count > (site.cap or total.count)
        is_count = above_cap or site.is_exact(total)
        if total and is_count and not part.missing:
            exactly = part.found == total.count and not site.totals_run_low
            if exactly or division.remedial:
                return Ending("total")
        counted = total and is_count and part.found <= total.count * (1 + NOISE)
        return self._gap(part, division, bool(counted)) or Ending("split")

    def _gap(self, part: Slice, division: Division, counted: bool) -> Ending | None:
        leaves = [leaf for one in division.parts for leaf in one.leaves()]
        open_leaves = [leaf for leaf in leaves if leaf.verdict not in RESOLVED]
        if any(not self._site.is_exact(leaf.total) for leaf in open_leaves):
            return None  # no telling a gap from what those leaves lack
        where = f"of its items are in no slice of {division.axis}"
        if (missing := part.missing - sum(leaf.missing for leaf in leaves)) > 0:
            return Ending("gap", f"{missing:,} {where}")
        if division.unmet and not open_leaves and not counted:
            return Ending("gap", f"at least {len(division.unmet):,} {where}")
        return None

    def _through_every_value(self, part: Slice, name: str) -> Steps:
        parts: list[Slice] = []
        yield from self._make_parts(part, name, parts)
        if not parts:
            part.settle("failed", self._site.unusable[name])
            return
        part.divisions.append(Division(name, parts, set()))
        yield [self.resolve(one) for one in parts]
        part.settle("split")

    def _next_axis(self, part: Slice) -> str | None:
        depth, node = 0, part.parent
        while node:
            depth, node = depth + 1, node.parent
        if depth >= MAX_DIVISIONS or part.is_needless:
            return None
        return divide.next_axis(part, self._query, self._site)
