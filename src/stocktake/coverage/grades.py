"""The grade: the strongest evidence at hand decides, and its refusal is final.

Falling through to weaker evidence after a refusal would issue exactly the estimates that are
most likely to be wrong.
"""

from math import ceil, exp, floor, sqrt

from msgspec import Struct

from stocktake.coverage import dependence
from stocktake.coverage.binomial import clopper_pearson
from stocktake.coverage.blind import blind_segments
from stocktake.coverage.capture import Missed, missed_by_strata, missed_if_paired
from stocktake.coverage.cells import longest_first, pooled, shared
from stocktake.coverage.shares import share_of, stated
from stocktake.model.coverage import Cells, Counts, Grade, Interval, OverlapCheck, ProbeCounts

LEAST_OVERLAP = 10
TOLERANCE = 0.01  # of a site's total
ODDS_ALLOWED = 2  # two routes can't show their dependence, so this much is allowed for
ADD_PROBE = "Add a [probe] over the site's id range: it does not depend on the routes."
_ADD_ROUTE = "Add a route that finds items another way, or a [probe] over the site's id range."
_NAMED = 5


class Verdict(Struct, frozen=True):
    grade: Grade
    size: Interval | None = None
    share: Interval | None = None  # the completeness, where that was measured directly
    reason: str | None = None
    next_step: str | None = None
    refuted: bool = False

    def completeness(self, seen: int) -> Interval | None:
        if self.share:
            return stated(self.share)
        return share_of(seen, self.size) if self.size else None


class Known(Struct, frozen=True, kw_only=True):
    """The counts, added up over the segments."""

    strata: list[Cells]
    cells: Cells  # everything listed, whether it was read or not
    routes: int
    listed: int
    unlisted: int  # with the items left out of a delivery: a minimum for what the lists miss
    sold_out: int

    @property
    def least(self) -> int:
        return self.listed + self.unlisted + self.sold_out


def known_from(counts: Counts) -> Known:
    segments = [counts.segments[name] for name in sorted(counts.segments)]
    strata = [*(segment.cells for segment in segments), counts.unread]
    cells = pooled(strata)
    return Known(
        strata=strata,
        cells=cells,
        routes=len(longest_first(cells)),
        listed=sum(cells.values()),
        unlisted=sum(segment.unlisted + segment.left_out for segment in segments),
        sold_out=sum(segment.sold_out for segment in segments),
    )


def overlap_check(counts: Counts, known: Known) -> OverlapCheck:
    """Against the site's total and the user's rough size. A failure of either is the answer."""
    sizes = [size for size in (counts.total, counts.rough_size) if size]
    checks = [dependence.check_overlap(known.cells, size) for size in sizes or [0]]
    return next((check for check in checks if check.verdict != "passed"), checks[0])


def grade(counts: Counts) -> Verdict:
    known = known_from(counts)
    if counts.probe:
        return _measured(counts, counts.probe, known)
    if not known.listed:
        return Verdict("unmeasured", reason="No route listed any item.", next_step=_ADD_ROUTE)
    if counts.own_list:
        return Verdict("measured", Interval(known.least, known.least, known.least))
    if known.routes < 2 and counts.total is None:
        return Verdict(
            "unmeasured",
            reason="One way of finding items, with no exact total, can't show what it misses.",
            next_step=f"Give the route the site's `total`, if it shows one. {_ADD_ROUTE}",
        )
    if known.routes > 1 and (refusal := _unusable_overlap(counts, known)):
        return refusal
    if counts.total is not None:
        verdict = _corroborated(counts.total, known)
    else:
        verdict = _cross_checked(counts, known) if known.routes > 2 else _assumed(counts, known)
    return _refuted(counts, known, verdict) or verdict


def _refuted(counts: Counts, known: Known, verdict: Verdict) -> Verdict | None:
    """A refusal, if more known items are live and on no route than the estimate has room for."""
    unlisted = sum(segment.unlisted for segment in counts.segments.values())
    if not unlisted or not verdict.size:
        return None
    missed = missed_by_strata(known.strata) if known.routes > 1 else Missed(0, 0, 0)
    room = ODDS_ALLOWED * missed.high
    if counts.total is not None:
        # A total that counts them, beside what the routes miss by chance, counts new ones too.
        if counts.total - known.listed - ODDS_ALLOWED * missed.estimate >= unlisted - 0.5:
            return None
        room = max(room, ceil(counts.total * (1 + TOLERANCE)) - known.listed)
    elif verdict.size.high > known.least:
        room = max(room, int(verdict.size.high) - known.listed - known.sold_out)
    blind = blind_segments(counts.segments, room / (known.listed + room), ODDS_ALLOWED)
    if unlisted <= room and not blind:
        return None
    return Verdict(
        "refused",
        reason=f"{_unlisted_in(counts, blind, unlisted)} live and on no route, which is more than "
        "the estimate allows. The routes are blind there, and miss new items too.",
        next_step=f"Add a route that lists them. {ADD_PROBE}",
        refuted=True,
    )


def _unlisted_in(counts: Counts, blind: list[str], unlisted: int) -> str:
    if not any(blind):
        return f"{unlisted:,} known items are"
    more = f" and {len(blind) - _NAMED:,} more segments" if len(blind) > _NAMED else ""
    names = ", ".join(name or "(none)" for name in blind[:_NAMED])
    return f"In {names}{more}, {sum(counts.segments[n].unlisted for n in blind):,} known items are"


def _refused(reason: str, next_step: str = _ADD_ROUTE) -> Verdict:
    return Verdict("refused", reason=reason, next_step=next_step)


def _unusable_overlap(counts: Counts, known: Known) -> Verdict | None:
    if counts.hours_apart > 24:
        return _refused(
            f"The routes were listed {counts.hours_apart:.0f} hours apart, so they did not see "
            "the same catalog.",
            "Run again, so that every route is listed within one day.",
        )
    if (overlap := shared(known.cells)) < LEAST_OVERLAP:
        return _refused(
            f"The routes share {overlap} of {known.listed:,} items, and an estimate needs "
            f"{LEAST_OVERLAP}.",
            "Check that the routes spell their ids alike. If they do, list more on the shorter "
            "one: `stocktake plan` says how much.",
        )
    check = overlap_check(counts, known)
    if check.verdict == "too_high":
        return _refused(f"{check.message} They favour the same items, or that size is too high.")
    if check.verdict == "too_low":
        return _refused(
            f"{check.message} They cover different parts, or that size is too low.",
            f"Check that the routes have one scope and spell their ids alike. {ADD_PROBE}",
        )
    return None


def _measured(counts: Counts, probe: ProbeCounts, known: Known) -> Verdict:
    live, collected = probe.draws.live, probe.draws.collected
    frozen = counts.seen - probe.added
    fix = "Check the `url`, `min`, `max` and `budget` of [probe], and run again."
    census = probe.tried >= probe.id_range
    if not collected or (live - probe.failed < LEAST_OVERLAP and not census):
        return _refused(
            f"The probe tried {probe.tried:,} ids: {live - probe.failed:,} were live items, "
            f"{collected:,} of them collected, and {probe.failed:,} gave no answer.",
            fix,
        )
    # A range that misses part of the catalog would vouch for items that it can never draw.
    expected = (probe.tried - probe.failed) * frozen / probe.id_range
    if not probe.by_parent and collected < 0.95 * expected - (0 if census else 4 * sqrt(expected)):
        return _refused(
            f"The probe drew {collected:,} collected items, and would draw about {expected:,.0f} "
            "if its range held all their ids.",
            fix,
        )
    if census:
        most = max(known.least, counts.seen + probe.failed)
        return Verdict("measured", Interval(most, known.least, most))
    share = clopper_pearson(collected, live)
    size = _at_least(known.least, frozen / share.estimate, frozen / share.high, frozen / share.low)
    # The probe's own finds never raise the lower end, but the upper end has to allow for them.
    high = min(1.0, counts.seen / size.low)
    low = min(share.low, counts.seen / size.high)
    return Verdict("measured", size, Interval(min(share.estimate, high), low, high))


def _corroborated(total: int, known: Known) -> Verdict:
    missed = missed_by_strata(known.strata) if known.routes > 1 else Missed(0, 0, 0)
    slack = TOLERANCE * total
    extras = known.unlisted + known.sold_out
    sizes = []
    # Whether the site counts the live items that it doesn't list is unknown, so each reading that
    # agrees with its total is allowed for.
    for uncounted in sorted({0, known.sold_out, extras}):
        least = known.least - uncounted
        low, high = (max(least, known.listed + end) for end in (missed.low, missed.high))
        reach = max(least, known.listed + ODDS_ALLOWED * missed.high)
        if total + slack >= low and total - slack <= reach:
            best = known.listed + missed.estimate if known.routes > 1 else total
            low = max(least, min(low, floor(total - slack)))
            high = max(high, ceil(max(total, least) * (1 + TOLERANCE) - 1e-9))
            sizes.append((best + uncounted, low + uncounted, high + uncounted))
    if not sizes:
        return _against_total(total, known, missed)
    estimates, lows, highs = zip(*sizes, strict=True)
    return Verdict("corroborated", _at_least(known.least, estimates[0], min(lows), max(highs)))


def _against_total(total: int, known: Known, missed: Missed) -> Verdict:
    told = f"The site counts {total:,} items"
    if known.routes > 1:
        low, high = known.listed + missed.low, known.listed + missed.high
        span = f"{low:,}" if high - low < 2 else f"{low:,} to {high:,}"
        told += f", but the routes list {known.listed:,} and their overlap implies {span}."
    elif total > known.listed:
        share = floor(1000 * known.listed / total) / 10
        told += f", and the route lists {known.listed:,} ({share}%): a shortfall of "
        told += f"{total - known.listed:,}."
    else:
        told += f", but the route lists {known.listed:,}."
    if total > known.listed + missed.high:
        return _refused(f"{told} Items are out of reach, or the total counts something else.")
    return _refused(
        f"{told} The total is of a narrower scope, or one item goes by two ids.",
        f"Check that the routes and the total have one scope. {ADD_PROBE}",
    )


def _cross_checked(counts: Counts, known: Known) -> Verdict:
    three, names = dependence.three_lists(known.cells, counts.lists)
    for witness, name in enumerate(names):
        if dependence.shows_dependence(three, witness):
            log_odds, score = dependence.association(three, witness)
            one, other = names[:witness] + names[witness + 1 :]
            habit = "favour the same items" if log_odds > 0 else "avoid each other's items"
            return _refused(
                f"Among the items of {name}, {one} and {other} {habit}: the odds ratio is "
                f"{exp(log_odds):.2f} (z = {score:.2f}), and independent routes give 1.",
                f"Give the site's exact total, if it shows one. {ADD_PROBE}",
            )
    alone, paired = missed_by_strata(known.strata), missed_if_paired(three)
    missed = Missed(alone.estimate, min(alone.low, paired.low), max(alone.high, paired.high))
    return Verdict("cross_checked", _with_missed(known, missed))


def _assumed(counts: Counts, known: Known) -> Verdict:
    for name, thirds in counts.thirds.items():
        if dependence.depends_on_rank(thirds):
            return _refused(
                f"The other route has {thirds.first / thirds.size:.0%} of the first third of "
                f"{name} and {thirds.last / thirds.size:.0%} of its last third. What one route "
                "finds depends on the other's order, so they are not independent.",
                f"Give the site's exact total, if it shows one. {_ADD_ROUTE}",
            )
    alone = missed_by_strata(known.strata)
    missed = Missed(alone.estimate, alone.low, ODDS_ALLOWED * alone.high)
    return Verdict(
        "assumed",
        _with_missed(known, missed),
        next_step="To meet a floor, add the site's exact total, a third route or a [probe].",
    )


def _with_missed(known: Known, missed: Missed) -> Interval:
    base = known.listed + known.sold_out
    return _at_least(known.least, base + missed.estimate, base + missed.low, base + missed.high)


def _at_least(least: int, estimate: float, low: float, high: float) -> Interval:
    low, high = max(least, floor(low + 1e-6)), max(least, ceil(high - 1e-6))
    return Interval(min(max(round(estimate), low), high), low, high)
