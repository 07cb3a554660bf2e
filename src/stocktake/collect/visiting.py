"""Fetches and reads one item page. It needs no ledger, so it can run on another machine."""

import hashlib
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from stocktake.extract import Extractor
from stocktake.fetch import Fetcher
from stocktake.model.http import Request, Response
from stocktake.model.observation import Unknown
from stocktake.model.pages import ItemPage
from stocktake.model.staged import Capture, KnownPage, Packer, PageOutcome, Visit
from stocktake.source import Source
from stocktake.source.secrets import Secrets

Parse: TypeAlias = Callable[[Response], Awaitable[ItemPage]]


class Errand(Struct, gc=False):
    address: str  # with its secrets hidden
    known: KnownPage | None = None
    body: bytes | None = None  # the known one, if the parser has changed since it was read


class Visitor:
    def __init__(
        self,
        source: Source,
        extractor: Extractor,
        secrets: Secrets,
        salt: int,
        clock: Callable[[], float],
    ) -> None:
        self._extractor, self._secrets, self._clock = extractor, secrets, clock
        self.packer = Packer(salt, secrets.hide_in_item)
        self._headers = {"content-type", *extractor.headers}
        self._has_refresh = any(spec.refresh for spec in source.fields.values())
        # A 304 says nothing of the headers, which some fields are read from.
        self._remembers = not any(
            "header:" in selector for spec in source.fields.values() for selector in spec.selectors
        )

    async def visit(self, fetcher: Fetcher, errand: Errand, parse: Parse | None = None) -> Visit:
        known = errand.known if self._remembers else None
        validators: list[tuple[str, str]] = []
        if known and (known.salt == self.packer.salt or errand.body):
            asked = ("If-None-Match", known.etag), ("If-Modified-Since", known.modified)
            validators = [(name, value) for name, value in asked if value]
        request = Request(self._secrets.reveal(errand.address), None, tuple(validators))
        _, visit = await fetcher.fetch(request, partial(self._read, errand, parse))
        return visit

    def capture(self, reply: Response, route: str | None = None) -> Capture:
        hide, reply = self._secrets.hide, self._secrets.hide_reply(reply)
        body = reply.body
        headers = {n: hide(reply.headers[n]) for n in self._headers if n in reply.headers}
        name = hashlib.sha256(body).hexdigest() if body else None
        return Capture(self._clock(), reply.url, reply.status, name, body, headers, route)

    async def _read(self, errand: Errand, parse: Parse | None, reply: Response) -> Visit:
        if reply.redirected and self._secrets.has_issued_token(reply.url):
            # The session's token must not reach a field that reads an address.
            reply = self._secrets.reveal_reply(self._secrets.hide_reply(reply))
        capture, known = self.capture(reply), errand.known if self._remembers else None
        if known and reply.status == 304 and not reply.failure:
            capture.hash, capture.headers = known.hash, known.headers
            headers = known.headers | _validators(known) | _only_validators(reply.headers)
            body = self._secrets.reveal_bytes(errand.body or b"")
            reply = replace(reply, status=200, body=body, headers=headers)
        is_known = (
            known and not reply.failure and (known.hash, known.url) == (capture.hash, capture.url)
        )
        if known and is_known and known.salt == self.packer.salt:
            capture.body = None
            outcome: PageOutcome = "capped" if known.capped else "read"
            visit = Visit(errand.address, outcome, capture, known.packed)
        else:
            page = await parse(reply) if parse else self._extractor.read_page(reply)
            visit = self._as_visit(errand.address, page, capture)
        visit.redirected = reply.redirected
        if self._remembers and not (visit.failure or visit.retry):
            visit.known = self._to_remember(known, reply, capture, visit)
        return visit

    def _as_visit(self, address: str, page: ItemPage, capture: Capture) -> Visit:
        if page.failure or not page.readings:
            failure = page.failure or Unknown("selector_missing", "the page shows no item")
            failure = Unknown(failure.reason, self._secrets.redact(failure.detail))
            failed: PageOutcome = "other_kind" if page.other_kind else "failed"
            return Visit(address, failed, capture, [], failure, page.retry)
        outcome: PageOutcome = "capped" if page.variants_capped else "read"
        packed = self.packer.pack(page.readings, address)
        return Visit(address, outcome, capture, packed, None, page.retry)

    def _to_remember(
        self, known: KnownPage | None, reply: Response, capture: Capture, visit: Visit
    ) -> KnownPage | None:
        headers = {} if reply.redirected else reply.headers  # they speak of another address
        page = KnownPage(
            capture.hash or "",
            capture.url or "",
            capture.headers or {},
            headers.get("etag"),
            headers.get("last-modified"),
            self.packer.salt,
            # Only `refresh` needs the time, and leaving it alone spares a write.
            known.read_at if known and not self._has_refresh else capture.observed_at,
            visit.outcome == "capped",
            visit.packed,
        )
        return None if page == known else page


def _validators(known: KnownPage) -> dict[str, str]:
    stored = {"etag": known.etag, "last-modified": known.modified}
    return {name: value for name, value in stored.items() if value}


def _only_validators(headers: dict[str, str]) -> dict[str, str]:
    return {name: headers[name] for name in ("etag", "last-modified") if name in headers}
