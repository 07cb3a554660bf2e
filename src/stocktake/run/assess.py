"""States a run's coverage, and keeps the standing watch. It runs within the commit."""

from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from stocktake.collect.collected import Collected
from stocktake.coverage.cells import longest_first
from stocktake.coverage.drops import watch_catalog
from stocktake.coverage.evidence import Evidence
from stocktake.coverage.floors import missed_floors
from stocktake.coverage.grades import TOLERANCE, known_from
from stocktake.coverage.ratio import Claim, watch_ratio
from stocktake.coverage.sentinels import check_sentinels, sentinel_of, stays, vacancies
from stocktake.coverage.statement import state_coverage
from stocktake.decide.counts import Totals
from stocktake.ledger import Ledger, tallies
from stocktake.model.alerts import Alert
from stocktake.model.coverage import (
    Counts,
    Coverage,
    Mark,
    RatioWatch,
    Sentinel,
    Thirds,
    Watch,
)


class Assessment(Struct):
    coverage: Coverage
    watch: Watch
    alerts: list[Alert]
    notices: list[Alert]
    explained: set[str]  # routes that lack only sold-out items


def assess_coverage(
    ledger: Ledger, run: int, collected: Collected, items: Totals, capped: int, earlier: Watch
) -> Assessment:
    source, terms = ledger.source, ledger.source.contract
    evidence = tallies.evidence_of(ledger, collected.routes, items.refuted)
    not_items = items.unread.not_items + tallies.gone_but_listed(ledger, run)
    missed = items.unread.missed + items.only_listed
    counts = replace(evidence.counts(missed, not_items), probe=collected.probe)
    kinds = {route.kind for route in collected.routes.values()}
    counts = replace(counts, own_list=kinds == {"file"} and not collected.probe)
    if capped:
        counts = replace(counts, unresolved=(*counts.unresolved, f"{capped:,} lists of variants"))
    counts = replace(counts, thirds=_rank_figures(ledger, evidence, counts))
    sitemap = _sitemap_count(ledger, evidence, missed)

    # Counts of another scope, or by another field, are no baseline.
    subject = f"{collected.scope_version} {source.item.segment or ''}"
    watch = earlier if earlier.subject == subject else Watch(subject=subject)
    marks = evidence.marks()
    routes = source.routes.values() if collected.kind == "collect" else ()
    has_pages = any(route.link or not route.items for route in routes)
    watch, alerts = watch_catalog(watch, marks, has_pages=has_pages)
    alerts = [] if counts.own_list else alerts  # it shrinks when its owner says so
    ratios, gaps, notices = _watch_totals(watch.ratios, evidence, sitemap)
    sentinels = _sentinels(ledger, watch.panel, marks)
    check, missing = check_sentinels(sentinels)

    coverage = replace(state_coverage(counts), sitemap=sitemap, sentinels=check)
    short = missed_floors(coverage, terms.floor, terms.segment_floor, terms.min_routes)
    panel = tuple(sentinel.key for sentinel in sentinels if not sentinel.named)
    watch = replace(watch, ratios=ratios, panel=panel)
    # A scope that waits for review may be a typo, and must neither end a baseline nor begin one.
    if items.excluded.count:
        watch = earlier
    explained = set(filter(evidence.is_explained, evidence.routes))
    return Assessment(coverage, watch, [*alerts, *gaps, *missing, *short], notices, explained)


def _watch_totals(
    earlier: Mapping[str, RatioWatch], evidence: Evidence, sitemap: int | None
) -> tuple[dict[str, RatioWatch], list[Alert], list[Alert]]:
    """Each route's count against the total that the site claims: the watch, alerts and notices."""
    ratios, alerts, notices = dict(earlier), [], []
    for claim in _claims(evidence, sitemap):
        ratios[claim.route], alert = watch_ratio(ratios.get(claim.route, RatioWatch()), claim)
        if alert and _is_closed(evidence, claim):
            notices.append(replace(alert, message=f"{alert.message} Other routes closed the gap."))
        elif alert:
            alerts.append(alert)
    return ratios, alerts, notices


def _rank_figures(ledger: Ledger, evidence: Evidence, counts: Counts) -> dict[str, Thirds]:
    """Only two lists with no other evidence need them."""
    filled = [counts.lists[place] for place in longest_first(known_from(counts).cells)]
    if len(filled) != 2 or counts.total is not None or counts.probe:
        return {}
    figures = {}
    for name, other in filled, filled[::-1]:
        bits = [bit for bit in evidence.bits.values() if bit & evidence.lists[name]]
        longest = max(bits, key=evidence.listed)
        figures[name] = tallies.thirds(ledger, longest, evidence.lists[other])
    return figures


def _sitemap_count(ledger: Ledger, evidence: Evidence, missed: Mapping[int, int]) -> int | None:
    routes = ledger.source.routes
    mask = evidence.mask(n for n in evidence.routes if n in routes and routes[n].sitemap)
    unread = sum(count for listed_by, count in missed.items() if listed_by & mask)
    return evidence.listed(mask) + unread if mask else None


def _claims(evidence: Evidence, sitemap: int | None) -> Iterator[Claim]:
    for name, route in evidence.routes.items():
        # A walk that stops at its budget lists the same number, whatever the site holds.
        is_cut_off = route.sample and route.requests
        if route.claimed and (route.claim_exact or route.claim_approximate) and not is_cut_off:
            left = (g for g in evidence.groups if g.sold_out and not g.routes & evidence.bits[name])
            yield Claim(
                route=name,
                found=route.found,
                claimed=route.claimed,
                approximate=not route.claim_exact,
                sold_out=sum(group.count for group in left),
                sitemap=sitemap,
            )


def _is_closed(evidence: Evidence, claim: Claim) -> bool:
    """Whether the routes together list what this one's claim has room for."""
    own = evidence.listed(evidence.bits[claim.route])
    if not own or claim.route != evidence.counted_by or claim.found > claim.claimed:
        return False
    return evidence.listed() / own * claim.found >= (1 - TOLERANCE / 2) * claim.claimed


def _sentinels(ledger: Ledger, panel: tuple[str, ...], marks: Mapping[str, Mark]) -> list[Sentinel]:
    """The user's, and the panel with its empty seats filled."""
    item, size = ledger.source.item, ledger.source.contract.sentinel_panel
    names = list(dict.fromkeys(map(str, item.sentinels)))

    def looked_up(keys: list[str], named: bool = False) -> list[Sentinel]:
        found = tallies.groups_of(ledger, keys)
        return [sentinel_of(key, found.get(key), named) for key in keys]

    named = set(names)
    kept = list(filter(stays, looked_up([key for key in panel if key not in named])))[:size]
    listed = {name: mark.listed for name, mark in marks.items()}
    wanted = vacancies(size, kept, listed, item.sentinel_weights)
    drawn = tallies.draw_listed(ledger, wanted, [*names, *panel])
    return [*looked_up(names, named=True), *kept, *looked_up(drawn)]
