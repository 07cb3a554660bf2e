"""Replays the archive: each earlier run's pages go through the gates, as they would have then."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from copy import deepcopy
from functools import cache, partial
from itertools import islice

from stocktake.collect.parsers import parsers_of
from stocktake.decide.gates import CAUSES, Gates
from stocktake.decide.gates.gate import NEARLY_ALL
from stocktake.decide.gates.parser import Reparse
from stocktake.decide.life import Circumstances
from stocktake.decide.merge import Seen, merge
from stocktake.decide.table import decide
from stocktake.extract import Extractor
from stocktake.ledger import Ledger, recovered
from stocktake.ledger.history import as_left_by
from stocktake.ledger.views import refresh_views
from stocktake.model.alerts import Alert
from stocktake.model.items import Hold, Past
from stocktake.model.memory import Memory
from stocktake.model.mending import NO_EVIDENCE, Recovered, Replay
from stocktake.model.observation import Complete
from stocktake.model.report import FieldCounts
from stocktake.model.text import some
from stocktake.repair.recovery import (
    adopt,
    as_before,
    currency_read,
    is_newest,
    is_wanted,
    unknown_in,
)
from stocktake.repair.rereading import Rereader
from stocktake.run.gating import Gating

_TRIAL_BATCHES = 2
_ON_EDIT = "Undo the edit. If it is right, run, accept it in `review`, and replay again."


class Replaying:
    """Use it within a transaction. The parsers of the `proved` fields need no other trial."""

    def __init__(
        self, ledger: Ledger, names: Collection[str], proved: Collection[str] = ()
    ) -> None:
        self._ledger, self._source, self._names, self._proved = ledger, ledger.source, names, proved
        self._parsers = parsers_of(ledger.source, Extractor(ledger.source))
        self._reread, self._run = recovered.Reread(ledger), ledger.runs.latest() + 1
        self._volatile = {name for name, spec in ledger.source.fields.items() if spec.volatile}
        self._runs = sorted(n for kind in recovered.OBSERVING for n in ledger.runs.of_kind(kind))
        self._versions = cache(ledger.runs.parser_versions)
        self._recovered: Counter[str] = Counter()
        self._current: Counter[str] = Counter()
        self._held: Counter[tuple[str, str]] = Counter()  # by field and cause
        self._alerts: list[Alert] = []

    def replay(self, after: int, clock: Callable[[], float]) -> Replay:
        """Of the runs that follow run `after`."""
        ledger, runs = self._ledger, self._ledger.runs
        numbers = [number for number in self._runs if number > after]
        with Rereader(ledger, self._reread) as reader:
            sizes = {n: reader.read(runs.head(n), self._reparsed(n)) for n in numbers}
        sizes = {run: size for run, size in sizes.items() if size}
        done = Replay(source=self._source.name, pages=reader.pages)
        if not sizes:
            return done
        learnt = self._try_parsers(max(n for n in sizes if 2 * sizes[n] >= max(sizes.values())))
        for previous, run in zip([0, *sizes], sizes, strict=False):
            self._recover(run, previous or run, learnt)
        self._recovered = +self._recovered
        if self._recovered:
            self._make_current()
            self._commit(learnt, clock())
            done.run = self._run
        else:
            recovered.forget_recovered(ledger, self._run)
        done.recovered, done.current = dict(self._recovered), dict(self._current)
        done.alerts = [*self._alerts, *map(self._held_alert, self._held)]
        return done

    def _reparsed(self, run: int) -> set[str]:
        """The fields that a run read otherwise than today's file does, or not at all."""
        then = self._versions(run)
        return {name for name in self._names if then.get(name) != self._parsers[name].version}

    def _circumstances(self, run: int) -> Circumstances:
        return Circumstances(run=run, at=self._ledger.runs.head(run).started_at, full=False)

    def _try_parsers(self, run: int) -> Memory:
        """The parser gate, on recent pages. The gates learn from them where values now stand."""
        memory = deepcopy(self._ledger.memory())
        gates = Gating(self._ledger, memory, self._parsers, self._circumstances(run))
        for keys in islice(self._reread.keys(run), _TRIAL_BATCHES):
            items = self._ledger.items.get(keys)
            for key, sightings in self._reread.of(run, items).items():
                seen = merge(key, item := items[key], sightings, self._volatile, True)
                # Where a proved selector reads is a known place, however many values have moved.
                item.values |= {n: v for n in self._proved if (v := seen.values.get(n)) is not None}
                gates.count(key, item, seen)
        gates.judge(partial(self._reread.of, run), self._proved)
        gates.learn(defaultdict(FieldCounts))
        for name in filter(gates.held_parsers.__contains__, self._names):
            why = gates.fields[name].gate(Reparse).explain()
            said = f"{name} was not replayed: {why}."
            alert = Alert(kind="held", field=name, cause="parser", message=said, next_step=_ON_EDIT)
            self._alerts.append(alert)
        self._names = [name for name in self._names if name not in gates.held_parsers]
        return memory

    def _cases(self, run: int, previous: int) -> Iterator[list[tuple[Seen, Past | None, set[str]]]]:
        """Each item as the run saw it, as it left it, and the fields that are recovered already."""
        for batch in self._reread.keys(run):
            pasts = as_left_by(self._ledger, run, batch)
            keys = [*pasts, *self._ledger.items.numbers(set(batch) - pasts.keys())]
            earlier, done = defaultdict(list), defaultdict(set)
            for name in self._names:
                for one in recovered.recovered_in(self._ledger, keys, name, previous, run):
                    if one.run == run:
                        done[one.key].add(name)
                    elif not one.reason:
                        earlier[one.key].append(one)
            cases = []
            for key, sightings in self._reread.of(run, keys).items():
                item = as_before(key, pasts.get(key), earlier[key], self._source)
                seen = merge(key, item, sightings, self._volatile, True)
                cases.append((seen, pasts.get(key), done[key]))
            yield cases

    def _recover(self, run: int, previous: int, memory: Memory) -> None:
        gates = Gates(self._source, memory, self._parsers, self._circumstances(run))
        for cases in self._cases(run, previous):
            for seen, _, _ in cases:
                gates.count(seen.key, seen.item, seen)
        gates.judge()
        reparsed = self._reparsed(run)
        for cases in self._cases(run, previous):
            found: list[Recovered] = []
            for seen, then, done in cases:
                names = [
                    name
                    for name in self._names
                    if name not in done and is_wanted(name, seen.values.get(name), then, reparsed)
                ]
                if names:
                    found += self._passing(run, seen, then, names, gates)
            recovered.keep_recovered(self._ledger, self._run, found)

    def _passing(
        self, run: int, seen: Seen, then: Past | None, names: list[str], gates: Gates
    ) -> Iterator[Recovered]:
        assert seen.item is not None
        holds, was_unknown = gates.holds(seen.item, seen), unknown_in(then)
        for name in names:
            source, stop = seen.source_of(name), holds.get(name)
            if stop:
                self._held[name, stop.cause if isinstance(stop, Hold) else stop.reason] += 1
            elif source and source.evidence and (name in seen.values or name in seen.unknown):
                read = Complete(seen.values[name]) if name in seen.values else seen.unknown[name]
                made = decide(seen.item.values.get(name), read, self._source.fields[name].required)
                where = seen.key, name, run, source.evidence
                if made.decision != "unknown":
                    is_news = made.decision == "changed" or name in was_unknown
                    self._recovered[name] += is_news or made.value is not None
                    yield Recovered(*where, made.value, currency_read(name, seen))
                elif name not in was_unknown:
                    yield Recovered(*where, made.value, reason=made.reason)

    def _make_current(self) -> None:
        for batch in recovered.newest_recovered(self._ledger, self._run):
            items = self._ledger.items.get({one.key for one in batch})
            tries = recovered.latest_tries(self._ledger, items)
            newest: dict[str, list[tuple[Recovered, float]]] = defaultdict(list)
            for one in batch:
                if is_newest(one, items[one.key], self._reparsed):
                    newest[one.key].append((one, self._ledger.runs.head(one.run).seen_at))
                    self._current[one.field] += 1
                elif one.value is not None and one.field not in items[one.key].values:
                    self._close(one)
            outcomes = [
                adopt(items[key], values, tries[key][0] if key in tries else 0, self._source)
                for key, values in newest.items()
            ]
            self._ledger.items.store(self._run, outcomes)

    def _close(self, one: Recovered) -> None:
        """A later run saw no value, and stored nothing, as it knew of none that could have gone."""
        later = (n for n in self._runs if n > one.run and one.field not in self._reparsed(n))
        run = next(later, None)
        then = as_left_by(self._ledger, run, [one.key]).get(one.key) if run else None
        if run and then and then.run < run:
            closing = Recovered(one.key, one.field, run, NO_EVIDENCE, None)
            recovered.keep_recovered(self._ledger, self._run, [closing])

    def _commit(self, learnt: Memory, now: float) -> None:
        """The parsers that recovered values are the accepted ones from now on."""
        ledger, memory = self._ledger, self._ledger.memory()
        for name in self._recovered:
            if memory.parsers.get(name) != self._parsers[name]:
                memory.parsers[name] = self._parsers[name]
                memory.held_parsers.pop(name, None)
                memory.places[name] = learnt.places.get(name, [])
                memory.gates[name] = learnt.gates.get(name, {})
        memory.alerts = [one for one in memory.alerts if not all(map(self._settles, one.each))]
        ledger.remember(memory, self._run)
        versions = {name: self._parsers[name].version for name in self._recovered}
        ledger.runs.add_by_hand("replay", self._source.name, now, versions)
        refresh_views(ledger.db, self._source)

    def _settles(self, alert: Alert) -> bool:
        """Whether it is about values that are known again."""
        latest = self._ledger.runs.latest_full()
        counts = (
            self._ledger.runs.report(latest.run).fields.get(alert.field or "") if latest else None
        )
        is_known = counts and self._current[alert.field or ""] >= NEARLY_ALL * counts.unknown > 0
        return bool(is_known) and alert.kind in ("field_coverage", "held")

    def _held_alert(self, held: tuple[str, str]) -> Alert:
        name, cause = held
        values = some(self._held[held], "value")
        return Alert(
            kind="held",
            field=name,
            cause=cause,
            message=f"{values} of {name} stayed unknown: {CAUSES.get(cause, cause)}.",
            next_step="If today's pages show them too, `stocktake run` holds them for review.",
        )
