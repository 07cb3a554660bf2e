"""The gates' thresholds, on plain counts."""

import pytest

from stocktake.decide.gates.parser import Compared, objection, objection_without_pages
from stocktake.decide.gates.place import PlaceUse, judge_places
from stocktake.model.observation import Complete, Unknown

UNREAD = Unknown("selector_missing")
OFFER, ASIDE = "main>div.offer>span", "main>aside>span"


@pytest.mark.parametrize(
    ("use", "is_learnt", "is_held"),
    [
        (PlaceUse(changed=1), False, True),
        (PlaceUse(new=1), False, True),
        (PlaceUse(unchanged=1), False, False),
        (PlaceUse(unchanged=2, changed=1), True, False),
        (PlaceUse(unchanged=5, changed=5), False, True),
        (PlaceUse(changed=3, confirmed=2), True, False),
        (PlaceUse(changed=4, confirmed=2), False, True),
    ],
)
def test_a_strange_place(use, is_learnt, is_held):
    verdict = judge_places([OFFER], {ASIDE: use}, has_data=False, reparsed=False)
    assert (ASIDE in verdict.known, ASIDE in verdict.held) == (is_learnt, is_held)


def test_a_first_run_learns_only_the_classes_that_nearly_all_pages_have():
    uses = {
        "main>div.offer.wide>span": PlaceUse(new=60),
        OFFER: PlaceUse(new=36),
        ASIDE: PlaceUse(new=4),
    }
    verdict = judge_places([], uses, has_data=False, reparsed=False)
    assert (verdict.known, verdict.rare) == ([OFFER, ASIDE], 4)


@pytest.mark.parametrize(("agreeing", "passes"), [(80, True), (79, False)])
def test_a_repair_must_find_four_in_five_of_the_known_values(agreeing, passes):
    reads = [Compared(UNREAD, Complete(5 if at < agreeing else 6), 5) for at in range(100)]
    assert (objection(reads, [], reselected=True) is None) == passes


@pytest.mark.parametrize("new", [Complete(6), Complete(None), UNREAD])
def test_one_difference_on_the_same_bytes_holds_a_parser(new):
    alike = [Compared(Complete(5), Complete(5), 5)] * 299
    assert objection([*alike, Compared(Complete(5), new, 5)], [], reselected=True)


@pytest.mark.parametrize(
    ("changed", "shares", "passes"), [(70, [], True), (80, [], False), (300, [0.02, 0.3], True)]
)
def test_a_parser_with_no_pages_may_change_the_usual_share(changed, shares, passes):
    assert (objection_without_pages(changed, 1_000, shares) is None) == passes
