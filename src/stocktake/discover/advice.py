"""What a user can change to resolve a slice."""

from stocktake.discover.site import Site
from stocktake.discover.slices import Slice
from stocktake.source.routes import Route

_FIXED = {
    "gap": "Widen the axis, make its `step` finer, or add an axis that every item has.",
    "more": "Give the route the request behind it (`next`, `cursor` or `${page}`). If it leads to "
    "nothing of this listing, say where that ends with `end_when`.",
    "shrunk": "Add an axis or a `total`. If the site really removed the rest, accept this alert, "
    "and they are retired.",
    "moved": "Sort by something unique, page by cursor or add an axis. Is `key` unique?",
    "short": "Check `items` and `total`, and add a second route, such as the sitemap. If the "
    "site always counts more than it lists, accept this alert.",
    "error": "Run again. If the site always ends this way, say so with `end_when`.",
    "failed": "Run again. If it stays so, check the request with `stocktake try`.",
    "stuck": "Check the paging and the key. If this is the end, add `total` or `end_when`.",
    "empty": "Check `url`, `params` and `items` with `stocktake try`.",
    "limit": "Ask for larger pages, or narrow the route.",
}


def next_step(part: Slice, name: str, route: Route, site: Site) -> str:
    if part.verdict not in ("cap", "round"):
        return _FIXED.get(part.verdict, "")
    if site.unusable:
        return f"Check [routes.{name}.axes] and the parameters that use it."
    another = "another" if route.axes else "an"
    step = f"Add {another} axis under [routes.{name}.axes], such as a price, date or brand."
    if part.verdict == "round":
        step += " If that is really all, declare the site's `cap`."
    return step
