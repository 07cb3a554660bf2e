"""Which item a page or a row is about, on plain values."""

import pytest

from stocktake.decide.identity import Unread, identify
from stocktake.model.items import Sighting
from stocktake.model.observation import Unknown
from stocktake.model.staged import Asked

TIMEOUT = Unknown("timeout")


class Directory:
    def keys_at(self, address):
        return {"/b": {"B"}, "/a2": {"A"}}.get(address, set())

    def addresses_of(self, key):
        return {"B": {"/a", "/b"}}.get(key, {"/a"})


def told(outcome, pages="", rows="", known="", routes=1, landed_at=None, failure=None):
    """Keys are letters, and _ is none."""
    moved = landed_at is not None
    found = [Sighting(key.strip("_"), "page", redirected=moved) for key in pages]
    found += [Sighting(key.strip("_"), "row", 2) for key in rows]
    asked = Asked("/a", routes, outcome, failure, 200, 7, moved, landed_at)
    return " ".join(
        f"{one.key}:{one.failure.reason if one.failure else one.kind}:{one.routes}"
        for one in identify(asked, found, list(known), Directory())
    )


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ({"outcome": "read", "pages": "A"}, "A:page:1"),
        ({"outcome": "read", "pages": "AC", "known": "A", "routes": 0}, "A:page:0 C:page:0"),
        ({"outcome": "read", "pages": "_", "rows": "A"}, "A:page:1 A:row:2"),
        ({"outcome": "read", "pages": "AC", "rows": "_"}, "A:page:1 C:page:1 A:row:2 C:row:2"),
        ({"outcome": "read", "pages": "_"}, ""),
        ({"outcome": None, "rows": "A"}, "A:row:2"),
        ({"outcome": "failed", "failure": TIMEOUT, "rows": "_"}, ""),
        (
            {"outcome": "failed", "failure": TIMEOUT, "rows": "_", "known": "A"},
            "A:timeout:1 A:row:2",
        ),
        ({"outcome": "not_due", "known": "A"}, "A:skipped:1"),
        ({"outcome": "capped", "pages": "C", "known": "AC"}, "C:page:1 A:partial:1"),
    ],
)
def test_a_page_and_its_rows_name_each_other(case, expected):
    assert told(**case) == expected


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ({"pages": "C"}, "C:page:1 A:wrong_item:0"),  # the address is now C's alone
        ({"pages": "B"}, "B:page:1 A:wrong_item:1"),  # B has another, so this may be a slip
        ({"pages": "C", "routes": 0}, "A:wrong_item:0"),
        ({"pages": "C", "landed_at": "/c"}, "A:wrong_item:1"),
        ({"pages": "A", "landed_at": "/b"}, "A:page:1"),
        ({"pages": "_", "landed_at": "/b"}, "A:wrong_item:1"),
        ({"pages": "_", "landed_at": "/a2"}, "A:page:1"),
        ({"pages": "AC", "landed_at": "/c"}, "A:page:1 C:page:1"),
    ],
)
def test_a_known_address_that_shows_another_item(case, expected):
    assert told("read", known="A", **case) == expected


def test_a_new_address_may_redirect_to_its_item():
    assert told("read", pages="C", landed_at="/c") == "C:page:1"


def test_addresses_with_no_item_are_missed_unless_dead_or_of_another_kind():
    unread, nothing = Unread(), Unknown("selector_missing")
    for routes, outcome, failure, status in [
        (1, "failed", Unknown("http_error"), 410),
        (1, "failed", Unknown("not_found"), 200),
        (2, "other_kind", nothing, 200),
        (3, "other_kind", nothing, 200),
        (2, "failed", TIMEOUT, None),
    ]:
        unread.add(Asked("/a", routes, outcome, failure, status), failure, sitemaps=2)
    assert (unread.dead_links, unread.other_pages) == (2, 1)
    assert (unread.not_items, unread.missed) == ({1: 2, 2: 1}, {3: 1, 2: 1})
    assert unread.reasons == {"selector_missing": 1, "timeout": 1}
