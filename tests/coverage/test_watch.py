import random

import pytest

from stocktake.coverage.drops import fewest_usual, watch_catalog, watch_segments, without_departed
from stocktake.coverage.ratio import Claim, watch_ratio
from stocktake.coverage.sentinels import check_sentinels, power, stays, vacancies
from stocktake.model.coverage import Mark, RatioWatch, Sentinel, Watch


def causes(*days):
    """Each day's alerts for one segment. None is a day on which it has no item."""
    watch, told = {}, []
    for mark in days:
        watch, alerts = watch_segments(watch, {"pets": mark} if mark else {})
        told.append("".join(alert.cause for alert in alerts))
    return told


def test_a_loss_by_the_routes_never_becomes_normal():
    dark = Mark(60, unlisted=40)
    assert causes(Mark(100), *[dark] * 20, Mark(100)) == ["", *["collection"] * 20, ""]


def test_a_real_removal_alerts_once():
    assert causes(Mark(100), Mark(60), Mark(60)) == ["", "source", ""]
    assert causes(Mark(100), None, None) == ["", "source", ""]


def test_a_drop_that_could_not_be_checked_is_settled_later():
    assert causes(Mark(100), Mark(60, unseen=40), Mark(60)) == ["", "unknown", "source"]


def test_a_drop_tells_the_sold_out_items_apart():
    watch, _ = watch_segments({}, {"Garden": Mark(43)})
    _, (alert,) = watch_segments(watch, {"Garden": Mark(7, unlisted=36, sold_out=7)})
    assert "from 43 to 0 items (-100%). 36 are still live" in alert.message
    assert "7 are sold out" in alert.message


def test_a_small_segment_may_wobble():
    assert not any(causes(Mark(12), Mark(8), Mark(11), Mark(7)))


def test_a_slow_leak_shows_against_the_pin():
    told = causes(*(Mark(1_000 - 15 * day, unlisted=15 * day) for day in range(12)))
    assert told[:7] == [""] * 7
    assert told[-3:] == ["collection"] * 3


def test_a_steady_decline_at_the_source_alerts_once():
    told = causes(*(Mark(1_000 - 10 * day) for day in range(16)))
    assert [cause for cause in told if cause] == ["source"]


def test_turnover_may_wander_past_the_pin():
    assert not any(causes(*(Mark(30 - day // 4 + day % 2) for day in range(56))))


@pytest.mark.parametrize("has_pages", [False, True])
@pytest.mark.parametrize("names", [[""], ["", "pets", "toys"]])
def test_any_run_of_counts_is_judged_and_only_a_fall_alerts(names, has_pages):
    rng, watch = random.Random(3), Watch()
    for _ in range(2_000):
        sizes = {name: rng.choice((0, 0, 3, 8, 40, 45, 400)) for name in names}
        marks = {n: Mark(size, *rng.choices((0, 0, 9), k=2)) for n, size in sizes.items() if size}
        watch, alerts = watch_catalog(watch, marks, has_pages=has_pages)
        assert all(0 < alert.level <= 1 for alert in alerts)
        watch = without_departed(watch, {rng.choice(names): rng.choice((0, 0, 0, 50))})
        assert fewest_usual(watch) <= 400 * len(names)


def ratio_alerts(*found, claimed=1_000):
    watch, told = RatioWatch(), []
    for count in found:
        watch, alert = watch_ratio(watch, Claim(route="a", found=count, claimed=claimed))
        told.append(alert is not None)
    return told


def test_the_usual_gap_to_the_sites_count_is_quiet():
    assert not any(ratio_alerts(970, 972, 969, 971, 970, 1_000, 1_000))


def test_a_new_gap_alerts_until_it_closes():
    assert ratio_alerts(*[1_000] * 4, 960, 960, 1_000)[4:] == [True, True, False]


def test_a_creeping_gap_alerts():
    assert ratio_alerts(*[1_000] * 5, *range(999, 940, -1))[-1]


def test_an_approximate_count_is_allowed_its_rounding():
    watch, told = RatioWatch(), []
    for found, claimed in [*[(1_240, 1_200)] * 6, (1_251, 1_300), (1_000, 1_300)]:
        claim = Claim(route="a", found=found, claimed=claimed, approximate=True)
        watch, alert = watch_ratio(watch, claim)
        told.append(alert is not None)
    assert told == [*[False] * 7, True]


def test_two_items_of_a_small_catalog_are_no_gap():
    assert not any(ratio_alerts(50, 50, 50, 50, 48, claimed=50))


@pytest.mark.parametrize(
    ("panel", "loss", "chance"), [(50, 0.05, 92), (50, 0.01, 39), (250, 0.01, 92)]
)
def test_sentinels_power(panel, loss, chance):
    assert round(100 * power(panel, loss)) == chance


def test_the_panel_reaches_every_segment_and_then_follows_size_and_weight():
    listed = {"big": 9_000, "dear": 1_000, "tiny": 2}
    assert vacancies(11, [], listed, {}) == {"big": 9, "dear": 1, "tiny": 1}
    assert vacancies(11, [], listed, {"dear": 9}) == {"big": 5, "dear": 5, "tiny": 1}
    assert vacancies(50, [], {"tiny": 2}, {}) == {"tiny": 2}


def test_a_named_sentinel_always_alerts_and_a_removed_chosen_one_is_replaced():
    named, chosen = Sentinel(key="A", named=True, state="gone"), Sentinel(key="B", state="gone")
    _, alerts = check_sentinels([named, chosen, Sentinel(key="C", state="unlisted")])
    assert [alert.keys for alert in alerts] == [("A",), ("C",)]
    assert stays(named)
    assert not stays(chosen)
