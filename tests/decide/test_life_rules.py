"""When an item is live, unseen or gone, on plain values."""

import pytest
from msgspec.structs import replace

from stocktake.decide.life import (
    Census,
    Circumstances,
    fate,
    is_due_for_recheck,
    is_listed,
    is_refuted,
)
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
        (False, "soft 404", "unseen gone"),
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


@pytest.mark.parametrize("earlier", ["dead", "displaced", "absent"])
@pytest.mark.parametrize("answer", ["404", "soft"])
def test_an_unlisted_item_that_had_a_sign_already(earlier, answer):
    item = Item("A", {"sku": "A"}, address="/a", flags=Flags(sign=earlier))
    life = fate(SOURCE, item, answered(answer, 0)[0], Circumstances(run=2, at=0))
    assert (life.status == "gone") == (answer == "404" or earlier != "absent")


def test_absence_is_no_sign_while_something_else_can_speak():
    run, item = Circumstances(run=2, at=0, listings_complete=True), Item("A", {"sku": "A"})
    assert fate(SOURCE, item, Seen(), run).sign == "absent"
    assert fate(SOURCE, item, Seen(), replace(run, capped_families=frozenset([b"x"]))).sign
    assert fate(SOURCE, item, Seen(routes=1), run).sign is None
    assert fate(SOURCE, item, Seen(best=Sighting("A", "page")), run) == fate(
        SOURCE, item, Seen(1), run
    )
    item.address = "/a"
    assert fate(SOURCE, item, Seen(), run).sign is None
    assert fate(SOURCE, item, Seen(), replace(run, rechecked=False)).sign == "absent"


def test_an_item_under_a_former_key_waits_for_a_review():
    assert fate(SOURCE, Item("old", {"sku": "A"}), Seen(), Circumstances(run=2, at=0)).excluded


def test_a_listed_address_that_shows_others_lists_no_variant_and_no_former_key():
    (seen, _), run = answered("other", 1), Circumstances(run=2, at=0)
    variants = replace(SOURCE, item=replace(SOURCE.item, variants="li"))
    assert is_listed(SOURCE, seen, run)
    assert not is_listed(SOURCE, seen, replace(run, scope_changed=True))
    assert not is_listed(variants, seen, run)
    assert is_listed(variants, answered("500", 1)[0], run)
    seen.failed.redirected = True
    assert is_listed(variants, seen, run)


def test_the_census_counts_signs_and_silence_but_not_what_left_the_scope():
    census, run = Census(), Circumstances(run=2, at=0)
    item = Item("A", {"sku": "A"}, address="/a")
    for answer, routes in ("404", 1), ("404", 0), ("500", 0), ("500", 1):
        census.add(SOURCE, item, answered(answer, routes)[0], run)
    census.add(SOURCE, item, answered("500", 0)[0], replace(run, scope_changed=True))
    item.flags = Flags(vanished=True)
    for seen in Seen(), Seen(1, best=Sighting("A", "page")):
        census.add(SOURCE, item, seen, run)
    assert census == Census(active=7, with_signs=2, unreachable=1, still_vanished=1)


def test_a_live_item_is_refuted_by_its_own_address_alone():
    def refuted(flags, status="live", address="/a"):
        return is_refuted(SOURCE, Item("A", {}, status, address=address, flags=flags))

    dead = Flags(sign="dead")
    assert refuted(dead) and refuted(Flags(unknown={"sku": "wrong_item"}))
    assert not (refuted(None) or refuted(Flags(unknown={"sku": "timeout"})))
    assert not (refuted(dead, "unseen") or refuted(dead, address=None))
