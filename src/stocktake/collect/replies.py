"""Stages values that someone else's code read, as far as their reply bears them out."""

from collections.abc import Sequence
from typing import Any

from stocktake.collect.outside import Outside, Read
from stocktake.intake.listing import Listed
from stocktake.intake.replies import doubt, is_end_of_range, objection, wrong_landing
from stocktake.ledger.evidence import archived_reply, captures
from stocktake.model.http import Response
from stocktake.model.items import Item
from stocktake.model.observation import Reading, Unknown
from stocktake.model.staged import Visit

_RANGE = Unknown("invalid", "the page shows a range of prices, and this is one end of it")


class Replies:
    def __init__(self, run: Outside) -> None:
        self._run, self._rules = run, run.rules
        fields = run.rules.source.fields
        self._required = [name for name, spec in fields.items() if spec.required]
        self._prices = [name for name, spec in fields.items() if spec.type == "price"]
        self._has_past = run.ledger.items.any()
        # A caller may give a listing's rows one by one, each with the same reply.
        self._last: tuple[Response, bool, int, Unknown | None] | None = None

    def read(self, items: Sequence[Any]) -> Read:
        return self._rules.read(self._rules.names.respell(list(items)))

    def add_rows(
        self, route: Listed, reply: Response, rows: Read, *, has_body: bool, is_listing: bool = True
    ) -> None:
        readings = [row for row, _ in rows if isinstance(row, Reading)]
        evidence, failure = self._weigh(reply, any(map(self.is_full, readings)), has_body)
        where = self._rules.hide(reply.url) or f"row {route.rows + route.bad_rows.count + 1}"
        if failure is None:
            if has_body and len(rows) == len(readings) == 1:
                self._doubt_ranges(readings[0], reply)
            self._run.add_rows(route, rows, evidence, lambda _: where)
            return
        # A dead listing says nothing of the items that were once on it.
        status = reply.status if len(rows) == 1 else None
        for reading in readings:
            self._run.add_failure(route, reading.key, failure, evidence, status)
        if is_listing and (len(readings) != 1 or len(rows) != 1):
            route.gaps.add(f"{where}: {failure.detail or failure.reason}")
        self._run.staging.flush_if_due()

    def _weigh(self, reply: Response, is_full: bool, has_body: bool) -> tuple[int, Unknown | None]:
        """Its evidence, and why nothing read from it can be trusted."""
        if not self._last or self._last[:2] != (reply, is_full) or not reply.url:
            failure = objection(reply, is_full=is_full) if has_body else reply.failure
            evidence = self._run.staging.add_evidence(self._run.capture(reply))
            self._last = reply, is_full, evidence, failure
        return self._last[2:]

    def judge_page(self, address: str, reply: Response, reading: Reading) -> Unknown | None:
        """Why an item's own page gives no reading, if it gives none."""
        failure = objection(reply, is_full=self.is_full(reading))
        if failure is None and reply.redirected:
            failure = wrong_landing(reply, address, reading.key)
        if failure is None:
            self._doubt_ranges(reading, reply)
            self._doubt_blanks(reading)
        return failure

    def add_page(self, route: Listed, address: str, reply: Response, reading: Reading) -> None:
        run = self._run
        packed = run.packer.pack([reading], address)
        run.staging.frontier.add([address], 1 << route.bit)
        visit = Visit(address, "read", run.capture(reply), packed, redirected=reply.redirected)
        run.staging.add_visit(visit)
        run.staging.flush_if_due()

    def is_unwanted(self, reading: Reading) -> bool:
        """Of a dropped item: one that is whole and not known was left out by choice."""
        return self.is_full(reading) and not self._run.ledger.items.get([reading.key])

    def is_full(self, reading: Reading) -> bool:
        return all(name in reading.values for name in self._required)

    def _doubt_blanks(self, reading: Reading) -> None:
        """A page that has lost its price may have lost the sale price beside it too."""
        blanks = [name for name, value in reading.values.items() if value is None]
        if not (self._has_past and blanks) or self.is_full(reading):
            return
        known = self._run.ledger.items.get([reading.key]).get(reading.key)
        had = {name for name, value in known.values.items() if value is not None} if known else ()
        if lost := [n for n in self._required if n in had and n not in reading.values]:
            why = Unknown("selector_missing", f"it is empty on a page that gave no {lost[0]}")
            for name in blanks:
                if name in had:
                    doubt(reading, name, why)

    def _doubt_ranges(self, reading: Reading, reply: Response) -> None:
        """A parser that takes the first number it finds reads "$5 - $7" as 5."""
        if not (self._has_past and self._prices):
            return
        known = self._run.ledger.items.get([reading.key]).get(reading.key)
        if known is None:
            return
        for name in self._prices:
            was, now = known.values.get(name), reading.values.get(name)
            moved = None not in (was, now) and was != now
            if moved and is_end_of_range(reply, now) and not self._was_a_range(known, name):
                doubt(reading, name, _RANGE)

    def _was_a_range(self, known: Item, name: str) -> bool:
        """Then taking one end is what the parser means to do."""
        ledger, confirmation = self._run.ledger, known.confirmation(name)
        cited = captures(ledger.db, [confirmation.evidence]) if confirmation else {}
        replies = (archived_reply(ledger, capture) for capture in cited.values())
        return any(reply and is_end_of_range(reply, known.values[name]) for reply in replies)
