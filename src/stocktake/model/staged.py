"""What a collector hands to the ledger, in the form in which it is stored."""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Literal, TypeAlias

from msgspec import Struct, field
from xxhash import xxh3_64_intdigest

from stocktake.model.items import Kind
from stocktake.model.observation import Reading, Unknown, encode_json

Packed: TypeAlias = tuple[str, int, bytes]  # a reading's key, digest and JSON
# `capped` is read, with a list of variants that may be cut short.
PageOutcome: TypeAlias = Literal["read", "capped", "failed", "other_kind", "not_due"]


def digest_of(data: bytes, salt: int = 0) -> int:
    """62 bits, which every database stores as an integer."""
    return xxh3_64_intdigest(data, salt) >> 2


def digests_of(many: Iterable[bytes], salt: int) -> list[int]:
    return [digest >> 2 for digest in map(xxh3_64_intdigest, many, repeat(salt))]


def encoded(readings: list[Reading]) -> tuple[list[str], list[bytes]]:
    """Their keys, and their JSON."""
    return [reading.key for reading in readings], list(map(encode_json, readings))


class Packer:
    """Equal digests mean the same reading, at the same address, under the same rules."""

    def __init__(self, salt: int, hide: Callable[[bytes], bytes] | None = None) -> None:
        self.salt, self._hide = salt, hide

    def stored_key(self, key: str) -> str:
        return self._hide(key.encode()).decode() if self._hide else key

    def pack(self, readings: list[Reading], address: str | None = None) -> list[Packed]:
        return self.pack_encoded(*encoded(readings), address)

    def pack_encoded(
        self,
        keys: list[str],
        bodies: list[bytes],
        address: str | None = None,
        digests: Sequence[int] = (),
    ) -> list[Packed]:
        salt = digest_of(address.encode(), self.salt) if address else self.salt
        if self._hide:
            keys, bodies = list(map(self.stored_key, keys)), list(map(self._hide, bodies))
        digests = digests or digests_of(bodies, salt)
        return list(zip(keys, digests, bodies, strict=True))


class Capture(Struct, gc=False):
    """A reply, or the lack of one, as evidence. It holds no secret."""

    observed_at: float
    url: str | None = None
    status: int | None = None
    hash: str | None = None
    body: bytes | None = None  # to archive; None if there is none, or the archive has it
    headers: dict[str, str] | None = None  # those needed to read the body again
    route: str | None = None  # the route that it is a listing of
    compressed: bool = False  # `body` is: by the site as gzip, or against the run's sibling page
    age: float = 0.0  # seconds for which a cache had kept the reply
    file: str | None = None  # that it was ingested from


class Batch(Struct, gc=False):
    """Sightings that share their evidence. Every way in stages these, and nothing else."""

    kind: Kind
    rows: Sequence[Packed]
    evidence: int | None
    routes: int = 0  # the bit of the route that gave it
    position: int | None = None  # of the first row, in that route's order
    said_at: float | None = None  # when the source said it, if that was not just now
    address: str | None = None  # the page that it is, or that it links to
    http_status: int | None = None
    redirected: bool = False


def bare(kind: Kind, keys: Iterable[str], failure: Unknown | None = None) -> list[Packed]:
    """Rows that hold no reading."""
    body = encode_json(failure) if failure else b""
    digest = digest_of(kind.encode())
    return [(key, digest, body) for key in keys]


class KnownPage(Struct, gc=False, array_like=True):
    """The last complete body of an address, and what was read from it."""

    hash: str
    url: str
    headers: dict[str, str]
    etag: str | None
    modified: str | None
    salt: int
    read_at: float
    capped: bool
    packed: list[Packed]
    requester: int = 0  # stands for the headers, login and proxy that got it
    older_since: float | None = None  # since when the site has sent an earlier Last-Modified


class Visit(Struct, gc=False):
    """What came of asking for an item's page."""

    address: str
    outcome: PageOutcome
    capture: Capture | None = None
    packed: list[Packed] = field(default_factory=list)
    failure: Unknown | None = None
    retry: bool = False
    redirected: bool = False
    known: KnownPage | None = None  # to remember, if it differs from what is remembered


class Asked(Struct, gc=False):
    """An address of the frontier, once the run has fetched all that it will."""

    address: str
    routes: int  # that listed it
    outcome: PageOutcome | None = None
    failure: Unknown | None = None
    http_status: int | None = None
    evidence: int | None = None
    redirected: bool = False
    landed_at: str | None = None


class Alike(Struct, gc=False):
    """Lone rows whose readings differ only in their values, of which none is empty."""

    keys: Sequence[str]
    digests: Sequence[int]
    evidence: Sequence[int]
    values: Sequence[str]  # each a JSON object
