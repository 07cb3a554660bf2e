"""The `[contract]` and `[probe]` tables."""

from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta, field

from stocktake.source.table import Mistake, Table, check_duration

MAX_ID = 2**62


class Contract(Table, frozen=True, kw_only=True):
    floor: float | None = None
    field_floor: float = 0.95
    segment_floor: float | None = None
    current_floor: float = 0.98
    min_routes: Annotated[int, Meta(ge=1)] = 2
    written_max_age: str | None = field(default=None, name="max_age")
    written_max_page_age: str | None = field(default=None, name="max_page_age")
    cadence: str | None = None
    remedy: str | None = None
    rough_size: Annotated[int, Meta(ge=1, le=MAX_ID)] | None = None
    sentinel_panel: Annotated[int, Meta(ge=0, le=10_000)] = 50

    def __post_init__(self) -> None:
        check_duration("max_age", self.max_age)
        check_duration("max_page_age", self.max_page_age)
        for key in "floor", "field_floor", "segment_floor", "current_floor":
            share = getattr(self, key)
            if share is not None and not 0 <= share <= 1:
                raise Mistake(key, f"{share:g} is not a share from 0 to 1. For 95%, write 0.95.")

    @property
    def max_age(self) -> str:
        return "8d" if self.written_max_age is None else self.written_max_age

    @property
    def max_page_age(self) -> str:
        """The longest that a hint may spare a page. Whoever states `max_age` means this too."""
        written = self.written_max_page_age, self.written_max_age
        return next((span for span in written if span is not None), "30d")


class Probe(Table, frozen=True, kw_only=True):
    url: str  # with ${id}
    min: Annotated[int, Meta(ge=0, le=MAX_ID)]
    max: Annotated[int, Meta(ge=0, le=MAX_ID)]
    size: Annotated[int, Meta(ge=10, le=100_000)] = 400  # live items to draw
    budget: Annotated[int, Meta(ge=10, le=10_000_000)] | None = None  # ids to try at most
    digits: Annotated[int, Meta(ge=0, le=40)] = 0  # pad an id with zeros to this width
    # Where the ids also name items outside the scope: the values that an item in scope has.
    where: dict[str, tuple[str | int | bool, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.url.startswith(("http://", "https://")) or "${id}" not in self.url:
            raise Mistake("url", 'write an item\'s address, as in "https://shop.example/p/${id}".')
        if "${id}" in urlsplit(self.url).netloc:
            raise Mistake("url", "${id} belongs in the path or the query, not in the host.")
        if self.max < self.min:
            raise Mistake("max", f"{self.max} is below `min`, which is {self.min}.")

    def address(self, number: int) -> str:
        return self.url.replace("${id}", str(number).zfill(self.digits))

    @property
    def most_ids(self) -> int:
        """By default, enough for a range in which one id in 50 is live."""
        return self.budget or 50 * self.size
