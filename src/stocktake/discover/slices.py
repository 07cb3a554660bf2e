"""A slice is one query of a route. Dividing it along an axis gives narrower ones."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from stocktake.discover.axes import Band
from stocktake.discover.keys import Keys
from stocktake.model.pages import Total

# Why a slice's walk stopped. The first three resolve it.
Verdict: TypeAlias = Literal[
    "total",  # its distinct keys reached an exact total
    "end",
    "split",  # narrower slices stand for it
    "cap",
    "round",  # a round number, which may be a cap
    "more",  # the site shows a way on that could not be followed
    "shrunk",  # it was longer, and now ends where a new cap would end it
    "moved",  # rows repeated, so others may have been skipped
    "short",  # a real end, below the total
    "gap",  # its narrower slices miss some of it
    "error",  # the site answered with one, which may be its way of ending
    "failed",  # a page was not had, or not whole
    "stuck",  # the paging does not advance
    "empty",
    "limit",
    "unfinished",
]
RESOLVED = ("total", "end", "split")
WALLED = ("cap", "round", "more", "shrunk")  # narrower slices may reach the rest
_SAMPLE_LIMIT = 2_000


@dataclass(slots=True, eq=False)
class Division:
    axis: str
    parts: list["Slice"]
    unmet: set[bytes]  # the parent's rows that no part has shown yet
    # Made to find a last few rows, so it is dropped when the parent reaches its total.
    remedial: bool = False

    def __post_init__(self) -> None:
        for part in self.parts:
            part.made_by = self


@dataclass(slots=True, eq=False)
class Slice:
    filters: dict[str, Any]  # axis -> a Band, or one value
    parent: "Slice | None" = None
    address: str | None = None  # of a followed category
    plan: dict[str, Any] | None = None  # how the last run divided it
    made_by: Division | None = None
    keys: Keys = field(default_factory=Keys)  # found by it or under it
    found: int = 0
    total: Total | None = None
    most_claimed: int = 0  # by any of its passes
    first_page: frozenset[bytes] = frozenset()
    shown: dict[str, list[Any]] = field(default_factory=dict)  # axis -> its rows' values
    links: dict[str, None] = field(default_factory=dict)  # categories that its pages name
    divisions: list[Division] = field(default_factory=list)
    misled: bool = False  # it holds far more than the sample that it was cut from foretold
    verdict: Verdict = "unfinished"
    detail: str = ""
    shortfall: int = 0  # rows claimed that two clean passes did not show
    # (first step, rows) of a few stretches of its band, along which the next plan may be cut.
    profile: list[tuple[int, float]] = field(default_factory=list)
    walked: int = 0  # distinct keys of its own last walk
    may_be_capped: bool = False  # its end is believed, but a cap would look the same
    pages: int = 0
    passes: int = 0

    def add(self, keys: set[bytes]) -> None:
        node: Slice | None = self
        while node:
            if node.verdict == "unfinished" or not node.parent:
                node.keys.add(keys)
                node.found = len(node.keys)
            if node.made_by and node.made_by.unmet:
                node.made_by.unmet -= keys
            node = node.parent

    def sample(self, values: dict[str, list[Any]]) -> None:
        for axis, shown in values.items():
            if len(kept := self.shown.setdefault(axis, [])) < _SAMPLE_LIMIT:
                kept += shown

    def settle(self, verdict: Verdict, detail: str = "") -> None:
        self.verdict, self.detail = verdict, detail
        self.shown, self.first_page = {}, frozenset()
        if self.parent:
            self.keys = Keys()

    def band(self, axis: str, whole: Band) -> Band:
        band: Band = self.filters.get(axis, whole)
        return band

    @property
    def missing(self) -> int:
        """Rows that the site claims and that were not found."""
        if self.total is None or self.total.kind == "approximate":
            return 0
        return max(0, self.total.count - self.found)

    @property
    def is_needless(self) -> bool:
        """Whether the gap that it was made to close is closed."""
        node = self
        while node.parent:
            if node.made_by and node.made_by.remedial and not node.parent.missing:
                return True
            node = node.parent
        return False

    def leaves(self) -> list["Slice"]:
        """The slices that stand for this one, with itself if it has a verdict of its own."""
        if not self.divisions:
            return [self]
        parts = [leaf for part in self.divisions[-1].parts for leaf in part.leaves()]
        if self.verdict == "total":
            return [leaf for leaf in parts if leaf.verdict in RESOLVED] or [self]
        # Until they are reconciled, parts that are all resolved may still leave a gap.
        waits = self.verdict == "unfinished" and any(p.verdict not in RESOLVED for p in parts)
        return parts if self.verdict == "split" or waits else [*parts, self]
