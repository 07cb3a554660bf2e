import pytest
from support.listing import URL, Drive, failed, source_with

from stocktake.discover import with_verdicts
from stocktake.extract import Extractor
from stocktake.model.http import Response
from stocktake.model.pages import Listing

BASE = "https://shop.example/"
ROUTE = {"sitemap": BASE + "index"}
INDEX = Listing(follow=[BASE + name for name in ("posts", "pages", "index")])
POSTS = Listing(ids=[f"{BASE}p/{n}" for n in range(100)])


def site(**files):
    def reply(ask):
        url = ask.request.url
        listing = files.get(url.removeprefix(BASE))
        return (Response(url), listing) if listing else failed(url, 404, "not_found")

    return reply


def test_each_file_is_read_once_and_a_round_count_is_fine():
    run = Drive(ROUTE, site(index=INDEX, posts=POSTS, pages=POSTS), in_flight=4)
    assert (run.outcome.complete, run.outcome.found, run.outcome.duplicates) == (True, 100, 100)
    assert [ask.kind for ask in run.asks] == ["sitemap"] * 3


def test_a_child_that_fails_makes_the_route_incomplete():
    run = Drive(ROUTE, site(index=INDEX, posts=POSTS))
    assert run.outcome.found == 100
    assert f"{BASE}pages: it could not be read (not_found" in run.planner.alerts()[0].message


def test_files_keeps_only_some_children():
    assert Drive(ROUTE | {"files": "/posts"}, site(index=INDEX, posts=POSTS)).outcome.complete


def test_a_sitemap_with_no_items_is_not_complete():
    assert Drive(ROUTE, site(index=Listing())).stops == ["empty"]


def shards(second):
    index = Listing(follow=[BASE + "items-1", BASE + "items-2"])
    return site(index=index, **{"items-1": POSTS, "items-2": second})


def test_an_emptied_child_is_not_an_end_until_that_is_accepted():
    run = Drive(ROUTE, shards(Listing(ids=["a"], rows=1)))
    for second, stop in [(None, "error"), (Listing(), "shrunk"), (Listing(), "shrunk")]:
        run = Drive(ROUTE, shards(second), run.memory)
        assert run.stops == [stop]
    accepted = with_verdicts({"search": run.memory}, {run.planner.alerts()[0].id})["search"]
    outcome = Drive(ROUTE, shards(Listing()), accepted).outcome
    assert (outcome.complete, outcome.may_be_capped) == (True, False)


def test_an_empty_file_in_a_series_is_doubted_when_first_seen():
    first = Drive(ROUTE, shards(Listing()))
    assert (first.outcome.may_be_capped, first.notices) == (True, ["may_be_capped"])
    assert not Drive(ROUTE, shards(Listing()), first.memory).outcome.may_be_capped


def test_an_empty_file_of_another_kind_is_fine():
    outcome = Drive(ROUTE, site(index=INDEX, posts=POSTS, pages=Listing())).outcome
    assert (outcome.complete, outcome.may_be_capped) == (True, False)


def test_endless_nesting_stops():
    run = Drive(ROUTE, lambda ask: (Response(BASE), Listing(follow=[ask.request.url + "x"])))
    assert (len(run.asks), run.stops) == (9, ["limit"])


def test_a_budget_makes_a_sample():
    run = Drive(ROUTE | {"budget": 2}, site(index=INDEX, posts=POSTS))
    assert (run.outcome.sample, run.outcome.found, run.planner.alerts()) == (True, 100, [])


def test_an_entry_that_can_not_be_read_is_reported():
    run = Drive({"sitemap": URL}, lambda ask: (Response(URL), Listing(ids=["a", "b"], rows=3)))
    assert (run.outcome.unreadable, run.notices) == (1, ["unreadable_rows"])


def test_a_lone_file_that_is_as_long_as_one_may_be_is_not_complete():
    full = Listing(ids=[f"{BASE}p/{n}" for n in range(50_000)], rows=50_000)
    assert Drive(ROUTE, site(index=full)).stops == ["round"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_sitemap_that_is_named_among_the_pages_is_a_child(encoding):
    child, item = f"{BASE}sitemap-2.xml.gz", f"{BASE}p/1"
    body = f"<urlset><url><loc>{item}</loc></url><url><loc>{child}</loc></url></urlset>"
    extractor = Extractor(source_with(ROUTE | {"match": "/p/"}))
    listing = extractor.read_sitemap("search", Response(BASE, body=body.encode(encoding)))
    assert (listing.links, listing.follow) == ([item], [child])
