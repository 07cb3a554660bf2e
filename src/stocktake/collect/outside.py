"""Stages the rows that someone else's code made: those of `ingest`, `record` and Scrapy."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

from stocktake.collect.collected import Collected
from stocktake.collect.parsers import salt_of
from stocktake.discover import scope_of
from stocktake.extract import Extractor
from stocktake.extract.normalise import CURRENCY_MEMBERS
from stocktake.intake.batch import BadRow, Record
from stocktake.intake.claims import Claims, take_claims
from stocktake.intake.listing import Listed
from stocktake.intake.names import ABOUT, Names
from stocktake.ledger.staging import Staging
from stocktake.model.errors import UsageError
from stocktake.model.http import Response
from stocktake.model.memory import Parser
from stocktake.model.observation import Reading, Unknown
from stocktake.model.staged import Batch, Capture, Packer, bare, encoded
from stocktake.source import Source
from stocktake.source.catalog import MAX_ROUTES, suggest
from stocktake.source.secrets import Secrets

Read: TypeAlias = list[tuple[Reading | BadRow, Claims | None]]
_ABOUT = frozenset(ABOUT)


class RowRules:
    """How a source reads rows from outside. Making one finds every mistake in the file."""

    def __init__(
        self, source: Source, version: str | None, aliases: Mapping[str, str] | None = None
    ) -> None:
        self.source, self.extractor = source, Extractor(source)
        self.columns = columns = self.extractor.columns
        for name in (aliases or {}).keys() - {*columns, *ABOUT}:
            raise UsageError(f"There is no field `{name}`. {suggest(name, columns)}")
        renamed = {columns.get(name, name): given for name, given in (aliases or {}).items()}
        wanted = {*columns.values(), *filter(None, self.extractor.members), *CURRENCY_MEMBERS}
        self.names = Names(columns[source.item.key], sorted(wanted), renamed)
        # With no definition they are never run again: the code that read them is not ours to run.
        self.parsers = {
            name: Parser(f"{version or 'outside'}+{own[:8]}{own[12:]}")
            for name, own in self.extractor.versions.items()
            if name in source.fields
        }
        self.salt = salt_of(source, self.parsers)
        self.secrets = Secrets(source)

    def hide(self, url: str) -> str:
        return self.secrets.redact(url[:8_192])

    def read(self, rows: list[Record | BadRow]) -> Read:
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

    @cached_property
    def _markable(self) -> dict[str, str]:
        """A row that calls its key unknown still names its item."""
        return self.columns | dict.fromkeys(self.source.item.key_fields, "_key")

    def _keyless(self, row: Record) -> BadRow:
        name, why = self.extractor.why_no_key(row)
        return BadRow(f"it has no `{name}` ({why.detail or why.reason})")


class Outside:
    def __init__(self, rules: RowRules, staging: Staging, clock: Callable[[], float]) -> None:
        self.rules, self.staging, self.ledger, self.clock = rules, staging, staging.ledger, clock
        self.packer = Packer(rules.salt, rules.secrets.hide_in_item)
        self.routes: dict[str, Listed] = {}

    def route(self, name: str) -> Listed:
        if name not in self.routes:
            if not name.strip() or len(self.routes) >= MAX_ROUTES:
                raise UsageError(f"A run has up to {MAX_ROUTES} routes, and each needs a name.")
            self.routes[name] = Listed(name, len(self.routes))
        return self.routes[name]

    def capture(self, reply: Response) -> Capture:
        reply = self.rules.secrets.hide_reply(reply)
        body, url = reply.body, reply.url[:8_192] or None
        name = hashlib.sha256(body).hexdigest() if body else None
        headers = {n: v for n, v in reply.headers.items() if n == "content-type"}
        return Capture(reply.fetched_at or self.clock(), url, reply.status, name, body, headers)

    def add_rows(
        self,
        route: Listed,
        rows: Read,
        evidence: int,
        place: Callable[[int], str],
        digests: Sequence[int] = (),
        file: str | None = None,
    ) -> None:
        """`digests` are of the rows' wanted cells, and stand in for those of their readings."""
        plain = [at for at, (row, said) in enumerate(rows) if not said and type(row) is Reading]
        readings: list[Any] = [rows[at][0] for at in plain]
        own = [digests[at] for at in plain] if digests and len(plain) < len(rows) else digests
        packed = self.packer.pack_encoded(*encoded(readings), digests=own)
        self._add(route, Batch("row", packed, evidence))
        for at, (row, said) in enumerate(rows if len(plain) < len(rows) else ()):
            if isinstance(row, BadRow):
                route.bad_rows.add(f"{place(at)}: {row.problem}")
            elif said:
                self._add(route, self._claimed(row, said, evidence, file))
        self.staging.flush_if_due()

    def add_failure(
        self, route: Listed, key: str, failure: Unknown, evidence: int, status: int | None
    ) -> None:
        self._add(
            route, Batch("failed", bare("failed", [key], failure), evidence, http_status=status)
        )

    def _add(self, route: Listed, batch: Batch) -> None:
        batch.routes, batch.position = 1 << route.bit, route.rows
        self.staging.add(batch)
        route.rows += len(batch.rows)

    def _claimed(self, reading: Reading, said: Claims, evidence: int, file: str | None) -> Batch:
        """A row that gives its own evidence, or says that it failed."""
        if said.has_evidence:
            url = said.source_url and self.rules.hide(said.source_url)
            at, status = said.observed_at or self.clock(), said.http_status
            evidence = self.staging.add_evidence(
                Capture(at, url, status, said.content_hash, file=file)
            )
        if not said.failure:
            return Batch("row", self.packer.pack([reading]), evidence, said_at=said.observed_at)
        rows = bare("failed", [reading.key], said.failure)
        return Batch(
            "failed", rows, evidence, said_at=said.observed_at, http_status=said.http_status
        )

    def collected(self) -> Collected:
        return Collected(
            kind="ingest",
            parsers=self.rules.parsers,
            claimed=list(self.routes.values()),
            scope_version=scope_of(self.rules.source),
        )
