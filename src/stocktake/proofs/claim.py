"""What `proof.json` holds."""

from typing import Any, Literal

from msgspec import Struct, field

CLAIM = "proof.json"


class Citation(Struct, kw_only=True, omit_defaults=True):
    """A reply. If it has a `page`, that file of the proof is its body."""

    role: Literal["read", "confirmed", "names_the_item"]
    run: int
    observed_at: str
    source_url: str | None = None
    http_status: int | None = None
    content_hash: str | None = None
    page: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    route: str | None = None  # if it is a page of a listing


class Proof(Struct, kw_only=True):
    format: Literal[1] = 1
    stocktake: str
    source: str
    key: str
    field: str
    value: Any
    currency: str | None = None
    run: int  # the value is as this run left it
    as_of: str
    confirmed: bool  # by the last collection up to then
    statement: str  # which page stands for that day, and what confirmed it
    evidence: list[Citation]
    rule: dict[str, Any]  # the tables of a source file that read the value
