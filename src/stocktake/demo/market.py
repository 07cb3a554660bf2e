"""Three practice shops that sell the same things, and a spreadsheet of their addresses."""

import csv
import random
import re
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from typing import Self

from stocktake.demo.faults import server_error
from stocktake.demo.products import stock
from stocktake.demo.shop import Shop
from stocktake.model.errors import UsageError

_NAMES, _PRODUCTS = ("Alder", "Birch", "Cedar"), 8
_HEADER = ["My SKU", "Product", "My price", "Shop", "URL"]


class Market:
    """Open until the end of a `with` block. Opened again, its shops have the same addresses."""

    def __init__(self, folder: Path) -> None:
        self.list, self._rng = folder / "watch.csv", random.Random(0)
        with ExitStack() as opened:
            try:
                ports = self._earlier_ports()
                self.shops = [opened.enter_context(Shop(_PRODUCTS, port=port)) for port in ports]
                for shop in self.shops:
                    self._stock(shop)
                if not any(ports):
                    self._write_list()
            except OSError as error:
                raise UsageError(f"The practice shops can't open ({error.strerror}).") from None
            self._close = opened.pop_all().close
        self.shops[-1].redesigned = True  # so that not every shop's pages are alike

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def next_day(self) -> None:
        """Each shop cuts a price and raises one, its stock turns, and one shop has a bad page."""
        for shop in self.shops:
            shop.faults.clear()
            for_sale = [product for product in shop.products.values() if product.in_stock]
            cut, raised, turned = self._rng.sample(for_sale, 3)
            for product in shop.products.values():
                product.in_stock = product is not turned
            cut.reduce(self._rng.randrange(14, 25))
            raised.price, raised.was = raised.price + 2, None
        self.shops[0].faults[raised.path] = server_error

    def _stock(self, shop: Shop) -> None:
        for product in shop.products.values():
            product.price += round(product.price * Decimal(self._rng.randrange(-1, 12)) / 100)

    def _earlier_ports(self) -> list[int]:
        if not self.list.exists():
            return [0] * len(_NAMES)
        text = self.list.read_text(encoding="utf-8", errors="replace")
        ports = list(dict.fromkeys(map(int, re.findall(r"//127\.0\.0\.1:(\d{1,5})/", text))))
        if len(ports) != len(_NAMES):
            raise UsageError(f"{self.list} exists, and is not the demo's. Choose another --output.")
        return ports

    def _write_list(self) -> None:
        self.list.parent.mkdir(parents=True, exist_ok=True)
        with self.list.open("x", encoding="utf-8", newline="") as file:
            rows = csv.writer(file)
            rows.writerow(_HEADER)
            for number, mine in enumerate(stock(_PRODUCTS).values(), 1):
                own = f"M-{number}", mine.title, f"${mine.price}"
                for name, shop in zip(_NAMES, self.shops, strict=True):
                    rows.writerow([*own, name, shop.url + mine.path])
