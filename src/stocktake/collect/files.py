"""Stages one input of `ingest`."""

import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from stocktake.collect.file_checks import FileChecks
from stocktake.collect.outside import Outside, Read, RowRules
from stocktake.intake.batch import BadRow, Records
from stocktake.intake.files import Options
from stocktake.intake.inputs import Input
from stocktake.intake.listing import Listed, Troubles
from stocktake.intake.names import ABOUT
from stocktake.model.alerts import Alert
from stocktake.model.errors import Interrupted, UsageError
from stocktake.model.observation import Reading
from stocktake.model.staged import Capture, digest_of, digests_of
from stocktake.source.fields import NUMERIC

_PROBED_BATCHES = 5


class InputRows:
    """Making one refuses an unusable input, before the ledger is touched."""

    def __init__(self, rules: RowRules, given: Input, options: Options) -> None:
        self._rules, self._input, self._options = rules, given, options
        self._remarks, self._invalid = Troubles(), Troubles()
        self._unmet = set(rules.columns.values())
        self._batches = self._usable(self._read())

    def _read(self) -> Iterator[Records]:
        rules = self._rules
        numeric = {
            rules.columns[name]: spec.type
            for name, spec in rules.source.fields.items()
            if spec.type in NUMERIC and not (spec.locale or spec.pattern)
        }
        return self._input.batches(rules.names, numeric, self._options)

    def _usable(self, batches: Iterator[Records]) -> Iterator[Records]:
        head: list[Records] = []
        problems = Troubles()
        for batch in batches:
            head.append(batch)
            everything = range(len(batch.numbers))
            for positions in everything[:1], everything:
                rows = [row for row, _ in self._rules.read(batch.parse(positions))]
                bad = [row for row in rows if isinstance(row, BadRow)]
                if len(bad) < len(rows):
                    return chain(head, batches)
            if bad:
                problems.add(f"{batch.unit} {batch.numbers[0]}: {bad[0].problem}")
            if len(head) >= _PROBED_BATCHES:
                break
        why = f"no row names an item. The first is {problems.first[0]}" if problems.count else ""
        raise UsageError(f"{self._input.name}: {why or 'it has no rows'}. Nothing was written.")

    def stage(self, run: Outside, route: Listed, stop: threading.Event | None) -> list[Alert]:
        """Gives its notices."""
        file = Path(self._input.name).name if self._input.content_hash else None
        capture = Capture(run.clock(), file, None, self._input.content_hash, file=file)
        evidence = run.staging.add_evidence(capture)
        checks = FileChecks(run.ledger, self._rules, self._input.content_hash or "", route.bit)
        for batch in self._batches:
            if stop and stop.is_set():
                raise Interrupted("Stopped. Nothing was written.")
            for remark in batch.remarks:
                self._remarks.add(remark)
            digests, positions = self._digests(batch), range(len(batch.numbers))
            wanted = run.staging.unconfirmed(digests, evidence) if digests else positions
            route.rows += len(positions) - len(wanted)
            if wanted:
                rows, place = self._parse(checks, batch, wanted)
                kept = [digests[at] for at in wanted] if digests else ()
                run.add_rows(route, rows, evidence, place, kept, file)
        checks.remember()
        return self._notices(route.name)

    def _digests(self, batch: Records) -> list[int]:
        """Of each row's wanted cells as the file spells them, where those say all there is."""
        if not batch.spellings or not batch.numbers or None in self._rules.extractor.members:
            return []
        (first,) = batch.parse([0])
        if isinstance(first, BadRow) or not first.keys().isdisjoint(ABOUT):
            return []  # such rows have evidence of their own, and must be read for it
        self._unmet -= first.keys()
        salt = digest_of(f"{batch.dialect}{self._rules.names}".encode(), self._rules.salt)
        return digests_of(batch.spellings(), salt)

    def _parse(
        self, checks: FileChecks, batch: Records, positions: Sequence[int]
    ) -> tuple[Read, Callable[[int], str]]:
        """The rows at these positions, and what says where each one is."""

        def place(at: int) -> str:
            return f"{Path(self._input.name).name}, {batch.unit} {batch.numbers[positions[at]]}"

        records = batch.parse(positions)
        if self._unmet:
            self._unmet.difference_update(*(r for r in records if isinstance(r, dict)))
        rows = self._rules.read(records)
        checks.refuse_lost_zeros(rows, batch)
        checks.doubt_nulls(rows)
        if batch.open_end and (name := checks.doubt_end(rows, batch.open_end)):
            self._remarks.add(
                f"{place(-1)} has no line end, so its {name} may be cut, and is unknown"
            )
        for at, (row, _) in enumerate(rows):
            if type(row) is Reading and row.unknown:
                for name, why in row.unknown.items():
                    if why.reason == "invalid":
                        self._invalid.add(f"{place(at)}, {name}: {why.detail}")
        return rows, place

    def _notices(self, route: str) -> list[Alert]:
        said = []
        if self._unmet:
            names = ", ".join(name for name in self._rules.columns.values() if name in self._unmet)
            fix = "If it has another name there, pass --column FIELD=NAME."
            said.append(("absent_column", f"{self._input.name} has no column {names}.", fix))
        if self._invalid.count:
            message = f"Values that could not be read are unknown: {self._invalid}"
            said.append(("invalid_values", message, ""))
        if self._remarks.count:
            said.append(("file_layout", f"In {self._input.name}: {self._remarks}", ""))
        return [Alert(kind=kind, route=route, message=m, next_step=step) for kind, m, step in said]
