"""A catalog of any size and shape whose truth on any day is a formula, as files or a JSON API."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice

from msgspec.json import Encoder

API_PAGE = 1_000
_TYPES = {"price": "price", "quantity": "integer", "rating": "number", "in_stock": "boolean"}
_FIRST_DAY = datetime(2025, 1, 1, tzinfo=UTC)
_encoder = Encoder()


@dataclass(frozen=True)
class Catalog:
    count: int
    fields: int = 10
    segments: int = 40
    key_prefix: str = "SKU"
    unknown_percent: int = 3

    def truth(self, number, day):
        """Each day after day 0 changes the price of another 2% of the items."""
        rises = (day + number % 50) // 50
        row = {
            "sku": f"{self.key_prefix}-{number}",
            "title": f"Article {number * 2654435761 % 2**32:x} in size {number % 17}",
            "brand": f"Brand {number % 997}",
            "category": f"Category {number // 7 % self.segments}",
            "price": (499 + number * 7919 % 90_000 + 25 * rises) / 100,
            "quantity": number * 31 % 500,
            "rating": (30 + number % 21) / 10,
            "in_stock": number % 11 != 0,
            "colour": ("red", "green", "blue", "black", "white", "grey", "brown")[number % 7],
            "barcode": f"EAN {4_000_000_000_000 + number * 37}",
        }
        for extra in range(len(row), self.fields):
            row[f"detail_{extra}"] = f"value {number * extra % 1009}"
        return row

    def rows(self, day):
        """What a scraper got: from day 1 on it misses some prices, none of which has just moved."""
        for number in range(self.count):
            row = self.truth(number, day)
            if day and (number + day - 1) % 100 < self.unknown_percent:
                row["price"] = None
            yield row

    def write_jsonl(self, path, day):
        """Each row has the time of its scrape, which is no field of the source."""
        times = (_FIRST_DAY + timedelta(days=day, milliseconds=20 * n) for n in range(self.count))
        with path.open("wb") as file:
            for rows in self._batches(day):
                file.write(
                    _encoder.encode_lines([row | {"scraped_at": next(times)} for row in rows])
                )

    def write_api(self, root, day):
        (root / "api").mkdir(exist_ok=True)
        totals = {"total": self.count, "pages": -(-self.count // API_PAGE)}
        (root / "api" / "end.json").write_bytes(_encoder.encode(totals | {"items": []}))
        for page, rows in enumerate(self._batches(day), 1):
            (root / "api" / f"{page}.json").write_bytes(_encoder.encode(totals | {"items": rows}))

    def write_source(self, folder, api=None):
        lines = ['name = "bench"', "[item]", 'key = "sku"', 'segment = "category"', "[fields]"]
        for name in self.truth(0, 0):
            lines.append(f"{name}.type = {json.dumps(_TYPES.get(name, 'text'))}")
            if api:
                lines.append(f'{name}.select = "json:{name}"')
        if api:
            lines += ["[http]", "rate = inf", "[routes.api]", f'url = "{api}/api"']
            lines += ['params.page = "${page}"', 'items = "json:items"', 'total = "json:total"']
        (folder / "source.toml").write_text("\n".join(lines))
        return folder

    def _batches(self, day):
        rows = self.rows(day)
        while batch := list(islice(rows, API_PAGE)):
            yield batch
