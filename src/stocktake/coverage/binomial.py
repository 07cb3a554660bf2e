"""The exact interval of a share, after Clopper and Pearson (1934)."""

from functools import lru_cache
from math import exp, lgamma, log, log1p

from stocktake.coverage.roots import crossing
from stocktake.model.coverage import Interval

_TAIL = 0.025


def clopper_pearson(hits: int, draws: int) -> Interval:
    return Interval(hits / draws, _lower_end(hits, draws), 1 - _lower_end(draws - hits, draws))


def is_surprising(hits: int, draws: int, share: float, chance: float) -> bool:
    """Whether so many hits, or more, are less likely than `chance` at this share."""
    return hits > share * draws and _at_least(hits, draws, share) < chance


@lru_cache(maxsize=4096)
def _lower_end(hits: int, draws: int) -> float:
    if not hits:
        return 0.0
    return crossing(lambda share: _at_least(hits, draws, share) - _TAIL, 0, hits / draws, 1e-9)


def _at_least(hits: int, draws: int, share: float) -> float:
    """The binomial's upper tail. Its terms only fall, as `hits` is above the mean."""
    ways = lgamma(draws + 1) - lgamma(hits + 1) - lgamma(draws - hits + 1)
    tail = term = exp(ways + hits * log(share) + (draws - hits) * log1p(-share))
    for count in range(hits, draws):
        term *= (draws - count) / (count + 1) * share / (1 - share)
        tail += term
        if term <= tail * 1e-12:
            break
    return tail
