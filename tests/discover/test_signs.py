"""Whole replies, read by the real extractor: what a site says for and against an end."""

import json
from urllib.parse import parse_qsl, urlsplit

import pytest
from support.listing import NOW

from stocktake.discover import plan_route
from stocktake.extract import Extractor
from stocktake.model.http import Response
from stocktake.model.observation import Unknown
from stocktake.source import load_source

URL = "https://shop.example/shop"
PAGED = {"params": {"page": "${page}"}}
NEXT = {"next": "a[rel=next]::attr(href)"}
API = {"items": "json:items"}


def collect(site, **route):
    """`site(page, tries)` gives a body, a status, or a body and its headers."""
    route = {"url": URL, "items": "ul.grid > li"} | route
    sku = "json:sku" if route["items"].startswith("json") else "::attr(data-sku)"
    source = load_source(
        {"name": "s", "item": {"key": "sku"}, "fields": {"sku": sku}, "routes": {"r": route}}
    )
    planner, extractor, asked = plan_route(source, "r", {}, NOW), Extractor(source), []
    while ask := planner.ask():
        url = ask.request.url
        query = dict(parse_qsl((ask.request.body or b"").decode() or urlsplit(url).query))
        asked.append(number := int(query.get("page", 1)))
        reply = response(url, site(number, asked.count(number)))
        planner.receive(ask, reply, extractor.read_listing("r", reply))
    outcome = planner.outcome()
    return outcome.found, outcome.complete


def response(url, said):
    if isinstance(said, Response):
        return said
    if isinstance(said, int):
        return Response(url, said, failure=Unknown("http_error", f"HTTP {said}"))
    body, headers = said if isinstance(said, tuple) else (said, {})
    return Response(
        url, 200, (body if isinstance(body, str) else json.dumps(body)).encode(), headers
    )


def skus(number, size):
    return [f"k{n}" for n in range(size)[(number - 1) * 12 :][:12]]


def cards(number, size=31):
    card = '<li data-sku="{}">Lamp <button>Show more</button></li>'
    return "".join(map(card.format, skus(number, size)))


def items(number, size=31, **more):
    return {"items": [{"sku": sku} for sku in skus(number, size)]} | more


def page(main):
    return (
        '<!doctype html><html><head><title>Shop</title></head><body><header><a href="/">Home</a>'
        f"</header><main><h1>Lamps</h1>{main}</main><footer>Lamps since 1990</footer></body></html>"
    )


def shelf(number, below="", size=31):
    return page(f'<ul class="grid">{cards(number, size)}</ul>{below}')


@pytest.mark.parametrize(
    "control",
    [
        '<button class="btn" type="button">Load more</button>',
        '<button class="btn disabled:opacity-50">Mehr anzeigen</button>',
        "<button>もっと見る</button>",
        '<div class="js-load-more">Vis flere</div>',
        "<a href=\"javascript:__doPostBack('grid','Page$2')\">2</a>",
        '<a href="#" onclick="go(2)">Next</a>',
        '<nav><button aria-label="Go to next page"><svg></svg></button></nav>',
        '<form method="post"><input type="submit" value="Next"></form>',
        '<select class="pager"><option>1</option><option>2</option></select>',
        '<div id="infinite-scroll-sentinel"></div>',
        '<div hx-post="/rows" hx-trigger="intersect once"></div>',
        '<div data-has-more="true"></div>',
        '<div data-total-pages="3"></div>',
        "<p>Showing 1–12 of 31</p>",
        "<p>Page 1 of 3</p>",
        '<a href="/all?limit=all">View all</a>',
        '<script id="state">{"props": {"totalPages": 3}}</script>',
        "<p>31 products</p>",
        "<p>Sign in to see more results.</p>",
        "<p>Only the first 12 are shown.</p>",
        '<a rel="next" href="https://other.example/shop?page=2">Next</a>',
        '<script>state = {"pageInfo": {"hasNextPage": true}}</script>',
    ],
)
@pytest.mark.parametrize("route", [{}, NEXT | {"next": "a.old::attr(href)"}])
def test_a_control_that_was_not_followed_is_no_end(control, route):
    assert collect(lambda number, _: shelf(1, control), **route) == (12, False)


@pytest.mark.parametrize(
    "markup",
    [
        "",
        "<button disabled>Load more</button>",
        '<button class="load-more" style="display: none">Load more</button>',
        '<div class="load-more-wrapper"></div>',
        '<ul class="pager"><li class="disabled"><a href="#">Next</a></li></ul>',
        '<div class="pagination"><span>1</span><a class="next">Next</a></div>',
        f'<a class="next" href="{URL}">Next</a>',
        '<div class="swiper"><button class="swiper-button-next">Next</button></div>',
        '<div class="filters"><button>Show more</button></div>',
        '<p>About our lamps <a href="#">Read more</a> <a href="/about">More</a></p>',
        '<a href="/delivery">Next day delivery</a>',
        '<div class="pages"><a href="?limit=24">24</a><a href="?limit=48">48</a></div>',
        "<p>Showing 12 of 12 products, rated 4 of 5</p>",
    ],
)
def test_a_lone_page_is_an_end_beside_what_only_looks_like_paging(markup):
    assert collect(lambda number, _: shelf(1, markup)) == (12, True)


@pytest.mark.parametrize("size", [31, 36])
@pytest.mark.parametrize(
    "control",
    [
        '<button class="load-more" data-url="/rows?page={}">Load more</button>',
        '<div hx-get="/rows?page={}" hx-trigger="revealed"></div>',
        '<turbo-frame loading="lazy" src="/rows?page={}"></turbo-frame>',
        '<a href="/rows?page={}">Show more</a>',
    ],
)
@pytest.mark.parametrize("answer", ["page", "fragment", "bare fragment", "json"])
def test_a_control_that_names_its_request_is_followed(answer, control, size):
    def site(number, _):
        onward = control.format(number + 1) * (number < 3)
        return {
            "page": shelf(number, onward, size),
            "fragment": cards(number, size) + onward,
            "bare fragment": cards(number, size),
            "json": {"html": cards(number, size), "has_more": number < 3},
        }[answer if number > 1 else "page"]

    assert collect(site) == (size, True)


def test_a_page_that_grows_with_each_click_is_followed():
    def site(number, _):
        grown = "".join(cards(n, 55) for n in range(1, number + 1))
        onward = f'<a href="?page={number + 1}">Load more</a>' * (number < 5)
        return page(f'<ul class="grid">{grown}</ul>{onward}')

    assert collect(site) == (55, True)


def test_a_page_that_once_comes_in_part_is_read_again():
    def site(number, tries):
        return items(number, 27 if (number, tries) == (3, 1) else 65)

    assert collect(site, **API, **PAGED) == (65, True)


def test_a_site_that_ignores_the_page_and_its_size_has_not_ended():
    route = API | {"params": {"page": "${page}", "limit": 100}}
    assert collect(lambda *_: items(1), **route) == (12, False)
    assert collect(lambda *_: items(1, 7), **route) == (7, True)


def test_a_button_is_not_answered_by_a_parameter_that_the_site_does_not_know():
    assert collect(lambda n, _: shelf(n, "<button>Load more</button>", 12), **PAGED) == (12, False)


def test_a_link_that_a_full_page_lost_is_counted_on():
    def site(number, _):
        return shelf(number, f'<a rel="next" href="?page={number + 1}">›</a>' * (number == 1))

    assert collect(site, **NEXT) == (31, True)


@pytest.mark.parametrize(
    "said",
    [
        {"has_more": True},
        {"meta": {"pagination": {"totalPages": 3}}},
        {"pageInfo": {"hasNextPage": True, "endCursor": "x"}},
        {"nextPageToken": "x"},
        {"LastEvaluatedKey": {"id": "x"}},
        {"done": False},
        {"offset": "itr9/rec4"},
        {"total_count": 31},
        {"exceededTransferLimit": True},
        {"timed_out": True},
        {"_shards": {"total": 5, "failed": 2}},
        {"shard_failed": True},
        {"responseHeader": {"partialResults": True}},
        {"exceptions": [{"message": "3 segments unavailable"}]},
        {"meta": {"missing_partitions": 2}},
        {"end_pagination": False},
    ],
)
def test_a_reply_that_says_there_is_more_is_no_end(said):
    assert collect(lambda *_: items(1, **said), **API) == (12, False)


@pytest.mark.parametrize(
    "said",
    [
        {"has_more": False, "next_cursor": "x"},
        {"count": 12, "next": None, "status": "ok", "success": True},
        {"allow_partial_results": True, "partial_match": True, "timeout": 30, "exceptions": []},
        {"_shards": {"total": 5, "failed": 0}, "params": {"partial": True}, "failed": 3},
        {"facets": {"total": 99}, "brands": {"edges": [{"a": 1}], "hasNextPage": True}},
    ],
)
def test_a_reply_that_says_nothing_of_more_rows_is_an_end(said):
    assert collect(lambda *_: items(1, **said), **API) == (12, True)


@pytest.mark.parametrize(
    ("usual", "last", "is_end"),
    [
        ({"zorbed": False}, {"zorbed": True}, False),
        ({}, {"meta": {"zorbed": True}}, False),
        ({"isExhaustive": True}, {"isExhaustive": False}, False),
        ({"warnings": []}, {"warnings": ["Indeks er under opbygning"]}, False),
        ({"note": "Some results may be missing"}, {"note": "Some results may be missing"}, False),
        ({"zorbed": True, "warning": "Old API"}, {"zorbed": True, "warning": "Old API"}, True),
        ({"zorbed": True}, {"zorbed": False, "finished": True, "fromCache": True}, True),
        ({}, {"warning": "No more results"}, True),
    ],
)
def test_a_last_reply_may_not_warn_of_what_the_others_did_not(usual, last, is_end):
    def site(number, _):
        return items(number, **(last if number == 3 else usual))

    assert collect(site, **API, **PAGED)[1] is is_end


@pytest.mark.parametrize(
    ("usual", "last", "is_end"),
    [
        ("", '<div role="alert">Søgningen blev afbrudt</div>', False),
        ("", '<p class="msg msg--warning">Søgningen blev afbrudt</p>', False),
        ("", "<p>These results may be incomplete.</p>", False),
        ("", '<div class="skeleton loading">Henter varer…</div>', False),
        ('<p class="loading">Henter</p>', '<p class="loading">Henter</p>', True),
        ("", '<p class="alert alert-info" role="alert">Det var det hele</p>', True),
        ("", '<p class="error" hidden>Søgningen blev afbrudt</p>', True),
        ("", '<p role="alert">No more products</p>', True),
        ('<p role="alert">Sale ends in 9 min</p>', '<p role="alert">Sale ends in 8 min</p>', True),
    ],
)
def test_a_last_page_may_not_show_a_new_alert(usual, last, is_end):
    def site(number, _):
        return shelf(number, last if number == 3 else usual)

    assert collect(site, **PAGED) == (31, is_end)


def test_rows_may_be_named_like_faults():
    reply = {"exceptions": items(1, 7)["items"]}
    assert collect(lambda *_: reply, items="json:exceptions") == (7, True)


def test_partial_content_is_no_end_unless_a_range_accounts_for_it():
    def partial(headers):
        return lambda *_: Response(URL, 206, json.dumps(items(1, 7)).encode(), headers)

    assert collect(partial({}), **API) == (7, False)
    assert collect(partial({"content-range": "0-6/7"}), **API) == (7, True)


def test_headers_speak_too():
    assert collect(lambda *_: (items(1), {"acme-next-page": "x"}), **API) == (12, False)
    assert collect(lambda *_: (items(1), {"x-total-count": "31"}), **API) == (12, False)

    def linked(number, _):
        return items(number), {"link": f'<?page={number + 1}>; rel="next"'} if number < 3 else {}

    assert collect(linked, **API) == (31, True)


def test_a_null_cursor_beside_has_more_is_no_end():
    route = API | {"params": {"after": "${cursor}"}, "cursor": "json:cursor"}
    assert collect(lambda *_: items(1, cursor=None, has_more=True), **route) == (12, False)


BAD_REPLIES = [
    {"items": [], "success": False, "message": "Too many requests"},
    {"items": None, "status": "error"},
    {"items": [], "code": 1007},
    {"items": [], "wait_seconds": 30},
    ({"items": []}, {"retry-after": "30"}),
    {"items": [], "warning": "Shard 3 is being moved"},
    {"items": [], "has_more": True},
    {},
    "<html><body><p>Wartung</p></body></html>",
    503,
]


@pytest.mark.parametrize("bad", [*BAD_REPLIES, {"items": []}, items(1), 404])
@pytest.mark.parametrize("at", [2, 4])
def test_one_bad_page_is_no_end(bad, at):
    def site(lasts):
        return lambda number, tries: bad if number == at and tries <= lasts else items(number, 65)

    assert collect(site(1), **API, **PAGED) == (65, True)
    assert collect(site(99), **API, **PAGED) == (53, False)


@pytest.mark.parametrize("bad", BAD_REPLIES)
def test_a_failure_that_lasts_is_no_end(bad):
    site = lambda number, _: items(number, 65) if number < 4 else bad  # noqa: E731
    assert collect(site, **API, **PAGED) == (36, False)


@pytest.mark.parametrize(
    ("main", "is_end"),
    [
        ('<ul class="grid"></ul>', True),
        ("<p>No products were found. Try again with fewer filters.</p>", True),
        ('<p class="is-empty">Ei tuotteita tällä sivulla</p>', True),
        ('<div id="root"></div>', False),
        ('<div class="skeleton-card"></div>', False),
        ("<p>Something went wrong.</p>", False),
        ("<p>Palvelu on tilapäisesti poissa käytöstä</p>", False),
    ],
)
@pytest.mark.parametrize("route", [PAGED, NEXT])
def test_an_empty_page_ends_a_walk_only_if_it_is_the_sites_own(main, is_end, route):
    def site(number, _):
        onward = f'<a rel="next" href="?page={number + 1}">Next</a>'
        return shelf(number, onward, 36) if number < 4 else page(main)

    assert collect(site, **route) == (36, is_end)


@pytest.mark.parametrize("past_the_end", [404, 400, items(1), items(3, 36)])
def test_a_last_page_mark_is_an_end_whatever_follows(past_the_end):
    def site(pages):
        return lambda n, _: items(n, 36, total_pages=pages) if n < 4 else past_the_end

    assert collect(site(3), **API, **PAGED) == (36, True)
    assert collect(site(9), **API, **PAGED) == (36, False)


def test_a_pager_that_goes_further_than_the_rows_is_no_end():
    def site(pages):
        links = "".join(f'<a href="?page={n}">{n}</a>' for n in range(1, pages + 1))
        return lambda number, _: shelf(number, links, 36)

    assert collect(site(3), **PAGED) == (36, True)
    assert collect(site(9), **PAGED) == (36, False)


def test_a_form_is_paged_like_any_request():
    assert collect(lambda number, _: shelf(number), form={"page": "${page}"}) == (31, True)
