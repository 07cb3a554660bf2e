"""Bytes in, observations out: page health, selectors and types. Touches nothing."""

from stocktake.extract.addresses import canonical_url
from stocktake.extract.availability import availability_of
from stocktake.extract.elements import is_hidden, text_of
from stocktake.extract.extractor import Extractor
from stocktake.extract.fields import FieldReader
from stocktake.extract.health import page_health
from stocktake.extract.marking import asks_for_old
from stocktake.extract.normalise import NORMALISER_VERSIONS
from stocktake.extract.page import Page
from stocktake.extract.prices import Price, read_price
from stocktake.extract.readings import key_of, key_text
from stocktake.extract.selectors import Match, Selector
from stocktake.extract.totals import read_total
from stocktake.model.currencies import codes_of, currency_code, same_currency

__all__ = [
    "NORMALISER_VERSIONS",
    "Extractor",
    "FieldReader",
    "Match",
    "Page",
    "Price",
    "Selector",
    "asks_for_old",
    "availability_of",
    "canonical_url",
    "codes_of",
    "currency_code",
    "is_hidden",
    "key_of",
    "key_text",
    "page_health",
    "read_price",
    "read_total",
    "same_currency",
    "text_of",
]
