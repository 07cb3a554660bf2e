"""A run's use of hints: spare the pages that are not due, audit them, and fetch them if need be."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence

from msgspec.structs import replace

from stocktake.coverage.shares import exact_percent
from stocktake.decide.refresh import refresh_spans
from stocktake.freshness import audit, choice
from stocktake.ledger.sightings import Sightings
from stocktake.ledger.staging import Staging
from stocktake.model.alerts import Alert
from stocktake.model.freshness import Due, Freshness
from stocktake.model.items import Item
from stocktake.model.observation import Reading
from stocktake.model.staged import digest_of

_NO_ANSWER = ""  # among the names of the fields that had changed
_NAMED = 3


class Skipping:
    """Call `spare` once the routes are walked, and `audit` once the due pages are fetched."""

    def __init__(self, staging: Staging, page_fields: Collection[str]) -> None:
        self._staging, self._ledger, self._hints = staging, staging.ledger, staging.hints
        source = self._source = staging.ledger.source
        self._span = choice.page_span(source, page_fields)
        # A field with `refresh` is allowed to lag.
        self._audited = [name for name in page_fields if name not in refresh_spans(source)]
        self._due: Counter[Due] = Counter()
        self._eligible = 0
        self._order: list[tuple[str, str]] = []  # keys with their addresses, as they were drawn
        self._stale: dict[str, list[str]] = {}  # the fields, by key

    def spare(self, full: bool) -> None:
        staging, floor = self._staging, self._source.contract.current_floor
        staging.flush()
        # A held parser is judged again, on every page.
        full = full or bool(self._ledger.memory().held_parsers)
        most = audit.most_sampled(self._ledger.items.count_active(), floor)
        # A resumed run draws the same sample, so that stopping a run buys no further look.
        seed = digest_of(staging.head.token.encode())
        with self._ledger.db.transaction(durable=False):
            self._order = choice.drawn(self._spared(full), most, seed)

    def _spared(self, full: bool) -> Iterator[tuple[str, str]]:
        now, latest = self._staging.head.started_at, self._ledger.runs.latest_full()
        next_run = now + (now - latest.started_at if latest else 0)
        for batch in self._hints.compare():
            items, spared = self._items_at([address for address, _ in batch]), []
            for address, is_taken in batch:
                why = choice.why_due(items[address], is_taken, self._span, next_run)
                if why or full:
                    self._due[why or "full"] += 1
                else:
                    spared.append(address)
                    self._eligible += len(items[address])
                    yield from ((item.key, address) for item in items[address])
            self._hints.spare(spared)

    def _items_at(self, addresses: Collection[str]) -> defaultdict[str | None, list[Item]]:
        items = defaultdict[str | None, list[Item]](list)
        for item in sorted(self._ledger.items.at(addresses), key=lambda item: item.key):
            items[item.address].append(item)
        return items

    async def audit(self, fetch: Callable[[], Awaitable[None]]) -> Freshness:
        """`fetch` reads every page of the frontier that is waiting."""
        floor, eligible = self._source.contract.current_floor, self._eligible
        self._staging.flush()
        items = max(eligible, self._hints.items_answered_for())
        counts = Freshness(eligible=eligible, items=items, due=dict(self._due))
        while size := audit.next_size(counts, floor):
            sample = self._order[counts.sampled : size]
            await self._fetch(fetch, {address for _, address in sample})
            self._note_stale(sample)
            skipped, stale = self._hints.items_spared(), len(self._stale)
            counts = replace(counts, skipped=skipped, sampled=size, stale=stale)
        if not (counts := audit.verdict(counts, floor)).trusted:
            await self._fetch(fetch, None)
        return counts

    async def _fetch(self, fetch: Callable[[], Awaitable[None]], only: set[str] | None) -> None:
        with self._ledger.db.transaction(durable=False):
            self._hints.recall(only)
        self._staging.frontier.rewind()
        await fetch()
        self._staging.flush()

    def _note_stale(self, sample: Sequence[tuple[str, str]]) -> None:
        self._staging.index()
        staged, addresses = Sightings(self._ledger.db), {address for _, address in sample}
        at, of = staged.at(addresses), staged.of(key for key, _ in sample)
        known = self._items_at(addresses)
        for key, address in sample:
            pages = {s.key: s.reading for s in at[address] if s.kind == "page" and s.reading}
            keyless = [one for one in at[address] if not one.key]
            rows = [s.reading for s in (*keyless, *of[key]) if s.kind == "row" and s.reading]
            if stale := self._stale_fields(key, {i.key: i for i in known[address]}, pages, rows):
                self._stale[key] = stale

    def _stale_fields(
        self, key: str, family: dict[str, Item], pages: dict[str, Reading], rows: list[Reading]
    ) -> list[str]:
        """`family` is what was known at its address, and `pages` what is there now, by key."""
        if not pages:
            return [_NO_ANSWER]
        own = pages.get(key, pages.get(""))
        if own is None or pages.keys() - {"", *family}:
            return [self._source.item.key]  # a variant has come or gone
        stale = choice.stale_fields(family[key], own, rows, self._audited)
        # A value that can no longer be read is the parser's trouble, and not the hint's.
        return [name for name in stale if name in own.values] or [_NO_ANSWER] * bool(stale)

    def finding(self, counts: Freshness) -> Alert:
        """Of a failed audit. Changes that a good hint has missed one by one are only a notice."""
        floor = self._source.contract.current_floor
        fields = Counter(name for names in self._stale.values() for name in names)
        changed = counts.stale - (unanswered := fields.pop(_NO_ANSWER, 0))
        which = ", ".join(f"{name} on {n:,}" for name, n in fields.most_common(_NAMED))
        found = [f"{changed:,} had changed ({which})"] * bool(changed)
        found += [f"{unanswered:,} gave no answer"] * bool(unanswered)
        is_broken = changed > (1 - floor) * counts.sampled
        return Alert(
            kind="hint_untrusted",
            message=f"The hints can't be trusted to keep {exact_percent(floor)} of items current, "
            f"so every page was fetched. Of {counts.sampled:,} items whose hints were unchanged, "
            f"{' and '.join(found)}.",
            next_step="If this recurs, choose a `hint` that changes with those fields, or let "
            "them lag with `refresh`." * bool(changed),
            keys=tuple(self._stale)[:_NAMED],
            level=1.0,
            tell="once" if is_broken else "never",
        )
