"""What a page counts for when it is reached by another way than its own listing."""

import pytest
from support.job import causes
from support.postgres import on_both_databases
from support.shop import price_shown_as, redirect, rewrite

from stocktake.demo import markup
from stocktake.demo.server import Reply

pytestmark = on_both_databases


@pytest.mark.parametrize("way", ["redirect", "recheck"])
def test_an_unlisted_item_that_a_known_address_leads_to_is_not_taken_in(collected, way):
    job = collected(8)
    job.shop.add_copy("outsider", listed=False)
    if way == "redirect":
        job.shop.spoil(redirect("/products/outsider"), "LS-1001")
    else:
        page = markup.item_page(job.shop.products["outsider"], job.shop.url, redesigned=False)
        job.shop.products["LS-1001"].listed = False
        job.shop.spoil(lambda _: Reply(page.encode()), "LS-1001")
    assert job.run().items.new == 0
    assert job.why("LS-1001")[-1].reason == "wrong_item"


def test_a_second_selector_vouches_for_a_value_in_a_strange_place(collected):
    both = '{ select = ["span.price", "p.also"], type = "price" }'
    job = collected(12, fields={"price": both})
    moved = rewrite('<div class="offer">(.*?)</div>', r"<aside>\1</aside>")
    also = r'\g<0><p class="also">\1</p>'
    echoed = rewrite('<span class="price">([^<]*)</span>.*?</aside>', also)
    job.shop.spoil(lambda reply: price_shown_as("$41.41")(moved(reply)), "LS-1002", "LS-1003")
    job.shop.spoil(lambda reply: echoed(moved(reply)), "LS-1001")
    job.shop.products["LS-1001"].price += 1
    report = job.run()
    assert causes(report) == {("price", "place")}
    assert (report.fields["price"].changed, report.fields["price"].held) == (1, 2)


@pytest.mark.parametrize("route", ["search", "api"])
def test_a_key_of_two_parts_is_read_from_pages_and_rows_alike(new_job, route):
    job = new_job(12, routes=(route,))
    text = job.source.read_text()
    job.source.write_text(text.replace('key = "sku"', 'key = ["sku", "category"]', 1))
    job.quiet_run()
    product = job.shop.products["LS-1001"]
    product.price += 1
    job.quiet_run()
    assert [change.key for change in job.changes(since=1)] == [f"LS-1001/{product.category}"]
