"""Turns a source's replies into readings and evidence. It needs no ledger, so workers have one."""

import hashlib
import time
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from stocktake.collect.parsers import parsers_of, salt_of
from stocktake.discover import Planner, plan_route
from stocktake.extract import Extractor
from stocktake.intake.list_routes import with_lists
from stocktake.ledger.archive import Sibling
from stocktake.model.errors import SourceError
from stocktake.model.http import Response, Transport
from stocktake.model.staged import Capture, Packer, digest_of
from stocktake.source import Source
from stocktake.source.secrets import Secrets


class Reader:
    """Making one finds every mistake in the source file."""

    def __init__(
        self,
        source: Source,
        clock: Callable[[], float] = time.time,
        transport: Transport | None = None,
    ) -> None:
        if not source.routes:
            fix = "Add a [routes.NAME] table, or give it rows with `stocktake ingest`."
            raise SourceError(source.file, "routes", f"there is none to collect by. {fix}")
        source = with_lists(source)
        self.source, self.clock, self.transport = source, clock, transport
        if source.parser and not self.fetches_pages:
            problem = "a parser reads item pages, and no route leads to any. Give one a `link`."
            raise SourceError(source.file, "routes", problem)
        self.secrets = Secrets(source)
        self.extractor = Extractor(source)
        self.parsers = parsers_of(source, self.extractor)
        self.packer = Packer(salt_of(source, self.parsers), self.secrets.hide_in_item)
        self.planners({}, clock())
        self.requester = _requester(self.secrets.resolved, transport)
        self.sibling: Sibling | None = None  # given to a worker, which compresses item pages
        self.has_refresh = any(spec.refresh for spec in source.fields.values())
        selectors = (text for spec in source.fields.values() for text in spec.selectors)
        self.reads_headers = any("header:" in text for text in selectors)
        self._kept_headers = {"content-type", *self.extractor.headers}

    @property
    def fetches_pages(self) -> bool:
        return any((r.link or r.sitemap) and not r.list_only for r in self.source.routes.values())

    @property
    def fingerprint(self) -> str:
        """Only what changes the requests or the readings keeps a run from being resumed."""
        source = self.source
        shape = source.routes, source.item, source.probe, self.packer.salt, self.requester
        return str(digest_of(msgspec.json.encode(shape)))

    def planners(self, plans: Mapping[str, dict[str, Any]], now: float) -> dict[str, Planner]:
        resolved = self.secrets.resolved
        return {
            name: plan_route(resolved, name, plans.get(name, {}), now) for name in resolved.routes
        }

    def capture(self, reply: Response, route: str | None = None) -> Capture:
        safe, hide = self.secrets.hide_reply(reply), self.secrets.hide
        body = safe.body
        headers = {n: hide(reply.headers[n]) for n in self._kept_headers if n in reply.headers}
        name = hashlib.sha256(body).hexdigest() if body else None
        capture = Capture(self.clock(), safe.url, reply.status, name, body, headers, route)
        capture.age = reply.age
        if reply.gzipped and body is reply.body:
            capture.body, capture.compressed = reply.gzipped, True
        return capture


def _requester(source: Source, transport: Transport | None) -> int:
    """Tells apart those to whom a site may show different pages (RFC 9111, section 4.1)."""
    http = source.http
    through = getattr(transport, "__qualname__", type(transport).__qualname__) if transport else ""
    if not any(sent := [http.headers, http.proxy, source.login, through]):
        return 0
    # It is stored and covers passwords, so it is slow to compute and too short to confirm a guess.
    text = msgspec.json.encode(sent, order="sorted")
    return int.from_bytes(hashlib.pbkdf2_hmac("sha256", text, source.name.encode(), 20_000, 4))
