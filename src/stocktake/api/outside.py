"""One run of observations that were made outside, on its way to the commit that all runs share."""

import hashlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from stocktake.api.ledgers import Location, locate
from stocktake.api.notifying import notified
from stocktake.collect.collected import Collected
from stocktake.collect.parsers import salt_of
from stocktake.coverage.drops import fewest_usual
from stocktake.discover import scope_of
from stocktake.extract import Extractor
from stocktake.extract.normalise import CURRENCY_MEMBERS
from stocktake.intake.batch import BadRow, Record
from stocktake.intake.claims import Claims, take_claims
from stocktake.intake.listing import Listed
from stocktake.intake.names import ABOUT, Names
from stocktake.ledger import Ledger, open_ledger
from stocktake.ledger.aside import Aside
from stocktake.ledger.listed import (
    addresses_unread,
    drop_mended_failures,
    keys_listed,
)
from stocktake.ledger.staging import Staging
from stocktake.model.errors import UsageError
from stocktake.model.http import Response
from stocktake.model.memory import Parser
from stocktake.model.observation import Reading, Unknown
from stocktake.model.report import Report
from stocktake.model.staged import Capture, Packer
from stocktake.notify.notifier import Notifier
from stocktake.run.attempt import attempt
from stocktake.run.commit import commit_run
from stocktake.source import Source
from stocktake.source.catalog import MAX_ROUTES, suggest
from stocktake.source.secrets import Secrets

_ABOUT = frozenset(ABOUT)


class Rules:
    """How a source reads rows from outside. Making one finds every mistake in the file."""

    def __init__(
        self, source: Source, version: str | None, aliases: Mapping[str, str] | None = None
    ) -> None:
        self.source, self.extractor = source, Extractor(source)
        self.columns = columns = self.extractor.columns
        for name in (aliases or {}).keys() - {*columns, *ABOUT}:
            raise UsageError(f"There is no field `{name}`. {suggest(name, columns)}")
        renamed = {columns.get(name, name): given for name, given in (aliases or {}).items()}
        self.wanted = {*columns.values(), *CURRENCY_MEMBERS}
        self.names = Names(columns[source.item.key], sorted(self.wanted), renamed)
        # With no definition they are never replayed: the code that read them is not ours to run.
        self.parsers = {
            name: Parser(f"{version or 'outside'}+{own[:8]}{own[12:]}")
            for name, own in self.extractor.versions.items()
            if name in source.fields
        }
        self.salt = salt_of(source, self.parsers)
        self.secrets, self.notifier = Secrets(source), Notifier(source)

    def hide(self, url: str) -> str:
        return self.secrets.redact(url[:8_192])

    def read(self, rows: list[Record | BadRow]) -> list[tuple[Reading | BadRow, Claims | None]]:
        claims: dict[int, Claims] = {}
        rows = list(rows)
        for at, row in enumerate(rows):
            if isinstance(row, dict) and not _ABOUT.isdisjoint(row):
                try:
                    rows[at] = row = dict(row)
                    claims[at] = take_claims(row, self._markable)
                except ValueError as error:
                    rows[at] = BadRow(str(error))
        readings = iter(self.extractor.read_records(r for r in rows if isinstance(r, dict)))
        return [
            (
                row if isinstance(row, BadRow) else next(readings) or self._keyless(row),
                claims.get(at),
            )
            for at, row in enumerate(rows)
        ]

    @property
    def _markable(self) -> dict[str, str]:
        """A row that calls its key unknown still names its item."""
        return self.columns | {self.source.item.key: "_key"}

    def _keyless(self, row: Record) -> BadRow:
        why = self.extractor.why_no_key(row)
        return BadRow(f"it has no `{self.source.item.key}` ({why.detail or why.reason})")


class OutsideRun:
    def __init__(
        self,
        rules: Rules,
        ledger: Ledger,
        staging: Staging,
        number: int,
        clock: Callable[[], float],
    ) -> None:
        self.rules, self.ledger, self.staging, self.clock = rules, ledger, staging, clock
        self.packer = Packer(rules.salt, rules.secrets.hide_in_item)
        self.collected = Collected(
            kind="ingest",
            attempt=number,
            parsers=rules.parsers,
            scope_version=scope_of(rules.source),
        )
        self.aside: tuple[Aside, int] | None = None  # with the evidence of its rows
        self._routes: dict[str, Listed] = {}

    @property
    def has_routes(self) -> bool:
        return bool(self._routes)

    def route(self, name: str) -> Listed:
        if name not in self._routes:
            if not name.strip() or len(self._routes) >= MAX_ROUTES:
                raise UsageError(f"A run has up to {MAX_ROUTES} routes, and each needs a name.")
            self._routes[name] = Listed(name, len(self._routes))
        return self._routes[name]

    def capture(self, reply: Response) -> Capture:
        reply = self.rules.secrets.hide_reply(reply)
        body, url = reply.body, reply.url[:8_192] or None
        name = hashlib.sha256(body).hexdigest() if body else None
        headers = {n: v for n, v in reply.headers.items() if n == "content-type"}
        return Capture(reply.fetched_at or self.clock(), url, reply.status, name, body, headers)

    def add_rows(
        self,
        route: Listed,
        rows: Sequence[tuple[Reading | BadRow, Claims | None]],
        evidence: int,
        place: Callable[[int], str],
        digests: Sequence[int] | None = None,
    ) -> None:
        """`digests` are of the rows' spellings, and stand in for those of their readings."""
        plain = [at for at, (row, said) in enumerate(rows) if not said and type(row) is Reading]
        readings: list[Any] = [rows[at][0] for at in plain]
        packed = self.packer.pack(readings)
        if digests:
            packed = [
                (k, digests[at], body) for at, (k, _, body) in zip(plain, packed, strict=True)
            ]
        self.staging.add_rows(route.bit, packed, evidence, route.rows)
        route.rows += len(packed)
        for at, (row, said) in enumerate(rows if len(plain) < len(rows) else ()):
            if isinstance(row, BadRow):
                route.bad_rows.add(f"{place(at)}: {row.problem}")
            elif said:
                self._add_claimed(route, row, said, evidence)
        self.staging.flush_if_due()

    def add_failure(
        self, route: Listed, key: str, failure: Unknown, evidence: int, status: int | None
    ) -> None:
        self.staging.add_failure(route.bit, key, failure, evidence, status)
        route.rows += 1

    def _add_claimed(self, route: Listed, reading: Reading, said: Claims, evidence: int) -> None:
        if said.has_evidence:
            url = said.source_url and self.rules.hide(said.source_url)
            at = said.observed_at or self.clock()
            evidence = self.staging.add_evidence(
                Capture(at, url, said.http_status, said.content_hash)
            )
        if said.failure:
            self.add_failure(route, reading.key, said.failure, evidence, said.http_status)
        else:
            self.staging.add_rows(route.bit, self.packer.pack([reading]), evidence, route.rows)
            route.rows += 1

    def commit(self, stop: threading.Event | None = None) -> Report:
        self.collected.set_aside = self._count_routes
        job = partial(commit_run, self.ledger, self.staging, self.collected, self.clock, stop)
        return notified(self.rules.notifier, self.ledger, job)

    def _count_routes(self, run: int) -> None:
        db, routes = self.ledger.db, self._routes.values()
        aside = self.aside[0].count if self.aside else 0
        if self.aside:
            self.aside[0].confirm(run, self.aside[1])
        drop_mended_failures(db)
        known = fewest_usual(self.ledger.memory().watch)
        by_all = keys_listed(db, (1 << len(routes)) - 1) + aside
        for route in routes:
            found = by_all if len(routes) == 1 else keys_listed(db, 1 << route.bit)
            found += addresses_unread(db, 1 << route.bit)
            route.note_if_short(found, by_all, known)
            outcome = route.outcome(found, self.staging.head.started_at, self.clock())
            self.collected.routes[route.name] = outcome
            self.collected.alerts += route.alerts(found)


@contextmanager
def outside_run(
    rules: Rules, db: Location, clock: Callable[[], float] = time.time
) -> Iterator[OutsideRun]:
    """What was not committed is dropped, since no later run could resume it."""
    with (
        open_ledger(rules.source, locate(rules.source, db), write=True) as ledger,
        attempt(ledger, "", clock()) as (number, staging),
    ):
        try:
            yield OutsideRun(rules, ledger, staging, number, clock)
        finally:
            staging.discard()
