"""Tells a crawl's item pages from its listings, by what their callbacks made of them."""

from collections import Counter, defaultdict
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from stocktake.collect.outside import Outside, Read
from stocktake.collect.replies import Replies
from stocktake.extract import canonical_url
from stocktake.intake.listing import Listed
from stocktake.intake.replies import objection
from stocktake.model.http import Response
from stocktake.model.observation import Reading, Unknown
from stocktake.model.staged import Capture, Visit
from stocktake.model.statuses import NOT_THERE

DROPPED = Unknown("invalid", "a pipeline dropped the item")
_NO_ITEM = Unknown("selector_missing", "the spider made no item of the page")


class Fetched(Struct):
    """One request, and all that the spider made of it."""

    address: str
    callback: str
    reply: Response
    is_text: bool = True
    items: list[tuple[dict[str, Any], Unknown | None]] = field(default_factory=list)
    links: int = 0
    error: Unknown | None = None
    landed: str = ""


class _Kind(Struct):
    """What one callback's pages gave."""

    one_item: int = 0
    rows: int = 0
    only_links: int = 0

    @property
    def lists(self) -> bool:
        return self.rows > self.one_item or bool(self.only_links and not self.one_item)


class _Barren(Struct):
    """A request that gave no item. What that means is known only once its callback is."""

    address: str
    callback: str
    failure: Unknown | None
    capture: Capture
    evidence: int
    landed: str
    by_choice: bool  # a whole item that a pipeline dropped, as a duplicate or as out of scope


class Pages:
    def __init__(self, run: Outside, route: Listed, replies: Replies) -> None:
        self._run, self._route, self._replies = run, route, replies
        self._kinds: defaultdict[str, _Kind] = defaultdict(_Kind)
        self._barren: list[_Barren] = []
        self._read_at: set[int] = set()  # hashes of the addresses that gave an item
        self.counts: Counter[str] = Counter()

    def add(self, page: Fetched) -> None:
        kind, reply = self._kinds[page.callback], page.reply
        rows = self._replies.read([values for values, _ in page.items])
        refusals = [refusal for _, refusal in page.items]
        keyed = [(r, why) for (r, _), why in zip(rows, refusals, strict=True) if type(r) is Reading]
        if not keyed:
            self._add_barren(page, any(refusals) or (bool(rows) and not page.links))
        elif len(keyed) == 1 and page.address and not any(said for _, said in rows):
            kind.one_item += 1
            reading, refusal = keyed[0]
            failure = self._replies.judge_page(page.address, reply, reading) or refusal
            if failure:
                by_choice = failure is DROPPED and self._replies.is_full(reading)
                self._keep(page, failure, by_choice)
            else:
                self._replies.add_page(self._route, page.address, reply, reading)
                self._note_landing(page, reading)
        else:
            kind.rows += 1
            self._add_rows(page, rows, refusals)

    def _note_landing(self, page: Fetched, reading: Reading) -> None:
        """Once a redirect has led to an item's page, Scrapy drops that item's own request."""
        landing = self._landing(page) if page.reply.redirected else page.address
        self._read_at.add(hash(landing))
        if landing != page.address:
            known = self._run.ledger.items.get([reading.key]).get(reading.key)
            if known and known.address == landing:
                direct = replace(page.reply, redirected=False)
                self._replies.add_page(self._route, landing, direct, reading)

    def _landing(self, page: Fetched) -> str:
        return self._run.rules.hide(canonical_url(page.reply.url))

    def _add_rows(self, page: Fetched, rows: Read, refusals: list[Unknown | None]) -> None:
        kept = [row for row, refusal in zip(rows, refusals, strict=True) if not refusal]
        self._replies.add_rows(self._route, page.reply, kept, has_body=page.is_text)
        dropped = [(r, why) for (r, _), why in zip(rows, refusals, strict=True) if why]
        if dropped:
            evidence = self._run.staging.add_evidence(self._run.capture(page.reply))
            for reading, why in dropped:
                if not isinstance(reading, Reading):
                    continue
                if why is not DROPPED or not self._replies.is_unwanted(reading):
                    self._run.add_failure(self._route, reading.key, why, evidence, None)
        if page.error:
            self._route.gaps.add(f"{self._landing(page)}: {page.error.detail}")

    def _add_barren(self, page: Fetched, has_keyless_item: bool) -> None:
        reply = page.reply
        failure = reply.failure
        if page.is_text and reply.status is not None:
            failure = objection(reply, is_full=bool(page.links))
        failure = failure or page.error
        if page.landed or (reply.redirected and not page.links and not failure):
            failure = Unknown("wrong_item", f"redirected to {page.landed or self._landing(page)}")
        if failure is None and has_keyless_item:
            failure = Unknown("selector_missing", "the spider's item has no key")
        if failure is None and page.links:
            self._kinds[page.callback].only_links += 1
        elif page.address or failure:
            self._keep(page, failure)

    def _keep(self, page: Fetched, failure: Unknown | None, by_choice: bool = False) -> None:
        staging, capture = self._run.staging, self._run.capture(page.reply)
        evidence = staging.add_evidence(capture)
        brief = Capture(capture.observed_at, capture.url, capture.status)
        self._barren.append(
            _Barren(page.address, page.callback, failure, brief, evidence, page.landed, by_choice)
        )
        staging.flush_if_due()

    def finish(self) -> None:
        items = self._run.ledger.items
        known = {item.address for item in items.at(page.address for page in self._barren)}
        # Scrapy follows only the first redirect to a wall, which then speaks for the others.
        walls = {page.capture.url: page.failure for page in self._barren if not page.landed}
        for page in self._barren:
            page.failure = walls.get(page.landed) or page.failure
            is_known = page.address in known
            if hash(page.address) in self._read_at:
                continue  # the spider asked again, and read it
            is_harmless = page.by_choice or hash(page.landed) in self._read_at
            if is_known or (page.failure and not is_harmless):
                self._add_failed(page, is_known)
            else:
                self.counts["pages_without_items"] += 1

    def _add_failed(self, page: _Barren, is_known: bool) -> None:
        """As an item's page, as a gap in the listing, or as both if its callback makes both."""
        self.counts["failed_pages"] += 1
        kind = self._kinds[page.callback]
        is_item = bool(page.address and not kind.lists and (is_known or kind.one_item))
        if is_item:
            self._add_failure(page)
        may_list = not is_item or (not is_known and bool(kind.only_links or kind.rows))
        # Many spiders find a listing's end by walking into a 404.
        if may_list and page.failure and page.capture.status not in NOT_THERE:
            why = page.failure.detail or page.failure.reason
            self._route.gaps.add(f"{page.address or page.capture.url}: {why}")

    def _add_failure(self, page: _Barren) -> None:
        frontier = self._run.staging.frontier
        frontier.add([page.address], 1 << self._route.bit)
        visit = Visit(page.address, "failed", page.capture, failure=page.failure or _NO_ITEM)
        frontier.record(visit, page.evidence)
