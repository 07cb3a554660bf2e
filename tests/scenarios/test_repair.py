"""A shop is redesigned, and `repair` mends its source from the archive."""

import json
import re
from dataclasses import replace

import pytest
from support.shop import no_structured_data, rewrite

import stocktake


def renaming(**names):
    """Every reply has these words in place of the old ones."""

    def intercept(visit, reply):
        words = re.compile(rf"""(?<=["-])({"|".join(names)})(?=["=])""")
        body = words.sub(lambda found: names[found[0]], reply.body.decode())
        return no_structured_data(replace(reply, body=body.encode()))

    return intercept


def repaired(job):
    """The edits of a repair that needed no request, and after which a run is quiet."""
    job.run()
    job.shop.visits.clear()
    text, shown = job.source.read_text(), stocktake.repair(job.source, db=job.db)
    assert shown.is_broken
    assert job.source.read_text() == text
    made = stocktake.repair(job.source, apply=True, db=job.db)
    assert (made.mends, job.shop.visits) == (shown.mends, [])
    assert not made.is_broken, made
    job.quiet_run()
    assert stocktake.repair(job.source, db=job.db).mends == []
    return {".".join(edit.key): edit.new for mend in made.mends for edit in mend.edits}


def test_the_key_and_the_fields_of_item_pages_are_mended(job):
    job.shop.intercept = renaming(sku="code", price="cost", stock="state", category="group")
    job.shop.products["LS-1003"].price += 1
    assert repaired(job) == {
        "fields.sku.select": "main.product::attr(data-code)",
        "fields.category.select": "a.group",
        "fields.price.select": "span.cost",
        "fields.stock.select": "p.state",
    }


def test_a_listing_gets_its_rows_link_next_page_and_total_back(collected):
    paged = 'url = "URL/search"\nitems = "li.card"\nlink = "li.card > a"\ntotal = "p.total"\n'
    job = collected(60, routes={"search": paged + 'next = "a[rel=next]"\n'})
    job.shop.intercept = renaming(card="tile", total="count", next="more")
    edits = repaired(job)
    assert edits.keys() == {f"routes.search.{key}" for key in ("items", "link", "next", "total")}
    assert edits["routes.search.items"] == "li.tile"
    assert edits["routes.search.link"] == "a::attr(href)"


@pytest.mark.parametrize(
    ("route", "edits"),
    [
        ("cards", {"items": "li.tile", "sku": "::attr(data-code)", "price": "span.cost"}),
        ("api", {"items": "json:hits", "sku": "json:code", "price": "json:cost"}),
    ],
)
def test_rows_that_carry_the_fields_are_mended_with_their_key(collected, route, edits):
    job = collected(routes=(route,))
    job.shop.intercept = renaming(card="tile", products="hits", sku="code", price="cost")
    assert repaired(job) == {
        f"routes.{route}.items": edits["items"],
        "fields.sku.select": edits["sku"],
        "fields.price.select": edits["price"],
    }


def test_variants_that_have_moved_are_found_by_their_keys(new_job):
    def with_sizes(name):
        def page(reply):
            sku = re.search(rb"LS-\d+", reply.body)[0].decode()
            sizes = [{"id": f"{sku}/{size}", "cm": size + int(sku[-2:])} for size in (40, 60)]
            return replace(reply, body=json.dumps({name: sizes}).encode())

        return page

    fields = dict.fromkeys(["title", "price", "stock"]) | {
        "sku": '"json:id"',
        "category": '"json:cm"',
    }
    job = new_job(10, fields=fields, item='variants = "json:variants"')
    job.shop.on_items = with_sizes("variants")
    job.run()
    job.shop.on_items = with_sizes("sizes")
    job.run()
    made = stocktake.repair(job.source, apply=True)
    assert [edit.new for edit in made.mends[0].edits] == ["json:sizes"]
    assert made.replay.current == {"sku": 20, "category": 20}
    assert job.run().alerts == []


def test_a_strip_of_suggestions_is_not_taken_for_the_listing(collected):
    job = collected(60)
    few = rewrite(r"<ul>((?:.*?</li>){5}).*</ul>", r"<ul>\1</ul>")
    job.shop.intercept = lambda visit, reply: renaming(card="tile")(visit, few(reply))
    job.run()
    (mend,) = stocktake.repair(job.source, apply=True).mends
    assert (mend.route, mend.edits) == ("search", ())


def test_with_no_proof_nothing_changes_and_the_command_says_what_it_found(job):
    job.shop.on_items = lambda reply: no_structured_data(
        rewrite(r'<span class="price">([^<]*)</span>', r"<s>\1</s>")(reply)
    )
    job.run()
    text, done = job.source.read_text(), job.command("repair", "--apply")
    assert (done.returncode, job.source.read_text()) == (3, text)
    assert "reproduces 30 of 30 known prices, but what it reads is struck out" in done.stdout
