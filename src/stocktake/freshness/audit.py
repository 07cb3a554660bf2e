"""What a random sample of the skipped items says of the rest.

The sample is drawn without replacement from a known number of items, so the interval is the exact
hypergeometric one. A run may look twice, and each look gets half of the 2.5% (Bonferroni). The
lower end therefore holds wherever the run stops.
"""

from bisect import bisect_left
from math import ceil, exp, lgamma, log

from msgspec.structs import replace

from stocktake.coverage.shares import exact_percent, percent
from stocktake.model.coverage import Interval
from stocktake.model.freshness import ALL_CURRENT, Freshness
from stocktake.model.text import some

LOOKS = 2
_TAIL = 0.025 / LOOKS
_GROWTH = 4  # from one look to the next
_FEWEST = 30  # however low the floor, the estimate needs something to go on
_PLACES = 10_000


def sample_sizes(eligible: int, items: int, floor: float) -> list[int]:
    """For each look. The first is the least that meets the floor if none of it is stale."""

    def is_enough(size: int) -> bool:
        counts = Freshness(skipped=eligible - size, sampled=size, eligible=eligible, items=items)
        return current_share(counts).low >= floor

    least = min(_FEWEST, eligible)
    first = least + bisect_left(range(least, eligible), True, key=is_enough)
    return sorted({min(eligible, first * _GROWTH**look) for look in range(LOOKS)})


def most_sampled(items: int, floor: float) -> int:
    """No look at a catalog of this size takes more."""
    slack = 1 - floor - 1 / _PLACES  # the lower end is rounded down
    first = max(_FEWEST, ceil(-log(_TAIL) / slack)) if slack > 0 else items
    return min(items, first * int(_GROWTH ** (LOOKS - 1)))


def next_size(counts: Freshness, floor: float) -> int | None:
    """To which the sample is to grow. None once it has passed, or has had its last look."""
    if counts.sampled and _passes(counts, floor):
        return None
    sizes = sample_sizes(counts.eligible, counts.items, floor)
    return next((size for size in sizes if size > counts.sampled), None)


def verdict(counts: Freshness, floor: float) -> Freshness:
    """After the last look. If it is not `trusted`, every skipped page has to be fetched."""
    return stated(counts if _passes(counts, floor) else replace(counts, skipped=0, trusted=False))


def _passes(counts: Freshness, floor: float) -> bool:
    """Bad hints must not pass just because the sample took most of a small catalog."""
    missed = counts.eligible * counts.stale / max(1, counts.sampled)
    return current_share(counts).low >= floor and missed <= (1 - floor) * counts.items


def current_share(counts: Freshness) -> Interval:
    """What was found stale has been fetched, so only the skipped items can still be."""
    skipped, sampled, stale = counts.skipped, counts.sampled, counts.stale
    eligible, items = counts.eligible, counts.items
    if not (stale <= sampled and skipped + sampled <= eligible <= items):
        raise ValueError("its freshness counts more items than there are")
    if not skipped:
        return ALL_CURRENT
    most = min(skipped, _most(eligible, sampled, stale) - stale)
    # Those that share a page with a sampled item were fetched too, and may be the stale ones.
    least = max(0, skipped - (_most(eligible, sampled, sampled - stale) - (sampled - stale)))
    likely = min(most, max(least, skipped * stale / max(1, sampled)))
    low = (items - most) * _PLACES // items / _PLACES
    high = 1 - least * _PLACES // items / _PLACES
    return Interval(round(1 - likely / items, 4), low, round(high, 4))


def _most(population: int, drawn: int, found: int) -> int:
    """The most of a kind that a population can hold, when a sample found so few of them."""
    possible = range(found, population - drawn + found + 1)

    def is_ruled_out(held: int) -> bool:
        return _at_most(population, held, drawn, found) < _TAIL

    return found + bisect_left(possible, True, key=is_ruled_out) - 1


def _at_most(population: int, held: int, drawn: int, found: int) -> float:
    """The hypergeometric lower tail, or a half if it is known to be far above any that matters."""
    if found * population >= held * drawn:
        return 0.5
    others = population - held
    ways = _choices(held, found) + _choices(others, drawn - found) - _choices(population, drawn)
    tail = term = exp(ways)
    for count in range(found, 0, -1):  # below the mean, the terms only fall
        term *= count * (others - drawn + count) / ((held - count + 1) * (drawn - count + 1))
        tail += term
        if term <= tail * 1e-12:
            break
    return tail


def _choices(among: int, chosen: int) -> float:
    return lgamma(among + 1) - lgamma(chosen + 1) - lgamma(among - chosen + 1)


def stated(counts: Freshness) -> Freshness:
    """Fills in all that follows from the counts. Seller and buyer both run this."""
    current, skipped = current_share(counts), counts.skipped
    found = f"{counts.stale:,} of {counts.sampled:,} drawn at random had changed or gave no answer"
    if skipped:
        said = (
            f"At least {percent(current.low)} of items are current. The pages of "
            f"{some(skipped, 'item')} were skipped on their hints; {found}."
        )
    elif counts.trusted:
        said = "No page was skipped on a hint."
    else:
        said = f"No page was skipped, as the hints failed their audit: {found}."
    return replace(counts, current=current, statement=said)


def shortfall(freshness: Freshness | None, floor: float | None) -> list[str]:
    if not freshness or floor is None or freshness.current.low >= floor:
        return []
    low = percent(freshness.current.low)
    return [f"As few as {low} of items may be current, and the floor is {exact_percent(floor)}."]
