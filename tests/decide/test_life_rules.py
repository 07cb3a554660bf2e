"""When an item is live, unseen or gone, on plain values."""

import pytest

from stocktake.decide.life import Census, Circumstances, fate, is_due_for_recheck
from stocktake.decide.merge import Seen
from stocktake.model.items import Confirmation, Flags, Item, Sighting
from stocktake.model.observation import Unknown
from stocktake.model.times import DAY
from stocktake.source import load_source

SOURCE = load_source(
    {"name": "shop", "scope": "All", "item": {"key": "sku"}, "fields": {"sku": {}, "stock": {}}}
)
ANSWERS = {
    "404": ("not_found", 404),
    "410": ("not_found", 410),
    "soft": ("not_found", 200),
    "other": ("wrong_item", 200),
    "500": ("http_error", 500),
}


def statuses(days, address="https://shop.example/a"):
    """Each day is what was seen, with whether the listings were complete."""
    item, told = Item("A", {"sku": "A"}, address=address), []
    for run, (seen, complete) in enumerate(days):
        life = fate(SOURCE, item, seen, Circumstances(run=run, at=0, listings_complete=complete))
        item.status, item.flags = life.status, Flags(sign=life.sign)
        told.append(life.status)
    return " ".join(told)


def answered(answer, routes):
    reason, status = ANSWERS[answer]
    failed = Sighting("A", "failed", routes, failure=Unknown(reason), http_status=status)
    return Seen(routes, failed=failed), True


@pytest.mark.parametrize(
    ("listed", "answers", "expected"),
    [
        (False, "410", "gone"),
        (True, "404 404", "live gone"),
        (True, "404 500 404", "live live live"),
        (True, "soft soft other other", "live live live live"),
        (False, "soft other", "unseen gone"),
        (False, "soft 500 soft", "unseen unseen unseen"),
        (False, "500 500 500", "unseen unseen unseen"),
    ],
)
def test_what_its_own_address_answers(listed, answers, expected):
    assert statuses(answered(answer, int(listed)) for answer in answers.split()) == expected


@pytest.mark.parametrize(
    ("complete", "expected"),
    [([True, True], "unseen gone"), ([True, False, True], "unseen unseen unseen")],
)
def test_with_no_page_it_takes_two_complete_listings_in_a_row(complete, expected):
    assert statuses([(Seen(), whole) for whole in complete], address=None) == expected


@pytest.mark.parametrize(
    ("census", "is_outage"),
    [
        (Census(100, with_signs=80), True),
        (Census(100, with_signs=79), False),
        (Census(100, with_signs=40, unreachable=40), True),
        (Census(1, with_signs=1), False),
    ],
)
def test_an_outage(census, is_outage):
    assert census.is_outage == is_outage


@pytest.mark.parametrize(
    ("stock", "days_unlisted", "days_unread", "is_due"),
    [
        ("Sold out", 6, 1, True),
        ("Sold out", 7, 1, False),
        ("Sold out", 30, 6, False),
        ("Sold out", 30, 7, True),
        ("In stock", 30, 1, True),
    ],
)
def test_an_unlisted_item_rests_only_when_long_sold_out(stock, days_unlisted, days_unread, is_due):
    item = Item("A", {"sku": "A", "stock": stock}, last=Confirmation(1, -days_unread * DAY, 1))
    item.flags = Flags(unlisted_since=-days_unlisted * DAY)
    assert is_due_for_recheck(SOURCE, item, 0) == is_due
