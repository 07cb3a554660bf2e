"""The signs against an end: what the site's last pages say, whatever the route reads of them."""

from stocktake.discover.site import Site, is_few
from stocktake.discover.slices import Verdict
from stocktake.discover.walk import Walk
from stocktake.model.http import Response


def objection(walk: Walk, site: Site) -> tuple[Verdict, str] | None:
    if walk.stop == "end_when":
        return None
    where = f"after row {walk.depth:,}" if walk.depth else "at first"
    if odd := _odd_empty_page(walk, site):
        return "failed", f"the page {where} has no rows, but {odd}"
    if claim := _unmet_claim(walk):
        return "more", f"it stops {where}, but {claim}"
    if sign := _way_on(walk, site) or walk.trail.warning:
        return "more", f"it stops {where}, but {sign}"
    return None


def _odd_empty_page(walk: Walk, site: Site) -> str:
    empty, usual = walk.empty_page, walk.trail.last or site.usual_reply
    if empty is None or usual is None:
        return ""
    reader, is_full = walk.query.last_pages, walk.pages > 1 and not walk.is_short
    if walk.pages > 1 and not is_full:
        return ""  # the short page before it is the sign
    is_strict = is_full and not walk.trail.is_marked_last
    return reader.oddity(empty, usual, is_strict) or (
        reader.signs(empty).flag if walk.pages else ""
    )


def _unmet_claim(walk: Walk) -> str:
    """A count that the pages state, and that the route has no selector for."""
    trail = walk.trail
    if walk.slice.total or not walk.pages:
        return ""
    missing = trail.total - max(trail.rows, walk.depth)
    if missing > 0 and not (walk.is_short and is_few(missing, trail.total)):
        return f"the site counts {trail.total:,}"
    # Some pagers offer one more page whenever this one is full, and that was found empty.
    offered = walk.empty_page is not None and not trail.signs.pages
    if trail.pages > trail.page + offered:
        return f"the site has {trail.pages:,} pages or more, and that was page {trail.page:,}"
    return ""


def _way_on(walk: Walk, site: Site) -> str:
    signs, is_proven = walk.trail.signs, site.most_pages > 1
    if walk.empty_page is not None:
        return _way_past(walk, walk.empty_page, is_proven)
    if signs.flag or not is_proven:
        return signs.flag or signs.control or signs.trigger
    if walk.is_short:
        return ""  # a script puts the control away, or the template prints it for ever
    is_unmarked = walk.paging == "next" and walk.trail.is_script_counted and not signs.is_last
    if walk.stop == "last" and is_unmarked:
        return "a script asks for these pages, and they name no next one"
    return signs.control if walk.stop in ("last", "null_cursor") else ""


def _way_past(walk: Walk, empty: Response, is_proven: bool) -> str:
    """The way on was taken, and led to nothing. Only a plain word outweighs that."""
    signs = walk.trail.signs
    if signs.flag:
        return "" if walk.query.last_pages.signs(empty).is_last else signs.flag
    # A script has its own way on, which a paging that never gave a second page may not be.
    is_taken = is_proven or walk.query.is_json or signs.links
    return "" if is_taken else signs.control or signs.trigger
