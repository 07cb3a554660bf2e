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
    # Not through the loader, which would follow `extends` and `file` to this computer's files.
    tables = {name: proof.rule[name] for name in ("item", "fields", "routes")}
    source = msgspec.convert({"name": "proof"} | tables, Source)
    extractor, spec = Extractor(source), source.fields.get(proof.field)
    read = [(one, list(_readings(extractor, one, pages[one.page or ""]))) for one in cited]
    # A listing's row may name its item only by a link, whose page then has the key.
    addresses = {link for _, found in read for reading, link in found if reading.key == proof.key}
    stating = [found for one, found in read if one.role != "names_the_item"]
    for found in stating or [[]]:
        own = [r for r, link in found if r.key == proof.key or (not r.key and link in addresses)]
        if not (own := [reading for reading in own if proof.field in reading.values]):
            return f"The rule reads no {proof.field} of {proof.key} from the page."
        values = [reading.values[proof.field] for reading in own]
        if value_text(proof.value) not in map(value_text, values) and not _is_among(proof, values):
            return f"The rule reads {value_text(values[0])[:200]}, and the proof claims another."
        mark = (own[0].currencies or {}).get(proof.field)
        if (currency := currency_shown(mark, spec.currency if spec else None)) not in (
            None,
            proof.currency,
        ):
            return f"The page gives it in {currency}, and the proof claims {proof.currency}."
    return None


def _is_among(proof: Proof, values: list[object]) -> bool:
    """As numbers, so that 10.50 is 10.5."""
    return not isinstance(proof.value, bool) and proof.value in values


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
