"""Plain walks: where they stop, and whether that is a real end."""

import pytest
from support.listing import URL, Drive, Site, catalog, failed, route

from stocktake.discover import with_verdicts
from stocktake.model.http import Response
from stocktake.model.observation import Unknown
from stocktake.model.pages import Listing, Total

CURSOR = {"url": URL, "params": {"after": "${cursor}"}, "items": "json:a", "cursor": "json:next"}
NEXT = {"url": URL, "items": "li", "next": "a.next::attr(href)"}


def rows(start, stop, **more):
    return Listing(ids=[f"k{n}" for n in range(start, stop)], rows=stop - start, **more)


def script(*replies):
    """A site that gives these replies to each new address in turn, and the last to the rest."""
    places = {}

    def reply(ask):
        step = replies[min(places.setdefault(ask.request.url, len(places)), len(replies) - 1)]
        if isinstance(step, int):
            return failed(ask.request.url, step)
        return step if isinstance(step, tuple) else (Response(ask.request.url), step)

    return reply


@pytest.mark.parametrize("paging", ["page", "offset"])
@pytest.mark.parametrize("total", ["exact", "none"])
def test_a_walk_probes_one_page_past_the_end(paging, total):
    run = Drive(route(paging=paging), Site(catalog(1_234), total=total), in_flight=8)
    assert (run.outcome.complete, run.outcome.found, len(run.asks)) == (True, 1_234, 14)
    assert sorted(ask.position for ask in run.asks)[:3] == [0, 100, 200]


def test_pages_go_out_together_but_only_one_passes_a_wall():
    run = Drive(route(), Site(catalog(5_432), cap=1_000, past_cap="error"), in_flight=16)
    assert run.most_in_flight > 1
    assert [ask.position for ask in run.asks if ask.position >= 1_000] == [1_000]
    assert (run.stops, run.outcome.cap, run.outcome.claimed) == (["cap"], 1_000, 5_432)


def test_pages_go_out_together_as_deep_as_the_last_run_found_rows():
    site = Site(catalog(5_432), size=500)  # every page ends where a wall could be
    first = Drive(route(), site, in_flight=16)
    repeat = Drive(route(), site, first.memory, in_flight=16)
    assert (first.most_in_flight, repeat.most_in_flight) == (1, 8)
    assert sorted(repeat.urls) == sorted(first.urls)


def test_offsets_advance_by_the_rows_received():
    run = Drive(route(), script(rows(0, 40), rows(40, 47), rows(47, 87), rows(87, 90), Listing()))
    assert [url.partition("=")[2] for url in run.urls[:5]] == ["0", "40", "47", "87", "90"]
    assert run.outcome.complete


@pytest.mark.parametrize("past_cap", ["empty", "first", "last", "error", "crash"])
@pytest.mark.parametrize("total", ["exact", "capped", "none"])
def test_a_wall_is_never_an_end(past_cap, total):
    run = Drive(route(paging="page"), Site(catalog(700), 25, 500, past_cap, total))
    assert (run.outcome.complete, run.outcome.found) == (False, 500)
    assert len(run.asks) <= 23
    assert "axis" in run.planner.alerts()[0].next_step


def test_a_round_count_is_complete_once_something_vouches_for_it():
    site = Site(catalog(300))
    assert Drive(route(), site).stops == ["round"]
    assert Drive(route(cap=1_000), site).outcome.complete
    assert Drive(route(total_exact_when="json:exact"), site).outcome.complete
    assert Drive(CURSOR, script(rows(0, 100, cursor_null=True))).outcome.complete


def test_a_total_that_is_a_lower_bound_is_not_reached():
    site = script(rows(0, 25, total=Total(50, "at_least")), rows(25, 50), Listing())
    assert Drive(route(), site).stops == ["cap"]


def test_a_total_that_is_too_low_ends_nothing():
    site = script(rows(0, 25, total=Total(50)), rows(25, 50), rows(50, 61), Listing())
    run = Drive(route(), site)
    assert (run.outcome.found, run.outcome.complete) == (61, True)


@pytest.mark.parametrize("past_the_end", [404, 500, rows(0, 25)])
def test_an_error_or_a_repeat_ends_a_walk_only_after_a_short_page(past_the_end):
    assert Drive(route(), script(rows(0, 25), rows(25, 42), past_the_end)).outcome.complete
    assert not Drive(route(), script(rows(0, 25), rows(25, 50), past_the_end)).outcome.complete


def test_end_when_ends_a_walk_on_an_error():
    response, listing = failed(URL, 400)
    listing.ended = True
    assert Drive(route(), script(rows(0, 25), rows(25, 50), (response, listing))).outcome.complete


def test_a_redirect_from_a_full_page_is_no_end():
    home = Response("https://shop.example/", redirected=True), rows(900, 904)
    run = Drive(route(paging="page"), script(rows(0, 25), rows(25, 50), home))
    assert len(run.asks) == 5
    assert "redirects" in run.outcome.unresolved[0].detail


def test_a_timeout_is_no_end_even_after_a_short_page():
    run = Drive(route(), script(rows(0, 25), rows(25, 42), failed(URL, None, "timeout")))
    assert run.stops == ["failed"]


def test_a_server_that_dies_is_reported_where_it_died():
    site = Site(catalog(1_234), total="none")
    run = Drive(
        route(),
        lambda ask: (
            failed(URL, None, "network") if ask.attempt or ask.position >= 700 else site(ask)
        ),
    )
    [alert] = run.planner.alerts()
    assert "after row 700" in alert.message
    assert "end_when" not in alert.next_step


def test_one_bad_page_hides_no_others_and_is_asked_for_again():
    site = Site(catalog(1_234))

    def bad_page(passes):
        return lambda a: failed(URL, 503) if a.position == 300 and a.attempt < passes else site(a)

    assert Drive(route(), bad_page(1)).outcome.complete
    lasting = Drive(route(), bad_page(9)).outcome
    assert (lasting.found, lasting.complete) == (1_134, False)


def test_a_partial_reply_vouches_for_neither_its_total_nor_the_end():
    partial = rows(0, 17, total=Total(17), failure=Unknown("partial", "3 of 5 shards"))
    run = Drive(route(), script(partial, Listing()))
    assert (run.outcome.found, run.outcome.claimed, run.stops) == (17, None, ["failed"])


def test_an_empty_page_with_a_new_cursor_is_not_the_end():
    site = script(rows(0, 9, cursor="a"), Listing(cursor="b"), rows(9, 12, cursor_null=True))
    run = Drive(CURSOR, site)
    assert run.urls == [URL, *[f"{URL}?after=a"] * 2, f"{URL}?after=b"]
    assert (run.outcome.found, run.outcome.complete) == (12, True)


def test_a_short_reply_that_repeats_its_cursor_is_a_stop_and_no_end():
    run = Drive(CURSOR, script(rows(0, 25, cursor="a"), rows(25, 32, cursor="a")))
    assert (len(run.asks), run.stops) == (2, ["stuck"])


def test_endless_empty_pages_are_given_up():
    def site(ask):
        return Response(ask.request.url), Listing(cursor=str(len(ask.request.url)) + "x" * next(n))

    n = iter(range(1_000))
    [stuck] = Drive(CURSOR, site).outcome.unresolved
    assert (stuck.stop, "200 pages in a row are empty" in stuck.detail) == ("stuck", True)


def test_a_next_link_gets_each_parameter_once():
    site = script(rows(0, 9, next_url=f"{URL}?q=lamp&page=2"), rows(9, 12))
    run = Drive(NEXT | {"params": {"q": "lamp", "key": "k", "page": "${page}"}}, site)
    assert run.urls == [f"{URL}?q=lamp&key=k&page=1", f"{URL}?q=lamp&page=2&key=k"]
    assert run.outcome.complete


def test_a_next_selector_that_stops_matching_is_noticed():
    first = Drive(NEXT, script(rows(0, 24, next_url=f"{URL}?p=2"), rows(24, 30)))
    assert Drive(NEXT, script(rows(0, 24)), first.memory).stops == ["stuck"]
    assert Drive(NEXT, script(rows(0, 23)), first.memory).outcome.complete


def test_no_rows_is_complete_only_where_the_site_says_none():
    assert Drive(route(), script(Listing())).stops == ["empty"]
    assert Drive(route(), script(Listing(total=Total(0)))).outcome.complete


@pytest.mark.parametrize("paging", ["page", "offset"])
def test_a_moving_order_is_walked_until_the_keys_reconcile(paging):
    run = Drive(route(paging=paging), Site(catalog(2_010), churn=10))
    assert (run.outcome.found, run.outcome.complete) == (2_010, True)
    assert run.outcome.duplicates > 0
    assert run.notices == ["repeated_rows"]


def test_a_row_that_is_pinned_to_every_page_is_no_churn():
    pages = [rows(start, min(start + 24, 110)) for start in range(0, 110, 24)]
    for page in pages:
        page.ids, page.rows = ["featured", *page.ids], page.rows + 1
    run = Drive(route(paging="page"), script(*pages, Listing()))
    assert (run.outcome.complete, len(run.asks)) == (True, 6)


def test_a_count_that_is_a_few_high_is_a_notice():
    run = Drive(route(), Site(catalog(1_234), phantoms=catalog(7, prefix="x")))
    assert (run.outcome.complete, run.notices) == (True, ["total_differs"])
    assert max(ask.attempt for ask in run.asks) == 1


def accepted(run):
    ids = {alert.id for alert in run.planner.alerts()}
    return with_verdicts({"search": run.memory}, ids)["search"]


def test_a_shortfall_becomes_usual_only_by_a_review():
    everything = catalog(1_234)
    short, memory = Site(everything[:1_180], phantoms=everything[1_180:]), None
    for _ in range(3):
        run = Drive(route(), short, memory)
        assert run.stops == ["short"]
        memory = run.memory
    after = Drive(route(), short, accepted(run))
    assert (after.outcome.complete, after.outcome.may_be_capped) == (True, False)
    worse = Site(everything[:1_130], phantoms=everything[1_130:])
    assert Drive(route(), worse, after.memory).stops == ["short"]


def test_no_review_retires_items_that_the_total_still_counts():
    everything = catalog(1_234)
    short = Site(everything[:1_180], phantoms=everything[1_180:])
    lost = Drive(route(), short, Drive(route(), Site(everything)).memory)
    assert Drive(route(), short, accepted(lost)).stops == ["short"]


def test_a_small_gap_retires_nothing_while_it_is_new():
    everything = catalog(1_234)
    site = Site(everything[:1_231], phantoms=everything[1_231:])
    run = Drive(route(), site, Drive(route(), Site(everything)).memory).outcome
    assert (run.complete, run.may_be_capped) == (True, True)
    assert not Drive(route(), site, Drive(route(), site).memory).outcome.may_be_capped


def uncounted(rows, memory=None, **site):
    return Drive(route(paging="page"), Site(rows, 24, total="none", **site), memory)


@pytest.mark.parametrize("cap", [24, 240, 250, 256, 264])
def test_a_new_cap_is_no_end_until_a_review_says_so(cap):
    run = uncounted(catalog(285))
    for _ in range(3):
        run = uncounted(catalog(285), run.memory, cap=cap)
        assert run.stops == ["shrunk"]
    assert uncounted(catalog(285), run.memory).outcome.complete
    after = uncounted(catalog(cap), accepted(run)).outcome
    assert (after.complete, after.may_be_capped) == (True, False)


def test_ordinary_shrinking_is_an_end():
    memory = uncounted(catalog(243)).memory
    ragged, whole = (uncounted(catalog(size), memory).outcome for size in (221, 240))
    assert (ragged.complete, ragged.may_be_capped) == (True, False)
    assert (whole.complete, whole.may_be_capped) == (True, True)


def test_an_axis_settles_whether_a_cap_is_new():
    asked, rows = route("day", paging="page"), catalog(285)
    memory = Drive(asked, Site(rows, 24, total="none")).memory
    capped = Drive(asked, Site(rows, 24, cap=240, total="none"), memory).outcome
    shrunk = Drive(asked, Site(rows[:240], 24, total="none"), memory).outcome
    assert (capped.found, capped.complete) == (285, True)
    assert (shrunk.found, shrunk.complete, shrunk.may_be_capped) == (240, True, False)


def test_a_length_that_stands_still_while_its_items_change_is_a_cap():
    run, stops = uncounted(catalog(300), cap=240), []
    for day in range(1, 6):
        assert not run.outcome.complete or run.outcome.may_be_capped
        run = uncounted(catalog(300)[day:], run.memory, cap=240)
        stops += [run.stops]
    assert stops == [[], [], ["round"], ["round"], ["round"]]


def test_a_round_total_is_believed_just_beside_a_length_that_was_listed():
    memory = Drive(route(), Site(catalog(302))).memory
    assert Drive(route(), Site(catalog(300)), memory).outcome.complete
    grown = Drive(route(), Site(catalog(300)), Drive(route(), Site(catalog(298))).memory)
    assert grown.outcome.complete
    assert not Drive(
        route(), Site(catalog(310), cap=300, total="capped"), grown.memory
    ).outcome.complete
    memory = Drive(route(), Site(catalog(350))).memory
    assert not Drive(route(), Site(catalog(350), cap=300, total="capped"), memory).outcome.complete


@pytest.mark.parametrize("declared", [{}, {"cap": 1_000}])
def test_a_cap_may_count_pages_that_come_short(declared):
    pages = [rows(n * 250, n * 250 + 250 - (n == 3)) for n in range(4)]
    assert Drive(route(paging="page", **declared), script(*pages, 400)).stops == ["cap"]


def test_a_budget_makes_a_sample_and_no_alert():
    run = Drive(route(budget=3), Site(catalog(1_234)), in_flight=8)
    assert (len(run.asks), run.outcome.sample, run.outcome.complete) == (3, True, False)
    assert (run.planner.alerts(), run.notices) == ([], ["route_budget"])


@pytest.mark.parametrize("paging", ["page", "offset"])
def test_rows_that_leave_during_a_walk_do_not_stand_in_for_those_it_skipped(paging):
    everything, served = catalog(1_234), []

    def site(ask):
        served.append(ask)
        return Site(everything[min(len(served) - 1, 6) :])(ask)

    run = Drive(route(paging=paging), site)
    assert run.outcome.complete
    assert run.ids >= {row.id for row in everything[6:]}


@pytest.mark.parametrize("in_flight", [1, 8])
def test_a_page_that_is_once_empty_is_no_cap(in_flight):
    site = Site(catalog(1_234))

    def strained(ask):
        is_empty = (ask.position, ask.attempt) == (300, 0)
        return (Response(ask.request.url), Listing()) if is_empty else site(ask)

    run = Drive(route(), strained, in_flight=in_flight)
    assert (run.outcome.complete, run.outcome.found, len(run.asks)) == (True, 1_234, 15)


def test_a_reply_that_leaves_out_its_empty_list_ends_a_walk_only_after_a_short_page():
    no_list = Listing(failure=Unknown("selector_missing", "the reply has nothing at json:hits"))
    assert Drive(route(), script(rows(0, 25), rows(25, 42), no_list)).outcome.complete
    assert not Drive(route(), script(rows(0, 25), rows(25, 50), no_list)).outcome.complete
    assert not Drive(route(), script(no_list)).outcome.complete


def test_a_null_cursor_on_exactly_the_cap_is_no_end():
    assert Drive(CURSOR | {"cap": 100}, script(rows(0, 100, cursor_null=True))).stops == ["cap"]


def test_endless_pages_stop_at_the_limit(monkeypatch):
    monkeypatch.setattr("stocktake.discover.walk.MAX_PAGES", 50)
    run = Drive(route(), lambda ask: (Response(URL), rows(ask.position, ask.position + 3)))
    assert (len(run.asks), run.stops) == (50, ["limit"])


@pytest.mark.parametrize("status", [400, 503])
def test_a_page_that_the_site_named_and_then_failed_is_no_end(status):
    by_cursor = script(rows(0, 25, cursor="a"), rows(25, 32, cursor="b"), status)
    by_link = script(rows(0, 25, next_url=f"{URL}/2"), rows(25, 32, next_url=f"{URL}/3"), status)
    assert not Drive(CURSOR, by_cursor).outcome.complete
    assert not Drive(NEXT, by_link).outcome.complete


def test_a_named_page_that_is_refused_after_full_ones_is_a_cap():
    site = script(rows(0, 24, cursor="a"), rows(24, 48, cursor="b"), 400)
    assert Drive(CURSOR, site).stops == ["cap"]


def test_a_page_that_does_not_close_as_the_others_do_was_cut():
    def complete(first, second):
        one = Response(URL, body=first), rows(0, 25, next_url=f"{URL}/2")
        two = Response(f"{URL}/2", body=second), rows(25, 35)
        return Drive(NEXT, script(one, two)).outcome.complete

    closed, unclosed, fragment = b"<html><li></li></html>", b"<html><li></li>", b"<li></li>"
    assert not complete(closed, unclosed)
    assert complete(closed, closed) and complete(unclosed, unclosed) and complete(closed, fragment)


def test_an_empty_body_after_a_full_page_is_an_end_where_another_walk_went_deeper():
    blank = Listing(failure=Unknown("partial", "the body is empty"))
    sites = {
        "a": script(rows(0, 25), rows(25, 50), blank),
        "b": script(rows(50, 75), rows(75, 100), rows(100, 113), blank),
    }

    asked = route("brand") | {"axes": {"brand": {"values": list(sites), "always": True}}}
    assert Drive(asked, lambda ask: sites[ask.request.url[-1]](ask)).outcome.complete
    assert not Drive(route(), script(rows(0, 25), rows(25, 50), blank)).outcome.complete
