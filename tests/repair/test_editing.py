"""A repair edits the source file, and leaves the rest of its text alone."""

from decimal import Decimal

import pytest

from stocktake import Edit
from stocktake.repair.editing import edited

SELECT = Edit(("fields", "price", "select"), "b", "i.cost")
SCALE = Edit(("fields", "price", "scale"), None, Decimal("0.01"))


@pytest.mark.parametrize(
    ("before", "edits", "after"),
    [
        (
            '[fields]  # ours\n# Why.\nprice = { select = "b", type = "price" }  # net\n',
            [SELECT],
            '[fields]  # ours\n# Why.\nprice = { select = "i.cost", type = "price" }  # net\n',
        ),
        ('fields.price = "b" # net\n', [SELECT], 'fields.price = "i.cost" # net\n'),
        (
            '\ufeff[fields.price]\r\nselect = ["b"] # net\r\npattern = "x"\r\n',
            [SELECT, Edit(("fields", "price", "pattern"), "x", None)],
            '\ufeff[fields.price]\r\nselect = "i.cost" # net\r\n',
        ),
        (
            '[fields]\nprice = "b" # net\n',
            [SELECT, SCALE],
            '[fields]\nprice = {select = "i.cost", scale = 0.01} # net\n',
        ),
        (
            'extends = "common.toml" # has the fields\n',
            [SELECT],
            'extends = "common.toml" # has the fields\n\n[fields]\nprice = {select = "i.cost"}\n',
        ),
        (
            'routes.all.items = "li"\nname = "shop"\nroutes.all.link = "a"\n',
            [Edit(("routes", "all", "link"), "a", 'a[title="\\"]')],
            'routes.all.items = "li"\nname = "shop"\nroutes.all.link = \'a[title="\\"]\'\n',
        ),
    ],
)
def test_only_the_edited_keys_change(before, edits, after):
    assert edited(before, edits) == after
