"""An item as the ledger holds it, and what one run does to it."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct, field

from stocktake.model.observation import Layout, Reading, Reason, Unknown

Status: TypeAlias = Literal["live", "unseen", "gone", "out_of_scope"]
Verdict: TypeAlias = Literal["accepted", "rejected", "taken_back"]
RETIRED = "gone", "out_of_scope"  # the statuses that an export leaves out
# What hints that an item was removed: a 404 or 410, a page that is not the item's, or its absence
# from a complete listing.
Sign: TypeAlias = Literal["dead", "displaced", "absent"]

# An item's own page, a row of a listing or file, its bare name in a listing, a page or row that
# gave no reading of it, or a page that was not due.
Kind: TypeAlias = Literal["page", "row", "listed", "failed", "skipped"]
PAGE_RANK = -1  # it outranks every route
# Why a run has no value for a field: it is empty on evidence, is optional and was not shown, could
# not be observed, or was not due.
Gap: TypeAlias = Literal["empty", "not_shown", "unknown", "not_due"]
Gaps: TypeAlias = tuple[tuple[str, Gap], ...]  # by field


class Confirmation(Struct, frozen=True, gc=False, array_like=True):
    run: int
    at: float  # when the source said it, or else when that run began
    evidence: int


class Hold(Struct, frozen=True, omit_defaults=True):
    """A change that a gate kept from being written."""

    value: Any
    cause: str  # a gate's
    seen: Confirmation
    currency: str | None = None
    rejected: bool = False
    correction: bool = False  # the parser changed, not the site
    since: Confirmation | None = None  # its first sighting, if there have been more
    sightings: int = 1
    lessons: dict[str, Any] = field(default_factory=dict)  # by gate, should a review accept it


class Flags(Struct, omit_defaults=True):
    """Whatever is irregular about an item. For most items, most of the time, nothing is."""

    unknown: dict[str, Reason] = field(default_factory=dict)  # not confirmed by the latest run
    # For values whose latest confirmation is not the item's latest page or row.
    confirmed: dict[str, Confirmation] = field(default_factory=dict)
    held: dict[str, Hold] = field(default_factory=dict)
    # For fields on which sightings last disagreed: the rank of the one that won.
    disputed: dict[str, int] = field(default_factory=dict)
    # None says that every full run since this was written has seen the item, which is what lets
    # an unchanged run write no history.
    seen_at: float | None = None
    unlisted_since: float | None = None
    sign: Sign | None = None
    vanished: bool = False  # with nearly everything else, so its removal waits for review
    excluded: bool = False  # by a change of scope that waits for review
    absent: bool = False  # or on its way out, so its unknowns are no failure to observe


class Item(Struct, gc=False):
    key: str
    values: dict[str, Any]  # accepted values; a missing one has no entry
    status: Status = "live"
    segment: str = ""
    address: str | None = None  # its own page
    currencies: dict[str, str] | None = None
    flags: Flags | None = None
    last: Confirmation | None = None  # its latest complete page or row
    number: int = -1  # its place in `Presence`, once it is stored
    routes: int = 0  # one bit for each route that listed it in the latest run

    def confirmation(self, name: str) -> Confirmation | None:
        """When a field was last observed completely."""
        flags = self.flags
        if flags is None:
            return self.last
        return flags.confirmed.get(name, None if name in flags.unknown else self.last)


class Sighting(Struct, gc=False):
    """One page or row that spoke of an item in this run, or failed to."""

    key: str  # "" until `identify` names it
    kind: Kind
    routes: int = 0  # one bit for each route that led to it
    evidence: int | None = None
    digest: int = 0
    said_at: float | None = None  # when the source said it, if that was not just now
    reading: Reading | None = None
    failure: Unknown | None = None
    address: str | None = None  # the item's page
    http_status: int | None = None
    redirected: bool = False
    position: int | None = None  # in its route's order

    @property
    def rank(self) -> int:
        """Whose word counts first: the page's, then each route's in the order of the file."""
        return PAGE_RANK if self.kind == "page" else self.routes.bit_length() - 1

    @property
    def layout(self) -> Layout | None:
        return self.reading.layout if self.reading else None


class Profile(Struct, frozen=True, gc=False, array_like=True):
    """All that the gates and the coverage ask of an unchanged item. Many items share one."""

    status: Status
    segment: str
    gaps: Gaps = ()  # every other field had a value
    layout: Layout | None = None
    sold_out: bool = False


class Entry(Struct, omit_defaults=True):
    """What happened to an item in one run. Its values and flags are stored beside this."""

    new: bool = False  # then every value is a change from nothing
    changed: dict[str, Any] = field(default_factory=dict)  # field -> the previous value
    corrected: list[str] = field(default_factory=list)  # of those, the ones that a parser caused
    failure: Unknown | None = None  # a failed page, which stands for every unknown not named below
    unknown: dict[str, Unknown] = field(default_factory=dict)
    evidence: dict[str, int] = field(default_factory=dict)  # where not the entry's own
    currencies: dict[str, str] = field(default_factory=dict)  # the previous ones, if they changed
    was: Status | None = None  # the status before, if it changed
    verdicts: dict[str, Verdict] = field(default_factory=dict)  # a person's, on held changes

    def moves(self, status: Status) -> bool:
        """Whether the item, which now has this status, entered or left the export."""
        return self.new or (self.was is not None and (self.was in RETIRED or status in RETIRED))


class Outcome(Struct, gc=False):
    """An item as it is to be stored."""

    item: Item
    entry: Entry | None = None  # None when history has nothing to add
    evidence: int | None = None
    # A verdict or a revert gives none of the rest, and so the next run decides the item again.
    profile: Profile | None = None
    digest: int = 0  # the same one in a later run means the same outcome
    as_stored: bool = False  # but for its latest confirmation


class Past(Struct, gc=False):
    """An item as one run left it."""

    key: str
    run: int
    status: Status
    values: dict[str, Any]
    currencies: dict[str, str] | None
    flags: Flags | None
    evidence: int | None
    entry: Entry

    def evidence_of(self, name: str | None) -> int | None:
        return self.entry.evidence.get(name or "", self.evidence)
