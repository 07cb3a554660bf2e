"""How current a catalog is, after a run that skipped pages on their hints."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct, field

from stocktake.model.coverage import Interval

Count: TypeAlias = Annotated[int, Meta(ge=0, le=10**9)]  # checked when a contract is read
# Why a hinted page is fetched: no item is known there, its hint is not the one it was read under,
# a value of it is unknown or held, it was read too long ago, or the run ignores hints.
Due: TypeAlias = Literal["new", "hint", "unknown", "age", "full"]
ALL_CURRENT = Interval(1.0, 1.0, 1.0)


class Freshness(Struct, frozen=True, kw_only=True):
    """It counts items. One is current unless its page has changed and no `_unknown` says so."""

    skipped: Count = 0  # listed, and their pages not fetched
    sampled: Count = 0  # drawn at random from the `eligible` ones, and fetched
    stale: Count = 0  # of those, the ones that had changed, or could not be read
    current: Interval = ALL_CURRENT  # as a share of `items`
    eligible: Count = 0  # their hints said that nothing had changed
    items: Count = 0  # known before the run and listed in it, but for those whose due page failed
    due: dict[Due, Count] = field(default_factory=dict)  # pages, and not items
    trusted: bool = True  # if not, the audit failed and the rest were fetched
    statement: str = ""


class Cost(Struct, frozen=True):
    """What a run is expected to take. The seconds are at the pace that the site allows."""

    requests: int  # to read every page
    seconds: float
    daily_requests: int  # of a daily run after the first; fewer with hints
    daily_seconds: float
    is_least: bool = False  # the catalog may be larger than what was seen of it
