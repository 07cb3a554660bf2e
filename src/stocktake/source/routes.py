"""The `[routes.NAME]` tables."""

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from msgspec import Meta, field
from msgspec.structs import asdict

from stocktake.source.fields import Field
from stocktake.source.table import Mistake, Table

_Count = Annotated[int, Meta(ge=1, le=2**53)]
_LISTING_KEYS = "params json form items link total next cursor page_size cap axes follow end_when"


class Axis(Table, frozen=True, kw_only=True):
    min: Any = None
    max: Any = None
    step: Any = None
    lower: Literal["inclusive", "exclusive"] = "inclusive"
    upper: Literal["inclusive", "exclusive"] = "inclusive"
    format: str | None = None  # of a date bound: "epoch", "epoch_ms" or a strftime pattern
    values: tuple[Any, ...] = ()
    url: str | None = None
    select: str | None = None
    listing: str | None = None  # takes the place of the route's address while the axis is in use
    always: bool = False

    def __post_init__(self) -> None:
        if self.is_range:
            for key in "min", "max":
                if getattr(self, key) is None:
                    raise Mistake(key, "is missing. A range needs both `min` and `max`.")
            if self.values or self.url:
                raise Mistake("", "is a range or a list of values, not both. Remove one.")
        elif not self.values and not self.select:
            raise Mistake("", "give `min` and `max`, or `values`, or a `url` and a `select`.")
        if any(isinstance(value, dict | list) for value in self.values):
            raise Mistake("values", "each must be text, a number, or true or false.")
        _check_address("url", self.url)
        _check_address("listing", self.listing)
        if self.listing and "?" in self.listing:
            raise Mistake("listing", "is an address with no query. Put the rest in `params`.")

    @property
    def is_range(self) -> bool:
        return self.min is not None or self.max is not None


class TotalSelector(Table, frozen=True, kw_only=True):
    select: str
    pattern: str | None = None


class Route(Table, frozen=True, kw_only=True):
    sitemap: str | None = None
    match: str | None = None
    files: str | None = None  # a pattern for the addresses of the child sitemaps to read
    file: str | None = None  # a list of addresses
    column: str | tuple[str, ...] = ()  # where they are in it
    host: str | None = None  # only its addresses belong to this source
    sheet: str | None = None
    encoding: str | None = None
    url: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    json: dict[str, Any] | None = None
    form: dict[str, Any] | None = None
    items: str | None = None
    link: str | None = None
    hint: str | tuple[str, ...] | None = None  # in a row; for a sitemap, "lastmod"
    total: str | TotalSelector | None = None
    next: str | None = None
    cursor: str | None = None
    first_page: Annotated[int, Meta(ge=0)] = 1
    page_size: _Count | None = None
    cap: _Count | None = None
    axes: dict[str, Axis] = field(default_factory=dict)
    follow: str | None = None
    # A route's own selectors. What one leaves unsaid comes from the field of that name.
    fields: dict[str, Field] = field(default_factory=dict)
    complete_when: str | None = None
    incomplete_when: str | None = None
    total_exact_when: str | None = None
    end_when: str | None = None
    budget: _Count | None = None  # requests
    list_only: bool = False  # its addresses are counted, not fetched; `key` reads the key from one
    key: str | None = None
    mechanism: str | None = None
    supplements: str | None = None  # a route whose keys it takes, and to whose total it adds
    # Of a list, and no keys of the file: each field's column and, once the list is read, the
    # sites that it names and its rows as JSON.
    columns: dict[str, str] = field(default_factory=dict, name="_columns")
    origins: tuple[str, ...] = field(default=(), name="_origins")
    rows: bytes = field(default=b"", name="_rows")

    def __post_init__(self) -> None:
        if [self.sitemap, self.url, self.file].count(None) != 2:
            raise Mistake("", "give either `url`, for a listing, or `sitemap`, or `file`.")
        for key in () if self.file else ("column", "host", "sheet", "encoding"):
            if getattr(self, key):
                raise Mistake(key, "belongs to a list of addresses. Add `file`, or remove it.")
        _check_address("sitemap", self.sitemap)
        _check_address("url", self.url)
        if self.sitemap:
            refuse_listing_keys(asdict(self), "a sitemap")
        elif not self.items:
            raise Mistake("items", 'is missing. Add a selector for the rows, such as "div.card".')
        if self.files is not None and not self.sitemap:
            raise Mistake("files", "belongs to a sitemap, and this is a listing. Remove it.")
        if self.json is not None and self.form is not None:
            raise Mistake("form", "a request has one body, `json` or `form`. Remove one.")
        if self.next and self.cursor:
            raise Mistake("cursor", "a route pages by `next` or by `cursor`. Remove one.")
        if self.hint is not None:
            self._check_hint()

    def _check_hint(self) -> None:
        if self.file or self.list_only or not (self.link or self.sitemap):
            problem = "spares item pages, so it belongs to a sitemap or a listing that has a `link`"
            raise Mistake("hint", f"{problem} and is not `list_only`. Remove it.")
        if self.sitemap and self.hint != "lastmod":
            raise Mistake("hint", 'a sitemap has only one. Write hint = "lastmod".')
        if not self.hint or (self.url and self.hint == "lastmod"):
            raise Mistake("hint", 'write a selector for a part of the row, such as "span.price".')

    @property
    def address(self) -> str:
        return self.sitemap or self.url or ""

    @property
    def address_columns(self) -> tuple[str, ...]:
        return (self.column,) if isinstance(self.column, str) else self.column


def refuse_listing_keys(route: dict[str, Any], kind: str, where: str = "") -> None:
    for key in _LISTING_KEYS.split():
        if route.get(key):
            raise Mistake(where + key, f"belongs to a listing, and this is {kind}. Remove it.")


def _check_address(key: str, address: str | None) -> None:
    if address is None or address.startswith("${env."):
        return
    try:
        parts = urlsplit(address)
        whole = parts.scheme in ("http", "https") and bool(parts.hostname)
    except ValueError:
        whole = False
    if not whole:
        raise Mistake(key, 'write a whole address, as in "https://shop.example/search".')
