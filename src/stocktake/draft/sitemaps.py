"""Looks into a site's sitemaps, and tells its items' addresses from the others there."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeVar
from urllib.parse import urljoin, urlsplit

from stocktake.draft.trial import read_route
from stocktake.draft.visit import Visit

_USUAL = ("/sitemap.xml", "/sitemap_index.xml")
_OF_ITEMS = re.compile(r"produ|prodot|(?<!s)item|artik|goods|pdp", re.IGNORECASE)  # not "sitemap"
_OF_GROUPS = re.compile(r"categor|taxonom|[-_](cat|tag|brand)(?![a-z])")  # as product_cat is
_OF_OTHERS = re.compile(r"collection|tag|user|author|blog|page|image|video|brand")
_FILES_READ = 3
_T = TypeVar("_T")


@dataclass
class Sitemap:
    url: str
    addresses: list[str] = field(default_factory=list)
    modified: dict[str, str] = field(default_factory=dict)  # `lastmod` by address, or ""
    files: list[str] = field(default_factory=list)  # those that its indexes name
    whole: bool = True  # every file that may hold items was read
    others: list[str] = field(default_factory=list)  # sitemaps of the site that it doesn't include


def spread(items: Sequence[_T], count: int) -> list[_T]:
    """One from each of `count` stretches, since neighbours tend to be alike.

    The place in a stretch moves by the golden ratio, so as to follow no period of the list.
    """
    count = min(count, len(items))
    cuts = [at * len(items) // count for at in range(count)] + [len(items)]
    stretches = enumerate(pairwise(cuts))
    return [
        items[low + int((0.5 + 0.618 * at) % 1 * (high - low))] for at, (low, high) in stretches
    ]


def _promise(url: str) -> int:
    path = urlsplit(url).path
    if _OF_GROUPS.search(path):
        return 2
    return 0 if _OF_ITEMS.search(path) else 2 if _OF_OTHERS.search(path) else 1


async def find_sitemap(visit: Visit, url: str) -> Sitemap | None:
    named = sorted(await visit.fetcher.sitemaps_of(url), key=_promise)
    for root in dict.fromkeys([*named[:2], *(urljoin(url, path) for path in _USUAL)]):
        if found := await read_sitemap(visit, root):
            found.others = [other for other in named if other != root and _promise(other) < 2]
            return found
    return None


async def read_sitemap(visit: Visit, root: str) -> Sitemap | None:
    sitemap, waiting = Sitemap(root), [root]
    for _ in range(_FILES_READ):
        if not waiting:
            break
        # The last file as well as the first, since they are often sorted by age or by kind.
        response = await visit.get(waiting.pop(-1 if sitemap.addresses else 0))
        listing = read_route(response, {"sitemap": root, "hint": "lastmod"})
        sitemap.modified.update(zip(listing.links, listing.hints, strict=True))
        sitemap.addresses += listing.links
        sitemap.files += listing.follow
        sitemap.whole &= listing.failure is None
        best = min(map(_promise, listing.follow), default=0)
        waiting += [child for child in listing.follow if _promise(child) == best]
    sitemap.whole &= not waiting
    return sitemap if sitemap.addresses else None


def shape(url: str) -> tuple[str, int, str]:
    """What addresses of one kind share: their first folder, their depth and their ending."""
    steps = urlsplit(url).path.strip("/").split("/")
    return steps[0] if len(steps) > 1 else "", len(steps), os.path.splitext(steps[-1])[1][:5]


def match_for(items: Sequence[str]) -> str | None:
    """The folder that every item seen is in. Nothing narrower, which might hide other items."""
    folders = [urlsplit(url).path.rstrip("/").split("/")[1:-1] for url in items]
    for step in folders[0]:
        if re.fullmatch(r"p|dp|itm|pd|items?|produ\w+|prodott[oi]|artikel|goods", step) and all(
            step in others for others in folders
        ):
            return f"/{step}/"
    return None


def match_by_shape(kinds: set[tuple[str, int, str]]) -> str:
    """Addresses as deep as the items', in their folder if they share one."""
    folders = {folder for folder, _, _ in kinds}
    folder = re.escape(folders.pop()) if len(folders) == 1 else ""
    paths = {
        "/".join([folder or "[^/]+", *["[^/]+"] * (depth - 1)]) + re.escape(ending)
        for _, depth, ending in kinds
    }
    return f"//[^/]+/({'|'.join(sorted(paths))})/?([?].*)?$"
