"""Puts each of my items beside its matches in other sources, and names the cheapest."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from stocktake.market.offers import Offer, obstacle
from stocktake.model.errors import UsageError
from stocktake.model.text import value_text

Codes: TypeAlias = Sequence[str]  # what an item is matched by
Coded: TypeAlias = Iterable[tuple[Offer, Codes]]
MOST_MATCHES = 20  # from one rival; a code that more items share is a placeholder


class Compared(Struct, gc=False):
    key: str
    title: str | None
    offers: list[Offer]  # mine, then each rival's
    cheapest: str | None
    unmatched: list[str]  # the rivals with no match
    several: list[str]  # those with more than one

    @property
    def lowest(self) -> Offer | None:
        return best(offer for offer in self.offers if not offer.note)

    @property
    def gap(self) -> Decimal | None:
        """How far the lowest rival is from my price, as a share of it."""
        mine, rival = self.offers[0], best(o for o in self.offers[1:] if not o.note)
        if not (rival and rival.price and mine.price and mine.confirmed):
            return None
        return round(Decimal(rival.price) / mine.price - 1, 4)


def best(offers: Iterable[Offer]) -> Offer | None:
    """The lowest of those that can be had, or else of the rest. The first wins a tie."""
    return min(offers, key=lambda o: (bool(o.note), o.price or 0), default=None)


def codes_of(value: Any, is_gtin: bool) -> Codes:
    """Letter case and spaces aside. A barcode has one spelling, however it was saved."""
    if value is None:
        return ()
    if isinstance(value, list):
        return [code for one in value for code in codes_of(one, is_gtin)]
    text = " ".join(value_text(value).split()).casefold()
    if is_gtin or text[:1].isdigit():
        from stocktake.extract.gtin import read_gtin  # slow to import
        from stocktake.extract.refusals import Unreadable

        with suppress(Unreadable):
            return (read_gtin(text),)
    return (text,) if text and not is_gtin else ()


def index(offers: Coded) -> dict[str, list[Offer]]:
    found: dict[str, list[Offer]] = {}
    for offer, codes in offers:
        for code in codes:
            found.setdefault(code, []).append(offer)
    return found


def compared(
    mine: Sequence[tuple[Offer, Codes]], rivals: Mapping[str, Mapping[str, list[Offer]]]
) -> Iterator[Compared]:
    usual = usual_currency(offer for offer, _ in mine)
    for own, codes in mine:
        currency = own.currency or usual
        offers = [_noted(replace(own, currency=currency) if own.price else own, currency)]
        unmatched: list[str] = []
        several: list[str] = []
        for name, by_code in rivals.items():
            matches = _matches(by_code, codes)
            if len(matches) != 1:
                (several if matches else unmatched).append(name)
            if len(matches) <= MOST_MATCHES:
                offers += [_noted(offer, currency) for offer in matches]
        row = Compared(own.key, own.title, offers, None, unmatched, several)
        if lowest := row.lowest:
            row.cheapest = lowest.source
        yield row


def in_currency(mine: list[tuple[Offer, Codes]], code: str | None) -> list[tuple[Offer, Codes]]:
    """Gives the code to the offers that have no currency, or a sign that may mean it."""
    if code is None:
        return mine
    from stocktake.model.currencies import currency_code, same_currency  # slow to import

    if not (known := currency_code(code)):
        raise UsageError(f"{code!r} is not a currency. Give its code, such as EUR.")
    for offer, _ in mine:
        if same_currency(offer.currency or known, known):
            offer.currency = known
    return mine


def usual_currency(offers: Iterable[Offer]) -> str | None:
    counts = Counter(offer.currency for offer in offers if offer.currency)
    return max(counts, key=counts.__getitem__, default=None)


def _matches(by_code: Mapping[str, list[Offer]], codes: Codes) -> Sequence[Offer]:
    if len(codes) == 1:
        return by_code.get(codes[0], ())
    return list({one.key: one for code in codes for one in by_code.get(code, ())}.values())


def _noted(offer: Offer, currency: str | None) -> Offer:
    note = obstacle(offer, currency)
    return replace(offer, note=note) if note else offer
