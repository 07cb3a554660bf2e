"""Walks a tree of categories, in which subcategories can stand for a capped parent."""

from typing import Any
from urllib.parse import urlsplit

from stocktake.discover.search import Search
from stocktake.discover.site import Site
from stocktake.discover.slices import RESOLVED, WALLED, Slice
from stocktake.discover.tasks import Steps

MAX_CATEGORIES = 100_000


class Categories:
    def __init__(
        self, root: Slice, address: str, hosts: tuple[str, ...], plans: dict[str, Any]
    ) -> None:
        self._hosts = {_host(address), *(_host(f"//{host}") for host in hosts)}
        self.all = {address: root}
        self._plans = plans
        self._children: dict[Slice, list[Slice]] = {}

    def explore(self, search: Search, site: Site) -> Steps:
        level = list(self.all.values())
        while level:
            yield [search.resolve(category) for category in level]
            level = [child for category in level for child in self._adopt(category)]
        for address, category in reversed(self.all.items()):
            if any(leaf.verdict in WALLED for leaf in category.leaves()):
                self._cover(address, category, site)

    def _adopt(self, category: Slice) -> list[Slice]:
        links = (link for link in category.links if _host(link) in self._hosts)
        new = [link for link in links if link not in self.all]
        if len(self.all) + len(new) > MAX_CATEGORIES:
            category.settle("limit", f"it leads to over {MAX_CATEGORIES:,} categories")
            return []
        children = [Slice({}, address=link, plan=self._plans.get(link)) for link in new]
        self.all.update(zip(new, children, strict=True))
        self._children[category] = children
        return children

    def _cover(self, address: str, category: Slice, site: Site) -> None:
        # A menu names every category on every page, so the address tells the true children.
        stem = address.partition("?")[0].removesuffix(".html").rstrip("/") + "/"
        nested = [self.all[link] for link in category.links if link.startswith(stem)]
        below = {*self._children.get(category, ()), *nested} - {category}
        pending = list(below)
        while pending:
            further = set(self._children.get(pending.pop(), ())) - below - {category}
            below |= further
            pending += further
        if not below or any(leaf.verdict not in RESOLVED for c in below for leaf in c.leaves()):
            return
        keys = {key for child in below for key in child.keys}
        outside = sum(key not in keys for key in category.keys)
        category.found = len(keys) + outside
        counted = category.total and site.is_exact(category.total)
        category.divisions = []
        if category.missing or (outside and not counted):
            detail = f"at least {max(category.missing, outside):,} of its items"
            category.settle("gap", f"{detail} are in no subcategory")
        else:
            category.settle("split")


def _host(address: str) -> str:
    return (urlsplit(address).hostname or "").removeprefix("www.")
