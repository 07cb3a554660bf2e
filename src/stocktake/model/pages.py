"""What reading an item's page or a listing gives."""

from typing import Literal

from msgspec import Struct, field

from stocktake.model.observation import Reading, Unknown, Value


class ItemPage(Struct, gc=False):
    """An item's own page: one reading, one per variant, or none and a failure."""

    readings: list[Reading] = field(default_factory=list)
    failure: Unknown | None = None
    other_kind: bool = False  # a healthy page that yields no key, such as "About us"
    variants_capped: bool = False  # the list of variants may be cut short, so it retires none
    retry: bool = False  # asking again could give more: a bad page or an unread required field


class Total(Struct, frozen=True):
    """The count that a site claims for a query."""

    count: int
    kind: Literal["exact", "at_least", "approximate"] = "exact"


class Listing(Struct):
    """One page of a route: a listing, a sitemap or a list of facet values."""

    # One per row that names an item, in the page's order: its link if the route has links,
    # otherwise its key (its parent's first key, with variants).
    ids: list[str] = field(default_factory=list)
    rows: int = 0  # rows matched, those with no id included
    passed_over: list[str] = field(default_factory=list)  # links of rows that `match` left out
    links: list[str] = field(default_factory=list)  # item addresses, absolute and canonical
    hints: list[str] = field(default_factory=list)  # of the links, if the route has a `hint`
    readings: list[Reading] = field(default_factory=list)  # the fields that rows carry
    encoded: tuple[list[str], list[bytes]] | None = None  # in their place, once only to be stored
    reading_links: list[str] = field(default_factory=list)  # each reading's link, if rows link
    variants_capped: list[str] = field(default_factory=list)  # ids whose variants may be cut short
    axis_values: dict[str, list[Value]] = field(default_factory=dict)  # of the rows that show one
    total: Total | None = None
    next_url: str | None = None
    cursor: Value | None = None
    cursor_null: bool = False  # the reply said that there is no cursor, rather than omitting it
    ended: bool = False  # `end_when` matched, even on an error reply
    follow: list[str] = field(default_factory=list)  # child sitemaps or categories
    facet_values: list[Value] = field(default_factory=list)
    failure: Unknown | None = None  # a partial reply may still carry rows
    retry: bool = False
