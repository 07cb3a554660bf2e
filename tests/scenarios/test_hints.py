"""Runs that skip pages on their hints. A floor of 80% keeps the samples at 30 items."""

import json
import re
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace

import pytest
from support import shop as faults
from support.job import kinds
from support.postgres import on_both_databases, query
from support.shop import ROUTES, Shop

import stocktake
from stocktake.model.times import DAY, iso

SIZE = 150
BY_CARD = {"search": ROUTES["search"] + 'hint = "span.price"\n'}
BY_DATE = {"sitemap": ROUTES["sitemap"] + 'hint = "lastmod"\n'}
TERMS = "[contract]\ncurrent_floor = 0.8\n"


@pytest.fixture
def hinted(collected):
    return lambda routes=BY_CARD, extra="", **more: collected(
        SIZE, routes=routes, extra=TERMS + extra, **more
    )


def unfetched(job):
    return [sku for sku in job.shop.skus if not job.shop.fetches(sku)]


def select(job, sql):
    if job.db:
        return query(job.db, sql.replace("FROM ", "FROM stocktake_shop."))
    with closing(sqlite3.connect(job.folder / "shop.db")) as ledger:
        return ledger.execute(sql).fetchall()


def dated(shop, dates):
    def entry(found):
        return f"{found[0]}<lastmod>{dates.get(found[1], '2020-01-01T00:00:00Z')}</lastmod>"

    shop.faults["/sitemap.xml"] = faults.rewrite(r"/products/([\w-]+)</loc>", entry)


@on_both_databases
def test_only_what_changed_and_a_sample_are_fetched_and_the_rest_are_not_seen(hinted):
    job = hinted()
    before, explained = job.rows(), {sku: job.why(sku) for sku in job.shop.skus[::30]}
    for sku in job.shop.skus[:3]:
        job.shop.products[sku].price += 1
    job.shop.add_copy("NEW-1")
    del job.shop.products[job.shop.skus[5]]
    report = job.quiet_run()
    fresh, skipped, rows = report.freshness, unfetched(job), job.rows()
    assert (fresh.due, fresh.sampled, fresh.stale) == ({"hint": 3, "new": 1}, 30, 0)
    assert len(skipped) == fresh.skipped == report.items.skipped == SIZE - 34
    assert (report.items.seen, report.items.gone, report.fields["price"].coverage) == (34, 1, 1)
    assert 0.8 <= fresh.current.low < fresh.current.high == 1
    assert all(rows[sku] == before[sku] for sku in skipped)
    assert all(job.why(sku) == explained[sku] for sku in explained if sku in skipped)
    assert report.coverage.seen == SIZE
    summary = "SELECT items_skipped, current_low FROM run_summary WHERE run = 2"
    assert [tuple(map(float, row)) for row in select(job, summary)] == [
        (fresh.skipped, fresh.current.low)
    ]
    times = select(job, "SELECT COUNT(*) FROM catalog GROUP BY _last_seen_at ORDER BY 1")
    assert times == [(34,), (fresh.skipped,)]

    job.quiet_run()
    assert job.rows(as_of=2) == rows
    assert job.quiet_run(full=True).freshness.due == {"full": SIZE}
    assert len({row["_last_seen_at"] for row in job.rows().values()}) == 1


@on_both_databases
def test_a_hint_that_is_blind_fails_its_audit_and_the_same_run_fetches_the_rest(hinted):
    job = hinted()
    for sku in job.shop.skus[::2]:
        job.shop.products[sku].in_stock ^= True
    report = job.run()
    (alert,) = report.alerts
    assert alert.kind == "hint_untrusted" and "(stock on " in alert.message
    assert (report.freshness.trusted, report.freshness.current.low) == (False, 1)
    assert all(job.shop.fetches(sku) == 1 for sku in job.shop.skus)
    assert report.fields["stock"].changed == SIZE / 2
    assert job.quiet_run().freshness.skipped == SIZE - 30


def test_a_hint_is_taken_only_once_its_page_is_read_whole_and_anew(hinted):
    job = hinted()
    cut, cached = job.shop.skus[:2]
    job.ahead += DAY
    for sku in cut, cached:
        job.shop.products[sku].price += 1
    job.shop.spoil(faults.cut_in_price, cut)
    job.shop.spoil(lambda reply: replace(reply, headers={"Age": "600"}), cached)
    assert job.run().alerts == []
    job.shop.faults.clear()
    assert job.quiet_run().freshness.due == {"unknown": 1, "hint": 1}
    assert job.quiet_run().freshness.due == {}


def test_a_sitemap_s_lastmod_and_an_entry_without_one(new_job):
    job, dates = new_job(SIZE, routes=BY_DATE, extra=TERMS), {}
    mapped = [sku for sku, product in job.shop.products.items() if product.mapped]
    dates[mapped[0]] = ""
    dated(job.shop, dates)
    job.run()
    job.shop.products[mapped[1]].price += 1
    dates[mapped[1]] = "2021-01-01T00:00:00Z"
    report = job.run()
    assert (report.freshness.due, report.items.changed) == ({"hint": 1}, 1)
    assert job.shop.fetches(mapped[0]) == 1
    assert report.freshness.skipped == len(mapped) - 32


def test_a_page_that_returns_to_the_listing_is_fetched_whatever_its_card_says(hinted):
    job = hinted()
    product = job.shop.products[job.shop.skus[0]]
    product.listed, product.in_stock = False, False
    job.run()
    product.listed, product.in_stock = True, True
    assert job.run().freshness.due == {"hint": 1}


def test_an_edited_field_and_a_revert_make_every_page_due(hinted):
    job = hinted()
    job.edit(routes=BY_CARD, extra=TERMS, fields={"name": '"h1"'})
    job.shop.products[job.shop.skus[0]].price += 1
    assert job.quiet_run().freshness.skipped == 0
    stocktake.revert(job.source, 2)
    job.run()
    assert unfetched(job) == []


def test_no_page_outlives_max_age(hinted):
    job = hinted(extra='max_age = "6d"\n')
    for _ in range(7):
        report = job.quiet_run()
        oldest = min(row["_last_seen_at"] for row in job.rows().values())
        assert oldest > iso(job.clock() - 5 * DAY)
        assert report.freshness.skipped


def test_an_offer_is_confirmed_for_as_long_as_the_run_that_skipped_it(hinted, tmp_path):
    job = hinted()
    job.quiet_run(after_days=9)
    mine = tmp_path / "mine.csv"
    mine.write_text("sku,price\n" + "".join(f"{sku},1\n" for sku in unfetched(job)))

    def confirmed():
        compared = stocktake.compare(mine, job.source, on="sku", clock=job.clock)
        return {row.offers[1].confirmed for row in compared}

    assert confirmed() == {True}
    job.ahead += 9 * DAY
    assert confirmed() == {False}


def test_a_field_from_the_card_is_written_and_its_item_is_still_not_seen(hinted):
    job = hinted(fields={"title": '{ select = "a", from = "row" }'})
    before = job.rows()
    for sku in job.shop.skus[:20]:
        job.shop.products[sku].title += " II"
    report, rows = job.quiet_run(), job.rows()
    assert (report.freshness.stale, report.fields["title"].changed) == (0, 20)
    assert all(rows[sku]["_last_seen_at"] == before[sku]["_last_seen_at"] for sku in unfetched(job))


def test_why_gives_a_skipped_item_s_empty_field_its_own_time_as_of_any_run(hinted):
    sale = '{ select = "span.sale", type = "price", required = false, absent_when = "h1" }'
    job = hinted(fields={"sale": sale})
    job.quiet_run()
    sku = unfetched(job)[0]
    job.quiet_run(full=True)
    assert [one.run for one in stocktake.why(job.source, sku, "sale", as_of=2).observations] == [1]


def test_a_few_unreadable_pages_are_few_of_the_catalog_and_a_redesign_is_no_fault_of_hints(hinted):
    job = hinted()
    for sku in job.shop.skus[:4]:
        job.shop.products[sku].price += 1
        job.shop.spoil(faults.server_error, sku)
    assert job.run().alerts == []
    job.shop.on_items = faults.no_price
    report = job.run()
    assert kinds(report.alerts) == {"field_coverage"} and "hint_untrusted" in kinds(report.notices)
    assert report.fields["price"].unknown == SIZE


def test_the_gates_weigh_what_changed_against_the_whole_catalog(hinted):
    job = hinted()
    for at, sku in enumerate(job.shop.skus[:45]):
        job.shop.products[sku].price += 1 + at % 3
    assert "wide_change" not in kinds(job.quiet_run().notices)
    for sku in job.shop.skus[:25]:
        job.shop.products[sku].price *= 100
    assert job.run().items.held == 25
    assert job.run().freshness.due == {"unknown": 25}


@on_both_databases
def test_a_resumed_run_keeps_its_pages_and_its_sample(hinted):
    job, stop = hinted(http={"concurrency": 2}), threading.Event()
    for sku in job.shop.skus[:3]:
        job.shop.products[sku].price += 1

    def stall(reply):
        if SIZE - len(unfetched(job)) > 15:
            stop.set()
        return replace(reply, delay=0.6 * stop.is_set())

    job.shop.on_items = stall
    with pytest.raises(stocktake.Interrupted):
        job.run(stop=stop)
    asked, job.shop.on_items = set(job.shop.skus) - set(unfetched(job)), None
    report = job.quiet_run(after_days=0)
    again = set(job.shop.skus) - set(unfetched(job))
    assert report.resumed and len(again) < 25 and len(asked | again) == 33
    assert (report.freshness.sampled, report.freshness.skipped) == (30, SIZE - 33)
    assert job.quiet_run().freshness.due == {}


def test_the_contract_states_freshness_and_verify_checks_it(hinted, tmp_path):
    job, folder = hinted(), tmp_path / "delivery"

    def failed():
        checks = stocktake.verify(folder, clock=job.clock).checks
        return {check.name for check in checks if not check.ok}

    report = job.quiet_run()
    contract = stocktake.deliver(job.source, folder, clock=job.clock)
    assert contract.met and contract.freshness == report.freshness and not failed()
    assert report.freshness.statement in (folder / "contract.html").read_text()

    written = json.loads((folder / "contract.json").read_text())
    written["freshness"]["current"]["low"] = 0.99
    (folder / "contract.json").write_text(json.dumps(written))
    assert "figures" in failed()

    job.edit(routes=BY_CARD)
    folder = tmp_path / "stricter"
    assert "floor is 98%" in stocktake.deliver(job.source, folder, clock=job.clock).shortfalls[0]
    assert failed() == {"floors"}


def test_without_a_hint_nothing_is_skipped_or_stated(job):
    assert job.quiet_run().freshness is None
    assert unfetched(job) == []


def test_init_drafts_hints_and_try_says_what_a_run_takes(tmp_path):
    with Shop(1_000) as shop:
        dated(shop, {})
        draft = stocktake.init(shop.url, output=tmp_path / "shop.toml", http={"rate": 1e6})
        text = (tmp_path / "shop.toml").read_text()
        assert re.findall(r"^hint = (.*)", text, re.MULTILINE) == ['"::text"', '"lastmod"']
        assert 1_000 < draft.cost.requests < 1_050
        assert 200 < draft.cost.daily_requests < 300

        routes = {"search": BY_CARD["search"].replace("span.price", "span.nothing")}
        tried = stocktake.preview(shop.source(tmp_path, routes, http={"rate": 100}))
        assert (tried.cost.requests, tried.cost.seconds) == (1_042, 10.4)
        assert "`hint` on none of 96 rows" in tried.notices[0]


def test_progress_says_how_long_the_pages_will_take(new_job):
    job, seen = new_job(40, http={"rate": 50}), []
    job.run(progress=seen.append)
    left = [now for now in seen if now.pages_left]
    assert left and all(now.seconds_left == round(now.pages_left / 50, 1) for now in left)


@pytest.mark.parametrize(
    ("route", "said"),
    [
        (ROUTES["sitemap"] + 'hint = "span.price"', "lastmod"),
        (ROUTES["search"] + 'hint = "lastmod"', "selector"),
        (ROUTES["search"] + 'hint = "span["', "hint"),
        (ROUTES["cards"] + 'hint = "span.price"', "link"),
    ],
)
def test_a_hint_that_can_t_work_is_refused(new_job, route, said):
    with pytest.raises(stocktake.SourceError, match=said):
        new_job(routes={"one": route}).run()


def test_a_proof_does_not_call_a_skipped_page_confirmed(hinted):
    job = hinted()
    job.run()
    proof = stocktake.proof(job.source, unfetched(job)[0], "price", job.folder / "proof.zip")
    assert (proof.confirmed, [one.run for one in proof.evidence]) == (False, [1])
