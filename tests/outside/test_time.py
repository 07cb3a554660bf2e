"""An older observation neither overwrites nor confirms a newer one."""

import io
import json

import pytest
from support.postgres import on_both_databases

import stocktake

SOURCE = 'name = "shop"\n[item]\nkey = "sku"\n[fields]\nsku = {}\nprice = { type = "price" }\n'
pytestmark = on_both_databases


@pytest.fixture
def ledger(tmp_path, db):
    source = tmp_path / "shop.toml"
    source.write_text(SOURCE)

    class Ledger:
        def ingest(self, *days, **more):
            """Each is a day of January 2025 and its prices."""
            rows = [
                {"sku": sku, "price": price, "_observed_at": f"2025-01-{day:02}", **more}
                for day, prices in days
                for sku, price in prices.items()
            ]
            file = io.BytesIO("".join(json.dumps(row) + "\n" for row in rows).encode())
            return stocktake.ingest(source, file, db=db, complete=True)

        def rows(self):
            return {
                row["sku"]: (row["price"], row["_status"], int(str(row["_last_seen_at"])[8:10]))
                for row in stocktake.export(source, db=db, everything=True)
            }

    return Ledger()


@pytest.mark.parametrize("price", [20, 25])
def test_an_older_row_is_stale_whatever_it_says(ledger, price):
    ledger.ingest((5, {"A": 20}))
    assert ledger.ingest((1, {"A": price})).fields["price"].reasons == {"stale": 1}
    assert ledger.rows() == {"A": (20, "live", 5)}
    assert ledger.ingest((6, {"A": 21})).fields["price"].changed == 1


def test_a_confirmation_moves_the_time_that_others_must_beat(ledger):
    for day, price in (1, 20), (9, 20), (5, 25):
        ledger.ingest((day, {"A": price}))
    assert ledger.rows() == {"A": (20, "live", 9)}


def test_older_files_retire_nothing_and_revive_nothing(ledger):
    for day, skus in (1, "ABC"), (10, "ABD"), (11, "ABD"), (2, "ABC"), (3, "ABC"):
        ledger.ingest((day, dict.fromkeys(skus, 20)))
    ledger.ingest((4, {"A": 20}), _http_status=404)
    ledger.ingest((4, {"A": 20}), _http_status=404)
    statuses = {sku: status for sku, (_, status, _) in ledger.rows().items()}
    assert statuses == {"A": "live", "B": "live", "C": "gone", "D": "live"}


def test_an_item_that_lags_behind_its_file_keeps_its_own_time(ledger):
    ledger.ingest((1, {"A": 20, "B": 30}))
    ledger.ingest((2, {"A": 20}), (9, {"B": 30}))
    assert ledger.rows() == {"A": (20, "live", 2), "B": (30, "live", 9)}


def test_of_one_items_rows_from_several_days_the_newest_counts(ledger):
    assert ledger.ingest((3, {"A": 22}), (1, {"A": 20}), (2, {"A": 21})).alerts == []
    assert ledger.rows() == {"A": (22, "live", 3)}
