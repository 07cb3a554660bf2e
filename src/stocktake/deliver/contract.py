"""What a contract's figures come to: its method in words, and whether its terms are met."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from stocktake.coverage.floors import missed_floors
from stocktake.coverage.shares import exact_percent, percent
from stocktake.freshness import audit
from stocktake.model.contract import Contract, FieldTerms
from stocktake.model.coverage import Coverage
from stocktake.model.text import some
from stocktake.model.times import DAY, duration

_LONGEST_LIFE = 36_500 * DAY
_OVERLAP = (
    "The items were listed in {ways} separate ways. The more such lists overlap, the fewer items "
    "are on none of them (capture-recapture, with a profile-likelihood interval)."
)
_METHODS = {
    "measured": "Once collection was over, {tried:,} ids were drawn at random from the whole "
    "declared range and looked up. {live:,} were live items or gave no answer, and {collected:,} "
    "of those had been collected. The interval is the exact binomial one (Clopper-Pearson), and "
    "assumes nothing about the routes.",
    "corroborated": f"{_OVERLAP} That estimate agrees with the site's own count of "
    "{total:,}, and the interval is widened to let that count be 1% off.",
    "cross_checked": f"{_OVERLAP} Each pair of lists was tested for shared bias among the items of "
    "a third, and the interval is widened to allow for any that the test could miss.",
    "assumed": f"{_OVERLAP} Two lists can't reveal a bias that they share, so the interval allows "
    "for twice the missed items that independent lists would imply.",
    "refused": "The evidence did not pass its checks, so no estimate is given.",
    "unmeasured": "There is no evidence from which to estimate what was missed.",
}
_ONE_ROUTE = (
    "The distinct items listed agree with the site's own count of {total:,}, and the interval lets "
    "that count be 1% off."
)
_CENSUS = "Once collection was over, every one of the {tried:,} ids in the range was looked up."


def method_of(coverage: Coverage) -> str:
    counts, probe = coverage.counts, coverage.counts.probe
    text = _METHODS[coverage.grade]
    if coverage.grade == "corroborated" and coverage.overlap_check.observed is None:
        text = _ONE_ROUTE
    if coverage.grade == "measured" and probe and probe.tried >= probe.id_range:
        text = _CENSUS
    if counts.own_list:
        text = "The scope is a list of addresses, and every one of them was asked for."
    return text.format(
        ways=len(counts.lists),
        total=counts.total,
        tried=probe and probe.tried,
        live=probe and probe.draws.live,
        collected=probe and probe.draws.collected,
    )


def holding(contract: Contract) -> str:
    """What the data file has, and what the statement of completeness is about."""
    counts, statement = contract.coverage.counts, contract.coverage.statement
    rows = counts.seen + counts.stale + counts.unseen
    if part := contract.increment:
        return (
            f"This delivery holds {some(part.rows, 'row')}, which bring that of run {part.since} "
            f"up to {some(rows, 'item')}. The run read {statement}"
        )
    if rows == counts.seen:
        return f"This delivery holds {statement}"
    return f"This delivery holds {some(rows, 'item')}, some as last seen. The run read {statement}"


def expiry(measured_at: datetime, max_age: str) -> datetime:
    return measured_at + timedelta(seconds=min(duration(max_age), _LONGEST_LIFE))


def field_share(terms: FieldTerms) -> float | None:
    return max(0, terms.due - terms.unknown) * 10_000 // terms.due / 10_000 if terms.due else None


def missed_terms(contract: Contract) -> list[str]:
    floors = contract.floor, contract.segment_floor, contract.min_routes
    missed = [alert.message for alert in missed_floors(contract.coverage, *floors)]
    if contract.coverage.refuted and not missed:
        missed.append(contract.coverage.reason or "")
    missed += audit.shortfall(contract.freshness, contract.current_floor)
    if not any(terms.due for terms in contract.fields.values()):
        missed.append("The run read no item.")
    for name, terms in contract.fields.items():
        if terms.required and terms.coverage is not None and terms.coverage < contract.field_floor:
            missed.append(
                f"The field {name} is confirmed for {percent(terms.coverage)} of items, and its "
                f"floor is {exact_percent(contract.field_floor)}."
            )
        elif terms.required and terms.empty:
            missed.append(f"The field {name} is required, and no item has a value.")
    return missed + _missed_for_alerts(contract)


def _missed_for_alerts(contract: Contract) -> list[str]:
    missed = [
        f"The field {alert.field} is missing from nearly all the items that had it."
        for alert in contract.alerts
        if alert.kind == "field_vanished"
    ]
    if any(alert.kind == "scope_changed" for alert in contract.alerts):
        missed.append("The scope has changed, and the items that it left behind await review.")
    return missed


def concluded(contract: Contract) -> Contract:
    """Fills in all that follows from the counts and the terms. Seller and buyer both run this."""
    contract = replace(
        contract,
        method=method_of(contract.coverage),
        overlap_check=contract.coverage.overlap_check,
        sentinels=contract.coverage.sentinels,
        freshness=contract.freshness and audit.stated(contract.freshness),
        expires_at=expiry(contract.measured_at, contract.max_age),
        fields={name: replace(t, coverage=field_share(t)) for name, t in contract.fields.items()},
    )
    shortfalls = missed_terms(contract)
    if contract.delivered_at > contract.expires_at:
        shortfalls.append(f"The measurement was over {contract.max_age} old when it was delivered.")
    return replace(contract, met=not shortfalls, shortfalls=tuple(shortfalls))
