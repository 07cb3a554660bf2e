"""Compares a table of prices with what the shop really charges."""

from collections.abc import Container, Mapping
from decimal import Decimal

from msgspec import Struct

from stocktake.demo.shop import Shop


class Misreading(Struct, frozen=True):
    sku: str
    stored: Decimal
    true: Decimal


class Score(Struct, frozen=True):
    right: int
    wrong: int  # a price that the shop doesn't charge
    blank: int  # a product stored without its price
    lost: int  # a product on sale that the table lacks
    withdrawn: int  # in the table, and no longer sold
    example: Misreading | None
    marked: int = 0  # out of date, and marked as unknown

    @property
    def errors(self) -> int:
        return self.wrong + self.blank + self.lost + self.withdrawn


def score(table: Mapping[str, Decimal | None], shop: Shop, unknown: Container[str] = ()) -> Score:
    truth = {sku: product.price for sku, product in shop.products.items()}
    shared = {sku: table[sku] for sku in truth if sku in table}
    misread = [
        Misreading(sku, stored, truth[sku])
        for sku, stored in shared.items()
        if stored is not None and stored != truth[sku]
    ]
    wrong = [one for one in misread if one.sku not in unknown]
    return Score(
        right=sum(stored == truth[sku] for sku, stored in shared.items()),
        wrong=len(wrong),
        blank=sum(stored is None for stored in shared.values()),
        lost=len(truth) - len(shared),
        withdrawn=len(table) - len(shared),
        example=wrong[0] if wrong else None,
        marked=len(misread) - len(wrong),
    )
