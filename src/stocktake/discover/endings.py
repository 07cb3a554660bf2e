"""Tells a real end from a wall."""

from typing import NamedTuple

from stocktake.discover.objections import objection
from stocktake.discover.site import FEW, LEAST_RATIO, NOISE, Site, is_few, is_round
from stocktake.discover.slices import Verdict
from stocktake.discover.walk import MAX_PAGES, Walk
from stocktake.extract.paging_words import TROUBLE

_PAST_THE_WALL = {
    "repeat": "repeats a page",
    "redirect": "redirects",
    "refused": "refuses the next page",
    "broken": "fails on the next page",
}
_USUAL_SIZES = (10, 12, 15, 16, 20, 24, 25, 30, 36, 40, 48, 50, 60, 250)


class Ending(NamedTuple):
    verdict: Verdict
    detail: str = ""
    # An end by the rules, which narrower slices should confirm where there is an axis.
    doubtful: bool = False


def judge(walk: Walk, site: Site) -> Ending:
    part = walk.slice
    if _has_the_total(walk, site):
        return Ending("total")
    ending = _how_it_stopped(walk, site)
    if ending.verdict == "round" and part.missing and walk.depth < part.found + part.missing:
        return _capped(walk)
    if ending.verdict != "end":
        return ending
    if walk.flaw:
        return Ending("failed", f"a page could not be read whole ({walk.flaw})")
    if walk.depth and not _went_deeper(walk, site) and _is_cut_off(walk, site):
        return _capped(walk)
    if against := objection(walk, site):
        return Ending(*against)
    return _short_of_itself(walk, site) or ending


def may_be_capped(walk: Walk, ending: Ending, site: Site) -> bool:
    """Whether a cap would have ended it in just this way."""
    if walk.stop == "end_when" or walk.depth == site.vouched or _went_deeper(walk, site):
        return False
    if _loss(walk, site) > 0 and _is_cap_like(walk, site):
        return ending.verdict == "end" or not is_few(_loss(walk, site), site.deepest_before)
    is_whole = walk.pages > 1 and not walk.is_short
    if ending.verdict != "end" or not is_whole or site.declared_cap:
        return False
    return walk.trail.total != walk.trail.rows  # a total that the route has no selector for


def _has_the_total(walk: Walk, site: Site) -> bool:
    part = walk.slice
    if not part.total or not site.is_exact(part.total):
        return False
    # A total that the rows went past was no count, and nor is one beside "there is more".
    if walk.stop == "total" or part.found != part.total.count or site.totals_run_low:
        return walk.stop == "total"
    return not (walk.stop in ("last", "null_cursor") and not part.parent and walk.trail.signs.flag)


def _short_of_itself(walk: Walk, site: Site) -> Ending | None:
    """Against its own rows, its total, or its length in earlier runs."""
    part = walk.slice
    if (walk.moved or walk.overlap) and (part.missing or not site.is_exact(part.total)):
        return Ending("moved", "rows repeat from page to page, so others may be skipped")
    if part.missing:
        return Ending("short", f"the listing ends {part.missing:,} short of the site's count")
    is_loss = not is_few(_loss(walk, site), site.deepest_before or 1)
    if is_loss and _is_cap_like(walk, site) and may_be_capped(walk, Ending("end"), site):
        told = f"it had {site.deepest_before:,} rows and now stops on exactly {walk.depth:,}"
        return Ending("shrunk", f"{told}, which may be a new cap")
    return None


def _loss(walk: Walk, site: Site) -> int:
    """Against the longest walk of earlier runs. Bands are cut anew, so they have no past."""
    is_band = walk.slice.filters.keys() & walk.query.ranges.keys()
    return 0 if is_band else site.deepest_before - len(walk.keys)


def _is_cap_like(walk: Walk, site: Site) -> bool:
    """Whole pages, or a number that someone would choose as a limit."""
    depth = walk.depth
    if site.page_size and walk.paging != "single" and depth and not walk.is_short:
        return True
    return depth > 100 and (depth % 50 == 0 or depth.bit_count() == 1 or is_round(depth + 1))


def _capped(walk: Walk) -> Ending:
    return Ending("cap", f"the site stops at {walk.depth:,} rows")


def _how_it_stopped(walk: Walk, site: Site) -> Ending:
    stop = walk.stop
    if stop == "limit":
        return Ending("limit", f"the walk reached the limit of {MAX_PAGES:,} pages")
    if stop == "stuck":
        return Ending("stuck", walk.failure.text or "the site repeats its cursor and gives no end")
    if stop == "failed" or (stop == "broken" and not walk.depth):
        return _error(walk)
    if walk.is_at_cap or stop == "declared_cap":
        return _capped(walk)
    if stop not in _PAST_THE_WALL:
        return _after_a_last_page(walk, site)
    if not walk.depth:
        return Ending("end") if site.deepest else _error(walk)
    return _after_a_refusal(walk, site)


def _is_suspect(walk: Walk, site: Site) -> bool:
    """A round number, unless the site has listed more in this run, or turnover brought it there.

    A count that wanders, under a total that follows it, passes every hundred. One that stays
    there is suspect in the next run.
    """
    if _went_deeper(walk, site) or not (is_round(walk.depth) or is_round(len(walk.keys))):
        return False
    total, loss = walk.slice.total, _loss(walk, site)
    missing = total.count - len(walk.keys) if total and total.kind == "exact" else -1
    is_counted = 0 <= missing <= FEW
    return not (is_counted and loss and is_few(abs(loss), site.deepest_before))


def _after_a_last_page(walk: Walk, site: Site) -> Ending:
    stop, depth, suspect = walk.stop, walk.depth, _is_suspect(walk, site)
    if stop == "null_cursor" or _went_deeper(walk, site):
        return Ending("end", doubtful=suspect and not site.declared_cap)
    if suspect and stop != "end_when" and not site.declared_cap:
        return Ending("round", f"it stops on exactly {depth:,} rows, which may be a cap")
    if _is_one_full_page(walk, site):
        finds = "the route asks for" if walk.paging == "single" else f"`{walk.paging}` finds"
        verdict: Verdict = "more" if walk.paging == "single" else "stuck"
        return Ending(verdict, f"the first page is full, and {finds} no other")
    return Ending("end", doubtful=suspect or (walk.pages > 1 and not walk.is_short))


def _is_one_full_page(walk: Walk, site: Site) -> bool:
    if walk.stop != "last" or site.most_pages > 1 or not site.page_size:
        return False
    is_clamped = walk.depth > 100 and walk.depth % 50 == 0  # to the most that the site grants
    return (walk.depth == site.page_size or is_clamped) and not walk.trail.is_marked_last


def _after_a_refusal(walk: Walk, site: Site) -> Ending:
    depth, total = walk.depth, walk.slice.total
    # The total grew by a row or two during the walk, and the rows are all there.
    reached = total and site.is_exact(total) and 0 <= depth - total.count <= NOISE * depth
    if reached and not is_round(depth):
        return Ending("end")
    looks_ended, deeper = _looks_ended(walk, site), _went_deeper(walk, site)
    if (looks_ended or deeper) and _is_an_outage(walk):
        return _error(walk)
    if looks_ended:
        return Ending("end", doubtful=not walk.is_short and not deeper)
    return _after_a_full_page(walk, deeper, site)


def _looks_ended(walk: Walk, site: Site) -> bool:
    """Whether the last page with rows is a sign in favour, so that what follows matters little."""
    stop, failure = walk.stop, walk.failure
    if _is_suspect(walk, site):
        return False
    is_error = stop in ("refused", "broken") and not (failure.is_absent or failure.was_blank)
    if walk.is_short:
        # A cap on pages answers with an error too, after a page that may lack a few rows.
        is_capped = walk.is_nearly_full or walk.pages * site.largest_page == site.cap
        # A site that ignores the paging may ignore the page's size too, and give its own.
        is_unheeded = stop == "repeat" and site.most_pages == 1 and walk.depth in _USUAL_SIZES
        if not (is_error and is_capped) and not is_unheeded:
            return True
    is_lone = site.page_size is None and stop in ("refused", "redirect") and not is_error
    return is_lone or walk.trail.is_marked_last


def _is_an_outage(walk: Walk) -> bool:
    if walk.stop not in ("refused", "broken") or not walk.failure.is_error:
        return False
    # The site named this page itself, so an outage or an expired cursor is the likelier cause.
    is_named = walk.paging in ("next", "cursor") and not walk.trail.is_script_counted
    said = walk.failure.text.partition(": ")[2].rpartition(": ")[2]
    return is_named or bool(TROUBLE.search(said.lower().replace("error", "")))


def _after_a_full_page(walk: Walk, deeper: bool, site: Site) -> Ending:
    stop, depth, is_again = walk.stop, walk.depth, walk.slice.passes > 1
    if walk.failure.was_blank and deeper and is_again:
        return Ending("end")
    # A server error is a wall at a very round depth, or at a round one on a second pass.
    if stop == "broken" and (deeper or walk.reach % (100 if is_again else 500)):
        return _error(walk)
    if deeper:
        return Ending("end")
    if stop == "repeat" and site.most_pages == 1 and not is_round(depth):
        return Ending("stuck", "the second page repeats the first")
    return Ending("cap", f"after {depth:,} rows the site {_PAST_THE_WALL[stop or '']}")


def _error(walk: Walk) -> Ending:
    where = f"the page after row {walk.depth:,}" if walk.depth else "the first page"
    verdict: Verdict = "error" if walk.stop == "broken" and walk.depth else "failed"
    return Ending(verdict, f"{where} could not be read ({walk.failure.text})")


def _went_deeper(walk: Walk, site: Site) -> bool:
    """Advertisements make pages uneven, so a few more rows in as many pages is not deeper."""
    by_pages = site.most_pages > walk.pages or not walk.is_nearly_full
    return site.deepest > walk.depth and by_pages


def _is_cut_off(walk: Walk, site: Site) -> bool:
    total = walk.slice.total
    if total is None:
        return False
    if total.kind == "at_least":
        return walk.depth <= total.count
    if walk.depth < LEAST_RATIO * total.count:
        return True
    full = walk.pages > 1 and not walk.is_short
    missing = total.count - walk.depth
    return full and total.kind == "exact" and not site.tolerates(missing, total.count)
