"""An item as the ledger holds it, and what one run does to it."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct, field

from stocktake.model.observation import Layout, Reading, Reason, Unknown

Status: TypeAlias = Literal["live", "unseen", "gone", "out_of_scope"]
RETIRED = "gone", "out_of_scope"  # the statuses that an export leaves out
# What hints that an item was removed: a 404 or 410, a page that is not the item's, or its absence
# from a complete listing.
Sign: TypeAlias = Literal["dead", "displaced", "absent"]

# Where a sighting came from. Rows of a listing count from 0, by their route's place in the file.
PAGE = -1
FAILED_PAGE = -2
PAGE_NOT_DUE = -3


class Confirmation(Struct, frozen=True, gc=False, array_like=True):
    run: int
    at: float  # when that run began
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


class Standing(Struct, omit_defaults=True):
    """Whatever is irregular about an item. For most items, most of the time, nothing is."""

    unknown: dict[str, Reason] = field(default_factory=dict)  # not confirmed by the latest run
    # For values whose latest confirmation is not the item's latest page or row.
    confirmed: dict[str, Confirmation] = field(default_factory=dict)
    held: dict[str, Hold] = field(default_factory=dict)
    misses: dict[str, int] = field(default_factory=dict)  # complete pages in a row without a value
    # For fields on which sightings last disagreed: the origin that won.
    disputed: dict[str, int] = field(default_factory=dict)
    # None says that every full run since this was written has seen the item, which is what lets
    # an unchanged run write no history.
    seen_at: float | None = None
    unlisted_since: float | None = None
    sign: Sign | None = None
    vanished: bool = False  # with nearly everything else, so its removal waits for review
    excluded: bool = False  # by a change of scope that waits for review


class Item(Struct, gc=False):
    key: str
    values: dict[str, Any]  # accepted values; a missing one has no entry
    status: Status = "live"
    segment: str = ""
    address: str | None = None  # its own page
    currencies: dict[str, str] | None = None
    standing: Standing | None = None
    last: Confirmation | None = None  # its latest complete page or row

    def confirmation(self, name: str) -> Confirmation | None:
        """When a field was last observed completely."""
        standing = self.standing
        if standing is None:
            return self.last
        return standing.confirmed.get(name, None if name in standing.unknown else self.last)


class Sighting(Struct, gc=False):
    """One page or row that spoke of an item in this run, or failed to."""

    origin: int
    routes: int  # one bit for each route that led to it
    evidence: int | None
    reading: Reading | None = None
    layout: Layout | None = None
    address: str | None = None
    failure: Unknown | None = None
    http_status: int | None = None
    redirected: bool = False


class Case(Struct, gc=False):
    """An item that needs deciding: it is new, or differs from what was accepted, or is missing."""

    key: str
    item: Item | None
    sightings: list[Sighting]
    digest: int | None = None  # of all its sightings


class Entry(Struct, omit_defaults=True):
    """What happened to an item in one run. Its values and standing are stored beside this."""

    new: bool = False  # then every value is a change from nothing
    changed: dict[str, Any] = field(default_factory=dict)  # field -> the previous value
    corrected: list[str] = field(default_factory=list)  # of those, the ones that a parser caused
    failure: Unknown | None = None  # a failed page, which stands for every unknown not named below
    unknown: dict[str, Unknown] = field(default_factory=dict)
    evidence: dict[str, int] = field(default_factory=dict)  # where not the entry's own
    currencies: dict[str, str] = field(default_factory=dict)  # the previous ones, if they changed
    was: Status | None = None  # the status before, if it changed


class Outcome(Struct, gc=False):
    """An item as it is to be stored."""

    item: Item
    entry: Entry | None = None  # None when history has nothing to add
    evidence: int | None = None
    routes: int = 0
    # The same digest in a later run means the same outcome, so that run need not decide again.
    digest: int | None = None
    # A letter per field of the source: v has a value, - has none, ? is unknown, . was not due.
    shape: str = ""


class Past(Struct, gc=False):
    """An item as one run left it."""

    key: str
    run: int
    status: Status
    values: dict[str, Any]
    standing: Standing | None
    evidence: int | None
    entry: Entry

    def evidence_of(self, name: str | None) -> int | None:
        return self.entry.evidence.get(name or "", self.evidence)
