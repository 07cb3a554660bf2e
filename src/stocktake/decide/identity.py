"""Which item each page and row is about, and which items a failed address leaves unobserved."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Protocol

from msgspec import Struct, field
from msgspec.structs import replace

from stocktake.model.items import Sighting
from stocktake.model.observation import Unknown
from stocktake.model.staged import Asked, digest_of
from stocktake.model.statuses import is_dead_link

_NOT_SHOWN = {
    "read": Unknown("wrong_item", "its address shows another item"),
    "capped": Unknown("partial", "its parent's list of variants may be cut short"),
}


class Directory(Protocol):
    """What the ledger and the rest of this run say. Only an unusual page needs to ask."""

    def keys_at(self, address: str) -> set[str]: ...
    def addresses_of(self, key: str) -> set[str]: ...


class Unread(Struct):
    """The listed addresses that gave no item, and at which none is known."""

    reasons: Counter[str] = field(default_factory=Counter)  # of the missed ones
    dead_links: int = 0
    other_pages: int = 0
    # By the mask of the routes that listed them.
    missed: Counter[int] = field(default_factory=Counter)
    not_items: Counter[int] = field(default_factory=Counter)  # dead links and other pages

    def add(self, asked: Asked, failure: Unknown, sitemaps: int) -> bool:
        """Whether it was missed. `sitemaps` is the mask of those routes, which name any page."""
        is_dead = is_dead_link(asked.http_status, failure)
        if is_dead or (asked.outcome == "other_kind" and not asked.routes & ~sitemaps):
            self.dead_links += is_dead
            self.other_pages += not is_dead
            self.not_items[asked.routes] += 1
            return False
        self.reasons[failure.reason] += 1
        self.missed[asked.routes] += 1
        return True


def identify(
    asked: Asked, found: Sequence[Sighting], known: Collection[str], directory: Directory
) -> list[Sighting]:
    """The sightings of one address, each with its key.

    `found` are its page's readings and the rows that link to it. `known` are the keys of the items
    that the ledger has there.
    """
    rows = [one for one in found if one.kind == "row"]
    expected = {*known, *(row.key for row in rows if row.key)}
    pages = [replace(one, routes=asked.routes) for one in found if one.kind == "page"]
    pages = _own(asked, pages, expected, directory)
    shown = {page.key for page in pages}
    missing = expected - shown if asked.outcome else set()
    unobserved = _named([_unobserved(asked, shown, directory)], missing) if missing else []
    return [*pages, *unobserved, *_named(rows, shown | missing)]


def _named(sightings: Sequence[Sighting], keys: Collection[str]) -> list[Sighting]:
    """A row and the page that it links to are one item, and only one of them need show the key."""
    keyless = [replace(one, key=key) for one in sightings if not one.key for key in sorted(keys)]
    return [one for one in sightings if one.key] + keyless


def _own(
    asked: Asked, pages: list[Sighting], expected: set[str], directory: Directory
) -> list[Sighting]:
    """Without the item that a known item's redirect or recheck happened to land on."""
    is_nameless = any(page.redirected and not page.key for page in pages)
    # Where pages show no key, a redirect to another item is known only by its address.
    if is_nameless and directory.keys_at(asked.landed_at or "") - expected:
        pages = [page for page in pages if page.key]
    pages = _named(pages, expected)
    if expected and expected.isdisjoint(page.key for page in pages):
        return [page for page in pages if page.routes and not page.redirected]
    return pages


def _unobserved(asked: Asked, shown: set[str], directory: Directory) -> Sighting:
    if asked.outcome == "not_due":
        digest = digest_of(b"skipped")
        return Sighting("", "skipped", asked.routes, None, digest, address=asked.address)
    # The address now belongs to an item that has no other, so listing it lists that one alone.
    is_taken_over = (
        asked.outcome == "read"
        and not asked.redirected
        and any(directory.addresses_of(key) <= {asked.address} for key in shown)
    )
    routes = 0 if is_taken_over else asked.routes
    failed = Sighting("", "failed", routes, asked.evidence, digest_of(b"failed"))
    failed.failure = _NOT_SHOWN.get(asked.outcome or "", asked.failure)
    failed.address, failed.http_status = asked.address, asked.http_status
    failed.redirected = asked.redirected
    return failed
