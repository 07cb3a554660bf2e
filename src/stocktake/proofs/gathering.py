"""Finds in a ledger the pages behind a value, and the rule that read them."""

from typing import Any

import msgspec
from msgspec.structs import replace

from stocktake.collect.parsers import as_it_was
from stocktake.deliver.contract_files import version
from stocktake.ledger import Ledger
from stocktake.ledger.evidence import capture_of_page
from stocktake.model.errors import UsageError
from stocktake.model.results import Observed, Why
from stocktake.model.text import value_text
from stocktake.model.times import iso
from stocktake.proofs.claim import Citation, Proof
from stocktake.source import Source

# What reads a row. The rest of a route says how it is fetched, and may hold credentials.
_OF_A_ROUTE = "items", "link", "match", "fields"


def gather(ledger: Ledger, why: Why, field: str, run: int) -> tuple[Proof, dict[str, bytes]]:
    """`why` has the field and the key's, up to that run."""
    value, pages = why.values.get(field), _Pages(ledger)
    if value is None:
        raise UsageError(f"{why.key} has no {field} as of run {run}, so there is nothing to prove.")
    events = [one for one in why.observations if one.field == field]
    seen = [one for one in events if one.decision != "unknown" and one.value == value]
    evidence = _cite_value(pages, seen, f"the {field} of {why.key}")
    shown = next(one for one in reversed(evidence) if one.page)
    if shown.route and (naming := _latest_naming(why, field)):
        evidence.append(pages.cite("names_the_item", naming))
    full = ledger.runs.latest_full(run)
    is_skipped = full is not None and events[-1].run < full.run
    proof = Proof(
        stocktake=version(),
        source=ledger.source.name,
        key=why.key,
        field=field,
        value=value,
        currency=seen[-1].currency,
        run=run,
        as_of=iso(ledger.runs.head(run).finished_at),
        confirmed=events[-1] is seen[-1] and why.status == "live" and not is_skipped,
        statement="",
        evidence=evidence,
        rule=_rule(ledger, field, _read_in(seen, shown.run), evidence),
    )
    proof.statement = _statement(proof, shown, events[-1], why)
    proof.statement += " No later run up to then read its page." * is_skipped
    return proof, pages.behind(evidence)


class _Pages:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._bodies: dict[str, bytes] = {}

    def cite(self, role: Any, event: Observed) -> Citation:
        shared = "run", "observed_at", "source_url", "http_status", "content_hash"
        cited = Citation(role=role, **{name: getattr(event, name) for name in shared})
        name = event.content_hash or ""
        capture, body = capture_of_page(self._ledger.db, name), self._ledger.archive.get(name)
        if capture and body is not None:
            cited.page, cited.route = f"pages/{name}", capture.route
            cited.headers, self._bodies[cited.page] = capture.headers or {}, body
        return cited

    def behind(self, evidence: list[Citation]) -> dict[str, bytes]:
        return {one.page: self._bodies[one.page] for one in evidence if one.page}


def _cite_value(pages: _Pages, seen: list[Observed], subject: str) -> list[Citation]:
    """Where the value was first read, and where it was last confirmed. At least one has a page."""
    written = next((one for one in reversed(seen) if one.decision == "changed"), None)
    evidence = [pages.cite("read", written)] if written else []
    if seen and seen[-1] is not written:
        evidence.append(confirmed := pages.cite("confirmed", seen[-1]))
        # One rule reads every page, and it may have changed in between.
        if written and confirmed.page and written.parser_version != seen[-1].parser_version:
            evidence[0].page = None
    if not any(one.page for one in evidence):
        origin = f" It came from {written.file}." if written and written.file else ""
        raise UsageError(f"The archive has no page for {subject}.{origin}")
    return evidence


def _latest_naming(why: Why, field: str) -> Observed | None:
    """A listing's row may name its item only by a link, so the key's own page is cited too."""
    return next(
        (o for o in reversed(why.observations) if o.field != field and o.content_hash), None
    )


def _read_in(seen: list[Observed], run: int) -> int:
    """The run whose rule read that run's page: a later replay, if one recovered the value."""
    return next(one.recovered_by or run for one in reversed(seen) if one.run == run)


def _rule(ledger: Ledger, field: str, run: int, evidence: list[Citation]) -> dict[str, Any]:
    source, parsers = ledger.source, ledger.rules_left_by(run).parsers
    # A price may take its currency from a field of its own.
    wanted = {field, *source.item.key_fields}
    wanted |= {name for name, spec in source.fields.items() if spec.type == "currency"}
    if earlier := {name: parsers[name] for name in wanted if name in parsers}:
        source = as_it_was(source, earlier)
    routes = {one.route for one in evidence} & source.routes.keys()
    item = replace(source.item, segment=None, sentinels=(), sentinel_weights={})
    return {
        "item": msgspec.to_builtins(item),
        "fields": msgspec.to_builtins({n: s for n, s in source.fields.items() if n in wanted}),
        "routes": {name: _route(source, name, wanted) for name in routes if name},
    }


def _route(source: Source, name: str, wanted: set[str]) -> dict[str, Any]:
    route = source.routes[name]
    own = replace(route, fields={n: spec for n, spec in route.fields.items() if n in wanted})
    tables = msgspec.to_builtins(own)
    return {"url": "https://listing.invalid/"} | {k: tables[k] for k in _OF_A_ROUTE if k in tables}


def _statement(proof: Proof, shown: Citation, last: Observed, why: Why) -> str:
    value = " ".join(filter(None, [value_text(proof.value)[:200], proof.currency]))
    said = (
        f"As of run {proof.run} ({proof.as_of}), the {proof.field} of {proof.key} was {value}. "
        f"The page that stands for it is that of run {shown.run}, from {shown.source_url} at "
        f"{shown.observed_at}."
    )
    if last.decision == "unknown":
        said += f" Run {last.run} could not confirm it ({last.reason}), so the value was kept."
    elif last.run != shown.run:
        said += (
            f" Run {last.run} read the same value at {last.observed_at}, which the ledger recorded "
            "without keeping that reply."
        )
    elif shown.http_status == 304:
        said += " The site answered 304, which says that this page had not changed."
    return said if why.status == "live" else f"{said} The item was {why.status.replace('_', ' ')}."
