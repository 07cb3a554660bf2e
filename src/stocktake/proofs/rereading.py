"""Reads a proof's value from its pages, by its rule. It trusts nothing else that the proof says."""

import hashlib
from collections.abc import Iterator, Mapping

import msgspec

from stocktake.extract import Extractor, canonical_url
from stocktake.model.contract import Check
from stocktake.model.currencies import currency_shown
from stocktake.model.errors import SourceError
from stocktake.model.http import Response
from stocktake.model.observation import Reading
from stocktake.model.text import value_text
from stocktake.proofs.claim import Citation, Proof
from stocktake.source import Source
from stocktake.source.fields import Field


def check_proof(proof: Proof, pages: Mapping[str, bytes]) -> tuple[Check, ...]:
    cited = [one for one in proof.evidence if one.page]
    for one in cited:
        body = pages.get(one.page or "")
        if body is None or hashlib.sha256(body).hexdigest() != one.content_hash:
            return (Check("files", False, f"{one.page} is missing, or differs from its hash."),)
    files = Check(
        "files", bool(cited), "Each page matches its hash." if cited else "It has no page."
    )
    try:
        problem = _problem(proof, cited, pages)
    except (SourceError, msgspec.ValidationError, LookupError) as error:
        problem = f"Its rule can't be used: {error}"
    said = problem or f"The rule reads {value_text(proof.value)[:200]} from the page."
    return files, Check("value", not problem, said)


def _problem(proof: Proof, cited: list[Citation], pages: Mapping[str, bytes]) -> str | None:
    source = _rule_of(proof)
    extractor, spec = Extractor(source), source.fields.get(proof.field, Field())
    read = [(one, list(_readings(extractor, one, pages[one.page or ""]))) for one in cited]
    # A listing's row may name its item only by a link, whose page then has the key.
    addresses = {link for _, found in read for reading, link in found if reading.key == proof.key}
    stating = [found for one, found in read if one.role != "names_the_item"]
    for found in stating or [[]]:
        own = [r for r, link in found if r.key == proof.key or (not r.key and link in addresses)]
        if problem := _contradiction(proof, own, spec.currency):
            return problem
    return None


def _rule_of(proof: Proof) -> Source:
    """Not through the loader, which would follow `extends` and `file` to this computer's files."""
    tables = {name: proof.rule[name] for name in ("item", "fields", "routes")}
    return msgspec.convert({"name": "proof"} | tables, Source)


def _contradiction(proof: Proof, readings: list[Reading], declared: str | None) -> str | None:
    """How one page's readings of the item fall short of the claim, if they do."""
    shown = [reading for reading in readings if proof.field in reading.values]
    if not shown:
        return f"The rule reads no {proof.field} of {proof.key} from the page."
    same = next((one for one in shown if _is_same(proof.value, one.values[proof.field])), None)
    if same is None:
        first = value_text(shown[0].values[proof.field])
        return f"The rule reads {first[:200]}, and the proof claims another."
    currency = currency_shown((same.currencies or {}).get(proof.field), declared)
    if currency not in (None, proof.currency):
        return f"The page gives it in {currency}, and the proof claims {proof.currency}."
    return None


def _is_same(claimed: object, read: object) -> bool:
    """As text or as numbers, so that 10.50 is 10.5."""
    return value_text(claimed) == value_text(read) or (
        claimed == read and type(claimed) is not bool
    )


def _readings(
    extractor: Extractor, cited: Citation, body: bytes
) -> Iterator[tuple[Reading, str | None]]:
    """Each with its item's address."""
    reply = Response(cited.source_url or "", 200, body, cited.headers)
    if cited.route is None:
        address = canonical_url(reply.url) or None
        yield from ((reading, address) for reading in extractor.read_page(reply).readings)
        return
    listing = extractor.read_listing(cited.route, reply)
    links = listing.reading_links or [""] * len(listing.readings)
    yield from zip(listing.readings, links, strict=True)
