"""Plans a listing: one query, the slices that it needs, and the categories that it leads to."""

from typing import Any

from msgspec.structs import replace

from stocktake.discover import advice
from stocktake.discover.categories import Categories
from stocktake.discover.memory import fingerprint, plan_of, question
from stocktake.discover.planner import Ask, Planner
from stocktake.discover.query import Query
from stocktake.discover.scope import asked_size
from stocktake.discover.search import Search
from stocktake.discover.site import Site, is_few
from stocktake.discover.slices import RESOLVED, Slice
from stocktake.discover.tasks import Steps, Tasks
from stocktake.model.alerts import Alert
from stocktake.model.http import Response
from stocktake.model.pages import Listing
from stocktake.model.routes import RouteOutcome, SliceOutcome
from stocktake.source import Source

# Slicing is given up after this many pages with no new item, beyond eight passes' worth.
MAX_FRUITLESS = 500
_TURNS = 3


class ListingPlanner(Planner):
    def __init__(self, source: Source, name: str, memory: dict[str, Any], now: float) -> None:
        route = source.routes[name]
        super().__init__(name, route, now)
        self._query = Query(route, source.fields | route.fields, now)
        self._before = memory if memory.get("for") == fingerprint(route) else {}
        found = 0 if route.follow else self._before.get("found", 0)
        is_plain = not self._before.get("plans")  # so one walk found them all
        self._site = Site(
            declared_cap=route.cap,
            remembered_cap=self._before.get("cap"),
            expected_size=self._before.get("page_size") or asked_size(route),
            usual_ratio=self._before.get("usual_ratio"),
            deepest_before=self._before.get("deepest", found if is_plain else 0),
            vouched=self._before.get("vouched", 0),
            found_before=found,
            states_exactness=bool(route.total_exact_when),
        )
        plans = self._before.get("plans", {})
        self._root = Slice({}, plan=plans.get(""))
        if not route.follow:
            self._keys = self._root.keys
        self._fruitless = self._found_before = 0
        self._categories = Categories(self._root, route.address, source.http.hosts, plans)
        self._search = Search(self._query, self._site, self._on_page)
        self._tasks = Tasks(self._explore())

    def outcome(self) -> RouteOutcome:
        slices = [self._describe(leaf) for leaf in self._leaves()]
        outcome = self._outcome(slices, self._search.duplicates)
        outcome.cap = self._site.cap
        outcome.may_be_capped = outcome.complete and (self._is_at_a_wall() or self._is_gap_new())
        total = self._root.total
        if total and not (self.route.follow and total.count < self.found):
            outcome.claimed = total.count
            outcome.claim_approximate = total.kind == "approximate"
            # A round total above the cap, or one that the slices bore out, was a count after all.
            borne_out = self.found <= total.count and (
                outcome.complete or total.count > (self._site.cap or total.count)
            )
            outcome.claim_exact = self._site.is_exact(total) or (
                total.kind == "exact" and borne_out
            )
        return outcome

    def memory(self) -> dict[str, Any]:
        site = self._site
        if not self.found:
            return self._before
        categories = self._categories.all.values()
        plans = {top.address or "": plan_of(top, self._query, site) for top in categories}
        complete, gap = self.outcome().complete, self._before.get("gap", self._shortfall())
        deepest = max(leaf.walked for leaf in self._leaves())
        is_sure = complete and not self._is_at_a_wall()
        return {
            "for": fingerprint(self.route),
            "cap": site.cap,
            "found": self.found if complete else max(self.found, site.found_before),
            "page_size": site.largest_page
            if site.most_pages > 1
            else self._before.get("page_size"),
            "deepest": deepest if is_sure else max(deepest, site.deepest_before),
            "vouched": site.vouched if site.vouched == site.deepest else 0,
            "standstill": self._standstill(),
            "usual_ratio": self._usual_ratio(),
            "gap": gap + (self._shortfall() - gap) / 10 if complete else gap,
            "question": self._question(),
            "plans": {address: plan for address, plan in plans.items() if plan},
        }

    def alerts(self) -> list[Alert]:
        question = self._question()
        return [replace(one, id=question["id"]) if question else one for one in super().alerts()]

    def _next(self) -> Ask | None:
        return None if self._gave_up else self._tasks.ask()

    def _take(self, ask: Ask, response: Response, listing: Listing) -> None:
        self._tasks.receive(ask, response, listing)

    def _on_page(self, part: Slice, keys: set[bytes], listing: Listing) -> None:
        part.pages += 1
        part.add(keys)
        if not part.parent and part.passes == 1:
            part.links.update(dict.fromkeys(listing.follow))
        if self.route.follow:
            self._keys.add(keys)
        if part.passes == 1:
            self._unreadable += max(0, listing.rows - len(listing.ids))
        if self.found > self._found_before:
            self._fruitless, self._found_before = 0, self.found
        elif part.parent and part.parent.parent and not self._query.lacking(part.parent):
            self._fruitless += 1

    def _explore(self) -> Steps:
        root = self._root
        yield from self._categories.explore(self._search, self._site)
        if not all(leaf.verdict in RESOLVED for leaf in self._leaves()):
            return
        shortfall = self._shortfall()
        if not self.found and not (root.total and root.total.count == 0):
            root.divisions = []
            root.settle("empty", "`items` matches no rows")
        elif shortfall and not self._site.tolerates(shortfall, self.found + shortfall):
            root.settle("short", f"the slices end {shortfall:,} short of the site's counts")
        elif (still := self._standstill()) and still["turns"] >= _TURNS:
            told = f"it has stayed at exactly {still['rows']:,} rows while its items changed"
            root.settle("round", f"{told}, so that may be a cap")

    @property
    def _gave_up(self) -> bool:
        pages = self.found // max(self._site.largest_page, 1)
        return self._fruitless > MAX_FRUITLESS + 8 * pages

    def _leaves(self) -> list[Slice]:
        return [leaf for top in self._categories.all.values() for leaf in top.leaves()]

    def _shortfall(self) -> int:
        shortfall = sum(leaf.shortfall for leaf in self._leaves())
        counted = not self.route.follow and self._site.is_exact(self._root.total)
        return min(shortfall, self._root.missing) if counted else shortfall

    def _usual_ratio(self) -> float | None:
        """Set by the first complete run, or by a review. It never falls, so no leak is usual."""
        usual = self._site.usual_ratio
        if any(leaf.verdict not in RESOLVED for leaf in self._leaves()):
            return usual
        ratio = self.found / (self.found + self._shortfall())
        return ratio if usual is None else usual + max(0.0, ratio - usual) / 10

    def _question(self) -> dict[str, Any] | None:
        """What a review that accepts this run's alert would settle. See `with_verdicts`."""
        site, stops = self._site, {leaf.verdict for leaf in self._leaves()} - {*RESOLVED}
        if stops == {"shrunk"}:
            return question(self.name, f"shrunk {site.deepest}", vouched=site.deepest)
        # Items that were listed, and that the total still has room for, have not been removed.
        if stops == {"short"} and is_few(site.found_before - self.found, site.found_before or 1):
            ratio = self.found / max(self.found + self._shortfall(), 1)
            return question(self.name, "short", usual_ratio=ratio) if ratio < 1 else None
        return None

    def _is_at_a_wall(self) -> bool:
        deepest = self._site.deepest
        return any(leaf.may_be_capped and leaf.walked >= deepest for leaf in self._leaves())

    def _is_gap_new(self) -> bool:
        """Rows that the total has only lately had to spare may be ones that the listing lost."""
        shortfall = self._shortfall()
        return shortfall > float(self._before.get("gap", shortfall)) + 0.5

    def _standstill(self) -> dict[str, int] | None:
        """Counts the runs in which a listing kept its length at a wall, and changed its items."""
        if not self._is_at_a_wall():
            return None
        rows, before = self._site.deepest, self._before.get("standstill")
        items = sum(map(int.from_bytes, self._keys)) % 2**48
        is_same = before and before["rows"] == rows
        turns = before["turns"] + (before["items"] != items) if before and is_same else 0
        return {"rows": rows, "items": items, "turns": turns}

    def _describe(self, part: Slice) -> SliceOutcome:
        stop: str = part.verdict
        detail, next_step = part.detail, advice.next_step(part, self.name, self.route, self._site)
        if stop == "unfinished" and self._budget_spent:
            stop, detail = "budget", "the route's budget ran out"
        elif stop == "unfinished" and self._gave_up:
            stop, detail = "limit", "narrower slices stopped bringing new items"
            next_step = "Check that the site heeds both bounds of each axis."
        elif stop == "unfinished":
            detail = "it was not walked to its end"
        elif stop in ("cap", "round", "gap"):
            detail = ", and ".join([detail, *self._site.unusable.values()])
        return SliceOutcome(
            slice=self._query.label(part),
            found=part.found,
            claimed=part.total.count if part.total else None,
            pages=part.pages,
            stop=stop,
            resolved=stop in RESOLVED,
            detail=detail,
            next_step=next_step,
        )

    def _remarks(self) -> dict[str, str]:
        remarks, site, outcome = super()._remarks(), self._site, self.outcome()
        if duplicates := outcome.duplicates:
            rate = duplicates / (self.found + duplicates)
            remarks["repeated_rows"] = f"gave {duplicates:,} rows again, {rate:.1%} of its rows"
        if not outcome.complete:
            return remarks
        if shortfall := self._shortfall():
            remarks["total_differs"] = f"ends {shortfall:,} short of the site's count on two passes"
        if self._is_at_a_wall() and self._before:
            told = f"ends on exactly {site.deepest:,} rows, as it would under a cap"
            remarks["may_be_capped"] = f"{told}, so it retires nothing until that changes"
        if site.unusable:
            remarks["axis_unusable"] = f"is complete, but {' and '.join(site.unusable.values())}"
        if site.cap and site.cap not in (site.declared_cap, site.remembered_cap):
            remarks["cap_detected"] = f"gives {site.cap:,} rows a query at most, so it was sliced"
        return remarks
