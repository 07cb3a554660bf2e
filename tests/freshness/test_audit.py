"""The audit's statistics and the choice of pages, on plain values."""

import random
from collections import Counter
from fractions import Fraction
from math import comb

import pytest
from msgspec.structs import replace

from stocktake.freshness import audit, choice
from stocktake.freshness.cost import cost_of, in_words
from stocktake.model.freshness import Freshness
from stocktake.model.items import Confirmation, Flags, Item
from stocktake.model.observation import Reading, Unknown
from stocktake.model.times import DAY, instant
from stocktake.source.contract import Contract


def after(sampled, stale, eligible, items=None):
    counts = Freshness(sampled=sampled, stale=stale, eligible=eligible, items=items or eligible)
    return replace(counts, skipped=eligible - sampled)


def chance(population, held, drawn, found):
    return Fraction(
        comb(held, found) * comb(population - held, drawn - found), comb(population, drawn)
    )


@pytest.mark.parametrize("found", [0, 1, 7, 39, 40])
def test_the_lower_end_is_the_exact_one(found):
    def tail(held):
        return sum(chance(500, held, 40, x) for x in range(min(found, held) + 1))

    most = max(held for held in range(found, 501) if tail(held) >= Fraction(1, 80))
    share = audit.current_share(after(40, found, 500))
    assert share.low == pytest.approx(1 - (most - found) / 500)
    assert share.low <= share.estimate <= share.high


def test_two_looks_overstate_in_at_most_one_run_of_forty_whatever_is_stale():
    items, floor = 1_000, 0.95
    first, second = audit.sample_sizes(items, items, floor)

    def overstates(sampled, found, stale):
        counts = after(sampled, found, items)
        is_last = audit.next_size(counts, floor) is None
        stated = audit.verdict(counts, floor)
        return is_last and stated.trusted and stated.current.low > 1 - (stale - found) / items

    def risk(stale):
        total = 0
        for x in range(15):
            if audit.next_size(after(first, x, items), floor) is None:
                total += chance(items, stale, first, x) * overstates(first, x, stale)
                continue
            wrong = [y for y in range(15 - x) if overstates(second, x + y, stale)]
            more = sum(chance(items - first, stale - x, second - first, y) for y in wrong)
            total += chance(items, stale, first, x) * more
        return total

    assert not audit.verdict(after(second, 15, items), floor).trusted
    assert 0.01 < max(map(risk, range(15, 70, 3))) <= 0.025


def test_the_first_look_is_the_least_that_can_meet_the_floor():
    rng = random.Random(1)
    for _ in range(150):
        items = rng.choice([1, 29, 300, 6_000, 1_000_000])
        eligible, floor = rng.randint(1, items), rng.choice([0, 0.5, 0.98, 0.999, 0.99995, 1])
        sizes = audit.sample_sizes(eligible, items, floor)
        assert audit.current_share(after(sizes[0], 0, eligible, items)).low >= floor
        if sizes[0] > 30:
            assert audit.current_share(after(sizes[0] - 1, 0, eligible, items)).low < floor
        assert len(sizes) <= audit.LOOKS
        assert sizes[-1] <= audit.most_sampled(items, floor)


def test_a_sample_of_most_or_all_still_judges_the_hints():
    assert not audit.verdict(after(850, 85, 860), 0.98).trusted
    assert audit.verdict(after(50, 1, 50), 0.98).trusted
    failed = audit.verdict(after(50, 2, 50), 0.98)
    assert (failed.trusted, failed.current.low) == (False, 1)


def test_the_draw_is_uniform():
    keys = [(f"SK{number}",) for number in range(20)]
    counts = Counter(key for seed in range(2_000) for key in choice.drawn(keys, 5, seed))
    assert sum((counts[key] - 500) ** 2 / 375 for key in keys) < 44  # chi-squared, at 0.1%


def item(key="a", status="live", **flags):
    return Item(key, {"price": 5}, status, flags=Flags(**flags), last=Confirmation(1, DAY, 1))


@pytest.mark.parametrize(
    ("items", "is_taken", "why"),
    [
        ([], True, "new"),
        ([item()], True, None),
        ([item()], False, "hint"),
        ([item(), item("b", unknown={"price": "held"})], True, "unknown"),
        ([item(status="unseen")], True, "unknown"),
        ([item(seen_at=-40 * DAY)], True, "age"),
    ],
)
def test_why_a_page_is_due(items, is_taken, why):
    assert choice.why_due(items, is_taken, 30 * DAY, 2 * DAY) == why


def test_pages_read_together_fall_due_over_days_and_all_in_time():
    def due_after(one):
        return next(d for d in range(99) if choice.why_due([one], True, 30 * DAY, (d + 1) * DAY))

    days = Counter(due_after(item(str(key))) for key in range(1_000))
    assert (min(days), max(days)) == (21, 30)
    assert max(days.values()) < 140


def test_a_bare_date_is_no_hint_until_its_day_is_over_everywhere():
    def is_steady(text, now):
        first, second = (instant(now, 0, "start") + later for later in (0, 60))
        return choice.hint_digest("r", text, 0, first) == choice.hint_digest("r", text, 0, second)

    assert not is_steady("2027-03-01", "2027-03-01T08:00Z")
    assert not is_steady("2027-03-01", "2027-03-02T11:00Z")
    assert is_steady("2027-03-01", "2027-03-02T13:00Z")
    assert is_steady("2027-03-01T07:00:00Z", "2027-03-01T08:00Z")


@pytest.mark.parametrize(
    ("page", "rows", "stale"),
    [
        (Reading("a", {"price": 5, "sale": None}), [], []),
        (Reading("a", {"price": 6, "sale": 4}), [], ["price", "sale"]),
        (Reading("a", {"price": 6}), [Reading("a", {"price": 6})], []),
        (Reading("a", {}, {"price": Unknown("invalid")}), [], ["price"]),
        (Reading("a", {"price": 5}, {"sale": Unknown("selector_missing")}), [], []),
        (Reading("a", {"price": 5}, None, {"price": "EUR"}), [], ["price"]),
    ],
)
def test_what_skipping_would_have_left_wrong(page, rows, stale):
    known = replace(item(), currencies={"price": "USD"})
    assert choice.stale_fields(known, page, rows, ["price", "sale"]) == stale


def test_the_cost_in_words():
    assert in_words(cost_of(2_000, 50_000, 0, Contract(), 30 * DAY, 0.5)) == (
        "A run takes about 52,000 requests (7.2 h at the allowed pace)."
    )
    assert 4_000 < cost_of(2_000, 50_000, 50_000, Contract(), 30 * DAY, 0.5).daily_requests < 5_200
