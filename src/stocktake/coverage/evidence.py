"""From what a run's routes listed to the counts that its coverage is stated from."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from stocktake.coverage.cells import on_all, regrouped
from stocktake.coverage.grades import TOLERANCE
from stocktake.discover.site import is_few
from stocktake.model.alerts import Alert
from stocktake.model.coverage import Cells, Counts, Group, Mark, SegmentCounts
from stocktake.model.routes import RouteOutcome
from stocktake.source import Source

_STRAGGLERS = 0.02  # of the sold-out items, which a listing that drops them may yet show


class Evidence:
    """A route is one bit, by its place in `routes`."""

    def __init__(
        self, source: Source, routes: Mapping[str, RouteOutcome], groups: Sequence[Group]
    ) -> None:
        self._source, self.groups = source, groups
        self.routes = routes or {"rows": RouteOutcome(found=0, complete=False)}
        self.bits = {name: 1 << place for place, name in enumerate(self.routes)}
        by_mechanism = defaultdict(list)
        for name, route in self.routes.items():
            by_mechanism[route.mechanism or name].append(name)
        self.lists = {" + ".join(names): self.mask(names) for names in by_mechanism.values()}
        self._stale: set[Group] = set()
        self.counted_by = counter = self._route_with_the_total()
        self._counted = self.mask([counter, *self._supplements(counter)]) if counter else 0
        # A sitemap names removed items for days. Only the site's own count can vouch for one.
        self._stale = {g for g in groups if g.refuted and not g.routes & self._counted}

    def mask(self, names: Iterable[str]) -> int:
        return sum(self.bits[name] for name in names)

    def listed(self, mask: int = -1) -> int:
        """The items on any of these routes."""
        return sum(g.count for g in self.groups if g.routes & mask and g not in self._stale)

    def _route_with_the_total(self) -> str | None:
        claims = {n: r.claimed for n, r in self.routes.items() if r.claim_exact and r.claimed}
        claims = {n: claimed for n, claimed in claims.items() if not self._supplemented(n)}
        if not claims:
            return None
        name = max(claims, key=claims.__getitem__)
        supplements = self._supplements(name)
        if not all(self.routes[other].claim_exact for other in supplements):
            return None
        kin = next(mask for mask in self.lists.values() if mask & self.bits[name])
        # One listing under several filters has a total for each, and none is the catalog's.
        beyond = self.listed(kin) - self.listed(self.mask([name, *supplements]))
        shortfall = max(0, claims[name] - self.routes[name].found)
        return None if beyond > shortfall + TOLERANCE * claims[name] else name

    def _supplemented(self, name: str) -> str | None:
        return self._source.routes[name].supplements if name in self._source.routes else None

    def _supplements(self, name: str) -> list[str]:
        return [other for other in self.routes if self._supplemented(other) == name]

    def _added_to(self, name: str) -> int:
        """What a route's supplements add to its total: their own items, and any they missed."""
        others = self._supplements(name)
        missed = sum(
            max(0, (r.claimed or 0) - r.found) for r in map(self.routes.__getitem__, others)
        )
        return self.listed(self.mask([name, *others])) - self.listed(self.bits[name]) + missed

    def _drops_sold_out(self) -> bool:
        """Whether the route with the total leaves sold-out items out, which a sitemap may keep."""
        if not self.counted_by:
            return False
        bit, sold_out = self._counted, [g for g in self.groups if g.sold_out]
        shown = sum(group.count for group in sold_out if group.routes & bit)
        return shown <= _STRAGGLERS * sum(group.count for group in sold_out)

    def is_explained(self, name: str) -> bool:
        """Whether all that a route lacks of its total is sold-out items that it dropped."""
        route, bit = self.routes[name], self.bits[name]
        stops = {part.stop for part in route.unresolved}
        if not (route.claim_exact and route.claimed and stops and stops <= {"short", "cap"}):
            return False
        states: Counter[str] = Counter()
        for group in self.groups:
            if group.status == "live" and not group.routes & bit:
                states["sold_out" if group.sold_out else "missed"] += group.count
        unknown = abs(route.claimed - route.found - states["sold_out"])
        return bool(states["sold_out"]) and not states["missed"] and is_few(unknown, route.claimed)

    def segments(self) -> dict[str, SegmentCounts]:
        """Unseen and stale items are delivered, but are not known to be live: no credit."""
        cells: defaultdict[str, Counter[int]] = defaultdict(Counter)
        others: defaultdict[str, Counter[str]] = defaultdict(Counter)
        telling = self._counted if self._drops_sold_out() else -1
        for group in self.groups:
            if group.status == "unseen":
                others[group.segment]["unseen"] += group.count
            elif group in self._stale:
                others[group.segment]["stale"] += group.count
            elif group.sold_out and not group.routes & telling:
                others[group.segment]["sold_out"] += group.count
            elif group.routes:
                cells[group.segment][group.routes] += group.count
            else:
                others[group.segment]["unlisted"] += group.count
        claims = self._segment_claims()
        return {
            name: SegmentCounts(
                cells=self._by_list(cells[name]), claimed=claims.get(name), **others[name]
            )
            for name in sorted({*cells, *others})
        }

    def _by_list(self, by_route: Mapping[int, int]) -> Cells:
        return regrouped(dict(by_route), list(self.lists.values()))

    def _segment_claims(self) -> dict[str, int]:
        """A route that is sliced by the segment's own field has read the site's count of each."""
        if not self.counted_by or self._source.item.variants:
            return {}
        route, prefix = self.routes[self.counted_by], f"{self._source.item.segment} = "
        return {
            part.slice.removeprefix(prefix): part.claimed
            for part in route.slices
            if part.slice.startswith(prefix) and part.claimed and part.claimed != route.cap
        }

    def counts(self, missed: Mapping[int, int], not_items: Mapping[int, int]) -> Counts:
        """Both arguments count listed addresses that gave no item, by the routes' mask."""
        total = parents = None
        variants = 1.0
        if self.counted_by:
            route, bit = self.routes[self.counted_by], self.bits[self.counted_by]
            dead = on_all(dict(not_items), bit)
            total = max(0, (route.claimed or 0) - dead)
            if self._source.item.variants:
                read = route.found - dead - on_all(dict(missed), bit)
                variants = max(1.0, self.listed(bit) / max(1, read))
                parents, total = total, round(total * variants)
            total += self._added_to(self.counted_by)
        ran = [route for route in self.routes.values() if route.finished_at]
        apart = max(r.started_at for r in ran) - min(r.finished_at for r in ran) if ran else 0
        return Counts(
            lists=tuple(self.lists),
            segments=self.segments(),
            unread={h: round(n * variants) for h, n in self._by_list(missed).items()},
            total=total,
            parents=parents,
            rough_size=self._source.contract.rough_size,
            hours_apart=round(max(0, apart) / 3_600, 2),
            unresolved=tuple(self._unresolved()),
        )

    def _unresolved(self) -> Iterator[str]:
        for name, route in self.routes.items():
            for part in () if route.sample or self.is_explained(name) else route.unresolved:
                where = "" if part.slice in ("", "everything") else f" ({part.slice})"
                yield f"the route {name}{where}"

    def marks(self) -> dict[str, Mark]:
        figures: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for group in self.groups:
            figures[group.segment][group.state] += group.count
            if group.state == "sold_out":
                figures[group.segment]["listed"] += group.count
        return {name: Mark(**counts) for name, counts in figures.items()}


def excused(alerts: Iterable[Alert], explained: Container[str | None]) -> list[Alert]:
    """A route that falls short only by sold-out items is a notice. See `Evidence.is_explained`."""
    why = "The rest are known items that sold out, which the site counts and doesn't list."
    return [
        replace(alert, message=f"{alert.message} {why}", next_step="", tell="never")
        if alert.kind == "route_incomplete" and alert.route in explained
        else alert
        for alert in alerts
    ]


def recounted(counts: Counts, segments: dict[str, SegmentCounts]) -> Counts:
    """A run's counts, after retries and reviews. What a retry read is no longer unread."""
    unread = Counter(counts.unread)
    for segment in counts.segments.values():
        unread.update(segment.cells)
    for segment in segments.values():
        unread.subtract(segment.cells)
    still = {h: min(n, unread[h]) for h, n in counts.unread.items() if unread[h] > 0}
    gained = sum(counts.unread.values()) - sum(still.values())
    probe = counts.probe and replace(counts.probe, added=counts.probe.added + gained)
    return replace(counts, segments=segments, unread=still, probe=probe)
