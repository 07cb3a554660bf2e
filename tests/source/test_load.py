import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stocktake import SourceError, load_source
from stocktake.collect.reader import Reader

TEXT = """
name = "acme"
[http]
rate = 2
[item]
key = "sku"
[fields]
sku = "main::attr(data-sku)"
price = { select = "span.price", type = "price" }
[routes.search]
url = "https://shop.example/search"
params = { page = "${page}", min = "${price.min}", max = "${price.max}" }
items = "div.card"
link = "a::attr(href)"
axes.price = { min = 0, max = 100, step = 0.01 }
"""


def load(folder, data):
    path = folder / "acme.toml"
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return load_source(path)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("rate =", "raet =", ["http.raet", "`rate`"]),
        ('"price" }', '"prise" }', ["fields.price.type", "`price`"]),
        ("rate = 2", 'rate = "fast"', ["http.rate", "a number"]),
        ('key = "sku"', 'key = "id"', ["item.key", "no field `id`"]),
        ('name = "acme"', "", ["name", "missing"]),
        ('name = "acme"', 'name = "../acme"', ["name", "letters"]),
        ("[item]", "[item", ["not valid TOML", "line 5"]),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(tmp_path, old, new, said):
    with pytest.raises(SourceError) as raised:
        load(tmp_path, TEXT.replace(old, new))
    assert [word for word in ["acme.toml", *said] if word not in str(raised.value)] == []


def test_a_file_from_windows_loads_the_same(tmp_path):
    assert load(tmp_path, TEXT.replace("\n", "\r\n").encode("utf-8-sig")) == load(tmp_path, TEXT)


def test_deep_nesting_is_refused(tmp_path):
    with pytest.raises(SourceError, match="nested"):
        load(tmp_path, TEXT + "json = " + "[" * 5_000 + "]" * 5_000)


anything = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.dates(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)


def places(table, path=()):
    for key, value in table.items():
        yield (*path, key)
        if isinstance(value, dict):
            yield from places(value, (*path, key))


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.data(), anything)
def test_any_value_anywhere_loads_or_is_explained(data, value):
    document = table = tomllib.loads(TEXT)
    *parents, key = data.draw(st.sampled_from(list(places(document))))
    for parent in parents:
        table = table[parent]
    table[key] = value
    try:
        reader = Reader(load_source(document))
    except SourceError as error:
        assert error.problem
    else:
        assert reader.parsers.keys() == reader.source.fields.keys()
