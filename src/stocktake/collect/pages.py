"""Fetches and reads one item page, given what is known of it from the last time."""

from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from stocktake.collect.reader import Reader
from stocktake.decide.diff import is_older
from stocktake.fetch import Fetcher
from stocktake.model.http import Request, Response
from stocktake.model.observation import Unknown
from stocktake.model.pages import ItemPage
from stocktake.model.staged import Capture, KnownPage, PageOutcome, Visit
from stocktake.model.statuses import http_time
from stocktake.model.times import DAY

_ROLLBACK_AFTER = 3 * DAY  # an earlier Last-Modified that lasts this long is what the site now says


class PageTask(Struct, gc=False):
    address: str  # with its secrets hidden
    known: KnownPage | None = None
    body: bytes | None = None  # the known one, if the parser has changed since it was read

    async def run(self, reader: Reader, fetcher: Fetcher) -> Visit:
        known, validators = self.known, {}
        if known and known.requester != reader.requester:
            known = None
        # A 304 says nothing of the headers, which some fields are read from.
        if known and not reader.reads_headers and (known.salt == reader.packer.salt or self.body):
            validators = {"if-none-match": known.etag, "if-modified-since": known.modified}
        headers = tuple([(name, value) for name, value in validators.items() if value])
        request = Request(reader.secrets.reveal(self.address), None, headers)
        _, visit = await fetcher.fetch(request, partial(self._read, reader, known))
        capture = visit.capture
        if reader.sibling and capture and capture.body and not capture.compressed:
            capture.body = reader.sibling.compressor.compress(capture.body)
            capture.compressed = True
        return visit

    def _read(self, reader: Reader, known: KnownPage | None, reply: Response) -> Visit:
        reply, capture = self._as_archived(reader, known, reply)
        is_same = known and not (reply.failure or reader.reads_headers) and _is_same(known, capture)
        if known and is_same and known.salt == reader.packer.salt:
            capture.body = None
            visit = Visit(self.address, "capped" if known.capped else "read", capture, known.packed)
        else:
            visit = self._as_visit(reader, reader.extractor.read_page(reply), capture)
        visit.redirected = reply.redirected
        if visit.failure:
            return visit
        if known and not is_same and (stale := _as_stale(visit, known, reply, capture)):
            return stale
        if not visit.retry:
            visit.known = _to_remember(reader, known, reply, capture, visit)
        return visit

    def _as_archived(
        self, reader: Reader, known: KnownPage | None, reply: Response
    ) -> tuple[Response, Capture]:
        """The reply as a replay would see it, with its evidence. A 304 stands for the known one."""
        secrets = reader.secrets
        if reply.redirected and secrets.has_issued_token(reply.url):
            # The session's token must not reach a field that reads an address.
            reply = replace(secrets.reveal_reply(secrets.hide_reply(reply)), gzipped=None)
        capture = reader.capture(reply)
        if not known or reply.status != 304 or reply.failure:
            return reply, capture
        capture.hash, capture.headers, headers = known.hash, known.headers, dict(known.headers)
        for name, stored in ("etag", known.etag), ("last-modified", known.modified):
            if value := reply.headers.get(name) or stored:
                headers[name] = value
        body = secrets.reveal_bytes(self.body or b"")
        return replace(reply, status=200, body=body, headers=headers), capture

    def _as_visit(self, reader: Reader, page: ItemPage, capture: Capture) -> Visit:
        if page.failure or not page.readings:
            failure = page.failure or Unknown("selector_missing", "the page shows no item")
            failure = Unknown(failure.reason, reader.secrets.redact(failure.detail))
            failed: PageOutcome = "other_kind" if page.other_kind else "failed"
            return Visit(self.address, failed, capture, [], failure, page.retry)
        outcome: PageOutcome = "capped" if page.variants_capped else "read"
        packed = reader.packer.pack(page.readings, self.address)
        return Visit(self.address, outcome, capture, packed, None, page.retry)


def _is_same(known: KnownPage, capture: Capture) -> bool:
    return known.hash == capture.hash and known.url == capture.url


def _as_stale(visit: Visit, known: KnownPage, reply: Response, capture: Capture) -> Visit | None:
    """A failure in the visit's place, if it has other values and is older than the known page."""
    if [body for *_, body in visit.packed] == [body for *_, body in known.packed]:
        return None
    now, remembered = capture.observed_at, None
    if not (capture.age and is_older(now - capture.age, known.read_at)):
        modified = None if reply.redirected else http_time(reply.headers.get("last-modified", ""))
        since = known.older_since or now
        if not modified or modified >= (http_time(known.modified or "") or 0):
            return None
        if now - since >= _ROLLBACK_AFTER:
            return None
        remembered = replace(known, older_since=since)
    why = Unknown("stale", "the site sent a copy that is older than the one read before")
    return Visit(visit.address, "failed", capture, [], why, True, visit.redirected, remembered)


def _to_remember(
    reader: Reader, known: KnownPage | None, reply: Response, capture: Capture, visit: Visit
) -> KnownPage | None:
    headers = {} if reply.redirected else reply.headers  # they speak of another address
    # Variants share a Last-Modified, and the cookies that choose among them last only a run.
    varies = headers.get("vary", "").lower()
    modified = None if "cookie" in varies or "*" in varies else headers.get("last-modified")
    read_at = capture.observed_at - capture.age
    if known:  # only `refresh` needs to know when it was last the same, and this spares a write
        is_idle = _is_same(known, capture) and not reader.has_refresh
        read_at = known.read_at if is_idle else max(read_at, known.read_at)
    page = KnownPage(
        capture.hash or "",
        capture.url or "",
        capture.headers or {},
        headers.get("etag"),
        modified,
        reader.packer.salt,
        read_at,
        visit.outcome == "capped",
        visit.packed,
        reader.requester,
    )
    return None if page == known else page
