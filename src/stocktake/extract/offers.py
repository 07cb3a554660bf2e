"""Chooses among a selector's matches by what their markup says, never by their position."""

from turbohtml import Element

from stocktake.extract.elements import text_of
from stocktake.extract.marking import STRUCK, condition_of, rank_of, struck_around, terms_of
from stocktake.extract.normalise import Normaliser, currency_among
from stocktake.extract.prices import currency_in
from stocktake.extract.selectors import Match


def chosen(
    matches: list[Match], normaliser: Normaliser, *, wants_old: bool
) -> tuple[list[Match], str]:
    """The matches that count and, if they are not the plain price, what they are instead."""
    spec = normaliser.spec
    if spec.many or wants_old:
        return matches, ""
    if matches[0].graph is not None:
        matches = _best_offers(matches, normaliser.currency) if len(matches) > 1 else matches
        offer = (matches[0].owner or {}) if spec.type == "price" else {}
        return matches, terms_of(offer) or condition_of(offer)
    return _not_struck(matches) if spec.type == "price" else (matches, "")


def _not_struck(matches: list[Match]) -> tuple[list[Match], str]:
    marks = [struck_around(match.element) if match.element else None for match in matches]
    current = [match for match, mark in zip(matches, marks, strict=True) if mark is None]
    if marks.count(None) == len(marks) or any(map(_has_digits, current)):
        return current, ""
    return matches, STRUCK if any(mark and _has_neighbour(mark) for mark in marks) else ""


def _best_offers(matches: list[Match], currency: str | None) -> list[Match]:
    ranks = [
        (bool(currency) and currency_among(offer) != currency, rank_of(offer))
        for offer in (match.owner or {} for match in matches)
    ]
    best = min(ranks)
    return [match for match, rank in zip(matches, ranks, strict=True) if rank == best]


def _has_digits(match: Match) -> bool:
    text = match.value.text if isinstance(match.value, Element) else str(match.value)
    return any(map(str.isdecimal, text))


def _has_neighbour(struck: Element) -> bool:
    """Whether another amount stands beside it. A sold-out item may show only a struck price."""
    around = [one for one in list(struck.ancestors)[:2] if isinstance(one, Element)]
    own = text_of(struck)
    return any(currency_in(text_of(one).replace(own, " ")) for one in around)
