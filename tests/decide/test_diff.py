"""The rule for "unchanged", on plain values."""

import pytest

from stocktake.decide.diff import Diff, joint_digest
from stocktake.model.items import Confirmation, Item, Profile, Sighting
from stocktake.model.presence import NO_DIGEST, Presence
from stocktake.model.times import DAY
from stocktake.source import load_source

THEN, NOW = Confirmation(1, 100 * DAY, 5), 100.5 * DAY
LIVE = Profile("live", "", (("note", "not_shown"), ("sale", "empty"), ("slow", "not_due")))


@pytest.fixture
def presence():
    presence = Presence(4)
    for number, digest in enumerate([11, 22 + 33, NO_DIGEST]):
        presence.put(number, THEN, 1, digest, LIVE)
    presence.put(3, THEN, 0, NO_DIGEST, Profile("gone", ""))
    return presence


def test_only_an_accepted_digest_confirms(presence):
    diff = Diff(presence, 2, NOW)
    assert diff.confirm([99, 11, NO_DIGEST], 4, 9) == [0, 2]
    assert (presence.last(0), presence.routes[0]) == (Confirmation(2, NOW, 9), 4)
    assert (diff.unmet(), diff.unchanged, diff.listed()) == ([1, 2], {LIVE: 1}, {4: 1})


@pytest.mark.parametrize(
    ("routes", "said_at", "now", "confirms"),
    [
        (0, None, NOW, False),
        (1, THEN.at - 3, NOW, False),
        (1, THEN.at - 1, NOW, True),
        (1, NOW, NOW + 0.9 * DAY, True),
        (1, NOW, NOW + 1.1 * DAY, False),  # it is decided, so as to keep a time of its own
        (1, None, THEN.at - DAY, True),
    ],
)
def test_it_must_be_listed_and_fresh(presence, routes, said_at, now, confirms):
    assert Diff(presence, 2, now).confirm([11], routes, 9, said_at) == ([] if confirms else [0])
    assert presence.last(0) == (Confirmation(2, said_at or now, 9) if confirms else THEN)


def test_an_item_with_several_sightings_needs_them_all_and_cites_its_page(presence):
    row, page = Sighting("B", "row", 1, 7, 22), Sighting("B", "page", 2, 8, 33)
    assert joint_digest([row, page, row]) == joint_digest([page, row])
    diff = Diff(presence, 2, NOW)
    assert diff.differing([row, Sighting("C", "listed", 1, None, 11)]) == ["B", "C"]
    old = Sighting("B", "row", 1, 7, 22, said_at=THEN.at - 9)
    assert diff.differing([old, Sighting("B", "page", 2, 8, 33, said_at=NOW)]) == ["B"]
    assert diff.differing([row, page]) == []
    assert (presence.last(1).evidence, presence.routes[1]) == (8, 3)


def test_a_confirmed_item_whose_key_comes_again_is_reopened_with_its_row(presence):
    names = "sku", "note", "sale", "slow"
    source = load_source({"name": "s", "item": {"key": "sku"}, "fields": {n: {} for n in names}})
    diff = Diff(presence, 2, NOW)
    diff.confirm([11], 1, 9)
    diff.reopen([0, 1])
    assert (presence.last(0), diff.unchanged) == (THEN, {})
    (twin,) = diff.twin(Item("A", {"sku": "A", "slow": 1}, number=0), source)
    assert (twin.evidence, twin.digest, twin.reading.values) == (9, 11, {"sku": "A", "sale": None})
    assert list(twin.reading.unknown) == ["note"]
    assert diff.twin(Item("B", {}, number=1), source) == []
