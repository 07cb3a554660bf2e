"""How complete a collection is, the counts that this follows from, and what is watched."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct, field

# The bounds are checked when a contract is read, since its counts come from someone else.
Count: TypeAlias = Annotated[int, Meta(ge=0, le=2**62 + 1)]
Share: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
_Draws: TypeAlias = Annotated[int, Meta(ge=0, le=1_000_000)]
Grade: TypeAlias = Literal[
    "measured", "corroborated", "cross_checked", "assumed", "refused", "unmeasured"
]
# Capture histories: how many items were on exactly these lists. Bit i of a key is list i.
Cells: TypeAlias = dict[Annotated[int, Meta(ge=1, lt=2**32)], Count]


class Interval(Struct, frozen=True):
    estimate: int | float
    low: int | float
    high: int | float


class Thirds(Struct, frozen=True):
    """How many items of a list's first and last third, each of `size`, another list also has."""

    size: Count
    first: Count
    last: Count


class Draws(Struct, frozen=True):
    """Of the live items that a random probe drew, how many had been collected already."""

    live: _Draws = 0
    collected: _Draws = 0


class ProbeCounts(Struct, frozen=True, kw_only=True):
    draws: Draws
    id_range: Count
    tried: Count = 0
    failed: _Draws = 0  # ids that gave no answer; they are among the live and not the collected
    added: Count = 0  # items that only the probe found; they are delivered, but earn no credit
    by_parent: bool = False  # an id names a family of variants
    segments: dict[str, Draws] = field(default_factory=dict)


class SegmentCounts(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One segment's delivered items."""

    cells: Cells = field(default_factory=dict)
    unlisted: Count = 0  # on no list, and read at their own address
    sold_out: Count = 0  # dropped from the site's listings and its total, with their pages still up
    unseen: Count = 0  # delivered, though this run neither listed nor read them; not in `seen`
    stale: Count = 0  # delivered and listed, though their addresses deny them; not in `seen`
    left_out: Count = 0  # unseen for so long that a delivery drops them
    claimed: Count | None = None

    @property
    def listed(self) -> int:
        return sum(self.cells.values())

    @property
    def seen(self) -> int:
        return self.listed + self.unlisted + self.sold_out


class Counts(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """All that a statement of coverage is computed from, so that a buyer can compute it again."""

    lists: tuple[str, ...] = ()  # routes that share a mechanism are one list
    segments: dict[str, SegmentCounts] = field(default_factory=dict)  # "" if there are none
    unread: Cells = field(default_factory=dict)  # listed and never read, so missed
    total: Count | None = None  # the site's exact count
    parents: Count | None = None  # the site's count, where `total` is that scaled up to variants
    rough_size: Count | None = None
    thirds: dict[str, Thirds] = field(default_factory=dict)  # by list
    probe: ProbeCounts | None = None
    own_list: bool = False  # the scope is the user's own list of addresses, so its size is known
    hours_apart: float = 0.0  # the longest wait between one list's end and another's start
    unresolved: tuple[str, ...] = ()  # slices that could not be listed to their end

    @property
    def seen(self) -> int:
        return sum(segment.seen for segment in self.segments.values())

    @property
    def unseen(self) -> int:
        return sum(segment.unseen for segment in self.segments.values())

    @property
    def stale(self) -> int:
        return sum(segment.stale for segment in self.segments.values())


class OverlapCheck(Struct, frozen=True, kw_only=True):
    """The overlap that the lists have, against that of independent lists of a rough size."""

    verdict: Literal["passed", "too_high", "too_low", "not_checked"] = "not_checked"
    observed: int | None = None
    expected: float | None = None
    ratio: float | None = None
    rough_size: int | None = None
    message: str = ""


class SegmentCoverage(Struct, frozen=True, kw_only=True):
    seen: int
    claimed: int | None = None
    completeness: Interval | None = None
    grade: Grade = "unmeasured"


SentinelState: TypeAlias = Literal["listed", "unlisted", "sold_out", "unseen", "gone", "never_seen"]


class Group(Struct, frozen=True):
    """Items that stand alike after a run."""

    segment: str
    routes: int  # one bit for each route that listed them
    status: str
    sold_out: bool
    count: int = 1
    refuted: bool = False  # their own addresses gave "not found", or another item

    @property
    def state(self) -> SentinelState:
        if self.status not in ("live", "unseen"):
            return "gone"
        if self.routes:
            return "listed"
        return "unseen" if self.status == "unseen" else "sold_out" if self.sold_out else "unlisted"


class Sentinel(Struct, frozen=True, kw_only=True):
    key: str
    segment: str | None = None
    named: bool = False  # by the user; the others are chosen at random
    state: SentinelState = "listed"


class SentinelCheck(Struct, frozen=True, kw_only=True):
    checked: int = 0
    found: int = 0
    # The chance of an alarm, by the share of the catalog that is lost at random: {"5%": 0.92}.
    power: dict[str, Share] = field(default_factory=dict)
    items: tuple[Sentinel, ...] = ()


class Coverage(Struct, frozen=True, kw_only=True):
    grade: Grade = "unmeasured"
    seen: int = 0
    size: Interval | None = None
    completeness: Interval | None = None
    segments: dict[str, SegmentCoverage] = field(default_factory=dict)
    reason: str | None = None  # why there is no figure
    refuted: bool = False  # known items that are live and on no route belie the estimate
    next_step: str | None = None  # the evidence that would give one, or a stronger one
    statement: str = ""
    population: str = ""  # what the percentage is of, such as "the items the site counts"
    caveats: tuple[str, ...] = ()
    claimed: int | None = None  # the site's count
    sitemap: int | None = None  # the sitemap's count, less its dead links
    chapman: Interval | None = None  # the textbook size, from the two longest lists
    if_independent: Interval | None = None  # the size, were the lists independent
    overlap_check: OverlapCheck = field(default_factory=OverlapCheck)
    sentinels: SentinelCheck | None = None
    counts: Counts = field(default_factory=Counts)


class Mark(Struct, frozen=True, array_like=True):
    """A segment in one run."""

    listed: int = 0  # with those that left the listings because they sold out
    unlisted: int = 0  # on no list, though their pages are live
    unseen: int = 0
    sold_out: int = 0  # of `listed`


class SegmentWatch(Struct, frozen=True, kw_only=True, omit_defaults=True):
    last: Mark = Mark()
    pinned: Mark = Mark()
    steps: tuple[int, ...] = ()  # the latest changes from one ordinary run to the next
    sightings: int = 0  # of a drop that is not explained, in a row
    low: int = 0  # the count at which it was told


class RatioWatch(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """ln(found / claimed) of one route's accepted runs."""

    latest: tuple[float, ...] = ()
    pinned: tuple[float, ...] = ()  # the first few


class Watch(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the standing watch remembers between runs. It is stored, so all fields have defaults."""

    subject: str = ""  # the scope and the segment field that these counts are of
    segments: dict[str, SegmentWatch] = field(default_factory=dict)
    whole: SegmentWatch | None = None  # their sum, where there are several
    ratios: dict[str, RatioWatch] = field(default_factory=dict)  # by route
    panel: tuple[str, ...] = ()  # the keys of the chosen sentinels


class Forecast(Struct, frozen=True, kw_only=True):
    """What two independent routes of these sizes would show."""

    first: int
    second: int
    requests: tuple[int, int] | None = None
    overlap: float
    found: int
    margin: float | None  # of the size, as a share of it; None if the overlap is too small
    completeness: Interval | None


class ProbeForecast(Struct, frozen=True, kw_only=True):
    size: int
    requests: int
    completeness: Interval
    best_low: float  # the lower end if the probe finds no miss


class Plan(Struct, frozen=True, kw_only=True):
    size: int
    routes: tuple[Forecast, ...] = ()
    probes: tuple[ProbeForecast, ...] = ()
    warnings: tuple[str, ...] = ()
