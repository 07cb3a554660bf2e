"""Finds what a redesign broke in a source, and mends it: the listings first, then the fields."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import convert
from msgspec.structs import replace

from stocktake.draft.listings import total_selector
from stocktake.draft.paging import next_page
from stocktake.draft.trial import read_route
from stocktake.extract import Extractor, FieldReader
from stocktake.ledger import Ledger
from stocktake.model.mending import Edit, Mend
from stocktake.model.pages import Listing
from stocktake.model.routes import RouteOutcome
from stocktake.model.text import some
from stocktake.repair.examples import Archived
from stocktake.repair.fields import Verdict, mend_field, still_reads
from stocktake.repair.rows import Rows, mend_rows
from stocktake.repair.sampling import Sample, Sighted, Sorted
from stocktake.source.fields import Field
from stocktake.source.routes import TotalSelector

_RUNS = 100  # looked back through, for a route's usual size
_NOTICEABLE = 0.02  # of the items; fewer that no selector reads are oddities, not a redesign
_OPTIONS = "select", "pattern", "locale", "scale"


def usual_outcome(ledger: Ledger, name: str) -> RouteOutcome | None:
    """A route's last good one, if it now lists far less and the site doesn't confirm that."""
    runs = ledger.runs
    numbers = sorted(runs.of_kind("collect"), reverse=True)[:_RUNS]
    outcomes = (outcome for n in numbers if (outcome := runs.report(n).routes.get(name)))
    latest = next(outcomes, None)
    if latest is None or (latest.found and latest.found == latest.claimed):
        return None
    return next((one for one in outcomes if one.found > 2 * latest.found), None)


class Mending:
    """`source` becomes the mended one, since each mend lets the next find more."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self.source = ledger, ledger.source
        self._sample = Sample(ledger)

    def mends(self) -> list[Mend]:
        routes = [name for name, route in self.source.routes.items() if route.items]
        pages = {name: found for name in routes if (found := self._sample.listings(name))}
        mends = [mend for name in pages if (mend := self._mend_route(name, pages[name]))]
        return [*mends, *self._mend_variants(), *self._mend_fields(pages)]

    def _mend_variants(self) -> Iterator[Mend]:
        """A page's variants are rows too, and are found as a listing's are."""
        source, key = self.source, self.source.item.key
        pages = self._sample.without_variants(source) if source.item.variants else []
        if not pages or self._sample.doubted[key] < _NOTICEABLE * self._sample.active:
            return
        old = source.item.variants or ""
        rows = mend_rows(pages, old, key, source.fields[key], self._sample.known_keys)
        if rows is None:
            yield Mend(field=key, finding="the new pages have no variants that name known items")
            return
        edits = [Edit(("item", "variants"), old, rows.items)] * (rows.items != old)
        edits += self._set_field(key, None, rows.naming)
        self.source = replace(self.source, item=replace(source.item, variants=rows.items))
        said = f"finds {rows.named:,} known items among {some(rows.count, 'variant')}"
        if edits:
            yield Mend(
                field=key, edits=tuple(edits), finding=said, known=rows.count, reproduced=rows.named
            )

    def _mend_route(self, name: str, pages: list[Archived]) -> Mend | None:
        usual = usual_outcome(self._ledger, name)
        if usual is None:
            return None
        mend, edits, said = Mend(route=name, finding=""), [], []
        # Fewer rows than this are a strip of suggestions, and not the listing.
        least = max([1, *(one.found / max(one.pages, 1) / 2 for one in usual.slices)])
        if max(len(one.ids) for one in self._read(name, pages)) < least:
            rows = self._find_rows(name, pages)
            edits += self._set_rows(name, rows) if rows and rows.most >= least else []
            if not (rows and edits):
                return replace(mend, finding="its pages have no rows that name the known items")
            said.append(f"{rows.named:,} of {some(rows.count, 'row')} name known items")
            mend = replace(mend, known=rows.count, reproduced=rows.named)
        for finding, edit in self._mend_paging(name, pages[0], usual):
            said.append(finding)
            edits += edit
        return replace(mend, edits=tuple(edits), finding="; ".join(said)) if edits else None

    def _read(self, name: str, pages: list[Archived]) -> list[Listing]:
        extractor = Extractor(self.source)
        return [extractor.read_listing(name, page.response) for page in pages]

    def _find_rows(self, name: str, pages: list[Archived]) -> Rows | None:
        route, key, items = self.source.routes[name], self.source.item.key, self._ledger.items
        if not route.link:
            naming = self._definition(key, name)
            return mend_rows(pages, route.items or "", key, naming, self._sample.known_keys)

        def known(links: Iterable[str]) -> set[str]:
            return {item.address or "" for item in items.at(links)}

        link = Field(select=route.link, type="url")
        rows = mend_rows(pages, route.items or "", "link", link, known)
        return rows if rows and len(rows.naming.selectors) == 1 else None

    def _set_rows(self, name: str, rows: Rows) -> list[Edit]:
        route, key = self.source.routes[name], self.source.item.key
        if route.link:
            return self._set_route(name, items=rows.items, link=rows.naming.selectors[0])
        edits = self._set_route(name, items=rows.items)
        return edits + self._set_field(key, name if key in route.fields else None, rows.naming)

    def _mend_paging(
        self, name: str, first: Archived, usual: RouteOutcome
    ) -> Iterator[tuple[str, list[Edit]]]:
        route, read = self.source.routes[name], self._read(name, [first])[0]
        if first.is_json:
            return
        goes_on = len(read.ids) < usual.found
        if route.next and not read.next_url and goes_on and (onward := next_page(first.view)):
            yield f"the next page is {onward[0]}", self._set_route(name, next=onward[1].select)
        if route.total and not read.total and usual.claimed:
            plain = {"url": first.response.url, "items": route.items, "link": route.link or "a"}
            total = total_selector(first.view, plain, read.rows, goes_on)
            claim = total and read_route(first.response, plain | {"total": total}).total
            if claim and abs(claim.count - usual.claimed) <= usual.claimed / 5:
                finding = f"the total reads {claim.count:,}, and was {usual.claimed:,}"
                yield finding, self._set_route(name, total=convert(total, str | TotalSelector))

    def _mend_fields(self, listed: dict[str, list[Archived]]) -> Iterator[Mend]:
        """A definition is proved on all that it reads: pages, rows, or both."""
        examples: dict[tuple[str, str | None], Sorted] = defaultdict(Sorted)
        for name, route, sighted in self._sightings(listed):
            reader = FieldReader(name, self._definition(name, route))
            for one in sighted:
                examples[name, route].add(reader, one)
        # A sale price comes first, as it explains the lower amount beside the regular one.
        for name, route in sorted(examples, key=lambda where: self._definition(*where).required):
            own = examples[name, route]
            if (own.broken or own.never_read > len(own.sound)) and (
                mend := self._mend_field(name, route, own)
            ):
                yield mend

    def _sightings(
        self, listed: dict[str, list[Archived]]
    ) -> Iterator[tuple[str, str | None, list[Sighted]]]:
        """Each field, the route whose own definition reads it, and what it is read from."""
        source, sample = self.source, self._sample
        on_pages = list(sample.on_pages(source))
        for name, spec in source.fields.items():
            if spec.origin != "row" and spec.selectors:
                yield name, None, on_pages
        for route, pages in listed.items():
            readings = self._read(route, pages[:1])[0].readings
            asked = {name for one in readings for name in (*one.values, *(one.unknown or ()))}
            in_rows = list(sample.in_rows(source, route, pages)) if asked else []
            for name in filter(asked.__contains__, source.fields):
                yield name, route if name in source.routes[route].fields else None, in_rows

    def _mend_field(self, name: str, route: str | None, examples: Sorted) -> Mend | None:
        others = [
            FieldReader(other, self._definition(other, route))
            for other, spec in self.source.fields.items()
            if spec.type == "price" and other != name
        ]
        old = self._definition(name, route)
        verdict = mend_field(name, old, examples.broken, examples.sound, others)
        if verdict.spec is None and any(one.scope is None for one in examples.broken):
            verdict = self._by_first_pages(name, old, examples, others) or verdict
        if verdict.spec is None and self._sample.doubted[name] < _NOTICEABLE * self._sample.active:
            return None
        return Mend(
            field=name,
            route=route,
            edits=tuple(self._set_field(name, route, verdict.spec)) if verdict.spec else (),
            finding=verdict.said,
            known=verdict.counts.known,
            reproduced=verdict.counts.agreed,
        )

    def _by_first_pages(
        self, name: str, old: Field, latest: Sorted, others: list[FieldReader]
    ) -> Verdict | None:
        """Prices move on while a field is broken, so the redesign's first day may prove more."""
        first, reader = Sorted(), FieldReader(name, old)
        for one in self._sample.on_pages(self.source, first_unread=name):
            first.add(reader, one)
        bodies = {one.page.response.body for one in latest.broken}
        if all(one.page.response.body in bodies for one in first.broken):
            return None
        verdict = mend_field(name, old, first.broken, latest.sound, others)
        if not (verdict.spec and still_reads(name, verdict.spec, latest.broken, others)):
            return None
        return Verdict(
            verdict.spec, f"{verdict.said}, on the first pages that were unread", verdict.counts
        )

    def _definition(self, name: str, route: str | None) -> Field:
        own = self.source.routes[route].fields if route else {}
        return own.get(name) or self.source.fields[name]

    def _set_field(self, name: str, route: str | None, spec: Field) -> list[Edit]:
        old, source = self._definition(name, route), self.source
        if len(spec.selectors) == 1:
            spec = replace(spec, select=spec.selectors[0])
        if route:
            self._set_route(route, fields=source.routes[route].fields | {name: spec})
        else:
            self.source = replace(source, fields=source.fields | {name: spec})
        table = (*(("routes", route) if route else ()), "fields", name)
        pairs = ((key, getattr(old, key) or None, getattr(spec, key) or None) for key in _OPTIONS)
        return [Edit((*table, key), was, now) for key, was, now in pairs if was != now]

    def _set_route(self, name: str, **changes: object) -> list[Edit]:
        old = self.source.routes[name]
        self.source = replace(
            self.source, routes=self.source.routes | {name: replace(old, **changes)}
        )
        pairs = ((key, getattr(old, key), now) for key, now in changes.items())
        return [Edit(("routes", name, key), was, now) for key, was, now in pairs if was != now]
