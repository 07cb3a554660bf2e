import random

import pytest

from stocktake.coverage.floors import missed_floors
from stocktake.coverage.probe import Score, shuffled_ids
from stocktake.coverage.statement import state_coverage
from stocktake.model.coverage import Counts, Draws, ProbeCounts, SegmentCounts, Thirds
from stocktake.source.contract import Probe

TWO = {1: 1600, 2: 1600, 3: 6400}  # 80% each of 10,000
THREE = {1: 320, 2: 320, 4: 320, 3: 1280, 5: 1280, 6: 1280, 7: 5120}


def stated(cells, segment=None, **evidence):
    segments = {"": SegmentCounts(cells=cells, **segment or {})}
    return state_coverage(Counts(lists=("a", "b", "c"), segments=segments, **evidence))


def probed(collected, **more):
    return ProbeCounts(draws=Draws(400, collected), id_range=20_000, tried=800, **more)


@pytest.mark.parametrize(
    ("cells", "evidence", "grade", "population"),
    [
        (TWO, {}, "assumed", "these routes can reach"),
        (THREE, {}, "cross_checked", "these routes can reach"),
        (TWO, {"total": 10_000}, "corroborated", "the site counts"),
        ({1: 10_000}, {"total": 10_000}, "corroborated", "the site counts"),
        (TWO, {"total": 10_000, "probe": probed(384)}, "measured", "id range"),
    ],
)
def test_the_strongest_evidence_gives_the_grade(cells, evidence, grade, population):
    coverage = stated(cells, **evidence)
    assert coverage.grade == grade
    assert coverage.seen <= coverage.size.low <= 10_000 <= coverage.size.high
    assert population in coverage.statement


@pytest.mark.parametrize(
    ("cells", "evidence", "reason"),
    [
        ({1: 500, 2: 500, 3: 9}, {}, "share 9 of"),
        (TWO, {"total": 12_000}, "12,000"),
        (TWO, {"total": 9_000}, "narrower scope"),
        (THREE, {"total": 12_000}, "12,000"),  # three sound routes don't overrule the refusal
        ({1: 900}, {"total": 1_000}, "shortfall of 100"),
        (TWO, {"rough_size": 15_000}, "1.50 times"),
        (TWO, {"rough_size": 6_000}, "0.60 times"),
        (TWO, {"hours_apart": 30}, "30 hours apart"),
        (TWO, {"thirds": {"a": Thirds(2666, 2600, 1600)}}, "first third of a"),
        (TWO, {"probe": probed(0)}, "0 of them collected"),
        (TWO, {"probe": ProbeCounts(draws=Draws(400, 400), id_range=500, tried=400)}, "its range"),
    ],
)
def test_a_refusal_says_why_and_what_would_settle_it(cells, evidence, reason):
    coverage = stated(cells, **evidence)
    assert (coverage.grade, coverage.size, coverage.completeness) == ("refused", None, None)
    assert reason in coverage.reason
    assert coverage.next_step


@pytest.mark.parametrize("cells", [{}, {1: 500}])
def test_one_route_alone_is_unmeasured(cells):
    assert stated(cells).grade == "unmeasured"


def test_a_total_vouches_for_99_percent_at_most():
    assert stated({3: 50_000}, total=50_000).completeness.low == 0.99


def test_a_list_inside_another_is_remarked_on():
    coverage = stated({1: 4000, 3: 6000})
    assert any("two views of one index" in caveat for caveat in coverage.caveats)
    assert coverage.completeness.low < 1


def test_listed_and_never_read_is_missed():
    coverage = stated({3: 900}, unread={3: 100}, total=1_000)
    assert (coverage.seen, coverage.completeness.high) == (900, 0.9)


def test_sold_out_items_that_left_the_total_are_no_disagreement():
    coverage = stated({3: 800}, {"sold_out": 200}, total=800)
    assert (coverage.grade, coverage.seen, coverage.size.low) == ("corroborated", 1000, 1000)


def test_a_probes_own_finds_earn_no_credit():
    with_finds = stated(TWO, {"unlisted": 16}, probe=probed(384, added=16))
    without = stated(TWO, probe=probed(384))
    assert with_finds.completeness.low == pytest.approx(without.completeness.low, abs=2e-4)


def test_segments_that_differ_are_not_pooled():
    easy, hard = {1: 450, 2: 450, 3: 4050}, {1: 1050, 2: 1050, 3: 450}  # 90% and 30% of 5,000
    segments = {"easy": SegmentCounts(cells=easy), "hard": SegmentCounts(cells=hard)}
    coverage = state_coverage(Counts(lists=("a", "b"), segments=segments))
    assert coverage.if_independent.low <= 10_000 <= coverage.if_independent.high
    assert coverage.segments["hard"].completeness.high < 0.6
    assert coverage.segments["easy"].completeness.low > 0.97
    assert stated({1: 1500, 2: 1500, 3: 4500}).if_independent.high < 8_200


def with_garden(garden, cells, **evidence):
    segments = {"Garden": SegmentCounts(**garden), "Tools": SegmentCounts(cells=cells)}
    return state_coverage(Counts(lists=("a", "b", "c"), segments=segments, **evidence))


@pytest.mark.parametrize(
    ("cells", "evidence"),
    [
        ({3: 183}, {"total": 183}),
        ({1: 183}, {"total": 183}),
        ({3: 50_000}, {"total": 50_000}),  # few in the whole, and all of their segment
        (TWO, {"total": 10_000}),
        (TWO, {}),
        (THREE, {}),
    ],
)
def test_known_items_on_no_route_refute_the_figure(cells, evidence):
    coverage = with_garden({"unlisted": 20}, cells, **evidence)
    assert (coverage.grade, coverage.refuted, coverage.completeness) == ("refused", True, None)
    assert "In Garden, 20 known items" in coverage.reason
    assert coverage.segments["Garden"].completeness is None


def test_unlisted_items_refute_the_whole_only_beyond_its_room():
    assert stated({3: 1_000}, {"unlisted": 30}, total=1_000).refuted
    assert stated({3: 1_000}, {"unlisted": 5}, total=1_000).grade == "corroborated"
    assert stated(TWO, {"unlisted": 380}, total=10_000).grade == "corroborated"


def test_a_total_that_counts_unlisted_items_vouches_for_the_whole_and_not_their_segment():
    coverage = with_garden({"unlisted": 20}, {3: 183}, total=203)
    assert coverage.grade == "corroborated"
    garden = coverage.segments["Garden"]
    assert (garden.grade, garden.completeness) == ("unmeasured", None)


def test_an_unresolved_slice_is_named():
    assert "price 9.99" in stated(TWO, unresolved=("price 9.99",)).statement


def test_floors_need_a_grade_routes_and_the_lower_end():
    def causes(coverage, floor=0.9, segment_floor=None, routes=2):
        return [alert.cause for alert in missed_floors(coverage, floor, segment_floor, routes)]

    assert causes(stated(TWO, total=10_000)) == []
    assert causes(stated(TWO, total=10_000), floor=0.96) == ["floor"]
    assert causes(stated(TWO, total=10_000), None, 0.96) == ["segments"]
    assert causes(stated({3: 1_000})) == ["evidence"]
    assert causes(stated({1: 1_000}, total=1_000)) == ["evidence"]
    assert causes(stated({1: 1_000}, total=1_000), routes=1) == []
    assert causes(stated({1: 9_600}, probe=probed(384))) == []
    assert causes(stated({1: 5}), floor=None) == []


def test_any_counts_give_ordered_intervals():
    rng = random.Random(4)

    def cells(routes):
        return {h: n for h in range(1, 2**routes) if (n := rng.choice([0, 0, 1, 4, 40, 900]))}

    for _ in range(600):
        routes = rng.randint(1, 4)
        segments = {
            name: SegmentCounts(
                cells=cells(routes),
                **{part: rng.choice([0, 0, 7]) for part in ("unlisted", "sold_out", "left_out")},
            )
            for name in "xyz"[: rng.randint(1, 3)]
        }
        seen = sum(segment.seen for segment in segments.values())
        total = rng.choice([None, 0, seen, seen + 3])
        coverage = state_coverage(Counts(lists=tuple("abcd"), segments=segments, total=total))
        if size := coverage.size:
            assert seen <= size.low <= size.estimate <= size.high
        for part in coverage, *coverage.segments.values():
            if share := part.completeness:
                assert 0 <= share.low <= share.estimate <= share.high <= 1


def test_a_probe_draws_each_id_once_and_evenly():
    probe = Probe(url="https://shop.example/${id}", min=5, max=104)
    assert sorted(shuffled_ids(probe, random.Random(1))) == list(range(5, 105))
    firsts = [next(shuffled_ids(probe, random.Random(seed))) for seed in range(2_000)]
    assert sum(first < 55 for first in firsts) == pytest.approx(1_000, abs=80)


def test_a_probed_id_with_no_answer_is_a_miss():
    score = Score(Probe(url="https://shop.example/${id}", min=1, max=100, size=10))
    score.item("a", "", collected=True)
    score.no_answer()
    score.no_item()
    assert score.wanted == 8
    assert score.counts(0, by_parent=False).draws == Draws(live=2, collected=1)
